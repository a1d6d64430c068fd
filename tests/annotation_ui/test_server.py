import signal
import socket
from contextlib import ExitStack

import httpx

from tests.support.load import Server
from turnmark.annotation_ui.server import THREADS
from turnmark.schemas.limits import MAX_REQUEST_BYTES


def test_the_real_server_takes_ordinary_and_awkward_clients(study):
    project = study(items=3, stages={"意図": {"question": {"labels": ["はい", "いいえ"]}}})
    headers = {"Authorization": f"Bearer {project.worker('a').token}"}
    with Server(project.folder) as server, ExitStack() as stack:
        for _ in range(2 * THREADS):
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            stalled.sendall(b"POST /api/v1/join HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{")
        client = stack.enter_context(httpx.Client(base_url=server.url, headers=headers, trust_env=False))
        assert client.get("/healthz").status_code == 200

        chunked = client.post("/api/v1/stages/意図/next", content=iter([b'{"ahead"', b": 1}"]))
        answer = {"task": chunked.json()["tasks"][0]["id"], "value": "はい"}
        assert client.post("/api/v1/stages/意図/answers", json={"answers": [answer]}).json() == {"stored": 1}
        large = client.post("/api/v1/stages/意図/answers", content=b" " * (3 * MAX_REQUEST_BYTES))
        assert (large.status_code, large.json()["error"]["code"]) == (413, "too_large")
        script = client.get("/static/dom.js")
        assert (
            client.get("/static/dom.js", headers={"If-None-Match": script.headers["ETag"]}).status_code == 304
        )

        assert f"{server.url}/work#" in project.run("invite", "b").stdout
        assert "Choose another" in project.run("serve", "--port", server.port, status=1).stderr
        stack.close()
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(30) == 0
    assert project.status("意図")["judgements"] == 1
