"""A command that is killed, or runs out of disk, leaves the old state or the new."""

import hashlib
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.support.study import LABELS, Study, numbered_dialogues, write_csv, write_jsonl

pytestmark = pytest.mark.faults

ITEMS, KILLS = 6000, 8
STEPS = {
    "ingest": ["ingest", "../log.jsonl"],
    "build": ["build"],
    "import": ["import", "intent", "../judgements.csv"],
    "aggregate": ["aggregate"],
    "release": ["release", "1.0.0"],
}


@pytest.fixture(scope="module")
def before(tmp_path_factory, run):
    """A folder that holds the project as it is before each step, under the step's name."""
    top = tmp_path_factory.mktemp("steps")
    dialogues = numbered_dialogues(ITEMS)
    write_jsonl(top / "log.jsonl", dialogues)
    rows = [(f"d{n}:1", f"w{w}", LABELS[(n + (w == n % 7)) % 3]) for n in range(ITEMS) for w in range(3)]
    write_csv(top / "judgements.csv", ["item", "worker", "label"], rows)
    options = {"crowd": {"judgements": 3}, "top": {"license": "CC0-1.0"}}
    project = Study.create(top / "project", run, dialogues=dialogues[:1], build=False, **options)
    project.close()
    for name, step in STEPS.items():
        if name == "import":
            project.run("aggregate")  # an old output, for the next one to replace
        shutil.copytree(project.folder, top / name)
        project.run(*(top / word[3:] if word.startswith("../") else word for word in step))
    return top


def state(folder):
    """Row counts, and the visible files with the hashes of the tables among them."""
    with closing(sqlite3.connect(folder / "turnmark.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        tables = ("dialogues", "items", "workers", "judgements")
        rows = [database.execute(f"SELECT count(*) FROM {table}").fetchone() for table in tables]
    files = {
        str(path.relative_to(folder)): path.suffix == ".csv" and hashlib.sha256(path.read_bytes()).hexdigest()
        for top in ("out", "releases")
        for path in (folder / top).rglob("*")
        if path.is_file() and "/." not in str(path.relative_to(folder))
    }
    return rows, files


def start(before, step, **options):
    folder = before / "trial"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(before / step, folder)
    command = [sys.executable, "-m", "turnmark", *STEPS[step]]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return folder, subprocess.Popen(command, cwd=folder, **pipes, **options)


@pytest.mark.parametrize("step", STEPS)
def test_a_kill_leaves_the_old_state_or_the_new(before, step):
    old, started = state(before / step), time.monotonic()
    folder, process = start(before, step)
    assert process.communicate() and process.returncode == 0
    seconds, new = time.monotonic() - started, state(folder)
    assert new != old
    killed = 0
    for kill in range(KILLS):
        folder, process = start(before, step)
        time.sleep(seconds * (1 - 0.6 * kill / KILLS))  # the first part is only start-up
        process.kill()
        process.communicate()
        killed += process.returncode < 0
        assert state(folder) in (old, new)
    assert killed
    if state(folder) == old:
        subprocess.run(process.args, cwd=folder, check=True, capture_output=True)
    assert state(folder) == new


@pytest.mark.parametrize("step", STEPS)
def test_a_disk_with_no_room_gives_an_error_and_leaves_the_old_state(before, step):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    folder, process = start(before, step, preexec_fn=little_room)
    error = process.communicate()[1]
    assert process.returncode == 1
    assert "Error:" in error
    assert "Traceback" not in error
    assert state(folder) == state(before / step)
