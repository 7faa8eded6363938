"""Statistics for scoring verdicts against labels, and for charting a line's reject rate."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Rate:
    """So many events in so many independent trials, with exact (Clopper-Pearson) confidence limits."""

    count: int
    total: int

    def __post_init__(self) -> None:
        if not 0 <= self.count <= self.total:
            raise ValueError(f"{self.count} of {self.total} is not a rate")

    @property
    def value(self) -> float | None:
        """The observed share, or None with no trials."""
        return self.count / self.total if self.total else None

    @property
    def rest(self) -> "Rate":
        """The trials without the event."""
        return Rate(self.total - self.count, self.total)

    def upper(self, confidence: float = CONFIDENCE) -> float:
        """The one-sided upper limit."""
        if self.count == self.total:
            return 1.0
        return float(betaincinv(self.count + 1, self.total - self.count, confidence))

    def lower(self, confidence: float = CONFIDENCE) -> float:
        """The one-sided lower limit."""
        return 1.0 - self.rest.upper(confidence)

    def interval(self, confidence: float = CONFIDENCE) -> tuple[float, float]:
        """The two-sided interval, with equal tails."""
        each_side = (1 + confidence) / 2
        return self.lower(each_side), self.upper(each_side)


def trials_to_prove(rate: float, confidence: float = CONFIDENCE) -> int:
    """How many trials without one event show that the true rate is under `rate`."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-rate))


def count_over(scores: ArrayLike, thresholds: ArrayLike) -> np.ndarray:
    """For each threshold, how many scores are strictly over it, and so would fail."""
    ordered = np.sort(np.asarray(scores, dtype=float))
    return ordered.size - np.searchsorted(ordered, np.asarray(thresholds), side="right")


def auroc(good: ArrayLike, defective: ArrayLike) -> float | None:
    """The chance that a defective slate scores above a good one, ties counting half. None if either is empty."""
    if not np.size(good) or not np.size(defective):
        return None
    from sklearn.metrics import auc

    return float(auc(*roc(good, defective)))


def roc(good: ArrayLike, defective: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The shares of good and of defective slates that fail as the threshold falls, from (0, 0) to (1, 1)."""
    from sklearn.metrics import roc_curve  # Here, since importing it takes a second and most callers want only rates.

    return roc_curve(np.repeat([0, 1], [np.size(good), np.size(defective)]), np.append(good, defective))[:2]


def kappa(table: ArrayLike) -> float | None:
    """Cohen's kappa of a square table of counts. None where chance alone would give full agreement."""
    counts = np.asarray(table, dtype=float)
    total = counts.sum()
    by_chance = counts.sum(axis=0) @ counts.sum(axis=1)
    if by_chance == total**2:
        return None
    return float((total * np.trace(counts) - by_chance) / (total**2 - by_chance))


@dataclass(frozen=True)
class Overlap:
    """Pixels that were outlined, that are truly defective, and both."""

    outlined: int
    true: int
    both: int

    @classmethod
    def of(cls, outlined: np.ndarray, true: np.ndarray) -> "Overlap":
        """Compare two boolean masks of one shape."""
        return cls(int(np.count_nonzero(outlined)), int(np.count_nonzero(true)), int(np.count_nonzero(outlined & true)))

    @property
    def precision(self) -> float | None:
        """The share of the outlined pixels that are defective."""
        return self.both / self.outlined if self.outlined else None

    @property
    def recall(self) -> float | None:
        """The share of the defective pixels that were outlined."""
        return self.both / self.true if self.true else None


def p_chart(counts: ArrayLike, totals: ArrayLike) -> tuple[float, np.ndarray, np.ndarray]:
    """A Shewhart p-chart's centre line, and each subgroup's lower and upper three-sigma limits. Totals are over 0."""
    sizes = np.asarray(totals, dtype=float)
    centre = float(np.sum(np.asarray(counts)) / sizes.sum())
    reach = 3 * np.sqrt(centre * (1 - centre) / sizes)
    return centre, np.maximum(centre - reach, 0), np.minimum(centre + reach, 1)


@dataclass(frozen=True)
class Estimate:
    """A share, with two-sided confidence limits."""

    value: float | None
    low: float
    high: float


def share_among(part: Rate, part_size: int, rest: Rate, rest_size: int) -> Estimate | None:
    """Of all the events in two populations, the share that falls in the first, from a sample of each.

    With defective slates among the passes and among the fails, that is the line's miss rate. Each sample's exact
    limits are given half the risk, so the result holds with the usual confidence at least. None if a population
    has no sample.
    """
    if (part_size and not part.total) or (rest_size and not rest.total):
        return None

    def share(part_rate: float, rest_rate: float) -> float | None:
        events = part_size * part_rate + rest_size * rest_rate
        return part_size * part_rate / events if events else None

    (part_low, part_high), (rest_low, rest_high) = (rate.interval((1 + CONFIDENCE) / 2) for rate in (part, rest))
    low, high = share(part_low, rest_high), share(part_high, rest_low)
    return Estimate(share(part.value or 0, rest.value or 0), low or 0.0, 1.0 if high is None else high)
