"""A whole line for tests: simulated slates, a GenTL camera, the daemon, and a Modbus client that plays the gate."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from functools import cache

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from acquisition.simulator.render import empty_belt, render
from acquisition.simulator.scenes import SCENES
from grading.verdict import Verdict
from inspection.inspector import inspect
from inspection.line.config import load_config
from inspection.line.daemon import Daemon
from inspection.line.plc.registers import Fault
from inspection.records.archive import load_image
from inspection.records.database import read_station
from inspection.records.models import AuditRow, EventRow, InspectionRow
from inspection.records.revisions import load_revision
from tests.inspection.line.plc.gate import Gate
from tests.inspection.records.postgres import free_port

SCENE = SCENES["small"]
STRIP_ROWS = 128
SLATECHECK = [sys.executable, "-m", "inspection.cli"]


@cache
def slate(seed=0, **options):
    return render(SCENE, (4100, seed), **options).image


@cache
def belt(rows=STRIP_ROWS, **options):
    return empty_belt(SCENE, rows, 4100, **options).pixels


def sound_slates(recipe, wanted):
    """The best of twice as many good slates, so that no test depends on the false-reject rate."""
    return sorted(map(slate, range(2 * wanted)), key=lambda image: inspect(image, recipe).score)[:wanted]


def strips(image, **belt_options):
    """A slate with belt before and after it, as a line-scan camera sends it."""
    rows = np.vstack([belt(**belt_options), image.pixels, belt(2 * STRIP_ROWS, **belt_options)])
    return [rows[first : first + STRIP_ROWS] for first in range(0, len(rows) - STRIP_ROWS + 1, STRIP_ROWS)]


def write_toml(path, values):
    def written(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {written(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list | tuple):
            return "[" + ", ".join(map(written, value)) + "]"
        return json.dumps(value, default=str)

    path.write_text("".join(f"{key} = {written(value)}\n" for key, value in values.items()))
    return path


def read_rows(data, model, *options):
    engine = read_station(data)
    try:
        with Session(engine) as session:
            return session.scalars(select(model).options(*options).order_by(model.id)).all()
    finally:
        engine.dispose()


class Line:
    """`tables` add to the configuration, or replace single keys of it."""

    def __init__(self, folder, camera, recipe, /, **tables):
        self.folder, self.camera, self.data = folder, camera, folder / "data"
        self.daemon = self.process = None
        self.told = {}
        """Every verdict that the PLC has read, by slate number."""
        self.values = {
            "station": "test",
            "data": self.data,
            "recipes": [{"name": "small", "number": 1, "folder": recipe.folder}] if recipe else [],
            "camera": {"cti": camera.cti, "silent_s": 600, "hang_s": 60},
            "plc": {"port": 0, "deadline_ms": 60_000, "stall_s": 30, "hold_s": 60},
            "web": {"port": 0},
            "archive": {"passes": 1, "keep_free_gb": 0},
        }
        for name, table in tables.items():
            self.values[name] = self.values.get(name, {}) | table if isinstance(table, dict) else table

    @property
    def station(self):
        return self.daemon.station

    def start(self):
        """Run the daemon in this process."""
        self.daemon = Daemon(load_config(write_toml(self.folder / "line.toml", self.values))).__enter__()
        return self._connect(self.daemon.plc_port)

    def spawn(self, **environment):
        """Run `slatecheck run`, on the same port each time."""
        self.values["plc"]["port"] = self.values["plc"]["port"] or free_port()
        command = [*SLATECHECK, "run", write_toml(self.folder / "line.toml", self.values)]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | environment)
        return self._connect(self.values["plc"]["port"])

    def stop(self):
        if self.daemon or self.process:
            self.gate.close()
        if self.process:
            self.process.terminate()
            self.process.wait(60)
        if self.daemon:
            daemon, self.daemon = self.daemon, None
            daemon.__exit__()

    def wait(self, condition):
        """Poll as the PLC does until a reading meets the condition, noting each verdict."""
        return self.gate.wait(lambda reading: condition(self.note(reading)), timeout_s=90)

    def note(self, reading):
        for result in reading.results:
            if result.slate_number:
                assert self.told.setdefault(result.slate_number, result.verdict) is result.verdict
        return reading

    def wait_for_fault(self, fault):
        return self.wait(lambda reading: reading.status.fault is fault and reading.status.ready == (not fault))

    def run_empty(self, condition, **belt_options):
        """Send empty belt until a reading meets the condition."""

        def after_more_belt(reading):
            self.camera.send(belt(**belt_options))
            time.sleep(0.02)
            return condition(reading)

        return self.wait(after_more_belt)

    def send(self, frames):
        for frame in frames:
            assert self.camera.send(frame)

    def verdict_after(self, action):
        """Do something that should end one slate, and return that slate's verdict."""
        seen = self.wait(lambda _: True).seen
        action()
        return self.wait(lambda reading: reading.seen > seen).results[0].verdict

    def convey(self, image, **belt_options):
        """Send one slate, and return its verdict."""
        whole = self.values["camera"].get("mode", "continuous") != "continuous"
        return self.verdict_after(lambda: self.send([image.pixels] if whole else strips(image, **belt_options)))

    def slates(self):
        return read_rows(self.data, InspectionRow, selectinload(InspectionRow.defects))

    def events(self, category):
        return [event for event in read_rows(self.data, EventRow) if event.category == category]

    def changes(self):
        return [(row.who, row.action, row.before, row.after) for row in read_rows(self.data, AuditRow)]

    def finish(self, *, compare_counters=True):
        """Stop, check what must hold whatever went wrong, and return the slates' rows."""
        status = self.wait(lambda _: True).status
        self.stop()
        rows = self.slates()
        assert [row.slate_number for row in rows] == list(range(1, len(rows) + 1))
        assert all(row.finished for row in rows)
        assert self.told.items() <= {row.slate_number: Verdict(row.told) for row in rows}.items()
        if compare_counters:
            counts = {"pass": status.passed, "fail": status.failed, "uninspected": status.uninspected}
            assert Counter(row.told for row in rows) == Counter(counts)
        for row in rows:
            assert row.told in (row.verdict, "uninspected")
            assert row.told != "uninspected" or row.cause or row.told_cause
            if row.told == "pass" and row.archive == "kept":
                again = inspect(load_image(self.data, row.slate_number), load_revision(self.data, row.revision))
                assert (again.verdict, again.score) == (Verdict.PASS, row.score)
        return rows

    def _connect(self, port):
        self.gate = Gate(port)
        self.wait(
            lambda reading: reading.heartbeat and self.camera.streaming and reading.status.fault is not Fault.STARTING
        )
        return self
