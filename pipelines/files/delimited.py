"""CSV and its kin, with the separator found from the content."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from turnmark.pipelines.files.cells import MAY_BE_GUARDED, unguard
from turnmark.pipelines.files.header import SAMPLE_ROWS, Header, Row, find_header
from turnmark.pipelines.files.text import too_long
from turnmark.schemas.errors import InputError
from turnmark.schemas.limits import MAX_RECORD_BYTES

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
_SEPARATORS = "\t,;|"
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """`spaced` tables have a space after every separator, which is no part of the cell."""

    separator: str
    spaced: bool = False


def find_dialect(head: str, expect: Collection[str]) -> tuple[Dialect, Header] | None:
    """The separator that gives the expected names, or else the most regular table. None for no text."""
    declared = _DECLARED.match(head)
    if declared:
        head = head[declared.end() - 1 :]
    found = []
    for separator in declared[1] if declared else _SEPARATORS:
        rows = split_rows(io.StringIO(head), Dialect(separator), on_bad=lambda error: None)
        if header := find_header(list(islice(rows, SAMPLE_ROWS)), expect):
            found.append((separator, header))
    if not found:
        return None
    separator, header = max(found, key=lambda each: _rank(each[1]))
    rest = header.cells[1 : len(header.columns)]
    spaced = bool(rest) and all(cell.startswith(" ") for cell in rest)
    if spaced:
        rows = split_rows(io.StringIO(head), Dialect(separator, True), on_bad=lambda error: None)
        header = find_header(list(islice(rows, SAMPLE_ROWS)), expect) or header
    return Dialect(separator, spaced), header


def _rank(header: Header) -> tuple[int, bool, float, int]:
    return header.hits, len(header.columns) > 1, round(header.fit, 1), len(header.columns)


def split_rows(
    lines: Iterable[str], dialect: Dialect, *, width: int | None = None, on_bad: Callable[[InputError], None]
) -> Iterator[Row]:
    """Rows with the line that each starts on. `width`, the header's, tells what a stray quote means."""
    source = enumerate(lines, 1)
    again: deque[tuple[int, str]] = deque()  # lines that an unclosed quote had swallowed
    separator, spaced, may_be_guarded = dialect.separator, dialect.spaced, MAY_BE_GUARDED.search

    def following() -> Iterator[tuple[int, str]]:
        while again:
            yield again.popleft()
        for each in source:
            yield each
            while again:
                yield again.popleft()

    for number, line in following():
        if '"' in line:
            try:
                cells = _quoted_row(line, following(), again, dialect, width)
            except InputError as error:
                on_bad(InputError(error.cause, line=number))
                continue
            yield number, [unguard(cell) for cell in cells]
            continue
        cells = line.rstrip("\n").split(separator)
        if spaced:
            cells = [cell.lstrip(" ") for cell in cells]
        yield number, [unguard(cell) for cell in cells] if "'" in line and may_be_guarded(line) else cells


def _quoted_row(
    line: str,
    following: Iterator[tuple[int, str]],
    again: deque[tuple[int, str]],
    dialect: Dialect,
    width: int | None,
) -> list[str]:
    """Reads by RFC 4180. Where that fails and the line is a whole row as it stands, its quotes are text."""
    separator = dialect.separator
    taken: list[tuple[int, str]] = []

    def lines() -> Iterator[str]:
        yield line
        size = len(line)
        for each in following:
            taken.append(each)
            size += len(each[1])
            if size > MAX_RECORD_BYTES:
                return
            yield each[1]

    def parse(source: Iterable[str], spaced: bool, escape: str | None = None) -> list[str] | None:
        reader = csv.reader(
            source, delimiter=separator, skipinitialspace=spaced, escapechar=escape, strict=True
        )
        try:
            cells = next(reader)
        except csv.Error:
            return None
        return cells

    def fits(cells: list[str] | None) -> bool:
        return cells is not None and width in (None, len(cells))

    cells = parse(lines(), dialect.spaced)
    plain = line.rstrip("\n").split(separator)
    # Many programs write tab-separated text without quoting: "so here and there" is then two rows.
    unquoted = separator == "\t" and len(plain) == width
    if cells is not None and not taken and (fits(cells) or not (unquoted or f"{separator} " in line)):
        return cells
    if cells is not None and taken and not (unquoted and all(t.count("\t") + 1 == width for _, t in taken)):
        return cells
    again.extendleft(reversed(taken))
    trimmed = re.sub(
        f'(?<="") +(?={re.escape(separator)}|$)|(?<=[^"]") +(?={re.escape(separator)}|$)', "", line
    )
    for repaired in (parse([trimmed], True), parse([line], dialect.spaced, "\\") if '\\"' in line else None):
        if repaired is not None and fits(repaired):
            return repaired
    if unquoted or (fits(plain) and not taken and line.count('"') % 2 == 0):
        return plain
    if cells is not None:
        return cells
    if sum(len(text) for _, text in taken) + len(line) > MAX_RECORD_BYTES:
        raise InputError(f"{too_long('row').cause} Is a quote never closed?")
    raise InputError('a quote (") that is not closed where its cell ends. Write a quote inside a cell as "".')
