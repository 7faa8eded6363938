"""The tables. A station's SQLite file and the plant's PostgreSQL database have the same ones."""

from datetime import datetime
from enum import StrEnum
from typing import Any, ClassVar
from uuid import UUID

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData, literal_column, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from inspection import RELEASE
from inspection.records.columns import AnyText, RowId, UtcTime, new_uid, now


class Archived(StrEnum):
    """What became of a slate's image."""

    NO = "no"
    """It was not wanted, or there was none."""
    QUEUED = "queued"
    KEPT = "kept"
    DROPPED = "dropped"
    """It was wanted, but the archive's queue or the disk was full."""
    EXPIRED = "expired"
    """It was deleted to stay under the quota."""


class Category(StrEnum):
    """The kinds of event."""

    FAULT = "fault"
    """The station cannot inspect, and is not ready."""
    ALARM = "alarm"
    """The slates show a problem in the process."""
    WARNING = "warning"
    """The station works, but needs attention."""
    DOWNTIME = "downtime"
    """The station was not ready, or not running. These spans never overlap."""


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {datetime: UtcTime, str: AnyText, float: Double}


class Forwarded(Base):
    """A table whose rows a station copies to the plant's database."""

    __abstract__ = True

    id: Mapped[int] = mapped_column(RowId, primary_key=True, sort_order=-1)
    """Holds within one database."""
    uid: Mapped[UUID] = mapped_column(default=new_uid, unique=True)
    """The same at the station and at the plant."""
    unsent: Mapped[int] = mapped_column(default=1, onupdate=literal_column("unsent + 1"))
    """How many changes the plant has yet to receive."""


def _partial(name: str, column: str, condition: str) -> Index:
    """SQLite uses such an index only for a query that spells the condition alike, and there true is spelt 1."""
    sqlite, postgresql = (text(condition.format(true=true)) for true in ("1", "true"))
    return Index(name, column, sqlite_where=sqlite, postgresql_where=postgresql)


class InspectionRow(Forwarded):
    """One slate."""

    __tablename__ = "inspections"
    __table_args__ = (
        # Holds all that a production report reads, so that it need not touch the wide rows.
        Index(
            "ix_inspections_seen_at",
            *("seen_at", "told", "lot", "station", "challenge", "finished", "shade", "length_mm", "width_mm"),
        ),
        Index("ix_inspections_lot", "lot", "seen_at", "told", "station", "challenge", "finished"),
        Index("ix_inspections_told", "told", "seen_at", "lot", "station", "challenge", "finished", "shadow"),
        _partial("ix_inspections_review", "seen_at", "for_review = {true}"),
        _partial("ix_inspections_challenge", "seen_at", "challenge = {true}"),
        _partial("ix_inspections_kept", "id", "archive = 'kept'"),
        _partial("ix_inspections_open", "id", "NOT finished OR archive = 'queued'"),
        _partial("ix_inspections_unsent", "id", "unsent > 0"),
    )

    station: Mapped[str]
    slate_number: Mapped[int] = mapped_column(BigInteger, index=True)
    """Counts up from 1 in each data folder, with no gap."""
    seen_at: Mapped[datetime] = mapped_column(default=now)
    """When its leading edge arrived."""
    finished: Mapped[bool] = mapped_column(default=True)
    """False from the leading edge until the verdict."""
    lot: Mapped[str] = mapped_column(default="")
    revision: Mapped[str | None]
    """Of the recipe. None where the station had none."""
    release: Mapped[str] = mapped_column(default=RELEASE)

    verdict: Mapped[str]
    """What inspection found."""
    cause: Mapped[str | None]
    score: Mapped[float | None]
    told: Mapped[str] = mapped_column(default=lambda context: context.get_current_parameters()["verdict"])
    """What the PLC was told: the verdict, or "uninspected" where that could not stand. Yield counts this."""
    told_cause: Mapped[str | None]
    """Why `told` is not the verdict."""
    token: Mapped[int | None]
    """What the PLC called the slate."""

    shadow: Mapped[bool] = mapped_column(default=False)
    challenge: Mapped[bool] = mapped_column(default=False)
    """A slate known to be defective, which is no part of the yield."""
    for_review: Mapped[bool] = mapped_column(default=False)
    """A pass drawn at random, so that labels on these estimate the miss rate."""
    archive: Mapped[str] = mapped_column(default=Archived.NO)
    archive_bytes: Mapped[int] = mapped_column(BigInteger, default=0)

    inspect_ms: Mapped[float | None]
    latency_ms: Mapped[float | None]
    """From the slate's last line until its verdict was ready to record."""
    shade: Mapped[float | None]
    length_mm: Mapped[float | None]
    width_mm: Mapped[float | None]
    measurements: Mapped[dict[str, float]] = mapped_column(JSON, default=dict)
    """All of them, the three above included."""
    corners: Mapped[list[Any]] = mapped_column(JSON, default=list)

    defects: Mapped[list["DefectRow"]] = relationship(order_by="DefectRow.rank", cascade="all, delete-orphan")
    labels: Mapped[list["LabelRow"]] = relationship(order_by="LabelRow.id", back_populates="inspection")


class DefectRow(Base):
    """One defect, with the fields of `grading.verdict.Defect`."""

    __tablename__ = "defects"

    inspection_id: Mapped[int] = mapped_column(RowId, ForeignKey("inspections.id"), primary_key=True)
    rank: Mapped[int] = mapped_column(primary_key=True)
    """0 is the slate's worst."""
    kind: Mapped[str]
    plant_kind: Mapped[str | None]
    across: Mapped[float]
    along: Mapped[float]
    area_mm2: Mapped[float | None]
    score: Mapped[float]
    x: Mapped[int]
    y: Mapped[int]
    width: Mapped[int]
    height: Mapped[int]
    outline: Mapped[list[Any]] = mapped_column(JSON, default=list)


class LabelRow(Forwarded):
    """What a person said of a slate. Labels are only ever added, and a slate's latest holds its verdict."""

    __tablename__ = "labels"
    __table_args__ = (_partial("ix_labels_unsent", "id", "unsent > 0"),)

    inspection_id: Mapped[int] = mapped_column(RowId, ForeignKey("inspections.id"), index=True)
    verdict: Mapped[str]
    """What the slate deserved: "pass" or "fail"."""
    kind: Mapped[str | None]
    """The plant's name for the defect."""
    defect_rank: Mapped[int | None]
    """Which recorded defect is meant. None for one that was missed, or for the slate as a whole."""
    x: Mapped[int | None]
    y: Mapped[int | None]
    width: Mapped[int | None]
    height: Mapped[int | None]
    outline: Mapped[list[Any]] = mapped_column(JSON, default=list)
    note: Mapped[str] = mapped_column(default="")
    who: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)

    inspection: Mapped[InspectionRow] = relationship(back_populates="labels")


class RecipeRow(Forwarded):
    """A recipe revision that a station keeps."""

    __tablename__ = "recipes"

    station: Mapped[str]
    revision: Mapped[str] = mapped_column(index=True)
    name: Mapped[str]
    """The product's name, which its revisions share."""
    note: Mapped[str] = mapped_column(default="")
    who: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)


class ActivationRow(Forwarded):
    """A revision becoming the one that its product runs."""

    __tablename__ = "activations"

    station: Mapped[str]
    revision: Mapped[str]
    name: Mapped[str]
    previous: Mapped[str | None]
    """The revision that a roll-back returns to."""
    who: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)


class EventRow(Forwarded):
    """A fault, alarm, warning or span of downtime."""

    __tablename__ = "events"
    __table_args__ = (_partial("ix_events_unsent", "id", "unsent > 0"),)

    station: Mapped[str]
    category: Mapped[str]
    code: Mapped[str]
    message: Mapped[str]
    started_at: Mapped[datetime] = mapped_column(default=now, index=True)
    ended_at: Mapped[datetime | None]
    acknowledged_at: Mapped[datetime | None]
    acknowledged_by: Mapped[str | None]


class AuditRow(Forwarded):
    """A change that a person, the PLC or the configuration made."""

    __tablename__ = "audit"
    __table_args__ = (_partial("ix_audit_unsent", "id", "unsent > 0"),)

    station: Mapped[str]
    who: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now, index=True)
    action: Mapped[str]
    before: Mapped[Any] = mapped_column(JSON, nullable=True)
    after: Mapped[Any] = mapped_column(JSON, nullable=True)


class StationRow(Forwarded):
    """A station, and what it must remember across a restart. Its own file has one row."""

    __tablename__ = "stations"

    name: Mapped[str]
    shifts: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict)
    """The fields of `Shifts`, the time zone among them."""
    simulated: Mapped[bool] = mapped_column(default=False)
    lot: Mapped[str] = mapped_column(default="")
    shadow: Mapped[bool] = mapped_column(default=False)
    challenge: Mapped[bool] = mapped_column(default=False)
    product: Mapped[str | None]
    """The name of the recipe in use."""
    alive_at: Mapped[datetime] = mapped_column(default=now)
    """When the daemon was last known to run, which dates the downtime after a crash."""


class UserRow(Base):
    """Someone who may sign in to the display. Users never leave their station."""

    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    """Either "operator" or "engineer"."""
    password_hash: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
