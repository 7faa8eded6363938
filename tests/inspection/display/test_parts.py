"""The display's small pure parts."""

from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.datastructures import FormData

from acquisition.image import Image
from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from grading.limits import Limits, Zone
from grading.verdict import Defect, Verdict
from inspection.display import optics, typed
from inspection.display.banner import Shown, banner
from inspection.display.limits_form import read_limits
from inspection.display.live_parts import yield_trend
from inspection.display.throttle import FORGOTTEN_AFTER_S, LONGEST_WAIT_S, Throttle
from inspection.display.wording import explain_verdict
from inspection.errors import UserError
from inspection.line.status import Status

quick = settings(derandomize=True, deadline=None, max_examples=200, database=None)


@quick
@given(st.booleans(), st.floats(0, 5), st.floats(0, 20), st.sampled_from(Verdict))
def test_pass_is_shown_only_as_news_from_a_working_station(ready, silent_s, age_s, told):
    status = Status(ready=ready, state="running" if ready else "fault", beat_s=-silent_s)
    said = banner(status, Shown(1, told, -age_s), 0.0)
    assert (said.word == "PASS") == (told is Verdict.PASS and ready and silent_s <= 1.5 and age_s < 10)


def test_waits_double_up_to_a_limit_and_are_forgotten():
    now = [0.0]
    throttle, waits = Throttle(3, lambda: now[0]), []
    assert [throttle.admit("a") for _ in range(3)] == [0, 0, 0]
    for _ in range(10):
        waits.append(throttle.admit("a"))
        now[0] += waits[-1]
        assert throttle.admit("a") == 0
    assert waits == [2, 4, 8, 16, 32, 64, 128, 256, LONGEST_WAIT_S, LONGEST_WAIT_S]
    assert throttle.admit("b") == 0
    now[0] += FORGOTTEN_AFTER_S + 1
    assert [throttle.admit("a") for _ in range(4)] == [0, 0, 0, 2]


@pytest.mark.parametrize(("text", "value"), [("0.5", 0.5), (" 0,5 ", 0.5), ("0,125", 0.125), (".5", 0.5), ("", None)])
def test_numbers_as_people_type_them(text, value):
    assert typed.number(text, "Size") == value


@pytest.mark.parametrize("text", ["1,000", "nan", "inf", "1e999", "1_0", "5 mm", "1.2.3"])
def test_a_doubtful_number_names_its_field(text):
    with pytest.raises(UserError, match=r"^Size: "):
        typed.number(text, "Size")


def test_times_are_the_plants():
    assert typed.moment("2027-07-01T14:00", "From", ZoneInfo("Europe/Dublin")) == datetime(2027, 7, 1, 13, tzinfo=UTC)


def test_zones_are_added_and_removed_by_their_fields():
    present = Limits(sensitivity=2, zones=(Zone(from_mm=0, to_mm=50),))
    rows = [("", "", "", "", ""), ("lap", "350", "600", "0,5", "")]
    form = [(f"zone_{name}", text) for row in rows for name, text in zip(Zone.model_fields, row, strict=True)]
    limits = read_limits(FormData([*form, ("shade_tolerance_percent", "")]), present)
    assert limits == Limits(sensitivity=2, zones=(Zone(name="lap", from_mm=350, to_mm=600, sensitivity=0.5),))
    for text, message in (("", "give a number"), ("11", "less than or equal to 10")):
        with pytest.raises(UserError, match=f"sensitivity.*{message}"):
            read_limits(FormData({"sensitivity": text}), present)


def test_reasons_in_plain_words():
    spot = Defect("dark spot", 0, 0, 6, 5, 1.26, 3.0)
    assert explain_verdict("fail", None, [spot, spot]) == "Dark spot, 1.3 mm², and 1 more"
    assert explain_verdict("fail", None, [replace(spot, plant_kind="no_paint", area_mm2=None)]) == "No paint, 6 × 5 px"
    assert explain_verdict("fail", None, [replace(spot, kind="shade", plant_kind="unknown")]) == "Wrong shade"
    assert explain_verdict("uninspected", "it came too late", [spot]) == "It came too late"


def test_the_trend_falls_when_rejects_begin():
    chart = yield_trend([True] * 400 + [True, True, True, False] * 25)
    assert chart.up == ("100 %", "80 %", "60 %")
    assert chart.path.startswith("M0.0 0.0") and chart.path.endswith("L100.0 62.5")
    assert yield_trend([True] * 9) is None


@pytest.mark.parametrize("skew_deg", [0, 8])
def test_the_scale_holds_for_a_skewed_slate_on_oblong_pixels(skew_deg):
    scene = SCENES["small-mono"]
    slate = render(scene, 1, skew_deg=skew_deg)
    scale = np.array(slate.truth.size_mm) / optics.measure(slate.image).slate_px
    assert scale == pytest.approx(scene.rig.mm_per_pixel, rel=0.003)


def test_sharpness_follows_focus_and_not_exposure():
    image = render(SCENES["small-mono"], 1).image
    sharp = optics.measure(image)
    blurred = optics.measure(replace(image, pixels=cv2.GaussianBlur(image.pixels, (0, 0), 1.5)))
    dim = optics.measure(replace(image, pixels=image.pixels // 2))
    assert blurred.sharpness < 0.7 * sharp.sharpness
    assert (dim.sharpness, dim.level) == pytest.approx((sharp.sharpness, sharp.level / 2), rel=0.02)


@pytest.mark.parametrize("shape", [(1, 1), (1, 512, 3), (64, 64), (200, 300, 3)])
@pytest.mark.parametrize("level", [0, 4095])
def test_a_black_or_saturated_frame_is_measured(shape, level):
    found = optics.measure(Image(np.full(shape, level, np.uint16), 12))
    assert (found.saturated, found.black, found.slate_px) == (level > 0, level == 0, None)
