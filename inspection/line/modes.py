"""The lot and the line's modes, which people and the PLC both change, and the audit of every change."""

import logging
import threading
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Executable, insert, update

from inspection.records.columns import now
from inspection.records.ledger import Ledger
from inspection.records.models import AuditRow, StationRow

log = logging.getLogger(__name__)

PLC = "PLC"
UNTIL_ENDED = -1
_REMEMBERED = {"lot", "shadow", "challenge"}


@dataclass(frozen=True)
class Modes:
    """Each slate keeps those that held at its leading edge."""

    lot: str = ""
    shadow: bool = False
    challenge: bool = False
    gate_test: int = 0
    """How many more slates the test lasts, or UNTIL_ENDED."""

    @property
    def lot_number(self) -> int:
        """The lot as the PLC reads it back: 0 for one that is not a number."""
        return int(self.lot) if self.lot.isdecimal() and int(self.lot) < 1 << 32 else 0


class Switchboard:
    """Holds the present modes. Thread-safe."""

    def __init__(self, station: StationRow, ledger: Ledger) -> None:
        self.modes = Modes(station.lot, station.shadow, station.challenge)
        self._station, self._ledger = station.name, ledger
        self._tested = 0
        self._lock = threading.Lock()

    def change(self, who: str, mode: str, value: str | int) -> None:
        """Set one field of the modes, from the next slate on."""
        with self._lock:
            before = getattr(self.modes, mode)
            if value != before:
                change: dict[str, Any] = {mode: value}
                # The PLC asks again after a restart, and may have ended its challenge run meanwhile.
                lasting = {mode: False} if (who, mode) == (PLC, "challenge") else change
                remember = [update(StationRow).values(lasting)] if mode in _REMEMBERED else []
                self.audit(who, f"set {mode.replace('_', ' ')}", before, value, *remember)
                self.modes = replace(self.modes, **change)

    def audit(self, who: str, action: str, before: Any, after: Any, *also: Executable) -> None:
        """Record a change, together with the statements that make it."""
        values = {"who": who, "action": action, "before": before, "after": after}
        self._ledger.post(insert(AuditRow).values(station=self._station, at=now(), **values), *also)
        log.info("change", extra={"fields": values})

    def for_next_slate(self) -> tuple[Modes, bool]:
        """Return the modes, and whether a gate test rejects this slate: it takes the first, third and so on."""
        with self._lock:
            modes = self.modes
            self._tested = self._tested + 1 if modes.gate_test else 0
            if modes.gate_test > 0:
                self.modes = replace(modes, gate_test=modes.gate_test - 1)
            return modes, self._tested % 2 == 1
