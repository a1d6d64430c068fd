import json

from tests.support.releases import adjudicate, exclude_worker, judge, small_study
from tests.support.study import numbered_dialogues


def changes_after(made, version, *options):
    made.run("release", version, "--allow-pending", *options)
    found = json.loads(made.run("diff", "1.0.0", version, "--json").stdout)
    return found["step"], {
        row["item"]: (row["change"], row["before"], row["after"], row["cause"]) for row in found["changes"]
    }


def started(study, **options):
    made = small_study(study, **options)
    made.run("release", "1.0.0")
    return made


def test_steps_grow_from_none_to_patch_to_minor(study):
    made = started(study)
    assert changes_after(made, "1.0.1") == ("none", {})
    judge(made, "intent", [("d0:1", "another", "chat")])
    assert changes_after(made, "1.0.2") == ("patch", {})
    assert "data/intent/judgements.jsonl" in made.run("diff", "1.0.0", "1.0.2").output
    made.ingest(numbered_dialogues(5))
    made.run("build")
    assert changes_after(made, "1.1.0") == ("minor", {"d4:1": ("added", None, None, "item added")})
    backwards = json.loads(made.run("diff", "1.1.0", "1.0.0", "--json").stdout)
    assert (backwards["step"], backwards["changes"][0]["change"]) == ("major", "removed")


def test_each_relabelled_item_has_its_cause(study):
    made = started(study)
    adjudicate(made, "intent", "d0:1", "task")
    judge(made, "intent", [("d1:1", "worker0", "task"), ("d2:1", "new1", "task"), ("d2:1", "new2", "task")])
    assert changes_after(made, "2.0.0") == (
        "major",
        {
            "d0:1": ("relabelled", "chat", "task", "adjudicated"),
            "d1:1": ("relabelled", "chat", "task", "judgements revised: 1"),
            "d2:1": ("relabelled", "chat", "task", "judgements added: 2"),
        },
    )


def test_exclusions_and_withdrawals_are_told_apart(study):
    made = started(study)
    exclude_worker(made, "worker0")
    made.run("forget", "worker1")
    cause = changes_after(made, "2.0.0")[1]["d0:1"][3]
    assert set(cause.split("; ")) == {"judgements excluded: 1", "workers withdrawn: 1"}


def test_a_changed_rule_is_a_cause_and_too_small_a_step_gets_a_warning(study):
    made = started(study, votes=("chat", "task"))
    made.change("decide", split="chat")
    assert "call for a major version" in made.run("release", "1.0.1").output
    output = made.run("diff", "1.0.0", "1.0.1").output
    assert "4 relabelled" in output and "decision rule changed" in output and "is smaller (patch)" in output


def test_a_dialogue_that_changes_split_is_a_major_change(study):
    made = started(study, top={"corpus": {"splits": {"test": 0, "validation": 0}}})
    made.close()
    path = made.folder / "project.yaml"
    path.write_text(path.read_text().replace("test: 0", "test: 1"))
    step, changes = changes_after(made, "2.0.0")
    assert step == "major" and {change[:3] for change in changes.values()} == {("moved", "train", "test")}
