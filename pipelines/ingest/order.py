"""The order of a dialogue's rows, from their numbers or times."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from math import isfinite

_COUNTED = re.compile(r"(.*?)(\d{1,18})")


def number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "." if cell.count(",") == 1 and cell[-4:-3] != "," else ""))
    except ValueError:
        return None
    return value if isfinite(value) else None


def numbers(cells: Sequence[str]) -> Sequence[float | None]:
    """`3`, `3.0` and, where all share the stem, `d1_u3` are 3. What is no number is None."""
    try:
        return [int(cell) for cell in cells]
    except ValueError:
        values = [number(cell) for cell in cells]
    counted = [found for cell in cells if (found := _COUNTED.fullmatch(cell.strip()))]
    if None in values and len(counted) == len(cells) and len({found[1] for found in counted}) == 1:
        return [int(found[2]) for found in counted]
    return values


def moment(cell: str) -> float | None:
    """Seconds, from a number or an ISO 8601 date. `01/02/2024` could be two days, and is None.

    So is a time of day, since a dialogue may pass midnight.
    """
    if (value := number(cell)) is not None:
        return value
    try:
        when = datetime.fromisoformat(cell.strip().replace("/", "-").replace(" UTC", "Z"))
        return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
