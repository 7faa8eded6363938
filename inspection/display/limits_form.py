"""The limits editor's fields, as `Limits`."""

from itertools import zip_longest
from typing import Any

from starlette.datastructures import FormData

from grading.limits import Limits, Zone
from inspection.display.typed import number
from inspection.errors import UserError
from inspection.toml_files import validate


def read_limits(form: FormData, present: Limits) -> Limits:
    """A limit that the form has no field for stays as it is. Raises UserError."""
    values = present.model_dump()
    for name in [name for name in Limits.model_fields if name in form and name != "zones"]:
        values[name] = number(str(form[name]), name)
        if values[name] is None and Limits.model_fields[name].default is not None:
            raise UserError(f"{name}: give a number")
    if "zone_name" in form:
        rows = zip_longest(*(form.getlist(f"zone_{name}") for name in Zone.model_fields), fillvalue="")
        texts = [dict(zip(Zone.model_fields, (str(text).strip() for text in row), strict=True)) for row in rows]
        values["zones"] = [_zone(row, index) for index, row in enumerate(texts, 1) if any(row.values())]
    return validate(values, Limits, "limits")


def _zone(texts: dict[str, str], index: int) -> dict[str, Any]:
    filled = {name: text for name, text in texts.items() if text}
    return {name: text if name == "name" else number(text, f"zone {index}, {name}") for name, text in filled.items()}
