"""The review queue, and labelling a slate."""

import re
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from inspection.display import pictures, queries
from inspection.display.context import Answer, Cursor, Display, Here, Operator, Slate, Text
from inspection.display.labels import Box, Opinion, add_label
from inspection.display.pages.slates import image_size
from inspection.display.wording import why_no_image
from inspection.errors import UserError
from inspection.records.models import InspectionRow
from inspection.vision.errors import PictureError

PASS_EVERY = 3
"""Every third slate of the queue is a pass drawn at random, while there are any."""

router = APIRouter(prefix="/review")


@router.get("")
def queue(
    request: Request, display: Here, turn: Annotated[int, Query(ge=0)] = 0, fails: Cursor = None, passes: Cursor = None
) -> Response:
    """The next slate to review. `fails` and `passes` are the last of each that was skipped."""
    skipped = {"fails": fails, "passes": passes}
    with display.station.sessions() as session:
        for pile in ("passes", "fails") if turn % PASS_EVERY == PASS_EVERY - 1 else ("fails", "passes"):
            if number := queries.unreviewed(session, drawn=pile == "passes", before=skipped[pile]):
                slate = queries.find_slate(session, number)
                break
        else:
            slate = None
    if slate is None:
        return display.page(request, "review", slate=None)
    onward = {"turn": (turn + 1) % PASS_EVERY} | {pile: number for pile, number in skipped.items() if number}
    return _page(request, display, slate, urlencode(onward), urlencode(onward | {pile: slate.slate_number}))


@router.get("/{slate_number}")
def review_page(request: Request, display: Here, slate: Slate) -> Response:
    if image_size(display, slate) is None:
        raise HTTPException(404, why_no_image(slate.archive))
    return _page(request, display, slate, "", "")


@router.post("/{slate_number}/outline")
async def outline(display: Here, _who: Operator, slate: Slate, box: Text) -> Answer:
    points, message = await _grow(display, slate, _box(box, display, slate))
    return {"outline": points, "message": message}


@router.post("/{slate_number}")
async def label(
    display: Here,
    who: Operator,
    slate: Slate,
    deserved: Text,
    kind: Text = "",
    note: Text = "",
    box: Text = "",
    onward: Text = "",
) -> Answer:
    opinion = Opinion(deserved, kind, note, _box(box, display, slate) if box else None)
    opinion.check(display.station.config.defect_kinds)
    # The outline is grown again here, so that what is kept never depends on what a browser says it was.
    points = (await _grow(display, slate, opinion.box))[0] if opinion.box else []

    def keep() -> None:
        with display.station.sessions.begin() as session:
            add_label(session, who, slate, opinion, points)

    await run_in_threadpool(keep)
    go = f"/review?{onward}" if onward else f"/slates/{slate.slate_number}"
    return {"go": go, "message": f"Slate {slate.slate_number} is labelled."}


def _page(request: Request, display: Display, slate: InspectionRow, onward: str, skip: str) -> Response:
    values = {"kinds": display.station.config.defect_kinds, "label": slate.labels[-1] if slate.labels else None}
    return display.page(
        request, "review", slate=slate, size=image_size(display, slate), onward=onward, skip=skip, **values
    )


def _box(text: str, display: Display, slate: InspectionRow) -> Box:
    size = image_size(display, slate)
    if size is None:
        raise HTTPException(404, why_no_image(slate.archive))
    if match := re.fullmatch(r"(\d{1,6}),(\d{1,6}),(\d{1,6}),(\d{1,6})", text):
        x, y, width, height = map(int, match.groups())
        if width and height and x + width <= size[0] and y + height <= size[1]:
            return x, y, width, height
    raise UserError(f"the box must be X,Y,WIDTH,HEIGHT inside the image, which is {size[0]} × {size[1]} px")


async def _grow(display: Display, slate: InspectionRow, box: Box) -> tuple[list[list[int]], str]:
    """What a person sees counts even where region growing finds nothing, so the box then stands by itself."""
    try:
        points, area_px = await display.studio.run(
            pictures.outline_in, display.station.config.data, slate.slate_number, box
        )
    except PictureError as error:
        return [], f"The box is kept with no outline: {error}"
    return points, f"Outlined {area_px:,} pixels."
