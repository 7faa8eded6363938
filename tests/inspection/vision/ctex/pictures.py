"""Pictures with known regions, and the scores that compare a segmentation with them."""

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment


def wrong_share(labels, truth):
    """Return the share of wrong pixels after the best one-to-one match of regions."""
    shared = np.zeros((int(labels.max()) + 1, int(truth.max()) + 1))
    np.add.at(shared, (labels.ravel(), truth.ravel()), 1)
    return 1 - shared[linear_sum_assignment(shared, maximize=True)].sum() / truth.size


def dice(mask, truth):
    return 2 * (mask & truth).sum() / (mask.sum() + truth.sum())


def smooth_noise(random, shape, scale_px):
    """Return noise of unit deviation, with features about `scale_px` across."""
    coarse = random.standard_normal([int(side / scale_px) + 3 for side in shape]).astype(np.float32)
    noise = cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return noise / noise.std()


def mosaic(random, textures, side, regions):
    """Fill wavy Voronoi cells with different `textures`, mirrored to size; return the picture and its labels."""
    rows, columns = (
        axis + side / 60 * smooth_noise(random, (side, side), side / 2) for axis in np.indices((side, side))
    )
    while True:
        truth = np.argmin([np.hypot(rows - y, columns - x) for y, x in random.uniform(0, side, (regions, 2))], axis=0)
        if np.bincount(truth.ravel(), minlength=regions).min() > truth.size / regions / 4:
            break
    picture = np.zeros((side, side, 3), np.uint8)
    for region, index in enumerate(random.choice(len(textures), regions, replace=False)):
        tiled = np.pad(np.rot90(textures[index], random.integers(4)), ((side, side), (side, side), (0, 0)), "symmetric")
        top, left = random.integers(side, size=2)
        picture[truth == region] = tiled[top : top + side, left : left + side][truth == region]
    return picture, truth


def largest_square(picture, mask):
    """Return the largest square of `picture` that lies within `mask`."""
    room = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    row, column = np.unravel_index(room.argmax(), room.shape)
    reach = int(room.max()) - 1
    return picture[row - reach : row + reach + 1, column - reach : column + reach + 1]


def with_noise(random, picture, deviation):
    return (picture + random.normal(0, deviation, picture.shape)).round().clip(0, 255).astype(np.uint8)


def lesion(random, shape=(384, 512)):
    """Draw a brown blob on skin, with shading, dark corners, hairs and specks; return the picture and the blob."""
    rows, columns = (np.indices(shape) - np.reshape(shape, (2, 1, 1)) / 2) / (min(shape) / 2)
    turn, (down, across) = random.uniform(0, np.pi), random.normal(0, 0.12, 2)
    along = (columns - across) * np.cos(turn) + (rows - down) * np.sin(turn)
    athwart = (rows - down) * np.cos(turn) - (columns - across) * np.sin(turn)
    radius = random.uniform(0.22, 0.95)
    reach = np.hypot(along, athwart / random.uniform(0.6, 1)) / radius + 0.07 * smooth_noise(random, shape, radius * 90)
    cover = 1 / (1 + np.exp(np.clip((reach - 1) / random.uniform(0.02, 0.1), -30, 30)))
    core = random.uniform(0, 1.3) / (1 + np.exp(np.clip((reach - random.uniform(0.3, 0.8)) / 0.12, -30, 30)))
    mottle = 1 + 0.2 * smooth_noise(random, shape, 40) + 0.13 * smooth_noise(random, shape, 5)
    pigment = random.uniform(0.2, 0.8) * (cover + core) * mottle + 0.02 * smooth_noise(random, shape, 30)
    for y, x in random.uniform(0, 1, (random.integers(8), 2)) * shape:
        cv2.circle(pigment, (int(x), int(y)), int(random.integers(2, 8)), random.uniform(0.5, 2), -1)
    hairs = np.zeros(shape, np.uint8)
    for _ in range(random.choice([0, 4, 12, 30])):
        ends, t = random.uniform(-0.2, 1.2, (3, 2)) * shape[::-1], np.linspace(0, 1, 40)[:, None]
        curve = (1 - t) ** 2 * ends[0] + 2 * t * (1 - t) * ends[1] + t**2 * ends[2]
        cv2.polylines(
            hairs,
            [curve.astype(np.int32)],
            False,
            int(random.integers(110, 230)),
            int(random.integers(1, 3)),
            cv2.LINE_AA,
        )
    outward = np.hypot(rows, columns)
    light = (1 - random.uniform(0, 0.14) * outward**2) * (
        1 + random.normal(0, 0.08) * rows + random.normal(0, 0.07) * columns
    )
    if random.random() < 0.7:
        light *= 0.04 + 0.96 / (
            1 + np.exp(np.clip((outward - random.uniform(1.15, 1.55)) / random.uniform(0.01, 0.06), -30, 30))
        )
    skin = np.array([225, 180, 160]) * random.uniform(0.75, 1.05) * random.uniform(0.92, 1.08, 3)
    picture = skin * np.exp(-pigment[..., None] * [0.55, 0.9, 1.15]) * (light * (1 - hairs / 255))[..., None]
    for y, x in random.uniform(0, 1, (random.integers(12), 2)) * shape:  # Glints from bubbles.
        cv2.circle(picture, (int(x), int(y)), int(random.integers(1, 5)), (250, 250, 250), -1)
    return with_noise(random, cv2.GaussianBlur(picture, (0, 0), 0.8), 3), reach < 1
