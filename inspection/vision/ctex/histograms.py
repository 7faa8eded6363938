"""Distributions of texture codes and colour labels, over blocks and over regions."""

from functools import lru_cache

import numpy as np
from numpy import uint64

from inspection.vision.ctex.arrays import checked, output
from inspection.vision.kernels import kernel, over_rows

_EVERYWHERE = np.empty((0, 0), np.bool_)


def block_histograms(
    codes: np.ndarray,
    bins: int,
    block: int,
    table: np.ndarray | None = None,
    valid: np.ndarray | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Count uint8 or uint16 `codes` (rows, columns) in square blocks; return int32 (block rows, block columns, bins).

    The last row and column of blocks may be partial. `table` maps a code to its bin; without one the code is the bin.
    Only pixels where the boolean `valid` holds are counted.
    """
    codes = checked(codes, np.uint8 if codes.dtype == np.uint8 else np.uint16, 2)
    counts = output(out, (-(-codes.shape[0] // block), -(-codes.shape[1] // block), bins), np.int32)
    if valid is not None and valid.shape != codes.shape:
        raise ValueError(f"a mask of {valid.shape} does not fit codes of {codes.shape}")
    mask = _EVERYWHERE if valid is None else checked(valid, np.bool_, 2)
    lookup = _identity(bins) if table is None else table.astype(np.uint16)
    if lookup.max() >= bins:
        raise ValueError(f"the table names a bin beyond the {bins} asked for")
    if not all(
        over_rows(_block_histograms, len(counts), codes, lookup, mask, block, counts, band=max(1, 256 // block))
    ):
        raise ValueError(f"codes must be under {len(lookup)}")
    return counts


def region_histograms(codes: np.ndarray, bins: int, labels: np.ndarray, regions: int) -> np.ndarray:
    """Count `codes` in each region of int32 `labels`; return int32 (regions, bins). Negative labels are left out."""
    if codes.shape != labels.shape or codes.max() >= bins or labels.max() >= regions:
        raise ValueError(f"codes and labels must be of one shape, and under {bins} and {regions}")
    counts = np.zeros((regions, bins), np.int32)
    _region_histograms(codes.ravel(), labels.ravel(), counts)
    return counts


def pool(counts: np.ndarray, owners: np.ndarray, at_least: int = 0) -> np.ndarray:
    """Add up the rows of int32 `counts` (n, bins) that have the same owner; return a row for each owner."""
    pooled = np.zeros((max(owners.max() + 1, at_least), counts.shape[1]), np.int32)
    _pool(counts, owners.astype(np.intp).ravel(), pooled)
    return pooled


def shares(counts: np.ndarray) -> np.ndarray:
    """Normalise histograms along their last axis, as float32. An empty one stays zero."""
    return (counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)).astype(np.float32)


@lru_cache(8)
def _identity(bins: int) -> np.ndarray:
    return np.arange(bins, dtype=np.uint16)


@kernel
def _block_histograms(
    codes: np.ndarray, table: np.ndarray, valid: np.ndarray, block: int, counts: np.ndarray, first: int, end: int
) -> bool:
    rows, columns = codes.shape
    bins = counts.shape[2]
    # Each pixel's place in its row of histograms. Skipped pixels go to a spare place, so counting has no branch.
    spare = np.uint32(counts.shape[1] * bins)
    tally, starts, places = np.empty(spare + 1, np.int32), np.empty(columns, np.uint32), np.empty(columns, np.uint32)
    for x in range(columns):
        starts[x] = x // block * bins
    for block_row in range(first, end):
        for place in range(spare + 1):
            tally[place] = 0
        for row in range(block_row * block, min((block_row + 1) * block, rows)):
            line = codes[row]
            largest = line[0]
            for x in range(columns):
                largest = max(largest, line[x])
            if largest >= len(table):
                return False
            for x in range(columns):
                places[x] = starts[x] + table[line[x]]
            if valid.size:
                wanted = valid[row]
                for x in range(columns):
                    places[x] = places[x] if wanted[x] else spare
            # Neighbours often share a bin, and would wait for each other's store: count four far parts in turn.
            part = uint64(columns // 4)
            for x in range(part):
                tally[places[x]] += 1
                tally[places[x + part]] += 1
                tally[places[x + part + part]] += 1
                tally[places[x + part + part + part]] += 1
            for x in range(columns // 4 * 4, columns):
                tally[places[x]] += 1
        result = counts[block_row].reshape(-1)
        for place in range(spare):
            result[place] = tally[place]
    return True


@kernel
def _region_histograms(codes: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> None:
    for pixel in range(len(codes)):
        if labels[pixel] >= 0:
            counts[labels[pixel], codes[pixel]] += 1


@kernel
def _pool(counts: np.ndarray, owners: np.ndarray, pooled: np.ndarray) -> None:
    for row in range(len(owners)):
        source, total = counts[row], pooled[owners[row]]
        for index in range(len(source)):
            total[index] += source[index]
