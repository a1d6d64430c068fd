"""The language-model worker against llama.cpp.

Needs `llama-server` on the PATH, and TURNMARK_TEST_GGUF naming the file of any small chat model.
"""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import httpx
import pytest

from tests.support.learnable import intent_study
from tests.support.study import read_csv

pytestmark = pytest.mark.manual


@pytest.fixture
def llama_url(monkeypatch):
    program, model = shutil.which("llama-server"), os.environ.get("TURNMARK_TEST_GGUF")
    if not (program and model):
        pytest.skip("needs llama-server and TURNMARK_TEST_GGUF")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.setenv("TURNMARK_LLM_KEY", "test-key")
    options = ["--host", "127.0.0.1", "--port", str(port), "--threads", "1", "--ctx-size", "2048"]
    with subprocess.Popen([program, "--model", model, "--api-key", "test-key", *options]) as server:
        try:
            deadline, ready = time.monotonic() + 180, False
            while not ready:
                assert server.poll() is None and time.monotonic() < deadline, "llama-server did not start"
                time.sleep(0.5)
                with suppress(httpx.TransportError):
                    ready = httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def test_a_real_model_stops_at_the_cap_resumes_and_is_compared(study, llama_url, monkeypatch):
    made, labels = intent_study(study, 9)
    command = ["assist", "llm", "intent", "--url", llama_url, "--model", "small"]
    prices = ["--input-price", "1000", "--output-price", "1000"]
    capped = made.run(*command, "--max-spend", "1.3", *prices)
    assert "Raise --max-spend" in capped.stderr and "judged 0" not in capped.stdout
    assert "; 0 left" in made.run(*command, "--max-spend", "10", *prices).stdout
    assert {item: row["label"] for item, row in made.labels().items()} == labels
    assert read_csv(made.folder / "out" / "intent" / "models.csv")[0]["items"] == "9"
    monkeypatch.setenv("TURNMARK_LLM_KEY", "wrong")
    assert "answered 401" in made.run(*command, "--worker", "other", status=1).stderr
