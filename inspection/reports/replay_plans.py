"""What to replay: the slates of a station's archive, or the images of a folder."""

import bisect
import hashlib
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from acquisition.files import find_images
from grading.limits import Limits
from grading.verdict import Verdict
from inspection import RELEASE
from inspection.errors import UserError
from inspection.recipe import Recipe
from inspection.records.archive import image_path
from inspection.records.models import Archived, InspectionRow
from inspection.records.results import to_inspection
from inspection.records.revisions import revision_folder
from inspection.records.selection import Selection
from inspection.reports.choosing import Records, in_words, nothing_selected
from inspection.reports.regrading import RecipeRef
from inspection.reports.replay_batches import Batch, Job

SLATES_A_BATCH = 4
SLATES_A_READ = 256


@dataclass(frozen=True)
class Plan:
    """The slates to replay, in an order that is the same on every run."""

    slates: str
    """Which they are, in words."""
    comparison: str
    """What is compared with what, in words."""
    home: Path
    selected: int
    positions: Sequence[int]
    """Rising, one for each slate that has an image."""
    jobs: Callable[[Sequence[int]], list[Job]]
    """The jobs at some of those positions."""
    key: str
    """The same for two runs only if one may take up where the other stopped."""
    zone: tzinfo | None = None
    passes: int = 0
    """Where something new is being tried: the selected slates that passed, with an image or without."""

    def batches(self, after: int) -> Iterator[Batch]:
        """The work that comes after a position."""
        for first in range(bisect.bisect(self.positions, after), len(self.positions), SLATES_A_READ):
            positions = self.positions[first : first + SLATES_A_READ]
            jobs = self.jobs(positions)
            for start in range(0, len(jobs), SLATES_A_BATCH):
                end = start + SLATES_A_BATCH
                yield Batch(positions[start:end][-1], self.home, tuple(jobs[start:end]))


def plan_station(
    data: Path,
    selection: Selection,
    recipe: Recipe | None = None,
    limits: Limits | None = None,
    last: int | None = None,
) -> Plan:
    """Plan to replay archived slates against their records: with no `recipe`, each under its recorded revision.

    `last` narrows the selection to its newest slates that have an image. Raises UserError.
    """
    data, row = data.absolute(), InspectionRow
    records = Records.of(data)
    with records.snapshot() as connection:
        zone = records.shifts(connection, selection.station).zone
        selected = connection.scalar(select(func.count()).where(selection.where()))
        if not selected:
            raise nothing_selected(connection, selection, zone)
        kept = select(row.id).where(selection.where(), row.archive == Archived.KEPT.value).order_by(row.id.desc())
        positions = array("q", connection.scalars(kept.limit(last).execution_options(yield_per=10_000)))[::-1]
        passed = select(func.count()).where(selection.where(), row.told == Verdict.PASS.value)
        passes = connection.scalar(passed) if (recipe or limits) and not last else 0
        identity = connection.scalar(select(row.uid).order_by(row.id).limit(1))
    other = RecipeRef.to(recipe, limits) if recipe else None

    def jobs(ids: Sequence[int]) -> list[Job]:
        # A short read each time: one long one would stop a live station from trimming its write-ahead log.
        with records.snapshot() as connection, Session(connection) as session:
            query = select(row).where(row.id.in_(list(ids))).order_by(row.id).options(selectinload(row.defects))
            return [_job(data, slate, other, limits) for slate in session.scalars(query)]

    return Plan(
        slates=f"{data}: {in_words(selection, zone)}" + (f", the last {last:,} with an image" if last else ""),
        comparison=f"the recorded results, against {_named(recipe, limits)}",
        home=data,
        selected=len(positions) if last else selected,
        positions=positions,
        jobs=jobs,
        key=_key(data, identity, selection, other, limits, last and positions[:1]),
        zone=zone,
        passes=passes or 0,
    )


def _job(data: Path, slate: InspectionRow, other: RecipeRef | None, limits: Limits | None) -> Job:
    recipe = other
    if recipe is None and slate.revision:
        recipe = RecipeRef(revision_folder(data, slate.revision), slate.revision, limits)
    number = slate.slate_number
    return Job(number, f"slate {number}", image_path(data, number), recipe, to_inspection(slate), slate.release)


def plan_folder(folder: Path, recipe: Recipe, limits: Limits | None = None, baseline: Recipe | None = None) -> Plan:
    """Plan to grade a folder with `recipe` under `limits`, against `baseline` or else the recipe's own limits."""
    home = folder.absolute()
    paths = find_images([home])
    if not paths:
        raise UserError(f"{folder}: has no images, and no station's database")
    baseline = baseline or (recipe if limits else None)
    after, before = RecipeRef.to(recipe, limits), RecipeRef.to(baseline) if baseline else None
    return Plan(
        slates=str(folder),
        comparison=f"{_named(baseline, None) if baseline else 'no earlier results'}, against {_named(recipe, limits)}",
        home=home,
        selected=len(paths),
        positions=range(len(paths)),
        jobs=lambda places: [
            Job(at + 1, _as_text(paths[at].relative_to(home)), paths[at], after, before) for at in places
        ],
        key=_key(after, before, [(str(path), _stamp(path)) for path in paths]),
    )


def _as_text(path: Path) -> str:
    """A file's name need not be UTF-8, but what is printed must be."""
    return bytes(path).decode(errors="replace")


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


def _named(recipe: Recipe | None, limits: Limits | None) -> str:
    name = f"recipe {recipe.name} (revision {recipe.revision})" if recipe else "each slate's recorded revision"
    if limits is None:
        return name
    changed = ", ".join(f"{key} = {value}" for key, value in limits.model_dump(exclude_defaults=True).items())
    return f"{name} under other limits ({changed or 'the defaults'})"


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii((RELEASE, *parts)).encode()).hexdigest()[:24]
