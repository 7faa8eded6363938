"""The line's tuned kernels, each against a few plain lines."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from inspection.vision import filters
from inspection.vision.dust import subdue_dust
from inspection.vision.edges import fit_side
from inspection.vision.flatten import Surface
from inspection.vision.kernels import each
from inspection.vision.locate import whole_frame
from inspection.vision.placement import Placement
from inspection.vision.planes import halve
from inspection.vision.responses import Grid, extremes, padded
from inspection.vision.shading import Shading, measure_shading
from inspection.vision.tone import UNIT, convert
from inspection.vision.upright import upright_chroma, upright_lightness


def surface_of(lightness):
    return Surface(lightness, np.zeros((0, 1, 1), np.float32), None, 0, (), 0, None, None)


def tone_of(pixels, full_scale=255, gains=0.0):
    pixels.flags.writeable = False
    return convert(pixels, full_scale, whole_frame(pixels.shape).corners, np.zeros(pixels.shape[1]) + gains)


@pytest.mark.parametrize(("dtype", "full_scale"), [(np.uint8, 255), (np.uint16, 4095)])
@pytest.mark.parametrize("channels", [1, 3])
def test_tone_is_the_log_less_the_gains(dtype, full_scale, channels):
    rng = np.random.default_rng(1)
    pixels, gains = rng.integers(0, full_scale + 1, (141, 70, channels)).astype(dtype), rng.normal(0, 0.1, 70)
    tone = tone_of(pixels, full_scale, gains)
    expected = np.log(pixels.mean(axis=2) / full_scale + 0.002) - gains
    assert np.abs(tone.lightness - UNIT * expected).max() < 0.75
    assert tone.segments == pytest.approx(expected[:, :64].reshape(141, 2, 32).mean(axis=2), abs=1e-3)
    assert tone.column_sums.sum(axis=0) / tone.column_counts.sum(axis=0) == pytest.approx(expected.mean(0), abs=1e-3)
    assert (tone.peak, tone.clipped) == (
        pixels.max(),
        pytest.approx((pixels.max(axis=2) >= full_scale - full_scale // 1024).mean()),
    )
    if channels == 3:
        r, g, b = np.pad(pixels, ((0, 3), (0, 2), (0, 0))).reshape(36, 4, 18, 4, 3).sum(axis=(1, 3), dtype=int).T
        assert tone.chroma == pytest.approx(
            np.array([(3 * (r - b) / (r + g + b)).T, (1.5 * (2 * g - r - b) / (r + g + b)).T]), abs=1e-5
        )


def test_shading_follows_bow_and_bands_and_not_a_blot():
    v, u = np.mgrid[-1:1:640j, -1:1:512j]
    bow, bands = 0.15 * v**2 - 0.1 * u, 0.015 * np.sin(np.arange(640) / 3)
    pixels = np.rint(20000 * np.exp(bow + bands[:, None])).astype(np.uint16)[..., None]
    pixels[300:364, 200:264] //= 2
    shading = measure_shading(tone_of(pixels, 65535), Placement(0, 0, 512, 640))
    assert np.ptp(shading.by_row @ shading.by_column - bow) < 0.01
    assert np.abs(shading.bands - bands).max() < 0.015
    assert np.abs(shading.bands - bands)[40:290].max() < 0.004


@given(st.floats(-0.25, 0.25), st.floats(-0.25, 0.25), st.integers(0, 99))
def test_standing_upright_takes_each_pixel_once_less_its_shading(lean, tilt, seed):
    rng, place = np.random.default_rng(seed), Placement(40, 50, 90, 140, lean, tilt)
    frame = rng.integers(-500, 500, (240, 180)).astype(np.int16)
    by_column = np.vstack([np.ones(90), rng.normal(size=(4, 90))])
    shading = Shading(rng.normal(0, 0.02, (140, 5)), by_column, *(rng.normal(0, 0.02, n) for n in (240, 180)), None)
    bounds = tuple(rng.integers(low, low + 4, n, np.int32) for low, n in ((1, 90), (135, 90), (1, 140), (85, 140)))
    v, u = np.indices((140, 90))
    x, y = place.pixels_in_frame(u, v)
    inside = (v >= bounds[0]) & (v < bounds[1]) & (u >= bounds[2][:, None]) & (u < bounds[3][:, None])
    expected = frame[y, x] - UNIT * (shading.by_row @ by_column + shading.bands[y] + shading.columns[x])
    assert np.abs(upright_lightness(frame, shading, place, bounds) - expected * inside).max() <= 1.01
    assert len(np.unique(y * 180 + x)) == x.size
    assert np.abs(place.to_surface(np.stack([x, y], -1)) - np.stack([u, v], -1)).max() < 0.8


def test_upright_chroma_is_the_nearest_square_less_the_slates_own_colour():
    chroma = np.random.default_rng(1).normal(0.2, 0.01, (2, 20, 15)).astype(np.float32)
    slate = whole_frame((80, 60))
    upright, paint, tint = upright_chroma(chroma, np.full((2, 15), 0.05, np.float32), slate.placement, slate.bounds())
    assert paint.all()
    assert tint == pytest.approx(np.median(chroma, axis=(1, 2)) - 0.05, abs=1e-6)
    assert upright == pytest.approx(chroma - np.median(chroma, axis=(1, 2), keepdims=True), abs=1e-6)


def test_halving_is_a_mean_and_its_steps_tell_direction():
    lightness = np.random.default_rng(1).integers(-300, 300, (275, 99)).astype(np.int16)
    light, steps = halve(surface_of(lightness))
    squares = lightness[:274, :98].reshape(137, 2, 49, 2) / UNIT
    assert light[1] == pytest.approx(squares.mean(axis=(1, 3)), abs=1e-6)
    fine = (np.abs(np.diff(squares, axis=1)).mean(axis=(1, 3)) + np.abs(np.diff(squares, axis=3)).mean(axis=(1, 3))) / 2
    assert steps[0] == pytest.approx(fine[:136, :48].reshape(34, 4, 12, 4).mean(axis=(1, 3)), abs=1e-5)
    _, steps = halve(surface_of(np.tile(8 * np.arange(64, dtype=np.int16), (64, 1))))
    assert steps[1] == pytest.approx(np.full((8, 8), 32 / UNIT))
    assert not steps[2].any()


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    "bank", [filters.point(), filters.square(), filters.pairs(8), filters.lines(8, 16), filters.steep_lines(6, 24, 2)]
)
def test_extremes_are_those_of_a_plain_correlation(bank, transposed):
    plane, grid = np.random.default_rng(1).normal(0, 0.4, (37, 75)).astype(np.float32), Grid.of_cells((148, 300))
    for boxes in (grid, grid.in_strips()):
        out = np.empty((2 * len(bank.weights), *boxes.shape), np.float32)
        extremes(padded(plane, transposed), 2, bank, boxes, transposed, out)
        for index, row, column in np.ndindex(len(bank.weights), *boxes.shape):
            weights = bank.dense(index).T if transposed else bank.dense(index)
            (top, bottom), (left, right) = boxes.rows[row : row + 2] // 4, boxes.columns[column : column + 2] // 4
            box = ndimage.correlate(plane, weights, mode="constant")[top:bottom, left:right]
            box = box[:, :: bank.row_step] if transposed else box[:: bank.row_step]
            assert out[2 * index : 2 * index + 2, row, column] == pytest.approx((-box.min(), box.max()), abs=5e-4)


def test_a_side_is_fitted_past_a_bite():
    x = np.arange(400.0)
    y = 20 + 0.1 * x + np.random.default_rng(1).normal(0, 0.3, 400)
    y[20:100] += 60
    assert fit_side(np.column_stack([x, y]), 0) == pytest.approx((-0.1, 1, -20), abs=0.1)


@pytest.mark.parametrize(
    ("marks", "is_faded"),
    [
        ([(40, 40, 2, 700)], True),
        ([(40, 40, 4, 700)], False),
        ([(40, 40, 3, 600), (40, 43, 3, -600)], False),
        ([(40, 40, 2, 700), (40, 50, 2, 700), (50, 40, 2, 700), (52, 52, 2, 700)], False),
    ],
    ids=["dust", "a speck over the limit", "a droplet's two lobes", "a bloom"],
)
def test_only_lone_dust_is_faded(marks, is_faded):
    lightness = np.full((96, 96), 3, np.int16)
    for y, x, side, value in marks:
        lightness[y : y + side, x : x + side] = value + np.arange(side * side).reshape(side, side)[::-1, ::-1]
    before = lightness.copy()
    subdue_dust(surface_of(lightness), grain=0.05, coarser_grain=0.045, smallest_px=9.5)
    assert lightness.max() == pytest.approx(4.5 * 0.05 * UNIT, abs=1.5) if is_faded else (lightness == before).all()


def test_work_on_the_pool_keeps_its_order_nests_and_passes_errors_on():
    assert each(lambda row: each(lambda item: row * item, range(40)), range(40))[39][2] == 78
    with pytest.raises(ZeroDivisionError):
        each(lambda item: 1 / (item - 30), range(40))
