"""What must hold with any producer: run on ours, and on the one that somebody else wrote for the genicam wheel."""

import os
import signal
import threading
import time

import numpy as np
import psutil
import pytest

from acquisition.errors import AcquisitionError
from acquisition.genicam.discovery import list_cameras
from acquisition.genicam.settings import CameraSettings
from acquisition.genicam.source import GenicamSource
from tests.acquisition.genicam.fake_camera import FakeCamera
from tests.acquisition.genicam.reading import VIKY, next_frame, noise, opened

FEATURES = (("Width", 160), ("Height", 120))


@pytest.fixture(scope="module", params=["ours", "viky"])
def settings(request, producer, tmp_path_factory):
    """A free-running camera whose picture keeps changing."""
    if request.param == "viky":
        yield CameraSettings(cti=VIKY, serial="1", pixel_format="Mono8", features=FEATURES)
        return
    camera = FakeCamera(producer, tmp_path_factory.mktemp("camera"), width=400, height=400, pixel_format="RGBa8")
    done = threading.Event()

    def run():
        while not done.wait(0.02):
            if camera.streaming:
                colour = (3,) if camera.feature("PixelFormat") == "RGBa8" else ()
                picture = noise(camera.next_id, (camera.feature("Height"), camera.feature("Width"), *colour))
                if len(colour) == (camera.feature("PixelFormat") == "RGBa8"):
                    camera.send(picture)

    thread = threading.Thread(target=run)
    thread.start()
    yield camera.settings(pixel_format="Mono8", features=FEATURES)
    done.set()
    thread.join()


def test_is_listed(settings):
    (device,) = [device for device in list_cameras(settings.cti) if device.serial == settings.serial]
    assert device.vendor and device.model and device.available
    assert device.cti == str(settings.cti)


def test_frames_come_in_order_and_may_be_kept(settings):
    before_s = time.monotonic()
    with opened(settings) as source:
        first = next_frame(source)
        kept = first.image.pixels.copy()
        frames = [first, *(next_frame(source) for _ in range(5))]
        pid = source.pid
    assert {(f.image.pixels.shape, f.image.bits, f.image.faults, f.lost_before) for f in frames} == {
        ((120, 160), 8, (), 0)
    }
    times_s = [before_s, *(frame.received_s for frame in frames), time.monotonic()]
    assert times_s == sorted(times_s)
    assert np.array_equal(first.image.pixels, kept)
    assert not np.array_equal(frames[-1].image.pixels, kept)
    assert not psutil.pid_exists(pid)
    source.close()
    with pytest.raises(AcquisitionError, match="not open"):
        source.read(0)


def test_a_change_of_format_outlives_the_camera_process(settings):
    with opened(settings) as source:
        source.configure([("PixelFormat", "RGBa8"), ("Width", 200)])
        changed = next_frame(source, lambda frame: frame.image.pixels.shape == (120, 200, 3))
        assert changed.lost_before >= 1
        os.kill(source.pid, signal.SIGKILL)
        after = next_frame(source, lambda frame: frame.lost_before)
        assert (after.image.pixels.shape, source.restarts) == ((120, 200, 3), 1)


def test_a_refused_feature_is_named_and_the_stream_goes_on(settings):
    refused = {
        ("Widht", 100): "no feature Widht; did you mean Width",
        ("Width", "wide"): "Width takes a whole number",
        ("Width", 10**6): "Width is 1000000, but must be from",
        ("PixelFormat", "Mono9"): "'Mono9' is not offered; it has .*Mono8",
        ("PayloadSize", 1): "PayloadSize cannot be set",
        ("Root", 1): "Root is not a feature that takes a value",
    }
    with opened(settings) as source:
        for feature, message in refused.items():
            with pytest.raises(AcquisitionError, match=f"camera {settings.serial}: .*{message}"):
                source.configure([("Height", 100), feature])
        now_s = time.monotonic()
        assert next_frame(source, lambda frame: frame.received_s > now_s).image.pixels.shape == (120, 160)
        assert source.restarts == 0


def test_a_wrong_serial_names_the_right_ones(settings):
    with pytest.raises(AcquisitionError, match=f"no camera has the serial 77; there is .*{settings.serial}"):
        GenicamSource(settings.model_copy(update={"serial": "77"})).open()
