"""The last of the line's three threads: it gives every slate one verdict, in order and in time.

A slate's way: `Intake` sends its Edge and then its Arrival; `Examiner` sends back what it found; the PLC's token is
paired with it; and `Teller` records the verdict and only then tells the PLC.
"""

import logging
import math
import queue
import time
from collections import deque
from collections.abc import Callable

from acquisition.assembler import Slate
from grading.verdict import Inspection, Verdict
from inspection import inspector
from inspection.line.conditions import Conditions
from inspection.line.config import LineConfig
from inspection.line.examiner import CRASHED, Examiner
from inspection.line.intake import PASSING_FAULT_S, SWITCHED, Intake
from inspection.line.light import BLIND_S
from inspection.line.plc.pairing import NO_SLATE, Pairer, Pairing
from inspection.line.plc.registers import Alarm, Fault, Token
from inspection.line.plc_link import PlcLink
from inspection.line.status import Counts, Outcome
from inspection.line.teller import LATE, Teller
from inspection.line.tickets import Arrival, Edge, Ended, Examined, Message, Progress, Ticket, spoilt

log = logging.getLogger(__name__)

GATE_TEST = "the gate was being tested"
CHALLENGE = "a challenge slate is known to be defective"
BELT_STOPPED = "the belt stopped while it was under the camera"
OVERLOADED = "slates came faster than they could be inspected"
NO_RECIPE = "the station has no recipe"

_TURN_S = 0.01
_MOST_WAITING = 4
_LONGEST_FRAME_S = 3.0
_LATE_TOKEN_S = 0.5
_UNSEEN_IN_A_ROW = 5  # More than a slate's holes could set off at the photo-eye.


class VerdictLoop:
    """Call `turn` from one thread until `finished`."""

    def __init__(
        self,
        config: LineConfig,
        intake: Intake,
        teller: Teller,
        link: PlcLink,
        conditions: Conditions,
        last_number: int,
    ) -> None:
        self.subscribers: list[Callable[[Outcome], None]] = []
        self.counts = self.challenge_counts = Counts()
        self.slates = 0
        """How many of the intake's slates have had their verdict."""
        self._config, self._intake, self._teller, self._link = config, intake, teller, link
        self._conditions, self._last_number = conditions, last_number
        self._examiner = Examiner(intake.messages.put)
        self._pairer = config.plc.token_window_ms and Pairer(config.plc.token_window_ms)
        self._tickets: deque[Ticket] = deque()
        self._edges_until_s = self._tokenless_s = -math.inf
        self._ended = self._in_challenge = False
        self._unseen = 0

    @property
    def finished(self) -> bool:
        return self._ended and not self._tickets

    @property
    def working(self) -> bool:
        """Whether the other two threads move too."""
        longest_s = max(self._config.plc.deadline_ms / 1000, self._config.plc.stall_s)
        return self._examiner.busy_s < longest_s and not self._intake.stuck

    def turn(self) -> None:
        """Wait briefly for news, take it all in, and tell each verdict that is due."""
        messages = self._receive()
        now_s = time.monotonic()
        for write in self._link.take_writes():
            if self._pairer:
                self._pairer.note(write)
        for message in messages:
            self._handle(message)
        if self._pairer:
            for pairing in self._pairer.settle(now_s, now_s if self._ended else self._edges_until_s):
                self._pair(pairing)
        while self._tickets and self._is_due(self._tickets[0]):
            self._conclude(self._tickets.popleft())
            self.slates += 1

    def close(self) -> None:
        self._examiner.close()

    def _receive(self) -> list[Message]:
        try:
            first = self._intake.messages.get(timeout=_TURN_S if self._tickets else 5 * _TURN_S)
        except queue.Empty:
            return [Ended()] if self._intake.overdue else []
        return [first, *(self._intake.messages.get() for _ in range(self._intake.messages.qsize()))]

    def _handle(self, message: Message) -> None:
        match message:
            case Edge():
                self._unseen = 0
                self._conditions.clear(Fault.SLATES_UNSEEN)
                self._tickets.append(ticket := self._open_ticket(message))
                if self._pairer:
                    ticket.awaits_token = True
                    self._pairer.edge(ticket.number, ticket.edge_s)
            case Arrival(slate):
                self._examine(self._tickets[-1], slate)
            case Examined(ticket, inspection):
                ticket.inspection = inspection
                if inspection.cause and inspection.cause.startswith(CRASHED):
                    self._conditions.set(Fault.INSPECTION, inspection.cause, PASSING_FAULT_S)
                if ticket.told:
                    self._teller.add_late(ticket, inspection)
            case Progress(until_s):
                self._edges_until_s = max(self._edges_until_s, until_s)
            case Ended():
                self._ended = True
                if self._tickets and self._tickets[-1].last_s is None:  # Only if the intake itself broke.
                    self._tickets[-1].last_s = time.monotonic()

    def _open_ticket(self, edge: Edge) -> Ticket:
        modes, tests_gate = self._link.switchboard.for_next_slate()
        self._last_number += 1
        ticket = Ticket(self._last_number, edge.at_s, edge.product, modes)
        if not self._link.wants(edge.product):
            ticket.doubt = SWITCHED
        elif tests_gate:
            ticket.doubt = GATE_TEST
        self._teller.note(ticket)
        return ticket

    def _examine(self, ticket: Ticket, slate: Slate) -> None:
        image = spoilt(slate.image, BELT_STOPPED) if self._was_smeared(slate) else slate.image
        if self._examiner.waiting >= _MOST_WAITING:
            image = spoilt(image, OVERLOADED)
            self._conditions.set(Fault.OVERLOAD, OVERLOADED, PASSING_FAULT_S)
        ticket.image, ticket.last_s = image, slate.last_s
        if ticket.product is None:
            ticket.inspection = Inspection.uninspected(NO_RECIPE)
        elif image.faults:  # This returns at once.
            ticket.inspection = inspector.inspect(image, ticket.product.recipe)
        else:
            self._examiner.submit(ticket, image, ticket.product.recipe)

    def _was_smeared(self, slate: Slate) -> bool:
        """Whether a line-scan camera went on taking lines while the belt stood."""
        camera = self._config.camera
        if camera is None or camera.encoder or camera.mode == "area":
            return False
        # A triggered frame arrives whole, so its leading edge passed some time before it was told.
        return self._link.belt_stood_since(slate.first_s - (_LONGEST_FRAME_S if camera.mode == "triggered" else 0))

    def _slate_is_elsewhere(self, token: Token) -> bool:
        """Whether the slate of a token that found none may have come outside its window, or be still to come."""
        return self._link.belt_stood_since(token.at_s) or self._tokenless_s > token.at_s - _LATE_TOKEN_S

    def _pair(self, pairing: Pairing) -> None:
        ticket = next((each for each in self._tickets if each.number == pairing.slate), None)
        if ticket is not None:
            ticket.token, ticket.awaits_token, ticket.doubt = pairing.token, False, ticket.doubt or pairing.doubt
            if pairing.token is None:
                self._tokenless_s = ticket.edge_s
        elif pairing.token is not None:
            self._answer_token(pairing.token, pairing.doubt or LATE, pairing.slate)

    def _answer_token(self, token: Token, cause: str, slate_number: int | None) -> None:
        """Reject a token that no slate in hand has. It is counted as a slate unless the camera counts that slate."""
        if unseen := cause == NO_SLATE and not self._slate_is_elsewhere(token):
            self._note_unseen(token)
        if not (unseen and (self._intake.may_have_missed(token.at_s) or self._conditions.fault())):
            self._conditions.mention("token", f"token {token.value} was answered as uninspected: {cause}")
            self._link.plc.publish(Verdict.UNINSPECTED, slate_number=slate_number or 0, edge_s=token.at_s, token=token)
            return
        ticket = self._open_ticket(Edge(token.at_s, self._intake.product))
        ticket.token, ticket.inspection = token, Inspection.uninspected(cause)
        self._conclude(ticket)

    def _note_unseen(self, token: Token) -> None:
        """Raise a fault if the PLC sees slates that the camera does not."""
        self._unseen += 1
        if self._config.mode != "continuous":
            if self._intake.heard_s < token.at_s:
                message = "the PLC sees slates but the camera sends no frames; check its trigger"
                self._conditions.set(Fault.CAMERA_SILENT, message, BLIND_S)
        elif self._unseen >= _UNSEEN_IN_A_ROW and self._conditions.codes()[0] in (Fault.NONE, Fault.SLATES_UNSEEN):
            message = "the PLC sees slates but none shows against the belt; check the lamp, recipe and photo-eye"
            self._conditions.set(Fault.SLATES_UNSEEN, message, BLIND_S)

    def _is_due(self, ticket: Ticket) -> bool:
        return (ticket.inspection is not None and not ticket.awaits_token) or self._teller.is_late(ticket)

    def _conclude(self, ticket: Ticket) -> None:
        inspection = ticket.inspection or Inspection.uninspected(LATE)
        late = self._teller.is_late(ticket)
        if not late and inspection.verdict is not Verdict.UNINSPECTED:
            self._conditions.clear(Fault.LOST_LINES, Fault.INSPECTION, Fault.OVERLOAD)
        if ticket.product and ticket.image is not None and ticket.inspection:
            ticket.product.watch.see_picture(ticket.image, inspection)
        fault = self._conditions.fault()
        doubt = LATE if late else ticket.doubt or (fault.message if fault else None)
        if ticket.modes.challenge and inspection.verdict is Verdict.PASS:
            doubt = doubt or CHALLENGE
        self._link.show(self.counts)
        outcome = self._teller.tell(ticket, inspection, doubt)
        if late or outcome.cause == LATE:  # Recording it may have used up the time.
            message = f"verdicts take longer than the deadline of {self._config.plc.deadline_ms:g} ms"
            self._conditions.set(Fault.OVERLOAD, message, PASSING_FAULT_S)
        self._count(ticket, outcome, could_see=fault is None and not late)
        self._link.show(self.counts)
        for subscriber in self.subscribers:
            try:
                subscriber(outcome)
            except Exception:
                log.exception("a subscriber failed")

    def _count(self, ticket: Ticket, outcome: Outcome, could_see: bool) -> None:
        self.counts = self.counts.plus(outcome.told)
        found = outcome.inspection.verdict
        if ticket.modes.challenge:
            self.challenge_counts = (self.challenge_counts if self._in_challenge else Counts()).plus(found)
            if found is Verdict.PASS:
                message = f"challenge slate {ticket.number} would have passed"
                self._conditions.set(Alarm.CHALLENGE_MISSED, message, for_s=0.0)
        elif ticket.product and could_see:
            ticket.product.watch.see_product(outcome.inspection)
        self._in_challenge = ticket.modes.challenge
