"""Which recipe revision runs: keeping revisions, activating them and rolling back."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Executable, insert, select, update
from sqlalchemy.orm import Session, sessionmaker

from acquisition.errors import AcquisitionError
from inspection.errors import UserError
from inspection.inspector import warm_up
from inspection.line.conditions import Conditions
from inspection.line.config import LineConfig, RecipeEntry
from inspection.line.modes import PLC, Switchboard
from inspection.line.plc.registers import Fault
from inspection.line.tickets import Product
from inspection.line.watch import Watch
from inspection.recipe import Recipe, load_recipe
from inspection.records.models import ActivationRow, RecipeRow, StationRow
from inspection.records.revisions import keep_revision, load_revision

CONFIGURATION = "configuration"
UPGRADE = "upgrade"
_RETRY_S = 3.0

Switch = Callable[[Product, Callable[[], None]], None]


@dataclass(frozen=True)
class _Activation:
    name: str
    revision: str
    previous: str | None
    who: str


class Products:
    """Each product, known by its name, runs the revision that was last activated for it. Thread-safe."""

    def __init__(
        self, config: LineConfig, sessions: sessionmaker[Session], switchboard: Switchboard, conditions: Conditions
    ) -> None:
        self.current: Product | None = None
        self.requested = 0
        """The number that the PLC has asked for and not yet got, or 0."""
        self.switch: Switch = lambda _product, on_done: on_done()
        """How a product is put into use; the daemon replaces this once there is a camera."""
        self._config, self._switchboard, self._conditions = config, switchboard, conditions
        with sessions() as session:
            self._kept = {
                (row.revision, row.name): None for row in session.scalars(select(RecipeRow).order_by(RecipeRow.id))
            }
            rows = session.scalars(select(ActivationRow).order_by(ActivationRow.id))
            self._history = [_Activation(row.name, row.revision, row.previous, row.who) for row in rows]
        self._lock = threading.RLock()
        self._request_lock = threading.Lock()
        self._superseded = threading.Event()

    def start(self, last_name: str | None) -> None:
        """Activate each configured folder that has changed, and load the product that ran last. Raises UserError."""
        for entry in self._config.recipes:
            if entry.folder is None:
                continue
            revision = self.register(CONFIGURATION, entry.folder, entry.name)
            # An unchanged folder must not undo what an engineer has activated since.
            taken = [each.revision for each in self._history if (each.name, each.who) == (entry.name, CONFIGURATION)]
            if taken[-1:] != [revision]:
                self._record(_Activation(entry.name, revision, self._revision_of(entry.name), CONFIGURATION))
        configured = [entry.name for entry in self._config.recipes]
        # A product that came from the configuration goes when it is taken out of it.
        came_from_it = any((each.name, each.who) == (last_name, CONFIGURATION) for each in self._history)
        names = [last_name, *configured] if last_name and (last_name in configured or not came_from_it) else configured
        if name := next(filter(self._revision_of, names), None):
            self._use(CONFIGURATION, name, changes=name != last_name)
        else:
            self._conditions.set(Fault.NO_RECIPE, "there is no recipe; collect references and teach one")

    def register(self, who: str, folder: Path, name: str, note: str = "") -> str:
        """Keep a copy of a recipe folder, and return its revision. Raises UserError."""
        return self._keep(who, load_recipe(folder), name, note)

    def _keep(self, who: str, recipe: Recipe, name: str, note: str) -> str:
        with self._lock:
            keep_revision(self._config.data, recipe)
            revision = recipe.revision
            if (revision, name) not in self._kept:
                self._kept[revision, name] = None
                row = insert(RecipeRow).values(station=self._config.station, revision=revision, name=name)
                kept = {"recipe": name, "revision": revision}
                self._switchboard.audit(who, "keep revision", None, kept, row.values(note=note, who=who))
            return revision

    def activate(self, who: str, revision: str) -> None:
        """Put a kept revision into use, from the next slate on. Raises UserError."""
        with self._lock:
            names = [name for kept, name in self._kept if kept == revision]
            if not names:
                raise UserError(f"the station keeps no recipe revision {revision!r}")
            name = self.current.name if self.current and self.current.name in names else names[-1]
            before = self._revision_of(name)
            self._use(who, name, None if before == revision else _Activation(name, revision, before, who))

    def roll_back(self, who: str) -> None:
        """Return the present product to the revision that it ran before. Raises UserError."""
        with self._lock:
            name = self.current.name if self.current else ""
            history = [each for each in self._history if each.name == name]
            if not history or history[-1].previous is None:
                raise UserError("there is no earlier revision of this recipe to go back to")
            earlier = next(each for each in reversed(history) if each.revision == history[-1].previous)
            self._use(who, name, _Activation(name, earlier.revision, earlier.previous, who))

    def request(self, number: int) -> None:
        """Start changing to the product that the PLC asks for, without waiting; 0 withdraws the request."""
        with self._request_lock:
            self._superseded.set()
            self._superseded, self.requested = threading.Event(), number
            self._conditions.clear(Fault.RECIPE_REFUSED)
            if number:
                threading.Thread(target=self._fulfil, args=(number, self._superseded), daemon=True).start()

    def _fulfil(self, number: int, superseded: threading.Event) -> None:
        name = next((entry.name for entry in self._config.recipes if entry.number == number), None)
        while not superseded.is_set():
            refusal = None
            try:
                with self._lock:
                    if name is None:
                        raise UserError("the configuration has no recipe with that number")
                    if not superseded.is_set() and (self.current is None or self.current.name != name):
                        self._use(PLC, name)
            except Exception as error:  # Whatever it was, the PLC must hear that it has not got its recipe.
                refusal = f"the PLC asks for recipe {number}, but {error}"
            with self._request_lock:
                if not superseded.is_set():
                    self._conditions.set(Fault.RECIPE_REFUSED, refusal)
                    self.requested = number if refusal else 0
            if refusal is None:
                return
            superseded.wait(_RETRY_S)

    def _use(self, who: str, name: str, activation: _Activation | None = None, *, changes: bool = True) -> None:
        revision = activation.revision if activation else self._revision_of(name)
        if revision is None:
            raise UserError(f"no revision of {name!r} has been activated")
        recipe = load_revision(self._config.data, revision)
        if recipe.revision != revision:
            relearnt = self._keep(UPGRADE, recipe, name, f"{revision}, learnt again by this release")
            recipe, previous = load_revision(self._config.data, relearnt), self._revision_of(name)
            activation = replace(activation or _Activation(name, revision, previous, UPGRADE), revision=relearnt)
        warm_up(recipe)
        entry = next((each for each in self._config.recipes if each.name == name), RecipeEntry(name=name))
        watch = Watch(recipe, self._config.health, self._conditions)
        product = Product(name, entry.number, recipe, entry.features, watch)

        def on_done() -> None:
            before, self.current = self.current, product
            if activation:
                self._record(activation)
            if changes and (before is None or before.name != name):
                remember = update(StationRow).values(product=name)
                self._switchboard.audit(who, "change recipe", before and before.name, name, remember)
            self._conditions.clear(Fault.NO_RECIPE)

        try:
            self.switch(product, on_done)
        except AcquisitionError as error:
            raise UserError(f"{name!r} cannot be put into use: {error}") from error

    def _record(self, activation: _Activation) -> None:
        row: Executable = insert(ActivationRow).values(station=self._config.station, **vars(activation))
        before = {"recipe": activation.name, "revision": self._revision_of(activation.name)}
        self._switchboard.audit(activation.who, "activate", before, before | {"revision": activation.revision}, row)
        self._history.append(activation)

    def _revision_of(self, name: str) -> str | None:
        return next((each.revision for each in reversed(self._history) if each.name == name), None)
