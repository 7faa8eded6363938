"""The set-up page, and the modes that test the line."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from inspection.display.context import Answer, Engineer, Here
from inspection.recipe import Recipe

GATE_TEST_SLATES = 6

On = Annotated[bool, Form()]

router = APIRouter()


@router.get("/setup")
def setup_page(request: Request, display: Here) -> Response:
    recipe = display.station.recipe
    return display.page(request, "setup", recipe=recipe, slate_mm=taught_size_mm(recipe))


@router.post("/shadow")
def set_shadow(display: Here, who: Engineer, on: On) -> Answer:
    display.station.set_shadow(who, on)
    return {}


@router.post("/gate-test")
def gate_test(display: Here, who: Engineer, on: On) -> Answer:
    display.station.test_gate(who, GATE_TEST_SLATES if on else 0)
    return {}


@router.post("/challenge")
def challenge(display: Here, who: Engineer, on: On) -> Answer:
    (display.station.start_challenge if on else display.station.stop_challenge)(who)
    return {}


def taught_size_mm(recipe: Recipe | None) -> tuple[float | None, ...]:
    """A recipe's slate, across and along the belt, to fill a form with."""
    if recipe is None or recipe.setup.whole_frame or recipe.setup.mm_per_pixel is None:
        return None, None
    return tuple(round(px * mm) for px, mm in zip(recipe.slate_px, recipe.setup.mm_per_pixel, strict=True))
