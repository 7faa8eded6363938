"""One recorded slate, and its pictures."""

import asyncio
from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from sqlalchemy import select

from acquisition.errors import AcquisitionError
from inspection.display import pictures, queries
from inspection.display.context import Display, Here, Slate
from inspection.display.wording import why_no_image
from inspection.records.archive import image_path, image_shape
from inspection.records.models import Archived, InspectionRow, RecipeRow
from inspection.records.results import to_defect

_SAVING_TAKES_S = 3.0

router = APIRouter(prefix="/slates/{slate_number}")


@router.get("")
def slate_page(request: Request, display: Here, slate: Slate) -> Response:
    with display.station.sessions() as session:
        recipe_name = session.scalar(select(RecipeRow.name).where(RecipeRow.revision == slate.revision).limit(1))
        newest = queries.find_slate(session, slate.slate_number + 1) is None
    values = {"recipe_name": recipe_name or "", "newest": newest, "label": slate.labels[-1] if slate.labels else None}
    return display.page(request, "slate", slate=slate, size=image_size(display, slate), **values)


@router.get("/crop.jpg")
async def crop(display: Here, slate: Slate) -> Response:
    """The worst defect, or the whole slate if it has none. The live feed has usually made it already."""
    key, data = (slate.slate_number, "crop"), display.station.config.data
    if not display.studio.kept(key):
        await _archived(display, slate)
    worst = to_defect(slate.defects[0]) if slate.defects else None
    return jpeg(await display.studio.picture(key, pictures.recorded_closeup, data, slate.slate_number, worst))


@router.get("/full.jpg")
async def full(display: Here, slate: Slate) -> Response:
    await _archived(display, slate)
    return jpeg(await display.studio.run(pictures.full_picture, display.station.config.data, slate.slate_number))


@router.get("/reference.jpg")
async def reference(display: Here, slate: Slate) -> Response:
    await _archived(display, slate)
    arguments = (display.station.config.data, _revision(slate), slate.corners, image_size(display, slate))
    return jpeg(await display.studio.run(pictures.reference_picture, *arguments))


@router.get("/{layer}.png")
async def layer(display: Here, slate: Slate, layer: Literal["regions", "evidence"]) -> Response:
    await _archived(display, slate)
    make = pictures.regions_layer if layer == "regions" else pictures.evidence_layer
    arguments = (display.station.config.data, slate.slate_number, _revision(slate))
    return Response(await display.studio.picture((slate.slate_number, layer), make, *arguments), media_type="image/png")


def jpeg(content: bytes) -> Response:
    """A picture as an answer."""
    return Response(content, media_type="image/jpeg")


def image_size(display: Display, slate: InspectionRow) -> tuple[int, int] | None:
    """The width and height of a slate's archived image, if it has one."""
    try:
        rows, columns = image_shape(display.station.config.data, slate.slate_number)
    except AcquisitionError:
        return None
    return columns, rows


async def _archived(display: Display, slate: InspectionRow) -> None:
    """A slate that has only just gone by may still be on its way to the disk."""
    path = image_path(display.station.config.data, slate.slate_number)
    for _ in range(round(10 * _SAVING_TAKES_S) if slate.archive == Archived.QUEUED else 0):
        if path.exists():
            break
        await asyncio.sleep(0.1)
    if not path.exists():
        raise HTTPException(404, why_no_image(slate.archive))


def _revision(slate: InspectionRow) -> str:
    if slate.revision is None:
        raise HTTPException(404, f"The station had no recipe when it saw slate {slate.slate_number}.")
    return slate.revision
