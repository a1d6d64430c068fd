import pytest

from tests.support.study import LABELS, honestly, is_check, text_of


def test_a_judgement_records_the_wording_that_it_answered(study):
    project = study(
        items=3, question={"labels": LABELS, "guidelines": "guide.md"}, files={"guide.md": "One."}
    )
    worker = project.worker("a")
    first, second, third = worker.tasks()
    worker.answer([first])
    project.change("question", prompt="What now?", labels=[*LABELS, "other"])
    worker.answer([second], "other")
    (project.folder / "guide.md").write_text("Two.")
    project.change("crowd", page_size=5)
    worker.answer([third])
    assert project.sql("SELECT question_version FROM judgements ORDER BY pk") == [(1,), (2,), (3,)]
    assert project.sql("SELECT guidelines FROM questions ORDER BY version") == [
        ("One.",),
        ("One.",),
        ("Two.",),
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"labels": ["chat", "task"]}, '"ambiguous" cannot be removed'),
        ({"kind": "spans"}, "cannot change from choice to spans"),
        ({"multiple": True}, '"multiple" cannot change'),
    ],
)
def test_a_change_that_would_orphan_judgements_is_refused_with_the_way_forward(study, change, cause):
    project = study(items=1)
    project.worker("a").finish()
    project.change("question", **change)
    error = project.run("status", status=2).stderr
    assert cause in error
    assert "a stage with another name" in error
    project.change("question", kind="choice", labels=LABELS, multiple=False)
    assert project.status()["judgements"] == 1


def test_labels_may_change_while_nothing_is_judged(study):
    project = study(items=1)
    project.change("question", labels=["x", "y"])
    assert len(project.worker("a").finish("x")) == 1


def test_a_check_taken_out_of_its_file_is_not_asked_again(study):
    project = study(items=6, checks=True, crowd={"page_size": 2})
    worker = project.worker("a")
    worker.answer(worker.tasks(), honestly())
    (project.folder / "checks.csv").write_text("text,label\ncheck new is task,task\n")
    project.close()
    assert {text_of(task) for task in worker.finish(honestly()) if is_check(task)} == {"check new is task"}


def test_a_missing_file_or_project_is_named(study, run, tmp_path):
    project = study(items=1)
    project.change("question", guidelines="gone.md")
    assert "gone.md, which is not in the folder" in project.run("status", status=2).stderr
    assert "turnmark init" in run("-C", tmp_path, "status", status=2).stderr
