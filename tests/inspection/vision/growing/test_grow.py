import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspection.vision import kernels
from inspection.vision.errors import PictureError
from inspection.vision.growing import grow
from tests.inspection.vision.ctex.pictures import dice, with_noise

ROWS, COLUMNS = np.indices((150, 220))
LEFT, RIGHT = (np.hypot(ROWS - 70, COLUMNS - column) < 35 for column in (55, 160))
BOX = (45, 60, 20, 20)


def noisy(picture, deviation=4):
    return with_noise(np.random.default_rng(0), picture, deviation)


def two_discs():
    return noisy(np.where((LEFT | RIGHT)[..., None], (190, 70, 60), (70, 110, 150)))


def slate(change=0):
    return noisy((50 + COLUMNS / 20) * (1 + change), 2.5)


def test_by_default_only_what_is_connected_to_the_box():
    assert dice(grow(two_discs(), BOX), LEFT) > 0.98


def test_everywhere_adds_the_matching_region():
    assert dice(grow(two_discs(), BOX, everywhere=True), LEFT | RIGHT) > 0.98


@pytest.mark.parametrize(("everywhere", "truth"), [(False, LEFT), (True, LEFT | RIGHT)])
def test_as_published(everywhere, truth):
    assert dice(grow(two_discs(), BOX, everywhere=everywhere, published=True), truth) > 0.85


def test_a_region_may_be_most_of_the_picture():
    assert dice(grow(two_discs(), (5, 120, 20, 20)), ~(LEFT | RIGHT)) > 0.98


def test_a_region_of_two_colours_is_grown_whole():
    stripes = np.where((COLUMNS // 4 % 2)[..., None], (220, 200, 40), (40, 30, 20))
    assert dice(grow(noisy(np.where(LEFT[..., None], stripes, (90, 120, 90))), BOX), LEFT) > 0.9


@pytest.mark.parametrize("deviation", [0, 5])
def test_a_plain_picture_is_all_one_region(deviation):
    assert grow(noisy(np.full((150, 220), 90), deviation), BOX).all()


def test_a_region_far_larger_than_its_box_is_followed_out_of_the_first_window():
    band = (ROWS > 50) & (ROWS < 90)
    assert dice(grow(noisy(60 + 80 * band), (20, 68, 4, 4)), band) > 0.97


def test_a_box_inside_a_faint_defect_does_not_take_the_whole_slate():
    rows, columns = np.indices((600, 500))
    defect = np.hypot(rows - 300, columns - 90) < 9
    assert dice(grow(noisy(np.where(columns < 50, 200, 50 - 7 * defect), 2.5), (87, 297, 6, 6)), defect) > 0.8


def test_the_same_on_any_number_of_threads(monkeypatch):
    picture, masks = noisy(two_discs(), 60), []
    for threads in (1, 4):
        monkeypatch.setattr(kernels, "_threads", threads)
        masks.append(grow(picture, BOX))
    assert np.array_equal(*masks)


@pytest.mark.parametrize(("radius", "change"), [(2.5, -0.6), (8, 1.5), (25, -0.12)])
@pytest.mark.parametrize("convert", [np.asarray, lambda grey: np.dstack([grey.astype(np.uint16) * 16] * 3)])
def test_around_outlines_what_stands_out(radius, change, convert):
    defect, reach = np.hypot(ROWS - 70, COLUMNS - 100) < radius, int(1.3 * radius) + 6
    mask = grow(convert(slate(change * defect)), (100 - reach, 70 - reach, 2 * reach, 2 * reach), around=True)
    assert dice(mask, defect) > 0.88


def test_around_leaves_out_the_belt_and_a_hole_that_the_box_cuts():
    defect, hole = np.hypot(ROWS - 70, COLUMNS - 45) < 8, np.hypot(ROWS - 92, COLUMNS - 55) < 9
    picture = slate(np.where(hole | (COLUMNS < 25 + ROWS / 20), 2.5, -0.3 * defect))
    assert dice(grow(picture, (22, 52, 40, 38), around=True), defect) > 0.88


def test_around_as_published_takes_its_colours_from_the_defect():
    assert dice(grow(two_discs(), (12, 27, 86, 86), around=True, published=True), LEFT) > 0.9


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((210, 10, 20, 20), "outside the picture, which is 220 x 150"),
        ((-1, 10, 20, 20), "outside"),
        ((10, 10, 2, 20), "too small"),
        ((90, 60, 20, 20), "nothing in the box stands out"),
    ],
)
def test_refusals_name_the_cause(box, cause):
    with pytest.raises(PictureError, match=cause):
        grow(slate(), box, around=True)


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.data(), st.sampled_from([(), (3,)]), st.sampled_from([1, 2, 4096]), st.tuples(*[st.booleans()] * 3))
def test_any_box_in_any_picture_gives_a_mask(data, channels, levels, flags):
    shape = data.draw(st.tuples(*[st.sampled_from([3, 4, 17, 60])] * 2))
    height, width = (data.draw(st.integers(3, side)) for side in shape)
    y, x = data.draw(st.integers(0, shape[0] - height)), data.draw(st.integers(0, shape[1] - width))
    pixels = np.random.default_rng(0).integers(levels, size=shape + channels).astype(np.uint16)
    pixels[y + 1, x + 1] = data.draw(st.sampled_from([0, 60000]))
    try:
        mask = grow(pixels, (x, y, width, height), around=flags[0], everywhere=flags[1], published=flags[2])
    except PictureError as refusal:
        assert flags[0] and "stands out" in str(refusal)
    else:
        assert mask.shape == shape and mask.dtype == bool and mask[y : y + height, x : x + width].any()
