"""Random fields, fresh for every slate."""

import cv2
import numpy as np

from acquisition.simulator.kernels import fill_with_noise


def new_key(rng: np.random.Generator) -> int:
    """Draw the starting point of a stream of hashed noise."""
    return int(rng.integers(2**62))


def gaussian(sigma: float) -> np.ndarray:
    """Return float32 Gaussian weights that add up to 1."""
    return cv2.getGaussianKernel(2 * max(1, round(3 * sigma)) + 1, max(sigma, 0.01), cv2.CV_32F).ravel()


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], sigma_px: tuple[float, float]) -> np.ndarray:
    """Return a float32 field (rows, columns) of mean 0 and variance 1, smoothed by `sigma_px` across and along."""
    across, along = (weights / np.linalg.norm(weights) for weights in map(gaussian, sigma_px))
    # Padded, since a mirrored border would have more variance than the middle.
    field = np.empty((shape[0] + len(along) - 1, shape[1] + len(across) - 1), np.float32)
    fill_with_noise(field.ravel(), new_key(rng))
    field = cv2.sepFilter2D(field, -1, across, along)
    return field[len(along) // 2 :, len(across) // 2 :][: shape[0], : shape[1]].copy()


def smooth_line(rng: np.random.Generator, length: int, sigma: float) -> np.ndarray:
    """Return the same in one dimension."""
    weights = gaussian(sigma)
    noise = rng.standard_normal(length + len(weights) - 1, np.float32)
    return np.convolve(noise, weights / np.linalg.norm(weights), "valid")
