"""Colour labels by K-means, started from the peaks of a quantised histogram (Whelan and Ghita, eq. 13)."""

import cv2
import numpy as np
from numpy import float32, uint8

from inspection.vision.ctex.arrays import checked, output, spread_sample
from inspection.vision.kernels import kernel, over_rows

_SAMPLES = 50_000
_UNROLLED = 10


def histogram_peaks(samples: np.ndarray, count: int) -> np.ndarray:
    """Return the mean colours of the `count` fullest cells of a coarse histogram of `samples` (n, channels).

    The cells divide the range that the samples occupy, 8 to an axis, or more where one axis must give every peak.
    Fewer come back when fewer cells are occupied.
    """
    levels = 8 if samples.shape[1] > 1 else 2 * count
    low, high = np.quantile(samples, [0.005, 0.995], axis=0)
    while True:
        steps = np.clip((samples - low) * (levels / np.maximum(high - low, 1e-6)), 0, levels - 1).astype(np.intp)
        cells = np.ravel_multi_index(tuple(steps.T), (levels,) * samples.shape[1])
        filled = np.bincount(cells)
        # A grey picture in three channels fills only the diagonal, and needs finer cells.
        if np.count_nonzero(filled) >= count or levels >= 32:
            break
        levels *= 2
    fullest = np.argsort(-filled, kind="stable")[: min(count, np.count_nonzero(filled))]
    return np.array([samples[cells == cell].mean(axis=0) for cell in fullest], float32)


def k_means(samples: np.ndarray, start: np.ndarray, rounds: int = 30) -> tuple[np.ndarray, np.ndarray]:
    """Run Lloyd's algorithm on `samples` (n, features) from the centres `start`; return the centres and n labels.

    It runs on one thread in a fixed order, so the result never varies. A centre that loses all its samples stays put.
    """
    centres = np.array(start, float32, order="C")
    labels = np.zeros(len(samples), np.int32)
    _k_means(np.array(samples.T, float32, order="C"), centres, labels, rounds)
    return centres, labels


def learn_palette(samples: np.ndarray, colours: int = 10) -> np.ndarray:
    """Return float32 centres (colours, channels) for pixel `samples` (n, channels), in order of the first channel.

    There are fewer than `colours` when the samples hold fewer distinct ones.
    """
    if samples.ndim != 2 or samples.size == 0 or not 1 <= colours <= 256:
        raise ValueError(f"expected samples of (n, channels) and 1 to 256 colours, not {samples.shape} and {colours}")
    samples = samples[spread_sample(len(samples), _SAMPLES)].astype(float32)
    centres, _ = k_means(samples, histogram_peaks(samples, colours))
    return centres[np.argsort(centres[:, 0], kind="stable")]


def label_colours(planes: np.ndarray, palette: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Return the uint8 index of the nearest centre to each pixel of uint8 `planes` (1 or 3, rows, columns)."""
    planes = checked(planes, uint8, 3)
    labels = output(out, planes.shape[1:], uint8)
    if len(planes) not in (1, 3) or palette.shape[1] != len(planes):
        raise ValueError(f"a palette of {palette.shape[1]} channels cannot label {len(planes)} planes")
    if len(planes) == 1:
        table = np.abs(np.arange(256)[:, None] - palette[:, 0]).argmin(axis=1).astype(uint8)
        over_rows(lambda first, end: cv2.LUT(planes[0, first:end], table, labels[first:end]), len(labels), band=512)
        return labels
    # The nearest centre c has the least |c|²/2 - c·x. A look-up table would have to drop the low bits, where all of
    # a dark slate's colours lie. A tuple's length is known when compiling, so the search unrolls and vectorises.
    centred = palette.astype(float32) - 128
    terms = [(*-centre, float32(centre @ centre / 2)) for centre in centred]
    terms += terms[:1] * (-len(terms) % _UNROLLED)
    over_rows(_label_colours, len(labels), planes, tuple(terms), labels)
    return labels


@kernel
def _label_colours(planes: np.ndarray, terms: tuple, labels: np.ndarray, first: int, end: int) -> None:
    middle = float32(128)
    for row in range(first, end):
        ones, twos, threes, line = planes[0, row], planes[1, row], planes[2, row], labels[row]
        for x in range(len(line)):
            one, two, three = float32(ones[x]) - middle, float32(twos[x]) - middle, float32(threes[x]) - middle
            least, nearest = float32(1e30), np.int32(0)
            for index in range(len(terms)):
                term = terms[index]
                score = term[3] + term[0] * one + term[1] * two + term[2] * three
                nearest = np.int32(index) if score < least else nearest
                least = score if score < least else least
            line[x] = nearest


@kernel
def _k_means(features: np.ndarray, centres: np.ndarray, labels: np.ndarray, rounds: int) -> None:
    depth, count = features.shape
    distance, least = np.empty(count, float32), np.empty(count, float32)
    for _ in range(rounds):
        for centre in range(len(centres)):
            for sample in range(count):
                distance[sample] = 0
            for axis in range(depth):
                values, middle = features[axis], centres[centre, axis]
                for sample in range(count):
                    distance[sample] += (values[sample] - middle) * (values[sample] - middle)
            for sample in range(count):
                nearer = (centre == 0) | (distance[sample] < least[sample])
                least[sample] = distance[sample] if nearer else least[sample]
                labels[sample] = centre if nearer else labels[sample]
        sums = np.zeros((len(centres), depth + 1))
        for sample in range(count):
            sums[labels[sample], depth] += 1
            for axis in range(depth):
                sums[labels[sample], axis] += features[axis, sample]
        moved = False
        for centre in range(len(centres)):
            for axis in range(depth if sums[centre, depth] else 0):
                mean = float32(sums[centre, axis] / sums[centre, depth])
                moved |= mean != centres[centre, axis]
                centres[centre, axis] = mean
        if not moved:
            break
