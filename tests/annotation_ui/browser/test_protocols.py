"""Real logs, from `init` through `turnmark serve` and Chromium to labels."""

import gzip
import json
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.browser import answer_all, answer_current, choose, target_text, wait_for_state
from tests.support.study import read_csv, served, write_jsonl

pytestmark = pytest.mark.browser

CHECKOUT = Path(__file__).resolve().parents[3]


def start(run, folder, protocol, log, stage, **changes):
    """Starts a project from a protocol, with some keys of one stage changed, and builds that stage."""
    run("init", folder, "--protocol", protocol)
    content = yaml.load((folder / "project.yaml").read_text(encoding="utf-8"), yaml.BaseLoader)
    for section, values in changes.items():
        content["stages"][stage][section].update(values)
    (folder / "project.yaml").write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
    run("-C", folder, "ingest", log)
    run("-C", folder, "build", stage)


def enter(run, page, folder, url, worker, stage):
    [invitation] = json.loads(run("-C", folder, "invite", worker, "--json").stdout)
    page.goto("about:blank")
    page.goto(f"{url}/work?stage={stage}#{invitation['token']}")


def label_all(page, label_of):
    while wait_for_state(page) == "working":
        choose(page, label_of(target_text(page)))


def make_aggregate(folder, stage):
    # The environment is the one that runs this test, so make is told not to bring it up to date.
    command = ["make", "--assume-old=.venv/core-installed", "aggregate", f"PROJECT={folder}"]
    subprocess.run(command, cwd=CHECKOUT, check=True, capture_output=True)
    summary = json.loads((folder / "out" / stage / "summary.json").read_text(encoding="utf-8"))
    return read_csv(folder / "out" / stage / "labels.csv"), summary


def test_the_intent_protocol(run, page, shared, tmp_path):
    log = shared / "dialogues" / "assistant-turns.csv"
    start(run, tmp_path, "intent", log, "intent", items={"sample": 11}, crowd={"judgements": 2})
    checks = {row["text"]: row["label"] for row in read_csv(tmp_path / "checks.csv")}
    seen = []

    def label_of(text):
        seen.append(text)
        return checks.get(text, "chat" if "thank" in text.lower() else "task")

    with served(tmp_path) as url:
        for worker in ("ann", "bo"):
            enter(run, page, tmp_path, url, worker, "intent")
            label_all(page, label_of)
    labels, summary = make_aggregate(tmp_path, "intent")

    work = [text for text in seen if text not in checks]
    assert (len(seen), len(work)) == (26, 22)  # two pages each, and a check on every page
    assert {row["reason"] for row in labels} == {"majority"}
    assert 0 < summary["labels"]["chat"] == sum("thank" in text.lower() for text in work) / 2 < 11
    assert (summary["judgements"], summary["agreement"]["cohen_kappa"]["value"]) == (22, 1)


def test_the_clarification_protocol_with_a_senior_worker(run, page, shared, tmp_path):
    log = shared / "dialogues" / "multiwoz-transcripts.txt"
    start(run, tmp_path, "clarification", log, "clarification", items={"speaker": "system", "sample": 6})
    asks = lambda text: "yes" if "?" in text else "no"  # noqa: E731
    with served(tmp_path) as url:
        for worker, label_of in (("ann", asks), ("bo", lambda text: "no"), ("lead", asks)):
            enter(run, page, tmp_path, url, worker, "clarification")
            wait_for_state(page, "working")
            assert page.get_by_text("Adjudication").is_visible() == (worker == "lead")
            label_all(page, label_of)
    labels, summary = make_aggregate(tmp_path, "clarification")

    assert {(row["label"], row["reason"]) for row in labels} == {("yes", "adjudicated"), ("no", "majority")}
    assert (len(labels), summary["judgements"]) == (6, 12)


def first_dialogue(folder):
    with (
        gzip.open(folder / "dialogues.jsonl.gz") as dialogues,
        gzip.open(folder / "markables.jsonl.gz") as lines,
    ):
        dialogue = json.loads(next(dialogues))
        markables = [json.loads(line) for line in lines if dialogue["id"].encode() in line]
    return dialogue, markables


@pytest.mark.parametrize("by", ["mouse", "keys"])
def test_the_reference_protocol(run, page, shared, tmp_path, by):
    dialogue, markables = first_dialogue(shared / "onecommon")
    folder = tmp_path / "study"
    start(run, folder, "reference", write_jsonl(tmp_path / "log.jsonl", [dialogue]), "markables",
          crowd={"overlap": {"items": 1, "judgements": 1}})  # fmt: skip
    # The authors' spans and referents, and one more span, linked: "that" in "dark dot that is far".
    spans = [{key: markable[key] for key in ("turn", "start", "end")} for markable in markables]
    spans.insert(2, {"turn": 1, "start": 29, "end": 33})
    marking = {"spans": spans, "links": [{"type": "anaphora", "from": 2, "to": 1}]}
    referents = {"{turn}:{start}-{end}".format(**each): sorted(each["referents"]) for each in markables}

    with served(folder) as url:
        enter(run, page, folder, url, "ann", "markables")
        answer_current(page, marking, by=by)
        wait_for_state(page, "done")
        run("-C", folder, "build", "referents")
        for worker in ("ann", "bo"):
            enter(run, page, folder, url, worker, "referents")
            value = {span: {"entities": entities} for span, entities in referents.items()}
            assert answer_all(page, lambda turns, value=value: value, by=by) == 1
    run("-C", folder, "aggregate")

    [marked] = read_csv(folder / "out" / "markables" / "labels.csv")
    assert json.loads(marked["label"]) == marking
    resolved = read_csv(folder / "out" / "referents" / "labels.csv")
    found = {row["item"].split(":", 1)[1]: sorted(json.loads(row["label"])) for row in resolved}
    assert found == {**referents, "1:29-33": referents["1:0-28"]}
