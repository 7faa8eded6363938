from contextlib import contextmanager

import pytest
from sqlalchemy import event, func, select, update
from sqlalchemy.orm import Session

from inspection.records.database import open_plant, open_station
from inspection.records.forwarding import forward
from inspection.records.models import AuditRow, EventRow, InspectionRow, LabelRow, UserRow
from inspection.records.results import to_inspection
from tests.inspection.records.rows import to_row
from tests.inspection.records.test_database import FAILED, PASSED


@pytest.fixture
def plant(plant_url):
    engine = open_plant(plant_url, create=True)
    yield engine
    engine.dispose()


@contextmanager
def changing(engine):
    with Session(engine) as session, session.begin():
        yield session


def send_all(station, plant):
    while forward(station, plant):
        pass


def slates(engine):
    with Session(engine) as session:
        rows = session.scalars(select(InspectionRow).order_by(InspectionRow.station, InspectionRow.seen_at))
        return [(row.station, row.slate_number, to_inspection(row), [each.note for each in row.labels]) for row in rows]


def test_stations_share_a_plant_even_when_a_new_disk_starts_the_numbers_again(tmp_path, plant):
    for disk, name in enumerate(["a", "b", "a"]):
        station = open_station(tmp_path / str(disk), create=True)
        with changing(station) as session:
            label = LabelRow(verdict="fail", who="me", note=f"disk {disk}")
            session.add(to_row(PASSED, station=name, slate_number=1))
            session.add(to_row(FAILED, station=name, slate_number=2, labels=[label]))
        send_all(station, plant)
        station.dispose()
    assert slates(plant) == [
        slate
        for name, disk in [("a", 0), ("a", 2), ("b", 1)]
        for slate in [(name, 1, PASSED, []), (name, 2, FAILED, [f"disk {disk}"])]
    ]


def test_sending_everything_again_makes_no_duplicate(station, plant):
    with changing(station) as session:
        session.add_all(to_row(FAILED, station="a", slate_number=number) for number in range(1, 251))
    send_all(station, plant)
    with changing(station) as session:  # As after a crash between the plant's commit and the station's.
        session.execute(update(InspectionRow).values(unsent=1))
    send_all(station, plant)
    assert len(slates(plant)) == 250
    assert slates(plant) == slates(station)


def test_a_change_made_while_its_row_is_on_the_way_is_sent_too(station, plant):
    with changing(station) as session:
        session.add(to_row(PASSED, station="a", slate_number=1))

    @event.listens_for(plant, "commit", once=True)
    def change(_connection):
        with changing(station) as session:
            session.execute(update(InspectionRow).values(told="uninspected"))

    send_all(station, plant)
    with plant.connect() as connection:
        assert connection.scalar(select(InspectionRow.told)) == "uninspected"


def test_users_and_the_slate_in_hand_stay_behind_and_odd_text_stops_nothing(station, plant):
    with changing(station) as session:
        session.add(UserRow(name="me", role="engineer", password_hash="secret"))
        session.add(to_row(PASSED, station="a", slate_number=1, finished=False))
        session.add(EventRow(station="a", category="fault", code="blur", message="a\0b\udce9"))
        session.add(AuditRow(station="a", who="me", action="set lot", before="", after="%s\0"))
    send_all(station, plant)
    with plant.connect() as connection:
        assert [connection.scalar(select(func.count()).select_from(row)) for row in (UserRow, InspectionRow)] == [0, 0]
        assert connection.scalar(select(EventRow.message)) == "a?b?"
        assert connection.scalar(select(AuditRow.after)) == "%s\0"
