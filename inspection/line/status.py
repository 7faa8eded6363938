"""What the daemon shows of itself."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from acquisition.image import Image
from grading.verdict import Inspection, Verdict
from inspection.records.models import Category


@dataclass(frozen=True)
class Condition:
    """A fault, alarm or warning. An alarm stays listed after it has ended, until it is acknowledged."""

    id: str
    category: Category
    code: str
    """Such as "lamp_dim"."""
    message: str
    since: datetime
    acknowledged: bool = False
    ended: bool = False


@dataclass(frozen=True)
class Counts:
    """Slates, by their verdict."""

    passed: int = 0
    failed: int = 0
    uninspected: int = 0

    @property
    def seen(self) -> int:
        return self.passed + self.failed + self.uninspected

    def plus(self, verdict: Verdict) -> "Counts":
        """These counts and one more slate."""
        return Counts(
            self.passed + (verdict is Verdict.PASS),
            self.failed + (verdict is Verdict.FAIL),
            self.uninspected + (verdict is Verdict.UNINSPECTED),
        )


@dataclass(frozen=True)
class Collection:
    """Slates being saved as references."""

    folder: Path
    wanted: int
    saved: tuple[Path, ...] = ()
    error: str | None = None

    @property
    def active(self) -> bool:
        return self.error is None and len(self.saved) < self.wanted


@dataclass(frozen=True)
class Job:
    """Teaching or recalibration, running or finished."""

    name: str
    """Of the recipe."""
    done: int = 0
    total: int = 0
    running: bool = True
    revision: str | None = None
    """The result, which is kept but not activated."""
    left_out: tuple[tuple[Path, str], ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Status:
    """The station at one moment."""

    ready: bool = False
    state: str = "starting"
    """One of starting, running, idle (the PLC says that the belt stands), fault and stopping."""
    beat_s: float = 0.0
    """`time.monotonic()` at the last turn of a working inspection loop."""
    conditions: tuple[Condition, ...] = ()
    """Faults first."""
    belt_running: bool | None = None
    """None until a PLC has written."""
    lot: str = ""
    recipe_name: str | None = None
    revision: str | None = None
    shadow: bool = False
    gate_test: bool = False
    challenge: bool = False
    counts: Counts = Counts()
    """What the PLC was told since the daemon started."""
    challenge_counts: Counts = Counts()
    """What inspection found in the present challenge run, or the last."""
    collection: Collection | None = None
    job: Job | None = None

    @property
    def faults(self) -> tuple[Condition, ...]:
        return tuple(condition for condition in self.conditions if condition.category is Category.FAULT)


@dataclass(frozen=True, eq=False)
class Outcome:
    """One slate, after the PLC has had its verdict."""

    slate_number: int
    seen_at: datetime
    told: Verdict
    cause: str | None
    """Why the PLC was told "uninspected"."""
    inspection: Inspection
    image: Image | None
    lot: str
    revision: str | None
    challenge: bool
    shadow: bool
    latency_ms: float
    """From its last line to the PLC."""
