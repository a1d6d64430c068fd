"""A small keep-alive HTTP client for loopback. It is light, since it shares the cores with the server."""

import asyncio
import time
from typing import Any
from urllib.parse import urlencode

import orjson


class Client:
    """`timings` collects the seconds that each request took."""

    def __init__(self, port: int, headers: dict[str, str] | None = None) -> None:
        self.port, self.headers = port, headers or {}
        self.timings: list[float] = []
        self._cookies: dict[str, str] = {}
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def request(self, path: str, *, json: Any = None, form: dict[str, str] | None = None) -> bytes:
        """The body of the reply. A status of 400 or more raises."""
        body = urlencode(form).encode() if form else b"" if json is None else orjson.dumps(json)
        kind = "application/x-www-form-urlencoded" if form else "application/json"
        headers = {"Host": f"127.0.0.1:{self.port}", **self.headers}
        if body:
            headers |= {"Content-Type": kind, "Content-Length": str(len(body))}
        if self._cookies:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self._cookies.items())
        head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\n" + "".join(
            f"{k}: {v}\r\n" for k, v in headers.items()
        )
        started = time.perf_counter()
        if self._streams is None or self._streams[0].at_eof():
            self.close()
            self._streams = await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self._streams
        writer.write(f"{head}\r\n".encode() + body)
        status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
        got = [(name.lower(), value.strip()) for name, _, value in (line.partition(":") for line in lines)]
        self._cookies.update(value.split(";")[0].split("=", 1) for name, value in got if name == "set-cookie")
        reply = await reader.readexactly(int(dict(got).get("content-length", 0)))
        self.timings.append(time.perf_counter() - started)
        if dict(got).get("connection", "").lower() == "close":
            self.close()
        if int(status.split()[1]) >= 400:
            raise RuntimeError(f"{path}: {status} {reply[:200]!r}")
        return reply

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None


def percentile(seconds: list[float], share: float) -> float:
    """In milliseconds."""
    return 1000 * sorted(seconds)[min(len(seconds) - 1, int(share * len(seconds)))]
