import json

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from tests.support.releases import FIRST, OPENINGS, small_study
from tests.support.study import numbered_dialogues, read_csv
from turnmark.pipelines.export import spreadsheets
from turnmark.pipelines.export.conll import tagged


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="ascii").splitlines()]


def test_csv_has_labels_votes_and_context_and_no_formula(finished):
    assert "Wrote 8 rows" in finished.run("export", "intent").output
    row = next(row for row in read_csv(finished.folder / "exports/intent.csv") if row["item"] == "d3:0")
    assert (row["text"], row["after"]) == ("'=1+1 is the tiny dot", "system: Which one?")
    assert (row["label"], row["votes_chat"], row["votes_task"]) == ("task", "1", "2")


@pytest.mark.parametrize("stage", ["markables", "referents"])
def test_spans_count_in_the_fixed_text_or_the_original(finished, tmp_path, stage):
    for options, text, phrase in [
        ((), "Pick just the grey dot now", "the grey dot"),
        (("--original",), OPENINGS[4], "teh grey dot"),
    ]:
        finished.run("export", stage, "--out", tmp_path / "spans.csv", *options)
        row = next(row for row in read_csv(tmp_path / "spans.csv") if row["dialogue"] == "d4")
        assert text[int(row["start"]) : int(row["end"])] == row["text"] == phrase


def test_judgements_have_names_from_a_project_and_pseudonyms_from_a_release(
    run, finished, released, tmp_path
):
    finished.run("export", "intent", "--worker", FIRST.lower(), "--out", tmp_path / "own.csv")
    assert [row["worker"] for row in read_csv(tmp_path / "own.csv")] == [FIRST] * 8
    run(
        "export",
        "intent",
        "--release",
        released,
        "--judgements",
        "--split",
        "dev",
        "--out",
        tmp_path / "all.csv",
    )
    rows = read_csv(tmp_path / "all.csv")
    assert {row["worker"][:2] for row in rows} == {"w-"} and [row["excluded"] for row in rows].count(
        "true"
    ) == len(rows) / 4


def test_workbook_cells_stay_text(study, tmp_path, monkeypatch):
    texts = ["=SUM(1,2)", "007", "1/2", "#N/A", "bell\x07 and\r\nline", "_x0041_", "long " * 7000]
    dialogues = numbered_dialogues(len(texts))
    for dialogue, text in zip(dialogues, texts, strict=True):
        dialogue["turns"][1]["text"] = text
    monkeypatch.setattr(spreadsheets, "SHEET_ROWS", 20)
    output = small_study(study, dialogues=dialogues).run("export", "--out", tmp_path / "book.xlsx").output
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    assert [(sheet.title, sheet.max_row) for sheet in book] == [
        ("labels", 8),
        ("judgements", 21),
        ("judgements 2", 2),
    ]
    cells = [row[4] for row in sorted(book["labels"].iter_rows(min_row=2), key=lambda row: row[0].value)]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}
    assert [unescape(cell.value) for cell in cells[:-1]] == texts[:-1]
    assert "was cut: see d6:1" in output


def test_conll_tags_each_token(finished, tmp_path):
    finished.run("export", "markables", "--out", tmp_path / "spans.conll")
    text = (tmp_path / "spans.conll").read_text(encoding="utf-8")
    assert (
        "-DOCSTART-\tO\n\nIs\tO\nthe\tB-thing\ndark\tI-thing\ndot\tI-thing\nmine\tB-SPAN\n?\tO\n\nWhich\tO\n"
        in text
    )
    assert (text.count("-DOCSTART-"), text.count("\tB-")) == (8, 9)


def test_conll_cuts_a_token_at_a_span_and_keeps_neighbours_apart():
    spans = [{"start": 0, "end": 3, "label": "big thing"}, {"start": 3, "end": 6, "label": "big thing"}]
    assert list(tagged("onetwo's 黒点 👍🏽", spans)) == [
        ("one", "B-big_thing"), ("two", "B-big_thing"), ("'s", "O"), ("黒", "O"), ("点", "O"), ("👍🏽", "O"),
    ]  # fmt: skip


def test_convokit_holds_every_stage_and_projects_types(finished):
    finished.run("export", "--format", "convokit")
    utterances = {
        row["id"]: row for row in lines(finished.folder / "exports/corpus-convokit/utterances.jsonl")
    }
    assert len(utterances) == 24 and utterances["d1:1"]["reply-to"] == "d1:0"
    assert [utterances[f"d{n}:1"]["meta"]["request"] for n in range(8)] == ["no", "yes"] * 4
    fixed = utterances["d4:0"]
    (span,) = fixed["meta"]["referents"]
    assert (fixed["text"][span["start"] : span["end"]], span["referents"]) == ("the grey dot", ["1"])
    assert fixed["meta"]["topics"] == ["size", "01"]


def test_brat_is_the_same_from_a_project_and_its_release(run, finished, released, tmp_path):
    finished.run("export", "markables", "--format", "brat", "--original", "--out", tmp_path / "own")
    run(
        "export",
        "markables",
        "--format",
        "brat",
        "--original",
        "--out",
        tmp_path / "public",
        "--release",
        released,
    )
    own, public = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("own", "public")
    )
    assert own == public and b"teh grey dot" in own["d4.ann"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name a stage: intent, request"),
        (["intent", "--format", "xslx"], 'Did you mean "xlsx"'),
        (["intent", "--format", "conll"], "does not ask for spans"),
        (["intent", "--format", "xlsx", "--judgements"], "--judgements does not go with"),
        (["intent", "--split", "tets"], 'Did you mean "test"'),
        (["intent", "--worker", "nobody"], 'no worker "nobody"'),
    ],
)
def test_a_wrong_option_is_explained(finished, arguments, cause):
    assert cause in finished.run("export", *arguments, status=2).output
