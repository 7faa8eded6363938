"""Faults, alarms, downtime and changes of recipe within a report's period."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, Row, select

from inspection.records.models import ActivationRow, Category, EventRow, StationRow
from inspection.records.selection import Selection

MOST_ACTIVATIONS = 20
SILENCE = timedelta(minutes=5)
"""A running station leaves a sign of life more often than this."""


@dataclass
class Trouble:
    """All the events of one category and code."""

    category: str
    code: str
    latest_message: str = ""
    times: int = 0
    seconds: float = 0.0
    longest_s: float = 0.0


def troubles(connection: Connection, stations: Sequence[str], start: datetime, end: datetime) -> list[Trouble]:
    """Add up events, counting only their time within the period. Downtime comes first, then the longest."""
    event = EventRow
    query = select(event.category, event.code, event.message, event.started_at, event.ended_at)
    query = query.where(Selection(start, end).events(), event.station.in_(stations)).order_by(event.started_at)
    found: dict[tuple[str, str], Trouble] = {}
    for category, code, message, began, ended in connection.execute(query.execution_options(yield_per=1000)):
        seconds = max((min(ended or end, end) - max(began, start)).total_seconds(), 0)
        trouble = found.setdefault((category, code), Trouble(category, code))
        trouble.latest_message = message
        trouble.times += 1
        trouble.seconds += seconds
        trouble.longest_s = max(trouble.longest_s, seconds)
    return sorted(found.values(), key=lambda trouble: (trouble.category != Category.DOWNTIME, -trouble.seconds))


def silent_stations(connection: Connection, stations: Sequence[str], end: datetime) -> dict[str, datetime]:
    """When each station was last heard from, if that was well before the period's end."""
    query = select(StationRow.name, StationRow.alive_at).where(StationRow.name.in_(stations))
    latest = dict(connection.execute(query.order_by(StationRow.alive_at)).all())
    return {name: alive_at for name, alive_at in latest.items() if alive_at < end - SILENCE}


def activations(connection: Connection, stations: Sequence[str], start: datetime, end: datetime) -> list[Row]:
    """The revision last activated at each station before the period, and the latest activations within it."""
    row = ActivationRow
    newest = select(row.at, row.station, row.name, row.revision, row.who).order_by(row.at.desc())
    queries = [newest.where(row.station == station, row.at < start).limit(1) for station in stations]
    queries.append(newest.where(row.station.in_(stations), row.at >= start, row.at < end).limit(MOST_ACTIVATIONS))
    return sorted((found for query in queries for found in connection.execute(query)), key=lambda found: found.at)
