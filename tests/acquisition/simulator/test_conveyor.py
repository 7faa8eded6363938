import numpy as np
import pytest

from acquisition.assembler import BELT_DISTURBED, LINES_LOST, TOO_LONG, Assembler, Slate, measure_belt
from acquisition.simulator.conveyor import Conveyor, Load
from acquisition.simulator.scenes import SCENES

SMALL = SCENES["small"]


class Clock:
    now_s = 100.0

    def __call__(self):
        return self.now_s

    def sleep(self, seconds):
        self.now_s += seconds


def frames_of(conveyor, timeout_s=10):
    frames = []
    conveyor.open()
    with pytest.raises(EOFError):
        while True:
            frames.append(conveyor.read(timeout_s))
    return frames


def images_of(conveyor):
    frames = frames_of(conveyor)
    assembler = Assembler(measure_belt(frames[0].image), max_rows=1000)
    return [event.image for frame in frames for event in assembler.push(frame) if isinstance(event, Slate)]


@pytest.mark.parametrize("name", ["small", "small-mono"])
@pytest.mark.parametrize(
    ("mishap", "faults"),
    [
        ("stop", ()),
        ("ripple", ()),
        ("stop_without_encoder", (BELT_DISTURBED,)),
        ("reversal", (BELT_DISTURBED,)),
        ("touching", (TOO_LONG,)),
        ("lost_frame", (LINES_LOST,)),
    ],
)
def test_a_mishap_touches_one_image(name, mishap, faults):
    conveyor = Conveyor(SCENES[name], slates=[Load(), Load(mishap=mishap), Load()])
    assert [image.faults for image in images_of(conveyor)] == [(), faults, ()]
    assert [slate.number for slate in conveyor.sent] == list(range(4 if mishap == "touching" else 3))


@pytest.mark.parametrize("strip_rows", [37, 2500])
def test_strips_have_one_height_and_carry_every_slate(strip_rows):
    conveyor = Conveyor(SMALL, slates=3, strip_rows=strip_rows)
    assert {len(frame.image.pixels) for frame in frames_of(conveyor)} == {strip_rows}
    assert len(images_of(Conveyor(SMALL, slates=3, strip_rows=strip_rows))) == 3


def test_triggered_frames_can_be_doubled_or_lost():
    script = [Load(mishap="double_trigger"), Load(mishap="lost_frame"), Load(lamp=0.5)]
    first, double, dim = frames_of(Conveyor(SMALL, slates=script, strip_rows=None))
    assert double.camera_s - first.camera_s == pytest.approx(0.02)
    assert (first.lost_before, double.lost_before, dim.lost_before) == (0, 0, 1)
    assert dim.image.pixels.mean() < 0.6 * first.image.pixels.mean()


def test_pacing_follows_the_clock_and_a_stop_delays_what_follows():
    clock, seen = Clock(), []
    script = [Load(), Load(mishap="stop"), Load()]
    conveyor = Conveyor(
        SMALL, slates=script, slates_per_s=2, clock=clock, sleep=clock.sleep, on_leading_edge=seen.append
    )
    frames = frames_of(conveyor, timeout_s=0.05)
    assert None in frames
    assert frames[-1].received_s == pytest.approx(102)
    assert seen == conveyor.sent
    assert [slate.leading_edge_s for slate in seen] == pytest.approx([100.085, 100.585, 101.585], abs=0.02)


def test_a_pool_goes_round_without_end():
    conveyor = Conveyor(SMALL, pool=2, strip_rows=None, defect_rate=1)
    conveyor.open()
    pictures = [conveyor.read(1).image.pixels for _ in range(50)]
    assert np.array_equal(pictures[0], pictures[48]) and not np.array_equal(pictures[0], pictures[1])
    assert all(slate.truth.defect for slate in conveyor.sent)
    conveyor.close()
    with pytest.raises(EOFError):
        conveyor.read(1)
