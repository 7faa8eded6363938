import json
import shutil

import pytest
from typer.testing import CliRunner

from grading.limits import Limits
from inspection.cli.main import app
from inspection.recipe import revise
from inspection.reports import workers
from tests.inspection.records.postgres import postgres
from tests.inspection.reports.stations import record

__all__ = ["postgres"]


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Run a command in this process, and return its JSON lines or, with `words`, what it tells a person."""
    monkeypatch.setattr(workers, "give_way", lambda: None)  # A process cannot take its priority back.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(*arguments, words=False):
        result = CliRunner().invoke(app, [*map(str, arguments), *([] if words else ["--json"])], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout if words else [json.loads(line) for line in result.stdout.splitlines()]

    return run


@pytest.fixture(scope="session")
def recipe(small_recipe, tmp_path_factory):
    """With room to spare for good slates, so that these tests count verdicts and do not depend on close ones."""
    return revise(small_recipe, tmp_path_factory.mktemp("steady") / "steady", limits=Limits(sensitivity=0.8))


@pytest.fixture(scope="session")
def _recorded_station(tmp_path_factory, recipe):
    data = tmp_path_factory.mktemp("recorded")
    record(data, recipe)
    return data


@pytest.fixture
def recorded(_recorded_station, tmp_path):
    """A copy of the data folder of a station that ran `stations.BELT`."""
    return shutil.copytree(_recorded_station, tmp_path / "data")
