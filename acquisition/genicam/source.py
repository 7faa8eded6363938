"""A GenICam camera as a frame source that recovers by itself."""

import logging
import math
import os
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace

from acquisition.errors import AcquisitionError
from acquisition.genicam.messages import Configure, Configured, Delivery, Device, Open
from acquisition.genicam.pool import FramePool
from acquisition.genicam.process import LONGEST_START_S, CameraProcess, find_producers
from acquisition.genicam.settings import CameraSettings
from acquisition.genicam.unpack import blank, unpack
from acquisition.source import Feature, Frame

FIRST_RETRY_S, LONGEST_RETRY_S = 0.1, 3.0
NOT_OPEN = "the camera is not open"

log = logging.getLogger(__name__)


class GenicamSource:
    """A FrameSource. One thread reads; any may configure.

    A supervising thread starts the camera process, listens to it, and replaces it when it fails, dies or hangs.
    """

    def __init__(self, settings: CameraSettings, stale_s: float = math.inf) -> None:
        """A frame that may have lain in the driver for over `stale_s` counts as lost, since its time is unknown."""
        self.device: Device | None = None
        self.restarts = 0
        """How many times the camera came back after it was lost."""
        self._settings, self._stale_s = settings, stale_s
        self._changes: list[tuple[Feature, ...]] = []
        self._supervisor: threading.Thread | None = None
        self._closing = threading.Event()
        self._configuring = threading.Lock()
        self._changed = threading.Condition()  # Guards the four below.
        self._process: CameraProcess | None = None
        self._trouble = NOT_OPEN
        self._unread: deque[tuple[Delivery, FramePool]] = deque()
        self._asked: tuple[Configure, Future[None]] | None = None

    @property
    def pid(self) -> int | None:
        """The camera process's id while it is streaming."""
        process = self._process
        return process.pid if process else None

    def open(self) -> None:
        """Start streaming. Raises AcquisitionError, leaving nothing running, and may then be tried again."""
        self.close()
        self._closing.clear()
        opened: Future[None] = Future()
        self._supervisor = threading.Thread(target=self._supervise, args=(opened,), name="camera", daemon=True)
        self._supervisor.start()
        try:
            opened.result()
        except BaseException:
            self.close()
            raise

    def read(self, timeout_s: float) -> Frame | None:
        """Return the next frame, or None if none comes in time. Raises AcquisitionError if the camera is lost."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._unread, timeout_s):
                if self._process is None:
                    raise AcquisitionError(self._trouble)
                return None
            delivery, pool = self._unread.popleft()
        pixel_format = delivery.pixel_format
        try:
            if delivery.fault:
                image = blank(delivery.height, delivery.width, pixel_format, delivery.fault)
            else:
                rows = pool.view(delivery.offset, delivery.height, pixel_format.row_bytes(delivery.width))
                image = unpack(rows, pixel_format)
        finally:
            pool.release()
        return Frame(image, delivery.received_s, delivery.lost_before, delivery.camera_s)

    def configure(self, features: Sequence[Feature]) -> None:
        """Set features and read them back, now and after any recovery. Raises AcquisitionError, having undone them."""
        if not features:
            return
        request = Configure(tuple((name, value) for name, value in features))
        answer: Future[None] = Future()
        with self._configuring:
            with self._changed:
                if self._process is None:
                    raise AcquisitionError(self._trouble)
                self._asked = request, answer
                process = self._process
            process.send(request)
            answer.result()  # The supervisor always answers, if only to say that the process hung.

    def close(self) -> None:
        """End the camera process and free its memory. Safe to call twice."""
        self._closing.set()
        supervisor, self._supervisor = self._supervisor, None
        if supervisor is not None:
            supervisor.join()
        with self._changed:
            self._unread.clear()
            self._trouble = NOT_OPEN

    def _supervise(self, opened: Future[None]) -> None:
        retry_s = FIRST_RETRY_S
        while True:
            restarts = self.restarts
            try:
                self._run_process(opened)
            except Exception as error:  # Even being out of memory or descriptors must not end recovery.
                if not opened.done():
                    opened.set_exception(error)
                    return
                self._lose(str(error))
            retry_s = FIRST_RETRY_S if self.restarts > restarts else min(2 * retry_s, LONGEST_RETRY_S)
            if self._closing.wait(retry_s):
                return

    def _run_process(self, opened: Future[None]) -> None:
        process, pool = self._spawn()
        with process:
            self.device = process.receive(max(LONGEST_START_S, self._settings.hang_s), self._closing)
            recovered = opened.done()
            with self._changed:
                self._process = process
                # Frames from before the last break stay to be read, but older pools would pile up with no reader.
                while self._unread and self._unread[0][1] is not self._unread[-1][1]:
                    self._unread.popleft()
            if recovered:
                self.restarts += 1
                log.info("the camera is back")
            else:
                opened.set_result(None)
            try:
                self._listen(process, pool, after_break=recovered)
            except AcquisitionError as error:
                self._lose(str(error))  # At once: ending the process can take seconds.

    def _spawn(self) -> tuple[CameraProcess, FramePool]:
        settings = self._settings
        features = [*settings.features, *([("PixelFormat", settings.pixel_format)] if settings.pixel_format else [])]
        features += [feature for change in self._changes for feature in change]
        serial = self.device.serial if self.device else settings.serial  # Never recover on to another camera.
        size = settings.buffer_mb * 10**6
        descriptor = FramePool.create(size)
        try:
            pool = FramePool(descriptor)
            request = Open(find_producers(settings.cti), serial, tuple(features), descriptor, size, self._stale_s)
            return CameraProcess(request), pool
        finally:
            os.close(descriptor)

    def _listen(self, process: CameraProcess, pool: FramePool, after_break: bool) -> None:
        while True:
            message = process.receive(self._settings.hang_s, self._closing)
            if isinstance(message, Delivery):
                if after_break:
                    message, after_break = replace(message, lost_before=message.lost_before + 1), False
                with self._changed:
                    self._unread.append((message, pool))
                    self._changed.notify()
            elif isinstance(message, Configured):
                self._answer(message.refusal)

    def _lose(self, cause: str) -> None:
        with self._changed:
            is_news = self._process is not None or cause != self._trouble
            self._process, self._trouble = None, cause
        self._answer(cause)
        if is_news and not self._closing.is_set():
            log.warning("the camera is lost: %s", cause)

    def _answer(self, refusal: str | None) -> None:
        with self._changed:
            asked, self._asked = self._asked, None
        if asked is None:
            return
        request, answer = asked
        if refusal:
            answer.set_exception(AcquisitionError(refusal))
        else:
            # Whole changes are replayed, since a value means nothing apart from the selector set before it.
            self._changes = [*(change for change in self._changes if change != request.features), request.features]
            answer.set_result(None)
