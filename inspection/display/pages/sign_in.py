"""Signing in and out: the only routes that need no sign-in from anywhere."""

import re

from fastapi import APIRouter, Depends, Request, Response

from inspection.display.access import refuse_clear_text
from inspection.display.context import Answer, Here, Text

router = APIRouter()


@router.get("/sign-in", dependencies=[Depends(refuse_clear_text)])
def sign_in_page(request: Request, display: Here, next: str = "/") -> Response:
    return display.page(request, "sign_in", next=_on_this_site(next))


@router.post("/sign-in", dependencies=[Depends(refuse_clear_text)])
def sign_in(request: Request, display: Here, name: Text = "", password: Text = "", next: Text = "") -> Answer:
    display.door.sign_in(request, name, password)
    return {"go": next and _on_this_site(next)}


@router.post("/sign-out")
def sign_out(request: Request, display: Here) -> Answer:
    display.door.sign_out(request)
    return {"message": "Signed out."}


def _on_this_site(address: str) -> str:
    """A link to the sign-in must not be able to send people elsewhere afterwards."""
    return address if re.fullmatch(r"/([a-z][\w/.?=&%+-]*)?", address) else "/"
