"""The records as CSV, one row a slate."""

import csv
import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import Row, Select, func, select

from inspection.records.models import DefectRow, InspectionRow, LabelRow
from inspection.records.selection import Selection
from inspection.records.shifts import Shift, Shifts
from inspection.reports.choosing import Records, nothing_selected
from inspection.reports.page import check_destination, replacing
from inspection.reports.station_labels import with_latest_label

_COLUMNS: dict[str, Any] = {
    "station": InspectionRow.station,
    "slate_number": InspectionRow.slate_number,
    "lot": InspectionRow.lot,
    "verdict": InspectionRow.told,
    "cause": func.coalesce(InspectionRow.told_cause, InspectionRow.cause),
    "inspection_verdict": InspectionRow.verdict,
    "score": InspectionRow.score,
    "kind": DefectRow.kind,
    "plant_kind": DefectRow.plant_kind,
    "area_mm2": DefectRow.area_mm2,
    "across": DefectRow.across,
    "along": DefectRow.along,
    "shade": InspectionRow.shade,
    "length_mm": InspectionRow.length_mm,
    "width_mm": InspectionRow.width_mm,
    "revision": InspectionRow.revision,
    "release": InspectionRow.release,
    "shadow": InspectionRow.shadow,
    "challenge": InspectionRow.challenge,
    "label": LabelRow.verdict,
    "label_kind": LabelRow.kind,
    "note": LabelRow.note,
}

# A spreadsheet set to split at semicolons or tabs would start a cell after one, whatever the quoting.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@])")


def write_csv(records: Path | Records, selection: Selection, out: Path) -> int:
    """Write the selected slates in order of time, and return how many. Raises UserError."""
    check_destination(out, ".csv")
    records = Records.of(records)
    written = 0
    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    with records.snapshot() as connection, replacing(out, "utf-8-sig") as file:
        shifts = records.shifts(connection, selection.station)
        writer = csv.writer(file)
        writer.writerow(["time", "shift", "shift_day", *_COLUMNS])
        for cells in _cells(connection.execute(_query(selection)), shifts):
            writer.writerow(cells)
            written += 1
        if not written:
            raise nothing_selected(connection, selection, shifts.zone)
    return written


def _query(selection: Selection) -> Select:
    worst = (DefectRow.inspection_id == InspectionRow.id) & (DefectRow.rank == 0)
    query = select(InspectionRow.seen_at, *_COLUMNS.values()).select_from(InspectionRow).outerjoin(DefectRow, worst)
    query = with_latest_label(query, outer=True).where(selection.where())
    return query.order_by(InspectionRow.seen_at).execution_options(yield_per=2000)


def _cells(rows: Iterable[Row], shifts: Shifts) -> Iterator[list[Any]]:
    shift: Shift | None = None
    zone = shifts.zone
    for seen_at, *values in rows:
        if shift is None or seen_at >= shift.end:
            shift = shifts.at(seen_at)
        cells = [as_text(value) if isinstance(value, str) else value for value in (shift.name, shift.day, *values)]
        yield [seen_at.astimezone(zone).isoformat(timespec="milliseconds"), *cells]


@functools.lru_cache(4096)
def as_text(typed: str) -> str:
    """Put an apostrophe before anything that a spreadsheet would run as a formula."""
    return _FORMULA_START.sub(r"\1'", typed)
