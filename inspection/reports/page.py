"""Writing a report as one HTML file that needs nothing else."""

import base64
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any, TextIO

import jinja2

from inspection import RELEASE
from inspection.errors import UserError

NO_VALUE = "–"


def data_address(content: bytes, media_type: str) -> str:
    """The content as an address for `<img src>`."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def percent(share: float | None, places: int = 2) -> str:
    """A share as "5.51 %". Rounding never makes it look like none, or like all."""
    if share is None:
        return NO_VALUE
    step = 10.0**-places
    if 0 < 100 * share < step / 2:
        return f"<\u202f{step:.{places}f}\u202f%"
    if 100 - step / 2 <= 100 * share < 100:
        return f">\u202f{100 - step:.{places}f}\u202f%"
    return f"{100 * share:.{places}f}\u202f%"


def score(value: float | None) -> str:
    """A score to two places. Rounding never makes a fail look as if it were at the limit."""
    return _number(max(value, 1.01) if value and value > 1 else value, 2)


def _number(value: float | None, places: int = 0) -> str:
    return NO_VALUE if value is None else f"{value:,.{places}f}"


def _counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 72:
        return f"{hours // 24:,} days {hours % 24} h"
    return f"{hours:,} h {minutes} min" if hours else f"{minutes} min"


def local_time(moment: datetime, zone: tzinfo) -> str:
    """A time with its zone's abbreviation, which tells apart the hour that comes twice in autumn."""
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M %Z}"


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    percent=percent, score=score, number=_number, counted=_counted, duration=_duration, local=local_time
)


def check_destination(out: Path, *suffixes: str) -> None:
    """Refuse, before any long work, a place that cannot be written or that holds something of another type."""
    if out.is_dir():
        raise UserError(f"{out}: is a folder; name a file in it, such as report{suffixes[0]}")
    if out.exists() and out.suffix.lower() not in suffixes:
        raise UserError(f"{out}: exists and would be overwritten; give a name that ends in {suffixes[0]}")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):
        raise UserError(f"{out.parent}: cannot be written to")


@contextmanager
def replacing(out: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Open a text file that takes the place of `out` only once it is whole."""
    partial = out.with_name(f".{out.name}.{os.getpid()}.partial")
    try:
        # A file's name on Linux need not be text, and one odd name should not cost the report.
        with partial.open("w", encoding=encoding, errors="replace", newline="") as file:
            yield file
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


def write_page(template: str, out: Path, zone: tzinfo | None = None, **values: Any) -> None:
    """Fill a template. Every value is escaped."""
    written = datetime.now(UTC).astimezone(zone)
    with replacing(out) as file:
        file.writelines(
            _templates.get_template(template).generate(release=RELEASE, written=written, zone=written.tzinfo, **values)
        )
