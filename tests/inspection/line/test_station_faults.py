"""Faults of the station itself. `Line.finish` checks what must hold after each."""

import random
import resource
import sqlite3
import threading
import time
from contextlib import closing, suppress

import pytest
from pymodbus.client import ModbusTcpClient
from sqlalchemy import select

from grading.verdict import Inspection, Verdict
from inspection import inspector
from inspection.line import daemon
from inspection.line.loop import OVERLOADED
from inspection.line.plc.registers import Alarm, Fault
from inspection.line.teller import INTERRUPTED, LATE, UNRECORDED
from inspection.records import ledger
from inspection.records.database import DATABASE_FILE, open_plant
from inspection.records.models import InspectionRow
from tests.acquisition.genicam.fake_camera import wait_until
from tests.inspection.line.rig import strips

PASS, FAIL, UNINSPECTED = Verdict


def test_an_exception_in_inspection_costs_one_slate(make_line, sound, monkeypatch):
    line = make_line().start()
    with monkeypatch.context() as patch:
        patch.setattr(inspector, "inspect", lambda *_: 1 / 0)
        assert line.convey(sound[0]) is UNINSPECTED
    assert line.convey(sound[0]) is PASS
    assert "ZeroDivisionError" in line.finish()[0].cause
    assert [event.code for event in line.events("fault")] == ["inspection"]


def test_under_overload_every_slate_is_rejected_in_time_and_the_heartbeat_stops(make_line, sound, monkeypatch):
    line = make_line(plc={"deadline_ms": 1500, "stall_s": 0.5}).start()
    go_on, inspect = threading.Event(), inspector.inspect
    monkeypatch.setattr(
        inspector, "inspect", lambda image, recipe: (image.faults or go_on.wait()) and inspect(image, recipe)
    )
    try:
        for _ in range(7):
            line.send(strips(sound[0]))
        assert line.wait(lambda reading: reading.seen == 7).status.uninspected == 7
        line.wait_for_fault(Fault.STALLED)
    finally:
        go_on.set()
    line.wait_for_fault(Fault.NONE)
    wait_until(lambda: line.convey(sound[0]) is PASS)
    rows = line.finish()
    assert (rows[0].verdict, rows[0].told, rows[0].told_cause) == ("pass", "uninspected", LATE)
    assert rows[6].cause == OVERLOADED
    assert "overload" in {event.code for event in line.events("fault")}


def test_inspection_that_hangs_for_good_ends_the_daemon_so_that_it_is_started_again(make_line, sound, monkeypatch):
    line, go_on = make_line(plc={"deadline_ms": 1500, "stall_s": 0.5}).start(), threading.Event()
    monkeypatch.setattr(daemon, "_GIVE_UP_S", 0.1)
    monkeypatch.setattr(inspector, "inspect", lambda *_: go_on.wait() and Inspection.uninspected("released"))
    try:
        line.send(strips(sound[0]))
        assert line.daemon.wait(60)
        with pytest.raises(RuntimeError, match="hangs"):
            line.stop()
    finally:
        go_on.set()
    assert [row.told for row in line.slates()] == ["uninspected"]


def test_a_pass_that_reaches_the_disk_too_late_is_withdrawn(make_line, sound, monkeypatch):
    line = make_line(plc={"deadline_ms": 600}).start()
    write = line.station.ledger.write

    def slowly(statement, *more):
        if statement.compile().params.get("told") is PASS:
            time.sleep(0.7)
        return write(statement, *more)

    monkeypatch.setattr(line.station.ledger, "write", slowly)
    assert line.convey(sound[0]) is UNINSPECTED
    wait_until(lambda: line.slates()[0].verdict == "pass")
    assert [(row.told, row.told_cause) for row in line.finish()] == [("uninspected", LATE)]
    assert [event.code for event in line.events("fault")] == ["overload"]


def test_the_plant_database_going_down_and_back_loses_and_repeats_nothing(
    make_line, postgres, plant_url, sound, flawed
):
    line = make_line(plant={"url": plant_url}).start()
    assert line.convey(sound[0]) is PASS
    wait_until(lambda: line.slates()[0].unsent == 0)
    postgres.stop()
    try:
        assert [line.convey(flawed), line.convey(sound[0])] == [FAIL, PASS]
        assert line.wait(lambda reading: Alarm.PLANT_DATABASE in reading.status.alarms).status.ready
    finally:
        postgres.start()
    line.wait(lambda reading: not reading.status.alarms)
    rows = line.finish()
    plant = open_plant(plant_url)
    with plant.connect() as connection:
        forwarded = connection.execute(select(InspectionRow).order_by(InspectionRow.slate_number)).all()
    plant.dispose()
    assert [(row.uid, row.told, row.score) for row in forwarded] == [(row.uid, row.told, row.score) for row in rows]


def test_a_locked_database_rejects_slates_and_their_records_follow(make_line, sound):
    line = make_line(plc={"stall_s": 1}).start()
    frames = strips(sound[0])
    line.send(frames[:4])
    wait_until(line.slates)
    with closing(sqlite3.connect(line.data / DATABASE_FILE, timeout=60)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert line.verdict_after(lambda: line.send(frames[4:])) is UNINSPECTED
        assert line.convey(sound[0]) is UNINSPECTED
        line.wait_for_fault(Fault.RECORDS)
    line.wait_for_fault(Fault.NONE)
    assert line.convey(sound[0]) is PASS
    rows = line.finish()
    assert [(row.verdict, row.told) for row in rows[:2]] == [("pass", "uninspected")] * 2
    assert rows[1].told_cause == UNRECORDED


def test_records_that_wait_for_the_database_are_bounded_and_a_loss_is_recorded(make_line, sound, monkeypatch):
    line = make_line(plc={"stall_s": 1}).start()
    wait_until(lambda: line.station.ledger.backlog == 0)
    monkeypatch.setattr(ledger, "MOST_HELD", 8)
    with closing(sqlite3.connect(line.data / DATABASE_FILE, timeout=60)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert [line.convey(sound[0]) for _ in range(5)] == [UNINSPECTED] * 5
        assert line.station.ledger.backlog == 8
    line.wait_for_fault(Fault.NONE)
    assert line.convey(sound[0]) is PASS
    line.stop()
    assert "records_lost" in {event.code for event in line.events("warning")}
    assert line.slates()[-1].slate_number == 6


def test_a_clock_that_steps_back_changes_only_the_dates(make_line, sound, flawed, monkeypatch):
    line = make_line().start()
    assert line.convey(sound[0]) is PASS
    line.camera.unplug()
    line.wait_for_fault(Fault.CAMERA_LOST)
    seconds, nanoseconds = time.time, time.time_ns
    monkeypatch.setattr(time, "time", lambda: seconds() - 3600)
    monkeypatch.setattr(time, "time_ns", lambda: nanoseconds() - 3600 * 10**9)
    line.camera.replug()
    line.wait_for_fault(Fault.NONE)
    assert [line.convey(flawed), line.convey(sound[0])] == [FAIL, PASS]
    rows = line.finish()
    assert rows[1].seen_at < rows[0].seen_at
    assert all(event.ended_at >= event.started_at for event in line.events("downtime")[:-1])


def test_a_full_disk_rejects_slates_until_there_is_room(make_line, sound):
    line = make_line().spawn()
    assert line.convey(sound[0]) is PASS
    # To the daemon, a limit of 0 on the size of files is a full disk: every write fails, those of its log too.
    limits = resource.prlimit(line.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(line.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    assert [line.convey(sound[0]), line.convey(sound[1])] == [UNINSPECTED] * 2
    line.wait(lambda reading: reading.status.fault is Fault.RECORDS and Alarm.ARCHIVE in reading.status.alarms)
    resource.prlimit(line.process.pid, resource.RLIMIT_FSIZE, limits)
    line.wait_for_fault(Fault.NONE)
    assert line.convey(sound[0]) is PASS
    rows = line.finish()
    assert (len(rows), rows[1].archive, rows[3].archive) == (4, "dropped", "kept")


def test_sigkill_at_random_moments_loses_no_verdict_that_the_plc_saw(make_line, sound, flawed):
    line, chance = make_line(), random.Random(4)
    frames = strips(sound[0]) + strips(flawed)

    def run_belt():
        while line.process.poll() is None:
            for frame in frames:
                line.camera.send(frame)
                time.sleep(0.015)

    for _ in range(3):
        line.spawn()
        belt = threading.Thread(target=run_belt)
        belt.start()
        line.wait(lambda reading: reading.seen >= 2)
        line.gate.close()  # A client waits out its whole timeout when the server dies, so this one's is short.
        line.gate.client = ModbusTcpClient("127.0.0.1", port=line.values["plc"]["port"], timeout=0.5, retries=0)
        threading.Timer(chance.uniform(0, 0.3), line.process.kill).start()
        with suppress(ConnectionError):
            while True:
                line.note(line.gate.read())
                time.sleep(0.002)
        belt.join()
        line.stop()
        wait_until(lambda: not line.camera.streaming)  # The camera's process must not outlive the daemon.
    assert line.spawn().convey(sound[0]) is PASS
    rows = line.finish(compare_counters=False)
    assert {PASS, FAIL} <= set(line.told.values())
    assert all(row.told == "uninspected" for row in rows if row.cause == INTERRUPTED)
    assert [event.code for event in line.events("downtime")].count("not_running") == 3
