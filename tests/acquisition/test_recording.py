import itertools

import numpy as np
import pytest

from acquisition.errors import AcquisitionError
from acquisition.image import Image
from acquisition.recording import Recording

WHOLE = Image(np.zeros((4, 4), np.uint8), 8)


def recording(folder):
    return Recording(folder, "frame", ".png", lambda _: None)


def test_an_earlier_recording_is_never_overwritten(tmp_path):
    for name in ("frame_000001.png", "frame_000007.tiff"):
        (tmp_path / name).write_text("earlier")
    recording(tmp_path).take(itertools.repeat(WHOLE), 2)
    assert [path.stem[-2:] for path in sorted(tmp_path.iterdir())] == ["01", "07", "08", "09"]
    assert (tmp_path / "frame_000001.png").read_text() == "earlier"


def test_two_recordings_cannot_share_a_folder(tmp_path):
    def images():
        with pytest.raises(AcquisitionError, match="another recording"):
            recording(tmp_path).take([WHOLE], 1)
        yield WHOLE

    recording(tmp_path).take(images(), 1)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_camera_that_sends_only_faults_ends_the_recording(tmp_path):
    with pytest.raises(AcquisitionError, match="in a row were faulty: torn"):
        recording(tmp_path).take(itertools.repeat(Image(WHOLE.pixels, 8, ("torn",))), 1)
    assert not list(tmp_path.iterdir())
