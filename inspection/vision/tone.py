"""One pass over the slate's pixels: to log lightness and chroma, with the sums that flattening needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from inspection.vision.kernels import kernel, over_rows, scratch
from inspection.vision.lanes import prefetch

UNIT = 1024
"""Lightness is int16, in this many steps to a factor of e: light and paint multiply, so their logs add."""

SEGMENT_PX = 32
BAND_PX = 128
CHROMA_PX = 4
_BLACK = 0.002  # Added before the log, as a share of full scale, so that noise at black stays finite.


@dataclass(frozen=True, eq=False)
class Tone:
    """The frame's pixels over the slate. Elsewhere these arrays hold nothing of use."""

    lightness: np.ndarray
    """int16 (rows, columns), less the column gains."""

    segments: np.ndarray
    """float32 (rows, columns // SEGMENT_PX): mean log lightness of each run; NaN where it is not all on the slate."""

    column_sums: np.ndarray
    """(bands, columns): each column's total log lightness on the slate, in each band of BAND_PX rows."""

    column_counts: np.ndarray
    """How many pixels each of those holds."""

    chroma: np.ndarray
    """float32 (2, rows / CHROMA_PX, columns / CHROMA_PX): red against blue, and green against both. Empty for mono."""

    clipped: float
    """The share of the slate's pixels that have a channel at full scale."""

    peak: int
    """The greatest sample."""


def convert(pixels: np.ndarray, full_scale: int, corners: np.ndarray, gains: np.ndarray) -> Tone:
    """Convert the quadrilateral `corners` of (rows, columns, channels) `pixels`. `gains` is a log for each column."""
    height, width, channels = pixels.shape
    spans = _spans(corners, height, width)
    lightness = scratch("lightness", (height, width), np.int16)
    segments = np.full((height, width // SEGMENT_PX), np.nan, np.float32)
    chroma = scratch("chroma", (2 if channels == 3 else 0, -(-height // CHROMA_PX), -(-width // CHROMA_PX)), np.float32)
    arguments = pixels.reshape(height, -1), channels, full_scale, spans, (gains * UNIT).astype(np.float32)
    bands = over_rows(_convert, height, *arguments, lightness, segments, chroma, band=BAND_PX)
    sums, counts, clipped, peaks = map(np.array, zip(*bands, strict=True))
    return Tone(lightness, segments, sums / UNIT, counts, chroma, float(clipped.sum() / counts.sum()), int(peaks.max()))


@kernel
def _spans(corners: np.ndarray, height: int, width: int) -> np.ndarray:
    """(rows, 4): each row's columns to convert, with room for rough edges; then those inside the straight sides."""
    spans = np.empty((height, 4), np.int64)
    for y in range(height):
        left, right = float(width), -1.0
        for side in range(4):
            x0, y0, x1, y1 = corners[side, 0], corners[side, 1], corners[side - 1, 0], corners[side - 1, 1]
            if min(y0, y1) <= y <= max(y0, y1) and y0 != y1:
                x = x0 + (y - y0) * (x1 - x0) / (y1 - y0)
                left, right = min(left, x), max(right, x)
        spans[y, 2], spans[y, 3] = max(np.ceil(left), 0), min(np.floor(right) + 1, width)
    # Rows share their outer span in blocks, each as wide as its neighbours, so chroma's squares are whole.
    for top in range(0, height, SEGMENT_PX):
        first, end = width + 32, -32
        for y in range(max(top - SEGMENT_PX, 0), min(top + 2 * SEGMENT_PX, height)):
            first, end = min(first, spans[y, 2]), max(end, spans[y, 3])
        for y in range(top, min(top + SEGMENT_PX, height)):
            spans[y, 0], spans[y, 1] = max((first - 16) // 16 * 16, 0), min((end + 31) // 16 * 16, width)
    return spans


@intrinsic
def _bits_of(_context: Any, _value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.int32))

    return types.int32(types.float32), generate


@kernel
def _log(value: np.float32) -> np.float32:
    """UNIT x ln(value) to a fifth of a step, in a form that vectorises: the float's exponent, and a quartic."""
    bits = _bits_of(value)
    part = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2.0**-23)
    curve = np.float32(0.43807325) + part * (np.float32(-0.23669342) + part * np.float32(0.08030730))
    return (
        np.float32(np.int32(bits >> 23) - np.int32(127)) + part + part * (np.float32(1) - part) * curve
    ) * np.float32(UNIT * np.log(2))


@kernel
def _convert(
    rows: np.ndarray,
    channels: int,
    full_scale: int,
    spans: np.ndarray,
    gains: np.ndarray,
    lightness: np.ndarray,
    segments: np.ndarray,
    chroma: np.ndarray,
    first: int,
    end: int,
) -> tuple[np.ndarray, np.ndarray, int, int]:
    width = lightness.shape[1]
    column_sums, column_counts = np.zeros(width, np.int32), np.zeros(width + 1, np.int32)
    totals = np.empty(width, np.int32)
    colours, squares = np.zeros(3 * (width + CHROMA_PX), np.int32), np.empty((3, chroma.shape[2]), np.int32)
    to_share = 1.0 / (channels * full_scale)  # In double precision, so 8 bits and the same widened to 16 agree.
    saturated = full_scale - (full_scale >> 10)  # Ten bits at the top of sixteen stop short of full scale.
    clipped = peak = 0
    for y in range(first, end):
        left, right, inner_left, inner_right = spans[y, 0], spans[y, 1], spans[y, 2], spans[y, 3]
        if right <= left:
            continue
        row, out, gain = rows[y, channels * left : channels * right], lightness[y, left:right], gains[left:right]
        if channels == 3:
            for x in range(right - left):
                totals[x] = row[3 * x] + row[3 * x + 1] + row[3 * x + 2]
            for x in range(len(row)):
                colours[x] += row[x]
            if y % CHROMA_PX == CHROMA_PX - 1 or y == len(rows) - 1:
                _chroma_row(
                    colours,
                    right - left,
                    squares,
                    chroma[0, y // CHROMA_PX, left // CHROMA_PX :],
                    chroma[1, y // CHROMA_PX, left // CHROMA_PX :],
                )
        else:
            for x in range(right - left):
                totals[x] = row[x]
        for x in range(channels * left, channels * right, 64 // rows.itemsize):
            prefetch(rows, (y + 2) * rows.shape[1] + x)
        for x in range(left, right, 32):
            prefetch(lightness, (y + 1) * width + x)
        for x in range(right - left):
            out[x] = np.int32(np.rint(_log(np.float32(totals[x] * to_share) + np.float32(_BLACK)) - gain[x]))

        inner = rows[y, channels * inner_left : channels * inner_right]
        greatest = rows.dtype.type(0)
        for x in range(len(inner)):
            greatest = max(greatest, inner[x])
        peak = max(peak, int(greatest))
        if greatest >= saturated:
            for x in range(0, len(inner), channels):
                clipped += max(inner[x], inner[x + channels // 2], inner[x + channels - 1]) >= saturated

        if inner_right <= inner_left:
            continue
        on_slate, sums = lightness[y, inner_left:inner_right], column_sums[inner_left:]
        for x in range(len(on_slate)):
            sums[x] += on_slate[x]
        column_counts[inner_left] += 1
        column_counts[inner_right] -= 1
        whole_first, whole_end = -(-inner_left // SEGMENT_PX), inner_right // SEGMENT_PX
        whole = lightness[y, whole_first * SEGMENT_PX : whole_end * SEGMENT_PX]
        for segment in range(whole_end - whole_first):
            total = np.int32(0)
            for x in range(SEGMENT_PX):
                total = np.int32(total + whole[np.uint64(segment * SEGMENT_PX + x)])
            segments[y, whole_first + segment] = total * np.float32(1 / (SEGMENT_PX * UNIT))
    for x in range(1, width):
        column_counts[x] += column_counts[x - 1]
    return column_sums, column_counts[:width], clipped, peak


@kernel
def _chroma_row(sums: np.ndarray, pixels: int, squares: np.ndarray, warm: np.ndarray, green: np.ndarray) -> None:
    """Turn interleaved RGB sums over CHROMA_PX rows into chroma, and clear them. `squares` is room to work in."""
    count = (pixels + CHROMA_PX - 1) // CHROMA_PX
    for x in range(3 * CHROMA_PX * count - 9):  # Most of these sums are not wanted, but all together they vectorise.
        sums[x] += sums[x + 3] + sums[x + 6] + sums[x + 9]
    for x in range(count):
        at = 3 * CHROMA_PX * x
        squares[0, x], squares[1, x], squares[2, x] = sums[at], sums[at + 1], sums[at + 2]
    for x in range(count):
        r, g, b = np.float32(squares[0, x]), np.float32(squares[1, x]), np.float32(squares[2, x])
        total = max(r + g + b, np.float32(1))
        warm[x] = np.float32(3) * (r - b) / total
        green[x] = np.float32(1.5) * (g + g - r - b) / total
    for x in range(3 * (pixels + CHROMA_PX)):
        sums[x] = 0
