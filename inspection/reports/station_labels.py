"""Operators' labels, from a station's records."""

from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Connection, Select, func, select, true, union
from sqlalchemy.orm import Session, aliased, selectinload

from grading.verdict import Verdict
from inspection.kinds import box_outline, outline_of
from inspection.records.archive import image_path
from inspection.records.models import InspectionRow, LabelRow
from inspection.records.results import to_inspection
from inspection.records.selection import Selection
from inspection.reports.labelled import Labelled, Recorded, kind_name


def with_latest_label(query: Select, *, outer: bool = False) -> Select:
    """Join each slate to the label that holds: its latest."""
    other = aliased(LabelRow)
    latest = select(func.max(other.id)).where(other.inspection_id == InspectionRow.id).correlate(InspectionRow)
    return query.join(LabelRow, LabelRow.id == latest.scalar_subquery(), isouter=outer)


def labelled_slates(connection: Connection, data: Path, selection: Selection) -> Iterator[Labelled]:
    """The selected slates that have a label, and those of challenge runs, which are known to be defective."""
    known = union(select(LabelRow.inspection_id), select(InspectionRow.id).where(InspectionRow.challenge == true()))
    query = select(InspectionRow).where(InspectionRow.id.in_(known), selection.where()).order_by(InspectionRow.id)
    query = query.options(selectinload(InspectionRow.defects), selectinload(InspectionRow.labels))
    with Session(connection) as session:
        for row in session.scalars(query.execution_options(yield_per=500)):
            yield _labelled(row, data)


def _labelled(row: InspectionRow, data: Path) -> Labelled:
    name, path = f"slate {row.slate_number}", image_path(data, row.slate_number)
    inspection = to_inspection(row)
    recorded = Recorded(inspection, row.revision, row.station, row.for_review, row.challenge)
    if not row.labels:
        return Labelled(name, path, True, recorded=recorded)
    label = row.labels[-1]
    if label.verdict == Verdict.PASS:
        return Labelled(name, path, False, note=label.note, recorded=recorded)
    outline = tuple((x, y) for x, y in label.outline)
    if not outline and label.x is not None and label.y is not None:
        outline = box_outline(label.x, label.y, label.width or 1, label.height or 1)
    meant = inspection.defects[label.defect_rank or 0 :]
    place = outline or (outline_of(meant[0]) if meant else ())
    return Labelled(name, path, True, kind_name(label.kind or ""), None, outline, place, label.note, recorded)
