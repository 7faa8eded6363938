import pytest

from inspection.records.database import open_station
from inspection.records.ledger import Ledger
from tests.inspection.records.postgres import plant_url, postgres

__all__ = ["plant_url", "postgres"]


@pytest.fixture
def station(tmp_path):
    engine = open_station(tmp_path, create=True)
    yield engine
    engine.dispose()


@pytest.fixture
def ledger(station):
    ledger = Ledger(station, wait_s=0.01)
    yield ledger
    ledger.close()
