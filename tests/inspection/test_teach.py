import json
import pickle
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from acquisition.files import write_image
from acquisition.image import Image
from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from grading.limits import Limits, Zone
from inspection import recipe as recipes
from inspection.errors import UserError
from inspection.inspector import inspect
from inspection.recipe import Setup, load_recipe, revise
from inspection.teach import recalibrate, teach
from tests.inspection.scenes import recipe_for, setup_for, write_slates

SMALL, MONO = SCENES["small"], SCENES["small-mono"]


@pytest.fixture
def good():
    return list(recipe_for("small").references)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(recipe_for("small").folder, tmp_path / "copy")


def test_it_learns_the_outline_and_states_a_false_reject_rate():
    recipe = recipe_for("small")
    assert len(recipe.references) == 30
    assert recipe.learnt.outline.size == pytest.approx((90, 140), abs=0.5)
    assert len(recipe.learnt.holes.places) == 2
    assert 0 < recipe.false_rejects[0] < recipe.false_rejects[1] < 0.1


def test_the_same_references_give_the_same_revision(good, tmp_path):
    assert teach(good, tmp_path / "again", setup_for(SMALL)).recipe.revision == recipe_for("small").revision


def test_references_that_are_not_good_slates_are_named_and_left_out(good, tmp_path):
    cases = ["no_paint", "no_paint", "template_mark", "wrong_shade", "wrong_size", "missing_hole", "incomplete_slate"]
    bad = [write_slates(tmp_path, SMALL, [100 + seed], defect=case)[0] for seed, case in enumerate([*cases, "cut_off"])]
    bad += [tmp_path / "short.tif", shutil.copy(good[0], tmp_path / "twin.tif"), tmp_path / "grey.tif"]
    write_image(bad[-1], Image(render(SMALL, 1).image.pixels[..., 1], 8))
    bad[-3].write_bytes(good[0].read_bytes()[:5000])
    taught = teach([*good, *bad], tmp_path / "recipe", setup_for(SMALL))
    causes = dict(taught.left_out)
    words = ["mark", "mark", "mark", "shade", "size", "hole", "edge", "cut off", "cut short", "same picture", "mono"]
    assert set(causes) == set(bad)
    assert [word for path, word in zip(bad, words, strict=True) if word not in causes[path]] == []
    assert taught.recipe.revision == recipe_for("small").revision


def test_too_few_are_refused_and_nothing_is_left_behind(good, tmp_path):
    with pytest.raises(UserError, match="9 usable good slates are too few; it takes at least 10"):
        teach(good[:9], tmp_path / "recipe", Setup())
    assert list(tmp_path.iterdir()) == []


def test_a_failure_while_writing_leaves_no_half_recipe(good, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(OSError, match="No space"):
        teach(good[:10], tmp_path / "recipe", Setup())
    assert list(tmp_path.iterdir()) == []


def test_a_recipe_is_never_overwritten(good, copy):
    with pytest.raises(UserError, match="never overwritten"):
        teach(good, copy, Setup())
    assert load_recipe(copy).revision == recipe_for("small").revision


@pytest.mark.parametrize("size", [(90, 140), (140, 90)])
def test_the_slates_size_gives_the_scale_either_way_round(size, tmp_path):
    recipe = teach(recipe_for("small-mono").references[:12], tmp_path / "r", Setup(slate_mm=size, bits=12)).recipe
    assert recipe.setup.mm_per_pixel == pytest.approx((0.23, 0.28), rel=0.01)


def test_a_square_scale_for_pixels_that_are_not_square_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"1\.2\d\d times as long"):
        teach(recipe_for("small-mono").references[:12], tmp_path / "r", Setup(mm_per_pixel=(0.23, 0.23), bits=12))


def test_with_no_scale_limits_are_in_pixels_and_areas_are_unknown(tmp_path):
    recipe = teach(recipe_for("small-mono").references, tmp_path / "r", Setup(bits=12)).recipe
    assert inspect(render(MONO, 1, skew_deg=10, dust=0).image, recipe).verdict == "pass"
    inspection = inspect(render(MONO, 1, defect="no_paint", area_mm2=10).image, recipe)
    assert inspection.defects[0].area_mm2 is None
    assert "length_px" in inspection.measurements


def test_a_later_batch_is_added_as_a_new_revision_with_the_same_limits(tmp_path):
    base = revise(recipe_for("small"), tmp_path / "base", limits=Limits(sensitivity=0.9))
    lighter = {"brightness": 0.2}
    assert inspect(render(SMALL, 1, **lighter).image, base).verdict == "fail"
    added = teach(write_slates(tmp_path, SMALL, range(60, 65), **lighter), tmp_path / "more", Setup(), base=base).recipe
    assert (len(added.references), added.limits) == (35, base.limits)
    assert added.revision != base.revision
    assert inspect(render(SMALL, 1, **lighter).image, added).verdict == "pass"


def test_a_new_lamp_takes_a_recalibration_and_no_teaching(tmp_path):
    lamp, before = {"lamp": 1.4, "falloff": 0.1}, recipe_for("small")
    assert inspect(render(SMALL, 1, **lamp).image, before).verdict == "fail"
    after = recalibrate(before, write_slates(tmp_path, SMALL, range(50, 58), **lamp), tmp_path / "relit")
    assert [inspect(render(SMALL, seed, **lamp).image, after).verdict for seed in range(4)] == ["pass"] * 4
    assert inspect(render(SMALL, 1, defect="debris", area_mm2=3, **lamp).image, after).verdict == "fail"
    assert (after.learnt.references.centre == before.learnt.references.centre).all()


def test_columns_that_no_reference_covered_still_pass(tmp_path):
    wide = replace(MONO, rig=replace(MONO.rig, columns=900))
    paths = write_slates(tmp_path, wide, range(20), across=-1)
    recipe = teach(paths, tmp_path / "recipe", setup_for(wide)).recipe
    assert [inspect(render(wide, seed, across=1).image, recipe).verdict for seed in range(5)] == ["pass"] * 5


def test_dressed_corners_are_learnt_as_part_of_the_outline(tmp_path):
    def dressed(seed, corners=(0, 1)):
        sample = render(MONO, (33, seed), crumbs=0)
        pixels, points = sample.image.pixels.copy(), sample.truth.corners_px
        for index in corners:
            before, after = ((points[(index + step) % 4] - points[index]) for step in (-1, 1))
            legs = [0.06 * 140 * side / np.linalg.norm(side * MONO.rig.mm_per_pixel) for side in (before, after)]
            cut = points[index] + np.array(
                [-0.5 * (legs[0] + legs[1]), 1.5 * legs[0] - 0.5 * legs[1], 1.5 * legs[1] - 0.5 * legs[0]]
            )
            cv2.fillConvexPoly(pixels, np.rint(cut * 16).astype(np.int32), int(pixels[0].mean()), shift=4)
        return Image(pixels, 12)

    for seed in range(20):
        write_image(tmp_path / f"{seed}.tif", dressed(seed))
    recipe = teach(sorted(tmp_path.glob("*.tif")), tmp_path / "recipe", setup_for(MONO)).recipe
    assert [inspect(dressed(seed), recipe).verdict for seed in range(20, 26)] == ["pass"] * 6
    assert inspect(dressed(20, corners=(0, 1, 2)), recipe).verdict == "fail"
    assert inspect(dressed(20, corners=(0,)), recipe).verdict == "fail"


def test_whole_frame_pictures_may_differ_in_size(tmp_path):
    def surface(seed):
        rng = np.random.default_rng(seed)
        return cv2.GaussianBlur(rng.normal(120, 15, rng.integers(40, 200, 2)), (0, 0), 0.8).astype(np.uint8)

    for seed in range(20):
        write_image(tmp_path / f"{seed}.png", Image(surface(seed)))
    recipe = teach(sorted(tmp_path.glob("*.png")), tmp_path / "recipe", Setup(whole_frame=True)).recipe
    for seed in range(20, 26):
        pixels = surface(seed)
        assert inspect(Image(pixels), recipe).verdict == "pass"
        pixels[-8:, -8:] //= 2
        (defect,) = inspect(Image(pixels), recipe).defects
        assert (defect.x, defect.y) == pytest.approx((pixels.shape[1] - 8, pixels.shape[0] - 8), abs=2)
    assert inspect(Image(np.full((90, 90), 120, np.uint8)), recipe).verdict == "fail"


class TestFolder:
    def test_editing_the_limits_needs_no_teaching_and_changes_the_revision(self, copy):
        text = (copy / "limits.toml").read_text()
        (copy / "limits.toml").write_text("# A note.\n" + text, encoding="utf-8-sig", newline="\r\n")
        assert load_recipe(copy).revision == recipe_for("small").revision
        (copy / "limits.toml").write_text(text.replace("sensitivity = 1.0", "sensitivity = 2"))
        assert load_recipe(copy).limits.sensitivity == 2
        assert load_recipe(copy).revision != recipe_for("small").revision

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("sensitivty = 1", "did you mean sensitivity"),
            ("sensitivity = nan", "sensitivity is nan"),
            ("sensitivity = 1,2", "not valid TOML"),
            ("[[zones]]\nfrom_mm = 9\nto_mm = 3", r"zones\[1\]: to_mm must be greater"),
        ],
    )
    def test_a_wrong_limit_is_named(self, copy, text, message):
        (copy / "limits.toml").write_text(text)
        with pytest.raises(UserError, match=message):
            load_recipe(copy)

    def test_any_limits_can_be_written_and_read_back(self, tmp_path):
        limits = Limits(
            shade_tolerance_percent=8, zones=[Zone(name='"é\\\n\x7f🙂', from_mm=0, to_mm=1e-5, sensitivity=2)]
        )
        assert revise(recipe_for("small"), tmp_path / "new", limits=limits).limits == limits

    @pytest.mark.parametrize("name", ["recipe.json", "learnt.npz", "lighting.npz"])
    @pytest.mark.parametrize("damage", ["cut", "flipped", "gone"])
    def test_damage_is_named(self, copy, name, damage):
        content = bytearray((copy / name).read_bytes())
        content[len(content) // 2] ^= 0x80
        (copy / name).write_bytes(content[: 300 if damage == "cut" else None])
        if damage == "gone":
            (copy / name).unlink()
        with pytest.raises(UserError, match=r"damaged|not a recipe"):
            load_recipe(copy)

    def test_a_later_format_is_refused(self, copy):
        (copy / "recipe.json").write_text(json.dumps({"format": recipes.FORMAT + 1}))
        with pytest.raises(UserError, match="later release"):
            load_recipe(copy)

    def test_arrays_of_another_method_are_rebuilt_from_the_images(self, copy):
        manifest = json.loads((copy / "recipe.json").read_text())
        (copy / "recipe.json").write_text(json.dumps(manifest | {"method": 0}))
        (copy / "learnt.npz").write_bytes(b"arrays that mean something else")
        assert load_recipe(copy).revision == recipe_for("small").revision

    def test_a_loaded_recipe_can_go_to_another_process(self):
        assert pickle.loads(pickle.dumps(recipe_for("small"))).revision == recipe_for("small").revision


def test_a_batch_of_which_nothing_can_be_added_makes_no_revision(tmp_path):
    base = recipe_for("small")
    with pytest.raises(UserError, match=r"none of the images can be added .* cut off"):
        teach(write_slates(tmp_path, SMALL, [1], defect="cut_off"), tmp_path / "more", Setup(), base=base)
    assert not (tmp_path / "more").exists()
