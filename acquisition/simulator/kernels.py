"""The loops that touch every pixel of a frame. They call only each other, so numba's cache stays right."""

import cv2
import numba
import numpy as np
from numpy import float32, uint64

cv2.setNumThreads(1)  # Callers render several slates at once instead.
_compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)

LAMP_DIRECTION = (0.45, 0.893)
"""Where the lamp stands, seen from above: a unit vector, across and along. It shines down at 45°."""

MIRROR_SLOPE = 0.25
"""The slope towards the lamp at which the paint's sheen is brightest."""

SHEEN_WIDTH = 0.3
"""How far from that slope the sheen falls to half."""


@_compiled
def _normal(counter: uint64) -> float32:
    """Hash a counter (SplitMix64's mixer) and add its four quarters: near enough a standard normal."""
    bits = counter * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    pairs = (bits & uint64(0x0000FFFF0000FFFF)) + ((bits >> uint64(16)) & uint64(0x0000FFFF0000FFFF))
    total = np.int32((pairs + (pairs >> uint64(32))) & uint64(0xFFFFF))
    return (float32(total) - float32(131070)) * float32(1 / 37837.2)


@_compiled
def fill_with_noise(out: np.ndarray, key: int) -> None:
    """Fill a flat float32 array with white noise of variance 1."""
    for index in range(out.size):
        out[index] = _normal(uint64(key) + uint64(index))


@_compiled
def lay_slate(cover: np.ndarray, to_slate: np.ndarray, half_mm: np.ndarray, edges: np.ndarray, step_mm: float) -> None:
    """Add a rectangle with rough edges to `cover`, the share of each pixel that is slate.

    `to_slate` (2, 3) takes (column, row, 1) to mm from the slate's centre. `edges` (4, n) holds how far each edge
    stands out, every `step_mm`.
    """
    across_px, along_px = np.hypot(to_slate[0, 0], to_slate[0, 1]), np.hypot(to_slate[1, 0], to_slate[1, 1])
    middle, near_mm = edges.shape[1] / 2, np.abs(edges).max() + max(across_px, along_px)
    for row in range(cover.shape[0]):
        column = 0
        while column < cover.shape[1]:
            u = to_slate[0, 0] * column + to_slate[0, 1] * row + to_slate[0, 2]
            v = to_slate[1, 0] * column + to_slate[1, 1] * row + to_slate[1, 2]
            inside_u, inside_v = half_mm[0] - abs(u), half_mm[1] - abs(v)
            inside = min(inside_u, inside_v)
            run = int((abs(inside) - near_mm) / max(across_px, along_px))  # Pixels that cannot reach an edge.
            if run > 0 and inside > 0:
                cover[row, column : column + run] = 1
            elif run <= 0 and inside > -2 * near_mm - 1:
                inside_u += edges[int(u > 0), int(middle + v / step_mm)]
                inside_v += edges[2 + int(v > 0), int(middle + u / step_mm)]
                share = min(max(0.5 + inside_u / across_px, 0), 1) * min(max(0.5 + inside_v / along_px, 0), 1)
                cover[row, column] = min(1, cover[row, column] + share)
            column += max(run, 1)


@_compiled
def reflect(
    grain: np.ndarray,
    relief: np.ndarray,
    shade: np.ndarray,
    dullness: np.ndarray,
    cover: np.ndarray,
    weave: tuple[np.ndarray, np.ndarray, np.ndarray],
    strengths: np.ndarray,
    colours: np.ndarray,
    out: np.ndarray,
) -> None:
    """Light the layers of a `Surface`, and the belt beside it, into `out` (channels, rows, columns).

    `strengths` is the grain's height in mm, its effect on the pigment and on the belt, and half the pixels per mm
    across and along. `colours` (3, channels) is the paint's matt part, its sheen, and the belt. The belt's `weave` is
    a wave along it, a wave across it, and the wear of each column.
    """
    rows, columns = grain.shape
    height, pigment, belt_grain, half_across, half_along = strengths
    one, lamp_x, lamp_y = float32(1), float32(LAMP_DIRECTION[0]), float32(LAMP_DIRECTION[1])
    width, mirror = float32(SHEEN_WIDTH**2), float32(MIRROR_SLOPE)
    weft, warp, wear = weave
    matt, sheen, belt = np.empty(columns, float32), np.empty(columns, float32), np.empty(columns, float32)
    level, rise_x, rise_y = np.empty(columns, float32), np.zeros(columns, float32), np.empty(columns, float32)
    for row in range(rows):
        above, below = max(row - 1, 0), min(row + 1, rows - 1)
        for x in range(columns):
            level[x] = height * grain[row, x] + relief[row, x]
        for x in range(columns):
            rise_y[x] = (
                height * (grain[below, x] - grain[above, x]) + relief[below, x] - relief[above, x]
            ) * half_along
        for x in range(columns - 2):
            rise_x[x + 1] = (level[x + 2] - level[x]) * half_across
        for x in range(columns):
            towards = rise_x[x] * lamp_x + rise_y[x] * lamp_y
            steep = rise_x[x] * rise_x[x] + rise_y[x] * rise_y[x]
            lit = shade[row, x] * cover[row, x]
            matt[x] = lit * (one + pigment * grain[row, x]) * max(one + towards, float32(0)) / np.sqrt(one + steep)
            flat = width + mirror * mirror
            sheen[x] = lit * flat / (flat + steep - float32(2) * mirror * towards)
        for x in range(columns):
            sheen[x] *= one - dullness[row, x]
        for x in range(columns):
            belt[x] = (one - cover[row, x]) * (wear[x] + weft[row] * warp[x] + belt_grain * grain[row, x])
        for channel in range(out.shape[0]):
            matt_colour, sheen_colour, belt_colour = colours[0, channel], colours[1, channel], colours[2, channel]
            line = out[channel, row]
            for x in range(columns):
                line[x] = matt[x] * matt_colour + sheen[x] * sheen_colour + belt[x] * belt_colour


@_compiled
def sense(
    light: np.ndarray,
    row_gains: np.ndarray,
    column_gains: np.ndarray,
    noise: float,
    top: int,
    key: int,
    out: np.ndarray,
) -> None:
    """Turn one channel's light into counts from 0 to `top`, with shot noise and a little read noise."""
    rows, columns = light.shape
    shot, full = float32(noise), float32(top)
    for row in range(rows):
        first, gain = uint64(key) + uint64(row * columns), row_gains[row]
        for x in range(columns):
            signal = max(light[row, x] * gain * column_gains[x], float32(0))
            signal += shot * np.sqrt(signal + float32(0.03)) * _normal(first + uint64(x))
            out[row, x] = np.int32(min(max(signal * full + float32(0.5), float32(0)), full))
