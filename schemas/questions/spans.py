"""The `spans` kind: non-overlapping spans with an optional label, attributes and links."""

from itertools import pairwise
from typing import Annotated, Any, Literal

import orjson
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from turnmark.schemas.base import Text
from turnmark.schemas.errors import InputError
from turnmark.schemas.item import Content
from turnmark.schemas.questions.base import BaseQuestion, distinct, known

Names = Annotated[list[Text], AfterValidator(distinct)]


class Span(BaseModel):
    """Offsets count code points of the turn's text, end excluded."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    turn: NonNegativeInt
    start: NonNegativeInt
    end: NonNegativeInt
    label: str | None = None
    attributes: list[str] = Field(default_factory=list)

    @property
    def id(self) -> str:
        return f"{self.turn}:{self.start}-{self.end}"


class Link(BaseModel):
    """The span at index `from` depends on the span at index `to`."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)

    type: str
    source: NonNegativeInt = Field(alias="from")
    to: NonNegativeInt


class SpansAnswer(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    spans: list[Span]
    links: list[Link] = Field(default_factory=list)


class SpansQuestion(BaseQuestion):
    """The value is a `SpansAnswer`. It is stored with the spans in reading order."""

    kind: Literal["spans"] = "spans"
    prompt: Text = "Mark the spans."
    labels: Names = Field(default_factory=list)
    attributes: Names = Field(default_factory=list)
    links: Names = Field(default_factory=list)

    def encode(self, value: Any, content: Content) -> str:
        try:
            answer = SpansAnswer.model_validate({"spans": value} if isinstance(value, list) else value)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"not an answer with spans: {first['msg']} at {first['loc']}.") from None
        spans = answer.spans
        order = sorted(range(len(spans)), key=lambda index: (spans[index].turn, spans[index].start))
        for before, after in pairwise(spans[index] for index in order):
            if before.turn == after.turn and before.end > after.start:
                raise InputError(f"the spans {before.id} and {after.id} overlap.")
        place = {index: position for position, index in enumerate(order)}
        links = set()
        for link in answer.links:
            if link.source not in place or link.to not in place or link.source == link.to:
                raise InputError("a link must join two different spans of the answer.")
            if spans[link.source].turn != spans[link.to].turn:
                raise InputError("a link must stay inside one turn.")
            links.add((place[link.source], place[link.to], known(link.type, self.links, "link type")))
        return orjson.dumps(
            {
                "spans": [self._checked(spans[index], content) for index in order],
                "links": [{"type": kind, "from": source, "to": to} for source, to, kind in sorted(links)],
            }
        ).decode()

    def _checked(self, span: Span, content: Content) -> dict[str, Any]:
        turns = content["turns"]
        if span.turn >= len(turns) or not span.start < span.end <= len(turns[span.turn]["text"]):
            raise InputError(f"the span {span.id} is empty or lies outside the text.")
        checked: dict[str, Any] = {"turn": span.turn, "start": span.start, "end": span.end}
        if span.label is not None:
            checked["label"] = known(span.label, self.labels, "label")
        if span.attributes:
            checked["attributes"] = sorted(
                {known(name, self.attributes, "attribute") for name in span.attributes}
            )
        return checked

    def decode(self, label: str) -> Any:
        return orjson.loads(label)

    def parse(self, cell: str, content: Content) -> str:
        try:
            return self.encode(orjson.loads(cell), content)
        except orjson.JSONDecodeError as error:
            raise InputError(f"spans must be written as JSON ({error.msg}).") from None

    def members(self, label: str) -> frozenset[str]:
        answer = SpansAnswer.model_validate_json(label)
        members = {span.id for span in answer.spans}
        members |= {f"{span.id} label {span.label}" for span in answer.spans if span.label}
        members |= {f"{span.id} is {name}" for span in answer.spans for name in span.attributes}
        members |= {f"{answer.spans[k.source].id} {k.type} {answer.spans[k.to].id}" for k in answer.links}
        return frozenset(members)

    def vocabulary(self) -> frozenset[str]:
        return frozenset([*self.labels, *self.attributes, *self.links])
