"""Outside tools, each in an environment of its own."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def environment(name):
    """The bin folder of `.envs/NAME`, which is installed on first use."""
    subprocess.run([ROOT / "scripts" / "env.sh", name], check=True)
    return ROOT / ".envs" / name / "bin"
