import pytest

from tests.acquisition.genicam.fixtures import fake_camera, producer
from tests.inspection.records.postgres import plant_url, postgres

__all__ = ["fake_camera", "plant_url", "postgres", "producer"]


@pytest.fixture(scope="session")
def sound(small_recipe):
    """Good slates."""
    from tests.inspection.line.rig import sound_slates

    return sound_slates(small_recipe, 12)


@pytest.fixture(scope="session")
def flawed():
    """A slate that no recipe could pass."""
    from tests.inspection.line.rig import slate

    return slate(100, defect="no_paint", area_mm2=60)


@pytest.fixture
def make_line(tmp_path, fake_camera, small_recipe):
    """Makes a `Line` that is not yet started, and stops it afterwards."""
    from tests.inspection.line.rig import SCENE, Line

    lines = []

    def make(recipe=small_recipe, **tables):
        lines.append(Line(tmp_path, fake_camera(SCENE.rig.columns, 1024, "RGB8"), recipe, **tables))
        return lines[-1]

    yield make
    for line in lines:
        line.stop()
