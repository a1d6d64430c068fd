"""How the time and the peak memory of `ingest` and `build` grow from one million turns to ten million.

Each command runs in a process of its own, on a generated log of four turns a dialogue. Half of the user's
turns are frequent texts, and all other turns are unique. The table has its dialogues' rows far apart, and
the JSON lines have no ids, which are the two cases that need working memory. The baseline only parses
the same file with the standard library. The full run takes about ten minutes and several GB of disk.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SIZES = (20_000, 200_000) if os.environ.get("BENCH_SMALL") else (1_000_000, 10_000_000)
MOST_GROWTH, MOST_MEGABYTES = 12, 500
PROJECT = """\
format: 1
name: benchmark
stages:
  intent:
    items: {speaker: user, context: {before: 4}, min_count: 11, max_copies: 5, sample: 20000}
    question: {kind: choice, labels: [chat, task, ambiguous]}
"""


def exchange(dialogue: int, index: int) -> list[tuple[str, str]]:
    frequent = f"What is the weather like in town {dialogue % 400}?"
    asked = f"Please book table {dialogue:x} for tonight, near the window." if index else frequent
    return [
        ("user", asked),
        ("system", f"Certainly, that is noted as request {dialogue:x}/{index}. Anything else?"),
    ]


def write_json_lines(path: Path, turns: int) -> None:
    with path.open("w") as file:
        for dialogue in range(turns // 4):
            said = [
                {"speaker": who, "text": text} for index in (0, 1) for who, text in exchange(dialogue, index)
            ]
            file.write(json.dumps({"turns": said}) + "\n")


def write_table(path: Path, turns: int) -> None:
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["conversation_id", "turn", "speaker", "utterance"])
        for index in (0, 1):
            for dialogue in range(turns // 4):
                said = enumerate(exchange(dialogue, index), 2 * index)
                rows.writerows((f"c{dialogue:x}", turn, who, text) for turn, (who, text) in said)


def parse_seconds(path: Path) -> float:
    start = time.perf_counter()
    with path.open(newline="") as file:
        for _ in csv.reader(file) if path.suffix == ".csv" else map(json.loads, file):
            pass
    return time.perf_counter() - start


def measure(folder: Path, *arguments: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "turnmark", "-C", str(folder), *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def steps(turns: int) -> Iterator[tuple[str, tuple[float, float | None]]]:
    for name, write in [("log.jsonl", write_json_lines), ("log.csv", write_table)]:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (folder / "project.yaml").write_text(PROJECT)
            write(folder / name, turns)
            yield f"baseline: parse {name}", (parse_seconds(folder / name), None)
            yield f"ingest {name}", measure(folder, "ingest", str(folder / name))
            command = [sys.executable, "-m", "turnmark", "-C", temporary, "status", "--json"]
            if (stored := json.loads(subprocess.check_output(command))["turns"]) != turns:
                sys.exit(f"{stored:,} turns of {turns:,} were stored.")
            if name == "log.jsonl":
                yield "build", measure(folder, "build")


def main() -> None:
    small, large = (dict(steps(turns)) for turns in SIZES)
    print(f"Target: at most {MOST_GROWTH} times the time, and under {MOST_MEGABYTES} MB at both sizes.")
    print(f"{'turns':28}{SIZES[0]:>20,}{SIZES[1]:>20,}{'growth':>9}")
    for step in small:
        figures = small[step], large[step]
        cells = "".join(
            f"{seconds:>10.1f} s" + (f"{peak:>5.0f} MB" if peak else " " * 8) for seconds, peak in figures
        )
        growth, peaks = large[step][0] / small[step][0], [peak for _, peak in figures if peak]
        verdict = "met" if growth <= MOST_GROWTH and max(peaks, default=0) < MOST_MEGABYTES else "MISSED"
        print(f"{step:28}{cells}{growth:>9.1f}  {verdict if peaks else ''}")
