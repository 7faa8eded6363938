"""What the pages ask of the records. Every query here is served by an index, however many slates there are."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, func, select, true
from sqlalchemy.orm import Session, selectinload

from inspection.line.status import Counts
from inspection.records.models import Archived
from inspection.records.models import InspectionRow as Row
from inspection.records.selection import Selection

PAGE_SLATES = 25
REVIEW_DEPTH = 2000
"""How many fails, and how many drawn passes, the review queue looks back over."""
_WHOLE = (selectinload(Row.defects), selectinload(Row.labels))


@dataclass(frozen=True)
class Page:
    """Some slates, newest first, and whether there are more on either side."""

    slates: list[Row]
    newer: bool = False
    older: bool = False


def find_slate(session: Session, slate_number: int) -> Row | None:
    """A finished slate, with its defects and labels."""
    return session.scalar(select(Row).options(*_WHOLE).where(Row.slate_number == slate_number, Row.finished == true()))


def history(
    session: Session, selection: Selection, before: int | None = None, after: int | None = None, size: int = PAGE_SLATES
) -> Page:
    """The newest slates of a selection, or those next to a slate number. A page costs the same however deep it is."""
    query = select(Row.id).where(_narrowest(selection))
    edge = session.execute(select(Row.seen_at, Row.id).where(Row.slate_number == (after or before or 0))).first()
    if edge and after:
        query = query.where(Row.seen_at >= edge.seen_at, (Row.seen_at > edge.seen_at) | (Row.id > edge.id))
    elif edge:
        query = query.where(Row.seen_at <= edge.seen_at, (Row.seen_at < edge.seen_at) | (Row.id < edge.id))
    rising = bool(edge and after)
    ids = list(session.scalars((query.order_by(Row.seen_at, Row.id) if rising else _newest(query)).limit(size + 1)))
    slates = list(session.scalars(_newest(select(Row).options(*_WHOLE).where(Row.id.in_(ids[:size])))))
    more, came_from = len(ids) > size, bool(edge and slates)
    return Page(slates, more, came_from) if rising else Page(slates, came_from, more)


def last_rejects(session: Session, count: int) -> list[Row]:
    """The newest slates that did not pass."""
    pages = (history(session, Selection(verdict=told), size=count) for told in ("fail", "uninspected"))
    return sorted((slate for page in pages for slate in page.slates), key=lambda slate: -slate.slate_number)[:count]


def recent_lots(session: Session, count: int = 20) -> list[str]:
    """The latest lots, newest first: each step leaps to the slate before a lot's first."""
    lots: list[str] = []
    newest = select(Row.lot).order_by(Row.seen_at.desc()).limit(1)
    lot = session.scalar(newest)
    while lot is not None and len(lots) < count:
        lots.append(lot)
        began = session.scalar(select(Row.seen_at).where(Row.lot == lot).order_by(Row.seen_at).limit(1))
        lot = session.scalar(newest.where(Row.seen_at < began))
    return [lot for lot in lots if lot]


def production_counts(session: Session, start: datetime, end: datetime) -> Counts:
    """What the PLC was told in a span of time, challenge runs apart."""
    passed, failed, uninspected = (func.count().filter(Row.told == told) for told in ("pass", "fail", "uninspected"))
    query = select(passed, failed, uninspected).where(Selection(start, end, challenge=False).where())
    return Counts(*session.execute(query).one())


def recent_passes(session: Session, start: datetime, end: datetime, count: int) -> list[bool]:
    """Whether each of the last production slates in a span passed, oldest first."""
    query = select(Row.told).where(Selection(start, end, challenge=False).where()).order_by(Row.seen_at.desc())
    return [told == "pass" for told in reversed(session.connection().scalars(query.limit(count)).all())]


def slates_per_minute(session: Session, now: datetime) -> float:
    """The belt's pace over the last minute; 0 once it has been empty for a quarter of that."""
    query = select(func.count(), func.min(Row.seen_at), func.max(Row.seen_at))
    count, first, last = session.execute(query.where(Row.seen_at.between(now - timedelta(minutes=1), now))).one()
    if count < 2 or first == last or now - last > timedelta(seconds=15):
        return 0.0
    return float(60 * (count - 1) / (last - first).total_seconds())


def unreviewed(session: Session, drawn: bool, before: int | None) -> int | None:
    """The number of the newest slate with an image and no label: a pass drawn at random, or else a fail."""
    pile = select(Row.id).where(Row.for_review == true() if drawn else Row.told == "fail")
    if before and (seen_at := session.scalar(select(Row.seen_at).where(Row.slate_number == before))):
        pile = pile.where(Row.seen_at < seen_at)
    recent = pile.order_by(Row.seen_at.desc()).limit(REVIEW_DEPTH).correlate(None)
    query = select(Row.slate_number).where(Row.id.in_(recent), Row.archive == Archived.KEPT.value, ~Row.labels.any())
    return session.scalar(query.order_by(Row.id.desc()).limit(1))


def _newest(query: Select) -> Select:
    return query.order_by(Row.seen_at.desc(), Row.id.desc())


def _narrowest(selection: Selection) -> ColumnElement[bool]:
    """Given a lot and "pass", SQLite may walk every pass. An expression in place of the column leaves it the lot."""
    if selection.lot is None or selection.verdict != "pass":
        return selection.where()
    return replace(selection, verdict=None).where() & (Row.told + "" == "pass")
