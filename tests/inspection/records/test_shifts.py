from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspection.errors import UserError
from inspection.records.shifts import Shifts
from inspection.toml_files import validate

DUBLIN = Shifts(time_zone="Europe/Dublin")


def test_the_small_hours_belong_to_the_night_shift_of_the_day_before():
    shift = DUBLIN.at(datetime(2026, 7, 2, 3, tzinfo=UTC))
    assert (shift.name, shift.day, shift.start) == ("night", date(2026, 7, 1), datetime(2026, 7, 1, 21, tzinfo=UTC))


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 3, 28), 7), (date(2026, 10, 24), 9), (date(2026, 6, 1), 8)])
def test_a_night_is_shorter_or_longer_when_the_clocks_change(day, hours):
    shift = DUBLIN.named("night", day)
    assert shift.end - shift.start == timedelta(hours=hours)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.datetimes(datetime(2026, 1, 1), datetime(2027, 1, 1), timezones=st.just(UTC)))  # noqa: DTZ001
def test_every_moment_is_in_one_shift(moment):
    shift = DUBLIN.at(moment)
    assert shift.start <= moment < shift.end
    assert DUBLIN.between(shift.start, shift.end) == [shift]


def test_wrong_names_are_explained():
    with pytest.raises(UserError, match="the plant has early, late, night"):
        DUBLIN.named("day", date(2026, 1, 1))
    with pytest.raises(UserError, match="'Dublin' is not a time zone"):
        validate({"time_zone": "Dublin"}, Shifts, "line.toml")
    with pytest.raises(UserError, match="as a local time"):
        validate({"starts": {"day": 6}}, Shifts, "line.toml")
