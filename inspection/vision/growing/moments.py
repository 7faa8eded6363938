"""Texture classes from the energies of four local moments (Fondón, Serrano and Acha, eq. 1-2)."""

import cv2
import numpy as np

from inspection.vision.ctex.arrays import spread_sample
from inspection.vision.ctex.palette import histogram_peaks, k_means
from inspection.vision.growing.colour import best_clustering

_SAMPLES = 300
_MOST_TEXTURES = 6


def moment_energies(lightness: np.ndarray, window_px: int) -> np.ndarray:
    """Return float32 (4, rows, columns): the energies of m00, m01, m10 and m11 in a window made odd."""
    side = window_px | 1
    powers = np.full(side, 1 / side), np.linspace(-1, 1, side) / side
    moments = [cv2.sepFilter2D(lightness, cv2.CV_32F, across, down) for down in powers for across in powers]
    return np.stack([cv2.blur(moment * moment, (side, side)) for moment in moments])


def texture_classes(lightness: np.ndarray, window_px: int) -> np.ndarray:
    """Return each pixel's int32 texture class, by K-means on the energies, with K chosen by Dunn's index."""
    energies = moment_energies(lightness, window_px).reshape(4, -1).T
    sample = energies[spread_sample(len(energies), _SAMPLES)]
    distances = np.linalg.norm(sample[:, None] - sample, axis=2)
    centres = best_clustering(distances, lambda count: k_means(sample, histogram_peaks(sample, count)), _MOST_TEXTURES)
    return k_means(energies, centres, rounds=1)[1].reshape(lightness.shape)
