"""The limits that people edit, with no re-teaching."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

DUST_MM2 = 0.5
"""The default smallest defect: twice the largest dust, and half of what must be found for certain."""

Sensitivity = Annotated[float, Field(ge=0.1, le=10)]
Positive = Annotated[float, Field(gt=0)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Zone(_Strict):
    """A band across the slate with surface limits of its own."""

    name: str = ""
    from_mm: Annotated[float, Field(ge=0)]
    """Where the band starts, measured from the slate's tail: the end that shows on a roof, farther from the holes."""
    to_mm: Positive
    """Where the band ends."""
    sensitivity: Sensitivity | None = None
    """In place of the slate's."""
    smallest_defect_mm2: Positive | None = None
    """In place of the slate's."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.to_mm <= self.from_mm:
            raise ValueError("to_mm must be greater than from_mm")
        return self


class Limits(_Strict):
    """What a slate may have and still pass. In a recipe with no scale, read pixels for millimetres."""

    sensitivity: Sensitivity = 1.0
    """Multiplies the surface's score. 1 is the taught threshold; more finds fainter defects and rejects more."""
    smallest_defect_mm2: Positive = DUST_MM2
    """A smaller mark passes, however strong."""
    size_tolerance_mm: Positive = 3.0
    """How far length and width may be from the nominal size."""
    squareness_tolerance_deg: Positive = 1.0
    """How far a corner may be from the taught angle."""
    hole_tolerance_mm: Positive = 4.0
    """How far a fixing hole may be from its place."""
    shade_tolerance_percent: Positive | None = None
    """How much lighter or darker than the references a whole slate may be. Unset, teaching's interval applies."""
    zones: tuple[Zone, ...] = ()
    """Where zones overlap, the stricter holds."""
