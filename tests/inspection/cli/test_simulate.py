import pytest
from typer.testing import CliRunner

from acquisition.errors import AcquisitionError
from acquisition.files import find_images, read_image
from acquisition.simulator.defects import DEFECT_KINDS
from inspection.cli.main import app


def simulate(out, *options):
    counts = ["--references", "2", "--good", "1", "--defective", "10"]
    arguments = ["simulate", str(out), "--product", "small-mono", *counts, *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_it_writes_a_labelled_set_and_says_how_to_teach(tmp_path):
    assert "--mm-per-pixel 0.23x0.28 --bits 12" in simulate(tmp_path).stdout
    assert len(find_images([tmp_path / "train" / "good"])) == 2
    assert {folder.name for folder in (tmp_path / "test").iterdir()} == {"good", *DEFECT_KINDS}
    for kind in DEFECT_KINDS:
        (picture,) = find_images([tmp_path / "test" / kind])
        mask = read_image(tmp_path / "ground_truth" / kind / f"{picture.stem}_mask.png").pixels
        assert (mask.shape, mask.max()) == (read_image(picture).pixels.shape, 255)


def test_a_seed_gives_the_same_files_and_no_slate_is_used_twice(tmp_path):
    for name, seed in [("a", "1"), ("b", "1"), ("c", "2")]:
        simulate(tmp_path / name, "--seed", seed, "--defective", "0")
    a, b, c = ([path.read_bytes() for path in find_images([tmp_path / name])] for name in "abc")
    assert a == b
    assert len({*a, *c}) == 6


def test_wrong_calls_are_refused(tmp_path):
    (tmp_path / "mine.txt").touch()
    with pytest.raises(AcquisitionError, match="not an empty folder"):
        simulate(tmp_path)
    with pytest.raises(AcquisitionError, match="there are default, "):
        simulate(tmp_path / "new", "--product", "marble")
