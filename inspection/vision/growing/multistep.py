"""Seeds and multi-step growth, as Fondón, Serrano and Acha publish them (eq. 6-8)."""

import cv2
import numpy as np

from inspection.vision.ctex.describe import to_planes
from inspection.vision.ctex.diffusion import diffuse, grain_k
from inspection.vision.growing.colour import ciede2000, reference_colours, to_lab
from inspection.vision.growing.moments import texture_classes
from inspection.vision.kernels import kernel

_ALPHA_STEP = 0.1
_MOST_STEPS = 60
_LOOK_AHEAD = 15  # Steps past the best contrast so far: the first fall is often noise.
_FREE, _TRIED, _QUEUED, _GROWING, _TAKEN = range(5)


def grow_in_steps(picture: np.ndarray, sample: np.ndarray, window_px: int, any_colour: bool = True) -> np.ndarray:
    """Return the mask of every region of a uint8 picture that is like the pixels where `sample` holds.

    A pixel must meet eq. 6 for all reference colours, as the equation has it, or for `any_colour`, as the text does.
    """
    lab = smooth_lab(picture)
    references = reference_colours(lab[sample])
    distances = ciede2000(lab, references).astype(np.float32).reshape(*sample.shape, -1)
    textures = texture_classes(np.ascontiguousarray(lab[..., 0]), window_px)
    seeds, groups = find_seeds(distances, np.isin(textures, textures[sample]), sample)
    # A region of one pixel has no spread, so eq. 7 starts from that of the box.
    spread = np.maximum(distances[sample].std(axis=0), 0.1).astype(np.float64)
    state = np.zeros(sample.shape, np.uint8)
    # A few pixels at a minimum have a contrast near 1, whatever lies around them, so they are no place to stop.
    smallest_px = int(sample.sum()) // 4
    _grow_all(
        distances.reshape(sample.size, -1), textures.ravel(), seeds, groups, spread, any_colour, smallest_px, state
    )
    return state == _TAKEN


def smooth_lab(picture: np.ndarray) -> np.ndarray:
    """Return L*a*b* with lightness and chroma diffused apart, each with a k that suits its own grain."""
    lab = to_lab(picture)
    chroma_scale = min(4, 127 / max(float(np.abs(lab[..., 1:]).max()), 1))  # Diffusion works on 8 bits: fill them.
    scale, offset = np.array([[2.55, chroma_scale, chroma_scale], [0, 128, 128]], np.float32)
    planes = to_planes((lab * scale + offset).round().astype(np.uint8))
    chroma_k = grain_k(planes[1:])
    return (cv2.merge(list(diffuse(planes, (grain_k(planes[0]), chroma_k, chroma_k), 10))) - offset) / scale


def find_seeds(distances: np.ndarray, textured: np.ndarray, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat indices of the seeds, those in `sample` first, and the reference colour of each.

    A seed is a local minimum of the distance to a reference colour, ties allowed, no further from it than the first
    mode of all pixels' distances, and of a texture that the box holds.
    """
    found = []
    for plane in to_planes(distances):
        found.append((plane <= cv2.erode(plane, None)) & (plane <= _first_mode(plane)) & textured)
    groups, seeds = np.nonzero(np.reshape(found, (len(found), -1)))
    order = np.lexsort((distances.reshape(sample.size, -1)[seeds, groups], ~sample.ravel()[seeds]))
    return seeds[order], groups[order]


def _first_mode(distances: np.ndarray) -> float:
    """Return the far edge of the first peak in a smoothed histogram with bins of half a unit."""
    counts = np.convolve(np.bincount((2 * distances).astype(np.intp).ravel()), [1, 4, 6, 4, 1])[2:]
    return (int(np.argmax(counts[:-1] > counts[1:])) + 1) / 2


@kernel
def _grow_all(
    distances: np.ndarray,
    textures: np.ndarray,
    seeds: np.ndarray,
    groups: np.ndarray,
    spread: np.ndarray,
    any_colour: bool,
    smallest_px: int,
    state: np.ndarray,
) -> None:
    flat = state.reshape(-1)
    members, border = np.empty(state.size, np.int32), np.empty(state.size, np.int32)
    for index in range(len(seeds)):
        if flat[seeds[index]] == _FREE:
            _grow_one(
                distances,
                textures,
                seeds[index],
                groups[index],
                spread,
                any_colour,
                smallest_px,
                state,
                members,
                border,
            )


@kernel
def _grow_one(
    distances: np.ndarray,
    textures: np.ndarray,
    seed: int,
    group: int,
    spread: np.ndarray,
    any_colour: bool,
    smallest_px: int,
    state: np.ndarray,
    members: np.ndarray,
    border: np.ndarray,
) -> None:
    """Grow from one seed with a rising tolerance, and keep the step whose border has the most contrast."""
    flat, colours = state.reshape(-1), distances.shape[1]
    # For each reference colour, the region's least and greatest distance, their sum and the sum of squares.
    tally = np.zeros((colours, 4))
    for colour in range(colours):
        tally[colour, 0] = tally[colour, 1] = distances[seed, colour]
    border[0], waiting, size = seed, 1, 0
    best, best_size, best_step = -1.0, 1, 0
    for step in range(1, _MOST_STEPS + 1):
        before, kept, index = size, 0, 0
        tolerances = _tolerances(tally, size, spread, step * _ALPHA_STEP)
        while index < waiting:
            pixel = border[index]
            index += 1
            if textures[pixel] == textures[seed] and _fits(distances[pixel], tally, tolerances, any_colour):
                flat[pixel], members[size] = _GROWING, pixel
                size += 1
                _add(tally, distances[pixel])
                for other in _sides(pixel, state.shape):
                    if flat[other] <= _TRIED:
                        flat[other], border[waiting] = _QUEUED, other
                        waiting += 1
            else:
                border[kept] = pixel
                kept += 1
        waiting = kept
        if size > before:
            contrast = _contrast(distances[:, group], border[:waiting], state)
            if contrast > best or best_size < smallest_px:
                best, best_size, best_step = contrast, size, step
        if step - best_step >= _LOOK_AHEAD or not waiting:
            break
    # What was given back may join a later region, but seeds none: it would only repeat this growth.
    for index in range(size):
        flat[members[index]] = _TAKEN if index < best_size else _TRIED
    for index in range(waiting):
        flat[border[index]] = _TRIED


@kernel
def _tolerances(tally: np.ndarray, size: int, spread: np.ndarray, alpha: float) -> np.ndarray:
    """Eq. 7 for each reference colour."""
    tolerances = np.empty(len(tally))
    for colour in range(len(tally)):
        variance = tally[colour, 3] / max(size, 1) - (tally[colour, 2] / max(size, 1)) ** 2
        tolerances[colour] = alpha * np.sqrt(max(variance, spread[colour] ** 2))
    return tolerances


@kernel
def _fits(distances: np.ndarray, tally: np.ndarray, tolerances: np.ndarray, any_colour: bool) -> bool:
    """Eq. 6."""
    met = 0
    for colour in range(len(tally)):
        met += abs(distances[colour] - (tally[colour, 0] + tally[colour, 1]) / 2) <= tolerances[colour]
    return met > 0 if any_colour else met == len(tally)


@kernel
def _add(tally: np.ndarray, distances: np.ndarray) -> None:
    for colour in range(len(tally)):
        distance = distances[colour]
        tally[colour, 0], tally[colour, 1] = min(tally[colour, 0], distance), max(tally[colour, 1], distance)
        tally[colour, 2] += distance
        tally[colour, 3] += distance * distance


@kernel
def _contrast(distances: np.ndarray, border: np.ndarray, state: np.ndarray) -> float:
    """Eq. 8, over each pair of neighbours across the border."""
    flat, inside, outside = state.reshape(-1), 0.0, 0.0
    for pixel in border:
        for other in _sides(pixel, state.shape):
            if flat[other] == _GROWING:
                inside, outside = inside + distances[other], outside + distances[pixel]
    return abs(inside - outside) / (inside + outside + 1e-9)


@kernel
def _sides(pixel: int, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """Return the flat indices of a pixel's four neighbours; at the rim the pixel stands in for a missing one."""
    rows, columns = shape
    row, column = pixel // columns, pixel % columns
    return (
        pixel - columns * (row > 0),
        pixel + columns * (row < rows - 1),
        pixel - (column > 0),
        pixel + (column < columns - 1),
    )
