import json
import os
import shutil
import subprocess
import sys

import cv2
import pytest

from inspection import RELEASE
from inspection.cli.main import main


@pytest.fixture
def slatecheck(capsys, monkeypatch):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["slatecheck", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return call


def test_teach_then_grade(slatecheck, small_set, tmp_path):
    status, said, _ = slatecheck("teach", small_set / "train", "--out", tmp_path / "r", "--slate-mm", "90x140")
    assert status == 0
    assert "from 30 references" in said
    assert "of good slates to be rejected" in said

    status, said, _ = slatecheck("grade", tmp_path / "r", small_set / "test", "--json", "--overlays", tmp_path / "o")
    lines = [json.loads(line) for line in said.splitlines()]
    assert (status, len(lines)) == (0, 32)
    assert all(line["verdict"] == "pass" for line in lines if "/good/" in line["file"])
    found = next(line for line in lines if "no_paint" in line["file"])
    assert {"file", "verdict", "score", "cause", "ms", "defects"} <= set(found)
    assert {"kind", "x", "y", "width", "height", "area_mm2", "score"} <= set(found["defects"][0])
    overlays = sorted((tmp_path / "o").rglob("*.png"))
    assert len(overlays) == 32
    assert cv2.imread(str(overlays[0])).shape[1] == 512


def test_an_unreadable_image_is_uninspected_and_the_batch_goes_on(slatecheck, small_set, small_recipe, tmp_path):
    good = small_set / "test" / "good" / "0000.png"
    (tmp_path / "a [red].png").write_bytes(good.read_bytes()[:9000])
    shutil.copy(good, tmp_path / "b.png")
    status, said, _ = slatecheck("grade", small_recipe.folder, tmp_path)
    assert status == 1
    assert "a [red].png  the file is cut short" in said
    assert "2 images: 1 passed, 0 failed, 1 uninspected" in said


def test_teaching_notices_twelve_bits_that_were_not_declared(slatecheck, small_set, tmp_path):
    for path in sorted((small_set / "train" / "good").iterdir())[:12]:
        cv2.imwrite(str(tmp_path / path.name), cv2.imread(str(path)).astype("uint16") << 4)
    assert "teach again with --bits" in slatecheck("teach", tmp_path, "--out", tmp_path / ".a")[1]
    assert "teach again" not in slatecheck("teach", tmp_path, "--out", tmp_path / ".b", "--bits", "12")[1]


def test_the_release_is_shown(slatecheck):
    assert slatecheck("--version") == (0, f"slatecheck {RELEASE}\n", "")


def test_help_imports_nothing_slow():
    script = "import sys, inspection.cli.main; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "numba", "cv2", "pydantic", "sqlalchemy", "fastapi", "rich"} & set(imported)


def test_a_name_that_is_not_text_is_printed(slatecheck, small_set, tmp_path):
    picture = tmp_path / os.fsdecode(b"caf\xe9.png")
    shutil.copy(small_set / "test" / "good" / "0000.png", picture)
    status, said, _ = slatecheck("grow", picture, "--box", "240,340,16,16", "--out", tmp_path / "mask.png")
    assert (status, "caf\\udce9.png" in said) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("grade {tmp}/none {set}", "there is no such recipe"),
        ("grade {set} {set}", "is not a recipe"),
        ("grade {recipe} {tmp}", "there are no images"),
        ("grade {recipe} {set} --colour", "--colour"),
        ("grade {recipe}", "PATHS"),
        ("teach {set}/train --out {recipe}", "never overwritten"),
        ("teach {set}/train --out {tmp}/r --mm-per-pixel 0,23", "with a point"),
        ("teach {set}/train --out {tmp}/r --mm-per-pixel 0.00023", "give millimetres"),
        ("teach {set}/train --out {tmp}/r --slate-mm 0.3x0.6", "give millimetres"),
        ("grade {recipe} {set} --json --overlays {recipe}/limits.toml", "name a folder"),
        ("simulate {recipe}/limits.toml/set", "not a directory"),
        ("teach {set}/train --out {tmp}/r --bits 40", "--bits"),
        ("teach {set}/train --out {tmp}/r --slate-mm 300x600 --whole-frame", "cannot go with"),
        ("teach {set}/test/debris --out {tmp}/r", "too few"),
        ("recalibrate {recipe} {set}/test/debris --out {tmp}/r", "at least 5"),
    ],
)
def test_a_wrong_call_gets_one_line(slatecheck, small_set, small_recipe, tmp_path, arguments, message):
    status, said, error = slatecheck(*arguments.format(tmp=tmp_path, set=small_set, recipe=small_recipe.folder).split())
    assert (status, said) == (2, "")
    assert message.lower() in error.lower()
    assert error.count("\n") == 1
    assert list(tmp_path.iterdir()) == []
