"""Money in the project file. Amounts are decimal, never floats."""

from decimal import Decimal

from turnmark.schemas.base import Section


class Pay(Section):
    """A stage's `pay` key."""

    per_hour: Decimal | None = None


class Channels(Section):
    """The project's `channels` key: where paid workers come from."""

    budget: Decimal | None = None
