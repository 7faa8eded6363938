"""What is put on the simulated conveyor, and what can go wrong as it passes the camera."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from acquisition.simulator.render import Sample, Seed, render
from acquisition.simulator.scenes import Rig, Scene

Mishap = Literal["stop", "stop_without_encoder", "reversal", "ripple", "touching", "double_trigger", "lost_frame"]

_RIPPLE = 0.01
_RIPPLE_MM = 100.0


@dataclass(frozen=True)
class Load:
    """One slate, or with the mishap "touching", two."""

    defect: str | None = None
    """A kind of defect or an odd case."""

    area_mm2: float | None = None
    mishap: Mishap | None = None

    lamp: float = 1.0
    """The lamp's output while it passes, where a new one gives 1."""

    lens_dirt: float = 0.0
    """The share of the light lost in a fixed streak."""


def scan(scene: Scene, seed: Seed, load: Load) -> Sample:
    """Render a load, with its rows as a line-scan camera would take them. The truth is that of a steady belt."""
    defect = "touching" if load.mishap == "touching" else load.defect
    sample = render(scene, seed, defect=defect, area_mm2=load.area_mm2, lamp=load.lamp, lens_dirt=load.lens_dirt)
    if load.mishap not in ("stop_without_encoder", "reversal", "ripple"):
        return sample
    rng, rig, rows = np.random.default_rng(seed), scene.rig, np.arange(len(sample.mask))
    at, extra = int(len(rows) * rng.uniform(0.35, 0.65)), len(rows) // 8
    if load.mishap == "ripple":
        per_radian = _RIPPLE_MM / rig.mm_per_pixel[1] / (2 * np.pi)
        order = np.rint(rows + _RIPPLE * per_radian * np.sin(rows / per_radian)).astype(int).clip(0, rows[-1])
        pixels = sample.image.pixels[order]
    else:
        back = np.arange(at - 1, at - extra, -1)
        again = np.full(2 * extra, at) if load.mishap == "stop_without_encoder" else np.r_[back, back[-2::-1], at]
        order = np.insert(rows, at + 1, again)
        pixels = sample.image.pixels[order]
        retaken = pixels[at + 1 : at + 1 + len(again)]
        # Two real exposures differ by both their noises. A mirrored copy is compared with a row that has no new one.
        retaken[:] = _with_noise(rng, retaken, rig, np.sqrt(2) if load.mishap == "reversal" else 1)
    return replace(sample, image=replace(sample.image, pixels=pixels), mask=sample.mask[order])


def _with_noise(rng: np.random.Generator, pixels: np.ndarray, rig: Rig, strength: float) -> np.ndarray:
    top = 2**rig.bits - 1
    sigma = strength * rig.noise * np.sqrt(pixels * float(top))
    return np.rint(pixels + sigma * rng.standard_normal(pixels.shape, np.float32)).clip(0, top)
