"""The `referents` kind: for each span, a set of the scene's entities, and flags."""

from typing import Annotated, Any, Literal

import orjson
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, RootModel, ValidationError

from turnmark.schemas.base import Text
from turnmark.schemas.errors import InputError
from turnmark.schemas.item import Content
from turnmark.schemas.questions.base import BaseQuestion, distinct, known


class Referents(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    entities: list[str] = Field(default_factory=list)
    flags: list[str] = Field(default_factory=list)


class ReferentsAnswer(RootModel[dict[str, Referents]]):
    """Keyed by span id, with every span that the item asks about."""


class ReferentsQuestion(BaseQuestion):
    """The value is a `ReferentsAnswer`. A span's entities come from the view of its turn's speaker."""

    kind: Literal["referents"] = "referents"
    prompt: Text = "What does the marked phrase refer to?"
    flags: Annotated[list[Text], AfterValidator(distinct)] = Field(default_factory=list)

    def encode(self, value: Any, content: Content) -> str:
        try:
            answer = ReferentsAnswer.model_validate(value).root
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"not an answer with referents: {first['msg']} at {first['loc']}.") from None
        asked = {span["id"]: span for span in content.get("spans", []) if "automatic" not in span}
        for span_id in answer:
            known(span_id, list(asked), "span")
        encoded = {}
        for span_id, span in asked.items():
            if span_id not in answer:
                raise InputError(f"the span {span_id} has no answer.")
            speaker = content["turns"][span["turn"]]["speaker"]
            visible = [entity["id"] for entity in content.get("views", {}).get(speaker, [])]
            encoded[span_id] = {
                "entities": sorted({known(entity, visible, "entity") for entity in answer[span_id].entities}),
                "flags": sorted({known(flag, self.flags, "flag") for flag in answer[span_id].flags}),
            }
        return orjson.dumps(encoded).decode()

    def decode(self, label: str) -> Any:
        return orjson.loads(label)

    def parse(self, cell: str, content: Content) -> str:
        try:
            return self.encode(orjson.loads(cell), content)
        except orjson.JSONDecodeError as error:
            raise InputError(f"referents must be written as JSON ({error.msg}).") from None

    def members(self, label: str) -> frozenset[str]:
        return frozenset(
            f"{span_id} {part} {name}"
            for span_id, chosen in orjson.loads(label).items()
            for part in ("entities", "flags")
            for name in chosen[part]
        )

    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.flags)
