"""Checking a release with nothing but its folder."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from turnmark.pipelines.release import figures, layout, tables
from turnmark.pipelines.release.consistency import inconsistencies
from turnmark.pipelines.release.corpus import Corpus
from turnmark.pipelines.release.manifest import DamagedReleaseError, file_faults, read_manifest
from turnmark.pipelines.release.outcome import outcome
from turnmark.pipelines.release.reading import Release, read_corpus
from turnmark.pipelines.release.standoff import without_text
from turnmark.pipelines.release.writing import parquet_twins, software
from turnmark.schemas.errors import InputError
from turnmark.schemas.release import TABLES, Coefficient, Manifest, Summary

_EXACT = 1e-9
_ROUNDING = 1e-5  # a bootstrap's sums may differ this much between processors
_RESAMPLING = 0.25  # of an interval's width: how far a bound may move when other resamples are drawn
_NEEDS_TEXT = ("start_", "end_")  # agreement on tokens


@dataclass(frozen=True)
class Verification:
    """`faults` name what differs, and `notes` what could not be checked exactly."""

    faults: list[str]
    notes: list[str] = field(default_factory=list)
    release: Release | None = None  # unless it could not be read

    @property
    def ok(self) -> bool:
        return not self.faults


def _shown(value: Any) -> str:
    text = orjson.dumps(value).decode()
    return text if len(text) <= 120 else f"{text[:120]}…"


def _row_faults(path: str, unit: str, found: pa.Table, expected: pa.Table, source: str) -> Iterator[str]:
    if len(found) != len(expected):
        yield f"{path}: it has {len(found):,} rows, but {source} {len(expected):,}."
    for line, row, right in tables.differing_rows(found, expected):
        if not row or not right:
            return
        column = next(name for name in right if row[name] != right[name])
        owner = f" of item {right['item']}" if "item" in right and column != "item" else ""
        yield f"{path}, {unit} {line}: {column}{owner} is {_shown(row[column])}, but {source} {_shown(right[column])}."
        if column == "item":  # every later row is out of step
            return


def _parquet_faults(folder: Path, corpus: Corpus, manifest: Manifest) -> Iterator[str]:
    twins = {path: twin for name, t in corpus.stored.items() for path, twin in parquet_twins(name, t).items()}
    known = {*twins, *map(layout.jsonl_path, corpus.stored), *map(layout.summary_path, corpus.rules)}
    for path in manifest.files:
        if path.startswith("data/") and path not in known:
            yield f"{path}: no table of the release belongs in this file."
    for path, twin in twins.items():
        try:
            with pq.ParquetFile(folder / path) as file:
                found = file.read().cast(twin.schema)
        except (OSError, ValueError, pa.ArrowException):
            yield f"{path}: it is missing, or is not Parquet with the columns of the JSONL."
        else:
            yield from _row_faults(path, "row", found, twin, "the JSONL has")


def _near(one: float | None, other: float | None, tolerance: float) -> bool:
    return one == other if one is None or other is None else math.isclose(one, other, abs_tol=tolerance)


def _coefficient_faults(
    name: str, stated: Coefficient, derived: Coefficient, same_draws: bool
) -> Iterator[str]:
    width = 0.0 if derived.low is None or derived.high is None else derived.high - derived.low
    slack = _ROUNDING if same_draws else _ROUNDING + _RESAMPLING * width
    for part, tolerance in [("value", _EXACT), ("n", 0), ("low", slack), ("high", slack)]:
        one, other = getattr(stated, part), getattr(derived, part)
        if not _near(one, other, tolerance):
            yield f"{name}.{part} is {_shown(one)}, but the judgements give {_shown(other)}."
            return


def _summary_faults(stated: Summary, derived: Summary, same_draws: bool, standoff: bool) -> Iterator[str]:
    """A figure that a later turnmark adds is no fault in an earlier release."""
    for count in ("items", "judgements", "workers", "labels"):
        one, other = getattr(stated, count), getattr(derived, count)
        if one != other:
            yield f"{count} is {_shown(one)}, but the judgements give {_shown(other)}."
    for group in ("agreement", "agreement_before_exclusions"):
        known = getattr(derived, group)
        for name, figure in getattr(stated, group).items():
            if not (standoff and name.startswith(_NEEDS_TEXT)):
                right = known.get(name, Coefficient(value=None))
                yield from _coefficient_faults(f"{group}.{name}", figure, right, same_draws)


def _derivation_faults(corpus: Corpus, stage: str, same_draws: bool) -> Iterator[str]:
    try:
        derived = outcome(corpus, stage)
    except InputError as error:
        yield f'the labels of stage "{stage}" cannot be derived: {error}'
        return
    right, standoff = corpus.with_tables(derived.tables), corpus.scope.standoff
    if standoff:
        right = without_text(right)
    for name in derived.tables:
        if not (standoff and tables.kind_of(name) == "leaks"):
            path = layout.jsonl_path(name)
            yield from _row_faults(path, "line", corpus.table(name), right.table(name), "the judgements give")
    for fault in _summary_faults(corpus.summaries[stage], derived.summary, same_draws, standoff):
        yield f"{layout.summary_path(stage)}: {fault}"


def _text(folder: Path, name: str) -> str:
    path = folder / name
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""


def _card_faults(folder: Path, corpus: Corpus, manifest: Manifest) -> Iterator[str]:
    lines = _text(folder, layout.CARD).split("\n")
    if lines.count(figures.BEGIN) != 1:
        yield f"{layout.CARD}: the card's figures are missing."
        return
    start, expected = lines.index(figures.BEGIN), figures.figures(corpus, manifest).split("\n")
    pairs = zip_longest(lines[start : start + len(expected)], expected, fillvalue="")
    for number, (line, right) in enumerate(pairs, start + 1):
        if line != right:
            yield f'{layout.CARD}, line {number}: it says "{line}", but the data gives "{right}".'
            return


def _document_faults(folder: Path, corpus: Corpus, manifest: Manifest) -> Iterator[str]:
    for name in (layout.CITATION, layout.CROISSANT):
        if manifest.digest not in _text(folder, name):
            yield f"{name}: it does not cite this release's digest."
    for stage in corpus.rules:
        if _text(folder, layout.guidelines_path(stage)) != corpus.guidelines(stage):
            yield f"{layout.guidelines_path(stage)}: these are not the guidelines that workers had."
    for kind in TABLES:
        try:
            columns = list(orjson.loads(_text(folder, layout.schema_path(kind)))["properties"])
        except (ValueError, LookupError, TypeError):
            columns = []
        if columns != tables.arrow_schema(kind).names:
            yield f"{layout.schema_path(kind)}: this is not the table's schema."


def _cited(digest: str) -> str:
    cited = digest.strip().lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{16,64}", cited):
        raise InputError(
            f'"{digest}" is not a digest. Give its 64 hexadecimal digits, or at least the first 16.'
        )
    return cited


def _notes(manifest: Manifest) -> Iterator[str]:
    if manifest.scope.standoff:
        yield "Leaks and agreement on tokens need the text. Run turnmark join to check them too."
    if manifest.software != software():
        made = " and ".join(f"{name} {version}" for name, version in manifest.software.items())
        yield f"It was made with {made}, so intervals were checked only to a quarter of their width."


def verify(path: str | Path, *, digest: str | None = None) -> Verification:
    """Checks hashes and schemas, and derives the labels and figures again from the judgements.

    With `digest`, the release must also be the one that a paper cites by it. Raises InputError if `path`
    is not a release, or is of a newer format.
    """
    folder, cited = Path(path), None if digest is None else _cited(digest)
    faults: list[str] = []
    try:
        manifest = read_manifest(folder)
        faults += file_faults(folder, manifest)
        if cited and not manifest.digest.startswith(cited):
            faults.append(f"its digest is sha256:{manifest.digest}, not the one given.")
        corpus = read_corpus(folder, manifest)
    except DamagedReleaseError as error:
        return Verification([*faults, str(error).removeprefix(f"{folder}/")])
    if unfit := inconsistencies(corpus):
        return Verification(faults + unfit)
    for stage in corpus.rules:
        faults += _derivation_faults(corpus, stage, manifest.software == software())
    faults += _parquet_faults(folder, corpus, manifest)
    if not faults:  # else the card repeats what is known to be wrong
        faults += [*_card_faults(folder, corpus, manifest), *_document_faults(folder, corpus, manifest)]
    return Verification(faults, list(_notes(manifest)), Release(folder, manifest, corpus))


def verified(path: str | Path, *, digest: str | None = None) -> Release:
    """The release, if `verify` finds no fault in it."""
    return require_ok(verify(path, digest=digest), path)


def require_ok(result: Verification, path: str | Path, most: int = 20) -> Release:
    if result.ok and result.release is not None:
        return result.release
    shown = result.faults[:most]
    if len(result.faults) > most:
        shown.append(f"and {len(result.faults) - most:,} more.")
    raise DamagedReleaseError("\n  ".join([f"{path} does not verify:", *shown]))
