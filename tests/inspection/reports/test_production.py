import csv
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy.orm import Session

from grading.verdict import Defect, Inspection, Verdict
from inspection.errors import UserError
from inspection.records.database import open_plant, open_station
from inspection.records.models import ActivationRow, EventRow, LabelRow, StationRow
from inspection.records.selection import Selection
from inspection.records.shifts import Shifts
from inspection.reports.choosing import Records, choose
from inspection.reports.export import as_text, write_csv
from inspection.reports.production import gather, write_production_report
from inspection.reports.production_charts import control_limits
from inspection.reports.production_figures import Counts
from inspection.reports.subgroups import MOST_SUBGROUPS, subgroups
from tests.inspection.records.rows import to_row
from tests.inspection.reports.pages import HOSTILE, Page

DUBLIN = Shifts(time_zone="Europe/Dublin")
# The night shift in which the clocks go back: nine hours, from 22:00 summer time to 06:00 winter time.
NIGHT = datetime(2025, 10, 25, 21, tzinfo=UTC)
FORMULA = '=HYPERLINK("x")'


def minute(number):
    return NIGHT + timedelta(minutes=number)


def slate(number):
    """One a minute. The last of each hour fails, and so does all of the last third of the fifth hour."""
    measurements = {"shade": 1.0 + 0.02 * (-1) ** number, "length_mm": 600.0, "width_mm": 300.0}
    inspection, columns = Inspection(Verdict.PASS, 0.5, measurements=measurements), {}
    if number % 60 == 59 or 280 <= number < 300:
        worst = Defect(
            "dark spot", 1, 1, 4, 4, 1.5, 3.0, across=0.3, along=1.0, plant_kind=HOSTILE if number < 100 else None
        )
        defects = (worst, Defect("shade", 0, 0, 9, 9, None, 1.2))
        inspection = Inspection(Verdict.FAIL, 3.0, defects=defects, measurements=measurements)
        columns = {"shadow": number == 59}
    elif number == 10:
        inspection = Inspection.uninspected("a frame was lost")
    elif number == 11:
        columns = {"told": "uninspected", "told_cause": "past the deadline"}
    columns |= {"lot": FORMULA if number < 120 else HOSTILE, "challenge": number in (20, 21)}
    return to_row(inspection, station="line-1", slate_number=number + 2, seen_at=minute(number), **columns)


def fill(engine):
    slates = [slate(number) for number in range(-1, 541)]
    slates[1].labels = [LabelRow(verdict="pass", who="ann"), LabelRow(verdict="fail", note="@once", who="ann")]
    unfinished = to_row(
        Inspection.uninspected("in hand"), station="line-1", slate_number=999, finished=False, seen_at=minute(5)
    )
    event = {"station": "line-1", "code": "lamp", "message": "The lamp is dim"}
    with Session(engine) as session, session.begin():
        session.add_all([*slates, unfinished])
        session.add(StationRow(name="line-1", shifts={"time_zone": "Europe/Dublin"}))
        session.add(ActivationRow(station="line-1", revision="abc1", name="blue", who="ann", at=minute(-99)))
        session.add(EventRow(**event, category="downtime", started_at=minute(-30), ended_at=minute(10)))
        session.add(EventRow(**event, category="downtime", started_at=minute(535)))
        session.add(EventRow(**event, category="fault", started_at=minute(535)))
        session.add(EventRow(**event | {"station": "line-2"}, category="downtime", started_at=minute(0)))
    engine.dispose()


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    data = tmp_path_factory.mktemp("station")
    fill(open_station(data, create=True))
    return Records(data)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def records(request, station):
    if request.param == "sqlite":
        return station
    address = request.getfixturevalue("postgres").new_database()
    fill(open_plant(address, create=True))
    return Records(address)


def test_a_shift_through_the_change_of_clocks(records):
    with records.snapshot() as connection:
        production = gather(connection, choose(records, shift="night", day="2025-10-25"), DUBLIN)
    assert production.counts == Counts(seen=538, failed=28, uninspected=2)
    assert production.challenge == Counts(seen=2)
    assert production.unit == "hour"
    assert [group.counts.seen for group in production.subgroups] == [58] + [60] * 8
    assert production.subgroups[1].trends["shade"] == pytest.approx((1, 0.02))
    shares, centre, _, upper = control_limits(production.subgroups)
    assert centre == pytest.approx(28 / 536)
    assert (shares > upper).nonzero()[0].tolist() == [4]
    assert production.kinds == {"dark spot": 27, HOSTILE: 1}
    assert production.places[3, 23] == production.places.sum() == 28
    assert production.causes == {"a frame was lost": 1, "past the deadline": 1}
    assert production.rejected_in_shadow == 1
    assert (production.downtime_s, production.availability) == (15 * 60, pytest.approx(1 - 15 / 540))
    assert [row.revision for row in production.activations] == ["abc1"]


def test_the_csv_has_local_times_the_latest_label_and_no_formula(records, tmp_path):
    assert write_csv(records, choose(records, shift="night", day="2025-10-25"), tmp_path / "slates.csv") == 540
    with (tmp_path / "slates.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [rows[at]["time"] for at in (180, 240)] == ["2025-10-26T01:00:00.000+01:00", "2025-10-26T01:00:00.000+00:00"]
    assert {(row["shift"], row["shift_day"]) for row in rows} == {("night", "2025-10-25")}
    assert (rows[0]["lot"], rows[0]["label"], rows[0]["note"]) == ("'" + FORMULA, "fail", "'@once")
    assert [rows[11][key] for key in ("verdict", "inspection_verdict", "cause")] == [
        "uninspected",
        "pass",
        "past the deadline",
    ]
    assert (rows[59]["kind"], rows[59]["plant_kind"]) == ("dark spot", HOSTILE)


@pytest.mark.parametrize(
    ("typed", "cell"), [("A-7", "A-7"), ("-1+2", "'-1+2"), (" =x", "' =x"), ("a;=x\t+y", "a;'=x\t'+y")]
)
def test_formulas_become_text(typed, cell):
    assert as_text(typed) == cell


def test_the_command_writes_a_page_in_which_names_stay_text(station, tmp_path, run):
    options = [
        "--data",
        station.source,
        "--day",
        "2025-10-26",
        "--out",
        tmp_path / "new/a.html",
        "--csv",
        tmp_path / "a.csv",
    ]
    [summary] = run("report", "production", *options)
    assert [summary[key] for key in ("seen", "passed", "failed", "uninspected", "csv_rows")] == [421, 395, 26, 0, 421]
    page = Page(tmp_path / "new/a.html")
    assert page.row(HOSTILE) == ["421", "395", "26", "0", "93.82 %"]
    assert "2025-10-26 00:00 IST to 2025-10-27 00:00 GMT (25 h 0 min" in page.text
    assert len(page.pictures) == 6


def test_a_single_uninspected_slate_still_gets_a_page(station, tmp_path):
    write_production_report(station, Selection(minute(10), minute(11)), tmp_path / "one.html")
    assert "No slate was inspected." in Page(tmp_path / "one.html").text


@pytest.mark.parametrize(("write", "name"), [(write_production_report, "a.html"), (write_csv, "a.csv")])
def test_an_empty_selection_says_so_and_writes_nothing(records, tmp_path, write, name):
    with pytest.raises(
        UserError, match=r"no slates are selected \(lot B9\); the records run from 2025-10-25 21:59 IST"
    ):
        write(records, Selection(lot="B9"), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_report_never_takes_the_place_of_the_database(station):
    with pytest.raises(UserError, match="would be overwritten"):
        write_production_report(station, Selection(), station.source / "slatecheck.db")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "01/02/2025"}, "is not a date or time"),
        ({"end": "9999-12-31"}, "is not a date or time"),
        ({"day": "Monday"}, "is not a date"),
        ({"start": "2025-10-26 01:30"}, r"clocks change.*01:30:00\+01:00 or .*01:30:00\+00:00"),
        ({"start": "2025-03-30T01:30"}, "clocks change"),
        ({"start": "2025-10-26", "end": "2025-10-25"}, "is not after"),
        ({"shift": "evening"}, "the plant has early, late, night"),
        ({"shift": "night", "start": "2025-10-26"}, "give either"),
    ],
)
def test_times_that_are_unclear_are_refused(station, options, message):
    with pytest.raises(UserError, match=message):
        choose(station, **options)


def test_times_are_on_the_plants_clock_unless_they_say_otherwise(station):
    assert choose(station, start="2025-10-25 22:00", end="2025-10-26T01:30Z") == Selection(NIGHT, minute(270))
    assert choose(Records(station.source, "Asia/Tokyo"), start="2025-10-26T06:00").start == NIGHT
    assert timedelta(0) <= datetime.now(UTC) - choose(station, shift="late").start <= timedelta(hours=26)
    with pytest.raises(UserError, match="not a time zone"):
        choose(Records(station.source, "Dublin"))


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.sampled_from(["Europe/Dublin", "Australia/Lord_Howe", "America/Santiago"]),
    st.integers(0, 366 * 86400),
    st.floats(0, 9),
    st.integers(1, 10**7),
)
def test_subgroups_cover_any_period_once(zone, offset_s, span_digits, slates):
    first = NIGHT + timedelta(seconds=offset_s)
    last = first + timedelta(seconds=10**span_digits - 1)
    _, edges = subgroups(first, last, slates, Shifts(time_zone=zone))
    assert edges == sorted(set(edges))
    assert edges[0] <= first < edges[1]
    assert edges[-2] <= last < edges[-1]
    assert len(edges) <= MOST_SUBGROUPS + 1


def test_a_short_run_is_more_than_one_dot():
    assert subgroups(NIGHT, minute(3.5), 110, Shifts()) == ("minute", [minute(step) for step in range(5)])
