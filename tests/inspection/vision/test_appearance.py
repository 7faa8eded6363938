import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspection.vision.appearance import FEATURES, describe

SQUARE = np.array([(40, 40), (59, 40), (59, 59), (40, 59)])


def surface():
    return 1000 * np.random.default_rng(0).normal(1, 0.03, (100, 100))


def features(pixels, outline=SQUARE, slate=None):
    return dict(zip(FEATURES, describe(pixels.astype(np.uint16), outline, slate), strict=True))


def test_a_dark_square():
    pixels = surface()
    pixels[40:60, 40:60] *= 0.5
    found = features(pixels)
    assert np.exp([found["area"], found["length"], found["core"]]) == pytest.approx([400, 20, 0.5], rel=0.02)
    assert found["polarity"] == pytest.approx(-1, abs=0.01)
    assert found["pairing"] < 0.05


def test_the_lamps_level_cancels():
    pixels = surface()
    pixels[40:60, 40:60] *= 1.3
    assert features(40 * pixels) == pytest.approx(features(pixels), abs=0.05)


def test_a_lump_and_a_hollow_are_paired_the_opposite_way():
    pixels = surface()
    pixels[40:60, 40:60] *= np.linspace(0.7, 1.3, 20)[:, None]
    lump, hollow = features(pixels), features(pixels[::-1])
    assert lump["pair_along"] > 0.4 > abs(lump["pair_across"])
    assert hollow["pair_along"] == pytest.approx(-lump["pair_along"], abs=0.02)


def test_texture_and_colour_are_against_the_sound_surface():
    pixels = np.dstack([surface()] * 3)
    pixels[40:60, 40:60] = (1000 + 2 * (pixels[40:60, 40:60] - 1000)) * (1.2, 1, 1)
    found = features(pixels)
    assert np.exp([found["fine_texture"], found["red"], found["blue"]]) == pytest.approx([2, 1.2, 1], rel=0.12)


def test_the_belt_is_not_taken_for_sound_surface():
    pixels = surface()
    pixels[:, :38] = pixels[:38] = 4000
    found = features(pixels, slate=np.array([(38, 38), (99, 38), (99, 99), (38, 99)]))
    assert abs(found["core"]) < 0.02
    assert found["edge_distance"] == pytest.approx(np.log(3))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.sampled_from([(1, 1), (3, 40, 3), (300, 300), (40, 40, 1)]),
    st.sampled_from([0, 255]),
    st.lists(st.tuples(st.integers(-20, 320), st.integers(-20, 320)), min_size=1, max_size=6),
)
def test_any_outline_on_any_picture_has_finite_features(shape, level, outline):
    vector = describe(np.full(shape, level, np.uint8), np.array(outline), np.array([(5, 5), (30, 5), (30, 30)]))
    assert vector.shape == (len(FEATURES),)
    assert np.isfinite(vector).all()
