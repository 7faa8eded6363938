"""Pixels as a camera sends them, written from the formats' definitions and not for speed."""

import re

import numpy as np


def to_wire(pixels, pixel_format):
    """Return uint8 (rows, bytes a row) for mono or RGB pixels."""
    colours, bits, packing = re.fullmatch(r"(\D+)(\d+)(\D*)", pixel_format).groups()
    bits = int(bits)
    assert pixels.ndim == (2 if colours == "Mono" else 3), f"{pixel_format} cannot hold pixels of shape {pixels.shape}"
    samples = _samples(pixels, colours).reshape(len(pixels), -1)
    if packing == "p":  # One stream of bits, lowest first.
        stream = samples[..., None] >> np.arange(bits, dtype=np.uint16) & 1
        return np.packbits(stream.reshape(len(pixels), -1), axis=1, bitorder="little")
    if packing == "Packed":  # Two samples' high bytes, with their low bits in the nibbles of a byte between.
        first, second, low = samples[:, ::2], samples[:, 1::2], bits - 8
        between = first % 2**low + 16 * (second % 2**low)
        return np.dstack([first >> low, between, second >> low]).astype(np.uint8).reshape(len(pixels), -1)
    return np.ascontiguousarray(samples, np.uint8 if bits == 8 else "<u2").view(np.uint8)


def _samples(pixels, colours):
    if colours.startswith("Bayer"):
        cell = {"RG": "RGGB", "GR": "GRBG", "GB": "GBRG", "BG": "BGGR"}[colours[5:]]
        mosaic = np.empty(pixels.shape[:2], pixels.dtype)
        for place, colour in enumerate(cell):
            row, column = divmod(place, 2)
            mosaic[row::2, column::2] = pixels[row::2, column::2, "RGB".index(colour)]
        return mosaic
    if colours.startswith("BGR"):
        pixels = pixels[..., ::-1]
    return np.dstack([pixels, np.full_like(pixels[..., 0], 255)]) if colours.endswith("a") else pixels
