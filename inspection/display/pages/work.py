"""Following and cancelling long work, whether it is the display's or the station's."""

from typing import Literal

from fastapi import APIRouter, Request

from inspection.display.access import allow
from inspection.display.context import Answer, Display, Here
from inspection.display.jobs import Job
from inspection.display.users import Role

Slot = Literal["collecting", "teaching", "recipe", "report"]

router = APIRouter(prefix="/jobs/{slot}")


@router.get("")
def follow(display: Here, slot: Slot) -> Answer:
    job = latest_job(display, slot)
    return {"running": job.running, "done": job.done, "total": job.total, "go": job.go} if job else {"running": False}


@router.post("/cancel")
def cancel(request: Request, display: Here, slot: Literal["collecting", "recipe", "report"]) -> Answer:
    """It takes the same role as starting the work."""
    who = "" if slot == "report" else allow(request, Role.ENGINEER)
    if slot == "collecting":
        display.station.cancel_collect(who)
        return {"go": "/recipes"}
    if job := display.jobs.latest(slot):
        job.stop.set()
    return {}


def latest_job(display: Display, slot: Slot) -> Job | None:
    """A slot's running job, or its last."""
    status = display.station.status()
    if slot == "collecting" and (found := status.collection):
        return Job(slot, "Collecting slates", running=found.active, done=len(found.saved), total=found.wanted)
    if slot == "teaching" and (job := status.job):
        go = job.revision and f"/recipes/{job.revision}"
        return Job(slot, f"Teaching {job.name}", None, job.running, job.done, job.total, go=go, problem=job.error)
    return display.jobs.latest(slot)
