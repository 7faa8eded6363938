import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from grading.verdict import Defect, Inspection, Verdict
from inspection.errors import UserError
from inspection.records.database import DATABASE_FILE, SCHEMA_VERSION, open_plant, open_station, read_station
from inspection.records.models import Base, InspectionRow
from inspection.records.results import to_inspection
from inspection.records.selection import Selection
from tests.inspection.records.rows import to_row

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)
PASSED = Inspection(Verdict.PASS, 0.25)
FAILED = Inspection(
    Verdict.FAIL,
    3.4000000000000004,
    defects=(
        Defect("dark spot", 811, 1502, 6, 5, 1.3, 3.4, ((811, 1502), (816, 1502), (816, 1506)), 0.4, 0.7, "debris"),
        Defect("edge", 3, 4, 50, 60, None, 1.1),
    ),
    measurements={"shade": 1.01, "length_mm": 600.2, "holes": 2.0},
    corners=((1.5, 2.25), (300.0, 2.0), (300.0, 600.0), (1.0, 600.0)),
)


@pytest.fixture(params=["station", "plant"])
def engine(request, tmp_path):
    if request.param == "station":
        engine = open_station(tmp_path, create=True)
    else:
        engine = open_plant(request.getfixturevalue("plant_url"), create=True)
    yield engine
    engine.dispose()


def test_the_migration_builds_what_the_models_describe(engine):
    with engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, Base.metadata) == []
        assert context.get_current_revision() == SCHEMA_VERSION


def test_an_inspection_comes_back_unchanged(engine):
    with Session(engine) as session:
        local_noon = NOON.astimezone(timezone(timedelta(hours=5)))
        session.add(to_row(FAILED, station="a", slate_number=1, seen_at=local_noon))
        session.commit()
        row = session.scalars(select(InspectionRow)).one()
        assert to_inspection(row) == FAILED
        assert (row.told, row.shade, row.length_mm, row.width_mm) == ("fail", 1.01, 600.2, None)
        assert (row.seen_at, row.seen_at.tzinfo) == (NOON, UTC)


def test_a_selection_narrows_by_each_field_and_leaves_out_the_slate_in_hand(engine):
    differences = [
        {},
        {"lot": "7"},
        {"told": "uninspected"},
        {"station": "b"},
        {"challenge": True},
        {"finished": False},
    ]
    with Session(engine) as session:
        for number, columns in enumerate(differences):
            seen_at = NOON + timedelta(hours=number)
            session.add(to_row(PASSED, **{"station": "a", "slate_number": number, "seen_at": seen_at} | columns))

        def chosen(**fields):
            return sorted(session.scalars(select(InspectionRow.slate_number).where(Selection(**fields).where())))

        assert chosen() == [0, 1, 2, 3, 4]
        assert chosen(lot="7") == [1]
        assert chosen(verdict="uninspected") == [2]
        assert chosen(station="b") == [3]
        assert chosen(challenge=True) == [4]
        assert chosen(start=NOON + timedelta(hours=1), end=NOON + timedelta(hours=3)) == [1, 2]


@pytest.mark.parametrize(
    "fields", [{}, {"lot": "7"}, {"verdict": "fail"}, {"start": NOON, "station": "a"}, {"challenge": True}]
)
def test_a_page_of_history_comes_from_an_index_with_no_sorting(tmp_path, fields):
    engine = open_station(tmp_path, create=True)
    query = select(InspectionRow).where(Selection(**fields).where()).order_by(InspectionRow.seen_at.desc()).limit(50)
    with engine.connect() as connection:
        sql = query.compile(engine, compile_kwargs={"literal_binds": True})
        (step,) = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}")
    engine.dispose()
    assert "USING INDEX" in step.detail


def test_readers_cannot_write(tmp_path, plant_url):
    open_station(tmp_path, create=True).dispose()
    open_plant(plant_url, create=True).dispose()
    for engine in (read_station(tmp_path), open_plant(plant_url)):
        with engine.connect() as connection, pytest.raises(DBAPIError, match=r"read-?only"):
            connection.execute(text("DELETE FROM inspections"))
        engine.dispose()


def test_a_missing_damaged_or_newer_database_is_named(tmp_path):
    with pytest.raises(UserError, match=r"has no slatecheck\.db"):
        read_station(tmp_path)
    open_station(tmp_path, create=True).dispose()
    with closing(sqlite3.connect(tmp_path / DATABASE_FILE)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UserError, match="newer slatecheck"):
        open_station(tmp_path, create=True)
    (tmp_path / DATABASE_FILE).write_text("not a database" * 100)
    with pytest.raises(UserError, match="not a database"):
        read_station(tmp_path)


@pytest.mark.parametrize(
    "address", ["postgresql://me:hunter2@127.0.0.1/x", "postgresql://127.0.0.1/x?password=hunter2", "me:hunter2"]
)
def test_a_password_in_the_address_is_refused_and_not_repeated(address):
    with pytest.raises(UserError, match="address") as raised:
        open_plant(address)
    assert "hunter2" not in str(raised.value)
