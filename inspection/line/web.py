"""The one HTTP port: /healthz, /metrics and the display."""

import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from inspection.display.app import create_display
from inspection.errors import UserError
from inspection.line.config import Web
from inspection.line.metrics import make_registry
from inspection.line.station import Station


def listen(web: Web) -> socket.socket:
    """Take the port. Raises UserError."""
    try:
        family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
        listener = socket.create_server((web.host, web.port), family=family)
    except OSError as error:
        advice = "check that web.host is an address of this machine and that web.port is free"
        raise UserError(f"cannot serve the display on {web.host}:{web.port}; {advice}") from error
    # Connections inherit this. asyncio sets it only on sockets of its own making, and without it a reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(station: Station, listener: socket.socket) -> Iterator[None]:
    """Serve on a thread of its own. Raises UserError."""
    display = create_display(station)
    try:
        server = _server(_app(station, display), station.config.web)
    except BaseException:
        display.state.close()
        raise
    thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        display.state.close()
        server.should_exit = True
        thread.join(10.0)


def _app(station: Station, display: ASGIApp) -> Starlette:
    registry = make_registry(station)

    # Neither needs a sign-in, so neither shows more than codes and counts.
    async def healthz(_request: Request) -> Response:
        status = station.status()
        alive = time.monotonic() - status.beat_s < station.config.plc.stall_s
        ready = status.ready and alive
        codes = [condition.code for condition in status.conditions]
        body = {"ready": ready, "state": status.state if alive else "stalled", "conditions": codes}
        return JSONResponse(body, 200 if ready else 503)

    async def metrics(_request: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return Starlette(routes=[Route("/healthz", healthz), Route("/metrics", metrics), Mount("/", display)])


def _server(app: Starlette, web: Web) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=2,
        ssl_certfile=web.tls_certificate,
        ssl_keyfile=web.tls_key,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise UserError(f"{web.tls_certificate} and {web.tls_key}: are not a PEM certificate and its key") from error
    return uvicorn.Server(config)
