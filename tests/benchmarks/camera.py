"""Throughput and CPU from a GenTL producer, through harvesters and shared memory, to unpacked frames."""

import argparse
import statistics
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from acquisition.genicam.formats import PixelFormat
from tests.acquisition.genicam.fake_camera import FakeCamera, build_producer
from tests.acquisition.genicam.reading import noise, opened
from tests.acquisition.genicam.wire import to_wire

WIDTH, HEIGHT = 2048, 256


def measure(camera, name, seconds, rate_mb_s):
    pixel_format = PixelFormat.named(name)
    pixels = noise(0, (HEIGHT, WIDTH) if name.startswith("Mono") else (HEIGHT, WIDTH, 3), pixel_format.bits)
    rows = to_wire(pixels, name)
    interval_s = rows.size / (rate_mb_s * 1e6)
    count = round(seconds / interval_s)

    def send():
        for number in range(count):
            time.sleep(max(start_s + number * interval_s - time.monotonic(), 0))
            camera.send_bytes(rows, WIDTH, wait=False)

    with opened(camera.settings(pixel_format=name)) as source:
        child = psutil.Process(source.pid)
        child_s, reader_s = sum(child.cpu_times()[:2]), time.thread_time()
        start_s = time.monotonic()
        sender = threading.Thread(target=send)
        sender.start()
        delays_ms = []
        while len(delays_ms) < count and (frame := source.read(1.0)):
            delays_ms.append((time.monotonic() - frame.camera_s) * 1000)
            last, wall_s = frame, time.monotonic() - start_s
        child_s, reader_s = sum(child.cpu_times()[:2]) - child_s, time.thread_time() - reader_s
        sender.join()
    assert name.startswith("Bayer") or np.array_equal(last.image.pixels, pixels)
    print(
        f"{name:9} {len(delays_ms) * rows.size / wall_s / 1e6:4.0f} MB/s, lost {count - len(delays_ms)} of {count}; "
        f"of one core, camera process {child_s / wall_s:.0%} and reader {reader_s / wall_s:.0%}; "
        f"median delay {statistics.median(delays_ms):.1f} ms"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="for each format")
    parser.add_argument("--rate", type=float, default=125, help="MB/s to send; 125 is all of a gigabit link")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        camera = FakeCamera(build_producer(folder), Path(folder) / "camera", width=WIDTH, height=HEIGHT)
        for name in ("Mono8", "RGB8", "BayerRG8", "Mono12p"):
            measure(camera, name, options.seconds, options.rate)


if __name__ == "__main__":
    main()
