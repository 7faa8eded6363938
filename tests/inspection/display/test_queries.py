import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from sqlalchemy.orm import Session

from inspection.display import queries
from inspection.line.status import Counts
from inspection.records.database import open_station
from inspection.records.models import InspectionRow
from inspection.records.selection import Selection

START = datetime(2027, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def slates():
    """Two share each second, and the clock steps back once."""
    choose = random.Random(1).choice
    return [
        InspectionRow(
            station="line-1",
            slate_number=number,
            seen_at=START + timedelta(seconds=number // 2 - (10 if number > 70 else 0)),
            verdict=choose(["pass", "pass", "fail", "uninspected"]),
            lot=f"L{number // 50}",
            challenge=number % 10 == 0,
            finished=number < 120,
        )
        for number in range(1, 121)
    ]


@pytest.fixture(scope="module")
def session(slates, tmp_path_factory):
    engine = open_station(tmp_path_factory.mktemp("data"), create=True)
    with Session(engine) as opened:
        opened.add_all(slates)
        opened.commit()
        yield opened
    engine.dispose()


@pytest.mark.parametrize("lot", [None, "L1", "none such"])
@pytest.mark.parametrize("verdict", [None, "pass", "fail"])
def test_paging_meets_every_slate_once_in_both_directions(session, slates, lot, verdict):
    selection = Selection(lot=lot, verdict=verdict)
    pages = [queries.history(session, selection, size=7)]
    while pages[-1].older:
        pages.append(queries.history(session, selection, before=pages[-1].slates[-1].slate_number, size=7))
    chosen = [
        slate for slate in slates if slate.finished and lot in (None, slate.lot) and verdict in (None, slate.told)
    ]
    chosen.sort(key=lambda slate: (slate.seen_at, slate.slate_number), reverse=True)
    assert [slate for page in pages for slate in page.slates] == chosen
    for newer, page in pairwise(pages):
        assert queries.history(session, selection, after=page.slates[0].slate_number, size=7) == newer


def test_counts_leave_out_challenge_runs_and_the_slate_in_hand(session, slates):
    told = [slate.told for slate in slates if slate.finished and not slate.challenge]
    counts = queries.production_counts(session, START, START + timedelta(hours=1))
    assert counts == Counts(told.count("pass"), told.count("fail"), told.count("uninspected"))


def test_the_rate_is_the_belts_pace_and_falls_to_nothing(session):
    assert queries.slates_per_minute(session, START + timedelta(seconds=20)) == 120
    assert queries.slates_per_minute(session, START + timedelta(seconds=70)) == 0


def test_recent_lots_come_newest_first(session):
    assert queries.recent_lots(session) == ["L2", "L1", "L0"]
