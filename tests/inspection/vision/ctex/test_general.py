import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.measure import label

from inspection.vision import kernels
from inspection.vision.ctex.competition import pieces
from inspection.vision.ctex.general import Options, segment_picture
from inspection.vision.ctex.potts import relabel
from inspection.vision.errors import PictureError
from tests.inspection.vision.ctex.pictures import dice, lesion, with_noise, wrong_share

ROWS, COLUMNS = np.indices((128, 160))
QUADRANTS = 2 * (ROWS + COLUMNS / 8 > 70) + (COLUMNS - 6 * np.sin(ROWS / 15) > 75)
COLOURS = np.array([(180, 60, 60), (60, 170, 70), (70, 70, 190), (190, 180, 80)])


def noisy(picture, deviation=8):
    return with_noise(np.random.default_rng(0), picture, deviation)


def error(picture, truth, **options):
    return wrong_share(segment_picture(picture, Options(**options)).labels, truth)


@pytest.mark.parametrize("colour", ["kmeans", "em"])
@pytest.mark.parametrize("regions", [4, None])
def test_quadrants(colour, regions):
    assert error(noisy(COLOURS[QUADRANTS], 20), QUADRANTS, colour=colour, regions=regions) < 0.01


def test_quadrants_as_published():
    assert error(noisy(COLOURS[QUADRANTS]), QUADRANTS, regions=4, published=True, cues="colour") < 0.02


def test_stripes_of_one_colour_are_told_apart_by_texture_alone():
    halves = (COLUMNS > 70).astype(int)
    stripes = noisy(128 + 40 * np.sin(np.where(halves, ROWS, COLUMNS)), 4)
    assert error(stripes, halves) < 0.01
    assert error(stripes, halves, regions=2, cues="texture") < 0.01


def test_a_change_of_hue_is_seen_by_colour_alone():
    halves = (COLUMNS > 100).astype(int)
    picture = noisy(np.array([(150, 110, 110), (110, 130, 110)])[halves])
    assert error(picture, halves, regions=2, cues="colour") < 0.01
    assert error(picture, halves, cues="texture") > 0.3


def test_noise_is_one_region_and_a_small_object_on_it_is_another():
    picture = noisy(np.full((256, 256, 3), 100), 3)
    assert not segment_picture(picture).labels.any()
    picture[60:90, 100:130, 0] += 60
    assert dice(segment_picture(picture).labels == 1, picture[..., 0] > 130) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_two_regions_are_the_blob_and_its_shaded_background(seed):
    picture, blob = lesion(np.random.default_rng(seed), (240, 320))
    labels = segment_picture(picture, Options(regions=2)).labels
    assert max(dice(labels == 0, blob), dice(labels == 1, blob)) > 0.85


def test_a_sharp_disc_keeps_its_exact_border():
    disc = np.hypot(ROWS - 60, COLUMNS - 90) < 35
    assert error(noisy(COLOURS[disc * 1]), disc * 1, regions=2) < 0.002


def test_no_leftovers_remain_in_heavy_noise():
    assert pieces(segment_picture(noisy(COLOURS[QUADRANTS], 90), Options(regions=4)).labels).max() == 3


def test_every_square_of_a_chessboard_is_a_region():
    rows, columns = np.indices((256, 256)) // 32
    assert error(noisy(COLOURS[rows % 2 * 2 + columns % 2], 0), 8 * rows + columns, regions=64) < 0.01


def test_twelve_bits_in_a_sixteen_bit_mono_file():
    assert error(noisy(50 + 50 * QUADRANTS).astype(np.uint16) * 16, QUADRANTS, regions=4) < 0.01


@pytest.mark.parametrize("colour", ["kmeans", "em"])
def test_the_same_on_any_number_of_threads(monkeypatch, colour):
    picture = noisy(cv2.resize(COLOURS[QUADRANTS].astype(np.uint8), (300, 280)), 40)
    results = []
    for threads in (1, 4):
        monkeypatch.setattr(kernels, "_threads", threads)
        results.append(segment_picture(picture, Options(regions=6, colour=colour)).labels)
    assert np.array_equal(*results)
    assert results[0].max() == 5


@pytest.mark.parametrize("options", [Options(), Options(regions=3), Options(colour="em"), Options(published=True)])
def test_a_flat_picture_is_one_region(options):
    assert not segment_picture(np.full((64, 64, 3), 9, np.uint8), options).labels.any()


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.tuples(*[st.sampled_from([1, 2, 9, 33, 70])] * 2),
    st.sampled_from([(), (3,)]),
    st.sampled_from([(np.uint8, 2), (np.uint8, 256), (np.uint16, 4096)]),
    st.builds(
        Options,
        regions=st.sampled_from([None, 1, 2, 7]),
        colour=st.sampled_from(["kmeans", "em"]),
        cues=st.sampled_from(["both", "colour", "texture"]),
        published=st.booleans(),
    ),
)
def test_any_picture_gives_labels_without_gaps_or_a_clear_error(shape, channels, depth, options):
    pixels = np.random.default_rng(0).integers(depth[1], size=shape + channels).astype(depth[0])
    try:
        labels = segment_picture(pixels, options).labels
    except PictureError as refusal:
        assert "blocks" in str(refusal) and options.regions > 1
    else:
        sizes = np.bincount(labels.ravel())
        assert labels.shape == shape and sizes.all() and (np.diff(sizes) <= 0).all()
        assert len(sizes) <= (options.regions or len(sizes))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Options(regions=0), "at least 1"),
        (lambda: Options(regions=300), "at most 255"),
        (lambda: Options(merge_threshold=float("nan")), "between 0 and 2"),
        (lambda: segment_picture(np.zeros((8, 8))), "8 or 16 bits"),
        (lambda: segment_picture(np.broadcast_to(np.uint8(0), (9000, 9000))), "64 million"),
    ],
)
def test_refusals_name_the_cause(make, cause):
    with pytest.raises(PictureError, match=cause):
        make()


def test_smooth_labelling_of_a_chain_is_the_cheapest_of_all():
    costs, price = np.random.default_rng(0).uniform(0, 3, (7, 3)), 1.0

    def energy(labels):
        return costs[np.arange(7), labels].sum() + price * np.count_nonzero(np.diff(labels))

    found = relabel(np.zeros((1, 7), np.int32), np.ones((1, 7), bool), costs, price / 0.414, sweeps=20)[0]
    assert energy(found) == pytest.approx(min(map(energy, map(list, itertools.product(range(3), repeat=7)))))


def test_pieces_match_scikit_image():
    labels = np.random.default_rng(0).integers(3, size=(20, 31))
    assert wrong_share(pieces(labels), label(labels + 1, connectivity=1)) == 0
