import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspection.vision import ctex
from inspection.vision.ctex.merge import Metric, importance, merge
from inspection.vision.ctex.segmentation import split_and_merge
from inspection.vision.errors import PictureError


def surface(shape, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(shape), (0, 0), 0.8)
    return 128 + 33 * noise


def disc(size, radius):
    rows, columns = np.indices((size, size))
    return np.hypot(rows - size // 2 - 3, columns - size // 2 - 5) <= radius


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.fixture(scope="module")
def describe():
    reference = surface((256, 256), 99).astype(np.uint8)[None]
    k, edges = ctex.grain_k(reference), ctex.contrast_edges(reference)
    palette = ctex.learn_palette(ctex.diffuse(reference, k, 2).reshape(-1, 1))

    def features(grey):
        planes = grey.clip(0, 255).astype(np.uint8)[None]
        return ctex.Features(
            ctex.lbp_contrast(planes[0], edges), ctex.label_colours(ctex.diffuse(planes, k, 2), palette)
        )

    return features


def test_importance_follows_equations_14_to_18():
    counts = np.array([[4, 0, 3, 1], [4, 4, 4, 4]], np.int32)
    colour_weight = (3 / 4 + 1 / 2) / 2
    metric = Metric.of(ctex.Settings(published=True), 2)
    assert importance(counts, np.array([[0, 1]]), metric) == pytest.approx([(1 - colour_weight) + colour_weight * 0.5])


def test_published_merging_takes_the_closest_pair_each_time():
    counts = np.random.default_rng(0).integers(1, 50, (12, 8)).astype(np.int32)
    chain = np.column_stack([np.arange(11), np.arange(1, 12)])
    wanted = ctex.Settings(published=True, regions=3)
    metric, plain = Metric.of(wanted, 5), counts
    while len(plain) > 3:
        best = importance(plain, chain[: len(plain) - 1], metric).argmin()
        plain = np.vstack([plain[:best], plain[best] + plain[best + 1], plain[best + 2 :]])
    assert np.array_equal(merge(counts, chain, metric, wanted)[1], plain)


@pytest.mark.parametrize("shape", [(1, 1), (17, 49), (48, 48), (700, 513)])
def test_sound_surface_is_one_region(describe, shape):
    assert not ctex.segment(describe(surface(shape))).any()


def test_only_blocks_with_evidence_or_a_change_are_split(describe):
    grey, free = surface((128, 128)), np.ones((128, 128), bool)
    grey[112:, 112:] += 60
    free[5, 5] = False
    leaves = split_and_merge(describe(grey), ctex.Settings(), free).leaves
    assert np.bincount(leaves.ravel())[leaves[[0, 0, 7], [0, 7, 7]]].tolist() == [1, 16, 1]


@pytest.mark.parametrize(("size", "radius", "change"), [(48, 7, -60), (48, 14, 90), (96, 25, -50), (160, 45, -35)])
def test_a_small_seed_grows_to_the_border_of_its_defect(describe, size, radius, change):
    defect = disc(size, radius)
    labels = ctex.segment(describe(surface(defect.shape) + change * defect), suspects=7 * disc(size, 1.5))
    assert set(np.unique(labels)) == {0, 7}
    assert overlap(labels == 7, defect) > 0.85


def test_a_seed_on_plain_grain_does_not_spread(describe):
    for seed in range(20):
        assert 9 <= ctex.segment(describe(surface((96, 96), seed)), suspects=disc(96, 1.5).astype(np.int32)).sum() < 100


def test_a_patch_without_a_seed_is_a_region_too(describe):
    patch = disc(160, 45)
    assert overlap(ctex.segment(describe(surface(patch.shape) + 60 * patch)) > 0, patch) > 0.95


def test_both_sides_of_a_band_are_sound(describe):
    grey, suspects = surface((200, 96)), np.zeros((200, 96), np.int32)
    grey[70:130] -= 50
    suspects[80:120] = 1
    labels = ctex.segment(describe(grey), suspects=suspects)
    assert not labels[:62].any() and not labels[138:].any()
    assert (labels[73:127] == 1).all()


def test_a_seed_does_not_grow_into_invalid_pixels(describe):
    grey, valid, suspects = surface((64, 64)), np.ones((64, 64), bool), np.zeros((64, 64), np.int32)
    grey[:, :20] = grey[20:40, 20:30] = 0
    valid[:, :20] = False
    suspects[28:31, 22:25] = 1
    labels = ctex.segment(describe(grey), suspects=suspects, valid=valid)
    assert not labels[~valid].any()
    assert labels[22:38, 20:28].all()


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.integers(0, 999), st.integers(1, 90), st.integers(1, 90), st.sampled_from([3, 5, 11]), st.booleans())
def test_seeds_always_keep_their_pixels(describe, seed, rows, columns, window_px, published):
    random = np.random.default_rng(seed)
    grey, suspects = surface((rows, columns), seed), np.zeros((rows, columns), np.int32)
    valid = np.ones((rows, columns), bool)
    for target, value in [(grey, 30), (grey, 220), (suspects, 1), (suspects, 4), (valid, False)]:
        top, left, side = random.integers(rows), random.integers(columns), random.choice([1, 3, 30, 90])
        target[top : top + side, left : left + side] = value
    labels = ctex.segment(describe(grey), ctex.Settings(window_px=window_px, published=published), suspects, valid)
    assert np.array_equal(labels[suspects > 0], suspects[suspects > 0])
    assert labels.min() >= 0
    assert not labels[~valid & (suspects == 0)].any()


def test_more_regions_than_blocks_is_refused(describe):
    with pytest.raises(PictureError, match="5 regions from 4 blocks"):
        ctex.segment(describe(surface((32, 32))), ctex.Settings(regions=5))
