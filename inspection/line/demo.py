"""The demo: a station on the simulated belt, which teaches itself."""

import socket
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from acquisition.files import find_images
from acquisition.simulator.dataset import write_set
from acquisition.simulator.defects import DEFECT_KINDS
from acquisition.simulator.scenes import Scene, scene_named
from inspection.errors import UserError
from inspection.line.config import LineConfig
from inspection.recipe import Recipe, Setup, revise
from inspection.records.database import DATABASE_FILE, read_station
from inspection.records.lock import locked
from inspection.records.models import StationRow
from inspection.teach import teach
from inspection.toml_files import validate

REFERENCES = 30
EXAMPLES_A_KIND = 16

_TEACHING_SEED, _KINDS_SEED = 7001, 7002
_OFFCUT_MM, _OFFCUT_FRAME_MM = (90, 110), (118, 130)
_WEB_PORT, _PLC_PORT = 8080, 5020

Progress = Callable[[int, int], None]
Stage = Callable[[str], AbstractContextManager[Progress]]
"""Shows a named step of the preparation while it lasts."""


def demo_config(data: Path, port: int | None, **simulator: object) -> LineConfig:
    """The demo's station; `simulator` holds keys of that table. Raises UserError."""
    _refuse_real_records(data)
    product = str(simulator["product"])
    values = {
        "station": "demo",
        "data": data.absolute(),
        "simulator": simulator,
        "recipes": [{"name": product, "number": 1, "folder": data.absolute() / "demo-recipes" / product}],
        # The simulator takes the cores that a camera would leave free, and no gate is waiting.
        "plc": {"port": _if_free(_PLC_PORT), "deadline_ms": 120_000, "stall_s": 20},
        "web": {"port": _if_free(_WEB_PORT) if port is None else port},
        "archive": {"passes": 1.0, "review": 0.1, "quota_gb": 10, "keep_free_gb": 0.2},
    }
    return validate(values, LineConfig, "demo")


def needs_teaching(config: LineConfig) -> bool:
    """False if an earlier run left its recipe."""
    return not all(entry.folder and entry.folder.exists() for entry in config.recipes)


def teach_demo(config: LineConfig, stage: Stage, *, kinds: bool) -> None:
    """Teach the demo's recipe from simulated good slates. Raises UserError."""
    folder = config.recipes[0].folder
    assert config.simulator and folder
    scene = scene_named(config.simulator.product)
    with locked(config.data), tempfile.TemporaryDirectory(prefix=".partial-", dir=config.data) as name:
        scratch = Path(name)
        with stage("Rendering good slates") as progress:
            write_set(scratch / "set", scene, _TEACHING_SEED, REFERENCES, 0, 0, progress)
        with stage("Teaching") as progress:
            recipe = _teach(scene, scratch / "set", scratch / "plain", progress)
        if kinds:
            recipe = _with_kinds(recipe, scene, scratch, stage)
        folder.parent.mkdir(exist_ok=True)
        recipe.folder.rename(folder)


def _teach(scene: Scene, labelled: Path, out: Path, progress: Progress | None = None) -> Recipe:
    setup = Setup(mm_per_pixel=scene.rig.mm_per_pixel, bits=scene.rig.bits)
    return teach(find_images([labelled / "train"]), out, setup, progress=progress).recipe


def _with_kinds(recipe: Recipe, scene: Scene, scratch: Path, stage: Stage) -> Recipe:
    """Learn the kinds on offcuts of the product: a defect looks the same there, and renders many times faster."""
    from inspection.reports.kind_training import train_kinds
    from inspection.reports.labelled import read_labelled

    columns, rows = (round(mm / step) for mm, step in zip(_OFFCUT_FRAME_MM, scene.rig.mm_per_pixel, strict=True))
    offcut = Scene(
        replace(scene.product, size_mm=_OFFCUT_MM, holes_mm=()), replace(scene.rig, columns=columns, rows=rows)
    )
    examples = scratch / "offcuts"
    with stage("Rendering defects") as progress:
        write_set(examples, offcut, _KINDS_SEED, 20, 0, EXAMPLES_A_KIND * len(DEFECT_KINDS), progress)
    with stage("Learning their kinds") as progress:
        training = train_kinds(read_labelled(examples), _teach(offcut, examples, scratch / "finder"), progress)
    return revise(recipe, scratch / "with-kinds", kinds=training.arrays)


def _refuse_real_records(data: Path) -> None:
    if not (data / DATABASE_FILE).exists():
        return
    engine = read_station(data)
    try:
        with engine.connect() as connection:
            real = connection.execute(select(StationRow.name).where(~StationRow.simulated)).first()
    finally:
        engine.dispose()
    if real:
        raise UserError(f"{data}: holds the records of station {real.name!r}; give the demo a folder of its own")


def _if_free(port: int) -> int:
    """The port, or 0 for any other."""
    try:
        with socket.create_server(("127.0.0.1", port)):
            return port
    except OSError:
        return 0
