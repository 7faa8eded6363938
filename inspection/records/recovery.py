"""Picking up a station's records where the last run left them, however it ended."""

import shutil
from pathlib import Path

from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from inspection.records.archive import image_path, images_after
from inspection.records.columns import now
from inspection.records.models import Archived, Category, EventRow, InspectionRow, StationRow

NOT_RUNNING = "not_running"


def resume(session: Session, data: Path, name: str) -> StationRow:
    """Close what was left open, and return the station's row, which is made if need be."""
    for slate in session.scalars(select(InspectionRow).where(text("NOT finished OR archive = 'queued'"))).all():
        slate.finished = True  # It was noted as uninspected at its leading edge, and stays so.
        if slate.archive == Archived.QUEUED:
            path = image_path(data, slate.slate_number)
            slate.archive = Archived.KEPT if path.exists() else Archived.DROPPED
            slate.archive_bytes = path.stat().st_size if path.exists() else 0
    _set_aside(data, images_after(data, last_slate_number(session)))
    station = session.scalars(select(StationRow)).first()
    if station is None:
        session.add(station := StationRow(name=name))
    else:
        _note_downtime(session, station)
    station.name, station.alive_at = name, now()
    session.flush()
    return station


def last_slate_number(session: Session) -> int:
    """0 in a new data folder."""
    return session.scalar(select(func.max(InspectionRow.slate_number))) or 0


def _set_aside(data: Path, images: list[Path]) -> None:
    """These outlived their rows. New slates are about to take their numbers, and would overwrite or inherit them."""
    folder = data / "unrecorded" / f"{now():%Y%m%dT%H%M%S%fZ}"
    for path in images:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.move(path, folder)


def _note_downtime(session: Session, station: StationRow) -> None:
    last_seen_at = session.scalar(select(InspectionRow.seen_at).order_by(InspectionRow.id.desc()).limit(1))
    events = session.scalars(select(EventRow).where(EventRow.ended_at.is_(None))).all()
    stopped_at = max(station.alive_at, last_seen_at or station.alive_at, *(event.started_at for event in events))
    for event in events:
        event.ended_at = stopped_at
    session.add(
        EventRow(
            station=station.name,
            category=Category.DOWNTIME,
            code=NOT_RUNNING,
            message="the station was not running",
            started_at=stopped_at,
            ended_at=max(stopped_at, now()),
        )
    )
