"""Study links: a participant comes with an id, does a set amount of work, and leaves with a code."""

import json
import time
from urllib.parse import quote

import sqlalchemy as sa

from turnmark.pipelines.store.crowd_tables import panels, participants
from turnmark.pipelines.store.tables import enrolments

OUTCOMES = ("done", "declined", "unqualified", "paused")


def finish_for(
    connection: sa.Connection, worker_pk: int, stage_pk: int, state: str
) -> dict[str, str | None] | None:
    """The code and redirect of a participant whose work ended in `state`, or None for any other worker.

    It writes: the outcome is recorded. A participant is never kept `waiting` on unpaid time, so that
    counts as done. Once done, the quota is what they did: an item that reopens goes to someone else.
    """
    outcome = "done" if state == "waiting" else state
    if outcome not in OUTCOMES:
        return None
    mine = (participants.c.worker == worker_pk) & (participants.c.stage == stage_pk)
    row = connection.execute(
        sa.select(participants.c.id, participants.c.outcome, panels.c.codes, panels.c.redirects)
        .join_from(participants, panels)
        .where(mine)
    ).first()
    if row is None:
        return None
    if row.outcome != outcome:
        connection.execute(participants.update().where(mine).values(outcome=outcome, finished=time.time()))
        if outcome == "done":
            enrolled = (enrolments.c.worker == worker_pk) & (enrolments.c.stage == stage_pk)
            connection.execute(enrolments.update().where(enrolled).values(quota=enrolments.c.judged))
    code = json.loads(row.codes)[outcome]
    redirect = json.loads(row.redirects).get(outcome)
    if redirect is not None:
        redirect = redirect.replace("{code}", quote(code, safe="")).replace("{id}", quote(row.id, safe=""))
    return {"code": code, "redirect": redirect}
