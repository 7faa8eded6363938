"""Writing `limits.toml`, with the comments that tell people how to edit it."""

import json

from grading.limits import Limits

_ABOUT = {
    "sensitivity": "Multiplies the surface's score. 1 is as taught; more finds fainter defects and rejects more.",
    "smallest_defect_mm2": "A smaller mark passes, however strong.",
    "size_tolerance_mm": "How far length and width may be from the nominal size.",
    "squareness_tolerance_deg": "How far a corner may be out of square.",
    "hole_tolerance_mm": "How far a fixing hole may be from its place.",
    "shade_tolerance_percent": "How much lighter or darker a whole slate may be. Unset, the references decide.",
}
_ZONES = """
# A zone is a band across the slate with limits of its own. It is measured from the tail: the end that shows on a
# roof, farther from the holes. Where the two ends cannot be told apart, the stricter limits hold at both.
"""
_EXAMPLE = """\
# [[zones]]
# name = "covered by the next course"
# from_mm = 250
# to_mm = 600
# sensitivity = 0.7
# smallest_defect_mm2 = 20
"""


def limits_text(limits: Limits, has_scale: bool) -> str:
    """The file's text."""
    text = "# What a slate may have and still pass. A change here needs no re-teaching.\n"
    if not has_scale:
        text += "# This recipe has no scale: where a name says mm or mm2, the number is in pixels.\n"
    for key, about in _ABOUT.items():
        value = getattr(limits, key)
        text += f"\n# {about}\n" + (f"# {key} = 15\n" if value is None else f"{key} = {value!r}\n")
    text += _ZONES + ("" if limits.zones else _EXAMPLE)
    for zone in limits.zones:
        values = zone.model_dump(exclude_none=True)
        # A JSON string is a TOML string, but for the delete character.
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
        text += "\n[[zones]]\n" + "".join(lines).replace("\x7f", "\\u007f")
    return text
