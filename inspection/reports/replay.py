"""Inspecting recorded slates again, to check the records or to see what a change would do."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acquisition.errors import AcquisitionError
from grading.accuracy import Rate
from grading.limits import Limits
from grading.verdict import Verdict
from inspection import RELEASE
from inspection.errors import UserError
from inspection.recipe import load_recipe
from inspection.records.selection import Selection
from inspection.reports import pictures
from inspection.reports.page import write_page
from inspection.reports.regrading import read_any
from inspection.reports.replay_batches import Change, Outcome, Skip, replay_batch
from inspection.reports.replay_journal import open_journal
from inspection.reports.replay_plans import Plan, plan_station
from inspection.reports.workers import HERE, Progress, Workers

MOST_PICTURED = 100
"""Changes of each sort, such as fail to pass, that are kept for the page."""


@dataclass
class Totals:
    """A replay so far. Its size does not grow with the number of slates."""

    selected: int
    passes: int = 0
    position: int = -1
    resumed: int = 0
    """Slates that an interrupted run had done."""
    different: int = 0
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    skips: Counter[Skip] = field(default_factory=Counter)
    releases: Counter[str] = field(default_factory=Counter)
    moves: Counter[tuple[Verdict, Verdict]] = field(default_factory=Counter)
    examples: dict[tuple[Verdict, Verdict], list[Change]] = field(default_factory=dict)

    def add(self, outcome: Outcome) -> None:
        self.position = outcome.position
        self.different += outcome.different
        self.verdicts.update(outcome.verdicts)
        self.skips.update(outcome.skipped)
        self.releases.update(outcome.releases)
        for change in outcome.changes:
            move = change.before, change.after.verdict
            self.moves[move] += 1
            if self.moves[move] <= MOST_PICTURED:
                self.examples.setdefault(move, []).append(change)

    @property
    def done(self) -> int:
        return self.verdicts.total() + self.skips.total()

    @property
    def newly_rejected(self) -> Rate:
        """Among the replayed slates that had passed."""
        lost, gained = (sum(n for move, n in self.moves.items() if move[side] == Verdict.PASS) for side in (0, 1))
        return Rate(lost, self.verdicts[Verdict.PASS] - gained + lost)

    def _among_all_passes(self) -> dict[str, int] | None:
        """The archive keeps every reject but a random sample of the passes, so the count alone flatters a change."""
        rate = self.newly_rejected
        if self.passes <= rate.total:
            return None
        low, high = (rate.count + round(share * (self.passes - rate.total)) for share in rate.interval())
        return {"passes": self.passes, "replayed": rate.total, "low": low, "high": high}

    def summary(self) -> dict[str, Any]:
        """The figures of a finished replay. `replayed` and `skipped` add up to the selection."""
        replayed = self.verdicts.total()
        return {
            "replayed": replayed,
            "changed": self.moves.total(),
            "skipped": self.selected - replayed,
            "no_image": self.selected - self.done + self.skips[Skip.NO_IMAGE],
            "unreadable": self.skips[Skip.UNREADABLE],
            "no_recipe": self.skips[Skip.NO_RECIPE],
            "different": self.different,
            "resumed": self.resumed,
            "verdicts": {verdict.value: self.verdicts[verdict] for verdict in Verdict},
            "changes": {f"{before} to {after}": count for (before, after), count in sorted(self.moves.items())},
            "new_rejects": self._among_all_passes(),
            "release": RELEASE,
            "other_releases": {release: count for release, count in self.releases.items() if release != RELEASE},
        }


def replay(
    plan: Plan,
    on_change: Callable[[Change], None],
    workers: Workers = HERE,
    state: Path | None = None,
    progress: Progress | None = None,
    page: Path | None = None,
) -> Totals:
    """Replay a plan, passing on each change in order. With a `state` folder it resumes. Raises UserError."""
    totals = Totals(plan.selected, plan.passes)

    def take(outcome: Outcome) -> None:
        totals.add(outcome)
        for change in outcome.changes:
            on_change(change)
        if progress:
            progress(totals.done, max(len(plan.positions), totals.done))

    with ExitStack() as stack:
        journal = stack.enter_context(open_journal(state, plan.key)) if state else None
        for outcome in journal.earlier() if journal else ():
            take(outcome)
        totals.resumed = totals.done
        outcomes = workers.for_only(len(plan.positions) - totals.done).map(replay_batch, plan.batches(totals.position))
        stack.callback(outcomes.close)
        for outcome in outcomes:
            if journal:
                journal.add(outcome)
            take(outcome)
        if page:  # While the journal lasts, so that a full disk here does not cost the whole run.
            _write_page(plan, totals, page)
    return totals


@dataclass(frozen=True)
class Preview:
    """Which recent verdicts would change."""

    replayed: int
    skipped: int
    changes: tuple[Change, ...]
    newly_rejected: Rate


def what_would_change(
    data: Path, recipe: Path, last: int, limits: Limits | None = None, progress: Progress | None = None
) -> Preview:
    """Replay a station's newest archived slates under a recipe, and optionally other limits. Raises UserError."""
    plan = plan_station(data, Selection(), load_recipe(recipe), limits, last)
    if not plan.selected:
        raise UserError("no slate has an image in the archive yet")
    changes: list[Change] = []
    totals = replay(plan, changes.append, progress=progress)
    summary = totals.summary()
    return Preview(summary["replayed"], summary["skipped"], tuple(changes), totals.newly_rejected)


def _write_page(plan: Plan, totals: Totals, out: Path) -> None:
    """Write the changes, with pictures. Those that would let a slate through come first."""
    moves = sorted(totals.moves.items(), key=lambda item: (item[0][1] != Verdict.PASS, item[0]))
    write_page(
        "replay.html",
        out,
        plan.zone,
        plan=plan,
        summary=totals.summary(),
        moves=moves,
        examples=totals.examples,
        views=_views,
    )


def _views(change: Change) -> tuple[str, ...]:
    try:
        return pictures.views(read_any(change.path), change.after if change.after.defects else change.was)
    except AcquisitionError:
        return ()  # The archive's quota has taken the image since.
