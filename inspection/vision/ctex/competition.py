"""Borders placed by likelihood: the default's counterpart of the pixelwise refinement.

Each region's histograms give every pixel a cost, and regions compete for pixels against a price on border length.
This needs no window, so it does not round corners or lean towards the plainer region, and it sees texture too.
"""

import cv2
import numpy as np

from inspection.vision.ctex.describe import Description
from inspection.vision.ctex.histograms import pool
from inspection.vision.ctex.potts import relabel
from inspection.vision.ctex.segmentation import to_pixels
from inspection.vision.kernels import each, kernel

_CELL_PRICE = 2.0  # Of a border one cell long, for each pixel in a cell; in nats, like the costs.
_PIXEL_PRICE = 6.0  # Of a border one pixel long.
_BAND = np.ones((5, 5), np.uint8)
_TILE = 256


def compete_for_cells(labels: np.ndarray, description: Description) -> np.ndarray:
    """Let the regions of cell `labels` compete for every cell; return the winners."""
    cell_px, everywhere = description.cell_px, np.ones(labels.shape, np.bool_)
    costs = _cell_costs(description.codes, _bin_costs(labels, description), np.argwhere(everywhere), cell_px)
    return relabel(labels, everywhere, costs, _CELL_PRICE * cell_px * max(cell_px, 4))


def sharpen(labels: np.ndarray, description: Description) -> np.ndarray:
    """Return pixel labels for cell `labels`, halving the cells in turn and placing the borders again each time."""
    table, cell_px = _bin_costs(labels, description), description.cell_px
    while cell_px > 1:
        cell_px //= 2
        labels = to_pixels(labels, 2, tuple(-(-side // cell_px) for side in description.codes.shape[1:]))
        labels = _place_borders(labels, description.codes, table, cell_px)
    return labels


def pieces(labels: np.ndarray) -> np.ndarray:
    """Number the 4-connected pieces of all regions from 0."""
    # Cells become the even points of a finer grid, joined wherever two agree, so one pass labels all regions.
    joined = np.zeros((2 * labels.shape[0], 2 * labels.shape[1]), np.uint8)
    joined[::2, ::2] = 1
    joined[::2, 1:-1:2], joined[1:-1:2, ::2] = labels[:, :-1] == labels[:, 1:], labels[:-1] == labels[1:]
    return cv2.connectedComponents(joined, connectivity=4)[1][::2, ::2] - 1


def _bin_costs(labels: np.ndarray, description: Description) -> np.ndarray:
    """Return float32 (bins, regions): minus the weighted log-probability of each bin in each region."""
    counts = pool(description.cells.reshape(labels.size, -1), labels)
    sizes = description.sizes(counts)[:, None]
    overall = counts.sum(axis=0) / sizes.sum()
    # A little of the whole picture's distribution bounds what one stray pixel can cost.
    likelihood = 0.98 * (counts + 30 * overall) / (sizes + 30) + 0.02 * overall + 1e-6
    return np.ascontiguousarray((-description.weights * np.log(likelihood)).T, np.float32)


def _place_borders(labels: np.ndarray, codes: np.ndarray, table: np.ndarray, cell_px: int) -> np.ndarray:
    """Relabel a narrow band along the borders. A tile meets few regions, which keeps time and memory in step."""
    short = labels.astype(np.uint16)
    band = cv2.dilate(short, _BAND) != cv2.erode(short, _BAND)
    result = labels.copy()

    def place(corner: tuple[int, int]) -> None:
        top, left = (max(start - 4, 0) for start in corner)  # Tiles overlap, or borders would kink at the seams.
        around = np.s_[top : corner[0] + _TILE + 4, left : corner[1] + _TILE + 4]
        free = band[around]
        if free.any():
            present = np.bincount(labels[around].ravel(), minlength=table.shape[1]) > 0
            cells = np.column_stack(np.divmod(np.flatnonzero(free), free.shape[1])) + np.array([top, left])
            costs = _cell_costs(codes, np.ascontiguousarray(table[:, present]), cells, cell_px)
            local = relabel(
                (np.cumsum(present, dtype=np.int32) - 1).take(labels[around]), free, costs, _PIXEL_PRICE * cell_px
            )
            local = _absorb_islands(local, free)
            own = local[corner[0] - top :, corner[1] - left :][:_TILE, :_TILE]
            result[corner[0] : corner[0] + _TILE, corner[1] : corner[1] + _TILE] = np.flatnonzero(present).take(own)

    each(place, [(top, left) for top in range(0, labels.shape[0], _TILE) for left in range(0, labels.shape[1], _TILE)])
    return result


def _absorb_islands(labels: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Give specks and slivers that the border left behind to the regions around them."""
    parts = pieces(labels)
    sizes = np.bincount(parts.ravel())
    owners = np.empty(len(sizes), np.int32)
    owners[parts] = labels
    # A piece that lies wholly in the band is thin. It is left only if it is most of its region.
    leftover = (np.bincount(parts[free], minlength=len(sizes)) == sizes) & (
        2 * sizes < np.bincount(owners, sizes)[owners]
    )
    if not leftover.any():
        return labels
    islands = leftover.take(parts)
    barred = np.zeros((np.count_nonzero(islands), labels.max() + 1), np.float32)
    barred[np.arange(len(barred)), labels[islands]] = 1e3
    return relabel(labels, islands, barred, _PIXEL_PRICE)


@kernel
def _cell_costs(codes: np.ndarray, table: np.ndarray, cells: np.ndarray, cell_px: int) -> np.ndarray:
    costs = np.zeros((len(cells), table.shape[1]), np.float32)
    for index in range(len(cells)):
        top, left = cells[index, 0] * cell_px, cells[index, 1] * cell_px
        for cue in range(len(codes)):
            for y in range(top, min(top + cell_px, codes.shape[1])):
                for x in range(left, min(left + cell_px, codes.shape[2])):
                    code = codes[cue, y, x]
                    for region in range(table.shape[1]):
                        costs[index, region] += table[code, region]
    return costs
