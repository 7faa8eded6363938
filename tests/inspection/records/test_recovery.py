from datetime import timedelta

import pytest
from sqlalchemy import select
from sqlalchemy.orm import Session

from inspection.errors import UserError
from inspection.records.archive import save_image
from inspection.records.lock import locked
from inspection.records.models import EventRow, InspectionRow, StationRow
from inspection.records.recovery import last_slate_number, resume
from tests.inspection.records.test_archiver import IMAGE
from tests.inspection.records.test_database import NOON


def test_what_a_crash_left_open_is_closed(tmp_path, station):
    save_image(tmp_path, 1, IMAGE)
    with Session(station) as session:
        session.add(StationRow(name="a", lot="7", alive_at=NOON))
        session.add(EventRow(station="a", category="alarm", code="lane", message="", started_at=NOON - timedelta(1)))
        for number, columns in enumerate([{"archive": "queued"}, {"archive": "queued"}, {"finished": False}], 1):
            session.add(InspectionRow(station="a", slate_number=number, verdict="uninspected", seen_at=NOON, **columns))
        assert resume(session, tmp_path, "a").lot == "7"
        slates = session.execute(select(InspectionRow.archive, InspectionRow.finished).order_by(InspectionRow.id))
        assert slates.all() == [("kept", True), ("dropped", True), ("no", True)]
        alarm, downtime = session.scalars(select(EventRow).order_by(EventRow.id))
        assert (alarm.ended_at, downtime.started_at, downtime.code) == (NOON, NOON, "not_running")
        assert last_slate_number(session) == 3


def test_images_newer_than_a_restored_database_are_set_aside_before_their_numbers_are_used_again(tmp_path, station):
    for number in (998, 999, 1000):
        save_image(tmp_path, number, IMAGE)
    with Session(station) as session:
        session.add(InspectionRow(station="a", slate_number=998, verdict="fail", archive="kept"))
        resume(session, tmp_path, "a")
    places = {int(path.stem): path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("*.slate")}
    assert places == {998: "archive", 999: "unrecorded", 1000: "unrecorded"}


def test_two_daemons_cannot_share_a_data_folder(tmp_path):
    with locked(tmp_path), pytest.raises(UserError, match="another slatecheck is running"), locked(tmp_path):
        pass
    with locked(tmp_path):
        pass
