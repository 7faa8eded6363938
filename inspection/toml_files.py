"""Reading the TOML files that people edit, with errors that name the file, the key and the fix."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from inspection.errors import UserError

Model = TypeVar("Model", bound=BaseModel)

LARGEST_FILE_BYTES = 1 << 20


def read_toml(path: Path, model: type[Model]) -> Model:
    """Read and validate a file. Raises UserError."""
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise UserError(f"{path}: is over 1 MiB, too large for a settings file")
        text = path.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: is not UTF-8 text; save it again as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: is not valid TOML: {error}{_hint(text, error)}") from error
    if not text.strip():  # As a failed save leaves it. Every limit would silently return to its default.
        raise UserError(f"{path}: is empty; restore it")
    return validate(values, model, str(path))


def _hint(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Name a slip that is hard to see. The line itself is not shown, since it may hold a secret."""
    if not (place := re.search(r"line (\d+), column (\d+)", str(error))):
        return ""
    rest = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :]
    if not rest[:1].isascii():
        return f"; type the {unicodedata.name(rest[0], 'character').lower()} there again as a plain one"
    return "; write a decimal point in place of the comma" if re.match(r",\d", rest) else ""


def validate(values: Mapping[str, Any], model: type[Model], origin: str) -> Model:
    """Build `model` from plain values that came from `origin`. Raises UserError."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key also leaves a required one missing, and the spelling is what to report.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise UserError(f"{origin}: {_describe(first, model)}") from None


def _describe(problem: Mapping[str, Any], model: type[BaseModel]) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
    if problem["type"] == "extra_forbidden":
        near = difflib.get_close_matches(problem["loc"][-1], _keys(model) - {problem["loc"][-1]}, n=1)
        return f"{key} is not a known key; " + (f"did you mean {near[0]}?" if near else "remove it")
    if problem["type"] == "missing":
        return f"{key} is missing; add it"
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "value_error":  # Our own validators word their messages, and may be guarding a secret.
        return f"{key}: {message}" if key else message
    return f"{key} is {problem['input']!r}, but {message[0].lower()}{message[1:]}"


def _keys(model: type[BaseModel]) -> set[str]:
    schema = model.model_json_schema()
    return {key for table in (schema, *schema.get("$defs", {}).values()) for key in table.get("properties", ())}
