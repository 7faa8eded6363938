"""What the live page says in its largest letters. A pass is shown only while it is news from a working station."""

from dataclasses import dataclass

from grading.verdict import Verdict
from inspection.display.wording import sentence, verdict_word
from inspection.line.status import Status

STALLED_AFTER_S = 1.5
NEWS_FOR_S = 10.0


@dataclass(frozen=True)
class Shown:
    """The slate that is on the screen."""

    slate_number: int
    told: Verdict
    arrived_s: float
    """`time.monotonic()` when its verdict was given."""
    reason: str = ""


@dataclass(frozen=True)
class Banner:
    """A word, the style and icon that go with it, and a line of detail."""

    style: str
    word: str
    detail: str
    aside: str = ""


def line_state(status: Status, now_s: float) -> str:
    """The station's state, or "stalled" if it claims to be working while its loop stands still."""
    return "stalled" if status.ready and now_s - status.beat_s > STALLED_AFTER_S else status.state


def banner(status: Status, shown: Shown | None, now_s: float) -> Banner:
    """`now_s` is `time.monotonic()`."""
    if line_state(status, now_s) == "stalled":
        return Banner("stopped", "STALLED", "The station has stopped giving verdicts")
    if shown and now_s - shown.arrived_s < NEWS_FOR_S and (status.ready or shown.told is Verdict.UNINSPECTED):
        slate = f"Slate {shown.slate_number}"
        details = (shown.reason, slate) if shown.told is Verdict.FAIL else (slate,)  # Only FAIL leaves the room.
        return Banner(shown.told, verdict_word(shown.told), *details)
    if not status.ready:
        cause = status.faults[0].message if status.faults else f"the station is {status.state}"
        return Banner("stopped", "NOT READY", sentence(cause))
    return Banner("waiting", "NO SLATE", "The belt is stopped" if status.belt_running is False else "The belt is empty")
