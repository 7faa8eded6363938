"""One open camera. Runs in the camera process only."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from genicam import gentl
from harvesters import core
from harvesters.util.pfnc import dict_by_ints

from acquisition.errors import AcquisitionError
from acquisition.genicam import features, producers
from acquisition.genicam.features import DRIVER_ERRORS, driver_errors
from acquisition.genicam.formats import PixelFormat
from acquisition.genicam.frame_ids import LossCounter
from acquisition.genicam.messages import Delivery, Open
from acquisition.genicam.pool import FramePool
from acquisition.source import Feature

# Never 0, which harvesters takes to mean for ever. A frame ends the wait at once.
FETCH_TIMEOUT_MS = 20
FEWEST_BUFFERS, MOST_BUFFERS = 4, 256
_CATCH_UP_S = 0.1  # For a driver that was held up with us to hand over what came meanwhile.

INCOMPLETE = "the frame arrived incomplete"


class _Flag(core.Callback):
    raised = False

    def emit(self, context: object = None) -> None:
        self.raised = True


class Camera:
    """Copies frames into the pool. Every method but `close` raises AcquisitionError."""

    def __init__(self, request: Open) -> None:
        self._pool = FramePool(request.pool_descriptor)
        self._pool_bytes, self._stale_s = request.pool_bytes, request.stale_s
        self._drained_s = self._stale_until_s = 0.0
        self._incomplete = _Flag()
        self._unreported_losses = 0
        self._harvester = producers.load(request.producers)
        found = producers.devices(self._harvester)
        index = producers.choose(found, request.serial)
        self.device = found[index]
        options = {
            core.ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: False,
            core.ParameterKey.TIMEOUT_PERIOD_ON_UPDATE_EVENT_DATA_CALL: FETCH_TIMEOUT_MS,
        }
        handler = signal.getsignal(signal.SIGINT)
        with driver_errors(f"camera {self.device.serial} cannot be opened; close any other program that uses it"):
            self._acquirer = self._harvester.create(index, config=core.ParameterSet(options))
        signal.signal(signal.SIGINT, handler)  # harvesters has just put in its own, which closes the camera.
        self._acquirer.add_callback(self._acquirer.Events.INCOMPLETE_BUFFER, self._incomplete)

    def start(self, wanted: Sequence[Feature]) -> None:
        """Set the features, and stream."""
        # A camera left on SingleFrame would send one frame and then look like an idle belt.
        mode = [("AcquisitionMode", "Continuous")] if self._nodes.has_node("AcquisitionMode") else []
        features.apply(self._nodes, [*wanted, *mode])
        self._stream()

    def configure(self, wanted: Sequence[Feature]) -> str | None:
        """Set features, pausing the stream only if they need it. Return why they were refused and undone, if so."""
        try:
            undo = features.apply(self._nodes, wanted)
            if self._read_layout() == self._layout:
                return None
            features.apply(self._nodes, undo)  # The buffers would no longer fit.
        except features.LockedError:
            pass
        except AcquisitionError as error:
            return str(error)
        return self._configure_paused(wanted)

    def fetch(self) -> Delivery | None:
        """Wait briefly for a frame. One that is stale, or finds no room in the pool, is lost before the next."""
        with driver_errors("its stream failed"):
            buffer = self._acquirer.try_fetch(timeout=FETCH_TIMEOUT_MS / 1000, is_raw=True)
            delivery = Delivery(*self._layout[:3], received_s=time.monotonic())
            self._note_hold_up(delivery.received_s)
            if buffer is not None:
                try:
                    stored = self._store(buffer, delivery)
                finally:
                    buffer.parent.queue_buffer(buffer)
            elif self._incomplete.raised:  # harvesters has given the buffer back already, and reports a timeout.
                self._incomplete.raised = False
                self._losses.skip()
                stored = self._faulty(delivery, INCOMPLETE)
            else:
                return None
        if stored is None:
            self._unreported_losses += 1
            return None
        lost, self._unreported_losses = self._unreported_losses, 0
        return replace(stored, lost_before=lost)

    def backlog(self) -> Iterator[Delivery]:
        """Fetch the frames that are already waiting in the driver."""
        waiting = _ask(self._acquirer.data_streams[0], "num_awaiting_delivery")
        for _ in range(self._acquirer.num_buffers if waiting is None else waiting):
            asked_s = time.monotonic()
            if delivery := self.fetch():
                yield delivery
            if waiting is None and time.monotonic() - asked_s > 0.002:  # It had to wait, so none was left.
                return

    def probe(self) -> None:
        """Ask the camera something, since a lost one is as silent as an idle one."""
        try:
            features.read(self._nodes, "Width")
        except AcquisitionError as error:
            raise AcquisitionError("it does not answer; check its power and cable") from error

    def close(self) -> None:
        """Release the camera, so that it need not time out before it can be opened again."""
        for step in (self._acquirer.stop, self._acquirer.destroy, self._harvester.reset):
            with suppress(*DRIVER_ERRORS):  # Each raises if the camera is gone.
                step()

    @property
    def _nodes(self) -> Any:
        return self._acquirer.remote_device.node_map

    def _read_layout(self) -> tuple[PixelFormat, int, int, int]:
        """Return the format, height, width and buffer size in bytes."""
        name, height, width = (features.read(self._nodes, name) for name in ("PixelFormat", "Height", "Width"))
        stream = self._acquirer.data_streams[0]
        with driver_errors("its frame size cannot be read"):
            size = stream.payload_size if stream.defines_payload_size() else features.read(self._nodes, "PayloadSize")
        return PixelFormat.named(name), height, width, size

    def _stream(self) -> None:
        self._layout = pixel_format, height, width, buffer_bytes = self._read_layout()
        frame_bytes = height * pixel_format.row_bytes(width)
        if frame_bytes > self._pool_bytes:
            raise AcquisitionError(f"a frame takes {frame_bytes / 1e6:.1f} MB; raise buffer_mb to hold several")
        count = min(max(self._pool_bytes // 4 // max(buffer_bytes, 1), FEWEST_BUFFERS), MOST_BUFFERS)
        self._acquirer.num_buffers = max(count, self._acquirer.min_num_buffers)
        self._losses = LossCounter(self._overruns())
        with driver_errors("it will not start"):
            self._acquirer.start()
        self._drained_s = time.monotonic()

    def _note_hold_up(self, now_s: float) -> None:
        """Frames are timed as they are fetched, which is right only if the driver's queue was lately empty."""
        if now_s - self._drained_s > self._stale_s:
            self._stale_until_s = now_s + _CATCH_UP_S
        if not _ask(self._acquirer.data_streams[0], "num_awaiting_delivery"):
            self._drained_s = now_s

    def _configure_paused(self, wanted: Sequence[Feature]) -> str | None:
        with driver_errors("it will not pause"):
            self._acquirer.stop()
        self._unreported_losses += 1
        undo: list[Feature] = []
        try:
            undo = features.apply(self._nodes, wanted)
            self._stream()
        except AcquisitionError as error:
            features.apply(self._nodes, undo)
            self._stream()
            return str(error)
        return None

    def _overruns(self) -> int:
        return int(_ask(self._acquirer.data_streams[0], "num_underrun") or 0)

    def _store(self, buffer: Any, expected: Delivery) -> Delivery | None:
        self._unreported_losses += self._losses.lost_before(_ask(buffer, "frame_id"), self._overruns())
        if expected.received_s < self._stale_until_s:
            return None
        # A line-scan frame may end early, and the rest of its buffer then holds an older frame's rows.
        height = _ask(buffer, "delivered_image_height") or _ask(buffer, "height") or expected.height
        width = _ask(buffer, "width") or expected.width
        try:
            name = dict_by_ints.get(_ask(buffer, "pixel_format"), expected.pixel_format.name)
            pixel_format = PixelFormat.named(name)
            rows = _rows(buffer, height, pixel_format.row_bytes(width), pixel_format)
        except AcquisitionError as error:
            return self._faulty(expected, str(error))
        offset = self._pool.store(rows)
        if offset is None:
            return None
        return Delivery(pixel_format, height, width, expected.received_s, camera_s=_camera_s(buffer), offset=offset)

    def _faulty(self, expected: Delivery, fault: str) -> Delivery | None:
        # It takes a place in the pool all the same, so that unread faults cannot pile up without limit.
        offset = self._pool.store(np.zeros((1, 4096), np.uint8))
        return None if offset is None else replace(expected, fault=fault, offset=offset)


def _ask(module: Any, query: str) -> Any:
    """Any query may be "not implemented"."""
    try:
        return getattr(module, query)
    except gentl.GenericException:
        return None


def _rows(buffer: Any, height: int, row_bytes: int, pixel_format: PixelFormat) -> np.ndarray:
    """Return the image's bytes as (rows, bytes a row), without the offset and padding that harvesters leaves in."""
    if _ask(buffer, "payload_type") == gentl.PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_MULTI_PART:
        raise AcquisitionError("the camera sends frames in several parts; set it to send one plain image")
    data = buffer.raw_buffer
    start, stride = _ask(buffer, "image_offset") or 0, row_bytes + (_ask(buffer, "padding_x") or 0)
    filled = _ask(buffer, "size_filled")
    if start + (height - 1) * stride + row_bytes > (len(data) if filled is None else min(filled, len(data))):
        raise AcquisitionError(INCOMPLETE)
    rows: np.ndarray = np.ndarray((height, row_bytes), np.uint8, data, start, (stride, 1))
    big_endian = _ask(buffer, "pixel_endianness") == gentl.PIXELENDIANNESS_IDS.PIXELENDIANNESS_BIG
    return rows.view(np.uint16).byteswap().view(np.uint8) if big_endian and pixel_format.group == (1, 2) else rows


def _camera_s(buffer: Any) -> float | None:
    if nanoseconds := _ask(buffer, "timestamp_ns"):
        return float(nanoseconds / 1e9)
    ticks = _ask(buffer, "timestamp")
    frequency_hz = _ask(buffer.parent.parent, "timestamp_frequency") if ticks else None
    return ticks / frequency_hz if frequency_hz else None
