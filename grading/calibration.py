"""Fitting the references' distributions, and setting the threshold on references held out of the fit."""

from dataclasses import dataclass, replace

import numpy as np

from grading.references import References, Summary

SURFACE_BUDGET = 0.002
"""The share of good slates that all the evidence on the surface may reject between it, on an even surface."""

UNEVEN_BUDGET = 0.02
"""The same where good slates have odd marks of their own. To pass all of those would pass most defects too."""

_GUMBEL = np.sqrt(6) / np.pi  # The scale of a maximum's exponential tail, over its standard deviation.
_EVEN_GRAIN = 0.68  # The tail of scores on simulated, even grain: the shortest that any surface is taken to have.
_EVEN_SPREAD = 0.04  # As a share of the usual peak: that of the greatest of many Gaussian responses, as a root.
_FOLDS = 30
_LEAST_SPREAD = 0.004  # As a share of the usual peak: references that agree exactly must not reject everything.
_USUAL_THRESHOLD = 8.0


@dataclass(frozen=True, eq=False)
class Sample:
    """The evidence on a number of references."""

    blocks: np.ndarray
    """(references, parts, blocks, channels), from `block_peaks`."""

    typical: np.ndarray
    """(references, channels), from their summaries."""

    def only(self, which: np.ndarray) -> "Sample":
        """The sample of some of the references."""
        return Sample(self.blocks[which], self.typical[which])

    def summary(self, index: int) -> Summary:
        """One reference's."""
        return Summary(np.fmax.reduce(self.blocks[index], axis=1), self.typical[index])


@dataclass(frozen=True, eq=False)
class Channels:
    """What calibration needs to know of each channel of evidence."""

    search: np.ndarray
    """A number shared by channels that differ only in direction or sign."""

    least: np.ndarray
    """The response under which a channel never fails a slate."""


def calibrate(sample: Sample, channels: Channels) -> tuple[References, tuple[float, float]]:
    """Return the references' distributions with their threshold, and an interval for the false-reject rate.

    The largest of n scores would reject one good slate in n + 1, so the threshold comes from an exponential tail
    fitted to the upper half of the held-out scores.
    """
    count = len(sample.blocks)
    folds = np.arange(count) % _FOLDS
    held_out = np.empty(count)
    for fold in np.unique(folds):
        fitted = _fit(sample.only(folds != fold), channels)
        for index in np.flatnonzero(folds == fold).tolist():
            held_out[index] = fitted.excess(sample.summary(index)).max()
    held_out[::-1].sort()
    top = count // 2
    start, seen = held_out[top], float(held_out[:top].mean() - held_out[top])
    threshold = start + max(_EVEN_GRAIN * np.log(0.5 / SURFACE_BUDGET), seen * np.log(0.5 / UNEVEN_BUDGET))

    # One-sided 95 % limits on both where the tail starts and how long it is.
    error = 1.65 / np.sqrt(top)
    shortest, longest = max(_EVEN_GRAIN / 1.2, seen / np.exp(error)), max(_EVEN_GRAIN * 1.2, seen * np.exp(error))
    low = 0.5 / np.exp(error / 2 + (threshold - start) / shortest)
    high = 0.5 * np.exp(error / 2 - (threshold - start) / longest)
    over = np.count_nonzero(held_out > threshold)
    high = max(high, (over + 2 * np.sqrt(over)) / count)
    return replace(_fit(sample, channels), threshold=float(threshold)), (float(low), float(high))


def outliers(sample: Sample, channels: Channels, most: int) -> list[int]:
    """The references that the others would clearly fail, at most `most` of them.

    A fit that a few defective references cannot sway names the suspects. They are set aside together, so that two
    with the same defect cannot vouch for each other.
    """
    everyone = np.arange(len(sample.blocks))
    robust = _fit(sample, channels, robust=True)
    excess = np.array([robust.excess(sample.summary(index)).max() for index in everyone.tolist()])
    middle = np.median(excess)
    beyond = middle + max(5 * _EVEN_GRAIN, 12 * np.median(np.abs(excess - middle)))
    suspects = [index for index in np.argsort(-excess)[:most].tolist() if excess[index] > beyond]
    if not suspects:
        return []
    rest, _ = calibrate(sample.only(~np.isin(everyone, suspects)), channels)
    return sorted(index for index in suspects if rest.excess(sample.summary(index)).max() > rest.threshold + 2)


def _fit(sample: Sample, channels: Channels, robust: bool = False) -> References:
    typical = np.median(sample.typical, axis=0)
    bare = References(typical, _following(sample, channels.search), np.zeros(0), np.zeros(0), _USUAL_THRESHOLD)
    blocks = np.array([bare.steadied(*reference) for reference in zip(sample.blocks, sample.typical, strict=True)])
    centre, spread = np.full((2, *blocks.shape[1::2]), np.nan)
    for part in range(len(centre)):
        known = ~np.isnan(blocks[:, part, :, 0])
        if known[:, 0].sum() >= 3:
            peaks = np.fmax.reduce(blocks[known[:, 0], part], axis=1)
            centre[part], spread[part] = (_robust_peak if robust else _peak)(peaks, blocks[:, part][known])
    # A part that the references were too small to have is held to the corners' limits, which every picture has.
    centre, spread = (np.where(np.isnan(table), table[-1], table) for table in (centre, spread))
    unseen = (np.sqrt(channels.least) - centre) / _USUAL_THRESHOLD
    return replace(
        bare, centre=centre, spread=np.maximum(np.maximum(spread, unseen), _LEAST_SPREAD * (np.abs(centre) + 0.1))
    )


def _peak(peaks: np.ndarray, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and spread of a slate's peak: from the blocks' tail, unless slates differ by clearly more."""
    centre = peaks.mean(axis=0)
    # Among hundreds of channels, some tails come out short by chance. On even grain, more blocks show that up.
    steadier = np.minimum(0.72 * _tail(blocks, 4 * len(peaks)), _EVEN_SPREAD * centre)
    return centre, np.maximum.reduce([_tail(blocks, len(peaks)), steadier, 0.8 * peaks.std(axis=0)])


def _tail(blocks: np.ndarray, count: int) -> np.ndarray:
    """A peak's standard deviation, from how far the highest `count` blocks lie above the next."""
    top = min(count, len(blocks) // 2)
    highest = -np.partition(-blocks, top, axis=0)[: top + 1]
    return (highest[:top].mean(axis=0) - highest[top]) / _GUMBEL


def _robust_peak(peaks: np.ndarray, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    near, far = len(peaks) // 3, min(2 * len(peaks), 2 * len(blocks) // 3)
    highest = -np.partition(-blocks, (near, far), axis=0)
    tail = (highest[near] - highest[far]) / np.log((far + 0.5) / (near + 0.5))
    lower, middle, upper = np.quantile(peaks, (0.25, 0.5, 0.75), axis=0)
    return middle, np.maximum(tail / _GUMBEL, 0.8 * (upper - lower))


def _following(sample: Sample, search: np.ndarray) -> np.ndarray:
    """The slope of log peak on log typical response, shared by the channels of a search."""
    face = np.fmax.reduce(sample.blocks[:, 0], axis=1)
    peaks = np.log(np.maximum(np.where(np.isnan(face), np.fmax.reduce(sample.blocks[:, -1], axis=1), face), 1e-4))
    typical = sample.typical - sample.typical.mean(axis=0)
    slopes = ((typical * (peaks - peaks.mean(axis=0))).sum(axis=0) / ((typical**2).sum(axis=0) + 1e-6)).clip(0, 1)
    return (np.bincount(search, slopes) / np.bincount(search))[search]
