"""Reading a CSV of file and label, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from acquisition.files import SUFFIXES
from inspection.errors import UserError

LARGEST_FILE_BYTES = 64 << 20
HEADER_WITHIN_ROWS = 50
DELIMITERS = ",;\t|"

# Words are compared by their letters and digits alone, so "Not OK", "n.i.O." and "File name" are all here.
GOOD = frozenset({"good", "ok", "okay", "pass", "passed", "accept", "accepted", "io"})
DEFECTIVE = frozenset(
    {"defective", "defect", "bad", "nok", "notok", "ng", "fail", "failed", "reject", "rejected", "nio"}
)
YES, NO = frozenset({"1", "yes", "y", "true"}), frozenset({"0", "no", "n", "false"})

# Where a file has several headings of one column, the one listed first is taken.
HEADINGS = {
    "file": ("file", "filename", "filepath", "path", "imagefile", "imagepath", "image", "imagename", "picture", "name"),
    "label": ("label", "truth", "verdict", "result", "status", "class", "oknok", "passfail", "defective", "good", "ok"),
    "kind": ("kind", "defectkind", "defecttype", "defect"),
    "mask": ("mask", "maskfile", "maskpath"),
    "note": ("note", "notes", "comment", "comments", "remark", "remarks"),
}
_IMAGE_ENDING = f"(?:{'|'.join(map(re.escape, SUFFIXES))})"
_IMAGE_NAME = re.compile(f"{_IMAGE_ENDING}$", re.IGNORECASE)
_SWALLOWED_ROW = re.compile(rf"\n.*{_IMAGE_ENDING}[{DELIMITERS}]", re.IGNORECASE)


@dataclass(frozen=True)
class LabelRow:
    """One row of a label file, with its paths as they were typed."""

    number: int
    """As a spreadsheet numbers it, from 1."""
    file: str
    defective: bool
    kind: str
    mask: str
    note: str


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    first_row: int
    columns: dict[str, int]
    label_heading: str = ""


def read_label_rows(path: Path) -> list[LabelRow]:
    """Read every row that is not blank. Raises UserError, naming the row."""
    text = _read_text(path)
    try:
        layout = _find_layout(text)
        if layout is None:
            raise UserError(f'{path}: has no columns headed "file" and "label"; add that header row')
        return [
            _parse(path, number, cells, layout)
            for number, cells in _rows(text, layout.delimiter)
            if number >= layout.first_row
        ]
    except csv.Error as error:
        raise UserError(f"{path}: is not a CSV file ({error}); look for an unclosed quotation mark") from error


def _read_text(path: Path) -> str:
    if path.suffix.lower() in {".xlsx", ".xls", ".ods"}:
        raise UserError(f'{path}: is a workbook; save its sheet as "CSV UTF-8"')
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise UserError(f"{path}: is over {LARGEST_FILE_BYTES >> 20} MiB, too large for a label file")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f'{path}: is not UTF-8 text; save it again as "CSV UTF-8"') from error


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for number, row in enumerate(reader, start=1):
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield number, cells


def _word(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _find_layout(text: str) -> _Layout | None:
    """The delimiter is the one that yields a header or, failing that, a row of an image's name and a label."""
    for recognise in (_headed, _headless):
        for delimiter in DELIMITERS:
            for number, cells in _rows(text, delimiter):
                if layout := recognise(delimiter, number, cells):
                    return layout
                if number >= HEADER_WITHIN_ROWS or any(map(_IMAGE_NAME.search, cells)):
                    break  # A row that names an image is data, and must never be passed over as a title.
    return None


def _headed(delimiter: str, number: int, cells: list[str]) -> _Layout | None:
    words = [_word(cell) for cell in cells]
    columns = {
        column: words.index(found[0])
        for column, headings in HEADINGS.items()
        if (found := [heading for heading in headings if heading in words])
    }
    if {"file", "label"} <= columns.keys() and not any(map(_IMAGE_NAME.search, cells)):
        return _Layout(delimiter, number + 1, columns, words[columns["label"]])
    return None


def _headless(delimiter: str, number: int, cells: list[str]) -> _Layout | None:
    # With more columns than these two, only a header can say which is the label.
    filled = [index for index, cell in enumerate(cells) if cell]
    if len(filled) == 2:
        for file, label in (filled, filled[::-1]):
            if _IMAGE_NAME.search(cells[file]):
                return _Layout(delimiter, number, {"file": file, "label": label})
    return None


def _parse(path: Path, number: int, cells: list[str], layout: _Layout) -> LabelRow:
    value = dict.fromkeys(HEADINGS, "") | {name: cells[at] for name, at in layout.columns.items() if at < len(cells)}
    where = f"{path}: row {number}"
    if any(_SWALLOWED_ROW.search(cell) for cell in cells):
        raise UserError(f"{where} runs on into the rows below it; look for an unclosed quotation mark")
    if not value["file"]:
        raise UserError(f"{where} names no file; add it, or delete the row")
    if not value["label"]:
        raise UserError(f"{where}: {value['file']!r} has no label; write good or defective, or delete the row")
    defective = _is_defective(value["label"], layout.label_heading, where)
    return LabelRow(number, value["file"], defective, value["kind"] if defective else "", value["mask"], value["note"])


def label_word(label: str) -> str:
    """A label as GOOD and DEFECTIVE spell it. With a question mark or a minus sign, it is not the same label."""
    return re.sub(r"[\s._]|(?<=\w)-", "", label.casefold())


def _is_defective(label: str, heading: str, where: str) -> bool:
    word = label_word(label)
    if word in GOOD | DEFECTIVE:
        return word in DEFECTIVE
    if word not in YES | NO:
        raise UserError(
            f"{where}: {label!r} is not a known label; write good or defective (or OK/NOK, pass/fail), "
            'and put the kind of defect in a column headed "kind"'
        )
    if heading not in GOOD | DEFECTIVE:
        raise UserError(f'{where}: {label!r} could mean good or defective; head the column "good" or "defective"')
    return (word in YES) == (heading in DEFECTIVE)
