"""The default growth: patch by patch, in the order that a random walk from the box would reach them.

As in the paper, the region grows in steps and border contrast says where to stop. But one weak pixel cannot let it
leak, texture is judged patch by patch, and all steps vote by their contrast instead of the best one winning.
"""

import cv2
import numpy as np

from inspection.vision.ctex.describe import (
    Description,
    colour_samples,
    describe,
    grid_px,
    perceptual_planes,
    texture_codes,
    to_grey,
)
from inspection.vision.ctex.diffusion import diffuse, grain_k
from inspection.vision.ctex.histograms import region_histograms
from inspection.vision.ctex.palette import label_colours, learn_palette
from inspection.vision.ctex.potts import STEPS, relabel
from inspection.vision.growing.box import connected_to
from inspection.vision.growing.colour import to_lab
from inspection.vision.growing.graph import Graph, Surface
from inspection.vision.kernels import each

_COLOURS = 40
_PATCHES_ACROSS = (36, 28, 21)  # Three cuttings vote, so that no one badly placed patch decides.
_LOSS = 4e-6  # What a walk loses on a patch like the box; 150 times as much on one quite unlike it.
_PLAIN = 0.06  # On an even surface, a border of more than this mean weakness is only grain.
_UNCLEAR = 0.03  # The mean weakness of a good border in a photograph.
_MAJORITY = 0.56  # Just over half the votes, which keeps precision ahead of recall.
_BAND = np.ones((21, 21), np.uint8)


def describe_picture(picture: np.ndarray) -> Description:
    """Return CTex's colour and texture cues for a uint8 picture."""
    planes, grey = perceptual_planes(picture), to_grey(picture)
    planes = diffuse(planes, grain_k(planes[0]), 3)
    palette = learn_palette(colour_samples(planes), _COLOURS)
    return describe(grey, texture_codes(grey), label_colours(planes, palette), "both", max(4, grid_px(grey.shape, 256)))


def spread(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return the region of a uint8 picture that holds the mask `box`: all of it, if it has no border."""
    surface = Surface(to_lab(picture), describe_picture(picture))
    sides = sorted({max(2, round(np.sqrt(box.size) / across)) for across in _PATCHES_ACROSS})
    votes = np.mean(each(lambda side: _votes(surface.graph(side), box, surface.description), sides), axis=0)
    return connected_to(_settle(votes, surface) | box, box)


def _votes(graph: Graph, box: np.ndarray, description: Description) -> np.ndarray:
    """Return for each pixel the weighted share of the growth steps that hold it."""
    in_box = np.bincount(graph.patches[box], minlength=len(graph.areas)) / graph.areas
    sources = in_box >= min(0.3, in_box.max())
    likeness = _log_ratios(in_box @ graph.counts, graph.counts.sum(axis=0), description)
    unlike = 1 / (1 + np.exp(0.5 * (graph.counts @ likeness) / graph.areas))
    reached = _walk(graph, sources, _LOSS * (1 + 150 * unlike**4))
    order = np.argsort(-np.where(sources, 2, reached), kind="stable")
    rank = np.argsort(order)
    weights = _step_weights(graph, rank, graph.areas[order] / box.size, int(sources.sum()))
    return np.cumsum(weights[::-1])[::-1][rank].astype(np.float32).take(graph.patches)


def _log_ratios(inside: np.ndarray, everywhere: np.ndarray, description: Description) -> np.ndarray:
    """Return for each bin the weighted log of how much likelier it is in the counts `inside` than in the rest."""
    inside, outside, overall = (
        counts / max(description.sizes(counts), 1)
        for counts in (inside, np.maximum(everywhere - inside, 0), everywhere)
    )
    return description.weights * np.log((inside + 0.05 * overall + 1e-9) / (outside + 0.05 * overall + 1e-9))


def _walk(graph: Graph, sources: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """Return the chance that a walk from each patch reaches `sources`. Borders hold it back, and it may get lost."""
    from scipy.sparse import coo_array  # Slow to import, and outlining a defect does without it.
    from scipy.sparse.linalg import spsolve

    count, (ones, others) = len(sources), graph.pairs
    flows = graph.lengths * _weakness(graph.strengths, 4, 3)
    held = 100.0 * sources
    outflows = np.bincount(graph.pairs.ravel(), np.tile(flows, 2), count)
    diagonal = held + outflows + losses * graph.areas / graph.areas.mean()
    places = np.concatenate([ones, others, np.arange(count)]), np.concatenate([others, ones, np.arange(count)])
    return spsolve(coo_array((np.concatenate([-flows, -flows, diagonal]), places)).tocsc(), held)


def _weakness(strengths: np.ndarray, steepness: float, offset: float) -> np.ndarray:
    """Return a weight that falls from 1 to 0 as a border gets stronger."""
    return 1 / (1 + np.exp(np.minimum(steepness * strengths + offset, 30)))


def _step_weights(graph: Graph, rank: np.ndarray, shares: np.ndarray, first_size: int) -> np.ndarray:
    """Return each step's vote, summing to 1. Step n holds the patches up to `rank` n, whose areas are `shares`."""
    opened, closed = np.sort(rank[graph.pairs], axis=0)

    def along_border(values: np.ndarray) -> np.ndarray:
        changes = np.bincount(opened, values, len(rank)) - np.bincount(closed, values, len(rank))
        return np.cumsum(changes)[:-1].clip(1e-9)

    weak = along_border(graph.lengths * _weakness(graph.strengths, 1.5, 1))
    mean_weakness, size = weak / along_border(graph.lengths), np.cumsum(shares)[:-1]
    possible = np.arange(len(size)) >= first_size - 1
    clearest = mean_weakness[possible & (size < 0.97)].min(initial=1)
    if clearest == 1 or (clearest > _PLAIN and graph.strengths.std() < 0.85):
        return np.append(np.zeros(len(size)), 1.0)
    # A normalised cut, which favours much area behind little weak border. Sizes are equally likely on a log scale,
    # but a region without a clear border seldom fills most of a picture.
    cut = weak * mean_weakness / (size * (1 - size))
    weights = possible * cut**-1.4 * shares[:-1] / size * (1 - size) ** (3 * min(clearest / _UNCLEAR, 1))
    # One clear border must outvote the many steps that end in mere grain.
    weights *= np.exp(-mean_weakness / (2 * clearest))
    return np.append(weights / weights.sum(), 0.0)


def _settle(votes: np.ndarray, surface: Surface) -> np.ndarray:
    """Turn votes into a mask whose border follows the pixels' own colours and edges."""
    mask, description = votes > _MAJORITY, surface.description
    free = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_GRADIENT, _BAND) > 0
    if not free.any():
        return mask
    colour = description.codes[0]
    counts = region_histograms(colour, int(description.first_bins[1]), mask.astype(np.int32), 2)
    shares = counts / counts.sum(axis=1, keepdims=True) + 0.05 * counts.sum(axis=0) / mask.size + 1e-9
    merit = 0.4 * np.log(shares[1] / shares[0])[colour[free]] + (votes[free] - _MAJORITY)
    padded = np.pad(surface.planes, ((0, 0), (1, 1), (1, 1)), mode="edge")
    where = np.flatnonzero(np.pad(free, 1))
    around = where[:, None] + STEPS @ (padded.shape[2], 1)
    gaps = sum((plane.take(around) - plane.take(where)[:, None]) ** 2 for plane in padded)
    price = 3 * (0.1 + np.exp(-gaps / (2 * np.mean(gaps) + 1e-6)))
    return relabel(mask.astype(np.int32), free, np.column_stack([merit, np.zeros_like(merit)]), price) > 0
