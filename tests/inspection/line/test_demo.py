import json
import socket
import subprocess
from contextlib import ExitStack

import pytest

from acquisition.files import find_images
from grading.kinds import kind_names
from inspection.errors import UserError
from inspection.line import demo
from inspection.line.config import DEFECT_KINDS, LineConfig
from inspection.line.daemon import Daemon
from inspection.recipe import load_recipe
from inspection.records.models import InspectionRow
from tests.inspection.line.rig import SLATECHECK, read_rows


def slatecheck(*arguments):
    done = subprocess.run([*SLATECHECK, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_teaches_once_stops_after_exactly_n_and_replays_unchanged(tmp_path):
    options = ["demo", "--data", tmp_path, "--product", "small", "--rate", 50, "--seed", 3, "--defect-rate", 0.4]
    first, second = slatecheck(*options, "--slates", 12), slatecheck(*options, "--slates", 3)
    assert ("Teaching" in first, "Teaching" in second) == (True, False)
    for words in ("simulated", "http://127.0.0.1:", "password", "12 slates: ", " 0 uninspected"):
        assert words in first
    rows = read_rows(tmp_path, InspectionRow)
    assert [row.slate_number for row in rows] == list(range(1, 16))
    assert {(row.told, row.archive) for row in rows} == {("pass", "kept"), ("fail", "kept")}
    assert set(kind_names(load_recipe(tmp_path / "demo-recipes/small").kinds)) == set(DEFECT_KINDS)
    summary = json.loads(slatecheck("replay", "--data", tmp_path, "--json").splitlines()[-1])
    assert (summary["replayed"], summary["changed"], summary["skipped"]) == (15, 0, 0)


def test_the_demo_moves_off_a_port_that_is_taken(tmp_path, monkeypatch):
    with ExitStack() as stack:
        for name in ("_WEB_PORT", "_PLC_PORT"):
            monkeypatch.setattr(
                demo, name, stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            )
        config = demo.demo_config(tmp_path, None, product="small")
    assert (config.web.port, config.plc.port) == (0, 0)


def test_a_folder_is_a_source_and_the_demo_keeps_out_of_its_records(tmp_path, small_set, small_recipe):
    images = small_set / "test/no_paint"
    config = LineConfig.model_validate(
        {
            "station": "real",
            "data": tmp_path,
            "folder": {"path": images, "interval_s": 0},
            "recipes": [{"name": "small", "folder": small_recipe.folder}],
            "plc": {"port": 0, "deadline_ms": 60_000},
            "web": {"port": 0},
        }
    )
    with Daemon(config) as daemon:
        assert daemon.wait(60)
    assert [row.told for row in read_rows(tmp_path, InspectionRow)] == ["fail"] * len(find_images([images]))
    with pytest.raises(UserError, match="holds the records of station 'real'"):
        demo.demo_config(tmp_path, 0, product="small")
