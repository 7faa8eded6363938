"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    _create_forwarded(
        "activations",
        sa.Column("station", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("previous", sa.Text()),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
    )
    _create_forwarded(
        "audit",
        sa.Column("station", sa.Text(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("before", sa.JSON()),
        sa.Column("after", sa.JSON()),
    )
    op.create_index("ix_audit_at", "audit", ["at"])
    _create_partial("ix_audit_unsent", "audit", "id", "unsent > 0")
    _create_forwarded(
        "events",
        sa.Column("station", sa.Text(), nullable=False),
        sa.Column("category", sa.Text(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("started_at", TIME, nullable=False),
        sa.Column("ended_at", TIME),
        sa.Column("acknowledged_at", TIME),
        sa.Column("acknowledged_by", sa.Text()),
    )
    op.create_index("ix_events_started_at", "events", ["started_at"])
    _create_partial("ix_events_unsent", "events", "id", "unsent > 0")
    _create_forwarded(
        "inspections",
        sa.Column("station", sa.Text(), nullable=False),
        sa.Column("slate_number", sa.BigInteger(), nullable=False),
        sa.Column("seen_at", TIME, nullable=False),
        sa.Column("finished", sa.Boolean(), nullable=False),
        sa.Column("lot", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text()),
        sa.Column("release", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text()),
        sa.Column("score", sa.Double()),
        sa.Column("told", sa.Text(), nullable=False),
        sa.Column("told_cause", sa.Text()),
        sa.Column("token", sa.Integer()),
        sa.Column("shadow", sa.Boolean(), nullable=False),
        sa.Column("challenge", sa.Boolean(), nullable=False),
        sa.Column("for_review", sa.Boolean(), nullable=False),
        sa.Column("archive", sa.Text(), nullable=False),
        sa.Column("archive_bytes", sa.BigInteger(), nullable=False),
        sa.Column("inspect_ms", sa.Double()),
        sa.Column("latency_ms", sa.Double()),
        sa.Column("shade", sa.Double()),
        sa.Column("length_mm", sa.Double()),
        sa.Column("width_mm", sa.Double()),
        sa.Column("measurements", sa.JSON(), nullable=False),
        sa.Column("corners", sa.JSON(), nullable=False),
    )
    _create_partial("ix_inspections_challenge", "inspections", "seen_at", "challenge = 1", "challenge = true")
    _create_partial("ix_inspections_kept", "inspections", "id", "archive = 'kept'")
    op.create_index("ix_inspections_lot", "inspections", ["lot", "seen_at", "told", "station", "challenge", "finished"])
    _create_partial("ix_inspections_open", "inspections", "id", "NOT finished OR archive = 'queued'")
    _create_partial("ix_inspections_review", "inspections", "seen_at", "for_review = 1", "for_review = true")
    op.create_index(
        "ix_inspections_seen_at",
        "inspections",
        ["seen_at", "told", "lot", "station", "challenge", "finished", "shade", "length_mm", "width_mm"],
    )
    op.create_index("ix_inspections_slate_number", "inspections", ["slate_number"])
    op.create_index(
        "ix_inspections_told", "inspections", ["told", "seen_at", "lot", "station", "challenge", "finished", "shadow"]
    )
    _create_partial("ix_inspections_unsent", "inspections", "id", "unsent > 0")
    _create_forwarded(
        "recipes",
        sa.Column("station", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
    )
    op.create_index("ix_recipes_revision", "recipes", ["revision"])
    _create_forwarded(
        "stations",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("shifts", sa.JSON(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("lot", sa.Text(), nullable=False),
        sa.Column("shadow", sa.Boolean(), nullable=False),
        sa.Column("challenge", sa.Boolean(), nullable=False),
        sa.Column("product", sa.Text()),
        sa.Column("alive_at", TIME, nullable=False),
    )
    op.create_table(
        "users",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_users"),
    )
    op.create_table(
        "defects",
        sa.Column("inspection_id", ROW_ID, nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("plant_kind", sa.Text()),
        sa.Column("across", sa.Double(), nullable=False),
        sa.Column("along", sa.Double(), nullable=False),
        sa.Column("area_mm2", sa.Double()),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("x", sa.Integer(), nullable=False),
        sa.Column("y", sa.Integer(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("outline", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["inspection_id"], ["inspections.id"], name="fk_defects_inspection_id"),
        sa.PrimaryKeyConstraint("inspection_id", "rank", name="pk_defects"),
    )
    _create_forwarded(
        "labels",
        sa.Column("inspection_id", ROW_ID, nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text()),
        sa.Column("defect_rank", sa.Integer()),
        sa.Column("x", sa.Integer()),
        sa.Column("y", sa.Integer()),
        sa.Column("width", sa.Integer()),
        sa.Column("height", sa.Integer()),
        sa.Column("outline", sa.JSON(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["inspection_id"], ["inspections.id"], name="fk_labels_inspection_id"),
    )
    op.create_index("ix_labels_inspection_id", "labels", ["inspection_id"])
    _create_partial("ix_labels_unsent", "labels", "id", "unsent > 0")


def _create_forwarded(table: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        table,
        sa.Column("id", ROW_ID, nullable=False),
        *columns,
        sa.Column("uid", sa.Uuid(), nullable=False),
        sa.Column("unsent", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
        sa.UniqueConstraint("uid", name=f"uq_{table}_uid"),
    )


def _create_partial(name: str, table: str, column: str, sqlite: str, postgresql: str | None = None) -> None:
    op.create_index(name, table, [column], sqlite_where=sa.text(sqlite), postgresql_where=sa.text(postgresql or sqlite))
