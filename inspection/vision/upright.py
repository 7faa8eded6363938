"""Gathering the slate out of its frame, upright, with nothing off the paint."""

import cv2
import numpy as np

from inspection.vision.errors import PictureError
from inspection.vision.kernels import kernel, over_rows, scratch
from inspection.vision.lanes import LANES, load, prefetch, repeat, store, subtract
from inspection.vision.placement import Placement
from inspection.vision.shading import Shading
from inspection.vision.tone import CHROMA_PX, UNIT

FARTHEST = 1.5
"""Log departures are cut off here: beyond it, black is black."""


def upright_lightness(
    frame: np.ndarray, shading: Shading, place: Placement, bounds: tuple[np.ndarray, ...]
) -> np.ndarray:
    """int16 lightness as the surface lies, less all of the shading, and 0 outside `bounds`."""
    lightness = scratch("surface", (place.height, place.width), np.int16)
    over_rows(
        _stand_upright,
        place.height,
        frame,
        place.row_starts(np.arange(place.height)),
        place.column_drops(np.arange(frame.shape[1])).astype(np.int32),
        np.rint(UNIT * shading.bands).astype(np.int16),
        (UNIT * shading.columns).astype(np.float32),
        (UNIT * shading.by_row).astype(np.float32),
        np.ascontiguousarray(shading.by_column, np.float32),
        *bounds,
        lightness,
    )
    return lightness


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
    taken = np.empty(width + LANES, np.int16)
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
            if y * width + x + LANES <= len(flat):
                # A skewed slate's runs are a few pixels long. What overshoots, the next run replaces.
                store(taken, x - x0, subtract(load(flat, y * width + x), repeat(bands[y])))
                prefetch(flat, (y + 2) * width + x)
                x = min(x + LANES, run_ends[x])
            else:
                taken[x - x0] = flat[y * width + x] - bands[y]
                x += 1
        for u in range(0, len(row), LANES):
            prefetch(out, (v + 1) * len(row) + u)
        gain = gains[x0:]
        a0, a1, a2, a3, a4 = by_row[v, 0], by_row[v, 1], by_row[v, 2], by_row[v, 3], by_row[v, 4]
        p1, p2, p3, p4 = by_column[1, u0:], by_column[2, u0:], by_column[3, u0:], by_column[4, u0:]
        above, below, row, here = top[u0:], bottom[u0:], out[v, u0:], np.int32(v)
        for at in range(u1 - u0):
            value = np.float32(taken[at]) - gain[at] - (a0 + a1 * p1[at] + a2 * p2[at] + a3 * p3[at] + a4 * p4[at])
            value = np.rint(min(max(value, -farthest), farthest))
            row[at] = np.int32(value) if (above[at] <= here) & (here < below[at]) else np.int32(0)


def upright_chroma(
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
    inside = top[u] + slack, bottom[u] - slack, left[v] + slack, right[v] - slack
    _gather_chroma(chroma, tints, starts, drops + centre, *inside, upright, paint)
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
) -> None:
    for row in range(len(paint)):
        v = row * CHROMA_PX
        for column in range(paint.shape[1]):
            u = column * CHROMA_PX
            paint[row, column] = (
                (top[column] <= v)
                & (v + CHROMA_PX <= bottom[column])
                & (left[row] <= u)
                & (u + CHROMA_PX <= right[row])
            )
        for column in range(paint.shape[1] if len(chroma) else 0):
            x = np.uint64(min(max(starts[row] + column * CHROMA_PX, 0), len(drops) - 1))
            y = np.uint64(min(max((v + drops[x]) // CHROMA_PX, 0), chroma.shape[1] - 1))
            x //= np.uint64(CHROMA_PX)
            for plane in range(2):
                prefetch(chroma, (plane * chroma.shape[1] + np.int64(y) + 2) * chroma.shape[2] + np.int64(x))
                out[plane, row, column] = chroma[plane, y, x] - tints[plane, x] if paint[row, column] else 0
