"""How one good slate, and the picture of it, differs from the next."""

from dataclasses import dataclass

import numpy as np

from acquisition.simulator.scenes import Rig


@dataclass(frozen=True)
class Variation:
    """Everything normal that is drawn afresh for a slate. The range drawn from is in brackets."""

    skew_deg: float
    """[-10, 10]"""

    across: float
    """Place on the belt: -1 and 1 put a corner 2 mm from a side of the frame. [-1, 1]"""

    along: float
    """The same along the frame, 6 mm from its ends. [-1, 1]"""

    turned: bool
    """Whether the other end comes first."""

    brightness: float
    """Of the slate alone. [-0.07, 0.07]"""

    tint: float
    """More red and less blue. [-0.02, 0.02]"""

    bow: float
    """The largest change of brightness along the slate. [-0.15, 0.15]"""

    bow_ramp: float
    """1 for a bow that brightens one end and darkens the other; 0 for both ends against the middle. [0, 1]"""

    vibration: float
    """Standard deviation of the bands across the frame. [0.005, 0.015]"""

    grain: float
    """Change in the grain's strength. [-0.1, 0.1]"""

    mottle: float
    """Standard deviation of the soft mottling. [0.01, 0.02]"""

    roughness_mm: float
    """Standard deviation of the edges about a straight line. [0.03, 0.1]"""

    size_error_mm: tuple[float, float]
    """Across and along. [-1, 1]"""

    hole_offset_mm: float
    """How far each hole is from its place, each in a direction of its own. [0, 2]"""

    dust: int
    """Specks on the face. [0 to 30 on 600 x 300 mm, and at least 0 to 5]"""

    dust_mm2: tuple[float, float]
    """The range of their areas."""

    crumbs: int
    """Bits of up to 3 mm² on the belt, clear of the slate. [0, 3]"""

    falloff: float
    """The rig's own, unless altered."""

    blur_px: float
    """The rig's own, unless altered."""

    lamp: float = 1.0
    """The lamp's output, where a new one gives 1."""

    lens_dirt: float = 0.0
    """The share of the light lost in a fixed streak, a few columns wide."""

    grain_size: float = 1.0
    """The grain's size over the product's. Anything but 1 is a wrong texture."""


def draw_variation(rng: np.random.Generator, rig: Rig, face_mm2: float, batch: int) -> Variation:
    """Draw a slate's variation. Any batch but 0 favours one side of the ranges of brightness, tint and grain."""
    shade, tint, grain = np.random.default_rng([batch, 0xBA7C]).uniform(-1, 1, 3).tolist() if batch else (0, 0, 0)

    def within(limit: float, lean: float = 0.0) -> float:
        return limit * (lean + (1 - abs(lean)) * rng.uniform(-1, 1))

    return Variation(
        skew_deg=within(10),
        across=within(1),
        along=within(1),
        turned=bool(rng.integers(2)),
        brightness=within(0.07, 0.7 * shade),
        tint=0.015 * tint + within(0.005),
        bow=within(0.15),
        bow_ramp=rng.uniform(),
        vibration=rng.uniform(0.005, 0.015),
        grain=within(0.1, 0.7 * grain),
        mottle=rng.uniform(0.01, 0.02),
        roughness_mm=rng.uniform(0.03, 0.1),
        size_error_mm=(within(1), within(1)),
        hole_offset_mm=rng.uniform(0, 2),
        dust=round(rng.uniform() * max(5, face_mm2 / 6000)),
        dust_mm2=(0.03, 0.24),
        crumbs=int(rng.integers(4)),
        falloff=rig.falloff,
        blur_px=rig.blur_px,
    )


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw so that each doubling of size is as likely as any other."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def either_sign(rng: np.random.Generator) -> int:
    """Draw -1 or 1."""
    return 2 * int(rng.integers(2)) - 1
