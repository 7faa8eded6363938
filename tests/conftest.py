"""Fixtures that tests of every part share."""

import pytest
from hypothesis import settings

from acquisition.files import find_images
from acquisition.simulator.dataset import write_set
from acquisition.simulator.scenes import SCENES
from inspection.recipe import Setup
from inspection.teach import teach

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def small_set(tmp_path_factory):
    """A labelled set of the simulator's small product: 30 references, 12 good and 20 defective slates."""
    folder = tmp_path_factory.mktemp("small") / "set"
    write_set(folder, SCENES["small"], seed=1, references=30, good=12, defective=20)
    return folder


@pytest.fixture(scope="session")
def small_recipe(small_set, tmp_path_factory):
    """The recipe taught from `small_set`."""
    setup = Setup(mm_per_pixel=SCENES["small"].rig.mm_per_pixel)
    return teach(find_images([small_set / "train"]), tmp_path_factory.mktemp("recipes") / "small", setup).recipe
