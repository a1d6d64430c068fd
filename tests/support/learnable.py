"""Small generated corpora with a rule that a model can learn."""

import json
import random

import numpy as np

from tests.support.reference import judge, marked, stages
from tests.support.study import read_csv
from turnmark.pipelines.models.words import ngrams

CUES = {
    "chat": ["joke", "hobby", "story"],
    "task": ["alarm", "route", "timer"],
    "ambiguous": ["sleepy", "neck"],
}
SHADES = {"black": "rgb(20,20,20)", "grey": "rgb(130,130,130)", "white": "rgb(235,235,235)"}


def exchanges(labels, cues=CUES):
    """A dialogue for each label, whose user turn `dN:1` holds a cue word; and the labels by item."""
    rng = random.Random(0)
    dialogues = [
        {
            "id": f"d{number}",
            "turns": [
                {"speaker": "system", "text": f"opening {number}"},
                {"speaker": "user", "text": f"my {rng.choice(cues[label])} number {number}"},
            ],
        }
        for number, label in enumerate(labels)
    ]
    return dialogues, {f"d{number}:1": label for number, label in enumerate(labels)}


def give(study, labels, stage="intent"):
    study.import_rows([(item, "ann", label) for item, label in labels.items()], stage)


def intent_study(study, count=60, *, labelled=None, **sections):
    dialogues, labels = exchanges([list(CUES)[number % 3] for number in range(count)])
    made = study(dialogues=dialogues, **sections)
    give(made, dict(list(labels.items())[:labelled]))
    return made, labels


def dot_dialogues(count):
    """Each names one of three dots by its shade. Gives the dialogues, and their spans and referents."""
    rng, dialogues, spans, referents = random.Random(0), [], {}, {}
    for number in range(count):
        name, shades = f"d{number}", rng.sample(list(SHADES), 3)
        meant = rng.randrange(3)
        text = f"{rng.choice(['i see', 'look at', 'now pick'])} [the {shades[meant]} dot] in view {number}"
        view = [
            {
                "id": str(at),
                "x": rng.randrange(400),
                "y": rng.randrange(400),
                "size": 9,
                "color": SHADES[shade],
            }
            for at, shade in enumerate(shades)
        ]
        turns = [
            {"speaker": "0", "text": text.replace("[", "").replace("]", "")},
            {"speaker": "1", "text": "which?" if number % 3 else "ok"},
        ]
        split = "train" if number % 4 else "test"
        dialogues.append({"id": name, "split": split, "turns": turns, "views": {"0": view, "1": view}})
        spans[name] = marked(text)
        referents[name] = {"0:{start}-{end}".format(**spans[name]["spans"][0]): {"entities": [str(meant)]}}
    return dialogues, spans, referents


def dot_study(study, count=80):
    dialogues, spans, referents = dot_dialogues(count)
    made = study(dialogues=dialogues, stages=stages(referents={"crowd": {"judgements": 1}}))
    judge(made, "markables", [(name, "ann", value) for name, value in spans.items()])
    made.run("build", "referents")
    judge(made, "referents", [(name, "ann", value) for name, value in referents.items()])
    return made


def write_codraw(path, count):
    """The teller says the sun's size in even games. In odd ones it is left out, and the drawer asks."""
    rng, games = random.Random(0), {}
    for number in range(count):
        sun, dog = rng.randrange(3), rng.randrange(3)
        first = f"s_3s.png,0,3,0,400,40,{sun},0"
        both = f"2,{first},a_2s.png,1,2,4,200,300,{dog},0"
        words = ["large", "medium", "small"]
        rounds = [
            {
                "msg_t": f"a {'' if number % 2 else words[sun]} sun at {number}",
                "msg_d": "what size ?" if number % 2 else "ok",
                "abs_b": "",
                "abs_d": f"1,{first}",
            },
            {
                "msg_t": f"a {words[dog]} dog at {number}",
                "msg_d": "done",
                "abs_b": f"1,{first}",
                "abs_d": both,
            },
        ]
        games[f"{'test' if number % 5 == 0 else 'train'}_{number:05}"] = {"abs_t": both, "dialog": rounds}
    path.write_text(json.dumps({"count": count, "data": games}))
    return path


def figures(folder):
    return {
        (row["model"], row["metric"]): float(row["value"] or "nan")
        for row in read_csv(folder / "baselines.csv")
    }


class WordEncoder:
    """Stands in for a pretrained encoder: the sum of a fixed random vector for each n-gram."""

    name, digest = "words", "0"

    def encode(self, texts):
        vectors = np.array(
            [
                sum(
                    (np.random.default_rng(list(word.encode())).normal(size=48) for word in ngrams(text)),
                    np.ones(48) / 99,
                )
                for text in texts
            ],
            dtype=np.float32,
        )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
