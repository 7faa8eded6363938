"""Recording a slate and telling the PLC, in the order that makes a pass safe."""

import random
import time
from typing import Any

from sqlalchemy import Executable, Update, insert, update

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
        entry = self._entry(ticket, inspection, doubt)
        entry["latency_ms"] = _ms_since(last_s)
        if not self._ledger.write(*self._found(ticket, inspection, **entry)):
            entry |= self._entry(ticket, inspection, doubt or UNRECORDED)
            self._ledger.post(*self._found(ticket, inspection, **entry))
        elif self.is_late(ticket):
            entry = self._withdraw(ticket, inspection, entry, LATE)
        if not self._plc.publish(entry["told"], slate_number=ticket.number, edge_s=ticket.edge_s, token=ticket.token):
            entry = self._withdraw(ticket, inspection, entry, UNREADABLE)
        latency_ms = _ms_since(last_s)
        if entry["archive"] is Archived.QUEUED and ticket.image is not None:
            self._archiver.offer(ticket.number, ticket.image)
        ticket.told = True
        return Outcome(
            ticket.number,
            ticket.seen_at,
            entry["told"],
            entry["told_cause"] or inspection.cause,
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

    def _entry(self, ticket: Ticket, inspection: Inspection, doubt: str | None) -> dict[str, Any]:
        """The columns that say what the PLC is told, and what becomes of the image."""
        settings = self._config.archive
        told = Verdict.UNINSPECTED if doubt else inspection.verdict
        for_review = told is Verdict.PASS and random.random() < settings.review
        wanted = told is not Verdict.PASS or for_review or random.random() < settings.passes
        has_image = ticket.image is not None and ticket.image.pixels.size > 0
        return {
            "finished": True,
            "told": told,
            "told_cause": None if told is inspection.verdict else doubt,
            "token": ticket.token and ticket.token.value,
            "for_review": for_review,
            "archive": Archived.QUEUED if wanted and has_image else Archived.NO,
        }

    def _withdraw(self, ticket: Ticket, inspection: Inspection, entry: dict[str, Any], cause: str) -> dict[str, Any]:
        """Correct a recorded verdict that the PLC is not to have after all."""
        if entry["told"] is not Verdict.UNINSPECTED:
            entry = self._entry(ticket, inspection, cause)
            if not self._ledger.write(correction := _row(ticket).values(entry)):
                self._ledger.post(correction)
        return entry


def _row(ticket: Ticket) -> Update:
    return update(InspectionRow).where(InspectionRow.id == ticket.number)


def _ms_since(moment_s: float) -> float:
    return (time.monotonic() - moment_s) * 1000
