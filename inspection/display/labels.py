"""Keeping what a reviewer says of a slate. The recorded verdict is never touched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from inspection.display.users import audit
from inspection.errors import UserError
from inspection.records.models import InspectionRow, LabelRow

LONGEST_NOTE = 500
Box = tuple[int, int, int, int]
"""x, y, width and height in the image's pixels."""


@dataclass(frozen=True)
class Opinion:
    """A review form's content."""

    deserved: str
    kind: str = ""
    note: str = ""
    box: Box | None = None
    """Round a defect that inspection missed."""

    def check(self, kinds: Sequence[str]) -> None:
        """Raises UserError."""
        if self.deserved not in ("pass", "fail"):
            raise UserError("say whether the slate is good or defective")
        if self.kind and self.kind not in kinds:
            raise UserError(f"{self.kind!r} is not one of the plant's kinds of defect")
        if self.deserved == "pass" and (self.kind or self.box):
            raise UserError("a good slate has no defect: clear the box and the kind, or call it defective")
        if len(self.note) > LONGEST_NOTE or "\0" in self.note:
            raise UserError(f"a note is plain text of up to {LONGEST_NOTE} characters")


def add_label(
    session: Session, who: str, slate: InspectionRow, opinion: Opinion, outline: Sequence[Sequence[int]] = ()
) -> None:
    """With no box, a kind names the slate's worst recorded defect."""
    label = LabelRow(inspection_id=slate.id, verdict=opinion.deserved, kind=opinion.kind or None, who=who)
    label.note, label.outline = opinion.note.strip(), [list(point) for point in outline]
    if opinion.box:
        label.x, label.y, label.width, label.height = opinion.box
    elif opinion.deserved == "fail" and slate.defects:
        label.defect_rank = 0
    before = _summary(slate, slate.labels[-1]) if slate.labels else None
    audit(session, who, "label", before, _summary(slate, label))
    session.add(label)


def _summary(slate: InspectionRow, label: LabelRow) -> dict[str, Any]:
    box = [label.x, label.y, label.width, label.height] if label.width else None
    said = {"slate": slate.slate_number, "deserved": label.verdict, "kind": label.kind, "box": box, "note": label.note}
    return {name: value for name, value in said.items() if value}
