"""The picture of one slate, as every source hands it over."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels, with what is needed to trust them.

    Rows run along the belt and columns across it.
    """

    pixels: np.ndarray
    """uint8 or uint16; (rows, columns) for mono, (rows, columns, 3) in RGB order for colour."""

    bits: int | None = None
    """How many low bits of each sample are used. None where the source does not say, as in a 16-bit file."""

    faults: tuple[str, ...] = ()
    """What went wrong in acquiring it, in plain words. An image with any fault is never inspected."""
