"""What `build` reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Built:
    """`funnel` gives what was left after each step, in words. `note` says why nothing could be built yet."""

    stage: str
    funnel: tuple[tuple[str, int], ...]
    items: int
    added: int
    note: str | None = None
