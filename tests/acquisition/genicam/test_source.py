"""Faults that only our own producer can inject."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from acquisition.errors import AcquisitionError
from acquisition.genicam.discovery import list_cameras
from acquisition.genicam.settings import CameraSettings
from acquisition.genicam.source import GenicamSource
from tests.acquisition.genicam.fake_camera import QUERIES, FakeCamera, wait_until
from tests.acquisition.genicam.reading import VIKY, loss_of, next_frame, noise, opened


@pytest.fixture(scope="module")
def shared(producer, tmp_path_factory):
    camera = FakeCamera(producer, tmp_path_factory.mktemp("camera"), width=64, height=16)
    with opened(camera.settings(hang_s=60)) as source:
        yield camera, source


@pytest.fixture
def rig(shared):
    """A camera that is open, with nothing unread. Opening one takes longer than most of these tests."""
    camera, source = shared
    camera.refuse()
    source.configure([("PixelFormat", "Mono8"), ("Gain", 0), ("ExposureTime", 100)])
    exchange(camera, source, noise())
    return camera, source


def exchange(camera, source, pixels, **faults):
    assert camera.send(pixels, **faults)
    return next_frame(source)


def test_an_idle_camera_is_not_lost_and_a_timeout_of_zero_returns(rig):
    _, source = rig
    assert source.read(0) is None
    assert source.read(0.5) is None


def test_a_burst_arrives_whole_and_in_order(rig):
    camera, source = rig
    for seed in range(300):
        camera.send(noise(seed))
    for seed in range(300):
        frame = next_frame(source)
        assert frame.lost_before == 0
        assert np.array_equal(frame.image.pixels, noise(seed))
        assert frame.camera_s <= frame.received_s


def test_the_driver_has_more_than_three_buffers(rig):
    camera, source = rig
    os.kill(source.pid, signal.SIGSTOP)
    for seed in range(30):
        camera.send(noise(seed), wait=False)
    os.kill(source.pid, signal.SIGCONT)
    assert [next_frame(source).lost_before for _ in range(30)] == [0] * 30


@pytest.mark.parametrize(
    ("name", "bits"),
    [
        *((f"Mono{bits}", bits) for bits in (10, 12, 14, 16)),
        *((f"Mono{bits}{packing}", bits) for bits in (10, 12) for packing in ("p", "Packed")),
        *((name, 8) for name in ("RGB8", "BGR8", "RGBa8", "BGRa8")),
        ("RGB12", 12),
    ],
)
def test_pixels_arrive_exactly_through_padding_and_offset(rig, name, bits):
    camera, source = rig
    source.configure([("PixelFormat", name)])
    pixels = noise(1, (16, 64) if name.startswith("Mono") else (16, 64, 3), bits)
    image = exchange(camera, source, pixels, padding=7, offset=33).image
    assert (image.bits, image.faults, image.pixels.dtype) == (bits, (), pixels.dtype)
    assert np.array_equal(image.pixels, pixels)


@pytest.mark.parametrize("name", ["BayerRG8", "BayerGR8", "BayerGB8", "BayerBG8", "BayerRG12p"])
def test_bayer_keeps_red_red(rig, name):
    camera, source = rig
    source.configure([("PixelFormat", name)])
    pixels = np.full((16, 64, 3), (200, 100, 20), np.uint16)
    assert np.array_equal(exchange(camera, source, pixels).image.pixels, pixels)


def test_lost_and_incomplete_frames_are_each_counted_once(rig):
    camera, source = rig
    camera.lose(3)
    assert exchange(camera, source, noise()).lost_before == 3
    spoilt = exchange(camera, source, noise(), incomplete=True)
    assert (spoilt.image.faults, spoilt.image.pixels.shape) == (("the frame arrived incomplete",), (16, 64))
    after = exchange(camera, source, noise())
    assert (after.lost_before, after.image.faults) == (0, ())


@pytest.mark.parametrize("lost", [0, 2])
def test_a_wrap_of_the_frame_id_is_no_loss_and_hides_none(rig, lost):
    camera, source = rig
    camera.id_bits, camera.next_id = 16, 65535
    exchange(camera, source, noise())
    camera.lose(lost)
    assert exchange(camera, source, noise()).lost_before == lost


def test_a_short_frame_has_no_stale_rows(rig):
    camera, source = rig
    assert np.array_equal(exchange(camera, source, noise(5)[:6]).image.pixels, noise(5)[:6])
    camera.refuse("delivered_image_height")
    assert exchange(camera, source, noise(5)[:6]).image.faults


def test_a_producer_that_answers_no_buffer_query_still_works(rig):
    camera, source = rig
    camera.refuse(*QUERIES)
    frame = exchange(camera, source, noise(2))
    assert (frame.camera_s, frame.lost_before) == (None, 0)
    assert np.array_equal(frame.image.pixels, noise(2))


def test_features_are_set_in_order_without_losing_a_frame(rig):
    camera, source = rig
    source.configure(
        [
            *(("TriggerSelector", "LineStart"), ("TriggerMode", "On")),
            *(("TriggerSelector", "FrameStart"), ("TriggerMode", "Off")),
            *(("ExposureTime", 80.3), ("ReverseX", True), ("Gain", 3), ("GainReset", True), ("Width", 64.0)),
        ]
    )
    assert [camera.feature("TriggerMode", selector) for selector in (0, 1)] == ["Off", "On"]
    assert [camera.feature(name) for name in ("ExposureTime", "ReverseX", "Gain")] == [80, 1, 0]
    assert exchange(camera, source, noise()).lost_before == 0


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        (("Gain", 30), "Gain was set to 30 but reads back 24"),
        (("PixelFormat", "YUV422_8"), '"YUV422_8" is not supported'),
        (("GainReset", 1), "is a command"),
        (("ReverseX", "On"), "takes true or false"),
    ],
)
def test_a_refused_change_is_undone(rig, feature, message):
    camera, source = rig
    with pytest.raises(AcquisitionError, match=message):
        source.configure([("ExposureTime", 500), feature])
    assert [camera.feature(name) for name in ("ExposureTime", "Gain", "PixelFormat")] == [100, 0, "Mono8"]
    assert np.array_equal(exchange(camera, source, noise()).image.pixels, noise())


def test_frames_exposed_during_a_change_are_received_before_it_returns(rig):
    camera, source = rig
    returned_s = []
    change = threading.Thread(target=lambda: (source.configure([("Gain", 2)]), returned_s.append(time.monotonic())))
    camera.send_during_write(change.start, [noise()] * 100)
    change.join()
    assert max(next_frame(source).received_s for _ in range(100)) < returned_s[0]


def test_signals_meant_for_the_parent_do_not_close_the_camera(rig):
    camera, source = rig
    for number in (signal.SIGINT, signal.SIGTERM):
        os.kill(source.pid, number)
    source.configure([("Gain", 1)])
    assert (exchange(camera, source, noise()).lost_before, source.restarts) == (0, 0)


def test_a_camera_in_use_says_so(rig):
    with pytest.raises(AcquisitionError, match="camera 2291 cannot be opened; close any other program"):
        GenicamSource(rig[0].settings()).open()


def test_a_slow_reader_loses_whole_frames_and_is_told_how_many(fake_camera):
    camera = fake_camera(1000, 100)
    with opened(camera.settings(buffer_mb=1)) as source:
        for number in range(60):  # Far more than the pool, the driver and the FIFO hold together.
            camera.send(np.full((100, 1000), number, np.uint8))
        numbers = [-1]
        while numbers[-1] < 60:
            if frame := source.read(0.1):
                numbers.append(numbers[-1] + 1 + frame.lost_before)
                assert (frame.image.pixels == numbers[-1]).all()
            else:
                camera.send(np.full((100, 1000), camera.next_id - 1, np.uint8))
    assert 5 < len(numbers) < 50


def test_frames_that_lay_long_in_the_driver_are_lost_and_not_given_as_new(fake_camera):
    """Their slate has moved on, and its pass would be read as that of the slate which is under the camera now."""
    camera = fake_camera(64, 16)

    def then_a_hold_up():
        yield from (noise(1), noise(1))
        time.sleep(0.4)

    with opened(camera.settings(hang_s=60), stale_s=0.3) as source:
        writing = threading.Thread(target=source.configure, args=([("ExposureTime", 50)],))
        camera.send_during_write(writing.start, then_a_hold_up())
        writing.join()
        while (frame := source.read(0.2)) is None:
            camera.send(noise(2))
        assert frame.lost_before >= 2
        assert np.array_equal(frame.image.pixels, noise(2))


def test_unplugged_and_back_with_every_feature_set_again(fake_camera):
    camera = fake_camera()
    with opened(camera.settings(features=[("ExposureTime", 250), ("Gain", 1)])) as source:
        source.configure([("Gain", 6)])
        camera.unplug()
        assert "camera 2291: it does not answer" in loss_of(source)
        with pytest.raises(AcquisitionError):
            source.configure([("Gain", 9)])
        wait_until(lambda: "no camera was found" in loss_of(source))
        camera.replug()
        camera.wait_streaming()
        assert exchange(camera, source, noise()).lost_before == 1
        assert [camera.feature(name) for name in ("ExposureTime", "Gain", "AcquisitionMode")] == [250, 6, "Continuous"]


def test_a_hung_driver_is_killed_and_replaced(fake_camera):
    camera = fake_camera()
    with opened(camera.settings(hang_s=1)) as source:
        pid = source.pid
        camera.hang()
        assert "hung for 1 s" in loss_of(source)
        camera.wait_streaming()
        assert exchange(camera, source, noise()).lost_before == 1
        assert not psutil.pid_exists(pid)


def test_a_wall_clock_that_runs_back_is_not_a_hang(fake_camera, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import time; time.time = lambda: 2e9 - time.monotonic()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    camera = fake_camera()
    with opened(camera.settings(hang_s=20)) as source:
        source.configure([("Gain", 1)])
        source.configure([("Gain", 2)])  # Answered only if a wait for a frame has timed out in between.
        assert source.restarts == 0


PARENT = """
import signal, sys, warnings
from acquisition.genicam.settings import CameraSettings
from acquisition.genicam.source import GenicamSource
before = signal.getsignal(signal.SIGINT), list(warnings.filters)
source = GenicamSource(CameraSettings(cti=sys.argv[1], hang_s=600))
source.open()
assert before == (signal.getsignal(signal.SIGINT), warnings.filters) and "harvesters" not in sys.modules
print(source.pid, flush=True)
sys.stdin.read()
"""


def test_even_a_hung_process_dies_with_its_parent_and_leaves_no_memory(fake_camera):
    camera = fake_camera()
    command = [sys.executable, "-c", PARENT, camera.cti]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        maps = Path(f"/proc/{child.pid}/maps").read_text()
        camera.hang()
        switches = []
        wait_until(lambda: switches.append(child.num_ctx_switches()) or switches[-20:] == switches[-1:] * 20)
        parent.kill()

    def is_gone():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(is_gone)
    assert "memfd:slatecheck-frames (deleted)" in maps
    assert "/dev/shm" not in maps


@pytest.mark.parametrize(
    ("camera_has", "settings", "message"),
    [
        ({"pixel_format": "YUV422_8"}, {}, '"YUV422_8" is not supported'),
        ({"width": 63}, {"pixel_format": "Mono12p"}, "multiple of 2, not 63"),
        ({"width": 2048, "height": 2048}, {"buffer_mb": 1}, "raise buffer_mb"),
    ],
)
def test_what_cannot_be_delivered_is_refused_when_opening(fake_camera, camera_has, settings, message):
    camera = fake_camera(**camera_has)
    source = GenicamSource(camera.settings(**settings))
    with pytest.raises(AcquisitionError, match=message):
        source.open()
    assert (source.pid, camera.streaming) == (None, False)


def test_with_several_cameras_none_is_guessed():
    with pytest.raises(AcquisitionError, match="choose one by its serial: 0, 1, 2"):
        GenicamSource(CameraSettings(cti=VIKY)).open()


def test_the_search_path_is_scanned(fake_camera, monkeypatch, tmp_path):
    folders = [fake_camera().cti.parent, tmp_path / "missing", "", VIKY.parent]
    monkeypatch.setenv("GENICAM_GENTL64_PATH", os.pathsep.join(map(str, folders)))
    assert [device.serial for device in list_cameras()] == ["2291", "0", "1", "2"]
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(tmp_path))
    with pytest.raises(AcquisitionError, match="GENICAM_GENTL64_PATH leads to none"):
        list_cameras()


def test_a_wrong_producer_is_an_error_and_not_an_empty_list(producer, tmp_path):
    with pytest.raises(AcquisitionError, match="no such file"):
        list_cameras(tmp_path / "maker.cti")
    (tmp_path / "maker.cti").write_text("not a library")
    with pytest.raises(AcquisitionError, match="not a GenTL producer"):
        list_cameras(tmp_path / "maker.cti")
    with pytest.raises(AcquisitionError, match="cannot be listed"):
        list_cameras(producer)  # With no registers beside it, it will not start.
