"""A running station, as the display sees and drives it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Engine, select
from sqlalchemy.orm import Session, sessionmaker

from acquisition.image import Image
from inspection.errors import UserError
from inspection.line.conditions import Conditions
from inspection.line.config import LineConfig
from inspection.line.intake import Intake
from inspection.line.loop import VerdictLoop
from inspection.line.modes import Switchboard
from inspection.line.products import Products
from inspection.line.references import Collector, Teacher
from inspection.line.status import Outcome, Status
from inspection.recipe import Recipe, Setup
from inspection.records.archiver import Archiver
from inspection.records.ledger import Ledger
from inspection.records.models import RecipeRow
from inspection.records.revisions import revision_folder

LONGEST_NAME = 100
_RECORD_S = 10.0
_FRESH_S = 3.0


@dataclass(eq=False)
class Station:
    """Any thread may call these, and none holds up a verdict. Commands are audited, and raise UserError."""

    config: LineConfig
    engine: Engine
    sessions: sessionmaker[Session]
    ledger: Ledger
    conditions: Conditions
    switchboard: Switchboard
    products: Products
    intake: Intake
    loop: VerdictLoop
    archiver: Archiver
    collector: Collector
    teacher: Teacher
    beat_s: float = 0.0
    _latest: Outcome | None = None
    _latest_s: float = 0.0

    def __post_init__(self) -> None:
        self.subscribe(self._remember)
        self.subscribe(self.collector.see)

    @property
    def simulated(self) -> bool:
        return self.config.simulator is not None

    @property
    def recipe(self) -> Recipe | None:
        product = self.products.current
        return product.recipe if product else None

    def status(self) -> Status:
        """The present state, without touching the database."""
        modes, product, fault = self.switchboard.modes, self.products.current, self.conditions.fault()
        if fault is None:
            state = "idle" if self.intake.belt_running is False else "running"
        else:
            state = fault.code if fault.code in ("starting", "stopping") else "fault"
        return Status(
            ready=fault is None,
            state=state,
            beat_s=self.beat_s,
            conditions=self.conditions.standing(),
            belt_running=self.intake.belt_running,
            lot=modes.lot,
            recipe_name=product.name if product else None,
            revision=product.recipe.revision if product else None,
            shadow=modes.shadow,
            gate_test=bool(modes.gate_test),
            challenge=modes.challenge,
            counts=self.loop.counts,
            challenge_counts=self.loop.challenge_counts,
            collection=self.collector.collection,
            job=self.teacher.job,
        )

    def subscribe(self, callback: Callable[[Outcome], None]) -> None:
        """Be told of each slate once the PLC has been. The callback runs on the verdict loop, so it must not wait."""
        self.loop.subscribers.append(callback)

    def latest(self) -> Outcome | None:
        return self._latest

    def latest_image(self) -> Image | None:
        """What to focus and expose by: the latest slate, or the latest frame when no slate has come for a while."""
        latest, frame = self._latest, self.intake.frame
        if latest and latest.image and latest.image.pixels.size and time.monotonic() < self._latest_s + _FRESH_S:
            return latest.image
        return frame.image if frame else None

    def revisions(self) -> list[RecipeRow]:
        """Those that are kept, newest first."""
        self.ledger.wait(0.2)  # One may just have been taught.
        with self.sessions() as session:
            return list(session.scalars(select(RecipeRow).order_by(RecipeRow.id.desc())))

    def set_lot(self, who: str, lot: str) -> None:
        self._change(who, "lot", _one_line(lot, "a lot's name"))

    def set_shadow(self, who: str, on: bool) -> None:
        self._change(who, "shadow", on)

    def test_gate(self, who: str, slates: int = 6) -> None:
        """Reject every second one of the next slates, whatever inspection finds. 0 ends the test."""
        if not 0 <= slates <= 1000:
            raise UserError("a gate test lasts up to 1000 slates")
        self._change(who, "gate_test", slates)

    def start_challenge(self, who: str) -> None:
        """Take the next slates as known to be defective: all are rejected, and none counts in the yield."""
        self._change(who, "challenge", True)

    def stop_challenge(self, who: str) -> None:
        self._change(who, "challenge", False)

    def acknowledge(self, who: str, condition_id: str) -> None:
        # Allowed while the records fail, since that is the very fault to acknowledge.
        for condition in self.conditions.acknowledge(who, condition_id):
            self.switchboard.audit(who, "acknowledge", condition.message, None)
        self.ledger.wait(0.0 if self.ledger.error else _RECORD_S)

    def collect(self, who: str, count: int) -> Path:
        """Save the next whole slates in a new folder, and return it. `status().collection` shows the progress."""
        with self._recorded():
            folder = self.collector.start(count)
            self.switchboard.audit(who, "collect references", None, {"slates": count, "folder": folder.name})
        return folder

    def cancel_collect(self, who: str) -> None:
        collection = self.collector.collection
        self.collector.cancel()
        if collection and collection.active:
            self.switchboard.audit(who, "cancel collecting", collection.folder.name, None)

    def teach(
        self, who: str, name: str, paths: Sequence[Path], setup: Setup | None = None, base: str | None = None
    ) -> None:
        """Start teaching a recipe, or adding references to the revision `base`. `status().job` shows the result."""
        recipe, frame = self.recipe, self.intake.frame
        # The rig's scale carries over to a new product, and the size of the last one does not.
        setup = setup or (recipe.setup.model_copy(update={"slate_mm": None}) if recipe else Setup())
        if setup.bits is None and frame and frame.image.pixels.itemsize > 1:  # The files do not hold the depth.
            setup = setup.model_copy(update={"bits": frame.image.bits})
        with self._recorded():
            folder = revision_folder(self.config.data, base) if base else None
            self.teacher.teach(who, _recipe_name(name), paths, setup, folder)
            self.switchboard.audit(who, "teach", base, {"recipe": name, "references": len(paths)})

    def recalibrate(self, who: str, paths: Sequence[Path]) -> None:
        """Start measuring the light again for the recipe in use. `status().job` shows the result."""
        if (product := self.products.current) is None:
            raise UserError("there is no recipe to recalibrate; teach one")
        with self._recorded():
            self.teacher.recalibrate(who, product.name, paths, product.recipe.folder)
            self.switchboard.audit(who, "recalibrate", product.recipe.revision, {"references": len(paths)})

    def register(self, who: str, folder: Path, name: str | None = None, note: str = "") -> str:
        """Keep a recipe folder as a revision, by default of the product in use. It is not activated."""
        product = self.products.current
        with self._recorded():
            name = _recipe_name(name or (product.name if product else folder.name))
            return self.products.register(who, folder, name, note)

    def activate(self, who: str, revision: str) -> None:
        with self._recorded():
            self.products.activate(who, revision)

    def roll_back(self, who: str) -> None:
        with self._recorded():
            self.products.roll_back(who)

    def _change(self, who: str, mode: str, value: str | int) -> None:
        with self._recorded():
            self.switchboard.change(who, mode, value)

    @contextmanager
    def _recorded(self) -> Iterator[None]:
        if error := self.ledger.error:
            raise UserError(f"nothing can be changed while the station cannot write its records: {error}")
        yield
        self.ledger.wait(_RECORD_S)

    def _remember(self, outcome: Outcome) -> None:
        self._latest, self._latest_s = outcome, time.monotonic()


def _one_line(text: str, what: str) -> str:
    text = text.strip()
    if len(text) > LONGEST_NAME or not " ".join(text.split()).isprintable() or len(text.splitlines()) > 1:
        raise UserError(f"{what} must be one line of up to {LONGEST_NAME} characters")
    return text


def _recipe_name(name: str) -> str:
    if not name.strip():
        raise UserError("give the recipe a name")
    return _one_line(name, "a recipe's name")
