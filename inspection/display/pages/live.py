"""The live page, the event stream, and the changes that an operator makes from any page."""

import contextlib
import time
from collections.abc import AsyncIterator
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from inspection.display.context import Answer, Here, Operator, Text

CHECK_SIGN_IN_EVERY_S = 5.0

router = APIRouter()


@router.get("/")
def live_page(request: Request, display: Here) -> Response:
    return display.page(request, "live")


@router.get("/events")
async def events(request: Request, display: Here, topic: Literal["frame", "live", "setup"] = "live") -> Response:
    async def while_allowed() -> AsyncIterator[bytes]:
        checked_s, needs_sign_in = time.monotonic(), not display.door.open_to(request)
        async with contextlib.aclosing(display.feed.broadcast.stream(topic)) as stream:
            async for event in stream:
                if needs_sign_in and time.monotonic() - checked_s > CHECK_SIGN_IN_EVERY_S:
                    checked_s = time.monotonic()
                    if await run_in_threadpool(display.door.visitor, request) is None:
                        return
                yield event

    return StreamingResponse(while_allowed(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


@router.post("/lot")
def set_lot(display: Here, who: Operator, lot: Text = "") -> Answer:
    display.station.set_lot(who, lot)
    return {"message": "The lot is set."}


@router.post("/acknowledge")
def acknowledge(display: Here, who: Operator, condition: Text) -> Answer:
    display.station.acknowledge(who, condition)
    return {}
