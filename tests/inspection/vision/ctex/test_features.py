import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.feature import local_binary_pattern
from sklearn.cluster import KMeans

from inspection.vision import ctex, kernels
from inspection.vision.ctex.diffusion import RATE
from inspection.vision.ctex.palette import histogram_peaks, k_means

EDGES = np.array([2, 5.5, 9, 14.125, 22, 40, 200])
CLOCKWISE = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]
quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)
pictures = arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 70)))


def grain(*shape):
    return np.random.default_rng(0).normal(128, 12, shape).astype(np.uint8)


def plain_codes(grey):
    padded = np.pad(grey, 1, mode="edge").astype(float)
    ring = np.stack([padded[y : y + grey.shape[0], x : x + grey.shape[1]] for y, x in CLOCKWISE])
    high = ring >= grey
    count = high.sum(axis=0)
    upper = np.where(count > 0, (ring * high).sum(axis=0) / count.clip(1), grey)
    lower = np.where(count < 8, (ring * ~high).sum(axis=0) / (8 - count).clip(1), grey)
    return 8 * np.tensordot(2 ** np.arange(8), high, 1) + np.searchsorted(EDGES, upper - lower - 1e-9)


def plain_diffusion(plane, k, steps):
    plane = plane.astype(float)
    for _ in range(steps):
        padded = np.pad(plane, 1, mode="edge")
        gaps = np.stack([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]) - plane
        plane = plane + RATE * (gaps * np.exp(-((gaps / k) ** 2))).sum(axis=0)
    return plane


def test_code_of_a_worked_example():
    grey = np.array([[6, 5, 2], [7, 6, 1], [9, 8, 7]], np.uint8)
    # Contrast: (6 + 7 + 8 + 9 + 7) / 5 - (5 + 2 + 1) / 3 = 4.7, in bin 1.
    assert ctex.lbp_contrast(grey, EDGES)[1, 1] == 8 * 0b11110001 + 1


@quick
@given(pictures)
def test_codes_match_numpy(grey):
    assert np.array_equal(ctex.lbp_contrast(grey, EDGES), plain_codes(grey))


def test_codes_match_across_bands_and_fill_out():
    grey, out = grain(300, 150), np.empty((300, 150), np.uint16)
    assert ctex.lbp_contrast(grey, EDGES, out) is out
    assert np.array_equal(out, plain_codes(grey))


def test_straight_neighbours_match_scikit_image():
    grey = grain(40, 40)
    pattern = ctex.lbp_contrast(grey, EDGES) // 8
    ours = sum((pattern >> bit & 1) << theirs for theirs, bit in enumerate([3, 1, 7, 5]))
    assert np.array_equal(ours[1:-1, 1:-1], local_binary_pattern(grey, 4, 1)[1:-1, 1:-1])


def test_quantile_edges_fill_every_bin_of_a_dark_slate():
    dark = grain(200, 200) // 3
    filled = np.bincount(ctex.lbp_contrast(dark, ctex.contrast_edges(dark)).ravel() % 8) / dark.size
    assert filled == pytest.approx(np.full(8, 1 / 8), abs=0.02)


def test_folded_codes_ignore_a_quarter_turn():
    grey, table = grain(30, 30), ctex.uniform_folding()
    assert len(np.unique(table)) == 40
    assert np.array_equal(
        table[ctex.lbp_contrast(np.rot90(grey), EDGES)], np.rot90(table[ctex.lbp_contrast(grey, EDGES)])
    )


@pytest.mark.parametrize("k", [3, 12, 30, 150])
def test_diffusion_matches_floating_point(k):
    planes = grain(2, 280, 90)
    planes[1, 100:140, 30:] = 255
    error = ctex.diffuse(planes, k, 3) - np.stack([plain_diffusion(plane, k, 3) for plane in planes])
    assert np.abs(error).mean() < 0.35
    assert np.abs(error).max() < 3  # Edges near k sharpen, which magnifies any rounding.


@quick
@given(pictures, st.floats(0.1, 500), st.integers(0, 5))
def test_diffusion_makes_no_new_extremes(grey, k, steps):
    smooth = ctex.diffuse(grey[None], k, steps)
    assert grey.min() <= smooth.min() <= smooth.max() <= grey.max()


def test_k_scaled_to_the_grain_smooths_it_and_keeps_a_speck():
    planes = grain(1, 64, 64) // 4
    planes[0, 30:33, 30:33] = 0
    smooth = ctex.diffuse(planes, ctex.grain_k(planes), 4)
    assert smooth[0, :25].std() < planes[0, :25].std() / 2
    assert smooth[0, 30:33, 30:33].max() == 0


def test_k_means_matches_scikit_learn():
    samples = np.random.default_rng(1).normal(0, 4, (900, 3)) + np.repeat(np.eye(3) * 20, 300, axis=0)
    start = histogram_peaks(samples, 3)
    theirs = KMeans(3, init=start, n_init=1, tol=0).fit(samples)
    centres, labels = k_means(samples, start)
    assert centres == pytest.approx(theirs.cluster_centers_, abs=1e-3)
    assert np.array_equal(labels, theirs.labels_)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_narrow_range_still_gives_ten_colours_and_nearest_labels(channels):
    planes = grain(channels, 140, 77) // 3
    pixels = planes.reshape(channels, -1).T
    palette = ctex.learn_palette(pixels)
    labels = ctex.label_colours(planes, palette).ravel()
    distances = np.linalg.norm(pixels[:, None] - palette, axis=2)
    assert len(np.unique(labels)) == 10
    assert distances[np.arange(len(labels)), labels] == pytest.approx(distances.min(axis=1), abs=0.01)


def test_a_flat_picture_has_one_colour():
    assert ctex.learn_palette(np.full((50, 3), 7, np.uint8)).tolist() == [[7, 7, 7]]


@quick
@given(pictures, st.integers(1, 20), st.booleans())
def test_block_histograms_match_bincount(codes, block, masked):
    table, valid = np.arange(256) % 7, codes % 3 > 0 if masked else np.ones(codes.shape, bool)
    counts = ctex.block_histograms(codes, 7, block, table, valid if masked else None)
    for row, column in np.ndindex(counts.shape[:2]):
        inside = np.s_[row * block : (row + 1) * block, column * block : (column + 1) * block]
        assert np.array_equal(counts[row, column], np.bincount(table[codes[inside][valid[inside]]], minlength=7))
    assert counts.sum() == valid.sum()


def test_results_do_not_depend_on_threads(monkeypatch):
    def run(threads):
        monkeypatch.setattr(kernels, "_threads", threads)
        smooth = ctex.diffuse(grain(3, 600, 50), 20, 2)
        labels = ctex.label_colours(smooth, ctex.learn_palette(smooth.reshape(3, -1).T))
        return ctex.block_histograms(labels, 10, 16)

    assert np.array_equal(run(1), run(4))


def test_arrays_that_would_overrun_a_kernel_are_refused():
    grey = grain(8, 8)
    with pytest.raises(ValueError, match="codes must be under 10"):
        ctex.block_histograms(grey, 10, 4)
    with pytest.raises(ValueError, match="out must be"):
        ctex.lbp_contrast(grey, EDGES, np.empty((4, 4), np.uint16))
    with pytest.raises(ValueError, match="in place"):
        ctex.diffuse(grey[None], 5, 1, out=grey[None])
