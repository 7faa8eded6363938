"""The production report: yield, kinds, trends and downtime for a shift, a lot or a range of dates."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row

from inspection.errors import UserError
from inspection.records.columns import now
from inspection.records.models import Category
from inspection.records.selection import Selection
from inspection.records.shifts import Shifts
from inspection.reports import downtime, production_charts, production_figures
from inspection.reports.choosing import Records, any_simulated, in_words, nothing_selected
from inspection.reports.page import check_destination, write_page
from inspection.reports.production_figures import Counts, Subgroup
from inspection.reports.subgroups import FEWEST_SLATES, MOST_SUBGROUPS, subgroups

MOST_LOTS = 40
MOST_KINDS = 14
_TREND_LABELS = {"shade": "Shade", "length_mm": "Length, mm", "width_mm": "Width, mm"}


@dataclass(frozen=True)
class Production:
    """All that the report says."""

    start: datetime
    end: datetime
    simulated: bool
    lots: dict[str, Counts]
    stations: dict[str, Counts]
    unit: str
    subgroups: list[Subgroup]
    kinds: Counter[str]
    places: np.ndarray
    causes: dict[str, int]
    rejected_in_shadow: int
    challenge: Counts
    troubles: list[downtime.Trouble]
    silent_stations: dict[str, datetime]
    activations: list[Row]

    @property
    def counts(self) -> Counts:
        return sum(self.stations.values(), Counts())

    @property
    def downtime_s(self) -> float:
        return sum(trouble.seconds for trouble in self.troubles if trouble.category == Category.DOWNTIME)

    @property
    def availability(self) -> float:
        """The share of the period that the stations were ready."""
        return max(1 - self.downtime_s / ((self.end - self.start).total_seconds() * len(self.stations)), 0)


def write_production_report(records: Path | Records, selection: Selection, out: Path) -> dict[str, Any]:
    """Write the page, and return its main figures. Raises UserError."""
    check_destination(out, ".html", ".htm")
    records = Records.of(records)
    with records.snapshot() as connection:
        shifts = records.shifts(connection, selection.station)
        production = gather(connection, selection, shifts)
    write_page(
        "production.html",
        out,
        shifts.zone,
        production=production,
        selected=in_words(selection, shifts.zone),
        shift=_shift_name(selection, shifts),
        lots=_with_others(list(production.lots.items())[::-1], MOST_LOTS, "earlier lots")[::-1],
        **_charts(production, shifts),
    )
    return _summary(production)


def gather(connection: Connection, selection: Selection, shifts: Shifts) -> Production:
    """Query the records. Challenge runs are counted apart from all else."""
    figures = production_figures
    made = replace(selection, challenge=False)
    challenge = figures.as_inspected(connection, replace(selection, challenge=True))
    span = figures.time_span(connection, made)
    if span is None and challenge.seen:
        raise UserError("the selection holds only challenge runs, which are no part of production; see report accuracy")
    if span is None:
        raise nothing_selected(connection, selection, shifts.zone)
    after_last = span[1] + timedelta(microseconds=1)
    start = selection.start or span[0]
    end = max(min(selection.end, now()), after_last) if selection.end else after_last

    unit, edges = subgroups(*span, figures.count_up_to(connection, made, MOST_SUBGROUPS * FEWEST_SLATES), shifts)
    groups = figures.by_time(connection, made, edges)
    lots: dict[str, Counts] = defaultdict(Counts)
    stations: dict[str, Counts] = defaultdict(Counts)
    for group in groups:
        for (lot, station), counts in group.parts.items():
            lots[lot] += counts
            stations[station] += counts
    names = sorted(stations)
    return Production(
        start=start,
        end=end,
        simulated=any_simulated(connection, names),
        lots=dict(lots),
        stations={name: stations[name] for name in names},
        unit=unit,
        subgroups=groups,
        kinds=figures.by_kind(connection, made),
        places=figures.by_place(connection, made),
        causes=figures.by_cause(connection, made),
        rejected_in_shadow=figures.rejected_in_shadow(connection, made),
        challenge=challenge,
        troubles=downtime.troubles(connection, names, start, end),
        silent_stations=downtime.silent_stations(connection, names, end),
        activations=downtime.activations(connection, names, start, end),
    )


def _shift_name(selection: Selection, shifts: Shifts) -> str | None:
    shift = selection.start and shifts.at(selection.start)
    return (
        f"{shift.name}, {shift.day}" if shift and (shift.start, shift.end) == (selection.start, selection.end) else None
    )


def _with_others(rows: list[tuple[str, Any]], most: int, others: str) -> list[tuple[str, Any]]:
    """At most `most` rows, the last of them adding up those that have no room."""
    if len(rows) <= most:
        return rows
    first, *rest = (value for _, value in rows[most - 1 :])
    return [*rows[: most - 1], (f"{len(rest) + 1:,} {others}", sum(rest, first))]


def _charts(production: Production, shifts: Shifts) -> dict[str, Any]:
    charts, groups = production_charts, production.subgroups
    kinds = _with_others(production.kinds.most_common(), MOST_KINDS, "other kinds")
    values: dict[str, Any] = {
        "kinds": kinds,
        "pareto": charts.pareto(kinds) if kinds else None,
        "defect_map": charts.defect_map(production.places) if production.places.any() else None,
        "trends": {
            label: charts.trend(groups, name, label, shifts.zone)
            for name, label in _TREND_LABELS.items()
            if any(name in group.trends for group in groups)
        },
        "p_chart": None,
    }
    if production.counts.inspected:
        shares, _, lower, upper = charts.control_limits(groups)
        values |= {
            "p_chart": charts.p_chart_of(groups, shifts.zone),
            "above": [group for group, over in zip(groups, shares > upper, strict=True) if over],
            "below": int((shares < lower).sum()),
            "charted": int(np.isfinite(shares).sum()),
        }
    return values


def _summary(production: Production) -> dict[str, Any]:
    counts, challenge = production.counts, production.challenge
    return {
        "from": production.start.isoformat(),
        "to": production.end.isoformat(),
        "seen": counts.seen,
        "passed": counts.passed,
        "failed": counts.failed,
        "uninspected": counts.uninspected,
        "yield": counts.yield_,
        "kinds": dict(production.kinds.most_common()),
        "downtime_s": production.downtime_s,
        "faults": sum(trouble.times for trouble in production.troubles if trouble.category == Category.FAULT),
        "challenge": asdict(challenge) | {"missed": challenge.passed},
        "simulated": production.simulated,
    }
