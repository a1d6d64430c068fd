"""The tables of paid work: panels, HITs and the ledger. A change here needs a migration.

Money is stored as whole cents.
"""

import sqlalchemy as sa

from turnmark.pipelines.store.tables import metadata, primary_key, reference, required

# A study link.
panels = sa.Table(
    "panels",
    metadata,
    primary_key(),
    reference("stage", "stages"),
    required("key", sa.Text),  # the link's last part
    required("secret", sa.Text),  # participants' tokens are derived from it
    required("platform", sa.Text),  # the same id on one platform is one worker
    required("parameter", sa.Text),  # of the URL, holding the participant's id
    required("quota", sa.Integer),  # items for each participant
    sa.Column("places", sa.Integer),
    required("codes", sa.Text),  # JSON: outcome to completion code
    required("redirects", sa.Text),  # JSON: outcome to address
    required("closed", sa.Boolean, False),
    sa.Column("terms", sa.Text),  # JSON: what a Prolific study offers
    sa.Column("study", sa.Text),  # Prolific's id, once it is known
    required("created", sa.Double),
    sa.Index("panels_key", "key", unique=True),
)

participants = sa.Table(
    "participants",
    metadata,
    reference("worker", "workers", primary=True),
    reference("stage", "stages", primary=True),
    reference("panel", "panels"),
    required("id", sa.Text),  # on the platform
    sa.Column("outcome", sa.Text),  # whose code they were last given
    required("started", sa.Double),
    sa.Column("finished", sa.Double),
    sa.Index("participants_id", "id", "panel", unique=True),
)

# A page of items published through the MTurk protocol.
hits = sa.Table(
    "hits",
    metadata,
    primary_key(),
    reference("stage", "stages"),
    required("key", sa.Text),  # sent as the request's token and annotation
    required("endpoint", sa.Text),
    required("items", sa.Text),  # JSON: item ids in the order shown, the check included
    sa.Column("check_at", sa.Integer),
    required("assignments", sa.Integer),
    required("reward_cents", sa.Integer),
    required("collected", sa.Integer, 0),  # assignments that are stored
    sa.Column("hit", sa.Text),  # the service's id, once it is known
    required("closed", sa.Boolean, False),  # no more work can come, and all that came is stored
    required("created", sa.Double),
    sa.Index("hits_key", "key", unique=True),
)

# Answers from outside that could not be stored as judgements.
set_aside = sa.Table(
    "set_aside",
    metadata,
    reference("stage", "stages", primary=True),
    sa.Column("batch", sa.Text, primary_key=True),
    sa.Column("slot", sa.Integer, primary_key=True, autoincrement=False),  # its place in the assignment
    required("worker", sa.Text),  # the name as it came; there may be no such worker
    required("item", sa.Text),
    required("answer", sa.Text),
    required("cause", sa.Text),
)

# Every call that spends, written before it is sent.
ledger = sa.Table(
    "ledger",
    metadata,
    primary_key(),
    reference("stage", "stages"),
    required("channel", sa.Text),
    required("kind", sa.Text),
    required("subject", sa.Text),  # the study, HIT, submission or assignment
    required("attempt", sa.Integer),  # counts the subject's entries of this kind, so that two runs collide
    sa.Column("payee", sa.Text),  # the platform's id of the person
    required("cents", sa.BigInteger),
    required("fee_cents", sa.BigInteger, 0),
    required("currency", sa.Text),
    required("state", sa.Text),
    sa.Column("proof", sa.Integer),  # a bonus has arrived once the service lists this many of its amount
    required("note", sa.Text, ""),
    required("created", sa.Double),
    sa.Column("settled", sa.Double),
    sa.Index("ledger_subject", "channel", "kind", "subject", "attempt", unique=True),
)
