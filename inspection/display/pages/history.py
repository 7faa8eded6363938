"""Lists from the records: slates, and the audit trail."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from grading.verdict import Verdict
from inspection.display import queries, typed
from inspection.display.context import LARGEST_NUMBER, Cursor, Here
from inspection.errors import UserError
from inspection.records.models import AuditRow
from inspection.records.selection import Selection

PAGE_CHANGES = 50

router = APIRouter()


@router.get("/history")
def history_page(request: Request, display: Here, before: Cursor = None, after: Cursor = None) -> Response:
    asked = {name: text for name in ("verdict", "lot", "start", "end") if (text := request.query_params.get(name))}
    with display.station.sessions() as session:
        lots = queries.recent_lots(session)
        try:
            if slate := request.query_params.get("slate", "").strip():
                return RedirectResponse(f"/slates/{typed.whole_number(slate, 'Slate number', 1, LARGEST_NUMBER)}", 303)
            page = queries.history(session, _selection(asked, display), before, after)
        except UserError as error:
            return display.page(request, "history", 400, asked=asked, lots=lots, page=queries.Page([]), problem=error)
    return display.page(request, "history", asked=asked, lots=lots, page=page)


@router.get("/audit")
def audit_page(request: Request, display: Here, before: Cursor = None) -> Response:
    query = select(AuditRow).where(AuditRow.id < (before or LARGEST_NUMBER)).order_by(AuditRow.id.desc())
    with display.station.sessions() as session:
        changes = session.scalars(query.limit(PAGE_CHANGES + 1)).all()
    return display.page(request, "audit", changes=changes[:PAGE_CHANGES], older=len(changes) > PAGE_CHANGES)


def _selection(asked: dict[str, str], display: Here) -> Selection:
    if asked.get("verdict") not in (None, *Verdict):
        raise UserError(f"Verdict: choose one of {', '.join(Verdict)}")
    start, end = typed.span(asked.get("start", ""), asked.get("end", ""), display.station.config.shifts.zone)
    return Selection(start, end, asked.get("lot", "").strip() or None, asked.get("verdict"))
