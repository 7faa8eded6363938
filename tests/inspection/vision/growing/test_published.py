import numpy as np
import pytest
from skimage.color import deltaE_ciede2000

from inspection.vision.growing.colour import ciede2000, dunn_index, reference_colours
from inspection.vision.growing.moments import moment_energies, texture_classes
from inspection.vision.growing.multistep import find_seeds


def test_ciede2000_matches_scikit_image():
    colours = np.random.default_rng(0).uniform((0, -100, -100), (100, 100, 100), (150, 3))
    colours[:10, 1:] = 0
    theirs = deltaE_ciede2000(*np.broadcast_arrays(colours[:, None], colours[None]))
    assert ciede2000(colours, colours) == pytest.approx(theirs, abs=1e-8)


def test_ciede2000_is_symmetric_for_opposite_hues():
    pair = np.array([(50, 3, -4), (50, -3, 4)])
    differences = ciede2000(pair, pair)
    assert differences[0, 1] == pytest.approx(differences[1, 0])


def test_dunn_index_of_a_worked_example():
    points = np.array([0, 1, 5, 7])
    assert dunn_index(np.abs(points[:, None] - points), np.array([0, 0, 1, 1])) == 4 / 2


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_box_gives_as_many_reference_colours_as_it_holds(count):
    true = np.array([(30, 20, 10), (55, -30, 30), (80, 5, -30)])[:count]
    found = reference_colours(np.tile(true, (200, 1)) + np.random.default_rng(0).normal(0, 0.5, (200 * count, 3)))
    assert found[np.argsort(found[:, 0])] == pytest.approx(true, abs=0.5)


def test_moment_energies_follow_equations_1_and_2():
    lightness = np.random.default_rng(0).uniform(0, 100, (9, 9)).astype(np.float32)
    windows, place = np.lib.stride_tricks.sliding_window_view(lightness, (5, 5)), np.linspace(-1, 1, 5)
    plain = [((windows * np.outer(place**p, place**q)).mean(axis=(2, 3)) ** 2).mean() for p in (0, 1) for q in (0, 1)]
    assert moment_energies(lightness, 5)[:, 4, 4] == pytest.approx(plain, rel=1e-4)


def test_two_surfaces_get_different_texture_classes():
    lightness = np.random.default_rng(0).normal(30, 1, (60, 120)).astype(np.float32)
    lightness[:, 60:] += 40
    classes = texture_classes(lightness, 5)
    assert not set(classes[:, :50].ravel()) & set(classes[:, 70:].ravel())


def test_seeds_meet_all_three_conditions():
    distances, textured = np.full((5, 20, 1), 30, np.float32), np.ones((5, 20), bool)
    distances[2, [2, 3, 4, 10, 15], 0] = 0.1, 0.1, 0.2, 12, 0.1  # A tie, a slope, a far minimum, a wrong texture.
    textured[2, 15] = False
    assert find_seeds(distances, textured, textured)[0].tolist() == [42, 43]
