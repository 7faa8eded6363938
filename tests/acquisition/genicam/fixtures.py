"""Fixtures for any test that needs a camera. Import both into a conftest.py."""

import itertools

import pytest

from tests.acquisition.genicam.fake_camera import FakeCamera, build_producer


@pytest.fixture(scope="session")
def producer(tmp_path_factory):
    return build_producer(tmp_path_factory.mktemp("producer"))


@pytest.fixture
def fake_camera(producer, tmp_path):
    """Makes cameras: `fake_camera(width=..., height=..., pixel_format=...)`."""
    numbers = itertools.count()

    def make(width=64, height=16, pixel_format="Mono8"):
        folder = tmp_path / f"camera{next(numbers)}"
        return FakeCamera(producer, folder, width=width, height=height, pixel_format=pixel_format)

    return make
