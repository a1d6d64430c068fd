"""Format 1: the first tables. A released migration never changes."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "dialogues",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("split", sa.Text(), nullable=True),
        sa.Column("turns", sa.Integer(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("dialogues_id", "dialogues", ["id"], unique=True)
    op.create_table(
        "edits",
        sa.Column("dialogue", sa.Text(), nullable=False),
        sa.Column("edits", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("dialogue"),
    )
    op.create_table(
        "settings",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "stages",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("selection", sa.Text(), nullable=True),
        sa.Column("stop_model", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("stages_name", "stages", ["name"], unique=True)
    op.create_table(
        "workers",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("name_key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), server_default=sa.literal("human"), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), server_default=sa.literal("active"), nullable=False),
        sa.Column("consent", sa.Boolean(), nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("workers_name", "workers", ["name_key"], unique=True)
    op.create_table(
        "enrolments",
        sa.Column("worker", _KEY, nullable=False),
        sa.Column("stage", _KEY, nullable=False),
        sa.Column("cursor", sa.BigInteger(), server_default=sa.literal(-1), nullable=False),
        sa.Column("quota", sa.Integer(), nullable=True),
        sa.Column("trained", sa.Boolean(), server_default=sa.literal(False), nullable=False),
        sa.Column("qualified", sa.Boolean(), nullable=True),
        sa.Column("failed_pages", sa.Integer(), server_default=sa.literal(0), nullable=False),
        sa.Column("answered", sa.Integer(), server_default=sa.literal(0), nullable=False),
        sa.Column("judged", sa.Integer(), server_default=sa.literal(0), nullable=False),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["worker"],
            ["workers.pk"],
        ),
        sa.PrimaryKeyConstraint("worker", "stage"),
    )
    op.create_table(
        "events",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("stage", _KEY, nullable=True),
        sa.Column("worker", _KEY, nullable=True),
        sa.Column("detail", sa.Text(), server_default=sa.literal("{}"), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["worker"],
            ["workers.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_table(
        "hits",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("stage", _KEY, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("endpoint", sa.Text(), nullable=False),
        sa.Column("items", sa.Text(), nullable=False),
        sa.Column("check_at", sa.Integer(), nullable=True),
        sa.Column("assignments", sa.Integer(), nullable=False),
        sa.Column("reward_cents", sa.Integer(), nullable=False),
        sa.Column("collected", sa.Integer(), server_default=sa.literal(0), nullable=False),
        sa.Column("hit", sa.Text(), nullable=True),
        sa.Column("closed", sa.Boolean(), server_default=sa.literal(False), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("hits_key", "hits", ["key"], unique=True)
    op.create_table(
        "items",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("stage", _KEY, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), server_default=sa.literal("work"), nullable=False),
        sa.Column("dialogue", sa.Text(), nullable=True),
        sa.Column("text_hash", sa.BigInteger(), nullable=True),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("expected", sa.Text(), nullable=True),
        sa.Column("explanation", sa.Text(), nullable=True),
        sa.Column("draw", sa.BigInteger(), server_default=sa.literal(0), nullable=False),
        sa.Column("position", sa.BigInteger(), server_default=sa.literal(0), nullable=False),
        sa.Column("target", sa.Integer(), server_default=sa.literal(0), nullable=False),
        sa.Column("full", sa.Boolean(), server_default=sa.literal(False), nullable=False),
        sa.Column("overlap", sa.Boolean(), server_default=sa.literal(False), nullable=False),
        sa.Column("pilot", sa.Boolean(), server_default=sa.literal(False), nullable=False),
        sa.Column("suggestion", sa.Text(), nullable=True),
        sa.Column("wanted", sa.Integer(), server_default=sa.literal(0), nullable=False),
        sa.Column("counted", sa.Integer(), server_default=sa.literal(0), nullable=False),
        sa.Column("split", sa.Boolean(), server_default=sa.literal(False), nullable=False),
        sa.Column("stopped", sa.Boolean(), server_default=sa.literal(False), nullable=False),
        sa.Column("estimate", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("items_id", "items", ["stage", "id"], unique=True)
    op.create_index(
        "items_known",
        "items",
        ["stage", "role"],
        sqlite_where=sa.text("expected IS NOT NULL"),
        postgresql_where=sa.text("expected IS NOT NULL"),
    )
    op.create_index(
        "items_queue",
        "items",
        ["stage", "position", "wanted"],
        sqlite_where=sa.text("wanted > 0"),
        postgresql_where=sa.text("wanted > 0"),
    )
    op.create_index(
        "items_split",
        "items",
        ["stage", "position"],
        sqlite_where=sa.text("split"),
        postgresql_where=sa.text("split"),
    )
    op.create_table(
        "ledger",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("stage", _KEY, nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("payee", sa.Text(), nullable=True),
        sa.Column("cents", sa.BigInteger(), nullable=False),
        sa.Column("fee_cents", sa.BigInteger(), server_default=sa.literal(0), nullable=False),
        sa.Column("currency", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("proof", sa.Integer(), nullable=True),
        sa.Column("note", sa.Text(), server_default=sa.literal(""), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("settled", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ledger_subject", "ledger", ["channel", "kind", "subject", "attempt"], unique=True)
    op.create_table(
        "occurrences",
        sa.Column("stage", _KEY, nullable=False),
        sa.Column("dialogue", sa.Text(), nullable=False),
        sa.Column("turn", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("text_hash", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.PrimaryKeyConstraint("stage", "dialogue", "turn"),
    )
    op.create_table(
        "pages",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("worker", _KEY, nullable=False),
        sa.Column("stage", _KEY, nullable=False),
        sa.Column("phase", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), server_default=sa.literal("open"), nullable=False),
        sa.Column("checked", sa.Boolean(), server_default=sa.literal(False), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["worker"],
            ["workers.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("pages_due", "pages", ["state", "expires"])
    op.create_index("pages_worker", "pages", ["worker", "stage", "state"])
    op.create_table(
        "panels",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("stage", _KEY, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("parameter", sa.Text(), nullable=False),
        sa.Column("quota", sa.Integer(), nullable=False),
        sa.Column("places", sa.Integer(), nullable=True),
        sa.Column("codes", sa.Text(), nullable=False),
        sa.Column("redirects", sa.Text(), nullable=False),
        sa.Column("closed", sa.Boolean(), server_default=sa.literal(False), nullable=False),
        sa.Column("terms", sa.Text(), nullable=True),
        sa.Column("study", sa.Text(), nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("panels_key", "panels", ["key"], unique=True)
    op.create_table(
        "questions",
        sa.Column("stage", _KEY, nullable=False),
        sa.Column("version", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("guidelines", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.PrimaryKeyConstraint("stage", "version"),
    )
    op.create_table(
        "set_aside",
        sa.Column("stage", _KEY, nullable=False),
        sa.Column("batch", sa.Text(), nullable=False),
        sa.Column("slot", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("worker", sa.Text(), nullable=False),
        sa.Column("item", sa.Text(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.PrimaryKeyConstraint("stage", "batch", "slot"),
    )
    op.create_table(
        "tokens",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("worker", _KEY, nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["worker"],
            ["workers.pk"],
        ),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "adjudications",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("item", _KEY, nullable=False),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("worker", _KEY, nullable=True),
        sa.Column("comment", sa.Text(), nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item"],
            ["items.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["worker"],
            ["workers.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("adjudications_item", "adjudications", ["item"])
    op.create_table(
        "exclusions",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("stage", _KEY, nullable=True),
        sa.Column("worker", _KEY, nullable=True),
        sa.Column("page", _KEY, nullable=True),
        sa.Column("item", _KEY, nullable=True),
        sa.Column("batch", sa.Text(), nullable=True),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), server_default=sa.literal(""), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("lifted", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["item"],
            ["items.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["page"],
            ["pages.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["worker"],
            ["workers.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("exclusions_worker", "exclusions", ["worker"])
    op.create_table(
        "participants",
        sa.Column("worker", _KEY, nullable=False),
        sa.Column("stage", _KEY, nullable=False),
        sa.Column("panel", _KEY, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("started", sa.Double(), nullable=False),
        sa.Column("finished", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["panel"],
            ["panels.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["worker"],
            ["workers.pk"],
        ),
        sa.PrimaryKeyConstraint("worker", "stage"),
    )
    op.create_index("participants_id", "participants", ["id", "panel"], unique=True)
    op.create_table(
        "tasks",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("page", _KEY, nullable=False),
        sa.Column("item", _KEY, nullable=False),
        sa.Column("worker", _KEY, nullable=False),
        sa.Column("state", sa.Text(), server_default=sa.literal("open"), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=True),
        sa.Column("suggested", sa.Boolean(), server_default=sa.literal(False), nullable=False),
        sa.Column("comment", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["item"],
            ["items.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["page"],
            ["pages.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["worker"],
            ["workers.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("tasks_item", "tasks", ["item", "worker"])
    op.create_index("tasks_page", "tasks", ["page", "state"])
    op.create_table(
        "judgements",
        sa.Column("pk", _KEY, nullable=False),
        sa.Column("stage", _KEY, nullable=False),
        sa.Column("item", _KEY, nullable=False),
        sa.Column("worker", _KEY, nullable=False),
        sa.Column("page", _KEY, nullable=True),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("standing", sa.Text(), nullable=False),
        sa.Column("exclusion", _KEY, nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("comment", sa.Text(), nullable=True),
        sa.Column("question_version", sa.Integer(), nullable=False),
        sa.Column("suggested", sa.Boolean(), server_default=sa.literal(False), nullable=False),
        sa.Column("batch", sa.Text(), nullable=True),
        sa.Column("extra", sa.Text(), nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["exclusion"],
            ["exclusions.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["item"],
            ["items.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["page"],
            ["pages.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["stage"],
            ["stages.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["worker"],
            ["workers.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("judgements_item", "judgements", ["item", "worker"])
    op.create_index("judgements_worker", "judgements", ["worker", "page"])
