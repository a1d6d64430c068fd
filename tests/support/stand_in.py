"""What the stand-ins for crowd services share: a loopback server that can fail at any call."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Refusal(Exception):
    def __init__(self, status, body):
        self.status, self.body = status, body


class StandIn:
    """`calls` names every call so far. `before` and `after` get a call's name, around its acting;
    if one returns true, the connection is dropped there with no reply. Either may raise a Refusal."""

    def __init__(self):
        self.calls = []
        self.before = self.after = lambda call: False
        self.lock = threading.RLock()
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                stand_in._serve(self)

            do_POST = do_GET

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def fail_once(self, when, matching, refusal=None):
        """Drops, or refuses, the next call whose name holds `matching`. `when` is `before` or `after`."""

        def hook(call):
            if matching not in call:
                return False
            setattr(self, when, lambda call: False)
            if refusal:
                raise refusal
            return True

        setattr(self, when, hook)

    def _serve(self, request):
        body = request.rfile.read(int(request.headers.get("Content-Length") or 0))
        call = self.name(request)
        self.calls.append(call)
        try:
            if self.before(call):
                return
            with self.lock:
                status, reply = self.act(request, body)
            if self.after(call):
                return
        except Refusal as refusal:
            status, reply = refusal.status, refusal.body
        is_page = isinstance(reply, str)
        content = (reply if is_page else json.dumps(reply)).encode()
        request.send_response(status)
        request.send_header("Content-Type", "text/html; charset=utf-8" if is_page else "application/json")
        request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        request.wfile.write(content)
