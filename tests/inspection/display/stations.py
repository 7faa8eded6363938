"""A real station whose belt is fed by hand, so that a test decides what comes and when."""

import functools
import json
import queue
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
from sqlalchemy import select

from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from acquisition.source import Frame
from inspection.display.users import Role, add_user
from inspection.line.config import LineConfig
from inspection.line.daemon import Daemon
from inspection.records.models import AuditRow, InspectionRow
from tests.inspection.records.postgres import free_port

PASSWORD = "a long enough password"
PATIENCE_S = 60


def wait_for(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "gave up waiting"
        time.sleep(0.02)
    return result


@functools.cache
def sample(defect=None, seed=0):
    return render(SCENES["small"], (7000, seed), defect=defect, area_mm2={"no_paint": 40, "debris": 10}.get(defect))


class HandFedBelt:
    def __init__(self):
        self.images = queue.SimpleQueue()

    def read(self, timeout_s):
        try:
            return Frame(self.images.get(timeout=timeout_s), time.monotonic())
        except queue.Empty:
            return None

    def open(self):
        pass

    def configure(self, features):
        pass

    def close(self):
        pass


@dataclass
class Line:
    daemon: Daemon
    belt: HandFedBelt

    @property
    def station(self):
        return self.daemon.station

    @property
    def url(self):
        return f"http://127.0.0.1:{self.daemon.web_port}"

    def send(self, image):
        """Put one slate through, and return its number once its image is archived."""
        last = self.station.latest()
        self.belt.images.put(image)
        wait_for(lambda: self.station.latest() is not last)
        number = self.station.latest().slate_number
        wait_for(lambda: self.slate(number).finished and self.slate(number).archive != "queued")
        return number

    def good(self, seed=0):
        return self.send(sample(None, seed).image)

    def defective(self, seed=0):
        return self.send(sample("no_paint", seed).image)

    def slate(self, number):
        return self.rows(select(InspectionRow).where(InspectionRow.slate_number == number))[0]

    def changes(self, action):
        """Who made each change of a kind, and the values before and after."""
        rows = self.rows(select(AuditRow).where(AuditRow.action == action).order_by(AuditRow.id))
        return [(row.who, row.before, row.after) for row in rows]

    def rows(self, query):
        with self.station.sessions() as session:
            return session.scalars(query).all()

    @contextmanager
    def client(self, name=None, **options):
        with httpx.Client(base_url=self.url, timeout=PATIENCE_S, trust_env=False, **options) as client:
            if name:
                client.post("/sign-in", data={"name": name, "password": PASSWORD}).raise_for_status()
            yield client


@contextmanager
def hand_fed(folder, recipe=None, users=True, **settings):
    """A station with the users "olive", an operator, and "erin", an engineer. It keeps every image."""
    values = {
        "station": "line-1",
        "data": folder / "data",
        "folder": {"path": folder},
        "recipes": [{"name": "Blue-black", "folder": recipe}] if recipe else [],
        "plc": {"port": 0, "deadline_ms": 60_000},
        "web": {"port": 0},
        "archive": {"passes": 1, "review": 1, "keep_free_gb": 0},
    }
    belt = HandFedBelt()
    with Daemon(LineConfig.model_validate(values | settings), belt) as daemon:
        with daemon.station.sessions.begin() as session:
            for name, role in (("olive", Role.OPERATOR), ("erin", Role.ENGINEER)) if users else ():
                add_user(session, "test", name, role, PASSWORD)
        wait_for(lambda: daemon.station.status().state != "starting")
        yield Line(daemon, belt)


def simulated_line(folder, recipe, **simulator):
    """Write the configuration of a station with a simulated belt. Returns its path and the display's address."""
    port, config = free_port(), folder / "line.toml"
    config.write_text(
        f'station = "line-1"\ndata = "data"\nrecipes = [{{ name = "Blue-black", folder = "{recipe}" }}]\n'
        f"plc = {{ port = 0, deadline_ms = 60000 }}\nweb = {{ port = {port} }}\narchive = {{ quota_gb = 2 }}\n"
        "[simulator]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in simulator.items())
    )
    return config, f"http://127.0.0.1:{port}"


@contextmanager
def station_process(config, url):
    """`slatecheck run`, from when it is ready until it is killed. Its log is beside the configuration."""

    def ready():
        assert process.poll() is None, config.with_suffix(".log").read_text()
        try:
            return httpx.get(f"{url}/healthz", trust_env=False).is_success
        except httpx.TransportError:
            time.sleep(0.1)
            return False

    with config.with_suffix(".log").open("w") as log:
        process = subprocess.Popen([sys.executable, "-m", "inspection.cli", "run", config], stderr=log)
    try:
        wait_for(ready)
        yield process
    finally:
        process.kill()
        process.wait()
