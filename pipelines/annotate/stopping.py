"""How many more judgements an item needs."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from turnmark.schemas.questions import Question

if TYPE_CHECKING:
    from turnmark.pipelines.project.stages import OpenStage

Votes = Sequence[tuple[int, str]]  # the worker's pk and the label text


class Need(NamedTuple):
    """`estimate` is the label of an item that stops at a probability."""

    judgements: int
    estimate: str | None = None


def fewest_to_settle(counts: Sequence[int], target: int, labels: int) -> int:
    """The fewest further votes after which the split rule could give its final answer; 0 if it does now.

    `counts` holds the votes of each label that has any, out of `labels` in all.
    """
    judged, top = sum(counts), max(counts, default=0)
    missing, half = max(0, target - judged), max(target, judged) // 2
    for more in range(missing):
        flattest = max(top, -(-(judged + more) // labels))
        if top + more > half or flattest + missing - more <= half:
            return more
    return missing


def fewest_to_settle_members(counts: Sequence[int], judged: int, target: int) -> int:
    """The same for a set, whose members are voted on one at a time. One that nobody named yet counts too."""
    missing, half = max(0, target - judged), max(target, judged) // 2
    return max(max(0, min(half + 1 - votes, votes + missing - half)) for votes in (*counts, 0))


def exact_need(question: Question, labels: Sequence[str], target: int) -> int:
    counts = list(Counter(member for label in labels for member in question.members(label)).values())
    if question.exclusive:
        return fewest_to_settle(counts, target, len(question.vocabulary()))
    return fewest_to_settle_members(counts, len(labels), target)


def stopping_rule(connection: sa.Connection, stage: "OpenStage") -> Callable[[Votes, int], Need]:
    """What an item outside the full share needs, given its counted votes and its target."""
    question = stage.spec.question
    if not stage.spec.crowd.stop_early:
        return lambda votes, target: Need(max(0, target - len(votes)))
    return lambda votes, target: Need(exact_need(question, [label for _, label in votes], target))
