import math

import pytest

from inspection.display import banner
from tests.inspection.display.browsers import chromium, tab
from tests.inspection.display.stations import hand_fed


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright is open, no other test can run an event loop."""
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def line(small_recipe, tmp_path_factory):
    with hand_fed(tmp_path_factory.mktemp("station"), small_recipe.folder) as running:
        yield running


@pytest.fixture
def visitor(browser, line, monkeypatch):
    monkeypatch.setattr(banner, "NEWS_FOR_S", math.inf)  # A slow machine may take longer than that to look.
    with tab(browser, line.url) as page:
        yield page


@pytest.fixture
def operator(browser, line):
    with tab(browser, line.url, "olive") as page:
        yield page


@pytest.fixture
def engineer(browser, line):
    with tab(browser, line.url, "erin") as page:
        yield page
