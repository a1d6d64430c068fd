"""Answers a second with 20 workers who never pause, one answer a request, beside Potato on the same work."""

import asyncio
import time

import orjson

import turnmark
from benchmarks import SMALL
from benchmarks.serving import potato
from benchmarks.serving.client import Client, percentile
from benchmarks.serving.studies import ANSWERS, NEXT, built_project, serving

WORKERS = 20
ITEMS, SECONDS = (2_000, 5) if SMALL else (20_000, 30)


async def _turnmark_worker(client: Client, end: float, cycles: list[float]) -> None:
    """A cycle runs from one answer to having the next item, so it includes `next` at the end of a page."""
    tasks = orjson.loads(await client.request(NEXT, json={}))["tasks"]
    while tasks and (started := time.perf_counter()) < end:
        await client.request(
            ANSWERS, json={"answers": [{"task": tasks.pop(0)["id"], "value": "chat", "seconds": 1}]}
        )
        tasks = tasks or orjson.loads(await client.request(NEXT, json={}))["tasks"]
        cycles.append(time.perf_counter() - started)
    client.close()


async def _run_turnmark(clients: list[Client]) -> tuple[list[float], float]:
    cycles: list[float] = []
    started = time.perf_counter()
    await asyncio.gather(*(_turnmark_worker(client, started + SECONDS, cycles) for client in clients))
    return cycles, time.perf_counter() - started


async def _run_potato(port: int) -> tuple[list[float], float]:
    clients = [Client(port) for _ in range(WORKERS)]
    items = [await potato.log_in(client, f"worker-{number}") for number, client in enumerate(clients)]
    cycles: list[float] = []
    started = time.perf_counter()

    async def work(client: Client, item: str) -> None:
        while (now := time.perf_counter()) < started + SECONDS:
            item = await potato.answer(client, item)
            cycles.append(time.perf_counter() - now)

    await asyncio.gather(*map(work, clients, items))
    return cycles, time.perf_counter() - started


def _report(name: str, cycles: list[float], seconds: float, stored: int) -> float:
    rate = len(cycles) / seconds
    print(
        f"{name:<10}{rate:>12.1f}{percentile(cycles, 0.95):>12.0f}{len(cycles):>14,}{stored:>9,}", flush=True
    )
    return rate


def main() -> None:
    print(f"{WORKERS} workers, {ITEMS:,} items, {SECONDS} s each")
    print(f"{'':<10}{'answers/s':>12}{'95th, ms':>12}{'acknowledged':>14}{'stored':>9}")
    with built_project(ITEMS) as project, serving(project, WORKERS) as clients:
        cycles, seconds = asyncio.run(_run_turnmark(clients))
        ours = _report("turnmark", cycles, seconds, turnmark.status(project).stages["intent"].judgements)
    with potato.running(ITEMS) as (port, folder):
        cycles, seconds = asyncio.run(_run_potato(port))
        theirs = _report("Potato", cycles, seconds, potato.stored_answers(folder))
    print(f"{ours / theirs:.0f} times Potato (target: 40)")
