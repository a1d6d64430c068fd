"""Lets requests that arrive together share one SQLite commit, which is the slow part of each."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from turnmark.pipelines.store.prepared import Prepared

_SAVEPOINT, _RELEASE = (Prepared(sa.text(f"{verb} job").columns()) for verb in ("SAVEPOINT", "RELEASE"))


@dataclass
class _Job:
    work: Callable[[sa.Connection], Any]
    context: Context = field(default_factory=copy_context)
    done: bool = False
    result: Any = None
    error: BaseException | None = None


class GroupCommit:
    """One thread at a time runs all the waiting work, each piece under a savepoint of its own.

    Nobody gets a result before the commit. Work that raises is undone alone; if the database fails, all fail.
    """

    def __init__(self, transaction: Callable[[], AbstractContextManager[sa.Connection]]) -> None:
        self._transaction = transaction
        self._turn = threading.Condition()
        self._waiting: list[_Job] = []
        self._busy = False

    def run(self, work: Callable[[sa.Connection], Any]) -> Any:
        job = _Job(work)
        with self._turn:
            self._waiting.append(job)
            while self._busy and not job.done:
                self._turn.wait()
            group: list[_Job] = []
            if not job.done:
                self._busy, group, self._waiting = True, self._waiting, []
        if group:
            self._commit(group)
        if job.error is not None:
            raise job.error
        return job.result

    def _commit(self, group: list[_Job]) -> None:
        try:
            with self._transaction() as connection:
                for job in group:
                    _run_alone(connection, job)
        except BaseException as error:
            for job in group:
                job.error = error
        with self._turn:
            for job in group:
                job.done = True
            self._busy = False
            self._turn.notify_all()


def _run_alone(connection: sa.Connection, job: _Job) -> None:
    _SAVEPOINT.run(connection)
    try:
        job.result = job.context.run(job.work, connection)
    except sa.exc.OperationalError:
        raise
    except Exception as error:
        connection.exec_driver_sql("ROLLBACK TO job")
        job.error = error
    _RELEASE.run(connection)
