"""Collecting slates from the belt, looking at them, and teaching or recalibrating from them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from inspection.display import pictures, typed
from inspection.display.context import Answer, Display, Engineer, Here, Text
from inspection.display.pages.setup import taught_size_mm
from inspection.display.pages.slates import jpeg
from inspection.display.pages.work import latest_job
from inspection.errors import UserError
from inspection.line.status import Collection
from inspection.recipe import Setup

FEWEST_REFERENCES = 10
MOST_REFERENCES = 200
_SMALL_PX, _LARGE_PX = 440, 2400

LeftOut = Annotated[list[int], Form(default_factory=list)]

router = APIRouter()


@router.post("/references")
def collect(display: Here, who: Engineer, count: Text = "", purpose: Text = "") -> Answer:
    display.station.collect(who, typed.whole_number(count, "Slates", FEWEST_REFERENCES, MOST_REFERENCES))
    return {"go": "/references?purpose=light" if purpose == "light" else "/references"}


@router.get("/references")
def references_page(request: Request, display: Here, purpose: str = "") -> Response:
    recipe = display.station.recipe
    return display.page(
        request,
        "references",
        collection=_collection(display),
        collecting=latest_job(display, "collecting"),
        status=display.station.status(),
        for_light=purpose == "light",
        slate_mm=taught_size_mm(recipe),
        whole_frame=recipe is not None and recipe.setup.whole_frame,
    )


@router.get("/references/{index}.jpg")
async def collected_picture(display: Here, index: int, large: bool = False) -> Response:
    return await reference_picture(display, _collection(display).saved, index, _camera_bits(display), large)


@router.post("/teach")
def teach(
    display: Here,
    who: Engineer,
    collection: Text,
    leave_out: LeftOut,
    name: Text = "",
    across_mm: Text = "",
    along_mm: Text = "",
    whole_frame: Annotated[bool, Form()] = False,
    base: Text = "",
) -> Answer:
    paths = _chosen(display, collection, leave_out)
    if base:
        display.station.teach(who, name, paths, base=base)
    else:
        size = None if whole_frame else _size_mm(across_mm, along_mm)
        display.station.teach(
            who, name, paths, Setup(whole_frame=whole_frame, slate_mm=size, bits=_camera_bits(display))
        )
    return {"go": "/recipes"}


@router.post("/recalibrate")
def recalibrate(display: Here, who: Engineer, collection: Text, leave_out: LeftOut) -> Answer:
    display.station.recalibrate(who, _chosen(display, collection, leave_out))
    return {"go": "/recipes"}


async def reference_picture(
    display: Display, paths: Sequence[Path], index: int, bits: int | None, large: bool
) -> Response:
    """One of some image files, counted from 1."""
    if not 1 <= index <= len(paths):
        raise HTTPException(404, f"There is no reference {index}.")
    path, size_px = paths[index - 1], _LARGE_PX if large else _SMALL_PX
    return jpeg(await display.studio.picture((path, size_px), pictures.file_picture, path, bits, size_px))


def _collection(display: Display) -> Collection:
    collection = display.station.status().collection
    if collection is None:
        raise HTTPException(404, "No slates have been collected since the station started. Start from Recipes.")
    return collection


def _chosen(display: Display, folder_name: str, leave_out: list[int]) -> list[Path]:
    collection = _collection(display)
    if collection.folder.name != folder_name:
        raise UserError("other slates have been collected since this page was opened; open it again and look at them")
    return [path for index, path in enumerate(collection.saved, 1) if index not in leave_out]


def _camera_bits(display: Display) -> int | None:
    """A 16-bit file does not say how many of its bits the camera filled."""
    image = display.station.latest_image()
    return image.bits if image else None


def _size_mm(across_text: str, along_text: str) -> tuple[float, float] | None:
    across, along = typed.number(across_text, "Across"), typed.number(along_text, "Along")
    if across is None and along is None:
        return None
    if across is None or along is None or min(across, along) <= 0:
        raise UserError("give the slate's size both across and along the belt, in millimetres, or leave both empty")
    return across, along
