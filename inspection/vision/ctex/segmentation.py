"""Split, merge and refine (Whelan and Ghita, section 4), with protected regions for suspected defects."""

from dataclasses import dataclass

import cv2
import numpy as np

from inspection.vision.ctex.arrays import checked, spread_sample
from inspection.vision.ctex.histograms import block_histograms, pool, region_histograms, shares
from inspection.vision.ctex.merge import Metric, importance, merge, neighbours
from inspection.vision.ctex.refine import NEVER, Rules, refine, thin_regions, window_distances
from inspection.vision.ctex.settings import Features, Settings, check_regions
from inspection.vision.ctex.split import split
from inspection.vision.ctex.texture import TEXTURE_CODES, uniform_folding

_USUAL = 0.9  # This share of the sound surface's own windows can never be taken from it.


@dataclass(frozen=True, eq=False)
class Blocks:
    """The picture after splitting and merging."""

    leaves: np.ndarray
    """(block rows, block columns): the quadtree leaf of each smallest block."""

    regions: np.ndarray
    """The same shape: its region after merging, or -1 if it has no pixel to count."""

    counts: np.ndarray
    """(regions, bins): texture histogram, then colour histogram."""

    metric: Metric


def segment(
    features: Features,
    settings: Settings | None = None,
    suspects: np.ndarray | None = None,
    valid: np.ndarray | None = None,
) -> np.ndarray:
    """Divide a picture into regions of like colour and texture; return int32 labels (rows, columns).

    Label 0 is the sound surface: the largest region, with any other that is like it. Pixels outside the boolean
    `valid` are not looked at, and are 0 too.

    `suspects` numbers seeds of evidence from 1, with 0 for none. Seed n becomes region n, which keeps all its seed
    pixels and may grow beyond them. Other regions are numbered above the largest seed, perhaps with gaps.
    """
    settings = settings or Settings()
    features = Features(checked(features.texture, np.uint16, 2), checked(features.colour, np.uint8, 2))
    shape = features.texture.shape
    if any(array is not None and array.shape != shape for array in (features.colour, suspects, valid)):
        raise ValueError(f"colour labels, suspects and the valid mask must all be {shape}, as the texture is")
    seeded = np.zeros(shape, np.bool_) if suspects is None else suspects > 0
    free = ~seeded if valid is None else valid & ~seeded
    blocks = split_and_merge(features, settings, free)

    where = np.flatnonzero(seeded)
    seeds = np.zeros(0, np.int32) if suspects is None else suspects.ravel()[where].astype(np.int32)
    seed_count = int(seeds.max(initial=0))
    seed_counts = _seed_counts(features, where, seeds, blocks, settings)
    owners = _assign(blocks, seed_counts, _touching(blocks, where, seeds, shape, settings.block_px), settings)
    labels = to_pixels(np.append(owners, 0)[blocks.regions], settings.block_px, shape)
    if valid is not None:
        labels[~valid] = -1
    labels.ravel()[where] = seeds
    if seed_count or owners.any():
        counts = pool(np.vstack([seed_counts, blocks.counts]), np.append(np.arange(seed_count + 1), owners))
        _refine_borders(labels, features.colour, seeded, counts[:, blocks.metric.texture_bins :], seed_count, settings)
    np.maximum(labels, 0, out=labels)
    if seed_count:
        _drop_islands(labels, where, seed_count)
    return labels


def split_and_merge(features: Features, settings: Settings, free: np.ndarray) -> Blocks:
    """Run the two block stages over the pixels where `free` holds. A block with any other pixel is split right down."""
    table = None if settings.published else uniform_folding()
    bins = TEXTURE_CODES if table is None else int(table.max()) + 1
    texture = block_histograms(features.texture, bins, settings.block_px, table, free)
    colour = block_histograms(features.colour, int(features.colour.max()) + 1, settings.block_px, None, free)
    counts, sizes = np.concatenate([texture, colour], axis=2), colour.sum(axis=2)
    metric = Metric.of(settings, bins)
    leaves = split(counts, sizes < settings.block_px**2, metric, settings)
    if settings.regions is not None and settings.regions > leaves.max() + 1:
        check_regions(settings.regions, sizes.size, settings.block_px)
        leaves = np.arange(sizes.size).reshape(sizes.shape)
    counted = sizes > 0
    owners, merged = merge(
        pool(counts.reshape(-1, counts.shape[2]), leaves), neighbours(np.where(counted, leaves, -1)), metric, settings
    )
    used = merged.any(axis=1)  # Blocks with nothing to count were left by themselves.
    return Blocks(leaves, np.where(counted, (np.cumsum(used) - 1)[owners[leaves]], -1), merged[used], metric)


def to_pixels(blocks: np.ndarray, block_px: int, shape: tuple[int, ...]) -> np.ndarray:
    """Spread a label for each block over its pixels, as int32 of `shape`."""
    rows = blocks.astype(np.int32).repeat(block_px, axis=1)[:, : shape[1]]
    return rows[np.arange(shape[0]) // block_px]


def _seed_counts(
    features: Features, where: np.ndarray, seeds: np.ndarray, blocks: Blocks, settings: Settings
) -> np.ndarray:
    """Return a row of counts for each seed number. Row 0 is empty."""
    bins, rows = blocks.metric.texture_bins, int(seeds.max(initial=0)) + 1
    if not len(seeds):
        return np.zeros((rows, blocks.counts.shape[1]), np.int32)
    codes, colours = features.texture.ravel()[where], features.colour.ravel()[where]
    codes = codes if settings.published else uniform_folding()[codes]
    colour_bins = blocks.counts.shape[1] - bins
    return np.hstack(
        [region_histograms(codes, bins, seeds, rows), region_histograms(colours, colour_bins, seeds, rows)]
    )


def _touching(
    blocks: Blocks, where: np.ndarray, seeds: np.ndarray, shape: tuple[int, ...], block_px: int
) -> np.ndarray:
    """Return the distinct pairs (seed, region) in which the region has a block that holds or borders the seed."""
    if len(blocks.counts) < 2:
        return np.zeros((0, 2), np.intp)
    rows, columns = np.divmod(where, shape[1])
    met = np.zeros((seeds.max(initial=0) + 1, len(blocks.counts) + 1), np.bool_)
    for down, across in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        row, column = (rows + down).clip(0, shape[0] - 1), (columns + across).clip(0, shape[1] - 1)
        met[seeds, blocks.regions[row // block_px, column // block_px]] = True
    return np.argwhere(met[:, :-1])


def _assign(blocks: Blocks, seed_counts: np.ndarray, touching: np.ndarray, settings: Settings) -> np.ndarray:
    """Return the label of each merged region: 0 for sound surface, a seed's number, or a new one."""
    regions, first_new = len(blocks.counts), len(seed_counts)
    if regions < 2:
        return np.zeros(regions, np.intp)
    owners = first_new + np.arange(regions)
    sound = int(blocks.counts.sum(axis=1).argmax())
    from_sound = importance(
        blocks.counts, np.column_stack([np.arange(regions), np.full(regions, sound)]), blocks.metric
    )
    if settings.regions is None and not settings.published:
        owners[from_sound <= settings.merge_threshold] = 0  # A band right across leaves sound surface on both sides.
    owners[sound] = 0
    touching = touching[owners[touching[:, 1]] > 0]
    from_seed = importance(np.vstack([seed_counts, blocks.counts]), touching + np.array([0, first_new]), blocks.metric)
    # A region beside a seed that is nearer to the sound surface holds the defect's rim at most. Left by itself, it
    # would stand between the seed and that rim.
    for index in np.argsort(-from_seed, kind="stable"):
        seed, region = touching[index]
        owners[region] = seed if from_seed[index] < from_sound[region] else 0
    return owners


def _refine_borders(
    labels: np.ndarray, colour: np.ndarray, seeded: np.ndarray, counts: np.ndarray, seed_count: int, settings: Settings
) -> None:
    regions = len(counts)
    refine(labels, colour, seeded, _rules(labels, colour, counts, settings), settings.window_px, settings.passes)
    if not settings.published:
        # The blocks' distributions mixed both sides of each border. Those of the refined regions are clean.
        counts = region_histograms(colour, counts.shape[1], labels, regions)
        if 0 < seed_count < regions - 1:
            counts = _join_seeds(labels, counts, seed_count)
        refine(labels, colour, seeded, _rules(labels, colour, counts, settings), settings.window_px, settings.passes)
    if regions > seed_count + 1:
        leftover = thin_regions(labels, regions, settings.block_px / 4) & counts.any(axis=1)
        leftover[: seed_count + 1] = False
        if leftover.any():
            never = np.full(regions, NEVER, np.float32)
            rules = Rules(np.where(leftover[:, None], never[:, None], shares(counts)), never, never * ~leftover)
            refine(labels, colour, seeded, rules, settings.window_px, settings.passes)


def _rules(labels: np.ndarray, colour: np.ndarray, counts: np.ndarray, settings: Settings) -> Rules:
    enter_under = np.full(len(counts), settings.merge_threshold if settings.published else NEVER, np.float32)
    rules = Rules(shares(counts), enter_under, np.zeros(len(counts), np.float32))
    if not settings.published:
        # A seed may have the colours of plain grain, if its evidence is a line or a texture, and would then run all
        # over the surface. Unusual windows are too few to join up.
        sample = spread_sample(labels.size, 400)
        usual = window_distances(colour, sample[labels.ravel()[sample] == 0], rules.models[0], settings.window_px)
        rules.leave_from[0] = _usual_limit(np.sort(usual))
    return rules


def _join_seeds(labels: np.ndarray, counts: np.ndarray, seed_count: int) -> np.ndarray:
    """Give a seed each new region that refinement brought it up against, if its colours are nearer than the surface's.

    Changes `labels` in place, and returns the regions' new counts.
    """
    pairs = neighbours(labels)
    seeds, others = pairs[(pairs[:, 0] > 0) & (pairs[:, 0] <= seed_count) & (pairs[:, 1] > seed_count)].T
    models = shares(counts)
    alike = np.abs(models[others] - models[seeds]).sum(axis=1) < np.abs(models[others] - models[0]).sum(axis=1)
    owners = np.arange(len(counts), dtype=np.int32)
    owners[others[alike]] = seeds[alike]
    moving = labels > seed_count
    labels[moving] = owners[labels[moving]]
    return pool(counts, owners, len(counts))


def _usual_limit(distances: np.ndarray) -> float:
    """Return how far a window must be from the sound surface to leave it, given its own windows' sorted distances."""
    if not len(distances):
        return 0.0
    # Much of a defect may still count as sound at this point, so the upper tail is judged from the lower half too.
    lower, middle, upper = (distances[int(share * len(distances))] for share in (1 - _USUAL, 0.5, _USUAL))
    return float(min(upper, middle + 1.5 * (middle - lower))) - 1e-4


def _drop_islands(labels: np.ndarray, where: np.ndarray, seed_count: int) -> None:
    """Give back to the sound surface those parts of seeds' regions that refinement cut off from every seed."""
    grown = ((labels > 0) & (labels <= seed_count)).view(np.uint8)
    left, top, width, height = cv2.boundingRect(grown)
    box = np.s_[top : top + height, left : left + width]
    count, parts = cv2.connectedComponents(grown[box], connectivity=8)
    island = np.arange(count) > 0
    rows, columns = np.divmod(where, labels.shape[1])
    island[parts[rows - top, columns - left]] = False
    if island.any():
        labels[box][island[parts]] = 0
