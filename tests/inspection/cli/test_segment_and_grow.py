import numpy as np
import pytest

from acquisition.files import read_image, write_image
from acquisition.image import Image
from inspection.cli.main import main
from tests.inspection.vision.ctex.pictures import dice, with_noise

SQUARE = np.pad(np.ones((40, 40), bool), ((20, 36), (30, 58)))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    picture = with_noise(np.random.default_rng(0), np.where(SQUARE[..., None], (200, 80, 60), (60, 90, 120)), 4)
    write_image("a.png", Image(picture))

    def command(line):
        monkeypatch.setattr("sys.argv", ["slatecheck", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().err

    return command


def test_segment_writes_labels_and_stages(run, tmp_path):
    assert run("segment a.png --out new/out --regions 2 --colour em --stages") == (0, "")
    assert dice(read_image("new/out/a_labels.png").pixels == 1, SQUARE) > 0.98
    assert len(list(tmp_path.glob("new/out/a_[1-7]_*.png"))) == 7


def test_segment_goes_on_after_an_unreadable_picture(run, tmp_path):
    (tmp_path / "bad.png").write_bytes((tmp_path / "a.png").read_bytes()[:200])
    status, message = run("segment bad.png a.png --out out")
    assert status == 2 and "bad.png" in message and message.count("\n") == 1
    assert (tmp_path / "out/a_labels.png").exists()


@pytest.mark.parametrize("options", ["--box 40,30,16,16", "--box 22,12,56,56 --around"])
def test_grow_writes_a_mask(run, options):
    assert run(f"grow a.png {options} --out masks/a.png") == (0, "")
    assert dice(read_image("masks/a.png").pixels == 255, SQUARE) > 0.97


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("segment a.png a.tif --out out", "both be written"),
        ("segment a.png a_labels.png --out .", "would overwrite"),
        ("segment a.png --out a.tif", "must be a folder"),
        ("segment a.png --out out --regions 250", "a.png: cannot make 250 regions"),
        ("grow a.png --box 1,2,3 --out m.png", "four whole numbers"),
        ("grow a.png --box 120,2,30,30 --out m.png", "outside the picture"),
        ("grow a.png --box 1,2,30,30 --out a.png", "would overwrite"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(run, tmp_path, line, cause):
    for name in ("a.tif", "a_labels.png"):
        write_image(name, read_image("a.png"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, message = run(line)
    assert status == 2 and cause in message and message.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
