"""CIEDE2000, and the reference colours of a box (Fondón, Serrano and Acha, eq. 3-5)."""

import itertools
import math
from collections.abc import Callable

import cv2
import numpy as np

from inspection.vision.ctex.arrays import spread_sample
from inspection.vision.ctex.palette import histogram_peaks
from inspection.vision.kernels import kernel, over_rows

_SAMPLES = 200  # Dunn's index is quadratic in them.
_MOST_COLOURS = 4
_JUST_NOTICEABLE = 2.3
_MOVES = np.array(sorted(itertools.product((0, -1, 1), repeat=3), key=np.count_nonzero)[:7])  # Stay, or along an axis.


def to_lab(picture: np.ndarray) -> np.ndarray:
    """Return float32 L*a*b* (rows, columns, 3) for a mono or sRGB picture of uint8."""
    rgb = picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    return cv2.cvtColor(rgb * np.float32(1 / 255), cv2.COLOR_RGB2Lab)


def ciede2000(colours: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Return the difference of each L*a*b* colour in `colours` (n, 3) from each in `references` (k, 3), as (n, k)."""
    colours, references = (np.array(lab, np.float64, order="C").reshape(-1, 3) for lab in (colours, references))
    differences = np.empty((len(colours), len(references)))
    over_rows(_differences, len(colours), colours, references, differences, band=16384)
    return differences


def reference_colours(colours: np.ndarray) -> np.ndarray:
    """Return the (k, 3) centroids of L*a*b* `colours` (n, 3) under CIEDE2000, with k chosen by Dunn's index.

    The index needs two clusters, so colours that are hardly told from their centroid count as one.
    """
    colours = colours[spread_sample(len(colours), _SAMPLES)].astype(np.float64)
    single = _centroid(colours, colours.mean(axis=0))[None]
    if np.quantile(ciede2000(colours, single), 0.9) < _JUST_NOTICEABLE:
        return single
    return best_clustering(ciede2000(colours, colours), lambda count: _k_means(colours, count), _MOST_COLOURS)


def best_clustering(
    distances: np.ndarray, cluster: Callable[[int], tuple[np.ndarray, np.ndarray]], most: int
) -> np.ndarray:
    """Return the centres from `cluster(k)`, for k from 2 to `most`, whose labels have the highest Dunn's index."""
    trials = [cluster(count) for count in range(2, most + 1)]
    return max(trials, key=lambda trial: dunn_index(distances, trial[1]))[0]


def dunn_index(distances: np.ndarray, labels: np.ndarray) -> float:
    """Return the least distance between two clusters over the greatest within one; 0 for a single cluster."""
    together = labels[:, None] == labels
    return 0.0 if together.all() else float(distances[~together].min() / max(distances[together].max(), 1e-9))


def _k_means(colours: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    centres = histogram_peaks(colours, count).astype(np.float64)
    labels = ciede2000(colours, centres).argmin(axis=1)
    for _ in range(6):
        centres = np.array(
            [_centroid(colours[labels == k], colours[labels == k].mean(axis=0)) for k in np.unique(labels)]
        )
        before, labels = labels, ciede2000(colours, centres).argmin(axis=1)
        if np.array_equal(before, labels):
            break
    return centres, labels


def _centroid(colours: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Minimise eq. 3 by logarithmic search: move to the best neighbour, and halve the step when staying is best."""
    centre, step = start, 2.0
    while step >= 0.25:
        best = (ciede2000(colours, centre + step * _MOVES) ** 2).sum(axis=0).argmin()
        centre, step = centre + step * _MOVES[best], step if best else step / 2
    return centre


@kernel
def _differences(colours: np.ndarray, references: np.ndarray, out: np.ndarray, first: int, end: int) -> None:
    for row in range(first, end):
        for column in range(len(references)):
            out[row, column] = _difference(colours[row], references[column])


@kernel
def _saturation(chroma: float) -> float:
    return math.sqrt(chroma**7 / (chroma**7 + 25.0**7))


@kernel
def _difference(one: np.ndarray, other: np.ndarray) -> float:
    """CIEDE2000 with unit parametric factors, in Sharma, Wu and Dalal's steps. Angles are in radians."""
    degree, turn = math.pi / 180, 2 * math.pi
    stretch = (
        1.5 - _saturation((math.sqrt(one[1] ** 2 + one[2] ** 2) + math.sqrt(other[1] ** 2 + other[2] ** 2)) / 2) / 2
    )
    a1, b1, a2, b2 = stretch * one[1], one[2], stretch * other[1], other[2]
    chroma1, chroma2 = math.sqrt(a1 * a1 + b1 * b1), math.sqrt(a2 * a2 + b2 * b2)
    hue1, hue2 = math.atan2(b1, a1) % turn, math.atan2(b2, a2) % turn
    hue_gap, hue = hue2 - hue1, (hue1 + hue2) / 2
    if abs(hue_gap) > math.pi + 1e-12:  # Go the short way round. Opposite hues must not tip over by rounding.
        hue_gap, hue = hue_gap - math.copysign(turn, hue_gap), (hue + math.pi) % turn
    chroma, from_grey = (chroma1 + chroma2) / 2, ((one[0] + other[0]) / 2 - 50) ** 2
    hue_weight = (
        1
        - 0.17 * math.cos(hue - 30 * degree)
        + 0.24 * math.cos(2 * hue)
        + 0.32 * math.cos(3 * hue + 6 * degree)
        - 0.20 * math.cos(4 * hue - 63 * degree)
    )
    in_lightness = (other[0] - one[0]) / (1 + 0.015 * from_grey / math.sqrt(20 + from_grey))
    in_chroma = (chroma2 - chroma1) / (1 + 0.045 * chroma)
    in_hue = 2 * math.sqrt(chroma1 * chroma2) * math.sin(hue_gap / 2) / (1 + 0.015 * chroma * hue_weight)
    rotation = -2 * _saturation(chroma) * math.sin(60 * degree * math.exp(-(((hue / degree - 275) / 25) ** 2)))
    return math.sqrt(in_lightness**2 + in_chroma**2 + in_hue**2 + rotation * in_chroma * in_hue)
