"""The time of `next` in a stage of 1M items and 5M judgements, beside one of 10,000 items."""

import asyncio

import orjson
import sqlalchemy as sa

import turnmark
from benchmarks import SMALL
from benchmarks.serving.client import Client, percentile
from benchmarks.serving.studies import ANSWERS, NEXT, built_project, serving
from turnmark.pipelines.store.workers import ensure_workers

SIZES = (10_000, 50_000) if SMALL else (10_000, 1_000_000)
WORKERS, PAGES, EARLIER_WORKERS = 20, 20, 500

# The first half of the queue is finished, as it is halfway through a study: 10 judgements an item.
_HALF = "position < (SELECT position FROM items ORDER BY position LIMIT 1 OFFSET :half)"
_HISTORY = [
    "INSERT INTO pages (pk, worker, stage, phase, state, checked, created, expires) "
    "SELECT pk, pk, 1, 'work', 'closed', 0, 0, 0 FROM workers",
    "WITH RECURSIVE vote(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM vote WHERE n < 9) "
    "INSERT INTO tasks (page, item, worker, state, suggested) "
    "SELECT (pk + 37 * n) % :workers + 1, pk, (pk + 37 * n) % :workers + 1, 'answered', 0 "
    f"FROM items CROSS JOIN vote WHERE {_HALF}",
    "INSERT INTO judgements (stage, item, worker, page, label, standing, question_version, suggested, created) "
    "SELECT 1, item, worker, page, 'chat', 'counted', 1, 0, 0 FROM tasks",
    f"UPDATE items SET wanted = 0, counted = 10 WHERE {_HALF}",
]


def add_history(project: "turnmark.Project", items: int) -> None:
    with project.store.write() as connection:
        ensure_workers(connection, [f"worker-{number}" for number in range(EARLIER_WORKERS)], channel="link")
        for statement in _HISTORY:
            connection.execute(sa.text(statement), {"half": items // 2, "workers": EARLIER_WORKERS})


async def _lease_pages(clients: list[Client]) -> list[float]:
    timings = []
    for client in clients * PAGES:
        tasks = orjson.loads(await client.request(NEXT, json={}))["tasks"]
        timings.append(client.timings[-1])
        await client.request(
            ANSWERS, json={"answers": [{"task": task["id"], "value": "chat"} for task in tasks]}
        )
    for client in clients:
        client.close()
    return timings


def main() -> None:
    print(f"{'items':>10}{'judgements':>12}{'median, ms':>12}{'95th, ms':>10}")
    medians = []
    for items in SIZES:
        with built_project(items) as project:
            add_history(project, items)
            judged = turnmark.status(project).stages["intent"].judgements
            with serving(project, WORKERS) as clients:
                timings = asyncio.run(_lease_pages(clients))
        medians.append(percentile(timings, 0.5))
        print(f"{items:>10,}{judged:>12,}{medians[-1]:>12.2f}{percentile(timings, 0.95):>10.2f}", flush=True)
    print(f"{medians[1] / medians[0]:.2f} times as long (target: at most 2)")
