"""The outlines of defects, holes and specks, in mm on the slate."""

from dataclasses import dataclass, field, replace

import numpy as np

from acquisition.simulator.variation import log_uniform

DIAMOND, OVAL, BOX = 1.0, 2.0, np.inf


@dataclass(frozen=True)
class Shape:
    """A diamond, oval or box, turned, and with a wavy outline."""

    half_mm: tuple[float, float]
    centre_mm: tuple[float, float] = (0.0, 0.0)
    angle: float = 0.0
    norm: float = OVAL

    waves: np.ndarray = field(default_factory=lambda: np.zeros(0, complex))
    """Amplitude and phase of the outline's second, third and later harmonics."""

    def radius(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Return 0 at the centre and 1 on the outline, growing in proportion beyond it."""
        turned = (u - self.centre_mm[0] + 1j * (v - self.centre_mm[1])) * np.exp(-1j * self.angle)
        return self._unit_radius(turned.real / self.half_mm[0], turned.imag / self.half_mm[1])

    def outline(self) -> np.ndarray:
        """Return 256 points round the outline, as complex numbers: across + along * 1j."""
        ring = np.exp(2j * np.pi * np.arange(256) / 256)
        ring /= self._unit_radius(ring.real, ring.imag)
        stretched = ring.real * self.half_mm[0] + 1j * ring.imag * self.half_mm[1]
        return stretched * np.exp(1j * self.angle) + complex(*self.centre_mm)

    def at(self, centre: complex) -> "Shape":
        """Return it moved."""
        return replace(self, centre_mm=(centre.real, centre.imag))

    def with_area(self, area_mm2: float, counted: np.ndarray | bool = True) -> "Shape":
        """Return it scaled so that the sectors at the `counted` points of its outline have this area."""
        spokes = self.outline() - complex(*self.centre_mm)
        sectors = (spokes.conj() * np.roll(spokes, -1)).imag / 2
        scale = float(np.sqrt(area_mm2 / (sectors * counted).sum()))
        return replace(self, half_mm=(self.half_mm[0] * scale, self.half_mm[1] * scale))

    def _unit_radius(self, p: np.ndarray, q: np.ndarray) -> np.ndarray:
        radius = np.linalg.norm([p, q], self.norm, axis=0)
        if not self.waves.size:
            return radius
        direction = np.exp(1j * np.arctan2(q, p))
        return radius / np.exp(np.polyval([*self.waves[::-1], 0, 0], direction).real)


def ragged(rng: np.random.Generator, raggedness: float) -> np.ndarray:
    """Draw `Shape.waves`."""
    return raggedness * (rng.standard_normal(7) + 1j * rng.standard_normal(7)) / np.arange(2, 9)


def blob(rng: np.random.Generator, area_mm2: float, longest: float = 2.5, raggedness: float = 0.2) -> Shape:
    """Draw an irregular patch, up to `longest` times as long as it is wide."""
    shape = Shape((log_uniform(rng, 1, longest), 1), angle=rng.uniform(0, np.pi), waves=ragged(rng, raggedness))
    return shape.with_area(area_mm2)


def disc(diameter_mm: float) -> Shape:
    """Return a circle."""
    return Shape((diameter_mm / 2, diameter_mm / 2))
