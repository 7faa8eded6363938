"""The production report's figures. The database does the adding up, so memory does not grow with the slates."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Integer, Select, func, literal_column, select, true

from grading.accuracy import Rate
from grading.verdict import Verdict
from inspection.kinds import MEASURED_KINDS
from inspection.records.models import DefectRow, InspectionRow
from inspection.records.selection import Selection

MAP_CELLS = (12, 24)
"""Across the slate, and along it."""
TRENDS = ("shade", "length_mm", "width_mm")
MOST_CAUSES = 12


@dataclass(frozen=True)
class Counts:
    """Slates by what the PLC was told."""

    seen: int = 0
    failed: int = 0
    uninspected: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.seen + other.seen, self.failed + other.failed, self.uninspected + other.uninspected)

    @property
    def passed(self) -> int:
        return self.seen - self.failed - self.uninspected

    @property
    def inspected(self) -> int:
        return self.seen - self.uninspected

    @property
    def yield_(self) -> float | None:
        return Rate(self.passed, self.seen).value


@dataclass(frozen=True)
class Subgroup:
    """The slates of one stretch of time."""

    start: datetime
    end: datetime
    parts: dict[tuple[str, str], Counts]
    """For each lot and station, in the order that they began."""
    trends: dict[str, tuple[float, float]]
    """The mean and standard deviation of each of TRENDS that was measured."""

    @property
    def counts(self) -> Counts:
        return sum(self.parts.values(), Counts())


def _counts(verdict: Any = InspectionRow.told) -> list[ColumnElement[int]]:
    return [func.count(), *(func.count().filter(verdict == told.value) for told in (Verdict.FAIL, Verdict.UNINSPECTED))]


def time_span(connection: Connection, selection: Selection) -> tuple[datetime, datetime] | None:
    """When the first and last slates were seen; None if there are none."""
    times = select(InspectionRow.seen_at).where(selection.where()).limit(1)
    first, last = (
        connection.scalar(times.order_by(way)) for way in (InspectionRow.seen_at, InspectionRow.seen_at.desc())
    )
    return (first, last) if first and last else None


def count_up_to(connection: Connection, selection: Selection, most: int) -> int:
    """How many slates are selected, or `most` if there are more."""
    some = select(InspectionRow.seen_at).where(selection.where()).limit(most).subquery()
    return connection.scalar(select(func.count()).select_from(some)) or 0


def by_time(connection: Connection, selection: Selection, edges: Iterable[datetime]) -> list[Subgroup]:
    """Each subgroup is one range of the time index, so SQL does no date arithmetic and reads the index once."""
    keys, measured = (InspectionRow.lot, InspectionRow.station), [getattr(InspectionRow, name) for name in TRENDS]
    sums = [total for one in measured for total in (func.count(one), func.sum(one), func.sum(one * one))]
    query = select(*keys, *_counts(), *sums).group_by(*keys).order_by(func.min(InspectionRow.seen_at))
    groups = []
    for start, end in pairwise(edges):
        within = replace(selection, start=max(start, selection.start or start), end=min(end, selection.end or end))
        parts, moments = {}, np.zeros(len(sums))
        for lot, station, seen, failed, uninspected, *totals in connection.execute(query.where(within.where())):
            parts[lot, station] = Counts(seen, failed, uninspected)
            moments += [total or 0 for total in totals]
        trends = {
            name: (total / count, math.sqrt(max(squares / count - (total / count) ** 2, 0)))
            for name, (count, total, squares) in zip(TRENDS, moments.reshape(-1, 3), strict=True)
            if count
        }
        groups.append(Subgroup(start, end, parts, trends))
    return groups


def _defects(selection: Selection, *columns: Any) -> Select:
    slates = func.count(InspectionRow.id.distinct())  # One defect may be outlined in several pieces.
    failed = selection.where() & (InspectionRow.told == Verdict.FAIL.value)
    return select(*columns, slates).select_from(InspectionRow).join(DefectRow).where(failed).group_by(*columns)


def by_kind(connection: Connection, selection: Selection) -> Counter[str]:
    """Failed slates, by the kind of their worst defect: the plant's name for it where there is one."""
    query = _defects(selection, func.coalesce(DefectRow.plant_kind, DefectRow.kind)).where(DefectRow.rank == 0)
    return Counter({row[0]: row[1] for row in sorted(connection.execute(query))})


def by_place(connection: Connection, selection: Selection) -> np.ndarray:
    """Slates with a defect in each cell: (across, along)."""
    # Written into the statement, since PostgreSQL groups only by an expression that is spelt alike in both places.
    across, along = (literal_column(str(cells), Integer) for cells in MAP_CELLS)
    query = _defects(selection, func.floor(DefectRow.across * across), func.floor(DefectRow.along * along))
    cells = np.zeros(MAP_CELLS, np.int64)
    for *cell, count in connection.execute(query.where(DefectRow.kind.not_in(MEASURED_KINDS))):
        cells[tuple(np.clip(cell, 0, np.subtract(MAP_CELLS, 1)).astype(int))] += count
    return cells


def by_cause(connection: Connection, selection: Selection) -> dict[str, int]:
    """Uninspected slates, for the commonest causes."""
    cause = func.coalesce(InspectionRow.told_cause, InspectionRow.cause)
    query = select(cause, func.count()).where(selection.where(), InspectionRow.told == Verdict.UNINSPECTED.value)
    rows = connection.execute(query.group_by(cause).order_by(func.count().desc(), cause).limit(MOST_CAUSES))
    return {cause or "no cause recorded": count for cause, count in rows}


def rejected_in_shadow(connection: Connection, selection: Selection) -> int:
    """Slates that did not pass, while the PLC was told not to act."""
    query = select(func.count()).where(selection.where(), InspectionRow.shadow == true())
    # One query a verdict: given a list of them, SQLite passes over the index and reads every row.
    rejected = (InspectionRow.told == told.value for told in (Verdict.FAIL, Verdict.UNINSPECTED))
    return sum(connection.scalar(query.where(condition)) or 0 for condition in rejected)


def as_inspected(connection: Connection, selection: Selection) -> Counts:
    """Slates by what inspection found, whatever the PLC was told."""
    counts: Sequence[int] = connection.execute(select(*_counts(InspectionRow.verdict)).where(selection.where())).one()
    return Counts(*counts)
