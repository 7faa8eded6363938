"""Collecting references from the belt, and teaching from them, while the line goes on."""

import logging
import queue
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from acquisition.errors import AcquisitionError
from acquisition.files import write_image
from acquisition.image import Image
from inspection.errors import UserError
from inspection.line.background import run_in_background
from inspection.line.products import Products
from inspection.line.status import Collection, Job, Outcome
from inspection.recipe import Setup, load_recipe
from inspection.records.columns import now

log = logging.getLogger(__name__)

MOST_REFERENCES = 200
_MOST_WAITING = 4

LeftOut = tuple[tuple[Path, str], ...]
Progress = Callable[[int, int], None]


class Collector:
    """Saves whole slates as image files on a thread of its own. A slate that would have to wait is passed over."""

    def __init__(self, data: Path) -> None:
        self.collection: Collection | None = None
        self._data = data
        self._lock = threading.Lock()
        self._waiting: queue.SimpleQueue[tuple[Path, Image] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="collect", daemon=True)
        self._thread.start()

    def start(self, count: int) -> Path:
        """Return the folder that the next `count` slates go to. Raises UserError."""
        if not 1 <= count <= MOST_REFERENCES:
            raise UserError(f"collect from 1 to {MOST_REFERENCES} slates")
        with self._lock:
            if self.collection and self.collection.active:
                raise UserError("references are being collected already; wait, or cancel that")
            (self._data / "references").mkdir(exist_ok=True)
            folder = Path(tempfile.mkdtemp(prefix=f"{now():%Y%m%dT%H%M%SZ}-", dir=self._data / "references"))
            self.collection = Collection(folder, count)
            return folder

    def cancel(self) -> None:
        """Stop collecting. What was saved stays."""
        with self._lock:
            self.collection = None

    def see(self, outcome: Outcome) -> None:
        collection, image = self.collection, outcome.image
        whole = image is not None and not image.faults and not outcome.challenge
        if collection and collection.active and image and whole and self._waiting.qsize() < _MOST_WAITING:
            self._waiting.put((collection.folder / f"{outcome.slate_number:09d}.png", image))

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join()

    def _run(self) -> None:
        for path, image in iter(self._waiting.get, None):
            collection = self.collection
            if collection is None or not collection.active or collection.folder != path.parent:
                continue
            try:
                write_image(path, image)
                after = replace(collection, saved=(*collection.saved, path))
            except AcquisitionError as error:
                after = replace(collection, error=str(error))
            with self._lock:
                if self.collection is collection:
                    self.collection = after


class Teacher:
    """Makes one revision at a time in a background process, and has the station keep it."""

    def __init__(self, data: Path, products: Products) -> None:
        self.job: Job | None = None
        self._data, self._products = data, products
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def teach(self, who: str, name: str, paths: Sequence[Path], setup: Setup, base: Path | None) -> None:
        """Start teaching, or with `base` adding a batch to that recipe. Raises UserError."""
        self._start(who, name, f"taught from {len(paths)} slates", _teach, paths, setup, base)

    def recalibrate(self, who: str, name: str, paths: Sequence[Path], base: Path) -> None:
        """Start measuring the light again for a recipe. Raises UserError."""
        self._start(who, name, f"light recalibrated from {len(paths)} slates", _recalibrate, paths, base)

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()

    def _start(self, who: str, name: str, note: str, *call: Any) -> None:
        with self._lock:
            if self.job and self.job.running:
                raise UserError(f"{self.job.name!r} is still being taught; wait for that to finish")
            self.job = Job(name)
            self._thread = threading.Thread(target=self._run, args=(who, name, note, *call), daemon=True)
            self._thread.start()

    def _run(self, who: str, name: str, note: str, function: Callable[..., LeftOut], *arguments: Any) -> None:
        def progress(done: int, total: int) -> None:
            self.job = Job(name, done, total)

        result: dict[str, Any]
        try:
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=self._data) as scratch:
                out = Path(scratch, "recipe")
                left_out = run_in_background(function, out, *arguments, progress=progress, stop=self._closing)
                result = {"revision": self._products.register(who, out, name, note), "left_out": left_out}
        except (UserError, OSError) as error:
            result = {"error": str(error)}
        except Exception:
            log.exception("teaching failed")
            result = {"error": "teaching failed; the station's log has the details"}
        self.job = replace(self.job or Job(name), running=False, **result)


def _teach(out: Path, paths: Sequence[Path], setup: Setup, base: Path | None, progress: Progress) -> LeftOut:
    from inspection.teach import teach

    return teach(paths, out, setup, base=load_recipe(base) if base else None, progress=progress).left_out


def _recalibrate(out: Path, paths: Sequence[Path], base: Path, progress: Progress) -> LeftOut:
    from inspection.teach import recalibrate

    progress(0, 1)
    recalibrate(load_recipe(base), paths, out)
    progress(1, 1)
    return ()
