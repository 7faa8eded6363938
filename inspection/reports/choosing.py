"""Turning the times and shifts that people type into a selection of records, and a selection back into words."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path

from sqlalchemy import Connection, func, select, true
from sqlalchemy.exc import DBAPIError

from inspection.errors import UserError
from inspection.records.columns import now
from inspection.records.database import open_plant, read_station, reason
from inspection.records.models import InspectionRow, StationRow
from inspection.records.selection import Selection
from inspection.records.shifts import Shifts, recorded_shifts
from inspection.reports.page import local_time
from inspection.toml_files import validate

_YEARS = range(1970, 3000)


@dataclass(frozen=True)
class Records:
    """Where the records are: a station's data folder, or the plant database's address."""

    source: Path | str
    time_zone: str | None = None
    """In place of the zone that the station was configured with."""

    @classmethod
    def of(cls, records: "Path | Records") -> "Records":
        """Take a bare data folder as its station's records."""
        return records if isinstance(records, Records) else cls(Path(records))

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A read-only connection that sees one moment, so that figures add up beside a running station."""
        engine = read_station(self.source) if isinstance(self.source, Path) else open_plant(self.source)
        try:
            with engine.connect() as connection:
                sqlite = engine.dialect.name == "sqlite"
                connection.exec_driver_sql("BEGIN" if sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                yield connection
        except DBAPIError as error:
            raise UserError(f"{self.source}: {reason(error)}") from None
        finally:
            engine.dispose()

    def shifts(self, connection: Connection, station: str | None) -> Shifts:
        """The plant's shifts and time zone."""
        shifts = recorded_shifts(connection.engine, station)
        if self.time_zone is None:
            return shifts
        return validate({"time_zone": self.time_zone, "starts": shifts.starts}, Shifts, "--time-zone")


def choose(
    records: Records,
    *,
    start: str | None = None,
    end: str | None = None,
    day: str | None = None,
    shift: str | None = None,
    lot: str | None = None,
    station: str | None = None,
    verdict: str | None = None,
) -> Selection:
    """The selection that a command's options mean, in the plant's time zone. Raises UserError."""
    with records.snapshot() as connection:
        shifts = records.shifts(connection, station)
    if (day or shift) and (start or end):
        raise UserError("give either --day and --shift, or --from and --to")
    if shift:
        chosen = shifts.named(shift, _date(day) if day else _latest_day_of(shift, shifts))
        return Selection(chosen.start, chosen.end, lot, verdict, station)
    if day:
        start = end = _date(day).isoformat()
    first = parse_time(start, shifts.zone, "--from") if start else None
    last = parse_time(end, shifts.zone, "--to", whole_day=True) if end else None
    if first and last and last <= first:
        raise UserError(f"--to {end} is not after --from {start}")
    return Selection(first, last, lot, verdict, station)


def _latest_day_of(shift: str, shifts: Shifts) -> date:
    today = now().astimezone(shifts.zone).date()
    return today if shifts.named(shift, today).start <= now() else today - timedelta(days=1)


def _date(typed: str) -> date:
    try:
        if (day := date.fromisoformat(typed.strip())).year in _YEARS:
            return day
    except ValueError:
        pass
    raise UserError(f"--day {typed!r} is not a date; write it as 2027-03-28")


def parse_time(typed: str, zone: tzinfo, option: str, *, whole_day: bool = False) -> datetime:
    """Read an ISO date or time, and return it in UTC. With `whole_day`, a bare date means the end of that day."""
    text = typed.strip()
    try:
        moment = datetime.fromisoformat(text)
        if moment.year not in _YEARS:
            raise ValueError(text)
    except ValueError:
        raise UserError(f"{option} {typed!r} is not a date or time; write 2027-03-28 or 2027-03-28T06:00") from None
    if len(text) <= len("2027-03-28"):
        return midnight(moment.date() + timedelta(days=whole_day), zone)
    if moment.tzinfo is None:
        moment, later = moment.replace(tzinfo=zone), moment.replace(tzinfo=zone, fold=1)
        if moment.utcoffset() != later.utcoffset():
            raise UserError(
                f"{option} {text} falls in the hour when the clocks change in {zone}; "
                f"write {moment.isoformat()} or {later.isoformat()}"
            )
    return moment.astimezone(UTC)


def midnight(day: date, zone: tzinfo) -> datetime:
    """When a local day starts, in UTC."""
    return datetime.combine(day, time(), zone).astimezone(UTC)


def in_words(selection: Selection, zone: tzinfo) -> str:
    """A selection as "lot A7, from 2027-03-28 06:00 IST"."""
    parts = {
        "station": selection.station,
        "lot": "(none)" if selection.lot == "" else selection.lot,
        "verdict": selection.verdict,
        "from": selection.start and local_time(selection.start, zone),
        "to": selection.end and local_time(selection.end, zone),
    }
    return ", ".join(f"{name} {value}" for name, value in parts.items() if value is not None) or "all records"


def nothing_selected(connection: Connection, selection: Selection, zone: tzinfo) -> UserError:
    """The error for an empty selection, which says what there is to choose from."""
    first, last = (connection.scalar(select(end(InspectionRow.seen_at))) for end in (func.min, func.max))
    there = "there are no records yet"
    if first and last:
        there = f"the records run from {local_time(first, zone)} to {local_time(last, zone)}"
    return UserError(f"no slates are selected ({in_words(selection, zone)}); {there}")


def any_simulated(connection: Connection, stations: list[str]) -> bool:
    """Whether any of these stations ran on the simulator."""
    query = select(StationRow.id).where(StationRow.name.in_(stations), StationRow.simulated == true())
    return connection.scalar(query.limit(1)) is not None
