"""An `Inspection` as rows, and back again unchanged."""

import math
from dataclasses import fields
from typing import Any

from grading.verdict import Defect, Inspection, Verdict
from inspection.records.models import DefectRow, InspectionRow

_TRENDED = ("shade", "length_mm", "width_mm")


def inspection_columns(inspection: Inspection) -> dict[str, Any]:
    """The columns of `InspectionRow` that hold what inspection found."""
    # JSON has no NaN, and PostgreSQL would refuse the row.
    measurements = {name: float(value) for name, value in inspection.measurements.items() if math.isfinite(value)}
    return {
        "verdict": inspection.verdict.value,
        "cause": inspection.cause,
        "score": None if inspection.score is None else float(inspection.score),
        "inspect_ms": inspection.ms,
        "measurements": measurements,
        "corners": [[float(x), float(y)] for x, y in inspection.corners],
    } | {name: measurements.get(name) for name in _TRENDED}


def defect_columns(inspection: Inspection) -> list[dict[str, Any]]:
    """The columns of each `DefectRow`, but for `inspection_id`."""
    return [
        vars(defect)
        | {name: int(getattr(defect, name)) for name in ("x", "y", "width", "height")}
        | {"rank": rank, "outline": [[int(x), int(y)] for x, y in defect.outline]}
        for rank, defect in enumerate(inspection.defects)
    ]


def to_defect(row: DefectRow) -> Defect:
    """The defect that a row records."""
    values: dict[str, Any] = {field.name: getattr(row, field.name) for field in fields(Defect)}
    values["outline"] = tuple((x, y) for x, y in row.outline)
    return Defect(**values)


def to_inspection(row: InspectionRow) -> Inspection:
    """What inspection found, whatever the PLC was told. The row's defects must be loaded, or its session open."""
    return Inspection(
        Verdict(row.verdict),
        row.score,
        row.cause,
        tuple(to_defect(defect) for defect in row.defects),
        dict(row.measurements),
        tuple((x, y) for x, y in row.corners),
        row.inspect_ms or 0.0,
    )
