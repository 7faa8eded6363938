"""A picture as a graph of patches, with the strength of the border between each pair of neighbours."""

from dataclasses import dataclass

import cv2
import numpy as np

from inspection.vision.ctex.describe import Description, to_planes
from inspection.vision.ctex.histograms import region_histograms
from inspection.vision.growing.patches import find_patches

_COMPACTNESS = 20.0
_CHROMA_WEIGHT = np.array([1, 2, 2], np.float32)
_ACROSS_PX = 14
_LEAST_SPREAD = 0.8  # Of border strengths. On a plain surface, grain must not be scaled up into borders.


@dataclass(frozen=True, eq=False)
class Graph:
    """Patches, and the borders between them."""

    patches: np.ndarray
    """int32 (rows, columns)."""

    areas: np.ndarray
    counts: np.ndarray
    """(patches, bins): each patch's histograms."""

    pairs: np.ndarray
    """(2, borders): the patches on either side."""

    lengths: np.ndarray
    strengths: np.ndarray
    """For each border: its length over the mean length, and its strength in deviations above the median."""


class Surface:
    """What graphs of several patch sizes share."""

    def __init__(self, lab: np.ndarray, description: Description) -> None:
        smooth = cv2.GaussianBlur(lab, (0, 0), 1)
        self.description = description
        self.planes = to_planes(smooth) * _CHROMA_WEIGHT[:, None, None]
        self.slopes = cv2.magnitude(cv2.Sobel(self.planes[0], -1, 1, 0), cv2.Sobel(self.planes[0], -1, 0, 1)) / 8
        # Colour and contrast histograms of each cell's surroundings, as roots of shares.
        cells, starts = description.cells.astype(np.float32), description.first_bins
        wide = [
            cv2.GaussianBlur(cells[..., starts[cue] : starts[cue + 1]], (0, 0), 9 / description.cell_px)
            for cue in (0, 2)
        ]
        self.surroundings = [np.sqrt(each / each.sum(axis=2, keepdims=True)) for each in map(np.atleast_3d, wide)]

    def graph(self, side_px: int) -> Graph:
        """Cut the picture into patches of about `side_px`, and weigh their borders."""
        patches = find_patches(self.planes, side_px, _COMPACTNESS)
        count, description = int(patches.max()) + 1, self.description
        counts = np.sum(
            [region_histograms(cue, len(description.weights), patches, count) for cue in description.codes], 0
        )
        areas = description.sizes(counts)
        pairs, lengths, slopes = _borders(patches, self.slopes)
        roots = np.sqrt(counts / areas[:, None], dtype=np.float32)
        colour, pattern = (_hellinger(*cue[pairs]) for cue in np.split(roots, description.first_bins[1:], axis=1)[:2])
        wide_colour, wide_contrast = self._across(patches, areas, pairs)
        # Rounded from a logistic regression of drawn borders in photographs on these five measures.
        strengths = 3.5 * colour + 2.5 * pattern + 0.6 * np.log(slopes + 0.2) + 2.5 * wide_colour + 5 * wide_contrast
        strengths = (strengths - np.median(strengths)) / max(strengths.std(), _LEAST_SPREAD)
        return Graph(patches, areas, counts, pairs, lengths / lengths.mean(), strengths)

    def _across(self, patches: np.ndarray, areas: np.ndarray, pairs: np.ndarray) -> list[np.ndarray]:
        """Compare the surroundings on either side of each border: a stripe's edge has the same on both."""
        centres = np.stack(
            [np.bincount(patches.ravel(), axis.ravel()) / areas for axis in np.indices(patches.shape)], 1
        )
        ones, others = centres[pairs]
        step = (others - ones) * _ACROSS_PX / (np.linalg.norm(others - ones, axis=1, keepdims=True) + 1e-9)
        places = ((ones + others) / 2 + np.stack([step, -step])).clip(0, np.array(patches.shape) - 1)
        cells = places.astype(np.intp) // self.description.cell_px
        return [_hellinger(*roots[cells[..., 0], cells[..., 1]]) for roots in self.surroundings]


def _hellinger(roots: np.ndarray, other_roots: np.ndarray) -> np.ndarray:
    return np.sqrt(((roots - other_roots) ** 2).sum(axis=1) / 2)


def _borders(patches: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pairs of neighbouring patches, and the length and the mean slope of the border between each."""
    flat, slopes, count = patches.ravel(), slopes.ravel(), int(patches.max()) + 1
    across = np.flatnonzero(np.diff(patches, axis=1, append=patches[:, -1:]))
    down = np.flatnonzero(np.diff(patches, axis=0))
    ones, others = np.append(across, down), np.append(across + 1, down + patches.shape[1])
    keys = np.minimum(flat[ones], flat[others]).astype(np.int64) * count + np.maximum(flat[ones], flat[others])
    keys, border, lengths = np.unique(keys, return_inverse=True, return_counts=True)
    return np.stack(np.divmod(keys, count)), lengths, np.bincount(border, slopes[ones] + slopes[others]) / (2 * lengths)
