"""What the resolver reads: the words around a span, and its speaker's entities as numbers."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.colors import is_color_like, to_rgb
from numpy.typing import NDArray

from turnmark.pipelines.models.model import Floats
from turnmark.pipelines.models.words import tokens
from turnmark.schemas.item import Content, ItemSpan

MEASURES = 7  # x, y, size, lightness, two of hue, and the share of the entity's name that the span says
_RANKED = 4  # the first four are compared between entities
ATTRIBUTES = MEASURES + 3 * _RANKED
RELATIONS = 2 * _RANKED + 2
_RGB = re.compile(r"rgba?\(\s*(\d+)[\s,]+(\d+)[\s,]+(\d+)", re.IGNORECASE)


def span_text(content: Content, span: ItemSpan) -> str:
    return content["turns"][span["turn"]]["text"][span["start"] : span["end"]]


def span_words(content: Content, span: ItemSpan) -> list[str]:
    """The span, its neighbours, and the mentions that a pronoun may stand for. Nothing after its turn."""
    turns = content["turns"]
    text, speaker = turns[span["turn"]]["text"], turns[span["turn"]]["speaker"]
    inside, left, right = (
        tokens(part) for part in (span_text(content, span), text[: span["start"]], text[span["end"] :])
    )
    place = span["turn"], span["start"]
    earlier = [each for each in content["spans"] if (each["turn"], each["start"]) < place]
    later = [
        each for each in content["spans"] if each["turn"] == span["turn"] and each["start"] > span["start"]
    ]
    bags = {
        "in": inside + [f"{one} {other}" for one, other in pairwise(["", *inside, ""])],
        "left": left[-3:],
        "right": right[:4],
        "beyond": right[4:12],
        "edges": [f"< {' '.join(left[-2:])}", f"> {' '.join(right[:2])}"],
        "place": [f"{min(span['turn'], 3)} {min(sum(each['turn'] == span['turn'] for each in earlier), 3)}"],
        "next": tokens(span_text(content, later[0])) if later else [],
    }
    # Short mentions are mostly pronouns themselves, and say nothing of what is meant.
    described = [each for each in earlier if len(tokens(span_text(content, each))) > 1]
    for steps, each in enumerate(reversed(described[-3:])):
        where = "here" if each["turn"] == span["turn"] else turns[each["turn"]]["speaker"] == speaker
        bags[f"back {steps} {where} {len(inside) > 2}"] = tokens(span_text(content, each))
    return [f"{name}:{word}" for name, words in bags.items() for word in dict.fromkeys(words)]


def _colour(name: Any) -> Sequence[float]:
    if found := _RGB.match(str(name)):
        return [int(part) / 255 for part in found.groups()]
    return to_rgb(name) if isinstance(name, str) and is_color_like(name) else (np.nan,) * 3


def measures(entity: Mapping[str, Any]) -> list[float]:
    """All but the last of `MEASURES`; NaN for what an entity lacks."""
    x, y, size = (np.nan if entity.get(key) is None else entity[key] for key in ("x", "y", "size"))
    if entity.get("box"):
        left, top, width, height = entity["box"]
        x, y, size = left + width / 2, top + height / 2, abs(width * height) ** 0.5
    red, green, blue = _colour(entity.get("color"))
    return [x, y, size, (red + green + blue) / 3, red - green, green - blue]


def named_share(entity: Mapping[str, Any], said: str) -> float:
    name = set(tokens(entity.get("name") or ""))
    return len(name.intersection(tokens(said))) / len(name) if name else 0.0


def describe(standard: Floats, present: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
    """From spans by entities by standardised measures: each entity's attributes, each pair's relations,
    and how much each entity's neighbours weigh (nearer ones more; a row sums to 1, or 0 if it is alone)."""
    others = present[:, :, None] & present[:, None, :] & ~np.eye(present.shape[1], dtype=bool)
    gaps = (standard[:, None, :, :_RANKED] - standard[:, :, None, :_RANKED]) * others[..., None]
    more, less = (gaps > 0).sum(axis=2), (gaps < 0).sum(axis=2)
    ranks = (less - more) / np.maximum(others.sum(axis=2, keepdims=True), 1)
    attributes = np.concatenate([standard, 2 * ranks, more == 0, less == 0], axis=2, dtype=np.float32)
    distance = np.hypot(gaps[..., 0], gaps[..., 1])
    nearness = others / (distance + 0.3) ** 2
    nearness /= np.maximum(nearness.sum(axis=2, keepdims=True), 1e-9)
    relations = np.concatenate([gaps, np.abs(gaps), distance[..., None], 3 * nearness[..., None]], axis=3)
    return attributes, relations.astype(np.float32), nearness.astype(np.float32)
