import json

import pytest
from typer.testing import CliRunner

from inspection.cli.main import app
from inspection.reports import workers
from tests.inspection.records.postgres import postgres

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
