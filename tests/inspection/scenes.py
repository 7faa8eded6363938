"""Recipes taught on the simulator's small products, made once a process."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from acquisition.files import write_image
from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from inspection.recipe import Setup
from inspection.teach import teach


def write_slates(folder, scene, seeds, **forced):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{seed}.tif" for seed in seeds]
    for seed, path in zip(seeds, paths, strict=True):
        write_image(path, render(scene, (31, seed), **forced).image)
    return paths


def setup_for(scene):
    return Setup(mm_per_pixel=scene.rig.mm_per_pixel, bits=scene.rig.bits)


@cache
def recipe_for(name):
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    scene = SCENES[name]
    return teach(write_slates(folder / "good", scene, range(30)), folder / "recipe", setup_for(scene)).recipe


def outlined(inspection, shape):
    """The pixels within any defect's outline."""
    mask = np.zeros(shape, np.uint8)
    for defect in inspection.defects:
        cv2.fillPoly(mask, [np.array(defect.outline, np.int32)], 1)
    return mask > 0
