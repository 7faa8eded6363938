"""The quadtree split (Whelan and Ghita, eq. 15)."""

import numpy as np

from inspection.vision.ctex.histograms import pool
from inspection.vision.ctex.merge import Metric, importance
from inspection.vision.ctex.settings import Settings

_QUARTER_PAIRS = np.array([(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)])


def split(counts: np.ndarray, forced: np.ndarray, metric: Metric, settings: Settings) -> np.ndarray:
    """Return the number of the quadtree leaf that holds each smallest block.

    `counts` is (block rows, block columns, bins). A block is split right down wherever the boolean `forced` holds.
    The tree is built from the leaves up, so a block stays whole only if all its parts do: top down, a small odd patch
    would be lost in the average of a large block.
    """
    rows, columns = np.meshgrid(*map(np.arange, forced.shape), indexing="ij")
    leaves = np.arange(forced.size).reshape(forced.shape)  # Each is named after its top left block.
    whole: np.ndarray = ~forced
    for level in range(1, settings.levels + 1):
        high, wide = whole.shape[0] // 2, whole.shape[1] // 2
        if high == 0 or wide == 0:
            break
        quarters = np.arange(whole.size).reshape(whole.shape)[: 2 * high, : 2 * wide]
        quarters = quarters.reshape(high, 2, wide, 2).swapaxes(1, 2).reshape(-1, 4)
        flat = counts.reshape(whole.size, -1)
        uniform = np.count_nonzero(whole.ravel()[quarters], axis=1) == 4
        uniform[uniform] = _uniform(flat, quarters[uniform], metric, settings)
        if not uniform.any():
            break
        whole = uniform.reshape(high, wide)
        counts = pool(flat[quarters.ravel()], np.arange(quarters.size) // 4)
        inside = np.s_[: high << level, : wide << level]
        down, across = rows[inside] >> level, columns[inside] >> level
        np.copyto(leaves[inside], (down * forced.shape[1] + across) << level, where=whole[down, across])
    return (np.cumsum(leaves.ravel() == np.arange(leaves.size)) - 1)[leaves]


def _uniform(counts: np.ndarray, quarters: np.ndarray, metric: Metric, settings: Settings) -> np.ndarray:
    pairs = quarters[:, _QUARTER_PAIRS].reshape(-1, 2)
    if not settings.published:
        return importance(counts, pairs, metric).reshape(-1, 6).max(axis=1) <= settings.split_threshold
    distances = importance(counts, pairs, metric._replace(colour_weight=0.0)).reshape(-1, 6)
    # Eq. 15, multiplied out, since the smallest distance can be 0.
    return distances.max(axis=1) <= (1 + settings.split_threshold) * distances.min(axis=1)
