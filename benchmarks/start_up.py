"""How long the light commands take to start, and whether they load a heavy library."""

import subprocess
import sys
import time

from benchmarks.serving.studies import built_project

HEAVY = ("pandas", "boto3", "matplotlib")


def _start(arguments: list[str], *flags: str) -> tuple[float, str]:
    """Seconds until the first line of output, and what went to standard error."""
    started = time.perf_counter()
    command = [sys.executable, *flags, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        log = []
        for line in process.stdout or ():
            if not line.startswith("import time:"):
                break
            log.append(line)
        seconds = time.perf_counter() - started
        process.kill()
    return seconds, "".join(log)


def main() -> None:
    print(f"{'command':<32}{'seconds':>8}  heavy libraries (target: none)")
    with built_project(100) as project:
        ours = ["-m", "turnmark", "-C", str(project.folder)]
        commands = {
            f"turnmark {words[0]}": ours + words
            for words in (["--help"], ["status"], ["serve", "--port", "0"])
        }
        commands["baseline: importing the three"] = ["-c", f"import {', '.join(HEAVY)}; print()"]
        for name, arguments in commands.items():
            seconds = min(_start(arguments)[0] for _ in range(5))
            imported = {
                line.rpartition("|")[2].strip()
                for line in _start(arguments, "-X", "importtime")[1].splitlines()
            }
            print(
                f"{name:<32}{seconds:>8.2f}  {', '.join(name for name in HEAVY if name in imported) or 'none'}"
            )
