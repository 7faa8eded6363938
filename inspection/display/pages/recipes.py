"""Recipe revisions: their limits, what a change would do, activating and rolling back."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from sqlalchemy import select

from grading.kinds import kind_names
from grading.limits import Limits
from inspection.display import pictures, tasks
from inspection.display.context import Answer, Display, Engineer, Here, Slate
from inspection.display.jobs import Job
from inspection.display.limits_form import read_limits
from inspection.display.pages.slates import jpeg
from inspection.display.pages.teaching import reference_picture
from inspection.display.pages.work import latest_job
from inspection.display.users import audit
from inspection.line.background import run_in_background
from inspection.recipe import Recipe, revise
from inspection.records.models import ActivationRow, RecipeRow
from inspection.records.results import to_defect

PREVIEW_SLATES = 200

router = APIRouter()


@dataclass(frozen=True)
class Trial:
    """What a job in the recipe slot is about."""

    revision: str
    limits: Limits | None = None
    """Those being previewed."""


def _row(display: Here, revision: str) -> RecipeRow:
    with display.station.sessions() as session:
        row = session.scalar(
            select(RecipeRow).where(RecipeRow.revision == revision).order_by(RecipeRow.id.desc()).limit(1)
        )
    if row is None:
        raise HTTPException(404, f"This station keeps no recipe revision {revision}.")
    return row


Row = Annotated[RecipeRow, Depends(_row)]


def _recipe(display: Here, row: Row) -> Recipe:
    return display.revision(row.revision)


Kept = Annotated[Recipe, Depends(_recipe)]


async def _limits(request: Request, recipe: Kept) -> Limits:
    return read_limits(await request.form(), recipe.limits)


Edited = Annotated[Limits, Depends(_limits)]


@router.get("/recipes")
def recipes_page(request: Request, display: Here) -> Response:
    revisions, status = display.station.revisions(), display.station.status()
    activations = select(ActivationRow.previous).where(ActivationRow.name == status.recipe_name)
    with display.station.sessions() as session:
        before = session.scalar(activations.order_by(ActivationRow.id.desc()).limit(1))
    previous = next((row for row in revisions if row.revision == before), None)
    values = {"status": status, "teaching": latest_job(display, "teaching")}
    return display.page(request, "recipes", revisions=revisions, previous=previous, **values)


@router.post("/roll-back")
def roll_back(display: Here, who: Engineer) -> Answer:
    display.station.roll_back(who)
    return {"message": "Rolled back."}


@router.get("/recipes/{revision}")
def revision_page(request: Request, display: Here, row: Row, recipe: Kept) -> Response:
    status, job = display.station.status(), _job_about(display, recipe)
    return display.page(
        request,
        "revision",
        row=row,
        recipe=recipe,
        active=status.revision == row.revision,
        job=job,
        limits=(job and job.about.limits) or recipe.limits,
        preview=job and job.result,
        left_out=status.job.left_out if status.job and status.job.revision == row.revision else (),
        kinds=kind_names(recipe.kinds) if recipe.kinds else (),
    )


@router.get("/recipes/{revision}/references/{index}.jpg")
async def reference(display: Here, recipe: Kept, index: int, large: bool = False) -> Response:
    return await reference_picture(display, recipe.references, index, recipe.bits, large)


@router.post("/recipes/{revision}/preview")
def preview(display: Here, _who: Engineer, recipe: Kept, limits: Edited) -> Answer:
    def work(job: Job) -> Any:
        arguments = (display.station.config.data, recipe.folder, PREVIEW_SLATES, limits)
        return run_in_background(tasks.preview, *arguments, progress=job.advance, stop=job.stop)

    display.jobs.start(Job("recipe", "Replaying recent slates", Trial(recipe.revision, limits)), work)
    return {}


@router.get("/recipes/{revision}/changes/{slate_number}.jpg")
async def change(display: Here, recipe: Kept, slate: Slate) -> Response:
    """The defect that would fail the slate, or else the one that no longer would."""
    job = _job_about(display, recipe)
    changes = job.result.changes if job and job.result else ()
    defects = [
        defect for found in changes if found.slate_number == slate.slate_number for defect in found.after.defects
    ]
    worst = next(iter(defects), to_defect(slate.defects[0]) if slate.defects else None)
    arguments = (display.station.config.data, slate.slate_number, worst)
    return jpeg(await display.studio.picture(arguments, pictures.recorded_closeup, *arguments))


@router.post("/recipes/{revision}/activate")
def activate(display: Here, who: Engineer, row: Row, recipe: Kept, limits: Edited) -> Answer:
    revision = recipe.revision
    if limits != recipe.limits:
        before, after = recipe.limits.model_dump(mode="json"), limits.model_dump(mode="json")
        changed = [name for name in after if after[name] != before[name]]
        revision = _keep_revised(display, who, row, f"edited {', '.join(changed)}", limits=limits)
        with display.station.sessions.begin() as session:
            before, after = ({name: side[name] for name in changed} for side in (before, after))
            audit(session, who, "edit limits", {"revision": row.revision} | before, {"revision": revision} | after)
    display.station.activate(who, revision)
    if job := _job_about(display, recipe):
        display.jobs.forget(job)
    return {"go": "/recipes", "message": f"{row.name} {revision[:8]} is active."}


@router.post("/recipes/{revision}/kinds")
def learn_kinds(display: Here, who: Engineer, row: Row, recipe: Kept) -> Answer:
    def work(job: Job) -> None:
        data = display.station.config.data
        arrays, note = run_in_background(tasks.learn_kinds, data, recipe.folder, progress=job.advance, stop=job.stop)
        job.go = f"/recipes/{_keep_revised(display, who, row, note, kinds=arrays)}"

    display.jobs.start(Job("recipe", "Learning the kinds of defect", Trial(recipe.revision)), work)
    return {}


def _job_about(display: Display, recipe: Recipe) -> Job | None:
    job = display.jobs.latest("recipe")
    return job if job and job.about.revision == recipe.revision else None


def _keep_revised(display: Display, who: str, row: RecipeRow, note: str, **changes: Any) -> str:
    recipe = display.revision(row.revision)
    # In the data folder, so that the references can be linked and not copied.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=display.station.config.data) as scratch:
        revised = revise(recipe, Path(scratch, recipe.folder.name), **changes)
        return display.station.register(who, revised.folder, row.name, note)
