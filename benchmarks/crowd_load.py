"""500 workers log in at the same instant, then each answers 2 s after their last answer was confirmed."""

import asyncio
import time
from collections import defaultdict

import orjson

from benchmarks import SMALL
from benchmarks.serving.client import Client, percentile
from benchmarks.serving.studies import ANSWERS, NEXT, built_project, serving

WORKERS, ITEMS, SECONDS = (500, 5_000, 20) if SMALL else (500, 100_000, 90)
PAUSE_SECONDS = 2
_PLACES = """
    SELECT count(*) FROM items WHERE target < (SELECT count(*) FROM tasks WHERE item = items.pk AND state != 'expired')
"""


async def _work(client: Client, end: float, timings: dict[str, list[float]]) -> None:
    async def timed(kind: str, path: str, body: object) -> bytes:
        reply = await client.request(path, json=body)
        timings[kind].append(client.timings[-1])
        return reply

    tasks = orjson.loads(await timed("first page", NEXT, {}))["tasks"]
    while tasks and time.perf_counter() < end:
        await asyncio.sleep(PAUSE_SECONDS)
        await timed(
            "answer", ANSWERS, {"answers": [{"task": tasks.pop(0)["id"], "value": "chat", "seconds": 2}]}
        )
        tasks = tasks or orjson.loads(await timed("next page", NEXT, {}))["tasks"]
    client.close()


async def _run(clients: list[Client], seconds: float) -> tuple[dict[str, list[float]], int]:
    timings: dict[str, list[float]] = defaultdict(list)
    end = time.perf_counter() + seconds
    outcomes = await asyncio.gather(
        *(_work(client, end, timings) for client in clients), return_exceptions=True
    )
    timings["all"] = [taken for part in timings.values() for taken in part]
    return timings, sum(outcome is not None for outcome in outcomes)


def main() -> None:
    with built_project(ITEMS) as project, serving(project, WORKERS + 5) as clients:
        alone, _ = asyncio.run(_run(clients[WORKERS:], 10))
        timings, errors = asyncio.run(_run(clients[:WORKERS], SECONDS))
        with project.store.read() as connection:
            over = connection.exec_driver_sql(_PLACES).scalar_one()
    print(f"{WORKERS} workers, {ITEMS:,} items, {SECONDS} s")
    print(f"{'request':<24}{'count':>8}{'median, ms':>12}{'95th, ms':>10}{'most, ms':>10}")
    for kind, taken in (*timings.items(), ("baseline: 5 workers", alone["all"])):
        figures = (percentile(taken, share) for share in (0.5, 0.95, 1))
        print("{:<24}{:>8,}{:>12.1f}{:>10.1f}{:>10.0f}".format(kind, len(taken), *figures))
    print(
        f"errors: {errors}; items over their target: {over} (target: 95th of all under 100 ms, and none of either)"
    )
