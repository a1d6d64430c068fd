"""The expected values were computed from the same files without turnmark."""

import re
from pathlib import Path

from tests.support.study import read_csv

PAGE = Path(__file__).parents[3] / "docs" / "analyses.md"


def start(run, folder, protocol):
    """A project in which one worker's judgement decides."""
    run("init", folder, "--protocol", protocol)
    file = folder / "project.yaml"
    file.write_text(re.sub(r"judgements: \d+", "judgements: 1", file.read_text()))
    return lambda *args: run("-C", folder, *args)


def test_the_codraw_request_types_by_the_recipe_in_the_docs(run, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("icr-types.tsv.gz").symlink_to(shared / "codraw" / "icr-types.tsv.gz")
    exec(re.search(r"```python\n(import pandas.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1], {})
    turnmark = start(run, tmp_path / "icr", "clarification")
    turnmark("ingest", "log.csv")
    turnmark("build", "clarification")
    turnmark("import", "clarification", "labels.csv", "--worker", "authors")
    assert "needs dialogues of several rounds" in turnmark("analyze").stdout

    out = tmp_path / "icr/out/analysis/clarification"
    types = {row["label"]: int(row["items"]) for row in read_csv(out / "labels.csv")}
    assert (types["yes"], types["(all)"]) == (7_593, 13_727 - 1)  # one type is the empty text
    assert [(row["bigram"], int(row["turns"])) for row in read_csv(out / "initial_bigrams.csv")[:6]] == [
        ("is the", 678), ("where is", 358), ("is she", 186), ("is he", 185), ("what size", 182), ("which way", 176),
    ]  # fmt: skip


def test_the_onecommon_referents(run, shared, tmp_path):
    turnmark, spans = start(run, tmp_path, "reference"), shared / "onecommon" / "markables.jsonl.gz"
    turnmark("ingest", shared / "onecommon" / "dialogues.jsonl.gz")
    turnmark("import", "markables", spans, "--worker", "authors")
    turnmark("build", "referents")
    turnmark("import", "referents", spans, "--worker", "authors")
    turnmark("analyze")

    out = tmp_path / "out/analysis"
    # Three spans with one referent each lie on one token, and become one span with three.
    assert int(read_csv(out / "markables/markables.csv")[0]["count"]) == 35_924 - 2
    sizes = [int(row["spans"]) for row in read_csv(out / "referents/referents.csv")]
    assert sizes == [1_349, 24_935 - 3, 5_399, 2_617 + 1, 754, 290, 398, 182]
    grey = {
        row["word"]: round(float(row["mean"]), 1) for row in read_csv(out / "referents/colour_by_word.csv")
    }
    assert [grey[word] for word in ("black", "dark", "gray", "light")] == [71.1, 89.3, 148.7, 180.7]
