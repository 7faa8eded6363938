"""Faults of the camera and the belt. `Line.finish` checks what must hold after each."""

import numpy as np
import pytest

from acquisition.image import Image
from grading.verdict import Verdict
from inspection.line.loop import BELT_STOPPED
from inspection.line.plc.registers import Fault
from inspection.line.sources import LOST_FRAME
from tests.acquisition.genicam.fake_camera import wait_until
from tests.inspection.line.rig import belt, slate, strips

PASS, FAIL, UNINSPECTED = Verdict


def interrupted(line, image, mishap):
    """Convey a slate whose fourth strip goes to `mishap` instead of the camera, and return its verdict."""
    frames = strips(image)

    def convey():
        line.send(frames[:3])
        mishap(frames[3])
        line.send(frames[4:])

    return line.verdict_after(convey)


def take_in_hand(line, image):
    """Send half of a slate, and return the other half."""
    frames = strips(image)
    line.send(frames[:4])
    wait_until(lambda: line.station.intake.in_hand)
    return frames[4:]


def test_lost_incomplete_and_short_frames_and_a_wrap_of_their_ids(make_line, sound):
    line = make_line()
    camera = line.camera
    camera.id_bits, camera.next_id = 16, 65532
    line.start()
    assert line.convey(sound[0]) is PASS
    assert camera.next_id < 10
    assert interrupted(line, sound[0], lambda _: camera.lose()) is UNINSPECTED
    assert interrupted(line, sound[0], lambda strip: camera.send(strip, incomplete=True)) is UNINSPECTED
    assert interrupted(line, sound[0], lambda strip: line.send([strip[:50], strip[50:]])) is PASS
    rows = line.finish()
    assert len(rows) == 4
    assert rows[3].score == rows[0].score
    assert {event.code for event in line.events("fault")} == {"lost_lines"}


def test_with_an_encoder_a_stop_changes_nothing_and_only_a_running_belt_makes_silence_a_fault(make_line, sound):
    line = make_line(camera={"silent_s": 1.0})
    line.start().gate.control(belt_running=False)
    line.wait_for_fault(Fault.NONE)
    rest = take_in_hand(line, sound[0])
    stopped_s = line.station.status().beat_s
    wait_until(lambda: line.station.status().beat_s > stopped_s + 1.3)
    assert (line.station.status().state, line.gate.read().seen) == ("idle", 0)
    assert line.verdict_after(lambda: line.send(rest)) is PASS

    line.gate.control(belt_running=True)
    line.wait_for_fault(Fault.CAMERA_SILENT)
    line.gate.control(belt_running=False)
    assert line.convey(sound[0]) is PASS
    line.finish()


def test_with_no_encoder_a_stop_spoils_that_slate_once_however_long_it_lasts(make_line, sound):
    line = make_line(camera={"encoder": False}).start()

    def stop(strip, repeats):
        line.gate.control(belt_running=False)
        line.send([np.repeat(strip[:1], 128, axis=0)] * repeats)
        wait_until(lambda: line.station.status().state == "idle")
        line.gate.control(belt_running=True)
        line.send([strip])

    assert interrupted(line, sound[0], lambda strip: stop(strip, 1)) is UNINSPECTED
    assert interrupted(line, sound[0], lambda strip: stop(strip, 30)) is UNINSPECTED
    assert line.convey(sound[0]) is PASS
    rows = line.finish()
    assert len(rows) == 3
    assert BELT_STOPPED in rows[0].cause


def test_a_reversal_and_touching_slates_are_uninspected(make_line, sound):
    line = make_line().start()
    assert interrupted(line, sound[0], lambda strip: line.send([strip, strip[::-1], strip])) is UNINSPECTED
    assert line.convey(slate(defect="touching")) is UNINSPECTED
    assert line.convey(sound[0]) is PASS
    assert len(line.finish()) == 3


def test_a_belt_that_is_never_seen_empty_is_a_fault_until_it_is(make_line, sound):
    line = make_line().start()
    soiled = belt().copy()
    soiled[:, 200:300] //= 2
    line.send([belt(), *[soiled] * 20])
    assert line.wait(lambda reading: reading.seen and not reading.status.ready).status.fault is Fault.NO_GAP
    assert line.convey(sound[0]) is PASS
    assert [row.told for row in line.finish()] == ["uninspected", "pass"]


@pytest.mark.parametrize(("mode", "fault"), [("continuous", Fault.SLATES_UNSEEN), ("area", Fault.CAMERA_SILENT)])
def test_tokens_for_slates_that_the_camera_never_shows_are_a_fault_until_it_shows_one(make_line, sound, mode, fault):
    line = make_line(camera={"mode": mode}, plc={"token_window_ms": [0, 50]}).start()
    wait = line.run_empty if mode == "continuous" else line.wait
    for _ in range(5):
        token = line.gate.see_slate()
        wait(lambda reading, token=token: reading.verdict(token))
    line.wait_for_fault(fault)
    line.send(strips(sound[0]) if mode == "continuous" else [sound[0].pixels])
    line.wait(lambda reading: reading.status.ready and reading.results[0].token == 0)
    assert line.finish()[-1].verdict == "pass"


def test_an_area_camera_counts_a_double_trigger_once(make_line, sound, flawed):
    line = make_line(camera={"mode": "area", "double_trigger_ms": 60_000}).start()
    assert line.convey(sound[0]) is PASS
    line.send([sound[0].pixels])
    wait_until(lambda: line.station.intake.frames == 2)
    line.camera.lose()  # A frame after a lost one is another slate's, however soon it comes.
    line.convey(flawed)
    line.wait(lambda reading: reading.seen == 3)
    rows = line.finish()
    assert [(row.told, row.cause) for row in rows] == [("pass", None), ("uninspected", LOST_FRAME), ("fail", None)]


def test_a_triggered_frame_that_ends_early_never_passes(make_line, sound):
    line = make_line(camera={"mode": "triggered", "double_trigger_ms": 0}).start()
    assert line.convey(Image(sound[0].pixels[:400])) is UNINSPECTED
    assert line.convey(sound[0]) is PASS
    line.finish()


def test_a_camera_that_is_unplugged_or_hangs_comes_back_unaided(make_line, sound):
    line = make_line(camera={"hang_s": 2}).start()
    for fail, mend in [(line.camera.unplug, line.camera.replug), (line.camera.hang, lambda: None)]:
        take_in_hand(line, sound[0])
        assert line.verdict_after(fail) is UNINSPECTED
        mend()
        line.wait_for_fault(Fault.NONE)
        line.send([belt()] * 2)
        assert line.convey(sound[0]) is PASS
    assert [row.told for row in line.finish()] == ["uninspected", "pass"] * 2
    lost = [event for event in line.events("downtime") if event.code == "camera_lost"]
    assert len(lost) >= 2
    assert all(event.ended_at for event in lost)
