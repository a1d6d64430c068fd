"""Runs Potato (GPL-3.0) from an environment of its own, and annotates as its page does."""

import json
import re
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from benchmarks.serving.client import Client
from benchmarks.serving.studies import LABELS, dialogue
from tests.support.envs import ROOT, environment
from tests.support.postgres import free_port

_CONFIG = {
    "annotation_task_name": "benchmark",
    "task_dir": ".",
    "output_annotation_dir": "out",
    "data_files": ["items.jsonl"],
    "item_properties": {"id_key": "id", "text_key": "text"},
    "require_password": False,
    "user_config": {"allow_all_users": True, "users": []},
    "num_annotators_per_item": 10,
    "instance_display": {"fields": [{"key": "context", "type": "dialogue"}, {"key": "text", "type": "text"}]},
    "annotation_schemes": [
        {
            "annotation_type": "radio",
            "name": "intent",
            "description": "What does the user want?",
            "labels": LABELS,
            "label_requirement": {"required": True},
        }
    ],
}


@contextmanager
def running(items: int) -> Iterator[tuple[int, Path]]:
    """Its port and its folder."""
    program, port = environment("potato") / "potato", free_port()
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as name:
        folder = Path(name)
        with (folder / "items.jsonl").open("w") as file:
            for each in map(dialogue, range(items)):
                *context, target = each["turns"]
                print(json.dumps({"id": each["id"], "text": target["text"], "context": context}), file=file)
        (folder / "config.yaml").write_text(yaml.safe_dump(_CONFIG))
        command = [str(program), "start", "config.yaml", "--host", "127.0.0.1", "-p", str(port)]
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
        ):
            try:
                _wait_for(port, server, folder)
                yield port, folder
            finally:
                server.kill()


def _wait_for(port: int, server: subprocess.Popen[bytes], folder: Path) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(600):
        try:
            direct.open(f"http://127.0.0.1:{port}/", timeout=30).close()
            return
        except OSError:
            if server.poll() is not None:
                break
            time.sleep(0.5)
    raise RuntimeError(f"Potato did not start:\n{(folder / 'log').read_text()[-2000:]}")


async def _current_item(client: Client) -> str:
    try:
        page = (await client.request("/annotate")).decode()
    except RuntimeError:  # under load it now and then answers 500; a person would reload
        page = (await client.request("/annotate")).decode()
    field = re.search(r'<input[^>]*id="instance_id"[^>]*>', page)
    value = field and re.search(r'value="([^"]*)"', field[0])
    if not value:
        raise RuntimeError("Potato's page shows no item")
    return value[1]


async def log_in(client: Client, name: str) -> str:
    for path in ("/register", "/auth"):
        await client.request(path, form={"email": name, "pass": "x"})
    return await _current_item(client)


async def answer(client: Client, item: str) -> str:
    """Answers one item, and returns the next."""
    update = {"instance_id": item, "annotations": {"intent:chat": "chat"}, "span_annotations": []}
    if json.loads(await client.request("/updateinstance", json=update))["status"] != "success":
        raise RuntimeError("Potato refused an answer")
    client.headers["X-Potato-Navigation"] = "1"
    await client.request("/annotate", json={"action": "next_instance", "instance_id": item})
    del client.headers["X-Potato-Navigation"]
    return await _current_item(client)


def stored_answers(folder: Path) -> int:
    states = (json.loads(path.read_text()) for path in folder.glob("out/*/user_state.json"))
    return sum(len(state["instance_id_to_label_to_value"]) for state in states)
