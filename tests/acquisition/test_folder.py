import numpy as np
import pytest

from acquisition.errors import AcquisitionError
from acquisition.files import write_image
from acquisition.folder import FolderSource
from acquisition.image import Image


def opened(folder, **options):
    write_image(folder / "a.png", Image(np.full((4, 4), 900, np.uint16)))
    (folder / "b.png").write_text("not a picture")
    source = FolderSource([folder], **options)
    source.open()
    return source


def test_an_unreadable_file_is_a_frame_with_a_fault(tmp_path):
    source = opened(tmp_path, bits=10)
    good, bad = source.read(1).image, source.read(1).image
    assert (good.pixels[0, 0], good.bits, good.faults) == (900, 10, ())
    assert "b.png: not a PNG" in bad.faults[0]
    with pytest.raises(EOFError):
        source.read(1)


def test_it_can_go_round_again(tmp_path):
    source = opened(tmp_path, repeat=True)
    assert [bool(source.read(1).image.faults) for _ in range(5)] == [False, True, False, True, False]


def test_a_frame_is_not_given_early(tmp_path):
    source = opened(tmp_path, interval_s=3600)
    assert source.read(0.01)
    assert source.read(0.01) is None


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(AcquisitionError, match="holds no images"):
        FolderSource([tmp_path]).open()
