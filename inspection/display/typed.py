"""Reading what people type into the pages' fields. Every refusal names its field."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from inspection.errors import UserError


def number(text: str, field: str) -> float | None:
    """A number with a decimal point or comma, or None for an empty field. Raises UserError."""
    text = text.strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise UserError(f"{field}: {text} could mean {text.replace(',', '')} or {text.replace(',', '.')}; type one")
    if text and not re.fullmatch(r"[-+]?(\d{1,12}([.,]\d*)?|[.,]\d+)(e[-+]?\d\d?)?", text):
        raise UserError(f"{field}: {text[:40]!r} is not a number")
    return float(text.replace(",", ".")) if text else None


def whole_number(text: str, field: str, low: int, high: int) -> int:
    """A whole number in a range. Raises UserError."""
    value = number(text, field)
    if value is None or not value.is_integer() or not low <= value <= high:
        raise UserError(f"{field}: give a whole number from {low} to {high}")
    return int(value)


def moment(text: str, field: str, zone: ZoneInfo) -> datetime | None:
    """A date and time, in the plant's zone unless it names one, or None for an empty field. Raises UserError."""
    if not text.strip():
        return None
    try:
        value = datetime.fromisoformat(text.strip())
        return value.replace(tzinfo=value.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UserError(f"{field}: {text[:40]!r} is not a date and time, such as 2027-01-31 14:00") from None


def span(start: str, end: str, zone: ZoneInfo) -> tuple[datetime | None, datetime | None]:
    """The fields From and Until. Raises UserError."""
    first, last = moment(start, "From", zone), moment(end, "Until", zone)
    if first and last and last <= first:
        raise UserError("Until must be later than From")
    return first, last
