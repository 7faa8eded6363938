"""Recording a slate and telling the PLC, in the order that makes a pass safe."""

import random
import time
from typing import Any

from sqlalchemy import Executable, insert, update

from grading.verdict import Inspection, Verdict
from inspection.line.config import LineConfig
from inspection.line.plc.server import PlcServer
from inspection.line.status import Outcome
from inspection.line.tickets import Ticket
from inspection.records.archiver import Archiver
from inspection.records.ledger import Ledger
from inspection.records.models import Archived, DefectRow, InspectionRow
from inspection.records.results import defect_columns, inspection_columns

INTERRUPTED = "the station stopped before its verdict"
UNRECORDED = "it could not be recorded in time"
LATE = "its verdict missed the deadline"
UNREADABLE = "the PLC could no longer read its verdict"


class Teller:
    """For the verdict loop's thread alone."""

    def __init__(self, config: LineConfig, ledger: Ledger, plc: PlcServer, archiver: Archiver) -> None:
        self._config, self._ledger, self._plc, self._archiver = config, ledger, plc, archiver

    def note(self, ticket: Ticket) -> None:
        """Record a leading edge. Until the verdict replaces it, the row says all that a crash would leave true."""
        row = insert(InspectionRow).values(
            id=ticket.number,
            slate_number=ticket.number,
            station=self._config.station,
            seen_at=ticket.seen_at,
            finished=False,
            lot=ticket.modes.lot,
            revision=ticket.product and ticket.product.recipe.revision,
            shadow=ticket.modes.shadow,
            challenge=ticket.modes.challenge,
            verdict=Verdict.UNINSPECTED,
            told=Verdict.UNINSPECTED,
            cause=INTERRUPTED,
        )
        if not self._ledger.write(row):
            self._ledger.post(row)
            ticket.doubt = UNRECORDED

    def is_late(self, ticket: Ticket) -> bool:
        return ticket.last_s is not None and _ms_since(ticket.last_s) > self._config.plc.deadline_ms

    def tell(self, ticket: Ticket, inspection: Inspection, doubt: str | None) -> Outcome:
        """Record the verdict, then publish it, then archive the image. Any doubt on the way makes it "uninspected"."""
        last_s = ticket.last_s or time.monotonic()
        if inspection.verdict is Verdict.UNINSPECTED:
            doubt = None
        stands = Verdict.UNINSPECTED if doubt else inspection.verdict
        keep = self._keeping(ticket, stands)
        values = {"finished": True, "latency_ms": _ms_since(last_s), "token": ticket.token and ticket.token.value}
        recorded = self._ledger.write(*self._found(ticket, inspection, told=stands, told_cause=doubt, **values, **keep))
        setback = UNRECORDED if not recorded else LATE if self.is_late(ticket) else None
        told = Verdict.UNINSPECTED if setback else stands
        if not self._plc.publish(told, slate_number=ticket.number, edge_s=ticket.edge_s, token=ticket.token):
            told, setback = Verdict.UNINSPECTED, setback or UNREADABLE
        latency_ms = _ms_since(last_s)
        if told is not stands:
            doubt, keep = setback, self._keeping(ticket, told)
        if not recorded:
            self._ledger.post(*self._found(ticket, inspection, told=told, told_cause=doubt, **values, **keep))
        elif told is not stands:
            self._ledger.post(_row(ticket).values(told=told, told_cause=doubt, **keep))
        if keep["archive"] is Archived.QUEUED and ticket.image is not None:
            self._archiver.offer(ticket.number, ticket.image)
        ticket.told = True
        return Outcome(
            ticket.number,
            ticket.seen_at,
            told,
            doubt or inspection.cause,
            inspection,
            ticket.image,
            ticket.modes.lot,
            ticket.product.recipe.revision if ticket.product else None,
            ticket.modes.challenge,
            ticket.modes.shadow,
            latency_ms,
        )

    def add_late(self, ticket: Ticket, inspection: Inspection) -> None:
        """Record what inspection found after the PLC had been told "uninspected"."""
        doubt = None if inspection.verdict is Verdict.UNINSPECTED else LATE
        self._ledger.post(*self._found(ticket, inspection, told_cause=doubt))

    def _found(self, ticket: Ticket, inspection: Inspection, **columns: Any) -> list[Executable]:
        defects = [values | {"inspection_id": ticket.number} for values in defect_columns(inspection)]
        slate = _row(ticket).values(**inspection_columns(inspection), **columns)
        return [slate, *(insert(DefectRow).values(values) for values in defects)]

    def _keeping(self, ticket: Ticket, told: Verdict) -> dict[str, Any]:
        """Draw whether the slate is for review, and whether its image is wanted."""
        settings = self._config.archive
        for_review = told is Verdict.PASS and random.random() < settings.review
        wanted = told is not Verdict.PASS or for_review or random.random() < settings.passes
        has_image = ticket.image is not None and ticket.image.pixels.size > 0
        return {"for_review": for_review, "archive": Archived.QUEUED if wanted and has_image else Archived.NO}


def _row(ticket: Ticket) -> Any:
    return update(InspectionRow).where(InspectionRow.id == ticket.number)


def _ms_since(moment_s: float) -> float:
    return (time.monotonic() - moment_s) * 1000
