"""The log of what the lead, or turnmark on the lead's behalf, did."""

import time
from typing import Any

import orjson
import sqlalchemy as sa

from turnmark.pipelines.store.tables import events


def log_event(
    connection: sa.Connection,
    action: str,
    *,
    stage: int | None = None,
    worker: int | None = None,
    **detail: Any,
) -> None:
    row = {"action": action, "stage": stage, "worker": worker, "detail": orjson.dumps(detail).decode()}
    connection.execute(events.insert(), {**row, "created": time.time()})
