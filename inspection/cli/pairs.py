"""Options that are two lengths, such as 300x600."""

import math
import re

from inspection.errors import UserError


def parse_pair(text: str | None, option: str, example: str, one_will_do: bool = False) -> tuple[float, float] | None:
    """Read "AxB". Raises UserError."""
    if text is None:
        return None
    try:
        values = [float(part) for part in re.split("[xX×*]", text)]
    except ValueError:
        values = []
    if len(values) not in (2 - one_will_do, 2) or not all(0 < value < math.inf for value in values):
        raise UserError(f'{option} "{text}" is not understood; write positive numbers with a point, as in {example}')
    return values[0], values[-1]
