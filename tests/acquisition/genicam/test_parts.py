"""The parts that need no camera."""

import os
from collections import deque

import numpy as np
import pytest
from harvesters.util.pfnc import Dictionary
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.errors import AcquisitionError
from acquisition.genicam.formats import PixelFormat
from acquisition.genicam.frame_ids import LossCounter
from acquisition.genicam.pool import FramePool
from acquisition.genicam.settings import CameraSettings
from acquisition.genicam.unpack import unpack
from inspection.errors import UserError
from inspection.toml_files import validate
from tests.acquisition.genicam.reading import noise
from tests.acquisition.genicam.wire import to_wire

seeded = settings(derandomize=True, deadline=None, max_examples=60)


@pytest.mark.parametrize(
    ("name", "data", "samples"),
    [
        ("Mono12p", [0x23, 0x61, 0x45], [0x123, 0x456]),
        ("Mono12Packed", [0x12, 0x63, 0x45], [0x123, 0x456]),
        ("Mono10Packed", [0xFF, 0x21, 0x01], [0x3FD, 0x006]),
        ("Mono10p", [0x01, 0x08, 0x30, 0xC0, 0xFF], [1, 2, 3, 0x3FF]),
        ("Mono16", [0x34, 0x12], [0x1234]),
        ("BGRA8Packed", [1, 2, 3, 4], [[3, 2, 1]]),
    ],
)
def test_bytes_written_out(name, data, samples):
    assert unpack(np.array([data], np.uint8), PixelFormat.named(name)).pixels.tolist() == [samples]


@pytest.mark.parametrize("name", ["Mono10p", "Mono12p", "Mono12Packed"])
def test_unpacking_agrees_with_harvesters(name):
    rows = noise(shape=(4, 60))
    theirs = Dictionary.get_proxy(name).expand(rows.ravel())
    assert np.array_equal(unpack(rows, PixelFormat.named(name)).pixels.ravel(), theirs)


@seeded
@given(
    st.sampled_from(["Mono8", "Mono14p", "Mono16", "RGB8", "RGB10p", "BGR12p"]), st.integers(1, 5), st.integers(1, 9)
)
def test_any_shape_comes_back_in_memory_of_its_own(name, rows, groups):
    pixel_format = PixelFormat.named(name)
    pixels = noise(rows, (rows, 4 * groups, 3)[: 2 if name.startswith("Mono") else 3], pixel_format.bits)
    data = to_wire(pixels, name)
    image = unpack(data, pixel_format)
    assert data.shape[1] == pixel_format.row_bytes(4 * groups)
    assert np.array_equal(image.pixels, pixels)
    assert not np.shares_memory(image.pixels, data)


def test_a_bayer_strips_first_row_is_its_own():
    pixels = np.full((8, 8, 3), 100, np.uint8)
    pixels[0, 4] = 0
    assert unpack(to_wire(pixels, "BayerRG8"), PixelFormat.named("BayerRG8")).pixels[0, 4, 0] == 0


def test_samples_beyond_the_depth_are_a_fault():
    assert unpack(np.array([[0, 0x10]], np.uint8), PixelFormat.named("Mono12")).faults


@pytest.mark.parametrize("name", ["Mono8s", "Mono4p", "Mono16Packed", "RGB8_Planar", "RGB10p32", "mono8", ""])
def test_other_formats_are_refused(name):
    with pytest.raises(AcquisitionError, match="not supported"):
        PixelFormat.named(name)


@seeded
@given(st.sampled_from([16, 32, 64]), st.integers(0, 20), st.lists(st.sampled_from(["ok", "lost", "spoilt"])))
def test_every_frame_is_accounted_for_across_a_wrap(bits, before_wrap, fates):
    counter, top = LossCounter(), 2**bits - 1
    lost = 0
    for step, fate in enumerate(["ok", *fates, "ok"]):
        if fate == "ok":
            lost += counter.lost_before((top - before_wrap + step - 1) % top + 1)
        elif fate == "spoilt":
            counter.skip()
    assert lost == fates.count("lost")


@pytest.mark.parametrize(
    ("ids", "losses"),
    [
        ([65535, 0, 1], [0, 0, 0]),
        ([0, 65535, 1], [0, 65534, 1]),  # This counter uses 0, so skipping it is a loss.
        ([500, 1], [0, 1]),
        ([7, 7], [0, 1]),
        ([0, 0, 0], [0, 0, 0]),
    ],
)
def test_odd_counters(ids, losses):
    counter = LossCounter()
    assert [counter.lost_before(frame_id) for frame_id in ids] == losses


def test_with_no_ids_the_drivers_overruns_count():
    counter = LossCounter(overruns=2)
    assert [counter.lost_before(None, overruns) for overruns in (2, 5, 5)] == [0, 3, 0]


@seeded
@given(st.lists(st.integers(-400, 400), max_size=60))
def test_the_pool_never_overwrites_an_unread_frame(steps):
    descriptor = FramePool.create(1000)
    writer, reader = FramePool(descriptor), FramePool(descriptor)
    os.close(descriptor)
    unread = deque()
    for number, size in enumerate(steps):
        if size > 0:
            offset = writer.store(np.full((1, size), number, np.uint8))
            assert offset is not None or unread
            if offset is not None:
                unread.append((offset, size, number))
        elif unread:
            unread.popleft()
            reader.release()
        assert all((reader.view(offset, 1, size) == value).all() for offset, size, value in unread)


def test_settings_keep_each_values_type_and_take_a_serial_without_quotes():
    features = [["ReverseX", True], ["Width", 1], ["Gain", 1.0], ["LineSource", "1"]]
    camera = validate({"serial": 2291, "features": features}, CameraSettings, "line.toml")
    assert camera.serial == "2291"
    assert [type(value) for _, value in camera.features] == [bool, int, float, str]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"serial": " "}, "serial: is empty"),
        ({"pixel_format": "YUV422_8"}, "pixel_format: .* is not supported"),
        ({"features": {"Gain": 1}}, "features: must be a list of pairs"),
        ({"features": ["Gain", 1]}, "features: 'Gain' is not a feature and its value"),
        ({"features": [["Gain", float("nan")]]}, "is not a feature and its value"),
    ],
)
def test_wrong_settings_are_named(values, message):
    with pytest.raises(UserError, match=message):
        validate(values, CameraSettings, "line.toml")
