import sqlite3
from contextlib import closing

from sqlalchemy import insert, select

from inspection.records.database import DATABASE_FILE
from inspection.records.models import InspectionRow
from tests.acquisition.genicam.fake_camera import wait_until


def slate(number, **columns):
    return insert(InspectionRow).values(
        {"id": number, "slate_number": number, "station": "a", "verdict": "pass"} | columns
    )


def numbers(engine):
    with engine.connect() as connection:
        return list(connection.scalars(select(InspectionRow.slate_number).order_by(InspectionRow.id)))


def test_a_write_is_on_disk_at_once_with_all_that_was_posted_before(station, ledger):
    ledger.post(slate(1))
    assert not ledger.wait(0)
    assert ledger.write(slate(2))
    assert ledger.wait(0)
    assert numbers(station) == [1, 2]


def test_a_locked_database_holds_what_is_posted_and_forgets_what_could_not_be_written(tmp_path, station, ledger):
    with closing(sqlite3.connect(tmp_path / DATABASE_FILE)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert not ledger.write(slate(1000))
        for number in range(1, 251):
            ledger.post(slate(number))
        ledger.flush()
        assert (ledger.error, ledger.backlog) == ("database is locked", 250)
    wait_until(lambda: ledger.flush() or ledger.error is None)
    assert numbers(station) == list(range(1, 251))


def test_a_record_that_can_never_be_written_does_not_block_the_rest(station, ledger):
    ledger.post(slate(1, station=None))
    ledger.post(slate(2))
    assert not ledger.write(slate(3, station=None))
    assert ledger.write(slate(4))
    assert numbers(station) == [2, 4]
