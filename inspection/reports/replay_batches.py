"""Replay's unit of work: a few slates in, what differs out. This runs in a worker, here or on a cluster."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from acquisition.errors import AcquisitionError
from grading.verdict import Inspection, Verdict
from inspection import RELEASE
from inspection.errors import UserError
from inspection.inspector import inspect
from inspection.reports.regrading import RecipeRef, read_any


class Skip(StrEnum):
    """Why a slate was not replayed."""

    NO_IMAGE = "no_image"
    UNREADABLE = "unreadable"
    NO_RECIPE = "no_recipe"


@dataclass(frozen=True)
class Job:
    """One slate to inspect again."""

    number: int
    """Its slate number, or its place among a folder's images."""
    name: str
    path: Path
    recipe: RecipeRef | None
    before: Inspection | RecipeRef | None
    """Its recorded result, or the recipe that gives the result to compare with."""
    recorded_release: str | None = None


@dataclass(frozen=True)
class Batch:
    """Slates that are inspected together, and noted as done together."""

    position: int
    """Where its last slate comes in the replay's order."""
    home: Path
    """The folder that holds the images."""
    jobs: tuple[Job, ...]
    release: str = field(default_factory=lambda: RELEASE)


@dataclass(frozen=True)
class Change:
    """A slate whose verdict is not what it was."""

    slate_number: int
    name: str
    path: Path
    was: Inspection
    after: Inspection

    @property
    def before(self) -> Verdict:
        return self.was.verdict


@dataclass
class Outcome:
    """What one batch found."""

    position: int
    verdicts: dict[Verdict, int]
    skipped: dict[Skip, int]
    releases: dict[str, int]
    """The releases that made the recorded results."""
    different: int
    """Results that keep their verdict but differ in score, defects or cause."""
    changes: list[Change]


def replay_batch(batch: Batch) -> Outcome:
    """Inspect each slate again. Raises UserError if this worker cannot give a true answer."""
    if batch.release != RELEASE:
        raise UserError(f"a worker has slatecheck {RELEASE}, but this command is {batch.release}; install the same one")
    if not batch.home.is_dir():
        raise UserError(f"a worker cannot see {batch.home}; mount it at that path on every worker")
    verdicts, skipped, releases = Counter[Verdict](), Counter[Skip](), Counter[str]()
    different, changes = 0, []
    for job in batch.jobs:
        results = _both_results(job)
        if isinstance(results, Skip):
            skipped[results] += 1
            continue
        was, after = results
        verdicts[after.verdict] += 1
        releases.update([job.recorded_release] if job.recorded_release else [])
        if was.verdict != after.verdict:
            changes.append(Change(job.number, job.name, job.path, was, after))
        elif (was.score, was.defects, was.cause) != (after.score, after.defects, after.cause):
            different += 1
    return Outcome(batch.position, dict(verdicts), dict(skipped), dict(releases), different, changes)


def _both_results(job: Job) -> tuple[Inspection, Inspection] | Skip:
    if job.recipe is None:
        return Skip.NO_RECIPE
    try:
        image = read_any(job.path)
    except AcquisitionError:
        return Skip.UNREADABLE if job.path.exists() else Skip.NO_IMAGE  # A live station's quota may just have taken it.
    after = inspect(image, job.recipe.load())
    was = inspect(image, job.before.load()) if isinstance(job.before, RecipeRef) else job.before
    return was or after, after
