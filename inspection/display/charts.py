"""Small line charts, as SVG paths in a square of 100 units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Chart:
    """What the `chart` macro draws."""

    path: str
    up: tuple[str, ...]
    """The vertical axis's labels, from the top."""
    along: tuple[str, ...]
    taught: str = ""
    """A second, dashed path."""


def line_path(values: Sequence[float], low: float, high: float) -> str:
    """Evenly spaced values, with `low` at the bottom. NaN leaves a gap, and a value on its own is a dot."""
    steps, drawing = [], False
    for index, value in enumerate(values):
        if math.isfinite(value):
            height = min(max((value - low) / (high - low), 0.0), 1.0)
            point = f"{100 * index / max(len(values) - 1, 1):.1f} {100 * (1 - height):.1f}"
            steps.append(f"L{point}" if drawing else f"M{point}h0")
        drawing = math.isfinite(value)
    return "".join(steps)
