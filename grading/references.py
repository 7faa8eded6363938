"""What the evidence is like on good slates, and how far a slate's own lies from that.

Evidence is an array of (channels, rows, columns): the strongest response of each filter in each box of a grid.
Channels come in pairs, the negative and the positive response of one filter. Boxes along the borders see edges and
bevels, so each part of the face has distributions of its own.
"""

from dataclasses import dataclass

import numpy as np

PARTS = ("face", "ends", "sides", "corners")
BLOCKS = 8

_AT_NO_SCORE = 8.0  # Evidence this many spreads under the usual peak scores 0, so that a good slate has about 0.75.
_MOST_ALLOWANCE = 0.15  # A large defect raises the typical response too, and must not excuse itself.


@dataclass(frozen=True, eq=False)
class Summary:
    """All that a verdict needs of one slate's evidence."""

    peaks: np.ndarray
    """(parts, channels): the strongest response in each part; NaN where a small picture has no such part."""

    typical: np.ndarray
    """(channels,): the log of a box's usual response, which follows the strength of this slate's grain."""


@dataclass(frozen=True, eq=False)
class References:
    """The distribution of each channel's peak on good slates."""

    typical: np.ndarray
    """(channels,): the references' own."""

    following: np.ndarray
    """(channels,): how far peaks rise with `typical`, from 0 for not at all to 1 for in proportion."""

    centre: np.ndarray
    """(parts, channels): the usual peak, once `steadied`."""

    spread: np.ndarray
    """(parts, channels): how much it varies."""

    threshold: float
    """How many spreads above its centre a peak scores 1."""

    def steadied(
        self, responses: np.ndarray, typical: np.ndarray, channels: np.ndarray | slice = np.s_[:]
    ) -> np.ndarray:
        """Responses (..., channels) with the slate's grain allowed for, as roots, which tame real surfaces' tails."""
        allowance = (self.following * (self.typical - typical)).clip(-_MOST_ALLOWANCE, _MOST_ALLOWANCE)[channels]
        return np.copysign(np.sqrt(np.abs(responses)), responses) * np.exp(allowance / 2).astype(responses.dtype)

    def excess(self, summary: Summary) -> np.ndarray:
        """(parts, channels): how many spreads each peak lies above its centre."""
        excess = (self.steadied(summary.peaks, summary.typical) - self.centre) / self.spread
        return np.where(np.isnan(summary.peaks), -np.inf, excess)

    def score(self, excess: np.ndarray) -> np.ndarray:
        """An excess as a score: 1 at the threshold, and about in proportion to the response."""
        return np.maximum(excess + _AT_NO_SCORE, 0) / (self.threshold + _AT_NO_SCORE)

    def box_scores(self, responses: np.ndarray, summary: Summary, channels: np.ndarray) -> np.ndarray:
        """Score (len(channels), rows, columns) of responses, as (rows, columns, len(channels))."""
        parts = np.empty(responses.shape[1:], np.intp)
        for part, where in enumerate(_parts(parts.shape)):
            parts[where] = part
        centre, spread = (table[:, channels].astype(np.float32).take(parts, 0) for table in (self.centre, self.spread))
        by_box = np.ascontiguousarray(responses.transpose(1, 2, 0))
        return self.score((self.steadied(by_box, summary.typical, channels) - centre) / spread)


def summarise(boxes: np.ndarray) -> Summary:
    """Reduce one slate's evidence. Raises FloatingPointError if any of it is not a number."""
    typical = np.abs(boxes).reshape(len(boxes) // 2, -1).mean(axis=1).astype(float)
    if not np.isfinite(typical).all():
        raise FloatingPointError("the evidence holds values that are not numbers")
    peaks = np.full((len(PARTS), len(boxes)), np.nan)
    by_box = np.ascontiguousarray(boxes.transpose(1, 2, 0))  # numpy reduces a short last axis slowly.
    for part, where in enumerate(_parts(boxes.shape[1:])):
        if by_box[where].size:
            peaks[part] = by_box[where].max(axis=(0, 1))
    return Summary(peaks, np.log(typical + 1e-6).repeat(2))


def block_peaks(boxes: np.ndarray) -> np.ndarray:
    """(parts, BLOCKS, channels): the peaks of stretches of each part, NaN where it has fewer.

    They show the tail of the distribution far better than one peak a slate does.
    """
    peaks = np.full((len(PARTS), BLOCKS, len(boxes)), np.nan, np.float32)
    for part, (rows, columns) in enumerate(_parts(boxes.shape[1:])):
        run = boxes[:, rows, columns]
        run = (run.transpose(0, 2, 1) if PARTS[part] == "sides" else run).reshape(len(boxes), -1)
        count = min(BLOCKS, max(run.shape[1] // 3, min(4, run.shape[1])))
        if count:
            peaks[part, :count] = np.maximum.reduceat(run, np.arange(count) * run.shape[1] // count, axis=1).T
    return peaks


def _parts(shape: tuple[int, ...]) -> list[tuple[slice, slice]]:
    """The rows and columns of the boxes of each of PARTS."""
    inner = slice(1, -1)
    ends, sides = (slice(0, None, max(size - 1, 1)) for size in shape)
    return [(inner, inner), (ends, inner), (inner, sides), (ends, sides)]
