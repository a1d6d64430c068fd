"""Four model-written CoDraw games, small enough to work out by hand, and a study that labels them."""

import json

from tests.support.study import Study

# The target is a large sun and a medium dog. A canvas's original and revised score stand beside it.
_SUN = "s_3s.png,0,3,0,100,40,0,0"
EMPTY = "1,s_3s.png,0,3,0,-10000,-10000,0,0"  # 0, 0
SUN = f"1,{_SUN}"  # 5 / 2 = 2.5; 5 * mean(0.5, 0.5, 0.5, 0) = 1.875
SMALL_DOG = f"2,{_SUN},a_2s.png,1,2,4,400,300,2,0"  # (5 + 4) / 2 = 4.5; 5 * 5.5 / 6
STRAY_DOG = f"2,{_SUN},a_2s.png,1,2,4,250,300,1,1"  # flipped, 0.3 away: (5 + 3.7) / 2 = 4.35; 5 * 4.85 / 6
TARGET = f"2,{_SUN},a_2s.png,1,2,4,400,300,1,0,"  # 5, 5

# A round is the teller's message, the drawer's, the canvas after it, and whether the teller has peeked.
GAMES = {
    "train_1": [
        ("big sun, top left", "ok", SUN, False),
        ("a dog on the right", "what size?", SMALL_DOG, False),
        ("medium", "ok", TARGET, False),
        ("all good", "", TARGET, True),
    ],
    "train_2": [
        ("a sun and a dog", "Okay, where is the dog?", STRAY_DOG, False),
        ("further right, and turn it", "what size?", TARGET, True),
        ("medium", "ok", TARGET, True),
    ],
    "val_3": [("a large sun on the left", "ok", SUN, False), ("that is all", "done", SUN, False)],
    "test_4": [("a sun at the top", "what size?", EMPTY, False), ("big", "where is it?", SUN, False)],
}
# No name here is one of the protocol's, since the analyses must not go by names.
STAGES = {
    "asks": {"items": {"unit": "type", "speaker": "drawer"}, "question": {"labels": ["plain", "query"]}},
    "about": {
        "items": {"from": "asks", "label": "query"},
        "question": {"labels": ["size", "place", "other"], "multiple": True},
    },
}


def write_games(path, games):
    data = {}
    for name, rounds in games.items():
        befores = [EMPTY, *(canvas for _, _, canvas, _ in rounds)]
        dialog = [
            {"msg_t": teller, "msg_d": drawer, "abs_b": before, "abs_d": after}
            | ({"peeked": True} if peeked else {})
            for (teller, drawer, after, peeked), before in zip(rounds, befores, strict=False)
        ]
        data[name] = {"image_id": 0, "abs_t": TARGET, "dialog": dialog}
    path.write_text(json.dumps({"count": len(data), "stat": {}, "data": data}), encoding="utf-8")
    return path


def label_texts(study, stage, how):
    """Builds the stage, and imports `how(text)` for each item unless that is None."""
    study.run("build", stage)
    items = study.sql(f"SELECT id, content FROM items WHERE stage = {study.project.stage(stage).pk}")
    contents = {item: json.loads(content) for item, content in items}
    labels = {item: how(each["turns"][each["target"]]["text"]) for item, each in contents.items()}
    study.import_rows([(item, "ann", label) for item, label in labels.items() if label], stage)


def by_question_mark(text):
    return "query" if text.endswith("?") else "plain"


def drawing_study(folder, run, games=GAMES, how=by_question_mark):
    folder.mkdir()
    study = Study(folder, run)
    stages = {
        name: spec | {"question": {"kind": "choice", **spec["question"]}} for name, spec in STAGES.items()
    }
    study.write_file({"format": 1, "name": "drawing", "license": "CC-BY-4.0", "stages": stages})
    study.run("ingest", write_games(folder / "games.json", games))
    label_texts(study, "asks", how)
    label_texts(
        study, "about", lambda text: "size" if "size" in text else "place|other" if "dog" in text else "place"
    )
    study.close()
    return study


def rows(table, *columns):
    """A table's cells, with floats rounded to four places and None for what is undefined."""
    table = table[list(columns)] if columns else table
    return table.round(4).astype(object).where(table.notna(), None).values.tolist()


def needs(found):
    return dict(zip(found.skipped["analysis"], found.skipped["needs"], strict=True))
