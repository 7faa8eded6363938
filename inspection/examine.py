"""From an image to measurements. Teaching and inspection see a slate through this same code."""

from dataclasses import dataclass

import numpy as np

from acquisition.image import Image
from grading.shape import Shape
from grading.whole import measures_of
from inspection.vision.distributions import Palette
from inspection.vision.dust import subdue_dust
from inspection.vision.errors import PictureError
from inspection.vision.evidence import Evidence, measure
from inspection.vision.flatten import Surface, flatten
from inspection.vision.gaps import fill_gaps
from inspection.vision.holes import Face, Holes, blank_holes, match_holes
from inspection.vision.lighting import Lighting
from inspection.vision.locate import Slate, locate, whole_frame

_BLACK, _BLINDED = 0.008, 0.5  # The shares of full scale, and of the pixels clipped, at which nothing can be seen.


@dataclass(frozen=True, eq=False)
class Samples:
    """An image's pixels in the one layout that the kernels are compiled for."""

    pixels: np.ndarray
    """(rows, columns, channels), contiguous and read-only."""

    full_scale: int


@dataclass(frozen=True, eq=False)
class Examination:
    """All that was measured on one slate. Its arrays last until this thread examines another."""

    slate: Slate
    surface: Surface
    evidence: Evidence

    whole: np.ndarray
    """The measures of the whole slate's appearance."""

    shape: Shape | None
    """None for a picture that shows only surface."""


def bits_of(image: Image, taught_bits: int | None) -> int:
    """An image's bit depth: its own, or else the recipe's, or else all that its samples can hold."""
    if image.pixels.dtype == np.uint8:
        return 8
    return image.bits or (taught_bits if taught_bits and taught_bits > 8 else 16)


def samples_of(image: Image, taught_bits: int | None) -> Samples:
    """Raises PictureError for an image with a fault, or of a kind that no camera gives."""
    if image.faults:
        raise PictureError("; ".join(image.faults))
    pixels = image.pixels[..., None] if image.pixels.ndim == 2 else image.pixels
    if pixels.dtype not in (np.uint8, np.uint16) or pixels.ndim != 3 or pixels.shape[2] not in (1, 3):
        raise PictureError(f"the image is {pixels.dtype} of shape {image.pixels.shape}, not 8 or 16 bit mono or RGB")
    view = np.ascontiguousarray(pixels).view()
    view.flags.writeable = False
    return Samples(view, 2 ** bits_of(image, taught_bits) - 1)


def find_slate(samples: Samples, lighting: Lighting) -> Slate:
    """Locate the slate, or take the whole frame where the lighting has no belt. Raises PictureError."""
    if not len(lighting.belt):
        return whole_frame(samples.pixels.shape)
    if samples.pixels.shape[1] != len(lighting.belt):
        raise PictureError(f"the image is {samples.pixels.shape[1]} px wide, but the recipe's are {len(lighting.belt)}")
    try:
        return locate(samples.pixels, lighting.belt[:, lighting.channel] * samples.full_scale, lighting.channel)
    except PictureError:
        sparse = samples.pixels[::8, ::8]
        if sparse.size:
            _check_exposure(samples, int(sparse.max()), float(np.mean(sparse >= samples.full_scale)))
        raise


def flat_surface(samples: Samples, slate: Slate, lighting: Lighting) -> Surface:
    """Flatten the slate. Raises PictureError if it is too dark or too bright to see."""
    surface = flatten(samples.pixels, samples.full_scale, slate, lighting)
    _check_exposure(samples, surface.tone.peak, surface.tone.clipped)
    return surface


def face_of(samples: Samples, slate: Slate, surface: Surface, lighting: Lighting) -> Face:
    """The slate as holes show best in it."""
    return Face(surface, slate, samples.pixels, lighting.channel if lighting.by_colour else None)


def examine(samples: Samples, lighting: Lighting, holes: Holes, palette: Palette, dust_px: float) -> Examination:
    """Locate, flatten and measure. Lone specks of under `dust_px` pixels are faded first. Raises PictureError."""
    slate = find_slate(samples, lighting)
    surface = flat_surface(samples, slate, lighting)
    match = match_holes(face_of(samples, slate, surface, lighting), holes)
    blank_holes(surface, holes, match)
    subdue_dust(surface, palette.grain, palette.spreads[0], dust_px)
    fill_gaps(surface)
    evidence = measure(surface, palette)
    whole = measures_of(surface.shade, surface.tint, surface.bow, evidence.grain)
    expected, found = slate.placement.to_frame(match.expected), slate.placement.to_frame(match.found)
    shape = Shape(slate.corners, slate.edges, slate.depths, expected, found, holes.radii, match.turned)
    return Examination(slate, surface, evidence, whole, shape if slate.edges else None)


def _check_exposure(samples: Samples, peak: int, clipped: float) -> None:
    if peak > samples.full_scale:
        bits = samples.full_scale.bit_length()
        raise PictureError(f"the image has values up to {peak}, more than {bits} bits can hold")
    if peak <= _BLACK * samples.full_scale:
        raise PictureError("the image is black")
    if clipped > _BLINDED:
        raise PictureError("the image is saturated")
