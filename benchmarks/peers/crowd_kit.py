"""crowd-kit's side of the benchmarks. `ask` runs this file in crowd-kit's environment."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd


def ask(job, table, *options, python=None, module=__name__):
    """What `job` returns for a table with the columns item, worker and label, in a process of its own."""
    from tests.support.envs import ROOT, environment

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "judgements.csv"
        table.to_csv(path, index=False)
        command = [python or environment("crowdkit") / "python", "-m", module, job, path, *map(str, options)]
        return json.loads(subprocess.run(command, check=True, cwd=ROOT, stdout=subprocess.PIPE).stdout)


def measured(work):
    """The least time of three runs, the process's peak memory, and the labels that `work` gives by item."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        labels = work()
        times.append(time.perf_counter() - start)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return {
        "seconds": min(times),
        "megabytes": int(peak.split()[1]) / 1024,
        "labels": labels.sort_index().tolist(),
    }


def labels(table, *methods):
    """For each method, with its defaults, and each set: the labels by item."""
    from crowdkit import aggregation

    return {
        method: {
            name: getattr(aggregation, method)().fit_predict(rows).to_dict()
            for name, rows in table.groupby("set")
        }
        for method in methods
    }


def dawid_skene(table, iterations):
    from crowdkit.aggregation import DawidSkene

    return measured(lambda: DawidSkene(n_iter=int(iterations), tol=float("-inf")).fit_predict(table))


def worker_accuracy(table):
    """For each trial: each worker's share of answers that match the majority."""
    from crowdkit.metrics.workers import accuracy_on_aggregates

    return {
        trial: accuracy_on_aggregates(rows, by="worker").to_dict() for trial, rows in table.groupby("trial")
    }


if __name__ == "__main__":
    name, path, *rest = sys.argv[1:]
    jobs = {job.__name__: job for job in (labels, dawid_skene, worker_accuracy)}
    print(json.dumps(jobs[name](pd.read_csv(path).rename(columns={"item": "task"}), *rest)))
