"""Watching the lamp and the lens, by the belt, which no change of paint affects."""

from collections import deque
from statistics import median

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from acquisition.image import Image
from inspection.examine import bits_of
from inspection.line.conditions import Conditions
from inspection.line.config import Health
from inspection.line.plc.registers import Alarm, Fault
from inspection.recipe import Recipe

BLIND_S = 30.0
"""A PLC may stop the belt for a fault, and then no picture comes to clear it. So it lapses, to be raised again by the
first picture that shows it, before that slate's verdict."""

_END_ROWS = 16
_UNLIT = 1 / 256  # Of full scale. Teaching records no belt as darker than half of this.
_CLIPPED = 0.98
_STREAK_DEPTH = 0.04
_STREAK_WIDEST_PX = 40


def _full_scale(image: Image, recipe: Recipe) -> int:
    return (1 << bits_of(image, recipe.bits)) - 1


def clipped_share(image: Image, recipe: Recipe) -> float:
    """The share of samples at full scale, leaving out columns where the belt was taught that bright."""
    clipped = image.pixels[::16, ::8] >= _CLIPPED * _full_scale(image, recipe)
    if recipe.belt_profile is not None and len(recipe.belt_profile) == image.pixels.shape[1]:
        clipped = clipped[:, recipe.belt_profile[::8] < 0.9]
    return float(clipped.mean()) if clipped.size else 0.0


def _belt_level(ratio: np.ndarray, belt_is_lighter: bool) -> tuple[float, float]:
    """From each column's level over the taught belt's: that of the columns that show belt, and their share."""
    # A slate hides most columns but never all, and moves the ratio one way only.
    level = float(np.percentile(ratio, 96 if belt_is_lighter else 4, method="nearest"))
    for _ in range(4):  # From the fringe of a mottled belt's levels to their middle.
        belt = np.abs(ratio - level) <= 0.15 * level + 1e-3
        level = float(np.percentile(ratio[belt], 50, method="nearest"))
    return level, float(belt.mean())


class LightMeter:
    """Compares the first and last rows of each frame with the belt that a recipe was taught on."""

    def __init__(self, recipe: Recipe, health: Health, conditions: Conditions) -> None:
        self.lamp: float | None = None
        """The light of late, as a ratio to what was taught."""
        self.streaks: np.ndarray | None = None
        """True for each column where the empty belt has of late been darker than beside it."""
        self._recipe, self._health, self._conditions = recipe, health, conditions
        self._levels: deque[float] = deque(maxlen=25)
        self._belt: np.ndarray | None = None

    def look(self, image: Image) -> None:
        """Raise or end the lamp's faults and its warning."""
        taught = self._recipe.belt_profile
        rows = np.concatenate([image.pixels[:_END_ROWS], image.pixels[-_END_ROWS:]])
        if image.faults or not rows.size or (taught is not None and len(taught) != rows.shape[1]):
            return
        grey = rows.mean(axis=0, dtype=np.float32).reshape(rows.shape[1], -1).mean(axis=1)
        grey /= _full_scale(image, self._recipe)
        if taught is None:  # With no belt in view, only darkness can be told from paint.
            level = float(np.median(grey)) / self._recipe.slate_level
            self._judge(level if level < self._health.lamp_dead else 1.0)
            return
        lit = taught > max(_UNLIT, 0.25 * np.median(taught))
        if lit.mean() < 0.5:  # A black background says nothing of the lamp.
            return
        ratio = grey / taught
        level, belt_share = _belt_level(ratio[lit], taught[len(taught) // 2] > self._recipe.slate_level)
        self._judge(level)
        if belt_share > 0.85 and level > self._health.lamp_dead:
            self._find_streaks(np.where(lit, ratio / level, 1))

    def _judge(self, level: float) -> None:
        self._levels.append(level)
        health, conditions = self._health, self._conditions
        present = median(list(self._levels)[-3:])  # One shadow is no fault.
        words = f"the belt is at {present:.0%} of its taught level"
        dead, dim = present < health.lamp_dead, health.lamp_dead <= present < health.lamp_dim
        if len(self._levels) >= 3:
            conditions.set(
                Fault.LAMP_DEAD, f"no light: {words}; check the lamp and lens cap" if dead else None, BLIND_S
            )
            conditions.set(Fault.LAMP_DIM, f"the lamp is dim: {words}; clean or replace it" if dim else None, BLIND_S)
        self.lamp = median(self._levels)
        if len(self._levels) >= 10 and self.lamp < health.lamp_fading and not (dead or dim):
            advice = "clean or replace it, or recalibrate the light"
            conditions.set(Alarm.LAMP_FADING, f"the lamp is fading: the belt is at {self.lamp:.0%}; {advice}")
        elif self.lamp > health.lamp_fading + 0.01:
            conditions.clear(Alarm.LAMP_FADING)

    def _find_streaks(self, ratio: np.ndarray) -> None:
        self._belt = ratio if self._belt is None else 0.7 * self._belt + 0.3 * ratio
        beside = median_filter(self._belt, 2 * _STREAK_WIDEST_PX + 1, mode="reflect")
        self.streaks = uniform_filter1d(self._belt, 3) < (1 - _STREAK_DEPTH) * beside
