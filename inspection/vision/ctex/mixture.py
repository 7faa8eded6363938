"""Colour labels by expectation-maximisation (Whelan and Ghita, eq. 6-13). The line does not import this module."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import ThreadpoolController

from inspection.vision.ctex.palette import histogram_peaks, k_means
from inspection.vision.kernels import over_rows

_VARIANCE_FLOOR = 1.0  # In grey levels squared: a part that shrank onto one colour would be infinitely likely.
_pools = ThreadpoolController()


def label_by_mixture(planes: np.ndarray, samples: np.ndarray, colours: int) -> np.ndarray:
    """Fit spherical Gaussians to `samples` (n, channels); return the likeliest for each pixel of `planes`, as uint8."""
    samples = samples.astype(np.float64)
    peaks = histogram_peaks(samples, colours).astype(np.float64)
    labels = np.zeros(planes.shape[1:], np.uint8)
    if len(peaks) == 1:
        return labels
    nearest = k_means(samples, peaks, rounds=1)[1]
    variance = np.mean((samples - peaks[nearest]) ** 2) + _VARIANCE_FLOOR
    sizes = np.bincount(nearest, minlength=len(peaks)) + 1
    mixture = GaussianMixture(
        len(peaks),
        covariance_type="spherical",
        reg_covar=_VARIANCE_FLOOR,
        tol=5e-3,
        max_iter=30,
        means_init=peaks,
        weights_init=sizes / sizes.sum(),
        precisions_init=np.full(len(peaks), 1 / variance),
    )
    # Sums vary with the number of threads. A mixture that has not quite settled still labels well.
    with _pools.limit(limits=1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(samples)
        # The log-likelihood is linear in (x, |x|², 1), which is several times faster than `predict`.
        means, precisions = mixture.means_, mixture.precisions_
        offset = np.log(mixture.weights_) + (len(planes) * np.log(precisions) - precisions * (means**2).sum(axis=1)) / 2
        terms = np.vstack([means.T * precisions, -precisions / 2, offset])

        def band(first: int, end: int) -> None:
            pixels = planes[:, first:end].reshape(len(planes), -1).astype(np.float64)
            powers = np.vstack([pixels, (pixels**2).sum(axis=0), np.ones(pixels.shape[1])])
            labels[first:end] = (powers.T @ terms).argmax(axis=1).reshape(end - first, -1)

        over_rows(band, len(labels), band=16)
    return labels
