"""Toning down dust: specks that are too small to be defects, however strong."""

import numpy as np

from inspection.vision.flatten import Surface
from inspection.vision.kernels import kernel, over_rows
from inspection.vision.tone import CHROMA_PX, UNIT

_STANDS_OUT = 4.5  # In standard deviations of the grain: about its own strongest pixels.
_BLUR_PX2 = 1  # The lens adds about this many pixels to a speck's outline.
_CUT_BY_AN_EDGE = 1.3  # A speck that runs off the paint is taken to be this much larger than it shows.
_MOST_IN_A_BAND = 256
_LOBES_PX = 5
_CROWD_PX, _CROWD = 24, 4


def subdue_dust(surface: Surface, grain: float, coarser_grain: float, smallest_px: float) -> None:
    """Fade, in place, each lone speck whose outline at half its strength holds less than `smallest_px`.

    `grain` is the standard deviation of log lightness, and `coarser_grain` that of squares of four pixels. A speck is
    faded to the grain's own extremes and not erased, so one that is part of something larger still counts towards it.
    Specks in a crowd of their like stay, since they may be a bloom, and a light speck and a dark one side by side are
    sized as one, since they may be a droplet.
    """
    if smallest_px > 1:
        limit = max(round(_STANDS_OUT * grain * UNIT), 1)
        peaks = np.concatenate(over_rows(_peaks, len(surface.lightness), surface.lightness, limit, band=256))
        faded = min(limit, round(_STANDS_OUT * 1.2 * coarser_grain * UNIT))
        _fade(surface.lightness, surface.chroma, peaks, faded, smallest_px + _BLUR_PX2)


@kernel
def _peaks(lightness: np.ndarray, limit: int, first: int, end: int) -> np.ndarray:
    """(row, column, value) of local extremes beyond the limit. Those past the most for a band are not noted."""
    height, width = lightness.shape
    peaks, count = np.empty((_MOST_IN_A_BAND, 3), np.int64), 0
    for y in range(max(first, 1), min(end, height - 1)):
        row = lightness[y]
        strongest = np.int16(0)
        for x in range(width):
            strongest = max(strongest, np.int16(abs(row[x])))
        if strongest <= limit:
            continue
        for x in range(1, width - 1):
            strength = abs(row[x])
            if strength > limit:
                is_peak = True
                for near in range(9):
                    other = abs(lightness[y + near // 3 - 1, x + near % 3 - 1])
                    is_peak &= other < strength or (other == strength and near >= 4)
                if is_peak:
                    peaks[count, 0], peaks[count, 1], peaks[count, 2] = y, x, row[x]
                    count += 1
                    if count == _MOST_IN_A_BAND:
                        return peaks
    return peaks[:count]


@kernel
def _fade(lightness: np.ndarray, chroma: np.ndarray, peaks: np.ndarray, limit: int, smallest_px: float) -> None:
    specks = np.empty((len(peaks), int(smallest_px) + 10, 2), np.int64)
    counts, areas = np.empty(len(peaks), np.int64), np.empty(len(peaks))
    for index in range(len(peaks)):
        counts[index], is_cut = _flood(lightness, peaks[index, 0], peaks[index, 1], specks[index], smallest_px)
        areas[index] = counts[index] * (_CUT_BY_AN_EDGE if is_cut else 1.0)
    start = 0
    for index in range(len(peaks)):
        y, x, value = peaks[index, 0], peaks[index, 1], peaks[index, 2]
        while peaks[start, 0] < y - _CROWD_PX:
            start += 1
        crowd, area = 0, areas[index]
        for other in range(start, len(peaks)):
            if peaks[other, 0] > y + _CROWD_PX:
                break
            apart = max(abs(peaks[other, 0] - y), abs(peaks[other, 1] - x))
            crowd += apart <= _CROWD_PX and peaks[other, 2] / value > 0.55
            if apart <= _LOBES_PX and -2 < peaks[other, 2] / value < -0.5:
                area += areas[other]
        if crowd < _CROWD and area < smallest_px and abs(lightness[y, x]) > limit:
            _scale(lightness, chroma, specks[index, : counts[index]], limit / abs(lightness[y, x]))


@kernel
def _scale(lightness: np.ndarray, chroma: np.ndarray, speck: np.ndarray, factor: float) -> None:
    """Fade a speck's box, with a pixel all round for the lens's halo, and clear its colour."""
    top = bottom = speck[0, 0]
    left = right = speck[0, 1]
    for at in range(len(speck)):
        top, bottom = min(top, speck[at, 0]), max(bottom, speck[at, 0])
        left, right = min(left, speck[at, 1]), max(right, speck[at, 1])
    is_light = lightness[speck[0, 0], speck[0, 1]] > 0
    for v in range(max(top - 1, 0), min(bottom + 2, lightness.shape[0])):
        for u in range(max(left - 1, 0), min(right + 2, lightness.shape[1])):
            if (lightness[v, u] > 0) == is_light:
                lightness[v, u] = int(lightness[v, u] * factor)
    for plane in range(len(chroma)):
        for v in range(max(top - CHROMA_PX, 0) // CHROMA_PX, min(bottom // CHROMA_PX + 2, chroma.shape[1])):
            for u in range(max(left - CHROMA_PX, 0) // CHROMA_PX, min(right // CHROMA_PX + 2, chroma.shape[2])):
                chroma[plane, v, u] = 0


@kernel
def _flood(lightness: np.ndarray, y: int, x: int, speck: np.ndarray, most: float) -> tuple[int, bool]:
    """List in `speck` the pixels joined to a peak that have over half its strength, stopping once there are `most`.

    Returns their number, and whether they run off the paint.
    """
    height, width = lightness.shape
    half = UNIT * np.log((1 + np.exp(lightness[y, x] / UNIT)) / 2)
    speck[0, 0], speck[0, 1] = y, x
    done, count, blanks = 0, 1, 0
    while done < count < most:
        for near in range(9):
            v, u = speck[done, 0] + near // 3 - 1, speck[done, 1] + near % 3 - 1
            if not (0 <= v < height and 0 <= u < width) or lightness[v, u] == 0:
                blanks += 1
            elif lightness[v, u] / half > 1:
                is_new = True
                for at in range(count):
                    is_new &= speck[at, 0] != v or speck[at, 1] != u
                if is_new:
                    speck[count, 0], speck[count, 1] = v, u
                    count += 1
        done += 1
    return count, blanks > 4
