"""Cutting a period into the subgroups of a control chart, on the plant's own clock."""

import itertools
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from inspection.records.shifts import Shifts
from inspection.reports.choosing import midnight

MOST_SUBGROUPS = 100
FEWEST_SLATES = 50
"""In an average subgroup. With fewer, a p-chart's limits mean little."""
SHORT_RUN_SUBGROUPS = 8
"""Allowed however few the slates, so that a trial of some minutes shows a trend and not one dot."""

_MINUTES = {"minute": 1, "5 minutes": 5, "15 minutes": 15, "30 minutes": 30, "hour": 60}


def subgroups(first: datetime, last: datetime, slates: int, shifts: Shifts) -> tuple[str, list[datetime]]:
    """Return the finest unit that suits, and its edges in UTC: from at or before `first` to after `last`."""
    most = min(MOST_SUBGROUPS, max(slates // FEWEST_SLATES, SHORT_RUN_SUBGROUPS))
    for unit in (*_MINUTES, "shift", "day", "week", "month", "year"):
        edges: list[datetime] = []
        for edge in _edges(unit, first, shifts):
            edges = [edge] if edge <= first else [*edges, edge]
            if edge > last or (len(edges) > most and unit != "year"):
                break
        if edges[-1] > last:
            break
    return unit, edges


def _edges(unit: str, first: datetime, shifts: Shifts) -> Iterator[datetime]:
    """Edges without end, from one that is not after `first`."""
    day = first.astimezone(shifts.zone).date()
    if unit in _MINUTES:
        # Counted in UTC, so an hour that comes twice on the wall clock is two subgroups, and one that is skipped none.
        return (midnight(day, shifts.zone) + timedelta(minutes=_MINUTES[unit] * step) for step in itertools.count())
    if unit == "shift":
        return itertools.accumulate(
            itertools.count(), lambda edge, _: shifts.at(edge).end, initial=shifts.at(first).start
        )
    return (midnight(_start_of(unit, day, step), shifts.zone) for step in itertools.count())


def _start_of(unit: str, day: date, later: int) -> date:
    if unit == "day":
        return day + timedelta(days=later)
    if unit == "week":
        return day + timedelta(days=-day.weekday(), weeks=later)
    if unit == "month":
        years, month = divmod(day.month - 1 + later, 12)
        return date(day.year + years, month + 1, 1)
    return date(day.year + later, 1, 1)
