"""How many items each ordering needs to find 80% of a label that about 5% of them have.

Real labels are replayed through `turnmark assist order`: the head of the queue gets its true labels, the
model is trained again, and so on. The first items come in the seeded random order, and count too.
"""

import math
import random
import tempfile
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from benchmarks import SHARED, SMALL
from tests.support.labelled import assistant_acts, codraw_requests, codraw_types, give_labels
from turnmark.cli import terminal
from turnmark.pipelines.models.assist.order import order_items
from turnmark.pipelines.store.tables import items

DATA = SHARED / "data"
FOUND = 0.8
BATCH = 100  # or a quarter of the items labelled so far, if that is more


def queue(project):
    with project.store.read() as connection:
        return list(
            connection.scalars(sa.select(items.c.id).where(items.c.wanted > 0).order_by(items.c.position))
        )


def items_needed(project, labels, rare, ordering):
    stage = next(iter(project.stages))
    wanted, seen, found = math.ceil(FOUND * list(labels.values()).count(rare)), 0, 0
    while True:
        batch = queue(project)[: None if ordering == "random" else max(BATCH, seen // 4)]
        for item in batch:
            seen, found = seen + 1, found + (labels[item] == rare)
            if found == wanted:
                return seen
        give_labels(project, stage, {item: labels[item] for item in batch})
        if found:
            order_items(project, stage, rare=rare if ordering == "rare" else None)


def thinned_codraw(folder):
    """Over half of the types are requests, so all but a random few are left out."""
    types = codraw_types(DATA)[:: 5 if SMALL else 1]
    others = [each for each in types if each[2] == "no"]
    requests = random.Random(0).sample([each for each in types if each[2] == "yes"], len(others) // 19)
    return codraw_requests(folder, others + requests)


def main() -> None:
    acts = partial(assistant_acts, shared=DATA, most=100 if SMALL else None)
    corpora = [
        ("users' acts", partial(acts, speaker="USER"), "NEGATE_INTENT"),
        ("the system's acts", partial(acts, speaker="SYSTEM"), "NOTIFY_SUCCESS"),
        ("CoDraw's types, thinned", thinned_codraw, "yes"),
    ]
    rows = []
    for name, make, rare in corpora:
        needed = {}
        for ordering in ("random", "uncertainty", "rare"):
            with tempfile.TemporaryDirectory() as scratch:
                project, labels = make(Path(scratch, "project"))
                with project:
                    needed[ordering] = items_needed(project, labels, rare, ordering)
        share = list(labels.values()).count(rare) / len(labels)
        rows.append([name, rare, len(labels), share, *needed.values(), needed["rare"] / needed["random"]])
    header = ["corpus", "label", "items", "share", "random", "uncertainty", "rare", "rare / random"]
    terminal.say_table(
        header, rows, title="Items to find 80% of a label (target: rare / random at most 0.333)"
    )
