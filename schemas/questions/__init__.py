"""The question kinds. Each has one answer model here, one browser widget and one aggregator."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from turnmark.schemas.questions.choice import ChoiceQuestion
from turnmark.schemas.questions.referents import ReferentsQuestion
from turnmark.schemas.questions.spans import SpansQuestion

__all__ = ["ChoiceQuestion", "Question", "ReferentsQuestion", "SpansQuestion"]


def _with_kind(data: Any) -> Any:
    """`kind` is read in any letter case, and is `choice` if absent."""
    if not isinstance(data, dict):
        return data
    rest = {key: value for key, value in data.items() if str(key).strip().lower() != "kind"}
    kind = next((value for key, value in data.items() if key not in rest), "choice")
    return {**rest, "kind": str(kind).strip().lower()}


Question = Annotated[
    ChoiceQuestion | SpansQuestion | ReferentsQuestion,
    Field(discriminator="kind"),
    BeforeValidator(_with_kind),
]
