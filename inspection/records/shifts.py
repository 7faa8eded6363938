"""Shifts, in the plant's time zone."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict, field_validator
from sqlalchemy import Engine, select

from inspection.errors import UserError
from inspection.records.models import StationRow


@dataclass(frozen=True)
class Shift:
    """One shift of one day. Its times are in UTC, so that they subtract rightly when the clocks change."""

    name: str
    day: date
    """The plant's date when it starts."""
    start: datetime
    end: datetime


class Shifts(BaseModel):
    """The plant's working day."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    time_zone: str = "UTC"
    """An IANA name, such as Europe/Dublin."""
    starts: dict[str, time] = {"early": time(6), "late": time(14), "night": time(22)}
    """Each shift's name and local starting time. It lasts until the next one starts."""

    @field_validator("time_zone")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone; use a name such as Europe/Dublin") from None
        return name

    @field_validator("starts")
    @classmethod
    def _distinct(cls, starts: dict[str, time]) -> dict[str, time]:
        if any(start.tzinfo for start in starts.values()):  # Also what a bare number, such as 6, is read as.
            raise ValueError('write each start as a local time, such as "06:00"')
        if not starts or len(set(starts.values())) < len(starts):
            raise ValueError("give at least one shift, and each a starting time of its own")
        return dict(sorted(starts.items(), key=lambda item: item[1]))

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def between(self, start: datetime, end: datetime) -> list[Shift]:
        """The shifts that overlap a range, in order."""
        first = start.astimezone(self.zone).date() - timedelta(days=1)
        days = [first + timedelta(days=n) for n in range((end.astimezone(self.zone).date() - first).days + 2)]
        starts = sorted(
            (datetime.combine(day, at, self.zone).astimezone(UTC), day, name)
            for day in days
            for name, at in self.starts.items()
        )
        shifts = (Shift(name, day, begins, ends) for (begins, day, name), (ends, _, _) in pairwise(starts))
        return [shift for shift in shifts if shift.end > start and shift.start < end]

    def at(self, moment: datetime) -> Shift:
        """The shift that holds a moment."""
        return self.between(moment, moment.astimezone(UTC) + timedelta(microseconds=1))[0]

    def named(self, name: str, day: date) -> Shift:
        """The shift of that name which starts on a day. Raises UserError."""
        if name not in self.starts:
            raise UserError(f"there is no shift {name!r}; the plant has {', '.join(self.starts)}")
        return self.at(datetime.combine(day, self.starts[name], self.zone))


def recorded_shifts(engine: Engine, station: str | None = None) -> Shifts:
    """The shifts that a station was configured with; without a name, those of the station that ran last."""
    query = select(StationRow.shifts).order_by(StationRow.alive_at.desc()).limit(1)
    with engine.connect() as connection:
        values = connection.scalar(query if station is None else query.where(StationRow.name == station))
    return Shifts.model_validate(values or {})
