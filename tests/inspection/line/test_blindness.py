"""What the station concludes from the simulator's pictures of a failing rig or process."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from acquisition.image import Image
from grading.verdict import Defect, Inspection, Verdict
from inspection.inspector import inspect
from inspection.line.conditions import Conditions
from inspection.line.config import Health
from inspection.line.light import LightMeter
from inspection.line.plc.registers import Alarm, Fault
from inspection.line.watch import Watch
from inspection.records.database import open_station
from inspection.records.ledger import Ledger
from tests.inspection.line.rig import belt, slate


class Lookout:
    def __init__(self, recipe, ledger):
        self.recipe, self.conditions = recipe, Conditions("test", ledger)
        self.watch = Watch(recipe, Health(), self.conditions)

    def see(self, slates, belt_options=None, **options):
        """Show slates, as strips and then whole, and return the codes that stand afterwards."""
        for seed in range(slates):
            image = slate(seed, **options)
            for rows in (belt(**options if belt_options is None else belt_options), image.pixels[300:], image.pixels):
                self.watch.light.look(replace(image, pixels=rows))
            inspection = inspect(image, self.recipe)
            self.watch.see_picture(image, inspection)
            if self.conditions.fault() is None:
                self.watch.see_product(inspection)
        return self.codes()

    def codes(self):
        return [condition.code for condition in self.conditions.standing() if not condition.ended]


@pytest.fixture
def lookout(tmp_path, small_recipe):
    engine = open_station(tmp_path, create=True)
    ledger = Ledger(engine, 1)
    yield Lookout(small_recipe, ledger)
    ledger.close()
    engine.dispose()


def test_a_sound_line_raises_nothing(lookout):
    assert lookout.see(32) == []


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"lamp": 0.6}, "lamp_dim"),
        ({"lamp": 0.02}, "lamp_dead"),
        ({"lamp": 4.0}, "saturation"),
        ({"blur_px": 1.6}, "blur"),
        ({"lens_dirt": 0.3, "across": 0.0}, "streak"),
    ],
)
def test_blindness_is_named_and_ends_with_its_cause(lookout, options, code):
    assert lookout.see(4, **options) == [code]
    assert lookout.see(9) == []


def test_a_fading_lamp_warns_while_slates_still_pass(lookout, small_recipe):
    assert lookout.see(30, lamp=0.93) == ["lamp_fading"]
    assert sum(inspect(slate(seed, lamp=0.93), small_recipe).verdict is Verdict.PASS for seed in range(10)) >= 9


def test_darker_paint_is_not_blamed_on_the_lamp(lookout):
    assert lookout.see(30, belt_options={}, brightness=-0.08) == ["paint_drift"]


def mottled(seed):
    blotches = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(128, 2048)), (0, 0), 8)
    return 1 + 0.12 * blotches / blotches.std()


@pytest.mark.parametrize(
    ("taught", "seen_over_taught", "can_tell"),
    [
        (np.full(2048, 0.1), mottled, True),
        (np.r_[np.zeros(200), np.full(1848, 0.1)], lambda _: np.ones((128, 1)), True),
        (np.full(2048, 0.1), lambda _: np.linspace(0.85, 1.15, 128)[:, None], True),
        (np.zeros(2048), lambda _: np.ones((128, 1)), False),
    ],
    ids=["mottled belt", "unlit margin", "area camera lit from one end", "black gap between rollers"],
)
@pytest.mark.parametrize("lamp", [1.0, 0.7])
def test_the_lamp_is_judged_rightly_on_other_rigs_at_16_bits(lookout, taught, seen_over_taught, can_tell, lamp):
    recipe = SimpleNamespace(belt_profile=np.maximum(taught, 1 / 512), slate_level=0.3, bits=16)  # As teaching has it.
    meter = LightMeter(recipe, Health(), lookout.conditions)
    for seed in range(12):
        meter.look(Image((65535 * lamp * taught * seen_over_taught(seed)).astype(np.uint16), 16))
    assert lookout.codes() == (["lamp_dim"] if can_tell and lamp < 1 else [])


def failed_at(across):
    return Inspection(Verdict.FAIL, 2.0, defects=(Defect("line", 200, 50, 4, 500, 100.0, 2.0, across=across),))


@pytest.mark.parametrize(("places", "codes"), [([0.3] * 5, ["lane"]), ([n / 9 for n in range(8)], ["reject_run"])])
def test_a_lane_or_a_run_is_an_alarm_that_stays_listed_until_acknowledged(lookout, sound, places, codes):
    lookout.watch.light.look(Image(belt(), 8))
    for across in places:
        assert lookout.codes() == []
        lookout.watch.see_picture(sound[0], failed_at(across))
        lookout.watch.see_product(failed_at(across))
    assert lookout.codes() == codes  # The belt shows no streak, so the lens is not blamed.
    assert lookout.see(7) == []
    assert lookout.conditions.codes() == (Fault.NONE, Alarm[codes[0].upper()])
    lookout.conditions.acknowledge("me")
    assert lookout.conditions.standing() == ()


def test_a_blind_station_passes_nothing_and_recovers_unaided(make_line, sound):
    line = make_line().start()
    line.run_empty(lambda reading: reading.status.fault is Fault.LAMP_DIM, lamp=0.7)
    line.run_empty(lambda reading: reading.status.ready)
    assert line.convey(slate(blur_px=1.6)) is not Verdict.PASS
    assert line.convey(sound[0]) is Verdict.PASS
    line.finish()
