"""The parts of the live page. Each slate is drawn once, whoever is watching."""

import logging
import math
import time

import numpy as np
from sqlalchemy.exc import SQLAlchemyError

from grading.verdict import Verdict
from inspection.display import pictures, queries
from inspection.display.banner import Shown, banner
from inspection.display.charts import Chart, line_path
from inspection.display.studio import Studio
from inspection.display.templating import Templates
from inspection.display.wording import explain_verdict
from inspection.line.station import Station
from inspection.line.status import Outcome
from inspection.records.columns import now
from inspection.records.database import reason

COUNT_EVERY_S = 1.0
LAST_REJECTS = 6
TREND_SLATES = 2000
TREND_WINDOW = 100
_TREND_POINTS = 100

_log = logging.getLogger(__name__)


class LiveParts:
    """For one thread."""

    def __init__(self, station: Station, templates: Templates, studio: Studio) -> None:
        self._station, self._render, self._studio = station, templates.render, studio
        self._shown: Shown | None = None
        self._slate = self._render("parts/slate")
        self._tallies: dict[str, str] = {}
        self._counted_s = -math.inf

    def verdict(self, newest: tuple[Outcome, float] | None) -> dict[str, str]:
        """The banner and the slate under it, given the newest slate and when it came."""
        if newest and (self._shown is None or self._shown.slate_number != newest[0].slate_number):
            outcome, arrived_s = newest
            why = explain_verdict(outcome.told, outcome.cause or outcome.inspection.cause, outcome.inspection.defects)
            self._slate = self._draw(outcome, why)
            self._shown = Shown(outcome.slate_number, outcome.told, arrived_s, why)
            if outcome.told is not Verdict.PASS:
                self._counted_s = -math.inf
        said = banner(self._station.status(), self._shown, time.monotonic())
        return {"banner": self._render("parts/banner", banner=said), "slate": self._slate}

    def tallies(self) -> dict[str, str]:
        """The shift's figures and the last rejects. They come from the records, so a restart loses none."""
        if time.monotonic() - self._counted_s >= COUNT_EVERY_S:
            self._counted_s = time.monotonic()
            try:
                self._tallies = self._count()
            except SQLAlchemyError as error:
                self._tallies = {"counts": self._render("parts/counts", problem=reason(error))}
        return self._tallies

    def _draw(self, outcome: Outcome, why: str) -> str:
        try:
            drawn = self._pictures(outcome)
        except Exception:  # A verdict must be shown even for an image too strange to draw.
            _log.exception("slate %d cannot be drawn", outcome.slate_number)
            drawn = {}
        return self._render("parts/slate", outcome=outcome, reason=why, **drawn)

    def _pictures(self, outcome: Outcome) -> dict[str, bytes]:
        if outcome.image is None or not outcome.image.pixels.size:
            return {}
        drawn = {"whole": pictures.overview(outcome.image, outcome.inspection)}
        if outcome.told is not Verdict.PASS:
            worst = next(iter(outcome.inspection.defects), None)
            closeup = pictures.closeup(outcome.image, worst)
            self._studio.keep((outcome.slate_number, "crop"), closeup)
            drawn["closeup"] = closeup if worst else b""
        return drawn

    def _count(self) -> dict[str, str]:
        moment = now()
        shift = self._station.config.shifts.at(moment)
        with self._station.sessions() as session:
            counts = queries.production_counts(session, shift.start, shift.end)
            passes = queries.recent_passes(session, shift.start, shift.end, TREND_SLATES)
            rate = queries.slates_per_minute(session, moment)
            rejects = queries.last_rejects(session, LAST_REJECTS)
        return {
            "counts": self._render("parts/counts", shift=shift, counts=counts, rate=rate, trend=yield_trend(passes)),
            "rejects": self._render("parts/rejects", slates=rejects),
        }


def yield_trend(passes: list[bool]) -> Chart | None:
    """The yield of a moving window of slates, which is shorter at the start of a shift."""
    window = min(TREND_WINDOW, len(passes) // 2)
    if window < 5:
        return None
    totals = np.concatenate([[0], np.cumsum(passes)])
    ends = np.linspace(window, len(passes), min(_TREND_POINTS, len(passes) - window + 1)).round().astype(int)
    percents = 100 * (totals[ends] - totals[ends - window]) / window
    low = next(floor for floor in (90, 80, 60, 0) if percents.min() >= floor)
    up = tuple(f"{value} %" for value in (100, (100 + low) // 2, low))
    return Chart(line_path(percents.tolist(), low, 100), up, (f"{len(passes) - window:,} slates ago", "now"))
