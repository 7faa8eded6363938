"""Rows for tests to store."""

from inspection.records.models import DefectRow, InspectionRow
from inspection.records.results import defect_columns, inspection_columns


def to_row(inspection, **columns):
    """A new row with its defects. `columns` gives the rest: at least `station` and `slate_number`."""
    defects = [DefectRow(**values) for values in defect_columns(inspection)]
    return InspectionRow(**inspection_columns(inspection) | columns, defects=defects)
