"""The slow changes of lightness over a slate: bow and sheen, bands across the belt, and column gains."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander

from inspection.vision.errors import PictureError
from inspection.vision.kernels import kernel
from inspection.vision.placement import Placement
from inspection.vision.tone import BAND_PX, SEGMENT_PX, Tone

_DEGREE_ALONG, _DEGREE_ACROSS = 6, 4
_PX_A_DEGREE = 192  # A small picture gets a stiffer surface, which cannot bend to a defect.
_FADE = 1 - 1 / SEGMENT_PX
_FITTED_SQUARES = 1200  # Plenty for so few terms.


@dataclass(frozen=True, eq=False)
class Shading:
    """Log lightness. The smooth part at surface pixel (u, v) is `by_row[v] @ by_column[:, u]`."""

    by_row: np.ndarray
    by_column: np.ndarray

    bands: np.ndarray
    """The mean departure from the smooth part of each frame row."""

    columns: np.ndarray
    """The same for each frame column."""

    column_counts: np.ndarray
    """How many of the slate's pixels each column holds."""


def measure_shading(tone: Tone, place: Placement) -> Shading:
    """Fit a robust, low-order Legendre surface, and see what each row and column has left."""
    terms, squares = _fit_surface(tone.segments, place)
    by_row, by_column = _legendre(place.height, _DEGREE_ALONG) @ terms, _legendre(place.width, _DEGREE_ACROSS).T
    return Shading(by_row, by_column, _bands(tone.segments, squares), *_columns(tone, squares))


@lru_cache(maxsize=256)
def _legendre(count: int, degree: int) -> np.ndarray:
    return legvander(np.linspace(-1, 1, count), degree)


def _fit_surface(segments: np.ndarray, place: Placement) -> tuple[np.ndarray, np.ndarray]:
    """The surface's terms, and its value at each square of segments."""
    squares = _squares(segments[: len(segments) // SEGMENT_PX * SEGMENT_PX])
    y, x = (np.indices(squares.shape) + 0.5) * SEGMENT_PX
    at = (place.to_surface(np.stack([x, y], axis=-1)) / (place.width, place.height) * 2 - 1).clip(-1.02, 1.02)
    known = np.isfinite(squares)
    if not known.any():
        raise PictureError("the slate is too small in the frame to inspect")
    along = min(_DEGREE_ALONG, 1 + place.height // _PX_A_DEGREE, known.any(axis=1).sum() - 1)
    across = min(_DEGREE_ACROSS, 1 + place.width // _PX_A_DEGREE, known.any(axis=0).sum() - 1)
    i, j = np.array(
        [
            (i, j)
            for i in range(along + 1)
            for j in range(across + 1)
            if i * j == 0 or (max(i, j) < 3 and i + j <= min(along, across))
        ]
    ).T
    by_v, by_u = (legvander(at[..., axis].ravel(), degree).T for axis, degree in ((1, along), (0, across)))
    some = np.flatnonzero(known)[:: 1 + known.sum() // _FITTED_SQUARES]
    design, values = (by_v.take(some, axis=1)[i] * by_u.take(some, axis=1)[j]).T, squares.take(some)
    weights = np.ones(len(values))
    for _ in range(4):
        weighted = design.T * weights
        fitted = np.linalg.solve(weighted @ design + 1e-9 * np.eye(len(i)), weighted @ values)
        errors = np.abs(values - design @ fitted)
        weights = 1 / (1 + (errors / (3 * np.partition(errors, len(errors) // 2)[len(errors) // 2] + 1e-6)) ** 2)
    terms = np.zeros((_DEGREE_ALONG + 1, _DEGREE_ACROSS + 1))
    terms[i, j] = fitted
    smooth = (by_v * (terms[: along + 1, : across + 1] @ by_u)).sum(axis=0)
    return terms, smooth.reshape(squares.shape).astype(np.float32)


@kernel
def _squares(segments: np.ndarray) -> np.ndarray:
    """The mean of each SEGMENT_PX rows of segments, where at least half are on the slate; otherwise NaN."""
    squares = np.zeros((len(segments) // SEGMENT_PX, segments.shape[1]), np.float32)
    counts = np.zeros(squares.shape, np.float32)
    for y in range(len(segments)):
        for x in range(segments.shape[1]):
            known = segments[y, x] == segments[y, x]
            squares[y // SEGMENT_PX, x] += segments[y, x] if known else np.float32(0)
            counts[y // SEGMENT_PX, x] += np.float32(known)
    for y in range(len(squares)):
        for x in range(segments.shape[1]):
            squares[y, x] = squares[y, x] / counts[y, x] if 2 * counts[y, x] >= SEGMENT_PX else np.nan
    return squares


def _columns(tone: Tone, shading: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean departure from the shading of each frame column, and how many of the slate's pixels it holds."""
    bands, width = tone.column_sums.shape
    rows = np.minimum((np.arange(bands) * BAND_PX + BAND_PX // 2) // SEGMENT_PX, len(shading) - 1)
    middles = (shading[rows] + shading[np.maximum(rows - 1, 0)]) / 2
    middles = np.hstack([middles, middles[:, -1:]])  # For the columns past the last whole segment.
    expected = cv2.resize(middles, (middles.shape[1] * SEGMENT_PX, bands))[:, :width]
    counts = tone.column_counts.sum(axis=0)
    return (tone.column_sums - expected * tone.column_counts).sum(axis=0) / np.maximum(counts, 1), counts


@kernel
def _bands(segments: np.ndarray, shading: np.ndarray) -> np.ndarray:
    """The mean departure from the shading of each frame row."""
    bands, counts = np.zeros(len(segments)), np.zeros(len(segments))
    for y in range(len(segments)):
        place = (y + 0.5) / SEGMENT_PX - 0.5
        upper = max(min(int(place), len(shading) - 2), 0)
        above, below, part = shading[upper], shading[min(upper + 1, len(shading) - 1)], np.float32(place - upper)
        total = used = np.float32(0)
        for x in range(segments.shape[1]):
            departure = segments[y, x] - (above[x] + part * (below[x] - above[x]))
            known = departure == departure
            # A defect, or a hole, has no more say than strong mottling.
            total += min(max(departure, np.float32(-0.06)), np.float32(0.06)) if known else np.float32(0)
            used += np.float32(known)
        bands[y], counts[y] = total / (used + 1), used  # A short row, at a corner, says less.
    # The tip of a corner holds no whole segment. Its rows fade out from the last that does, since a step is a line.
    known_rows = np.flatnonzero(counts)
    for y in range(known_rows[0] - 1, -1, -1):
        bands[y] = _FADE * bands[y + 1]
    for y in range(known_rows[-1] + 1, len(bands)):
        bands[y] = _FADE * bands[y - 1]
    return bands
