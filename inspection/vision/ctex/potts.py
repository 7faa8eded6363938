"""Smooth labelling: each cell pays for its label, and each border pays for its length (a Potts model)."""

import numpy as np
from numpy import float32

from inspection.vision.kernels import kernel

STEPS = np.array([(0, 1), (1, -1), (1, 0), (1, 1), (0, -1), (-1, 1), (-1, 0), (-1, -1)])
"""A cell's neighbours as (down, across): the four that follow it in reading order, then their opposites."""

_LENGTHS = np.tile([0.414, 0.293], 4).astype(float32)  # So that a border costs nearly the same at any angle.


def relabel(
    labels: np.ndarray, free: np.ndarray, costs: np.ndarray, price: float | np.ndarray, sweeps: int = 2
) -> np.ndarray:
    """Return `labels` (rows, columns), with the cheapest labelling that was found for the cells where `free` holds.

    `costs` is (free cells in reading order, labels). `price` is the cost of a border one cell long: one number, or
    (free cells, 8) for each of STEPS. The method is Kolmogorov's sequential tree-reweighted message passing, which
    moves a whole stretch of border at once where a pixel at a time would stick.
    """
    count = np.count_nonzero(free)
    if len(costs) != count or labels.min() < 0 or labels.max() >= costs.shape[1]:
        raise ValueError("there must be a cost for every free cell and every label")
    # A link is a free cell's number, -1 beyond the rim, or -2 less the label of a fixed cell.
    places = np.full((labels.shape[0] + 2, labels.shape[1] + 2), -1, np.int32)
    places[1:-1, 1:-1] = np.where(free, 0, -2 - labels.astype(np.int32))
    where = np.flatnonzero(places == 0)
    places.ravel()[where] = np.arange(count)
    links = places.ravel()[where[:, None] + STEPS @ (places.shape[1], 1)]
    weights = np.empty((count, 8), float32)
    weights[:] = price * _LENGTHS
    result = labels.copy()
    result[free] = _pass_messages(np.array(costs, float32, order="C"), links, weights, sweeps)
    return result


@kernel
def _pass_messages(costs: np.ndarray, links: np.ndarray, weights: np.ndarray, sweeps: int) -> np.ndarray:
    count, choices = costs.shape
    inbox = np.zeros((count, 8, choices), float32)
    offer = np.empty(choices, float32)
    beliefs = costs  # Each cell's costs, with all its messages added.
    for cell in range(count):
        for side in range(8):
            if links[cell, side] < -1:
                beliefs[cell, -2 - links[cell, side]] -= weights[cell, side]
    for sweep in range(2 * sweeps):
        first = 4 * (sweep % 2)
        for step in range(count):
            cell = count - 1 - step if first else step
            for side in range(first, first + 4):
                other, least = links[cell, side], float32(1e30)
                if other < 0:
                    continue
                for label in range(choices):
                    offer[label] = beliefs[cell, label] * float32(0.25) - inbox[cell, side, label]
                    least = offer[label] if offer[label] < least else least
                for label in range(choices):
                    message = min(offer[label] - least, weights[cell, side])
                    beliefs[other, label] += message - inbox[other, side ^ 4, label]
                    inbox[other, side ^ 4, label] = message
    chosen = np.zeros(count, np.int32)
    for cell in range(count):
        for side in range(4, 8):  # Earlier neighbours have chosen, and their choice replaces their message.
            if links[cell, side] >= 0:
                for label in range(choices):
                    beliefs[cell, label] -= inbox[cell, side, label]
                beliefs[cell, chosen[links[cell, side]]] -= weights[cell, side]
        for label in range(choices):
            if beliefs[cell, label] < beliefs[cell, chosen[cell]]:
                chosen[cell] = label
    return chosen
