from dataclasses import replace

import numpy as np
import pytest

from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from grading.verdict import Defect
from inspection import kinds
from inspection.reports.pictures import as_inspection

PAIRS = ("lump", "depression", "debris", "no_paint")


def outlined(seed, kind):
    sample = render(SCENES["small-mono"], (606, seed), defect=kind)
    return sample.image, as_inspection(sample.mask)


@pytest.fixture(scope="module")
def arrays():
    names = PAIRS * 8
    slates = [outlined(seed, kind) for seed, kind in enumerate(names)]
    return kinds.learn_kinds(np.array([kinds.describe_example(*one, one[1].defects[0]) for one in slates]), names)


def test_unseen_defects_get_their_names(arrays):
    names = PAIRS * 3
    said = [
        kinds.name_kinds(*outlined(seed, kind), arrays).defects[0].plant_kind for seed, kind in enumerate(names, 100)
    ]
    assert np.mean(np.array(said) == names) >= 0.9


def test_naming_changes_nothing_else_and_its_work_is_bounded(arrays):
    image, inspection = outlined(200, "no_paint")
    shade = Defect("shade", 0, 0, 300, 300, None, 2.0)
    inspection = replace(inspection, defects=(shade, *inspection.defects[:1] * (kinds.MOST_NAMED + 1)))
    named = kinds.name_kinds(image, inspection, arrays)
    assert [defect.plant_kind for defect in named.defects] == [None, *["no_paint"] * kinds.MOST_NAMED, "unknown"]
    assert replace(named, defects=tuple(replace(defect, plant_kind=None) for defect in named.defects)) == inspection


def test_arrays_of_another_version_name_nothing(arrays):
    named = kinds.name_kinds(*outlined(200, "no_paint"), arrays | {"version": np.array(0)})
    assert named.defects[0].plant_kind == "unknown"
