"""A station's live summary in a terminal."""

import queue

from rich.console import Console
from rich.live import Live
from rich.text import Text

from grading.verdict import Verdict
from inspection.line.daemon import Daemon
from inspection.line.status import Outcome, Status

_STYLES = {Verdict.PASS: "green", Verdict.FAIL: "bold red", Verdict.UNINSPECTED: "bold yellow"}


def follow(daemon: Daemon, outcomes: queue.SimpleQueue[Outcome], console: Console) -> None:
    """Print a line a slate, with the totals beneath, until the daemon ends."""
    with Live(console=console, transient=True, auto_refresh=False) as live:
        ended = False
        while not ended:
            ended = daemon.wait(0.05)
            status = daemon.station.status()
            for _ in range(outcomes.qsize()):
                console.print(describe(outcomes.get()), soft_wrap=True)
            live.update(Text("\n".join([totals(status), *(each.message for each in status.conditions)])), refresh=True)
    console.print(totals(status), soft_wrap=True, markup=False, highlight=False)


def describe(outcome: Outcome) -> Text:
    """One slate in one line."""
    inspection = outcome.inspection
    line = Text.assemble(f"{outcome.slate_number:6}  ", (f"{outcome.told.upper():11}", _STYLES[outcome.told]))
    if inspection.score is not None:
        line.append(f"  score {inspection.score:6.2f}  {inspection.ms:4.0f} ms")
    if outcome.cause:
        line.append(f"  {outcome.cause}")
    elif inspection.defects:
        worst, others = inspection.defects[0], len(inspection.defects) - 1
        line.append(f"  {worst.kind if worst.plant_kind in (None, 'unknown') else worst.plant_kind}")
        line.append(f", {worst.area_mm2:.1f} mm²" if worst.area_mm2 else "")
        line.append(f", and {others} more" if others else "")
    return line


def totals(status: Status) -> str:
    counts = status.counts
    return f"{counts.seen} slates: {counts.passed} passed, {counts.failed} failed, {counts.uninspected} uninspected"
