"""Perona-Malik diffusion, which smooths grain and keeps edges (Whelan and Ghita, eq. 3-5)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import int16, uint16

from inspection.vision.ctex.arrays import checked, output
from inspection.vision.kernels import kernel, over_rows

RATE = 5 / 32
"""λ of eq. 4, which must stay under 0.16."""

_K_RANGE = (0.5, 200.0)  # What 16-bit arithmetic can hold.
_ONE = 16  # A grey level, in the kernel's fixed point.
_REACH = 2.93  # exp(-x²) is within 0.02 of (1 - (x / 2.93)²)^8, which takes four multiplications.


def grain_k(planes: np.ndarray, strength: float = 2.0) -> float:
    """Return a k that smooths this surface's grain: `strength` times the spread between neighbouring pixels.

    `planes` is (..., rows, columns). The spread is a robust standard deviation, so edges and defects do not raise it.
    """
    rows = planes.reshape(-1, planes.shape[-1])
    steps = np.abs(np.diff(rows[:: max(1, rows.size // 50_000)].astype(np.float32)))
    spread = 1.4826 * float(np.median(steps)) if steps.size else 0.0
    return strength * max(spread, 1.0)


def diffuse(planes: np.ndarray, k: float | Sequence[float], steps: int, out: np.ndarray | None = None) -> np.ndarray:
    """Diffuse each uint8 plane of (channels, rows, columns) by itself, and return uint8 of the same shape.

    Differences well under `k` grey levels are smoothed, and those over twice `k` are kept; give one `k` or one a
    plane. Nothing flows across the picture's rim. `out` must not be `planes`.
    """
    planes = checked(planes, np.uint8, 3)
    smooth = output(out, planes.shape, np.uint8)
    if np.may_share_memory(planes, smooth) or steps < 0:
        raise ValueError("diffusion cannot work in place, or take a negative number of steps")
    scales = np.round(65535 / (_REACH * _ONE * np.clip(np.broadcast_to(k, len(planes)), *_K_RANGE))).astype(int)

    def band(first: int, end: int) -> None:
        # Each step carries a value one row, so a margin of `steps` rows makes the band exact.
        top = max(first - steps, 0)
        for plane, scale, result in zip(planes, scales, smooth, strict=True):
            _diffuse(
                plane[top : end + steps], uint16(scale), uint16(65535 // scale), steps, first - top, result[first:end]
            )

    over_rows(band, planes.shape[1])
    return smooth


@intrinsic
def _times(_: Any, first: Any, second: Any) -> Any:
    """Multiply a uint16 by a fraction of 65,536.

    That is one instruction for a whole vector, but written out as a product and a shift, LLVM widens a chain of them.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, point = ir.IntType(16), ir.IntType(32)
        multiply = builder.module.declare_intrinsic("llvm.umul.fix", [word], ir.FunctionType(word, [word, word, point]))
        return builder.call(multiply, [*values, point(16)])

    return types.uint16(types.uint16, types.uint16), emit


@kernel
def _flux(difference: int16, scale: uint16, reach: uint16) -> int16:
    size = min(uint16(abs(difference)), reach)
    share = uint16(size * scale)
    conductance = uint16(~_times(share, share))
    conductance = _times(conductance, conductance)
    conductance = _times(conductance, conductance)
    conductance = _times(conductance, conductance)
    flow = int16(_times(size, conductance))
    return int16(-flow) if difference < 0 else flow


@kernel
def _diffuse(plane: np.ndarray, scale: uint16, reach: uint16, steps: int, margin: int, out: np.ndarray) -> None:
    rows, columns = plane.shape
    work = np.empty((rows, columns), int16)
    across = np.zeros(columns + 1, int16)
    up = np.empty(columns, int16)
    down = np.zeros(columns, int16)  # The last row's flux is zero, which leaves this ready for the next step.
    for row in range(rows):
        source, line = plane[row], work[row]
        for x in range(columns):
            line[x] = source[x] * _ONE
    for _ in range(steps):
        for row in range(rows):
            line, below = work[row], work[min(row + 1, rows - 1)]
            for x in range(columns - 1):
                across[x + 1] = _flux(int16(line[x + 1] - line[x]), scale, reach)
            for x in range(columns):
                up[x] = down[x]
                down[x] = _flux(int16(below[x] - line[x]), scale, reach)
            for x in range(columns):
                gain = int16(across[x + 1] - across[x] + down[x] - up[x])
                line[x] = int16(line[x] + (int16(5 * gain + 16) >> 5))
    for row in range(out.shape[0]):
        line, result = work[margin + row], out[row]
        for x in range(columns):
            result[x] = int16(line[x] + _ONE // 2) // _ONE
