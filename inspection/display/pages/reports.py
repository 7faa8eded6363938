"""Making reports for a shift, lot or range, and fetching them."""

import json
import secrets
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import FileResponse

from inspection.display import queries, tasks, typed
from inspection.display.context import Answer, Display, Here, Text
from inspection.display.guard import REPORT_POLICY
from inspection.display.jobs import Job
from inspection.errors import UserError
from inspection.line.background import run_in_background
from inspection.records.columns import now
from inspection.records.selection import Selection

KEPT_REPORTS = 12
KEPT_BYTES = 1 << 30
SHIFTS_OF_DAYS = 7
_TITLES = {"production": "Production report", "accuracy": "Accuracy report", "csv": "CSV of the slates"}

router = APIRouter(prefix="/reports")


def _choice(
    display: Here,
    by: Annotated[Literal["shift", "lot", "range"], Form()],
    shift: Text = "",
    lot: Text = "",
    start: Text = "",
    end: Text = "",
) -> tuple[Selection, str]:
    """The slates that the form chose, and the choice in words."""
    shifts = display.station.config.shifts
    if by == "lot":
        if not lot.strip():
            raise UserError("Lot: give the lot's name")
        return Selection(lot=lot.strip()), f"Lot {lot.strip()}"
    if by == "shift":
        day, _, name = shift.partition(" ")
        try:
            found = shifts.named(name, date.fromisoformat(day))
        except (ValueError, OverflowError):
            raise UserError("Shift: choose one from the list") from None
        return Selection(found.start, found.end), f"The {name} shift of {found.day}"
    first, last = typed.span(start, end, shifts.zone)
    words = [f"{at.astimezone(shifts.zone):%Y-%m-%d %H:%M}" if at else None for at in (first, last)]
    return Selection(first, last), f"From {words[0] or 'the first slate'} until {words[1] or 'now'}"


@router.get("")
def reports_page(request: Request, display: Here) -> Response:
    recent = display.station.config.shifts.between(now() - timedelta(days=SHIFTS_OF_DAYS), now())
    shifts = [(f"{shift.day} {shift.name}", f"{shift.day:%a} {shift.day}, {shift.name}") for shift in reversed(recent)]
    with display.station.sessions() as session:
        lots = queries.recent_lots(session)
    job = display.jobs.latest("report")
    return display.page(request, "reports", shifts=shifts, lots=lots, job=job, made=_made(_folder(display)))


@router.post("")
def make_report(
    display: Here,
    kind: Annotated[Literal["production", "accuracy", "csv"], Form()],
    choice: Annotated[tuple[Selection, str], Depends(_choice)],
) -> Answer:
    """A report changes no record, so whoever may view may ask for one."""
    (selection, about), folder, at = choice, _folder(display), now()
    name = f"{'slates' if kind == 'csv' else kind}-{at:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    out = folder / f"{name}.{'csv' if kind == 'csv' else 'html'}"

    def work(job: Job) -> None:
        folder.mkdir(exist_ok=True)
        try:
            arguments = (kind, display.station.config.data, selection, out)
            run_in_background(tasks.report, *arguments, progress=job.advance, stop=job.stop)
            card = {"title": _TITLES[kind], "about": about, "file": out.name, "at": at.isoformat()}
            out.with_suffix(".json").write_text(json.dumps(card))
        finally:
            _tidy(folder)

    display.jobs.start(Job("report", _TITLES[kind]), work)
    return {}


@router.get("/{file}")
def report_file(display: Here, file: str) -> Response:
    folder = _folder(display)
    if file not in [card["file"] for card in _made(folder)]:
        raise HTTPException(404, "That report is no longer kept. Make it again.")
    shown = "inline" if file.endswith(".html") else "attachment"
    headers = {"Content-Security-Policy": REPORT_POLICY}
    return FileResponse(folder / file, headers=headers, filename=file, content_disposition_type=shown)


def _folder(display: Display) -> Path:
    return display.station.config.data / "display-reports"


def _made(folder: Path) -> list[dict[str, Any]]:
    """The card of each finished report, newest first."""
    cards = []
    for path in folder.glob("*.json"):
        try:
            card = json.loads(path.read_text())
            cards.append(
                card | {"at": datetime.fromisoformat(card["at"]), "bytes": (folder / card["file"]).stat().st_size}
            )
        except (ValueError, FileNotFoundError):  # Half written, or being deleted.
            continue
    return sorted(cards, key=lambda card: card["at"], reverse=True)


def _tidy(folder: Path) -> None:
    """Delete all but the newest reports, and whatever an interrupted one left behind."""
    keep: set[str] = set()
    size = 0
    for card in _made(folder)[:KEPT_REPORTS]:
        size += card["bytes"]
        if size <= KEPT_BYTES or not keep:
            keep |= {card["file"], Path(card["file"]).with_suffix(".json").name}
    for path in folder.iterdir():
        if path.is_file() and path.name not in keep:
            path.unlink()
