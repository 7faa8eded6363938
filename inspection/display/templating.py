"""The templates. Everything put into them is escaped, so lots and notes stay text."""

import base64
from typing import Any
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader

from inspection.display.wording import FILTERS


class Templates:
    """Renders pages and parts, with times in the plant's zone."""

    def __init__(self, zone: ZoneInfo, **constants: Any) -> None:
        loader = PackageLoader("inspection.display")
        self._jinja = Environment(
            loader=loader, autoescape=True, auto_reload=False, trim_blocks=True, lstrip_blocks=True
        )
        self._jinja.globals.update(constants)
        self._jinja.filters.update(
            FILTERS,
            base64=lambda content: base64.b64encode(content).decode(),
            moment=lambda at: f"{at.astimezone(zone):%Y-%m-%d %H:%M:%S}",
            time=lambda at: f"{at.astimezone(zone):%H:%M:%S}",
            minute=lambda at: f"{at.astimezone(zone):%H:%M}",
        )

    def compile_all(self) -> None:
        """Compiling holds the interpreter for a long time, so it is done before the line runs."""
        for name in self._jinja.list_templates():
            self._jinja.get_template(name)

    def render(self, name: str, /, **values: Any) -> str:
        """The template `name`.html."""
        return self._jinja.get_template(f"{name}.html").render(values)
