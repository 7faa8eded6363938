"""Results in the plant's plain words. These are the templates' filters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from grading.verdict import Defect
from inspection.records.models import Archived, DefectRow, InspectionRow, LabelRow
from inspection.reports.page import percent, score

_VERDICTS = {"pass": "PASS", "fail": "FAIL", "uninspected": "NOT INSPECTED"}
_SHAPE_KINDS = {
    "edge": "Damaged edge",
    "hole": "Fixing hole wrong",
    "size": "Wrong size or shape",
    "shade": "Wrong shade",
}
_SURFACE_KINDS = {"line": "Line or streak", "texture": "Wrong texture"}
_WHOLE_SLATE = ("hole", "size", "shade")


def verdict_word(verdict: str) -> str:
    """As the display spells it."""
    return _VERDICTS[verdict]


def sentence(text: str) -> str:
    """A message with a capital first letter, and the rest as it was."""
    return text[:1].upper() + text[1:]


def kind_words(kind: str) -> str:
    """A kind of defect, which may be spelt as a folder's name."""
    return sentence(kind.replace("_", " "))


def defect_name(defect: Defect | DefectRow) -> str:
    """The plant's own name where it is known, and otherwise what it looks like."""
    if defect.plant_kind and defect.plant_kind != "unknown":
        return kind_words(defect.plant_kind)
    return (_SHAPE_KINDS | _SURFACE_KINDS).get(defect.kind, kind_words(defect.kind))


def defect_words(defect: Defect | DefectRow) -> str:
    """What it is and how large, such as "Dark spot, 1.3 mm²"."""
    name = defect_name(defect)
    if defect.kind in _WHOLE_SLATE:
        return name
    if defect.area_mm2 is None:
        return f"{name}, {defect.width} × {defect.height} px"
    return f"{name}, {defect.area_mm2:,.{1 if defect.area_mm2 < 10 else 0}f} mm²"


def explain_verdict(told: str, cause: str | None, defects: Sequence[Defect | DefectRow]) -> str:
    """Why the PLC was told what it was."""
    if told == "uninspected":
        return sentence(cause or "no cause was recorded")
    if not defects:
        return "No defects" if told == "pass" else "Over its limits"
    return defect_words(defects[0]) + (f", and {len(defects) - 1} more" if len(defects) > 1 else "")


def reason(slate: InspectionRow) -> str:
    """Why a recorded slate went the way it did."""
    return explain_verdict(slate.told, slate.told_cause or slate.cause, slate.defects)


def measurement_words(measurements: Mapping[str, float]) -> list[tuple[str, str]]:
    """The measurements that people ask about, each with its name."""
    lines = [
        ("Size", f"{measurements[f'length_{unit}']:.1f} × {measurements[f'width_{unit}']:.1f} {unit}")
        for unit in ("mm", "px")
        if f"length_{unit}" in measurements and f"width_{unit}" in measurements
    ]
    if "shade" in measurements:
        lines.append(("Shade", f"{measurements['shade'] - 1:+.1%}".replace("%", " %").replace("-", "−")))
    if "holes" in measurements:
        lines.append(("Holes", f"{measurements['holes']:.0f}"))
    return lines


def label_words(label: LabelRow) -> str:
    """What a person said of a slate."""
    if label.verdict == "pass":
        return "Good"
    return f"Defective ({kind_words(label.kind).lower()})" if label.kind else "Defective"


def why_no_image(archive: str) -> str:
    """For a slate whose image cannot be shown."""
    reasons: dict[str, str] = {
        Archived.NO: "No image was kept of this slate. The archive keeps every reject, and a sample of the passes.",
        Archived.QUEUED: "The image is still being saved. Open this page again in a moment.",
        Archived.DROPPED: "The image was dropped, because the archive could not keep up or the disk was full.",
        Archived.EXPIRED: "The image was deleted to keep the archive under its quota.",
    }
    return reasons.get(archive, "The image is missing from the archive.")


def audit_words(value: Any) -> str:
    """One side of an audited change."""
    if isinstance(value, Mapping):
        return "; ".join(f"{name.replace('_', ' ')}: {audit_words(part)}" for name, part in value.items())
    if isinstance(value, list):
        return ", ".join(map(audit_words, value)) or "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    return "–" if value in (None, "") else str(value)


def points(outline: Iterable[Sequence[int]]) -> str:
    """An outline as an SVG polygon takes it."""
    return " ".join(f"{x},{y}" for x, y in outline)


def thousands(count: int) -> str:
    """A count in groups of three digits."""
    return f"{count:,}"


_ALL: tuple[Callable[..., Any], ...] = (
    *(verdict_word, sentence, kind_words, defect_name, defect_words, reason, measurement_words),
    *(label_words, why_no_image, audit_words, points, thousands, percent, score),
)
FILTERS = {function.__name__: function for function in _ALL}
