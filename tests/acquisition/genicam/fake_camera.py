"""A camera that any process can open through harvesters, and that sends whatever pixels and faults a test gives it."""

import os
import shutil
import struct
import subprocess
import time
from pathlib import Path

import numpy as np

from acquisition.genicam.settings import CameraSettings
from tests.acquisition.genicam.node_map import (
    ACQUIRING,
    CHOICES,
    FILLED,
    HANGS,
    PLUG,
    REFUSED_QUERIES,
    SLOW_WRITE,
    WORDS,
    XML,
)
from tests.acquisition.genicam.wire import to_wire

QUERIES = {
    "size_filled": 9,
    "width": 10,
    "height": 11,
    "padding_x": 14,
    "frame_id": 16,
    "image_offset": 18,
    "payload_type": 19,
    "pixel_format": 20,
    "delivered_image_height": 22,
    "timestamp_ns": 28,
}


def build_producer(folder):
    library = Path(folder) / "producer.cti"
    options = ["-O1", "-Wall", "-Werror", "-shared", "-fPIC", "-pthread", "-Wl,-z,nodelete"]
    subprocess.run(["gcc", *options, Path(__file__).with_name("producer.c"), "-o", library, "-ldl"], check=True)
    return library


def wait_until(condition, timeout_s=30):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.005)


class FakeCamera:
    """`height` is the most rows in a frame. Send from one thread at a time."""

    serial = "2291"

    def __init__(self, producer, folder, *, width, height, pixel_format="Mono8"):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.cti = Path(shutil.copy(producer, folder / "camera.cti"))
        self.next_id = 1
        self.id_bits = 64
        (folder / "camera.xml").write_text(XML)
        self._fifo = folder / "frames"
        self._registers = np.memmap(folder / "registers", np.int64, "w+", shape=512)
        self._defaults = {
            "Width": width,
            "Height": height,
            "PixelFormat": CHOICES["PixelFormat"][pixel_format],
            "ExposureTime": 100,
        }
        self._plugs = 0
        self.replug()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    def settings(self, **more):
        return CameraSettings(**{"cti": self.cti, "serial": self.serial, **more})

    def feature(self, name, selector=0):
        word = int(self._registers[WORDS[name] + selector])
        if name in CHOICES:
            return next(choice for choice, value in CHOICES[name].items() if value == word)
        return word / 1000 if name == "Gain" else word

    @property
    def streaming(self):
        fifo = self._open_fifo()
        if fifo is not None:
            os.close(fifo)
        return fifo is not None

    def wait_streaming(self, timeout_s=30):
        wait_until(lambda: self.streaming, timeout_s)

    def send(self, pixels, **faults):
        """Expose one frame of mono or RGB pixels, in the camera's present format. Options are as for `send_bytes`."""
        return self.send_bytes(to_wire(pixels, self.feature("PixelFormat")), pixels.shape[1], **faults)

    def send_bytes(self, rows, width, *, incomplete=False, padding=0, offset=0, wait=True):
        """Send packed rows. Return False if nobody was streaming. With `wait`, the driver never overruns."""
        frame_id, pixel_format = self.next_id, self.feature("PixelFormat")
        self.lose()
        if padding:
            rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=0xEE)
        shape = (width, self.feature("Height"), len(rows), CHOICES["PixelFormat"][pixel_format])
        rest = (padding, offset, incomplete, wait, time.monotonic_ns(), offset + rows.size)
        fifo = self._open_fifo()
        if fifo is None:
            return False
        os.set_blocking(fifo, True)
        try:
            with os.fdopen(fifo, "wb") as file:
                file.write(struct.pack("11Q", frame_id, *shape, *rest) + b"\xee" * offset)
                file.write(rows.data)
        except BrokenPipeError:
            return False
        return True

    def lose(self, count=1):
        """Skip frame ids. They wrap to 1, as GigE Vision's do."""
        self.next_id = (self.next_id + count - 1) % (2**self.id_bits - 1) + 1

    def unplug(self):
        self._registers[PLUG] = 0
        self._registers[ACQUIRING] = 0

    def replug(self):
        """Power up: features have their defaults, ids start again, and a connection from before stays dead."""
        self._registers[ACQUIRING:] = 0
        for name, value in self._defaults.items():
            self._registers[WORDS[name]] = value
        self.next_id = 1
        self._plugs += 1
        self._registers[PLUG] = self._plugs

    def hang(self):
        """Make the process that has the camera open block for ever inside the driver. The next one is sound."""
        self._registers[HANGS] += 1
        self._registers[ACQUIRING] = 0

    def send_during_write(self, begin_write, frames):
        """Hold up the feature write that `begin_write` sets off, until the driver has all of `frames`."""
        self._registers[SLOW_WRITE] = 1
        begin_write()
        wait_until(lambda: self._registers[SLOW_WRITE] == 2)
        filled = self._registers[FILLED] + sum(self.send(pixels) for pixels in frames)
        wait_until(lambda: self._registers[FILLED] == filled)
        self._registers[SLOW_WRITE] = 0

    def refuse(self, *queries):
        """Answer these buffer queries with "not implemented"."""
        self._registers[REFUSED_QUERIES] = sum(1 << QUERIES[query] for query in queries)

    def _open_fifo(self):
        if not self._registers[ACQUIRING]:
            return None
        try:
            return os.open(self._fifo, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:  # Nobody has its other end.
            return None
