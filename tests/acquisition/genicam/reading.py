"""Small helpers for tests that read from a camera."""

import importlib.util
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from acquisition.errors import AcquisitionError
from acquisition.genicam.source import GenicamSource

VIKY = Path(importlib.util.find_spec("genicam").origin).with_name("viky.cti")


@contextmanager
def opened(settings, **options):
    source = GenicamSource(settings, **options)
    source.open()
    try:
        yield source
    finally:
        source.close()


def next_frame(source, condition=lambda _: True):
    """Read until a frame meets the condition, through any outage."""
    deadline_s = time.monotonic() + 60
    while time.monotonic() < deadline_s:
        with suppress(AcquisitionError):
            if (frame := source.read(0.05)) and condition(frame):
                return frame
    raise AssertionError("no such frame came")


def loss_of(source):
    """Read until the source says that it is lost, and return why."""
    deadline_s = time.monotonic() + 60
    while time.monotonic() < deadline_s:
        try:
            source.read(0.005)
        except AcquisitionError as error:
            return str(error)
    raise AssertionError("the source was never lost")


def noise(seed=0, shape=(16, 64), bits=8):
    return np.random.default_rng(seed).integers(0, 2**bits, shape, np.uint8 if bits == 8 else np.uint16)
