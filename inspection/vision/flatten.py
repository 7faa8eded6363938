"""Taking the light out of the picture: what is left is the paint's own departure from even."""

from dataclasses import dataclass, replace

import numpy as np

from inspection.vision.kernels import alongside
from inspection.vision.lighting import Lighting
from inspection.vision.locate import Slate
from inspection.vision.shading import Shading, measure_shading
from inspection.vision.tone import Tone, convert
from inspection.vision.upright import upright_chroma, upright_lightness


@dataclass(frozen=True, eq=False)
class Surface:
    """The slate's face, upright and evenly lit. Its arrays last until this thread flattens another."""

    lightness: np.ndarray
    """int16 (rows, columns) at full resolution: UNIT x the log ratio to even paint; 0 off the paint."""

    chroma: np.ndarray
    """float32 (2 or 0, rows / CHROMA_PX, columns / CHROMA_PX): departure from the slate's colour; 0 off the paint."""

    paint: np.ndarray
    """uint8, as one plane of chroma: 1 where the square is all paint."""

    shade: float
    """The log ratio of the whole slate's lightness to the lighting's."""

    tint: tuple[float, ...]
    """The whole slate's chroma, less the lighting's. Empty for mono."""

    bow: float
    """The range of the smooth log shading that was taken out."""

    shading: Shading
    """As measured, before the bounds on correcting it."""

    tone: Tone


def flatten(pixels: np.ndarray, full_scale: int, slate: Slate, lighting: Lighting) -> Surface:
    """Remove column gains, smooth shading and vibration bands, and stand the slate upright.

    Bands and unknown gains are corrected only as far as the references showed them, so that a defect across or down
    the whole slate stays.
    """
    place, width = slate.placement, pixels.shape[1]
    tone, bounds = alongside(
        lambda: convert(pixels, full_scale, slate.inner_corners(), lighting.gains_for(width)), slate.bounds
    )
    colour, shading = alongside(
        lambda: upright_chroma(tone.chroma, lighting.tints_for(tone.chroma.shape), place, bounds),
        lambda: measure_shading(tone, place),
    )
    chroma, paint, tint = colour
    bounded = replace(
        shading,
        bands=shading.bands.clip(-lighting.band_limit, lighting.band_limit),
        columns=lighting.unknown_gains(shading.columns, shading.column_counts),
    )
    lightness = upright_lightness(tone.lightness, bounded, place, bounds)
    smooth = shading.by_row[8::16] @ shading.by_column[:, 8::16]
    return Surface(lightness, chroma, paint, float(smooth.mean()), tint, float(np.ptp(smooth)), shading, tone)


def column_profile(surface: Surface, slate: Slate) -> np.ndarray:
    """Log lightness left in each frame column after the gains; NaN where the slate covers too little of it."""
    shading, place = surface.shading, slate.placement
    columns = np.arange(len(shading.columns))
    midway = place.to_surface(np.column_stack([columns, np.full(len(columns), slate.corners[:, 1].mean())]))
    smooth = np.interp(midway[:, 0], np.arange(place.width), shading.by_row.mean(axis=0) @ shading.by_column)
    return np.where(shading.column_counts < place.height / 4, np.nan, shading.columns + smooth)
