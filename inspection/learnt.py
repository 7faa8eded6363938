"""What teaching learns about a product, and its form on disk: plain named arrays, with nothing pickled."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np

from grading.references import References
from grading.shape import Outline
from grading.whole import Appearance
from inspection.vision.distributions import Palette
from inspection.vision.holes import Holes

METHOD = 1
"""The version of the method. Raise it with any change that alters what the learnt arrays mean."""

Record = TypeVar("Record")


@dataclass(frozen=True, eq=False)
class Learnt:
    """A product, apart from the rig's lighting."""

    holes: Holes
    palette: Palette
    references: References
    appearance: Appearance

    clipped: float
    """The greatest share of a slate's pixels that may be saturated."""

    outline: Outline | None = None
    """None where the pictures show only surface."""


def to_arrays(record: Any, prefix: str = "") -> dict[str, np.ndarray]:
    """Flatten nested dataclasses of arrays and numbers, with dotted names."""
    arrays: dict[str, np.ndarray] = {}
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            arrays |= to_arrays(value, f"{prefix}{field.name}.")
        elif value is not None:
            arrays[prefix + field.name] = np.asarray(value)
    return arrays


def from_arrays(kind: type[Record], arrays: Mapping[str, np.ndarray], prefix: str = "") -> Record:
    """The inverse of `to_arrays`. Raises KeyError or TypeError if any is missing."""
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        hint = next(iter(get_args(hint)), hint) if hint is not np.ndarray else hint
        if not is_dataclass(hint):
            values[name] = arrays[prefix + name] if hint is np.ndarray else hint(arrays[prefix + name])
        elif any(key.startswith(f"{prefix}{name}.") for key in arrays):
            values[name] = from_arrays(hint, arrays, f"{prefix}{name}.")
    return kind(**values)
