"""A small station's records and archive, made from simulated slates with the real inspector."""

from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy.orm import Session

from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from inspection.inspector import inspect
from inspection.records.archive import save_image
from inspection.records.database import open_station
from inspection.records.models import StationRow
from inspection.records.revisions import keep_revision
from tests.inspection.records.rows import to_row

GOOD, PATCHED, SPECKED = range(1, 9), range(9, 15), range(15, 21)
FAULTY, NOT_KEPT = 21, 22
BELT = range(1, 23)


def slate(number):
    """The slate of that number, with its truth. Its defect is one that no recipe should miss."""
    defect = {"defect": "no_paint", "area_mm2": 150} if number in PATCHED else {}
    defect = {"defect": "debris", "area_mm2": 6, "contrast": 0.7} if number in SPECKED else defect
    return render(SCENES["small"], (505, number), **defect)


@contextmanager
def editing(data):
    engine = open_station(data, create=True)
    with Session(engine) as session, session.begin():
        yield session
    engine.dispose()


def record(data, recipe):
    with editing(data) as session:
        keep_revision(data, recipe)
        session.add(StationRow(name="line-1", simulated=True))
        for number in BELT:
            image = replace(slate(number).image, faults=("a frame was lost",) if number == FAULTY else ())
            if number != NOT_KEPT:
                save_image(data, number, image)
            columns = {"lot": "A" if number <= 10 else "B", "archive": "no" if number == NOT_KEPT else "kept"}
            inspection = inspect(image, recipe)
            session.add(to_row(inspection, station="line-1", slate_number=number, revision=recipe.revision, **columns))
