"""The threads that keep open pages up to date. They do nothing for a page that nobody is watching."""

import logging
import threading
import time
from collections.abc import Callable

from inspection.display.banner import line_state
from inspection.display.broadcast import EVERY_PAGE, Broadcast
from inspection.display.live_parts import LiveParts
from inspection.display.setup_parts import SetupParts
from inspection.display.studio import Studio
from inspection.display.templating import Templates
from inspection.line.station import Station
from inspection.line.status import Outcome
from inspection.records.columns import now

BEAT_S = 0.25
MEASURE_EVERY_S = 0.5

_log = logging.getLogger(__name__)


class Feed:
    """Publishes the topics "live" and "setup", and the frame round every page.

    The line's thread only leaves its newest slate here, so a feed that falls behind skips slates. One thread draws
    verdicts and sends the beat, so whatever stops the first also stops the second, and every screen says so.
    """

    def __init__(self, station: Station, templates: Templates, studio: Studio) -> None:
        self._station, self._render = station, templates.render
        self._live, self._setup = LiveParts(station, templates, studio), SetupParts(station, templates)
        self._newest: tuple[Outcome, float] | None = None
        self._news, self._closing = threading.Event(), threading.Event()
        self.broadcast = Broadcast(on_join=self._news.set)
        station.subscribe(self._leave_slate)
        loops = ((self._beat, self._news, BEAT_S), (self._measure, threading.Event(), MEASURE_EVERY_S))
        self._wakes = [wake for _, wake, _ in loops]
        self._threads = [
            threading.Thread(target=self._repeat, args=loop, name="display", daemon=True) for loop in loops
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """End the streams and the threads."""
        self._closing.set()
        self.broadcast.close()
        for wake, thread in zip(self._wakes, self._threads, strict=True):
            wake.set()
            thread.join(5)

    def _leave_slate(self, outcome: Outcome) -> None:
        self._newest = (outcome, time.monotonic())
        self._news.set()

    def _repeat(self, step: Callable[[], None], wake: threading.Event, every_s: float) -> None:
        failing = False
        while not self._closing.is_set():
            wake.clear()
            try:
                step()
                failing = False
            except Exception:
                if not failing:
                    _log.exception("the display cannot be brought up to date")
                failing = True
            if not self._closing.is_set():
                wake.wait(every_s)

    def _beat(self) -> None:
        watched = self.broadcast.watched("live")
        if watched:
            self.broadcast.publish("live", self._live.verdict(self._newest))
        if self.broadcast.watched(EVERY_PAGE):
            self.broadcast.publish(EVERY_PAGE, self._frame())
        if watched:
            self.broadcast.publish("live", self._live.tallies())

    def _frame(self) -> dict[str, str]:
        status = self._station.status()
        state = line_state(status, time.monotonic())
        return {
            "state": self._render("parts/state", status=status, state=state),
            "clock": self._render("parts/clock", now=now()),
            "alarms": self._render("parts/alarms", conditions=status.conditions),
        }

    def _measure(self) -> None:
        if self.broadcast.watched("setup"):
            self.broadcast.publish("setup", self._setup.parts())
