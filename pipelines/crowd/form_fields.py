"""The fields of somebody's HIT form, read as one cell each, and which of them hold items and labels."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from turnmark.schemas.errors import InputError, listing

HIT = "HITId"  # stands for the item when no input column names it
_NUMBERED = re.compile(r"(.*?)[-_. \[]?(\d{1,6})\]?(\D*)")
_ITEM_NAMES = ["item", "itemid", "id", "turnid", "utteranceid", "uttid", "sentenceid", "exampleid", "uid"]
_TEXT_NAMES = ["text", "utterance", "sentence", "turn", "message"]
_LABEL_NAMES = ["label", "labels", "answer", "category", "choice", "class", "intent"]
_COMMENT = re.compile(r"comment|feedback|^notes?$|remark")
_MACHINERY = {"submit", "submitbutton", "assignmentid", "hitid", "workerid", "csrfmiddlewaretoken"}


@dataclass(frozen=True)
class Slot:
    """The fields of one item in a row."""

    item: str
    label: str
    comment: str | None


def cell_of(value: Any) -> str:
    """A form's value as a table would hold it. A radio group or a classifier gives what was chosen."""
    if isinstance(value, str):
        if not value.lstrip().startswith("{"):
            return value.strip()
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return value.strip()
    if isinstance(value, dict):
        if all(isinstance(ticked, bool) for ticked in value.values()):
            chosen = [name for name, ticked in value.items() if ticked]
            return json.dumps(chosen, ensure_ascii=False) if len(chosen) > 1 else "".join(chosen)
        if value.keys() in ({"label"}, {"labels"}):
            return cell_of(*value.values())
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def answer_fields(columns: Mapping[str, str]) -> dict[str, str]:
    """One cell for each field, from a row's `Answer.*` columns without that prefix.

    Raises InputError if `taskAnswers` cannot be read.
    """
    fields: dict[str, Any] = {}
    groups: dict[str, dict[str, bool]] = defaultdict(dict)
    for name, cell in columns.items():
        group, _, member = name.partition(".")
        if name.lower() == "taskanswers":
            fields |= _task_answers(cell)
        elif member and not cell.strip():
            continue
        elif member and cell.strip().lower() in ("true", "false"):
            groups[group][member] = cell.strip().lower() == "true"
        else:
            fields[group if member.lower() in ("label", "labels") else name] = cell
    return {name: cell_of(value) for name, value in (fields | groups).items()}


def _task_answers(cell: str) -> dict[str, Any]:
    try:
        parsed = json.loads(cell.strip() or "{}")
    except (ValueError, RecursionError):
        raise InputError("taskAnswers is not valid JSON.") from None
    parts = parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(part, dict) for part in parts):
        raise InputError("taskAnswers is not a list that holds an object.")
    return {name: value for part in parts for name, value in part.items()}


def _stem(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _families(names: Iterable[str]) -> dict[str, dict[int | None, str]]:
    """`text1` and `text_2` are the family `text`. A name without a number is a family of one."""
    families: dict[str, dict[int | None, str]] = defaultdict(dict)
    for name in names:
        numbered = _NUMBERED.fullmatch(name)
        stem, number = (numbered[1] + numbered[3], int(numbered[2])) if numbered else (name, None)
        families[_stem(stem)][number] = name
    for family in families.values():
        if len(family) > 1:
            family.pop(None, None)
    return dict(families)


def used_fields(rows: Iterable[Mapping[str, str]]) -> list[str]:
    """The fields that some row fills, and those numbered like them."""
    filled: dict[str, bool] = {}
    for row in rows:
        filled |= {name: bool(cell) or filled.get(name, False) for name, cell in row.items()}
    families = [list(family.values()) for family in _families(filled).values()]
    return [name for family in families if any(map(filled.get, family)) for name in family]


def _named(wanted: str, names: Collection[str], option: str) -> dict[int | None, str]:
    bare = re.sub(r"(?i)^(input|answer)\.", "", wanted.strip())
    if family := _families(names).get(_stem(bare)):
        return family
    if exact := [name for name in names if _stem(name) == _stem(bare)]:
        return {None: exact[0]}
    raise InputError(f'{option} names "{wanted}", which the file lacks. Use {listing(sorted(names))}.')


def _label_family(answers: Collection[str]) -> dict[int | None, str]:
    families = {
        stem: family
        for stem, family in _families(answers).items()
        if stem not in _MACHINERY and not _COMMENT.search(stem)
    }
    likely = list(families) if len(families) == 1 else [stem for stem in families if stem in _LABEL_NAMES]
    if len(likely) == 1:
        return families[likely[0]]
    if not families:
        raise InputError("no row has an answer in an Answer.* column.")
    raise InputError(f"cannot tell which answer is the label. Give --label-column {listing(families)}.")


def _item_family(inputs: Collection[str], labels: dict[int | None, str]) -> dict[int | None, str]:
    families = {
        stem: family
        for stem, family in _families(inputs).items()
        if (
            len(family) == 1
            if len(labels) == 1
            else labels.keys() <= family.keys() or len(family) == len(labels)
        )
    }
    for stem in [*_ITEM_NAMES, *(families if len(families) == 1 else _TEXT_NAMES)]:
        if stem in families:
            return families[stem]
    if len(labels) == 1:
        return {None: HIT}
    if families:
        raise InputError(f"cannot tell which input names the item. Give --item-column {listing(families)}.")
    raise InputError(
        f"the answers {listing(labels.values(), last='and')} have no numbered inputs to match. "
        "If they are different questions, choose one with --label-column."
    )


def find_slots(
    inputs: Collection[str], answers: Collection[str], *, item_column: str | None, label_column: str | None
) -> list[Slot]:
    """Pairs inputs with answers by their numbers, or in order where they are counted differently."""
    labels = _named(label_column, answers, "--label-column") if label_column else _label_family(answers)
    items = (
        _named(item_column, [*inputs, HIT], "--item-column") if item_column else _item_family(inputs, labels)
    )
    numbers = sorted(labels, key=lambda number: number or 0)
    if labels.keys() <= items.keys():
        paired = [items[number] for number in numbers]
    elif len(items) == len(labels):
        paired = [items[number] for number in sorted(items, key=lambda number: number or 0)]
    else:
        raise InputError(
            f"the inputs {listing(items.values(), last='and')} do not pair with the answers "
            f"{listing(labels.values(), last='and')}. Name them with --item-column and --label-column."
        )
    comments = next((family for stem, family in _families(answers).items() if _COMMENT.search(stem)), {})
    return [
        Slot(item, labels[number], comments.get(number) or (comments.get(None) if place == 0 else None))
        for place, (item, number) in enumerate(zip(paired, numbers, strict=True))
    ]
