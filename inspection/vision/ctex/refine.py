"""Pixelwise refinement of borders by colour (Whelan and Ghita, end of section 4, and section 5.1)."""

from dataclasses import dataclass

import numpy as np

from inspection.vision.kernels import kernel

NEVER = 9.0
"""A share that puts a model further from every window than any real distribution."""


@dataclass(frozen=True, eq=False)
class Rules:
    """When a border pixel may go to the neighbouring region whose colours are nearest to its window's."""

    models: np.ndarray
    """float32 (regions, colours): each region's colour distribution."""

    enter_under: np.ndarray
    """float32 (regions,): a pixel enters a region only if its window is nearer than this."""

    leave_from: np.ndarray
    """float32 (regions,): a pixel leaves a region only if its window is at least this far."""


def refine(
    labels: np.ndarray, colour: np.ndarray, fixed: np.ndarray, rules: Rules, window_px: int, passes: int
) -> None:
    """Move the borders in int32 `labels`, in place, until no pixel moves. `fixed` pixels and negative labels stay.

    Every move brings a pixel strictly nearer to its region, so this ends by itself; `passes` bounds how far.
    """
    _refine(labels, colour, fixed, rules.models, rules.enter_under, rules.leave_from, window_px // 2, passes)


def window_distances(colour: np.ndarray, pixels: np.ndarray, model: np.ndarray, window_px: int) -> np.ndarray:
    """Return the distance (eq. 14) from `model` of the window around each of `pixels`, given as flat indices."""
    distances = np.empty(len(pixels), np.float32)
    _window_distances(colour, pixels, model, window_px // 2, distances)
    return distances


def thin_regions(labels: np.ndarray, regions: int, thickness_px: float) -> np.ndarray:
    """Return which regions are on average thinner than `thickness_px`. One that has no pixels is thin."""
    area, border = np.zeros(regions, np.int64), np.zeros(regions, np.int64)
    _measure(labels, area, border)
    return 2 * area <= thickness_px * border


@kernel
def _count_window(colour: np.ndarray, row: int, column: int, reach: int, shares: np.ndarray) -> None:
    top, bottom = max(row - reach, 0), min(row + reach + 1, colour.shape[0])
    left, right = max(column - reach, 0), min(column + reach + 1, colour.shape[1])
    each = np.float32(1 / ((bottom - top) * (right - left)))
    for index in range(len(shares)):
        shares[index] = 0
    for y in range(np.uint64(top), np.uint64(bottom)):
        for x in range(np.uint64(left), np.uint64(right)):
            shares[colour[y, x]] += each


@kernel
def _distance(shares: np.ndarray, model: np.ndarray) -> np.float32:
    total = np.float32(0)
    for index in range(len(shares)):
        total += abs(shares[index] - model[index])
    return total


@kernel
def _window_distances(colour: np.ndarray, pixels: np.ndarray, model: np.ndarray, reach: int, out: np.ndarray) -> None:
    shares = np.empty(len(model), np.float32)
    for index in range(len(pixels)):
        _count_window(colour, pixels[index] // colour.shape[1], pixels[index] % colour.shape[1], reach, shares)
        out[index] = _distance(shares, model)


@kernel
def _refine(
    labels: np.ndarray,
    colour: np.ndarray,
    fixed: np.ndarray,
    models: np.ndarray,
    enter_under: np.ndarray,
    leave_from: np.ndarray,
    reach: int,
    passes: int,
) -> None:
    rows, columns = labels.shape
    shares = np.empty(models.shape[1], np.float32)
    waiting, moves = np.empty(labels.size, np.int32), np.empty(labels.size, np.int32)
    queued = np.zeros(labels.size, np.bool_)
    count = 0
    for row in range(rows):
        above, line, below = labels[max(row - 1, 0)], labels[row], labels[min(row + 1, rows - 1)]
        for x in range(columns):
            own = line[x]
            if (
                (own != above[x])
                | (own != below[x])
                | (own != line[max(x - 1, 0)])
                | (own != line[min(x + 1, columns - 1)])
            ):
                waiting[count] = row * columns + x
                count += 1
    visiting = np.empty(labels.size, np.int32)
    for _ in range(passes):
        # All decide before any moves, so the result does not lean in the direction of the scan.
        moved = 0
        for index in range(count):
            pixel = waiting[index]
            queued[pixel] = False
            row, column = pixel // columns, pixel % columns
            own = best = labels[row, column]
            if own < 0 or fixed[row, column]:
                continue
            _count_window(colour, row, column, reach, shares)
            least = _distance(shares, models[own])
            if least < leave_from[own]:
                continue
            for y, x in _sides(row, column, rows, columns):
                other = labels[y, x]
                if other >= 0 and other != own:
                    distance = _distance(shares, models[other])
                    if distance < least and distance < enter_under[other]:
                        best, least = other, distance
            if best != own:
                visiting[moved], moves[moved] = pixel, best
                moved += 1
        count = 0
        for index in range(moved):
            row, column = visiting[index] // columns, visiting[index] % columns
            labels[row, column] = moves[index]
            for y, x in _sides(row, column, rows, columns):
                if not queued[y * columns + x]:
                    queued[y * columns + x] = True
                    waiting[count] = y * columns + x
                    count += 1


@kernel
def _sides(row: int, column: int, rows: int, columns: int) -> tuple[tuple[int, int], ...]:
    """Return the four neighbours of a pixel; at the picture's rim the pixel stands in for a missing one."""
    return (
        (max(row - 1, 0), column),
        (min(row + 1, rows - 1), column),
        (row, max(column - 1, 0)),
        (row, min(column + 1, columns - 1)),
    )


@kernel
def _measure(labels: np.ndarray, area: np.ndarray, border: np.ndarray) -> None:
    rows, columns = labels.shape
    for row in range(rows):
        line, below = labels[row], labels[min(row + 1, rows - 1)]
        for x in range(columns):
            own = line[x]
            if own >= 0:
                area[own] += 1
                for other in (line[min(x + 1, columns - 1)], below[x]):
                    if other != own and other >= 0:
                        border[own] += 1
                        border[other] += 1
