"""Choosing slates from the records, in the one way that history, replay and reports share."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, and_, true

from inspection.records.models import EventRow, InspectionRow


@dataclass(frozen=True)
class Selection:
    """Which finished slates are meant. A field that is None does not narrow the choice."""

    start: datetime | None = None
    end: datetime | None = None
    """The first moment that is left out."""
    lot: str | None = None
    verdict: str | None = None
    """As the PLC was told it."""
    station: str | None = None
    challenge: bool | None = None
    """False for production alone, True for challenge runs alone."""

    def where(self) -> ColumnElement[bool]:
        """The condition on `InspectionRow`. Order by `seen_at` to let an index serve both."""
        row = InspectionRow
        terms: list[ColumnElement[bool]] = [row.finished == true()]
        for column, value in ((row.lot, self.lot), (row.told, self.verdict), (row.station, self.station)):
            if value is not None:
                terms.append(column == value)
        if self.start is not None:
            terms.append(row.seen_at >= self.start)
        if self.end is not None:
            terms.append(row.seen_at < self.end)
        if self.challenge is not None:
            terms.append(row.challenge == self.challenge)
        return and_(*terms)

    def events(self) -> ColumnElement[bool]:
        """The condition on `EventRow`: those of the station that overlap the time range."""
        terms: list[ColumnElement[bool]] = []
        if self.station is not None:
            terms.append(EventRow.station == self.station)
        if self.start is not None:
            terms.append(EventRow.ended_at.is_(None) | (EventRow.ended_at > self.start))
        if self.end is not None:
            terms.append(EventRow.started_at < self.end)
        return and_(true(), *terms)
