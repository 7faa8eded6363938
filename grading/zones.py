"""Which surface limits hold where along a slate."""

from collections.abc import Sequence

import numpy as np

from grading.limits import Limits, Zone


def limits_along(limits: Limits, length: float, rows: int, tail_first: Sequence[bool]) -> tuple[np.ndarray, np.ndarray]:
    """The sensitivity and the smallest defect for each of `rows` equal bands, from the leading end.

    `tail_first` lists the ways round that the slate may be lying. A band gets the strictest limits of any zone that
    it overlaps, either way round; where no zone covers all of it, the slate's own limits count too.
    """
    if not limits.zones:
        return np.full(rows, limits.sensitivity), np.full(rows, limits.smallest_defect_mm2)
    # Between neighbouring cuts the limits are constant.
    marks = [mark for zone in limits.zones for mark in (zone.from_mm, zone.to_mm) if mark < length]
    cuts = np.unique([*np.linspace(0, length, rows + 1), *marks])
    middles = (cuts[:-1] + cuts[1:]) / 2
    sensitivity, smallest = np.zeros(rows), np.full(rows, np.inf)
    for middle in middles:
        row = min(int(middle / length * rows), rows - 1)
        here: list[Zone | Limits] = [zone for zone in limits.zones if zone.from_mm <= middle < zone.to_mm]
        for holder in here or [limits]:
            sensitivity[row] = max(sensitivity[row], holder.sensitivity or limits.sensitivity)
            smallest[row] = min(smallest[row], holder.smallest_defect_mm2 or limits.smallest_defect_mm2)
    ways = [np.s_[:] if is_first else np.s_[::-1] for is_first in tail_first]
    return np.max([sensitivity[way] for way in ways], axis=0), np.min([smallest[way] for way in ways], axis=0)
