"""Adaptive merging of neighbouring regions (Whelan and Ghita, eq. 14 and 16-18).

A region is one int32 row of counts: its texture histogram, then its colour histogram.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from inspection.vision.ctex.histograms import pool
from inspection.vision.ctex.settings import Settings
from inspection.vision.kernels import kernel

# Neighbouring pixels share their 3 x 3 surroundings, and diffusion binds their colours: about this many of them
# make one independent sample.
_PIXELS_A_TEXTURE_SAMPLE = 1.5
_PIXELS_A_COLOUR_SAMPLE = 3.0
_ADAPTIVE = -1.0


class Metric(NamedTuple):
    """How rows of counts are compared."""

    texture_bins: int
    colour_weight: float
    """w2 of eq. 16, or negative for eq. 18."""
    allowance: float
    """1 to discount the distance that sampling alone would give, 0 not to."""

    @classmethod
    def of(cls, settings: Settings, texture_bins: int) -> "Metric":
        """Return the metric that `settings` ask for."""
        weight = {"both": _ADAPTIVE, "colour": 1.0, "texture": 0.0}[settings.cues]
        return cls(texture_bins, weight, 0.0 if settings.published else 1.0)


def importance(counts: np.ndarray, pairs: np.ndarray, metric: Metric) -> np.ndarray:
    """Return the merging importance (eq. 16) of each of `pairs` (n, 2) of rows. Under 0, chance explains it all."""
    distances = np.empty(len(pairs), float32)
    _importances(counts, np.ascontiguousarray(pairs, np.intp), metric, distances)
    return distances


def neighbours(labels: np.ndarray) -> np.ndarray:
    """Return each pair of different labels that share a side, once, as (n, 2). Negative labels have no neighbours."""
    across, down = labels[:, :-1] != labels[:, 1:], labels[:-1] != labels[1:]
    first = np.concatenate([labels[:, :-1][across], labels[:-1][down]])
    second = np.concatenate([labels[:, 1:][across], labels[1:][down]])
    return _distinct(first, second)[0]


def merge(counts: np.ndarray, pairs: np.ndarray, metric: Metric, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Merge the most alike of neighbouring `pairs` first; return each row's new number, and the merged counts.

    As published, every distance is brought up to date after each merge, which takes quadratic time. Otherwise a round
    takes the closest third of the pairs, and checks each again just before merging it.
    """
    totals, parents = counts.copy(), np.arange(len(counts))
    to_go = len(counts) - (settings.regions or 1)
    threshold = settings.merge_threshold if settings.regions is None else np.inf
    distances = importance(totals, pairs, metric)
    while len(pairs) and to_go > 0:
        order = np.argsort(distances, kind="stable")[: 1 if settings.published else 1 + len(pairs) // 3]
        if distances[order[0]] > threshold:
            break
        # Pairs that only chance tells apart have no order worth keeping.
        limit = min(threshold, max(float(distances[order[-1]]), 0.0))
        order = order if limit > 0 or settings.published else np.flatnonzero(distances <= 0)
        changed = np.zeros(len(counts), np.bool_)
        to_go -= _join(totals, parents, changed, pairs[order], metric, limit + 1e-5, to_go)
        pairs, kept = _distinct(parents[pairs[:, 0]], parents[pairs[:, 1]])
        distances, stale = distances[kept], changed[pairs[:, 0]] | changed[pairs[:, 1]]
        distances[stale] = importance(totals, pairs[stale], metric)
    owners = (np.cumsum(parents == np.arange(len(parents))) - 1)[parents]
    return owners, pool(counts, owners)


def _distinct(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct pairs of different, non-negative labels, and where each was first seen."""
    low, high = np.minimum(first, second).astype(np.int64), np.maximum(first, second)
    proper = np.flatnonzero((low != high) & (low >= 0))
    kept = proper[np.unique((low << 32 | high)[proper], return_index=True)[1]]
    return np.column_stack([low[kept], high[kept]]), kept


@kernel
def _mks(one: np.ndarray, other: np.ndarray, pixels_a_sample: float) -> tuple[float, float]:
    """Return the L1 distance of eq. 14 less its sampling bias, and the mean share of the fullest bins (eq. 17-18)."""
    size = other_size = fullest = other_fullest = np.int32(0)
    for index in range(len(one)):
        size, other_size = np.int32(size + one[index]), np.int32(other_size + other[index])
        fullest, other_fullest = max(fullest, one[index]), max(other_fullest, other[index])
    each, other_each = float32(1 / max(int(size), 1)), float32(1 / max(int(other_size), 1))
    both = float32(1 / max(int(size + other_size), 1))
    distance = spread = float32(0)
    for index in range(len(one)):
        distance += abs(float32(one[index]) * each - float32(other[index]) * other_each)
        share = (float32(one[index]) + float32(other[index])) * both
        spread += np.sqrt(share * abs(float32(1) - share))
    # Two samples of one distribution differ in each bin by a near-normal error, whose mean size is 0.8 deviations.
    bias = min(0.8 * spread * np.sqrt(pixels_a_sample * (each + other_each)), 1.8)
    return float(2 * (distance - bias) / (2 - bias)), float(fullest * each + other_fullest * other_each) / 2


@kernel
def _importance(one: np.ndarray, other: np.ndarray, metric: Metric) -> float:
    bins, weight, allowance = metric
    texture, _ = _mks(one[:bins], other[:bins], allowance * _PIXELS_A_TEXTURE_SAMPLE)
    colour, uniformity = _mks(one[bins:], other[bins:], allowance * _PIXELS_A_COLOUR_SAMPLE)
    weight = uniformity if weight < 0 else weight
    return (1 - weight) * texture + weight * colour


@kernel
def _importances(counts: np.ndarray, pairs: np.ndarray, metric: Metric, out: np.ndarray) -> None:
    for pair in range(len(pairs)):
        out[pair] = _importance(counts[pairs[pair, 0]], counts[pairs[pair, 1]], metric)


@kernel
def _join(
    counts: np.ndarray,
    parents: np.ndarray,
    changed: np.ndarray,
    pairs: np.ndarray,
    metric: Metric,
    limit: float,
    most: int,
) -> int:
    """Merge up to `most` of `pairs` that are still within `limit`; leave every row's parent pointing at its root."""
    joined = 0
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        while parents[one] != one or parents[other] != other:
            one, other = parents[one], parents[other]
        if one != other and joined < most and _importance(counts[one], counts[other], metric) <= limit:
            one, other = min(one, other), max(one, other)
            for index in range(counts.shape[1]):
                counts[one, index] += counts[other, index]
            parents[other], changed[one] = one, True
            joined += 1
    for row in range(len(parents)):  # A parent comes before its children, so one sweep is enough.
        parents[row] = parents[parents[row]]
    return joined
