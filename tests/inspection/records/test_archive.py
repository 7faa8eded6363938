import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from acquisition.errors import AcquisitionError
from acquisition.image import Image
from inspection.records.archive import decode, encode, image_path, load_image, save_image

SHAPES = st.tuples(st.integers(1, 9), st.integers(1, 9)).flatmap(lambda size: st.sampled_from([size, (*size, 3)]))
NOISE = Image(np.random.default_rng(0).integers(0, 4096, (40, 30), np.uint16), 12, ("lines were lost",))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(arrays(st.sampled_from([np.uint8, np.uint16]), SHAPES), st.sampled_from([None, 8, 12]), st.lists(st.text()))
def test_any_image_comes_back_exactly(pixels, bits, faults):
    image = decode(encode(Image(pixels[:, ::-1], bits, tuple(faults))))
    assert (image.pixels.dtype, image.bits, image.faults) == (pixels.dtype, bits, tuple(faults))
    assert np.array_equal(image.pixels, pixels[:, ::-1])


def test_an_image_is_found_by_its_slate_number(tmp_path):
    size = save_image(tmp_path, 12345, NOISE)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / "archive/000012/000012345.slate"]
    assert size == image_path(tmp_path, 12345).stat().st_size
    assert np.array_equal(load_image(tmp_path, 12345).pixels, NOISE.pixels)
    with pytest.raises(AcquisitionError, match=r"000012346\.slate: No such file"):
        load_image(tmp_path, 12346)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-20], "damaged"),
        (lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:], "damaged"),
        (lambda content: content.replace(b"[40, 30]", b"[41, 30]"), "damaged"),
        (lambda content: b"", "damaged"),
        (lambda content: content.replace(b'"version": 1', b'"version": 2'), "version 2"),
    ],
)
def test_a_damaged_file_never_gives_wrong_pixels(damage, message):
    with pytest.raises(AcquisitionError, match=message):
        decode(damage(encode(NOISE)))
