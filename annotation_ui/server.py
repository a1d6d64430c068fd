"""Runs the app on a production WSGI server."""

import logging
import signal
import threading
from collections.abc import Callable
from typing import Any

import waitress
from werkzeug.middleware.proxy_fix import ProxyFix

from turnmark.annotation_ui.app import create_app
from turnmark.pipelines.annotate.links import DEFAULT_HOST, DEFAULT_PORT, note_served_url
from turnmark.pipelines.project.project import Project
from turnmark.schemas.errors import TurnmarkError


def serve(
    project: Project,
    *,
    host: str = DEFAULT_HOST,
    port: int = DEFAULT_PORT,
    behind_proxy: bool = False,
    ready: Callable[[str], None] = lambda url: None,
) -> None:
    """Serves until interrupted, calling `ready` with the address. Port 0 takes any free port.

    With `behind_proxy`, a client's address is read from the last X-Forwarded-For entry.
    """
    app: Any = create_app(project)
    if behind_proxy:
        app = ProxyFix(app)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server: Any = waitress.create_server(
            app,
            host=host,
            port=port,
            connection_limit=2000,
            asyncore_use_poll=True,
            clear_untrusted_proxy_headers=False,
        )
    except (OSError, ValueError) as error:
        raise TurnmarkError(
            f"cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from None
    shown = DEFAULT_HOST if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{shown}:{port or server.effective_port}"
    with project.store.write() as connection:
        note_served_url(connection, url)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    ready(url)
    server.run()
