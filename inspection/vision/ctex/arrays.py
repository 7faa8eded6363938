"""Preparing arrays for kernels, which themselves check no bounds."""

import numpy as np
from numpy.typing import DTypeLike


def checked(array: np.ndarray, dtype: DTypeLike, dimensions: int) -> np.ndarray:
    """Return `array` in the one layout that the kernels are compiled for, copying only if it must."""
    if array.dtype != dtype or array.ndim != dimensions or array.size == 0:
        raise ValueError(f"expected {dimensions} dimensions of {np.dtype(dtype)}, not {array.shape} of {array.dtype}")
    return array if array.flags.c_contiguous and array.flags.writeable else array.copy()


def output(out: np.ndarray | None, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return the caller's `out` array if it fits, or a new one if there is none."""
    if out is None:
        return np.empty(shape, dtype)
    if out.shape != shape or out.dtype != dtype or not out.flags.c_contiguous:
        raise ValueError(f"out must be a C-contiguous {shape} of {np.dtype(dtype)}, not {out.shape} of {out.dtype}")
    return out


def spread_sample(count: int, most: int) -> np.ndarray:
    """Return at most `most` rising indices into `count` items, the same on every call.

    One is taken from each equal stretch, at an irregular place, so that the sample cannot fall in step with rows.
    """
    if count <= most:
        return np.arange(count)
    steps = np.arange(most)
    return ((steps + steps * 0.6180339887498949 % 1) * (count / most)).astype(np.intp)
