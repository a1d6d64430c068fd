import json
import random

import pytest
from distributed import LocalCluster

from tests.support.study import Study, read_csv, write_jsonl

INTENT = {"speaker": "user", "context": {"before": 4}, "min_count": 11, "max_copies": 5, "seed": 1}
TYPES = {"unit": "type", "speaker": "system", "context": {"before": 1, "after": 1}}
ITEMS = "SELECT id, content, position, target FROM items WHERE role = 'work' ORDER BY id"
OCCURRENCES = "SELECT dialogue, turn, text_hash FROM occurrences ORDER BY dialogue, turn"


def dialogue(name, *texts, speakers=("user", "system")):
    return {"id": name, "turns": [{"speaker": speakers[i % 2], "text": text} for i, text in enumerate(texts)]}


def random_log(count=120):
    rng = random.Random(0)
    return [
        dialogue(f"d{n}", *(f"text {int(rng.paretovariate(0.6))}" for _ in range(6))) for n in range(count)
    ]


def contents(project):
    return {row[0]: json.loads(row[1]) for row in project.sql(ITEMS)}


def test_intent_takes_five_copies_of_texts_seen_more_than_ten_times(study):
    texts = ["café"] * 6 + [" cafe\u0301 "] * 5 + ["ten"] * 10 + ["Ten"]
    log = [dialogue(f"d{n}", *(f"{n} {i}" for i in range(6)), text, "ten") for n, text in enumerate(texts)]
    project = study(items=INTENT, dialogues=log, build=False)
    printed = " ".join(project.run("build").stdout.split())
    assert printed == "intent turns 176 speaker: user 88 min_count: 11 11 max_copies: 5 5 items 5 (5 new)"
    for item, content in contents(project).items():
        assert item.endswith(":6")
        assert (len(content["turns"]), content["target"]) == (5, 4)
    assert "(0 new)" in project.run("build").stdout


def test_case_counts_unless_the_lead_says_otherwise(study):
    log = [dialogue("a", "Hi"), dialogue("b", "hi")]
    assert study(items={"min_count": 2, "ignore_case": True}, dialogues=log).status()["items"] == 2


def test_a_type_seen_once_has_context_and_a_repeated_one_has_none(study):
    log = [dialogue("a", "a sun", "how big?", "small", "ok"), dialogue("b", "a tree", "ok")]
    project = study(items=TYPES, dialogues=log)
    shown = sorted([turn["text"] for turn in content["turns"]] for content in contents(project).values())
    assert shown == [["a sun", "how big?", "small"], ["ok"]]
    project.ingest([dialogue("c", "a dog", "ok")])
    assert "(0 new)" in project.run("build").stdout
    project.import_rows([("a:1", "w", "task"), ("c:1", "w", "chat")])
    project.run("aggregate")
    projected = read_csv(project.folder / "out" / "intent" / "labelled_turns.csv")
    assert sorted((row["dialogue"], row["turn"], row["label"]) for row in projected) == [
        ("a", "1", "task"), ("a", "3", "chat"), ("b", "1", "chat"), ("c", "1", "chat"),
    ]  # fmt: skip


@pytest.mark.parametrize("speaker", ["USER", "Human", " customer"])
def test_user_finds_its_other_names_in_any_case(study, speaker):
    log = [dialogue("d", "hi", "hello", speakers=(speaker, "agent"))]
    assert list(contents(study(dialogues=log))) == ["d:0"]


def test_a_speaker_who_is_not_in_the_log_gets_a_list_of_those_who_are(study):
    error = study(items={"speaker": "drawer"}, build=False).run("build", status=2).stderr
    assert '"drawer", who is not in the log' in error
    assert '"system" (20 turns) and "user" (20 turns)' in error


def test_the_filter_that_left_nothing_is_named(study):
    error = study(items=INTENT, build=False).run("build", status=2).stderr
    assert 'the filter "min_count: 11" left none of 20 turns' in error


def test_turns_marked_personal_make_no_items(study):
    log = [dialogue("a", "call me"), dialogue("b", "hello")]
    log[0]["turns"][0]["meta"] = {"personal": True}
    assert list(contents(study(dialogues=log))) == ["b:0"]


def built_in(folder, run, items, log, *options):
    project = Study.create(folder, run, items=items, dialogues=log, build=False)
    project.run("build", *options)
    found = project.sql(ITEMS), project.sql(OCCURRENCES), project.sql("SELECT id FROM dialogues")
    project.close()
    return found


def test_the_sample_depends_on_the_seed_and_not_on_the_order_of_the_log(tmp_path, run):
    items, log = {**INTENT, "sample": 12}, random_log()
    first = built_in(tmp_path / "a", run, items, log)[0]
    assert len(first) == 12
    assert built_in(tmp_path / "b", run, items, log[::-1])[0] == first
    assert built_in(tmp_path / "c", run, {**items, "seed": 2}, log)[0] != first


def test_a_pilot_is_the_start_of_the_full_sample(study, tmp_path, run):
    items = {**INTENT, "sample": 12}
    project = study(items=items, dialogues=random_log(), build=False)
    project.run("build", "--pilot", 4)
    assert project.status()["items"] == 4
    project.run("build")
    assert project.sql(ITEMS) == built_in(tmp_path / "whole", run, items, random_log())[0]


def test_new_logs_only_top_up_to_the_caps(study):
    log = [dialogue(f"d{n}", "hi") for n in range(40)]
    project = study(items={"max_copies": 5}, dialogues=log[:3])
    before = project.sql(ITEMS)
    project.ingest(log)
    project.change("items", seed=7)
    project.run("build")
    assert len(project.sql(ITEMS)) == 5
    assert set(before) < set(project.sql(ITEMS))


def test_another_unit_is_refused_until_the_stage_is_built_afresh(study):
    project = study(items=4)
    project.change("items", unit="dialogue")
    assert "--afresh" in project.run("build", status=2).stderr
    project.run("build", "--afresh")
    assert list(contents(project)) == ["d0", "d1", "d2", "d3"]
    project.worker("a").finish()
    assert "has judgements" in project.run("build", "--afresh", status=2).stderr


def test_a_later_stage_takes_the_items_that_got_a_label(study):
    question = {"kind": "choice", "labels": ["x", "y"]}
    first = {"items": {"speaker": "user"}, "question": question}
    second = {"items": {"from": "intent", "label": "y", "context": {"before": 1}}, "question": question}
    project = study(items=4, stages={"intent": first, "more": second})
    assert project.status("more")["items"] == 0
    project.import_rows([("d0:1", "a", "x"), ("d1:1", "a", "y"), ("d2:1", "a", "y")])
    project.run("build")
    tasks = project.worker("a", "more").tasks()
    assert sorted([turn["text"] for turn in task["item"]["turns"]] for task in tasks) == [
        ["Hello.", "utterance 1"],
        ["Hello.", "utterance 2"],
    ]


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as running:
        yield running.scheduler_address


@pytest.mark.parametrize("items", [{**INTENT, "sample": 15}, {**TYPES, "sample": 9}], ids=["turns", "types"])
def test_a_cluster_chooses_the_same_items_and_stores_only_their_dialogues(tmp_path, run, cluster, items):
    log, logs = random_log(), tmp_path / "logs"
    logs.mkdir()
    for part in range(3):
        write_jsonl(logs / f"{part}.jsonl", log[part::3])
    expected = built_in(tmp_path / "stored", run, items, log)
    unrelated = [dialogue("other", "hi")]
    for name, options in (("single", []), ("dask", ["--cluster", cluster])):
        *found, stored = built_in(tmp_path / name, run, items, unrelated, "--logs", logs, *options)
        assert tuple(found) == expected[:2]
        assert {row[0] for row in stored} == {row[0].partition(":")[0] for row in found[0]} | {"other"}


def test_a_bad_record_on_a_cluster_names_its_file_and_line(study, tmp_path, cluster):
    log = write_jsonl(tmp_path / "log.jsonl", [dialogue("a", "hi"), {"turns": 3}])
    error = study(build=False).run("build", "--logs", log, "--cluster", cluster, status=2).stderr
    assert "log.jsonl, line 2" in error


@pytest.mark.parametrize(
    ("protocol", "speaker", "items", "alone"),
    [("intent", "user", 210, None), ("clarification", "SYSTEM", 10_831, 10_276)],
)
def test_the_real_log_gives_the_known_counts(tmp_path, run, shared, protocol, speaker, items, alone):
    run("init", tmp_path, "--protocol", protocol)
    project, file = Study(tmp_path, run), tmp_path / "project.yaml"
    file.write_text(file.read_text().replace("speaker: drawer", f"speaker: {speaker}"))
    project.run("ingest", shared / "dialogues" / "assistant-turns.csv")
    assert "12,833" in project.run("build").stdout
    assert project.status(protocol)["items"] == items
    if alone:
        assert sum(len(content["turns"]) > 1 for content in contents(project).values()) == alone
        assert len(project.sql(OCCURRENCES)) == 12_833
    project.close()
