"""What inspecting one slate found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Verdict(StrEnum):
    """The line rejects everything but PASS."""

    PASS = "pass"
    FAIL = "fail"
    UNINSPECTED = "uninspected"


@dataclass(frozen=True)
class Defect:
    """One reason to fail a slate. The box and the outline are in the input's pixels."""

    kind: str
    """dark spot, bright patch, line, texture, edge, hole, size or shade."""

    x: int
    y: int
    width: int
    height: int

    area_mm2: float | None
    """None where the recipe has no scale."""

    score: float
    """Over 1: how far past its limit."""

    outline: tuple[tuple[int, int], ...] = ()
    """A closed polygon of (x, y) through the defect's outermost pixels."""

    across: float = 0.5
    """Its centre on the slate, from 0 at the left edge to 1 at the right."""

    along: float = 0.5
    """Its centre on the slate, from 0 at the leading end to 1 at the trailing end."""

    plant_kind: str | None = None
    """The plant's own name for it, or "unknown", where the recipe has learnt the plant's kinds."""


@dataclass(frozen=True)
class Inspection:
    """The result for one image. An inspected slate fails exactly when its score is over 1."""

    verdict: Verdict
    score: float | None
    cause: str | None = None
    """Why the slate is uninspected."""

    defects: tuple[Defect, ...] = ()
    """Worst first."""

    measurements: Mapping[str, float] = field(default_factory=dict)
    """Those that could be taken, of:

    - `length_mm`, `width_mm` (`length_px`, `width_px` with no scale), `squareness_deg`, `skew_deg`, `holes`;
    - `shade`, `grain`, `sharpness` and `belt_level`, each as a ratio to what was taught;
    - `surface_score`, the part of the score that the limits' sensitivity multiplies.
    """

    corners: tuple[tuple[float, float], ...] = ()
    """The slate's corners as (x, y) in the input's pixels, clockwise from the top left."""

    ms: float = field(default=0.0, compare=False)

    @classmethod
    def uninspected(cls, cause: str) -> "Inspection":
        """The result for a slate that could not be wholly inspected."""
        return cls(Verdict.UNINSPECTED, None, cause)
