"""The faults, alarms and warnings that stand now, each recorded with its start and end."""

import logging
import math
import threading
import time
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from sqlalchemy import insert, update

from inspection.line.plc.registers import Alarm, Fault
from inspection.line.status import Condition
from inspection.records.columns import new_uid, now
from inspection.records.ledger import Ledger
from inspection.records.models import Category, EventRow

log = logging.getLogger(__name__)

Code = Fault | Alarm

_ALARMS = Alarm.REJECT_RUN | Alarm.LANE | Alarm.CHALLENGE_MISSED  # The PLC's other alarm bits are warnings.
_PHASES = ("starting", "stopping")  # These keep the station from being ready, but nothing is wrong.
_ORDER = (Category.FAULT, Category.ALARM, Category.WARNING)


@dataclass
class _Entry:
    code: Code
    condition: Condition
    until_s: float


class Conditions:
    """Thread-safe. The station is ready exactly when no fault stands."""

    def __init__(self, station: str, ledger: Ledger) -> None:
        self._station, self._ledger = station, ledger
        self._entries: dict[str, _Entry] = {}
        self._downtime: Condition | None = None
        self._lock = threading.RLock()

    def standing(self) -> tuple[Condition, ...]:
        """Faults first, and the oldest first among them."""
        with self._lock:
            listed = [entry.condition for entry in self._entries.values()]
        return tuple(sorted(listed, key=lambda each: (_ORDER.index(each.category), each.code in _PHASES)))

    def fault(self) -> Condition | None:
        """Why the station is not ready."""
        return next((each for each in self.standing() if each.category is Category.FAULT), None)

    def codes(self) -> tuple[Fault, Alarm]:
        """What the PLC is shown."""
        with self._lock:
            fault = self.fault()
            alarms = Alarm(sum(entry.code for entry in self._entries.values() if isinstance(entry.code, Alarm)))
        return Fault[fault.code.upper()] if fault else Fault.NONE, alarms

    def set(self, code: Code, message: str | None, for_s: float = math.inf) -> None:
        """Raise a condition, or with no message end it. Unless it is raised again, it ends by itself after `for_s`."""
        name = str(code.name).lower()
        with self._lock:
            entry = self._entries.get(name)
            if message is None:
                if entry is not None and not entry.condition.ended:
                    self._end(entry)
            elif entry is None or entry.condition.ended:
                condition = self._record_start(_category(code), name, message)
                self._entries[name] = _Entry(code, condition, time.monotonic() + for_s)
                self._follow_downtime()
            else:
                entry.condition, entry.until_s = replace(entry.condition, message=message), time.monotonic() + for_s

    def clear(self, *codes: Code) -> None:
        for code in codes:
            self.set(code, None)

    def expire(self) -> None:
        """End those whose time has run out."""
        with self._lock:
            self.clear(*[entry.code for entry in self._entries.values() if entry.until_s <= time.monotonic()])

    def mention(self, code: str, message: str) -> None:
        """Record a warning about something that is already over."""
        self._record_end(self._record_start(Category.WARNING, code, message))

    def acknowledge(self, who: str, condition_id: str | None = None) -> list[Condition]:
        """Note that someone has seen one condition, or all. Return those for which that is news."""
        with self._lock:
            unseen = [entry for entry in self._entries.values() if not entry.condition.acknowledged]
            chosen = [entry for entry in unseen if condition_id in (None, entry.condition.id)]
            for entry in chosen:
                entry.condition = replace(entry.condition, acknowledged=True)
                self._amend(entry.condition, acknowledged_at=now(), acknowledged_by=who)
                if entry.condition.ended:
                    del self._entries[entry.condition.code]
            return [entry.condition for entry in chosen]

    def _end(self, entry: _Entry) -> None:
        entry.condition = replace(entry.condition, ended=True)
        self._record_end(entry.condition)
        if entry.condition.category is not Category.ALARM or entry.condition.acknowledged:
            del self._entries[entry.condition.code]
        self._follow_downtime()

    def _follow_downtime(self) -> None:
        """Keep one span of downtime open while there is a fault, under the name of the first."""
        fault = self.fault()
        if (fault and fault.code) != (self._downtime and self._downtime.code):
            if self._downtime:
                self._record_end(self._downtime)
            self._downtime = fault and self._record_start(Category.DOWNTIME, fault.code, fault.message)

    def _record_start(self, category: Category, code: str, message: str) -> Condition:
        condition = Condition(new_uid().hex, category, code, message, now())
        if category is not Category.FAULT or code not in _PHASES:
            values = {"category": category, "code": code, "message": message, "started_at": condition.since}
            self._ledger.post(insert(EventRow).values(uid=UUID(condition.id), station=self._station, **values))
        _log(condition, logging.ERROR if category is Category.FAULT else logging.WARNING, "raised")
        return condition

    def _record_end(self, condition: Condition) -> None:
        self._amend(condition, ended_at=max(now(), condition.since))  # The clock may have stepped back.
        _log(condition, logging.INFO, "ended")

    def _amend(self, condition: Condition, **values: Any) -> None:
        self._ledger.post(update(EventRow).where(EventRow.uid == UUID(condition.id)).values(**values))


def _category(code: Code) -> Category:
    if isinstance(code, Fault):
        return Category.FAULT
    return Category.ALARM if code & _ALARMS else Category.WARNING


def _log(condition: Condition, level: int, change: str) -> None:
    if condition.category is not Category.DOWNTIME and condition.code not in _PHASES:
        fields = {"code": condition.code, "cause": condition.message}
        log.log(level, "%s %s", condition.category, change, extra={"fields": fields})
