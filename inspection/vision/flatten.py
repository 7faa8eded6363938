"""Taking the light out of the picture: what is left is the paint's own departure from even."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.polynomial.legendre import legvander

from inspection.vision.errors import PictureError
from inspection.vision.kernels import kernel, over_rows, scratch
from inspection.vision.lighting import Lighting
from inspection.vision.locate import Slate
from inspection.vision.placement import Placement
from inspection.vision.tone import BAND_PX, CHROMA_PX, SEGMENT_PX, UNIT, Tone, convert

FARTHEST = 1.5
"""Log departures are cut off here: beyond it, black is black."""

_DEGREE_ALONG, _DEGREE_ACROSS = 6, 4
_RUN = 16
_PX_A_DEGREE = 128  # A small picture gets a stiffer background, which cannot bend to a defect.


@dataclass(frozen=True, eq=False)
class Surface:
    """The slate's face, upright and evenly lit. Its arrays last until this thread flattens another."""

    lightness: np.ndarray
    """int16 (rows, columns) at full resolution: UNIT x the log ratio to even paint; 0 off the paint."""

    chroma: np.ndarray
    """float32 (2 or 0, rows / CHROMA_PX, columns / CHROMA_PX): departure from the slate's colour; 0 off the paint."""

    paint: np.ndarray
    """uint8, as one plane of chroma: 1 where the square is all paint."""

    shade: float
    """The log ratio of the whole slate's lightness to the lighting's."""

    tint: tuple[float, ...]
    """The whole slate's chroma, less the lighting's. Empty for mono."""

    bow: float
    """The range of the smooth log shading that was taken out."""

    banding: float
    """The strongest band across the belt, before the bound on correcting it."""

    column_profile: np.ndarray
    """Log lightness left in each frame column after the gains; NaN where the slate covers too little of it."""

    tone: Tone


def flatten(pixels: np.ndarray, full_scale: int, slate: Slate, lighting: Lighting) -> Surface:
    """Remove column gains, smooth shading and vibration bands, and stand the slate upright.

    Bands and unknown gains are corrected only as far as the references showed them, so that a defect across or down
    the whole slate stays.
    """
    place, width = slate.placement, pixels.shape[1]
    tone = convert(pixels, full_scale, slate.inner_corners(), lighting.gains_for(width))
    terms, shading = _fit_shading(tone.segments, place)
    bands = _bands(tone.segments, shading)
    uncorrected, counts = _columns(tone, shading)
    by_row = legvander(np.linspace(-1, 1, place.height), _DEGREE_ALONG) @ terms
    by_column = legvander(np.linspace(-1, 1, place.width), _DEGREE_ACROSS).T
    smooth = by_row[::8] @ by_column[:, ::8]

    columns = np.arange(width)
    centre = place.to_surface(np.column_stack([columns, np.full(width, slate.corners[:, 1].mean())]))[:, 0]
    profile = uncorrected + np.interp(centre, np.arange(place.width), by_row.mean(axis=0) @ by_column)
    profile[counts < place.height / 4] = np.nan

    bounds = slate.bounds()
    lightness = scratch("surface", (place.height, place.width), np.int16)
    over_rows(
        _stand_upright,
        place.height,
        tone.lightness,
        place.row_starts(np.arange(place.height)),
        place.column_drops(columns).astype(np.int32),
        np.rint(UNIT * bands.clip(-lighting.band_limit, lighting.band_limit)).astype(np.int16),
        (UNIT * lighting.unknown_gains(uncorrected, counts)).astype(np.float32),
        (UNIT * by_row).astype(np.float32),
        np.ascontiguousarray(by_column, np.float32),
        *bounds,
        lightness,
    )
    chroma, paint, tint = _upright_chroma(tone.chroma, lighting.tints_for(tone.chroma.shape), place, bounds)
    banding = float(np.abs(bands).max())
    return Surface(lightness, chroma, paint, float(smooth.mean()), tint, float(np.ptp(smooth)), banding, profile, tone)


def _fit_shading(segments: np.ndarray, place: Placement) -> tuple[np.ndarray, np.ndarray]:
    """A robust, low-order Legendre surface: its terms, and its value at each square of segments."""
    rows = len(segments) // SEGMENT_PX
    squares = segments[: rows * SEGMENT_PX].reshape(rows, SEGMENT_PX, -1).mean(axis=1)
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
    basis = legvander(at[..., 1], along)[..., i] * legvander(at[..., 0], across)[..., j]
    design, values = basis[known], squares[known]
    weights = np.ones(len(values))
    for _ in range(4):
        weighted = design.T * weights
        fitted = np.linalg.solve(weighted @ design + 1e-9 * np.eye(len(i)), weighted @ values)
        errors = np.abs(values - design @ fitted)
        weights = 1 / (1 + (errors / (3 * np.partition(errors, len(errors) // 2)[len(errors) // 2] + 1e-6)) ** 2)
    terms = np.zeros((_DEGREE_ALONG + 1, _DEGREE_ACROSS + 1))
    terms[i, j] = fitted
    return terms, (basis @ fitted).astype(np.float32)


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
    bands = np.zeros(len(segments))
    for y in range(len(segments)):
        place = min(max((y + 0.5) / SEGMENT_PX - 0.5, 0.0), len(shading) - 1.0)
        above, below = shading[int(place)], shading[min(int(place) + 1, len(shading) - 1)]
        part = np.float32(place - int(place))
        total = used = np.float32(0)
        for x in range(segments.shape[1]):
            departure = segments[y, x] - (above[x] + part * (below[x] - above[x]))
            known = departure == departure
            # A defect, or a hole, has no more say than strong mottling.
            total += min(max(departure, np.float32(-0.06)), np.float32(0.06)) if known else np.float32(0)
            used += np.float32(known)
        bands[y] = total / (used + 2)  # A short row, at a corner, says less.
    return bands


@intrinsic
def _copy_run(_context: Any, source: Any, start: Any, less: Any, target: Any, at: Any) -> Any:
    """`target[at : at + _RUN] = source[start : start + _RUN] - less` for int16, as one vector operation.

    A skewed slate's runs are a few pixels long, so a loop would spend its time starting.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(16), _RUN)

        def address(array: int, index: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, values[array]).data
            return builder.bitcast(builder.gep(data, [values[index]]), lanes.as_pointer())

        first = builder.insert_element(lanes(ir.Undefined), values[2], ir.IntType(32)(0))
        every = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _RUN)([0] * _RUN))
        builder.store(builder.sub(builder.load(address(0, 1), align=2), every), address(3, 4), align=2)
        return context.get_dummy_value()

    return types.void(source, start, less, target, at), generate


@kernel
def _stand_upright(
    frame: np.ndarray,
    starts: np.ndarray,
    drops: np.ndarray,
    bands: np.ndarray,
    gains: np.ndarray,
    by_row: np.ndarray,
    by_column: np.ndarray,
    top: np.ndarray,
    bottom: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
    first: int,
    end: int,
) -> None:
    height, width = frame.shape
    flat = frame.ravel()
    taken = np.empty(width + _RUN, np.int16)
    run_ends = np.empty(width, np.int64)  # For each frame column, the next in which the surface's rows step.
    for x in range(width - 1, -1, -1):
        run_ends[x] = run_ends[x + 1] if x + 1 < width and drops[x + 1] == drops[x] else x + 1
    farthest = np.float32(FARTHEST * UNIT)
    for v in range(first, end):
        row = out[v]
        u0, u1 = min(max(left[v], -starts[v]), len(row)), max(min(right[v], width - starts[v]), 0)
        for u in range(u0):
            row[u] = 0
        for u in range(u1, len(row)):
            row[u] = 0
        x = x0 = starts[v] + u0
        while x < starts[v] + u1:
            y = min(max(v + drops[x], 0), height - 1)
            if y * width + x + _RUN <= len(flat):
                _copy_run(flat, y * width + x, bands[y], taken, x - x0)  # What overshoots, the next run replaces.
                x = min(x + _RUN, run_ends[x])
            else:
                taken[x - x0] = flat[y * width + x] - bands[y]
                x += 1
        gain = gains[x0:]
        a0, a1, a2, a3, a4 = by_row[v, 0], by_row[v, 1], by_row[v, 2], by_row[v, 3], by_row[v, 4]
        p1, p2, p3, p4 = by_column[1, u0:], by_column[2, u0:], by_column[3, u0:], by_column[4, u0:]
        above, below, row, here = top[u0:], bottom[u0:], out[v, u0:], np.int32(v)
        for at in range(u1 - u0):
            value = np.float32(taken[at]) - gain[at] - (a0 + a1 * p1[at] + a2 * p2[at] + a3 * p3[at] + a4 * p4[at])
            value = np.rint(min(max(value, -farthest), farthest))
            row[at] = np.int32(value) if (above[at] <= here) & (here < below[at]) else np.int32(0)


def _upright_chroma(
    chroma: np.ndarray, tints: np.ndarray, place: Placement, bounds: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, np.ndarray, tuple[float, ...]]:
    """Chroma as the surface lies, where it is all paint, and the slate's own colour, which is taken out of it."""
    u, v = np.arange(0, place.width, CHROMA_PX), np.arange(0, place.height, CHROMA_PX)
    top, bottom, left, right = bounds
    centre = CHROMA_PX // 2
    # The nearest of the frame's squares may lie half a square further out than the surface's.
    slack = np.int32(centre + 1 if top.any() else 0)
    starts, drops = place.row_starts(v + centre) + centre, place.column_drops(np.arange(chroma.shape[2] * CHROMA_PX))
    upright = scratch("upright chroma", (len(chroma), len(v), len(u)), np.float32)
    paint = np.empty((len(v), len(u)), np.uint8)
    over_rows(_gather_chroma, len(v), chroma, tints, starts, drops + centre, top[u] + slack, bottom[u] - slack, left[v] + slack, right[v] - slack,
              upright, paint, band=384)  # fmt: skip
    step = 1 + len(v) // 64
    sample = upright[:, ::step, ::step][:, paint[::step, ::step] > 0]
    if not sample.shape[1]:
        raise PictureError("the slate is too small in the frame to inspect")
    tint = tuple(np.median(sample, axis=1).tolist()) if len(chroma) else ()
    for plane, level in zip(upright, tint, strict=True):
        cv2.subtract(plane, level, dst=plane, mask=paint)
    return upright, paint, tint


@kernel
def _gather_chroma(
    chroma: np.ndarray,
    tints: np.ndarray,
    starts: np.ndarray,
    drops: np.ndarray,
    top: np.ndarray,
    bottom: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
    paint: np.ndarray,
    first: int,
    end: int,
) -> None:
    for row in range(first, end):
        v = row * CHROMA_PX
        for column in range(paint.shape[1]):
            u = column * CHROMA_PX
            paint[row, column] = (
                (top[column] <= v)
                & (v + CHROMA_PX <= bottom[column])
                & (left[row] <= u)
                & (u + CHROMA_PX <= right[row])
            )
        for plane in range(len(chroma)):
            for column in range(paint.shape[1]):
                x = np.uint64(min(max(starts[row] + column * CHROMA_PX, 0), len(drops) - 1))
                y = np.uint64(min(max((v + drops[x]) // CHROMA_PX, 0), chroma.shape[1] - 1))
                x //= np.uint64(CHROMA_PX)
                out[plane, row, column] = chroma[plane, y, x] - tints[plane, x] if paint[row, column] else 0
