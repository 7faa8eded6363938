"""From a surface to pixels: the lamp, the lens and the sensor."""

from functools import cache

import cv2
import numpy as np

from acquisition.image import Image
from acquisition.simulator.kernels import LAMP_DIRECTION, reflect, sense
from acquisition.simulator.noise import gaussian, new_key, smooth_line
from acquisition.simulator.scenes import Colour, Rig, Scene
from acquisition.simulator.surface import Surface, contrast_per_slope, in_pixels
from acquisition.simulator.variation import Variation

_COLUMN_GAINS = 0.01
_BELT_GRAIN = 0.04
_BELT_WEAVE = 0.04
_BELT_WEAVE_MM = 2.2
_BELT_WEAR = 0.015


def photograph(rng: np.random.Generator, surface: Surface, variation: Variation) -> Image:
    """Take the picture."""
    rig = surface.scene.rig
    light = _reflected(rng, surface, variation)
    row_gains = _vibration(rng, rig, len(surface.cover), variation.vibration)
    lens = gaussian(variation.blur_px)
    blurred = np.empty_like(light[0])
    counts = np.empty(light.shape, np.uint8 if rig.bits == 8 else np.uint16)
    for plane, column_gains, out in zip(light, _column_gains(rig, variation), counts, strict=True):
        cv2.sepFilter2D(plane, -1, lens, lens, dst=blurred)
        sense(blurred, row_gains, column_gains, rig.noise, 2**rig.bits - 1, new_key(rng), out)
    return Image(counts[0] if rig.channels == 1 else cv2.merge(list(counts)), rig.bits)


def _reflected(rng: np.random.Generator, surface: Surface, variation: Variation) -> np.ndarray:
    """Return the light (channels, rows, columns) that leaves the scene under an even lamp."""
    scene, rig, gloss = surface.scene, surface.scene.rig, surface.scene.product.finish.gloss
    paint = np.array(scene.product.paint) * (1 + variation.tint * np.array([1, 0, -1]))
    sheen = gloss * (paint + paint.mean()) / 2  # A reflection of the lamp is greyer than the paint.
    colours = np.array([_as_seen(rig, colour) for colour in (paint - sheen, sheen, rig.belt)])
    height_mm, pigment = np.array(_grain_strengths(scene, variation.grain_size)) * (1 + variation.grain)
    strengths = np.array([height_mm, pigment, _BELT_GRAIN, *in_pixels(0.5, rig.mm_per_pixel)], np.float32)
    light = np.empty((rig.channels, *surface.cover.shape), np.float32)
    layers = surface.grain, surface.relief, surface.shade, surface.dullness, surface.cover
    reflect(*layers, _weave(rng, rig, len(surface.cover)), strengths, colours, light)
    for window, opacity, colour in surface.deposits:
        matter = surface.shade[window] * (1 + 0.06 * surface.grain[window])
        for plane, level in zip(light, _as_seen(rig, colour), strict=True):
            plane[window] += opacity * (level * matter - plane[window])
    return light


def _as_seen(rig: Rig, colour: Colour | np.ndarray) -> np.ndarray:
    levels = np.array(colour, np.float32)
    return levels if rig.channels == 3 else levels.mean(keepdims=True)


@cache
def _grain_strengths(scene: Scene, grain_size: float) -> tuple[float, float]:
    """Return the grain's height in mm and its pigment, so that each gives half the finish's variance in the picture."""
    finish, rig = scene.product.finish, scene.rig
    across, along = map(gaussian, in_pixels(finish.grain_mm * grain_size, rig.mm_per_pixel))
    speck = np.pad(np.outer(along, across), 8)
    lens = gaussian(rig.blur_px)
    seen = cv2.sepFilter2D(speck / np.linalg.norm(speck), -1, lens, lens)
    rise_y, rise_x = np.gradient(seen, *rig.mm_per_pixel[::-1])
    slope = np.linalg.norm(rise_x * LAMP_DIRECTION[0] + rise_y * LAMP_DIRECTION[1])
    each = finish.grain / np.sqrt(2)
    return each / slope / contrast_per_slope(finish.gloss), each / np.linalg.norm(seen) / (1 - finish.gloss)


def _weave(rng: np.random.Generator, rig: Rig, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The belt's fabric, and the lanes that wear has left on it."""
    warp, weft = (
        np.sin(2 * np.pi * (np.arange(count) / period + rng.uniform())).astype(np.float32)
        for count, period in zip((rig.columns, rows), in_pixels(_BELT_WEAVE_MM, rig.mm_per_pixel), strict=True)
    )
    wear = 1 + _BELT_WEAR * smooth_line(np.random.default_rng([rig.serial, 1]), rig.columns, 15)
    return _BELT_WEAVE * weft, warp, wear


def _vibration(rng: np.random.Generator, rig: Rig, rows: int, strength: float) -> np.ndarray:
    """Return each row's gain: three waves, 3 to 40 mm long."""
    periods_mm = np.exp(rng.uniform(np.log(3), np.log(40), (3, 1)))
    waves = np.sin(2 * np.pi * (np.arange(rows) * rig.mm_per_pixel[1] / periods_mm + rng.uniform(size=(3, 1))))
    return (1 + strength * waves.sum(axis=0) / np.sqrt(1.5)).astype(np.float32)


def _column_gains(rig: Rig, variation: Variation) -> np.ndarray:
    """Return the gain (channels, columns) of the lamp, the lens and each of the sensor's elements."""
    fixed = np.random.default_rng([rig.serial, 2])
    from_middle = np.linspace(-1, 1, rig.columns)
    dirt = np.exp(-0.5 * ((np.arange(rig.columns) - rig.columns * fixed.uniform(0.42, 0.58)) / 4) ** 2)
    optics = variation.lamp * (1 - variation.falloff * from_middle**2) * (1 - variation.lens_dirt * dirt)
    shared, own = fixed.standard_normal(rig.columns), fixed.standard_normal((rig.channels, rig.columns))
    return (optics * (1 + _COLUMN_GAINS * (0.8 * shared + 0.6 * own))).astype(np.float32)
