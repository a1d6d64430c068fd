"""Benchmarks. `python -m benchmarks [NAME...]` runs them; BENCH_SMALL=1 makes each a quick trial."""

import os
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
SMALL = bool(os.environ.get("BENCH_SMALL"))
