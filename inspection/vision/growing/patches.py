"""Small patches that follow edges (Achanta's SLIC), so that a region can grow a patch at a time."""

import numpy as np
from numpy import float32

from inspection.vision.kernels import kernel


def find_patches(lab: np.ndarray, side_px: int, compactness: float) -> np.ndarray:
    """Return int32 labels, from 0 with no gaps, for float32 `lab` (3, rows, columns).

    Patches start as squares of `side_px`. A step of that length weighs as much as a colour difference of `compactness`.
    """
    rows, columns = np.indices(lab.shape[1:], np.int32) // side_px
    labels = rows * (columns.max() + 1) + columns
    _cluster(lab, labels, int(labels.max()) + 1, side_px, float32((compactness / side_px) ** 2))
    return (np.cumsum(np.bincount(labels.ravel()) > 0, dtype=np.int32) - 1).take(labels)


@kernel
def _cluster(lab: np.ndarray, labels: np.ndarray, count: int, side_px: int, place_weight: float32) -> None:
    rows, columns = labels.shape
    for _ in range(5):
        sums = np.zeros((count, 6), float32)
        for y in range(rows):
            for x in range(columns):
                total = sums[labels[y, x]]
                for axis, value in enumerate(
                    (lab[0, y, x], lab[1, y, x], lab[2, y, x], float32(y), float32(x), float32(1))
                ):
                    total[axis] += value
        least = np.full((rows, columns), 1e30, float32)
        for patch in range(count):
            size = sums[patch, 5]
            if size == 0:
                continue
            light, green_red, blue_yellow = sums[patch, 0] / size, sums[patch, 1] / size, sums[patch, 2] / size
            row, column = sums[patch, 3] / size, sums[patch, 4] / size
            left, right = max(int(column) - side_px, 0), min(int(column) + side_px + 1, columns)
            for y in range(max(int(row) - side_px, 0), min(int(row) + side_px + 1, rows)):
                for x in range(np.uint64(left), np.uint64(right)):
                    distance = place_weight * ((float32(y) - row) ** 2 + (float32(x) - column) ** 2)
                    distance += (
                        (lab[0, y, x] - light) ** 2
                        + (lab[1, y, x] - green_red) ** 2
                        + (lab[2, y, x] - blue_yellow) ** 2
                    )
                    if distance < least[y, x]:
                        least[y, x], labels[y, x] = distance, patch
