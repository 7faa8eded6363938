"""The display as an application that the station mounts."""

import functools
from pathlib import Path
from urllib.parse import urlencode

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from acquisition.errors import AcquisitionError
from inspection.display.access import VIEWING_LASTS_S, Door, SignInNeeded, host_names
from inspection.display.context import Display, admit
from inspection.display.feed import Feed
from inspection.display.guard import SameSiteOnly
from inspection.display.jobs import Jobs
from inspection.display.pages import history, live, recipes, reports, review, setup, sign_in, slates, teaching, work
from inspection.display.studio import Studio
from inspection.display.templating import Templates
from inspection.display.wording import sentence
from inspection.errors import UserError
from inspection.line.station import Station
from inspection.records.database import reason
from inspection.records.revisions import load_revision
from inspection.vision.errors import PictureError

LARGEST_REQUEST_BYTES = 64 * 1024
_REFUSALS = (
    *(SignInNeeded, HTTPException, RequestValidationError),
    *(UserError, AcquisitionError, PictureError, SQLAlchemyError, OSError),
)


def create_display(station: Station) -> FastAPI:
    """Mount the result at "/", and call its `state.close()` before the server stops."""
    config = station.config
    door = Door(station.sessions, config.web, config.data / "sign-ins")
    cookies = Middleware(
        SessionMiddleware,
        secret_key=door.cookie_key(),
        session_cookie=f"slatecheck-{config.web.port}",  # Browsers share cookies between one machine's ports.
        max_age=VIEWING_LASTS_S,
        same_site="strict",
    )
    middleware = [
        Middleware(SameSiteOnly),
        Middleware(TrustedHostMiddleware, allowed_hosts=host_names(config.web), www_redirect=False),
        Middleware(RequestBodyLimitMiddleware, max_body_size=LARGEST_REQUEST_BYTES),
        cookies,
    ]
    app = FastAPI(openapi_url=None, middleware=middleware, exception_handlers=dict.fromkeys(_REFUSALS, _refuse))
    app.include_router(sign_in.router)
    for page in (live, history, slates, review, setup, teaching, recipes, reports, work):
        app.include_router(page.router, dependencies=[Depends(admit)])
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))

    templates = Templates(config.shifts.zone, station_name=config.station, simulated=station.simulated)
    templates.compile_all()
    studio = Studio()
    revision = functools.lru_cache(2)(functools.partial(load_revision, config.data))  # Revisions never change.
    app.state.display = Display(station, templates, door, studio, Feed(station, templates, studio), Jobs(), revision)
    app.state.close = app.state.display.close
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    """One line that names the cause: as a page to someone who opened one, and as JSON to a script."""
    status, message = _cause(error)
    if request.method != "GET" or "text/html" not in request.headers.get("accept", ""):
        answer = {"message": message, "sign_in": isinstance(error, SignInNeeded)}
        return JSONResponse(answer, status, getattr(error, "headers", None))
    if isinstance(error, SignInNeeded):
        here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return RedirectResponse(f"/sign-in?{urlencode({'next': here})}", 303)
    return request.app.state.display.page(request, "problem", status, message=message)


def _cause(error: Exception) -> tuple[int, str]:
    match error:
        case SignInNeeded():
            return error.status, str(error)
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            problem = error.errors()[0]
            return 400, f"{problem['loc'][-1]}: {problem['msg']}"
        case SQLAlchemyError() | OSError():
            return 503, f"The station's data cannot be used just now: {reason(error)}"
        case AcquisitionError():
            return 404, str(error)
    return 400, sentence(str(error))
