import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "words", [["--help"], ["status"], ["serve", "--port", "0"]], ids=lambda words: words[0]
)
def test_light_commands_load_no_heavy_library(study, words):
    project = study(items=2, checks=True)
    command = [sys.executable, "-X", "importtime", "-m", "turnmark", "-C", str(project.folder), *words]
    imported = set()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        while (line := process.stdout.readline()).startswith("import time:"):
            imported.add(line.rpartition("|")[2].strip())
        process.kill()
    assert line.startswith(("Usage", "study", "Serving"))
    assert "click" in imported
    assert not imported & {"pandas", "boto3", "matplotlib", "numpy", "alembic"}
