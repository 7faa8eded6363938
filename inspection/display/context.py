"""What routes are handed: the display's parts, the visitor, and the slate that a path names."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Form, HTTPException, Path, Query, Request
from fastapi.responses import HTMLResponse

from inspection.display.access import Door, SignInNeeded, allow
from inspection.display.feed import Feed
from inspection.display.jobs import Jobs
from inspection.display.queries import find_slate
from inspection.display.studio import Studio
from inspection.display.templating import Templates
from inspection.display.users import Role
from inspection.line.station import Station
from inspection.recipe import Recipe
from inspection.records.models import InspectionRow

LARGEST_NUMBER = 10**15


@dataclass(frozen=True)
class Display:
    """One station's display."""

    station: Station
    templates: Templates
    door: Door
    studio: Studio
    feed: Feed
    jobs: Jobs
    revision: Callable[[str], Recipe]
    """Loads a kept revision."""

    def page(self, request: Request, name: str, status_code: int = 200, /, **values: Any) -> HTMLResponse:
        """A whole page."""
        visitor = getattr(request.state, "visitor", None)
        return HTMLResponse(self.templates.render(name, visitor=visitor, **values), status_code)

    def close(self) -> None:
        """End the event streams, the threads and the processes. Safe to call twice."""
        self.feed.close()
        self.jobs.close()
        self.studio.close()


async def _display(request: Request) -> Display:
    return request.app.state.display


Here = Annotated[Display, Depends(_display)]


def admit(request: Request, display: Here) -> None:
    """Every route but the sign-in depends on this."""
    request.state.visitor = display.door.visitor(request)
    if request.state.visitor is None and not display.door.open_to(request):
        raise SignInNeeded("Sign in to see this station.")


async def _operator(request: Request) -> str:
    return allow(request, Role.OPERATOR)


async def _engineer(request: Request) -> str:
    return allow(request, Role.ENGINEER)


def _slate(slate_number: Annotated[int, Path(ge=0, le=LARGEST_NUMBER)], display: Here) -> InspectionRow:
    with display.station.sessions() as session:
        slate = find_slate(session, slate_number)
    if slate is None:
        raise HTTPException(404, f"There is no slate {slate_number}.")
    return slate


Operator = Annotated[str, Depends(_operator)]
"""The name of whoever is making an operator's change."""
Engineer = Annotated[str, Depends(_engineer)]
Slate = Annotated[InspectionRow, Depends(_slate)]
Text = Annotated[str, Form()]
Cursor = Annotated[int | None, Query(ge=0, le=LARGEST_NUMBER)]
Answer = dict[str, Any]
"""To a form: `message` to show, and `go`, the page to turn to if not the same."""
