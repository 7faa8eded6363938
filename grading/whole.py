"""A whole slate's shade, colour and grain, against prediction intervals from the references.

Each has one sample a reference, and a slate that is wrong all over shows nothing to local evidence.
"""

from dataclasses import dataclass

import numpy as np

from grading.limits import Limits

BUDGET = 0.0004
"""The share of good slates that each measure may reject."""

_MEASURES = {
    # name: (the defect's kind, the least tolerance). The references may all be of one paint batch, so each
    # tolerance is wide enough for another: 15 % in shade, 9 % in colour and a quarter in grain.
    "shade": ("shade", 0.15),
    "warmth": ("shade", 0.09),
    "green": ("shade", 0.09),
    "bow": ("shade", 0.3),
    "fine grain": ("texture", 0.22),
    "grain": ("texture", 0.22),
    "coarse grain": ("texture", 0.22),
    "coarseness": ("texture", 0.12),
}
NAMES = tuple(_MEASURES)
KINDS, _LEAST = zip(*_MEASURES.values(), strict=True)


@dataclass(frozen=True, eq=False)
class Appearance:
    """What is usual, for each of NAMES. All are logs or ratios."""

    centre: np.ndarray
    tolerance: np.ndarray

    def scores(self, measures: np.ndarray, limits: Limits) -> np.ndarray:
        """Each measure's distance from the centre, where 1 is its tolerance."""
        scores = np.abs(measures - self.centre) / self.tolerance
        if limits.shade_tolerance_percent is not None:
            scores[0] = 100 * abs(np.expm1(measures[0] - self.centre[0])) / limits.shade_tolerance_percent
        return scores

    def ratios(self, measures: np.ndarray) -> dict[str, float]:
        """Shade, grain and sharpness as ratios to the usual."""
        logs = dict(zip(NAMES, (measures - self.centre).tolist(), strict=True))
        chosen = {"shade": logs["shade"], "grain": logs["grain"], "sharpness": -logs["coarseness"]}
        return {name: float(np.exp(value)) for name, value in chosen.items()}


def measures_of(shade: float, tint: tuple[float, ...], bow: float, grain: np.ndarray) -> np.ndarray:
    """One slate's measures, in the order of NAMES. `tint` is empty for mono; `grain` is fine to coarse."""
    return np.array([shade, *(tint or (0, 0)), bow, *grain, grain[-1] - grain[0]])


def learn_appearance(measures: np.ndarray) -> Appearance:
    """Fit Student's prediction intervals to (references, measures)."""
    from scipy.special import stdtrit  # Slow to import, and only teaching needs it.

    count = len(measures)
    reach = stdtrit(count - 1, 1 - BUDGET / 2) * np.sqrt(1 + 1 / count) * measures.std(axis=0, ddof=1)
    # Real surfaces have longer tails than Student's, and the farthest reference is the only sign of it.
    reach = np.maximum(reach, 2 * np.abs(measures - measures.mean(axis=0)).max(axis=0))
    return Appearance(measures.mean(axis=0), np.maximum(reach, _LEAST))


def odd_ones(measures: np.ndarray, most: int) -> dict[int, str]:
    """The references that lie outside the interval of the rest, with the measure at fault.

    The farthest are set aside together before any is judged, so that two wrong slates cannot vouch for each other.
    """
    apart = np.abs(measures - np.median(measures, axis=0))
    distance = (apart / np.maximum(6 * np.median(apart, axis=0), _LEAST)).max(axis=1)
    order = np.argsort(-distance, kind="stable")
    for count in range(most, 0, -1):
        rest = learn_appearance(measures[order[count:]])
        scores = np.array([rest.scores(measures[index], Limits()) for index in order[:count]])
        if (scores.max(axis=1) > 1).all():
            return {int(index): NAMES[row.argmax()] for index, row in zip(order, scores, strict=False)}
    return {}
