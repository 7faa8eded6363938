"""Reading the TOML files that people edit, with errors that name the file, the key and the fix."""

import difflib
import tomllib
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
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: is not UTF-8 text; save it again as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: is not valid TOML: {error}") from error
    return validate(values, model, str(path))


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
