"""From a camera's bytes to mono or RGB samples, unscaled."""

import cv2
import numpy as np

from acquisition.genicam.formats import PixelFormat
from acquisition.image import Image

# OpenCV's two-letter Bayer names start from the second row and column, so only its four-letter ones match GenICam's.
_TO_RGB = {
    "BGR": cv2.COLOR_BGR2RGB,
    "RGBa": cv2.COLOR_RGBA2RGB,
    "BGRa": cv2.COLOR_BGRA2RGB,
    "BayerRG": cv2.COLOR_BayerRGGB2RGB,
    "BayerGR": cv2.COLOR_BayerGRBG2RGB,
    "BayerGB": cv2.COLOR_BayerGBRG2RGB,
    "BayerBG": cv2.COLOR_BayerBGGR2RGB,
}


def unpack(rows: np.ndarray, pixel_format: PixelFormat) -> Image:
    """Decode contiguous uint8 (rows, bytes a row), with no padding. The image shares no memory with them."""
    samples: np.ndarray = _samples(rows, pixel_format).reshape(len(rows), -1)
    bits = pixel_format.bits
    has_spare_bits = 8 < bits < 16 and not pixel_format.packing
    faults = (f"the camera sent values too high for {bits} bits",) if has_spare_bits and samples.max() >> bits else ()
    if pixel_format.channels > 1:
        samples = samples.reshape(len(rows), -1, pixel_format.channels)
    if pixel_format.colours.startswith("Bayer"):
        # OpenCV repeats a neighbour at the border, which would put a seam between strips. A mirror keeps the pattern.
        mirrored = cv2.copyMakeBorder(samples, 2, 2, 2, 2, cv2.BORDER_REFLECT_101)
        pixels = cv2.cvtColor(mirrored, _TO_RGB[pixel_format.colours])[2:-2, 2:-2].copy()
    elif pixel_format.colours in _TO_RGB:
        pixels = cv2.cvtColor(samples, _TO_RGB[pixel_format.colours])
    else:
        pixels = samples if pixel_format.packing else samples.copy()
    return Image(pixels, bits, faults)


def blank(height: int, width: int, pixel_format: PixelFormat, fault: str) -> Image:
    """A black image in place of one whose pixels cannot be trusted."""
    shape = (height, width) if pixel_format.colours == "Mono" else (height, width, 3)
    return Image(np.zeros(shape, np.uint8 if pixel_format.bits == 8 else np.uint16), pixel_format.bits, (fault,))


def _samples(rows: np.ndarray, pixel_format: PixelFormat) -> np.ndarray:
    bits = pixel_format.bits
    if not pixel_format.packing:
        return rows if bits == 8 else rows.view("<u2")
    count, size = pixel_format.group
    groups = rows.reshape(-1, size)
    samples = np.empty((len(groups), count), np.uint16)
    for place in range(count):
        if pixel_format.packing == "p":
            samples[:, place] = _bit_field(groups, place * bits, bits)
        else:  # The high 8 bits are in an outer byte, and the rest in a nibble of the middle one.
            low = (groups[:, 1] >> 4 * place) & ((1 << bits - 8) - 1)
            samples[:, place] = groups[:, 2 * place].astype(np.uint16) << bits - 8 | low
    return samples


def _bit_field(groups: np.ndarray, first_bit: int, bits: int) -> np.ndarray:
    byte, shift = divmod(first_bit, 8)
    field = groups[:, byte : byte + 2].view("<u2")[:, 0] >> shift
    if shift + bits > 16:
        field |= groups[:, byte + 2].astype(np.uint16) << 16 - shift
    return field & (1 << bits) - 1
