"""What a run of slates says about the rig and about the process."""

from collections import deque
from statistics import median

import numpy as np

from acquisition.image import Image
from grading.verdict import Defect, Inspection, Verdict
from inspection.line.conditions import Conditions
from inspection.line.config import Health
from inspection.line.light import BLIND_S, LightMeter, clipped_share
from inspection.line.plc.registers import Alarm, Fault
from inspection.recipe import Recipe

_IN_A_ROW = 3
_LANE_WIDTH = 0.03  # Of the slate's.
_DRIFT_SLATES = 30
_WHOLE_SLATE = ("size", "shade")


class Watch:
    """Raises and ends the conditions that slates show. Each recipe that goes into use gets a new one."""

    def __init__(self, recipe: Recipe, health: Health, conditions: Conditions) -> None:
        self.light = LightMeter(recipe, health, conditions)
        self._recipe, self._health, self._conditions = recipe, health, conditions
        self._runs = dict.fromkeys((Fault.SATURATION, Fault.BLUR), 0)
        self._rejects = 0
        self._defects: deque[list[Defect]] = deque(maxlen=10)
        self._shades: deque[float] = deque(maxlen=_DRIFT_SLATES)

    def see_picture(self, image: Image, inspection: Inspection) -> None:
        """Look for blindness in a slate, before its verdict is told."""
        if image.faults:
            return
        passes = inspection.verdict is Verdict.PASS
        clipped = clipped_share(image, self._recipe)
        message = f"{clipped:.0%} of the picture is saturated; shorten the exposure or shield the glare"
        self._blind(Fault.SATURATION, message, clipped > self._health.clipped_share and not passes, at_once=False)
        if (sharpness := inspection.measurements.get("sharpness")) is not None:
            message = f"the picture is blurred, at {sharpness:.0%} of its taught sharpness; clean and focus the lens"
            # Blur hides small defects, so even one blurred slate must not pass.
            self._blind(Fault.BLUR, message, sharpness < self._health.blur, at_once=passes)
        if inspection.verdict is not Verdict.UNINSPECTED:
            self._defects.append([defect for defect in inspection.defects if defect.kind not in _WHOLE_SLATE])
            self._conditions.set(Fault.STREAK, self._streak(), BLIND_S)

    def see_product(self, inspection: Inspection) -> None:
        """Look for trouble in the process, in a production slate that the station could see."""
        self._rejects = 0 if inspection.verdict is Verdict.PASS else self._rejects + 1
        run = self._rejects >= self._health.reject_run
        self._conditions.set(Alarm.REJECT_RUN, f"{self._rejects} slates in a row were rejected" if run else None)
        self._conditions.set(Alarm.LANE, self._lane())
        if (shade := inspection.measurements.get("shade")) is not None:
            self._shades.append(shade / (self.light.lamp or 1.0))
            self._paint_drift()

    def _blind(self, fault: Fault, message: str, shown: bool, *, at_once: bool) -> None:
        self._runs[fault] = (_IN_A_ROW if at_once else self._runs[fault] + 1) if shown else 0
        self._conditions.set(fault, message if self._runs[fault] >= _IN_A_ROW else None, BLIND_S)

    def _streak(self) -> str | None:
        """Dirt on the lens marks the same columns of every slate and of the belt; a scraper leaves the belt alone."""
        if len(self._defects) < _IN_A_ROW or self.light.streaks is None:
            return None
        columns = self.light.streaks.copy()
        for defects in list(self._defects)[-_IN_A_ROW:]:
            marked = np.zeros_like(columns)
            for defect in defects:
                marked[max(defect.x, 0) : defect.x + defect.width] = True
            columns &= marked
        return f"a fixed streak at column {columns.argmax()}; clean the lens and its window" if columns.any() else None

    def _lane(self) -> str | None:
        # The worst few only: a slate that is speckled all over is in every lane.
        slates = [[defect.across for defect in defects[:3]] for defects in self._defects]
        for centre in (across for slate in slates for across in slate):
            count = sum(any(abs(across - centre) <= _LANE_WIDTH / 2 for across in slate) for slate in slates)
            if count >= self._health.lane_slates:
                return f"{count} of the last {len(slates)} slates have a defect {centre:.0%} of the way across"
        return None

    def _paint_drift(self) -> None:
        drift = median(self._shades) - 1
        if len(self._shades) == _DRIFT_SLATES and abs(drift) > self._health.paint_drift:
            way = "lighter" if drift > 0 else "darker"
            message = f"the paint is {abs(drift):.0%} {way} than was taught, and the lamp is not the cause"
            self._conditions.set(Alarm.PAINT_DRIFT, message)
        elif abs(drift) < 0.8 * self._health.paint_drift:
            self._conditions.clear(Alarm.PAINT_DRIFT)
