"""Merging by the information that a merge loses: the default's counterpart of eq. 16.

Eq. 14 rates two blocks and two halves of the picture alike, so the last regions standing are often odd specks. The
log-likelihood that is lost by describing two regions with one distribution grows with their size.
"""

import numpy as np

from inspection.vision.ctex.describe import Description
from inspection.vision.ctex.histograms import pool
from inspection.vision.ctex.merge import neighbours

_ELEMENT_SHARE = 0.1


def merge_cells(labels: np.ndarray, description: Description, regions: int, threshold: float = np.inf) -> np.ndarray:
    """Merge neighbouring regions of cell `labels`, cheapest first, down to `regions`; return labels from 0.

    Regions that differ by more than `threshold`, on eq. 14's scale of 0 to 2, stay apart.
    """
    counts = pool(description.cells.reshape(labels.size, -1), labels).astype(np.float64)
    borders = _border_lengths(labels, len(counts))
    lengths = _code_lengths(counts, description)
    element_px = _element_area_px(description) if np.isfinite(threshold) else 0.0

    def cost(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
        lost = _code_lengths(counts[ones] + counts[others], description) - lengths[ones] - lengths[others]
        # A long shared border hints at one material; a short one, at two that happen to touch.
        costs = lost / np.sqrt(borders[ones, others])
        if np.isfinite(threshold):
            smaller = description.sizes(counts[ones]).clip(max=description.sizes(counts[others]))
            trust = np.sqrt(smaller / (smaller + element_px))
            costs[trust * _divergence(counts[ones], counts[others], description) > threshold] = np.inf
        return costs

    costs = np.full(borders.shape, np.inf)
    ones, others = np.nonzero(np.triu(borders))
    costs[ones, others] = costs[others, ones] = cost(ones, others)
    owners = np.arange(len(counts))
    for _ in range(len(counts) - regions):
        kept, gone = divmod(int(costs.argmin()), len(counts))
        if np.isinf(costs[kept, gone]):
            break
        owners[owners == gone] = kept
        counts[kept] += counts[gone]
        lengths[kept] = _code_lengths(counts[kept], description)
        borders[kept] = borders[:, kept] = borders[kept] + borders[gone]
        borders[gone] = borders[:, gone] = borders[kept, kept] = 0
        costs[gone] = costs[:, gone] = np.inf
        others = np.flatnonzero(borders[kept])
        costs[kept, others] = costs[others, kept] = cost(np.full(len(others), kept), others)
    return np.unique(owners, return_inverse=True)[1].astype(np.int32)[labels]


def _divergence(ones: np.ndarray, others: np.ndarray, description: Description) -> np.ndarray:
    """Return how far apart rows of counts are, from 0 to 2: eq. 14 for each cue, joined so that one is enough."""
    gaps = np.abs(ones / description.sizes(ones)[:, None] - others / description.sizes(others)[:, None])
    distances = np.add.reduceat(gaps, description.first_bins, axis=1)
    if description.cues == "colour":
        return distances[:, 0]
    if description.cues == "texture":
        return distances[:, :2].max(axis=1)
    return np.sqrt((distances[:, 0] ** 2 + 2 * distances[:, 1:3].max(axis=1) ** 2) / 3)


def _element_area_px(description: Description) -> float:
    """Return the area under which an odd patch may be one element of a texture, such as a flower in a bed.

    It is small where neighbouring blocks are alike, so a small object on a plain ground is kept.
    """
    blocks = description.blocks
    counts = pool(description.cells.reshape(blocks.size, -1), blocks)
    ones, others = neighbours(blocks).T
    patchiness = np.median(_divergence(counts[ones], counts[others], description)) if len(ones) else 0.0
    return float(_ELEMENT_SHARE * patchiness**2 * description.codes[0].size)


def _code_lengths(counts: np.ndarray, description: Description) -> np.ndarray:
    """Return minus the weighted log-likelihood of each row of counts under its own distribution."""
    sizes = np.maximum(description.sizes(counts), 1)[..., None]
    return -(description.weights * counts * np.log(np.maximum(counts, 1) / sizes)).sum(axis=-1)


def _border_lengths(labels: np.ndarray, regions: int) -> np.ndarray:
    pairs = np.append(labels[:, :-1] * regions + labels[:, 1:], labels[:-1] * regions + labels[1:])
    borders = np.bincount(pairs, minlength=regions**2).reshape(regions, regions)
    return (borders + borders.T) * (1 - np.eye(regions))
