"""The surface at every scale: the planes in which evidence is looked for.

A sample of level n stands for a square of 2**n pixels, and every pixel of the surface adds to level 1.
"""

import cv2
import numpy as np

from inspection.vision.flatten import Surface
from inspection.vision.kernels import kernel, over_rows, scratch
from inspection.vision.tone import UNIT

Planes = dict[tuple[str, int], np.ndarray]
"""float32 arrays by name and level. Each is 0 off the paint, and where the slate is as usual."""

TOP_LEVEL = 5
CHROMA = ("warmth", "green")

_NO_GRAIN = 0.002  # A mean step between neighbours that counts as none, so that a flat picture has a finite log.
_STREAK, _BOUNDARY = 15, 31  # How many samples each runs for, at least.


class _Painted:
    """Where a plane is all paint. A dot product is several times as quick as OpenCV's masked mean."""

    def __init__(self, mask: np.ndarray) -> None:
        self._mask, self._count = mask.astype(np.float32), max(cv2.countNonZero(mask), 1)

    def mean(self, plane: np.ndarray) -> float:
        return float(np.vdot(plane, self._mask)) / self._count

    def centre(self, plane: np.ndarray) -> float:
        """Take out the mean, which is returned, and clear what is off the paint."""
        mean = self.mean(plane)
        plane -= mean
        plane *= self._mask
        return mean


def halve(surface: Surface) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """Return lightness at levels 1 and up, and the mean steps between samples that `texture_planes` takes."""
    height, width = surface.lightness.shape
    half = scratch("half", (height // 2, width // 2), np.float32)
    steps = np.empty((3, height // 8, width // 8), np.float32)
    over_rows(_halve, len(half), surface.lightness, half, steps)
    return pyramid(half, 1, TOP_LEVEL + 2), steps


def pyramid(plane: np.ndarray, level: int, top: int) -> dict[int, np.ndarray]:
    """A plane of `level`, and its halvings up to `top`."""
    levels = {level: plane}
    for coarser in range(level + 1, top + 1):
        levels[coarser] = cv2.pyrDown(levels[coarser - 1])
    return levels


def band_pass(levels: dict[int, np.ndarray], level: int, out: np.ndarray | None = None) -> np.ndarray:
    """A level less its surroundings, four times as wide."""
    surroundings = cv2.pyrUp(levels[level + 2], dstsize=levels[level + 1].shape[::-1])
    surroundings = cv2.pyrUp(surroundings, dst=out, dstsize=levels[level].shape[::-1])
    return cv2.subtract(levels[level], surroundings, dst=surroundings)


def room_for_band(light: dict[int, np.ndarray]) -> np.ndarray:
    """This thread's memory for the band of level 1, which is too large to allocate for each slate."""
    return scratch("band", light[1].shape, np.float32)


def band_planes(light: dict[int, np.ndarray], level: int, out: np.ndarray | None = None) -> Planes:
    """A band of lightness."""
    return {("band", level): band_pass(light, level, out)}


def unstreaked_planes(light: dict[int, np.ndarray], paint: np.ndarray) -> Planes:
    """The band of level 2, the same less all that runs along rows or columns, and the strength of what is left.

    Ridges, tool marks and bevels follow a product's sides, and would hide a defect that does not.
    """
    band = band_pass(light, 2)
    rest = band - cv2.blur(band, (1, _STREAK))
    rest -= cv2.blur(rest, (_STREAK, 1))
    strength, painted = np.abs(rest), _Painted(paint[: len(band), : band.shape[1]])
    np.minimum(strength, 4 * painted.mean(strength), out=strength)  # A sharp mark is no rough patch.
    painted.centre(strength)
    pooled = pyramid(strength, 2, TOP_LEVEL)
    return {("band", 2): band, ("unstreaked", 2): rest} | {("roughness", level): pooled[level] for level in (4, 5)}


def colour_planes(name: str, plane: np.ndarray) -> Planes:
    """Bands of one plane of chroma, and at the top level the plane itself."""
    levels = pyramid(plane, 2, TOP_LEVEL + 1)
    bands = {(name, level): band_pass(levels, level) for level in range(2, TOP_LEVEL)}
    return bands | {(name, TOP_LEVEL): levels[TOP_LEVEL]}


def texture_planes(steps: np.ndarray, quarter: np.ndarray, paint: np.ndarray, grain: np.ndarray) -> Planes:
    """How strong, how coarse and how directional the grain is, as log ratios to the rest of the slate.

    Fills `grain` with the whole slate's.
    """
    height, width = steps.shape[1:]
    slopes = np.abs(cv2.Sobel(quarter, -1, 1, 0, ksize=1)) + np.abs(cv2.Sobel(quarter, -1, 0, 1, ksize=1))
    coarse = cv2.resize(slopes[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA) / 4
    painted = _Painted(paint[: 2 * height : 2, : 2 * width : 2] & paint[1 : 2 * height : 2, 1 : 2 * width : 2])
    logs, usual = {}, {}
    for name, plane in (("fine", steps[0]), ("across", steps[1]), ("along", steps[2]), ("coarse", coarse)):
        logs[name] = cv2.log(plane + max(0.2 * painted.mean(plane), _NO_GRAIN))
        usual[name] = painted.centre(logs[name])
    grain[:] = usual["fine"], (usual["across"] + usual["along"]) / 2, usual["coarse"]
    logs["coarseness"] = logs["coarse"] - logs["fine"]
    logs["direction"] = logs["across"] - logs["along"]
    planes: Planes = {}
    for name, plane in logs.items():
        levels = pyramid(plane, 3, TOP_LEVEL + 1)
        planes |= {(name, level): levels[level] for level in range(3, TOP_LEVEL + 1)}
        if name in ("across", "along"):
            planes |= {(f"{name} band", level): band_pass(levels, level) for level in (3, 4)}
        if name in ("coarse", "direction"):
            planes[f"{name} step along", 3] = cv2.blur(cv2.Sobel(plane, -1, 0, 1, scale=1 / 8), (_BOUNDARY, 1))
            planes[f"{name} step across", 3] = cv2.blur(cv2.Sobel(plane, -1, 1, 0, scale=1 / 8), (1, _BOUNDARY))
    return planes


@kernel
def _halve(lightness: np.ndarray, half: np.ndarray, steps: np.ndarray, first: int, end: int) -> None:
    """Fill rows of level 1, and of `steps`, at level 3: the mean step between pixels, then across and along level 1."""
    width = half.shape[1]
    fine, across, along = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(width, np.float32)
    for y in range(first, end):
        upper, lower, out = lightness[2 * y], lightness[2 * y + 1], half[y]
        for x in range(width):
            a, b = np.float32(upper[2 * x]), np.float32(upper[2 * x + 1])
            c, d = np.float32(lower[2 * x]), np.float32(lower[2 * x + 1])
            out[x] = (a + b + c + d) * np.float32(0.25 / UNIT)
            fine[x] += abs(a - b) + abs(c - d) + abs(a - c) + abs(b - d)
        if y % 4 != 3:
            continue
        # Slopes stay within the square's own four rows, since the rows above may be another thread's.
        r0, r1, r2, r3 = half[y - 3], half[y - 2], half[y - 1], half[y]
        for x in range(width - 2):
            d0, d1, d2, d3 = r0[x + 2] - r0[x], r1[x + 2] - r1[x], r2[x + 2] - r2[x], r3[x + 2] - r3[x]
            across[x] = abs(d0 + d1) + abs(d1 + d2) + abs(d2 + d3)
            s0, s1, s2, s3 = r0[x + 1] + r0[x], r1[x + 1] + r1[x], r2[x + 1] + r2[x], r3[x + 1] + r3[x]
            along[x] = abs(s2 - s0) + abs(s3 - s1) + (abs(s1 - s0) + abs(s3 - s2)) * np.float32(0.5)
        for x in range(width - 2, width):
            across[x], along[x] = across[x - 2], along[x - 2]
        for plane, (sums, count) in enumerate(((fine, 64.0 * UNIT), (across, 24.0), (along, 24.0))):
            row = steps[plane, y // 4]
            for x in range(len(row)):
                row[x] = (sums[4 * x] + sums[4 * x + 1] + sums[4 * x + 2] + sums[4 * x + 3]) * np.float32(1 / count)
        for x in range(width):
            fine[x] = 0
