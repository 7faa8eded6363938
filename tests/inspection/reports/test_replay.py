import json
import os
import signal
from dataclasses import replace

import pytest
from distributed import Client, LocalCluster
from sqlalchemy import update

from acquisition.files import write_image
from grading.limits import Limits
from grading.verdict import Verdict
from inspection import RELEASE
from inspection.errors import UserError
from inspection.recipe import revise
from inspection.records.archive import image_path
from inspection.records.models import InspectionRow
from inspection.records.revisions import revision_folder
from inspection.records.selection import Selection
from inspection.reports import replay_plans
from inspection.reports.replay import replay, what_would_change
from inspection.reports.replay_batches import replay_batch
from inspection.reports.replay_journal import open_journal
from inspection.reports.replay_plans import plan_station
from inspection.reports.workers import Workers
from tests.inspection.reports.pages import Page
from tests.inspection.reports.stations import BELT, FAULTY, SPECKED, editing, slate

LENIENT = Limits(sensitivity=0.8, smallest_defect_mm2=70)
"""Lets the specks through, and not the patches."""


def main_figures(summary):
    return [summary[key] for key in ("replayed", "changed", "skipped")]


def contents(folder):
    # SQLite makes and removes its -wal and -shm files for any reader.
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "db-" not in path.name}


def test_the_recorded_revision_gives_the_recorded_results_and_nothing_is_touched(recorded, run):
    before = contents(recorded)
    [summary] = run("replay", "--data", recorded, "--workers", 2)
    assert main_figures(summary) == [21, 0, 1]
    assert (summary["different"], summary["no_image"], summary["verdicts"]["uninspected"]) == (0, 1, 1)
    assert contents(recorded) == before


def test_other_limits_show_what_would_change_with_pictures(recorded, run, tmp_path):
    (tmp_path / "limits.toml").write_text("sensitivity = 0.8\nsmallest_defect_mm2 = 70")
    options = ["--limits", tmp_path / "limits.toml", "--lot", "B", "--verdict", "fail", "--out", tmp_path / "a.html"]
    *changes, summary = run("replay", "--data", recorded, *options)
    assert [change["slate_number"] for change in changes] == list(SPECKED)
    assert {(change["before"]["verdict"], change["after"]["verdict"]) for change in changes} == {("fail", "pass")}
    assert main_figures(summary) == [10, 6, 0]
    page = Page(tmp_path / "a.html")
    assert "From fail to pass: 6 slates" in page.text
    assert page.pictures == [f"slate {number}" for number in SPECKED for _ in ("whole", "magnified")]


def test_new_rejects_are_estimated_for_the_passes_that_have_no_image(recorded, run, tmp_path):
    (tmp_path / "limits.toml").write_text("sensitivity = 4")
    with editing(recorded) as session:
        session.execute(update(InspectionRow).where(InspectionRow.slate_number <= 6).values(archive="no"))
    command = ("replay", "--data", recorded, "--limits", tmp_path / "limits.toml", "--out", tmp_path / "a.html")
    # Both of two were rejected, which is 16 % to 100 % of the other seven.
    assert "Only 2 of the 9 passes could be replayed. Among them all, 3 to 9 would" in run(*command, words=True)
    assert "3 to 9 would now be rejected" in Page(tmp_path / "a.html").text


def test_a_faulty_image_stays_uninspected_under_another_recipe(recorded, recipe, tmp_path):
    preview = what_would_change(recorded, revise(recipe, tmp_path / "new", limits=LENIENT).folder, last=3)
    assert (preview.replayed, preview.skipped, preview.newly_rejected.total) == (3, 0, 0)
    assert [(change.slate_number, change.before) for change in preview.changes] == [(19, "fail"), (20, "fail")]


def test_lost_images_altered_records_and_another_release_are_all_named(recorded, run):
    image_path(recorded, 1).unlink()
    image_path(recorded, 2).write_bytes(image_path(recorded, 2).read_bytes()[:-9])
    with editing(recorded) as session:
        for number, values in {
            3: {"revision": None},
            4: {"score": 0.01},
            9: {"verdict": "pass", "release": "0.0.1"},
        }.items():
            session.execute(update(InspectionRow).where(InspectionRow.slate_number == number).values(values))
    *_, summary = run("replay", "--data", recorded, "--lot", "A")
    assert main_figures(summary) == [7, 1, 3]
    assert [summary[key] for key in ("no_image", "unreadable", "no_recipe", "different")] == [1, 1, 1, 1]
    words = run("replay", "--data", recorded, "--lot", "A", words=True)
    assert "slate 9: pass" in words
    assert f"Release 0.0.1 recorded 1 of these; this is {RELEASE}" in words


def test_an_edited_revision_is_refused_but_one_from_an_earlier_method_is_learnt_again(recorded, recipe, run):
    kept = revision_folder(recorded, recipe.revision)
    (kept / "limits.toml").write_text("sensitivity = 0.79")
    with pytest.raises(UserError, match=f"was changed, and is no longer revision {recipe.revision}"):
        run("replay", "--data", recorded, "--lot", "A")
    manifest = json.loads((kept / "recipe.json").read_text())
    (kept / "recipe.json").write_text(json.dumps(manifest | {"method": 0}))
    assert main_figures(run("replay", "--data", recorded, "--lot", "A")[-1]) == [10, 0, 0]


def test_a_folder_is_compared_with_a_baseline(recipe, run, tmp_path):
    for number in (1, 9, 15):
        write_image(tmp_path / f"{number}.png", slate(number).image)
    lenient = revise(recipe, tmp_path / ".lenient", limits=LENIENT)
    change, summary = run("replay", "--data", tmp_path, "--recipe", lenient.folder, "--baseline", recipe.folder)
    assert change["file"] == str(tmp_path / "15.png")
    assert main_figures(summary) == [3, 1, 0]


def test_an_interrupted_replay_resumes_and_counts_each_slate_once(recorded, tmp_path):
    def interrupt(done, total):
        if done >= 16:
            raise KeyboardInterrupt

    plan, state = plan_station(recorded, Selection(), limits=LENIENT), tmp_path / "state"
    with pytest.raises(KeyboardInterrupt):
        replay(plan, lambda change: None, state=state, progress=interrupt)
    [journal] = state.iterdir()
    journal.write_bytes(journal.read_bytes() + b'{"position": 20, "verd')
    assert plan_station(recorded, Selection()).key != plan.key
    image_path(recorded, 15).unlink()  # Were it inspected again, it would now be skipped.

    changes = []
    summary = replay(plan_station(recorded, Selection(), limits=LENIENT), changes.append, state=state).summary()
    assert [change.slate_number for change in changes if change.before == Verdict.FAIL][-6:] == list(SPECKED)
    assert (summary["resumed"], summary["replayed"], summary["skipped"]) == (16, 21, 1)
    assert not list(state.iterdir())


def test_the_same_replay_cannot_run_twice_at_once(tmp_path):
    with (
        open_journal(tmp_path, "key"),
        pytest.raises(UserError, match="already running"),
        open_journal(tmp_path, "key"),
    ):
        pass


def test_a_cluster_that_loses_a_worker_gives_the_same_answer(recorded, monkeypatch):
    monkeypatch.setattr(replay_plans, "SLATES_A_BATCH", 1)
    plan = plan_station(recorded, Selection(), limits=LENIENT)
    expected, changes = [], []
    alone = replay(plan, expected.append).summary()
    # With no dashboard, the scheduler still serves its status, and by default on a fixed port.
    status = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=status,
        silence_logs=50,
    )
    with cluster, Client(cluster) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(done, total):
            if victims:
                os.kill(victims.pop(), signal.SIGKILL)

        together = replay(plan, changes.append, Workers(scheduler=cluster.scheduler_address), progress=kill_one)
    assert not victims
    assert (together.summary(), changes) == (alone, expected)
    assert together.done == len(BELT) - 1


def test_a_worker_that_cannot_give_a_true_answer_says_so(recorded, tmp_path):
    batch = next(plan_station(recorded, Selection()).batches(FAULTY - 1))
    with pytest.raises(UserError, match="cannot see"):
        replay_batch(replace(batch, home=tmp_path / "unmounted"))
    with pytest.raises(UserError, match="install the same one"):
        replay_batch(replace(batch, release="0.0.1"))


def test_wrong_calls_name_the_cause(recorded, run, tmp_path):
    with pytest.raises(UserError, match=r"no slates are selected \(lot C\)"):
        run("replay", "--data", recorded, "--lot", "C")
    with pytest.raises(UserError, match=r"has no slatecheck\.db; give a station's data folder, or --recipe"):
        run("replay", "--data", tmp_path)
