"""The mistakes of simulated workers, for every question kind."""

import random
import re
from typing import Any

from turnmark.schemas.item import Content
from turnmark.schemas.questions import ChoiceQuestion, Question, ReferentsQuestion, SpansQuestion
from turnmark.schemas.questions.referents import asked_spans, visible_entities


def noisy(question: Question, label: str, content: Content, rng: random.Random, error_rate: float) -> str:
    """A valid label text near `label`. `error_rate` is the chance of a mistake on a label or a span."""
    value = question.decode(label)
    if isinstance(question, ChoiceQuestion):
        return question.encode(_choice(question, value, rng) if rng.random() < error_rate else value)
    if isinstance(question, SpansQuestion):
        return question.encode(_spans(value, content, rng, error_rate), content, any_label=True)
    return question.encode(
        _referents(question, fitted_referents(value, content), content, rng, error_rate), content
    )


def _choice(question: ChoiceQuestion, value: Any, rng: random.Random) -> Any:
    if question.multiple:
        return sorted(set(value) ^ {rng.choice(question.labels)})
    return rng.choice([label for label in question.labels if label != value])


def _spans(answer: dict[str, Any], content: Content, rng: random.Random, error_rate: float) -> dict[str, Any]:
    """A mistaken span is missed, loses its first word, or takes in the next word if that is free."""
    spans = answer["spans"]
    kept: dict[int, dict[str, Any]] = {}
    for index, span in enumerate(spans):
        if rng.random() >= error_rate:
            kept[index] = span
            continue
        text = content["turns"][span["turn"]]["text"]
        later = [other["start"] for other in spans[index + 1 :] if other["turn"] == span["turn"]]
        mistakes: list[dict[str, int]] = [{}]
        if first := re.match(r"\S+\s+(?=\S)", text[span["start"] : span["end"]]):
            mistakes.append({"start": span["start"] + first.end()})
        if following := re.match(r"\s+\w+", text[span["end"] : min(later, default=len(text))]):
            mistakes.append({"end": span["end"] + following.end()})
        if mistake := rng.choice(mistakes):
            kept[index] = span | mistake
    place = {index: position for position, index in enumerate(kept)}
    links = [
        link | {"from": place[link["from"]], "to": place[link["to"]]}
        for link in answer["links"]
        if link["from"] in place and link["to"] in place
    ]
    return {"spans": list(kept.values()), "links": links}


def _referents(
    question: ReferentsQuestion,
    answer: dict[str, Any],
    content: Content,
    rng: random.Random,
    error_rate: float,
) -> dict[str, Any]:
    """A mistake adds, removes or swaps an entity, and now and then ticks a flag."""
    mistaken = {}
    for span in asked_spans(content):
        visible = visible_entities(content, span["turn"])
        entities, flags = set(answer[span["id"]]["entities"]), set(answer[span["id"]]["flags"])
        if visible and rng.random() < error_rate:
            toggled = rng.choice(visible)
            if entities and toggled not in entities and rng.random() < 0.5:
                entities.remove(rng.choice(sorted(entities)))
            entities ^= {toggled}
            if question.flags and rng.random() < 0.2:
                flags.add(rng.choice(question.flags))
        mistaken[span["id"]] = {"entities": sorted(entities), "flags": sorted(flags)}
    return mistaken


def fitted_referents(answer: dict[str, Any], content: Content) -> dict[str, Any]:
    """An answer for the item's spans, from one that was written when the markables came out otherwise.

    A span is answered like the one that overlaps it most, and with no entity if none does.
    """
    places = {key: found for key in answer if (found := re.fullmatch(r"(\d+):(\d+)-(\d+)", key))}
    fitted = {}
    for span in asked_spans(content):
        overlaps = [
            (min(span["end"], int(place[3])) - max(span["start"], int(place[2])), key)
            for key, place in places.items()
            if int(place[1]) == span["turn"]
        ]
        length, key = max(overlaps, default=(0, ""))
        fitted[span["id"]] = answer[key] if length > 0 else {"entities": [], "flags": []}
    return fitted
