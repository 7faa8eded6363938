"""What people and the PLC can change on a running line."""

import json
import shutil

import pytest

from grading.limits import Limits
from grading.verdict import Verdict
from inspection.errors import UserError
from inspection.inspector import inspect
from inspection.line.intake import SWITCHED
from inspection.line.loop import CHALLENGE, GATE_TEST
from inspection.line.plc.registers import Alarm, Fault
from inspection.line.status import Counts
from inspection.recipe import Setup, load_recipe, revise
from inspection.records.revisions import load_revision, revision_folder
from tests.acquisition.genicam.fake_camera import wait_until
from tests.inspection.line.rig import SCENE, belt, strips

PASS, FAIL, UNINSPECTED = Verdict


@pytest.fixture
def strict(small_recipe, tmp_path):
    """A revision that fails good slates."""
    return revise(small_recipe, tmp_path / "strict", limits=Limits(sensitivity=10))


def test_the_lot_changes_between_slates_and_outlives_a_restart_as_shadow_mode_does(make_line, sound, flawed):
    line = make_line().start()
    frames = strips(sound[0])
    line.send(frames[:4])
    wait_until(line.slates)
    line.gate.control(lot_number=70_000)
    line.wait(lambda reading: reading.status.lot_number == 70_000)
    line.verdict_after(lambda: line.send(frames[4:]))
    line.convey(sound[0])
    line.station.set_lot("ann", " <b>lot 9 ")
    line.station.set_shadow("ann", True)
    with pytest.raises(UserError, match="one line"):
        line.station.set_lot("ann", "a\nb")
    line.stop()
    assert line.start().convey(flawed) is FAIL  # Shadow mode forges no pass.
    assert line.gate.read().status.shadow
    rows = line.finish(compare_counters=False)
    assert [(row.lot, row.shadow) for row in rows] == [("", False), ("70000", False), ("<b>lot 9", True)]
    assert line.changes()[-3:] == [
        ("PLC", "set lot", "", "70000"),
        ("ann", "set lot", "70000", "<b>lot 9"),
        ("ann", "set shadow", False, True),
    ]


def test_a_gate_test_and_a_challenge_run_only_ever_reject(make_line, sound, flawed):
    line = make_line(archive={"review": 1}).start()
    line.station.test_gate("ann", 4)
    verdicts = [line.convey(image) for image in (sound[0], sound[0], sound[0], flawed, sound[0])]
    assert verdicts == [UNINSPECTED, PASS, UNINSPECTED, FAIL, PASS]
    line.gate.control(challenge=True)
    line.wait(lambda reading: reading.status.challenge)
    assert [line.convey(flawed), line.convey(sound[0])] == [FAIL, UNINSPECTED]
    assert line.station.status().challenge_counts == Counts(passed=1, failed=1)
    assert Alarm.CHALLENGE_MISSED in line.gate.read().status.alarms
    line.gate.control(challenge=False, acknowledge=True)
    line.wait(lambda reading: not reading.status.alarms)
    rows = line.finish()
    assert (rows[0].told_cause, rows[6].told_cause, rows[6].verdict) == (GATE_TEST, CHALLENGE, "pass")
    assert [row.slate_number for row in rows if row.challenge] == [6, 7]
    assert [row.slate_number for row in rows if row.for_review] == [2, 5]
    assert [event.acknowledged_by for event in line.events("alarm")] == ["PLC"]


def test_the_plc_changes_the_recipe_with_its_camera_settings(make_line, small_recipe, strict, sound):
    recipes = [
        {"name": "usual", "number": 1, "folder": small_recipe.folder},
        {"name": "strict", "number": 2, "folder": strict.folder, "features": [["ExposureTime", 55.0]]},
        {"name": "wrong", "number": 3, "folder": strict.folder, "features": [["ExposureTime", -1.0]]},
    ]
    line = make_line(recipes=recipes, camera={"features": [["ExposureTime", 80.0]]}).start()

    def ask_for(number):
        line.gate.control(recipe_number=number)
        line.wait(lambda reading: reading.status.recipe_number == number and reading.status.ready)

    ask_for(2)
    assert line.camera.feature("ExposureTime") == 55
    # The first frame after the change may have been exposed before it, and here a slate starts in that frame.
    assert line.verdict_after(lambda: line.send([sound[0].pixels, belt()])) is UNINSPECTED
    assert line.convey(sound[0]) is FAIL
    for refused in (9, 3):
        line.gate.control(recipe_number=refused)
        wait_until(
            lambda number=refused: any(f"recipe {number}," in each.message for each in line.station.status().faults)
        )
        assert line.wait_for_fault(Fault.RECIPE_REFUSED).status.recipe_number == 2
    ask_for(1)
    assert line.camera.feature("ExposureTime") == 80
    cut = int(min(y for _, y in inspect(sound[0], small_recipe).corners)) + 20  # Too little of a slate to be told yet.
    frames = [sound[0].pixels[:cut], sound[0].pixels[cut:], belt()]
    assert line.verdict_after(lambda: line.send(frames)) is UNINSPECTED
    assert line.convey(sound[0]) is PASS
    rows = line.finish()
    assert rows[0].cause == rows[2].cause == SWITCHED
    assert [row.revision for row in rows[1::2]] == [strict.revision, small_recipe.revision]


def test_revisions_are_kept_activated_and_rolled_back(make_line, small_recipe, strict, sound):
    line = make_line().start()
    with pytest.raises(UserError, match="no earlier revision"):
        line.station.roll_back("eve")
    with pytest.raises(UserError, match="keeps no recipe revision"):
        line.station.activate("eve", "../..")
    revision = line.station.register("eve", strict.folder)
    shutil.rmtree(strict.folder)
    assert line.convey(sound[0]) is PASS
    line.station.activate("eve", revision)
    assert line.convey(sound[0]) is FAIL
    line.stop()
    assert line.start().station.status().revision == revision  # The unchanged configuration does not undo it.
    line.station.roll_back("eve")
    assert line.convey(sound[0]) is PASS
    assert [row.revision for row in line.station.revisions()] == [revision, small_recipe.revision]
    line.finish(compare_counters=False)
    before, after = ({"recipe": "small", "revision": each} for each in (revision, small_recipe.revision))
    assert line.changes()[-1] == ("eve", "activate", before, after)

    (revision_folder(line.data, revision) / "limits.toml").write_text("sensitivity = 0.5\n")
    with pytest.raises(UserError, match="changed after it was kept"):
        load_revision(line.data, revision)


def test_an_edited_folder_is_activated_at_the_next_start(make_line, strict):
    line = make_line(strict).start()
    line.stop()
    (strict.folder / "limits.toml").write_text("sensitivity = 1.5\n")
    assert line.start().station.recipe.limits.sensitivity == 1.5
    assert line.station.status().revision == load_recipe(strict.folder).revision


def test_with_no_recipe_it_collects_references_and_teaches_itself_ready(make_line, sound, flawed):
    line = make_line(recipe=None).start()
    station = line.station
    line.wait_for_fault(Fault.NO_RECIPE)
    line.send([belt()])
    wait_until(station.latest_image)
    station.collect("eve", len(sound))
    for number, image in enumerate(sound, 1):
        assert line.convey(image) is UNINSPECTED
        wait_until(lambda number=number: len(station.status().collection.saved) == number)

    def finished_job():
        wait_until(lambda: not station.status().job.running, 240)
        return station.status().job

    references = station.status().collection.saved
    station.teach("eve", "new", references, Setup(mm_per_pixel=SCENE.rig.mm_per_pixel))
    job = finished_job()
    assert (job.error, station.status().ready) == (None, False)
    station.activate("eve", job.revision)
    assert [line.convey(sound[0]), line.convey(flawed)] == [PASS, FAIL]
    station.recalibrate("eve", references[:6])
    assert finished_job().revision not in (None, job.revision)
    line.finish()


def test_a_revision_of_an_older_method_is_learnt_again_once(make_line, sound):
    line = make_line().start()
    line.stop()
    (old,) = (line.data / "recipes").iterdir()
    manifest = json.loads((old / "recipe.json").read_text())
    (old / "recipe.json").write_text(json.dumps(manifest | {"method": 0, "references": manifest["references"][:12]}))
    assert line.start().convey(sound[0]) is not UNINSPECTED
    (row,) = line.finish()
    assert load_revision(line.data, row.revision).revision == row.revision != old.name
    assert line.changes()[-1][:2] == ("upgrade", "activate")
