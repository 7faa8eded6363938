"""`cameras` and `record`, run as a user runs them."""

import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from acquisition.files import find_images, read_image
from acquisition.simulator.conveyor import Conveyor, Load
from acquisition.simulator.scenes import SCENES
from inspection.recipe import Setup
from inspection.teach import teach
from tests.acquisition.genicam.reading import VIKY, noise


def start(*arguments):
    command = [sys.executable, "-m", "inspection.cli", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    out, errors = process.communicate()
    return process.returncode, out, errors


def test_cameras_prints_a_line_a_device_and_nothing_else():
    status, out, errors = finish(start("cameras", "--cti", VIKY, "--json"))
    assert (status, errors) == (0, "")
    assert [json.loads(line)["serial"] for line in out.splitlines()] == ["0", "1", "2"]


def test_record_takes_the_first_camera_and_features(tmp_path):
    options = ["--feature", "Width=120", "--feature", "ComponentSelector=Intensity", "--format", "tiff"]
    status, _, errors = finish(start("record", tmp_path / "new", "--cti", VIKY, "--frames", 2, *options))
    assert (status, "0 is used" in errors) == (0, True)
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == ["frame_000001.tiff", "frame_000002.tiff"]
    assert read_image(tmp_path / "new/frame_000002.tiff").pixels.shape[:2] == (400, 120)


def test_record_keeps_whole_frames_exactly_and_reports_the_rest(fake_camera, tmp_path):
    camera, out_dir = fake_camera(), tmp_path / "out"
    options = ["--cti", camera.cti, "--serial", camera.serial, "--pixel-format", "Mono12p"]
    process = start("record", out_dir, "--frames", 2, *options)
    camera.wait_streaming()
    camera.send(noise(0, bits=12))
    camera.send(noise(1, bits=12), incomplete=True)
    camera.lose(2)
    camera.send(noise(2, bits=12))
    status, out, errors = finish(process)
    assert (status, "--bits 12" in out) == (0, True)
    assert "incomplete" in errors and "frames lost: 2" in errors
    for path, seed in zip(sorted(out_dir.iterdir()), (0, 2), strict=True):
        assert np.array_equal(read_image(path).pixels, noise(seed, bits=12))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--serial", "2291", "--timeout", "0.1"], "no frame came in 0.1 s"),
        (["--feature", "Gain"], "NAME=VALUE"),
        (["--line", "line.toml"], "leave out the other camera options"),
    ],
)
def test_record_fails_with_one_line(fake_camera, tmp_path, options, message):
    status, out, errors = finish(start("record", tmp_path, "--cti", fake_camera().cti, "--frames", 1, *options))
    assert (status, out, errors.count("\n"), message in errors) == (2, "", 1, True)


def test_record_with_a_line_saves_each_whole_slate_ready_for_teaching(fake_camera, tmp_path):
    scene, out_dir, line = SCENES["small"], tmp_path / "good", tmp_path / "line.toml"
    conveyor = Conveyor(scene, slates=[Load(), Load(mishap="lost_frame"), *[Load()] * 9], strip_rows=64)
    conveyor.open()
    frames = []
    with suppress(EOFError):
        while True:
            frames.append(conveyor.read(1))
    camera = fake_camera(frames[0].image.pixels.shape[1], 64, "RGB8")
    line.write_text(f'station = "one"\ndata = "data"\n[camera]\ncti = "{camera.cti}"\n')
    process = start("record", out_dir, "--line", line, "--slates", 10)
    camera.wait_streaming()
    for frame in frames:
        camera.lose(frame.lost_before)
        camera.send(frame.image.pixels)
    status, out, errors = finish(process)
    assert (status, errors) == (0, "slatecheck: a slate was not saved: lines were lost\n")
    assert "Saved 10 slates" in out
    teaching = teach(find_images([out_dir]), tmp_path / "recipe", Setup(mm_per_pixel=scene.rig.mm_per_pixel))
    assert len(teaching.recipe.references) == 10
