"""The simulated conveyor and its camera, as a source of frames."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count

import numpy as np

from acquisition.image import Image
from acquisition.pacing import wait_until
from acquisition.simulator.defects import DEFECT_KINDS
from acquisition.simulator.loads import Load, scan
from acquisition.simulator.render import Truth, empty_belt
from acquisition.simulator.scenes import Scene
from acquisition.source import Feature, Frame

__all__ = ["Conveyor", "Load", "Sent"]

_GAP_ROWS = 128  # Of empty belt, before and again after each slate's frame.
_STOP_S = 0.5
_BOUNCE_S = 0.02
_MOST_SENT = 10_000


@dataclass(frozen=True)
class Sent:
    """A physical slate that has reached the camera."""

    number: int
    """From 0."""

    load: Load
    truth: Truth

    leading_edge_s: float
    """By the conveyor's clock."""


_Timed = tuple[float, Sent | Frame | None]
"""Seconds of belt time, and what happens then. None is a frame that is lost."""


class Conveyor:
    """Carries slates past a camera.

    `slates` is a count, None for no end, or a script. Unscripted, `defect_rate` of them have a defect. The camera
    gives strips of `strip_rows`, or with None a triggered frame a slate. Without `slates_per_s`, frames come as fast
    as they are read. With a `pool`, that many slates are rendered on opening and then go round again.
    `on_leading_edge` is the photo-eye: it is called from `read`, before the frame that shows the slate.
    """

    def __init__(
        self,
        scene: Scene,
        *,
        slates: int | Sequence[Load] | None = None,
        seed: int = 0,
        defect_rate: float = 0.1,
        strip_rows: int | None = 256,
        slates_per_s: float | None = None,
        pool: int = 0,
        on_leading_edge: Callable[[Sent], None] | None = None,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.sent: list[Sent] = []
        """The slates so far, or the last 10,000."""
        self._scene, self._seed, self._defect_rate, self._pool = scene, seed, defect_rate, pool
        self._script = slates if isinstance(slates, Sequence) else None
        self._total = len(slates) if isinstance(slates, Sequence) else slates
        self._strip_rows, self._paced, self._period_s = strip_rows, bool(slates_per_s), 1 / (slates_per_s or 1)
        self._on_leading_edge, self._clock, self._sleep = on_leading_edge, clock, sleep
        self._picture = lru_cache(2 * pool)(self._render)
        self._gap = lru_cache(4)(self._render_gap)
        self._timeline: Iterator[_Timed] = iter(())
        self._next: _Timed | None = None
        self._start_s, self._lost, self._number = 0.0, 0, 0

    def open(self) -> None:
        """Render the pool, then start the belt."""
        for index in range(self._pool if self._total is None else min(self._pool, self._total)):
            self._picture(index, self._load(index))
        self._timeline = self._strips(self._strip_rows) if self._strip_rows else self._triggered()
        self._next = next(self._timeline, None)  # Before the clock starts, since the first may compile kernels.
        self._start_s = self._clock()

    def read(self, timeout_s: float) -> Frame | None:
        """Return the next frame, or None if it is not due in time. Raises EOFError after the last."""
        deadline_s = self._clock() + timeout_s
        while True:
            self._next = self._next or next(self._timeline, None)
            if self._next is None:
                raise EOFError
            belt_s, event = self._next
            if self._paced and not wait_until(self._start_s + belt_s, deadline_s, self._clock, self._sleep):
                return None
            self._next = None
            if isinstance(event, Frame):
                lost, self._lost = self._lost, 0
                return Frame(event.image, self._clock(), lost, belt_s)
            if event is None:
                self._lost += 1
            else:
                self._announce(event)

    def configure(self, features: Sequence[Feature]) -> None:
        """The simulated camera has no features."""

    def close(self) -> None:
        """Stop the belt."""
        self._timeline, self._next = iter(()), None

    def _announce(self, slate: Sent) -> None:
        self.sent.append(replace(slate, number=self._number, leading_edge_s=self._clock()))
        self._number += 1
        del self.sent[:-_MOST_SENT]
        if self._on_leading_edge:
            self._on_leading_edge(self.sent[-1])

    def _load(self, index: int) -> Load:
        if self._script is not None:
            return self._script[index]
        rng = np.random.default_rng([self._seed, 5, index % self._pool if self._pool else index])
        return Load(DEFECT_KINDS[rng.integers(len(DEFECT_KINDS))] if rng.uniform() < self._defect_rate else None)

    def _render(self, index: int, load: Load) -> tuple[np.ndarray, Truth]:
        sample = scan(self._scene, (self._seed, 4, index), load)  # Streams 1 to 3 are those of `write_set`.
        return sample.image.pixels, sample.truth

    def _render_gap(self, lamp: float, lens_dirt: float) -> np.ndarray:
        return empty_belt(self._scene, _GAP_ROWS, (self._seed, 6), lamp=lamp, lens_dirt=lens_dirt).pixels

    def _passes(self) -> Iterator[tuple[Load, np.ndarray, np.ndarray, list[_Timed]]]:
        """Yield each load, its picture, the time of each row of that and its two gaps, and its leading edges."""
        start_s = 0.0
        for index in count() if self._total is None else range(self._total):
            load = self._load(index)
            pixels, truth = self._picture(index % self._pool if self._pool else index, load)
            rows = len(pixels) + 2 * _GAP_ROWS
            times_s = start_s + np.arange(1, rows + 1) * self._period_s / rows
            if load.mishap == "stop":  # The encoder stops the lines with the belt.
                times_s[rows // 2 :] += _STOP_S
            first_rows = truth.corners_px[:, 1].reshape(-1, 4).min(axis=1).clip(0).astype(int)
            yield load, pixels, times_s, [(times_s[_GAP_ROWS + row], Sent(0, load, truth, 0)) for row in first_rows]
            start_s = times_s[-1]

    def _frame(self, pixels: np.ndarray) -> Frame:
        return Frame(Image(pixels, self._scene.rig.bits), 0)

    def _triggered(self) -> Iterator[_Timed]:
        for load, pixels, times_s, edges in self._passes():
            yield from edges
            end_s = float(times_s[-_GAP_ROWS])
            yield end_s, None if load.mishap == "lost_frame" else self._frame(pixels)
            if load.mishap == "double_trigger":
                yield end_s + _BOUNCE_S, self._frame(pixels)

    def _strips(self, height: int) -> Iterator[_Timed]:
        first = self._load(0) if self._total != 0 else Load()
        gap = self._gap(first.lamp, first.lens_dirt)
        yield 0.0, self._frame(_repeated(gap, height))  # A station with no recipe measures the belt from this.
        rest, end_s = gap[:0], 0.0
        for load, pixels, times_s, events in self._passes():
            gap = self._gap(load.lamp, load.lens_dirt)
            belt, carried = np.concatenate([rest, gap, pixels, gap]), len(rest)
            whole = len(belt) // height
            lost = min((carried + len(times_s) // 2) // height, whole - 1) if load.mishap == "lost_frame" else None
            for number in range(whole):
                strip = belt[number * height : (number + 1) * height]
                due_s = float(times_s[(number + 1) * height - 1 - carried])
                events.append((due_s, None if number == lost else self._frame(strip)))
            yield from sorted(events, key=lambda event: event[0])
            rest, end_s = belt[whole * height :], float(times_s[-1])
        if len(rest):
            yield end_s, self._frame(np.concatenate([rest, _repeated(gap, height - len(rest))]))


def _repeated(gap: np.ndarray, rows: int) -> np.ndarray:
    return gap[np.arange(rows) % len(gap)]
