"""Rigs that the simulator's own products do not have: shadows, a belt of the paint's lightness, and blank borders."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from acquisition.image import Image
from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from inspection.inspector import inspect
from inspection.teach import teach
from inspection.vision.gaps import fill_gaps
from tests.inspection.scenes import recipe_for, setup_for, write_slates

SMALL = SCENES["small"]


@pytest.mark.parametrize("seed", range(3))
def test_a_shadow_on_the_belt_is_not_taken_for_slate(seed):
    sample = render(SMALL, (33, seed), across=0, along=0, crumbs=0)
    pixels = sample.image.pixels
    slate = cv2.fillConvexPoly(np.zeros(pixels.shape[:2]), np.rint(sample.truth.corners_px).astype(np.int32), 1)
    shadow = cv2.GaussianBlur(np.roll(slate, (9, 7), (0, 1)), (0, 0), 2) * (1 - slate)
    inspection = inspect(Image((pixels * (1 - 0.38 * shadow[..., None])).astype(np.uint8), 8), recipe_for("small"))
    found = inspection.measurements
    assert (found["width_mm"], found["length_mm"]) == pytest.approx(sample.truth.size_mm, abs=0.3)
    assert inspection.verdict == "pass"


def test_holes_are_found_on_a_green_belt_as_light_as_the_paint(tmp_path):
    scene = replace(SMALL, rig=replace(SMALL.rig, belt=(0.11, 0.47, 0.25)))
    recipe = teach(write_slates(tmp_path / "good", scene, range(12)), tmp_path / "recipe", setup_for(scene)).recipe
    good = inspect(render(scene, (33, 5)).image, recipe)
    assert (good.verdict, good.measurements["holes"]) == ("pass", 2)
    assert "hole" in [one.kind for one in inspect(render(scene, (33, 6), defect="missing_hole").image, recipe).defects]


def test_gaps_take_the_level_of_the_paint_beside_them():
    lightness, paint = np.repeat(np.int16([[60], [-40]]), 600, axis=0).repeat(70, axis=1), np.ones((300, 18), np.uint8)
    expected = lightness.copy()
    lightness[:, :3] = lightness[100:110, 40:50] = paint[:, 0] = paint[25:28, 10:13] = 0
    fill_gaps(SimpleNamespace(lightness=lightness, paint=paint))
    assert np.abs(lightness - expected)[np.r_[:560, 640:1200]].max() <= 3
