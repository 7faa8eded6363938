"""Filling the archive in the background, within its quota."""

import queue
import shutil
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Engine, select, text, update

from acquisition.image import Image
from inspection.records.archive import image_path, save_image
from inspection.records.database import reason
from inspection.records.ledger import Ledger
from inspection.records.models import Archived, InspectionRow, LabelRow

_KEPT = text("archive = 'kept'")  # Spelt as in the index.


class ArchiveSettings(BaseModel):
    """The `[archive]` table. The image of every slate that did not pass is wanted."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    passes: Annotated[float, Field(ge=0, le=1)] = 0.01
    """The share of passes whose image is kept."""
    review: Annotated[float, Field(ge=0, le=1)] = 0.005
    """The share of passes drawn at random for review. Their images are kept too."""
    quota_gb: Annotated[float, Field(gt=0)] = 100.0
    """Past this, the oldest images with no label are deleted."""
    keep_free_gb: Annotated[float, Field(ge=0)] = 2.0
    """What the archive leaves of the disk for the records."""
    queue_mb: Annotated[float, Field(gt=0)] = 128.0
    """How many pixels may wait to be written. Past this, images are dropped."""


class Archiver:
    """Writes images on a thread of its own. It drops an image sooner than make its caller wait."""

    def __init__(
        self, data: Path, settings: ArchiveSettings, engine: Engine, ledger: Ledger, on_drop: Callable[[str], None]
    ) -> None:
        self._data, self._settings, self._engine, self._ledger, self._on_drop = data, settings, engine, ledger, on_drop
        self.dropped = 0
        self._waiting_bytes = 0
        kept = select(InspectionRow.slate_number, InspectionRow.archive_bytes).where(_KEPT).order_by(InspectionRow.id)
        with engine.connect() as connection:
            self._oldest_first = deque((row.slate_number, row.archive_bytes) for row in connection.execute(kept))
        self.used_bytes = sum(size_bytes for _, size_bytes in self._oldest_first)
        self._lock = threading.Lock()
        self._waiting: queue.SimpleQueue[tuple[int, Image] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="archive", daemon=True)
        self._thread.start()

    @property
    def fill(self) -> float:
        """How full the queue is: at 1, images are dropped."""
        return self._waiting_bytes / (self._settings.queue_mb * 1e6)

    def offer(self, slate_number: int, image: Image) -> None:
        """Take the image of a slate whose row says that it is queued."""
        if self.fill >= 1:
            self._drop(slate_number, "they come faster than the disk takes them")
            return
        with self._lock:
            self._waiting_bytes += image.pixels.nbytes
        self._waiting.put((slate_number, image))

    def close(self) -> None:
        """Finish what is waiting."""
        self._waiting.put(None)
        self._thread.join()

    def _run(self) -> None:
        for slate_number, image in iter(self._waiting.get, None):
            try:
                self._keep(slate_number, image)
            except Exception as error:  # Nothing may end this thread unnoticed.
                self._drop(slate_number, reason(error))
            with self._lock:
                self._waiting_bytes -= image.pixels.nbytes

    def _keep(self, slate_number: int, image: Image) -> None:
        most_bytes = image.pixels.nbytes
        if not self._disk_has(most_bytes):
            # Only a little at a time: when something else fills the disk, the archive is not wiped for it.
            self._shrink_to(self.used_bytes - 2 * most_bytes)
        if not self._disk_has(most_bytes):
            self._drop(slate_number, f"the disk has under {self._settings.keep_free_gb:g} GB free")
        elif not self._shrink_to(self._settings.quota_gb * 1e9 - most_bytes):
            self._drop(slate_number, "the quota has no room beside the labelled slates")
        else:
            size = save_image(self._data, slate_number, image)
            self.used_bytes += size
            self._oldest_first.append((slate_number, size))
            self._mark(slate_number, Archived.KEPT, size)

    def _disk_has(self, size_bytes: int) -> bool:
        return shutil.disk_usage(self._data).free - size_bytes >= self._settings.keep_free_gb * 1e9

    def _shrink_to(self, target_bytes: float) -> bool:
        while self.used_bytes > target_bytes and self._oldest_first:
            slate_number, size_bytes = self._oldest_first[0]
            if not self._is_labelled(slate_number):
                path = image_path(self._data, slate_number)
                path.unlink(missing_ok=True)
                with suppress(OSError):  # It goes with its last image.
                    path.parent.rmdir()
                self.used_bytes -= size_bytes
                self._mark(slate_number, Archived.EXPIRED)
            self._oldest_first.popleft()
        return self.used_bytes <= target_bytes

    def _is_labelled(self, slate_number: int) -> bool:
        labels = select(LabelRow.id).join(InspectionRow).where(InspectionRow.slate_number == slate_number)
        with self._engine.connect() as connection:
            return connection.scalar(labels.limit(1)) is not None

    def _drop(self, slate_number: int, cause: str) -> None:
        with self._lock:
            self.dropped += 1
        self._mark(slate_number, Archived.DROPPED)
        self._on_drop(f"images are being dropped: {cause}")

    def _mark(self, slate_number: int, state: Archived, size_bytes: int = 0) -> None:
        slate = update(InspectionRow).where(InspectionRow.slate_number == slate_number)
        self._ledger.post(slate.values(archive=state, archive_bytes=size_bytes))
