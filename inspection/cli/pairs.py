"""Options that are two lengths, such as 300x600."""

import re

from inspection.errors import UserError


def parse_pair(
    text: str | None, option: str, example: str, range_mm: tuple[float, float], one_will_do: bool = False
) -> tuple[float, float] | None:
    """Read "AxB". The range catches lengths in another unit. Raises UserError."""
    if text is None:
        return None
    try:
        values = [float(part) for part in re.split("[xX×*]", text)]
    except ValueError:
        values = []
    if len(values) not in (2 - one_will_do, 2):
        raise UserError(f'{option} "{text}" is not understood; write positive numbers with a point, as in {example}')
    least, most = range_mm
    if not all(least <= value <= most for value in values):
        raise UserError(f'{option} "{text}" must be from {least:g} to {most:g}; give millimetres, as in {example}')
    return values[0], values[-1]
