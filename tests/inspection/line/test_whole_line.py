import json
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import httpx
import numpy as np
from typer.testing import CliRunner

from acquisition.files import write_image
from grading.verdict import Verdict
from inspection.cli.main import app
from inspection.line.plc.pairing import NO_SLATE, NO_TOKEN
from inspection.records.archive import load_image
from tests.acquisition.genicam.fake_camera import wait_until
from tests.inspection.line.rig import SLATECHECK, slate, strips


def past_the_eye(line, frames):
    """Convey a slate that the PLC tracks by a token, and return the token."""
    token = line.gate.see_slate()
    line.send(frames)
    line.wait(lambda reading: reading.verdict(token))
    return token


def test_the_gate_acts_on_what_grade_says_of_the_same_pixels(make_line, small_recipe, sound, flawed, tmp_path):
    line = make_line(plc={"token_window_ms": [0, 500]}).start()
    loads = [sound[0], flawed, sound[1], slate(1, defect="debris", area_mm2=6), slate(2, defect="incomplete_slate")]
    at_gate = {}
    for image in loads:
        # On a busy machine this test may itself miss the window. That slate is rejected, and goes round again.
        for _ in range(10):
            token = past_the_eye(line, strips(image))
            if line.gate.verdict(token) is not Verdict.UNINSPECTED:
                break
            wait_until(
                lambda: line.station.loop.slates == line.station.intake.slates and not line.station.intake.in_hand
            )
        at_gate[token] = image, line.gate.lets_through(token)
    rows = {row.token: row for row in line.finish()}

    for token, (image, _) in at_gate.items():
        stored = load_image(line.data, rows[token].slate_number)
        assert stored.pixels.tobytes() in np.vstack(strips(image)).tobytes()
        write_image(tmp_path / f"{token}.png", stored)
    files = [str(tmp_path / f"{token}.png") for token in at_gate]
    output = CliRunner().invoke(app, ["grade", str(small_recipe.folder), *files, "--json"]).stdout
    graded = {int(Path(each["file"]).stem): each for each in map(json.loads, output.splitlines())}
    assert [through for _, through in at_gate.values()] == [True, False, True, False, False]
    for token, (_, through) in at_gate.items():
        row = rows[token]
        assert (row.told, row.score, through) == (graded[token]["verdict"], graded[token]["score"], row.told == "pass")
        assert [(each.x, each.y) for each in row.defects] == [
            (each["x"], each["y"]) for each in graded[token]["defects"]
        ]


def test_a_token_with_no_slate_and_a_slate_with_no_token_are_each_rejected_once(make_line, sound):
    line = make_line(plc={"token_window_ms": [0, 100]}).start()
    token = past_the_eye(line, [])
    assert line.convey(sound[0]) is line.gate.verdict(token) is Verdict.UNINSPECTED
    unseen, unannounced = line.finish()
    assert (unseen.token, unseen.cause) == (token, NO_SLATE)
    assert (unannounced.verdict, unannounced.told_cause) == ("pass", NO_TOKEN)


def test_health_metrics_and_the_display_share_one_port(make_line, sound, flawed):
    line = make_line().start()
    line.convey(sound[0])
    line.convey(flawed)
    wait_until(lambda: (latest := line.station.latest()) and latest.slate_number == 2)
    with httpx.Client(base_url=f"http://127.0.0.1:{line.daemon.web_port}", trust_env=False, timeout=60) as web:
        assert web.get("/healthz").json() == {"ready": True, "state": "running", "conditions": []}
        metrics = web.get("/metrics").text
        assert 'slatecheck_slates_total{verdict="fail"} 1.0' in metrics
        assert "slatecheck_ready 1.0" in metrics
        assert web.get("/").status_code == 200
        line.camera.unplug()
        line.wait(lambda reading: not reading.status.ready)
        health = web.get("/healthz")
        assert (health.status_code, health.json()["conditions"]) == (503, ["camera_lost"])


def test_as_a_service_it_notifies_logs_json_keeps_its_folder_and_finishes_the_slate_in_hand(make_line, sound):
    line = make_line()
    with (
        socket.socket() as closed,
        tempfile.TemporaryDirectory() as short,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        closed.bind(("127.0.0.1", 0))  # Ours, and refusing: a plant database that is down.
        line.values["plant"] = {"url": f"postgresql://me@127.0.0.1:{closed.getsockname()[1]}/plant"}
        systemd.bind(f"{short}/notify")
        systemd.settimeout(60)
        line.spawn(NOTIFY_SOCKET=f"{short}/notify", SLATECHECK_PLANT_PASSWORD="hunter2")
        assert {systemd.recv(100), systemd.recv(100)} == {b"READY=1", b"WATCHDOG=1"}
        second = subprocess.run([*SLATECHECK, "run", line.folder / "line.toml"], capture_output=True, text=True)
        assert (second.returncode, second.stderr.count("\n")) == (2, 1)
        assert "another slatecheck is running" in second.stderr

        frames = strips(sound[0])
        line.send(frames[:4])
        wait_until(line.slates)
        line.process.send_signal(signal.SIGTERM)
        for frame in frames[4:]:
            line.camera.send(frame)
        assert line.process.wait(60) == 0
    assert [row.told for row in line.slates()] == ["pass"]
    log = (line.folder / "log").read_text()
    entries = [json.loads(each) for each in log.splitlines()]
    assert [entry["told"] for entry in entries if entry["message"] == "verdict"] == ["pass"]
    assert "plant_database" in log
    assert "hunter2" not in log
