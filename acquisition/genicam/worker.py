"""The camera process: `python -m acquisition.genicam.worker CONNECTION_DESCRIPTOR PARENT_PID`.

It serves one camera until anything goes wrong, and then ends. Recovery is a new process, which leaves nothing of a
confused driver behind.
"""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from acquisition.errors import AcquisitionError
from acquisition.genicam import producers
from acquisition.genicam.camera import Camera
from acquisition.genicam.messages import Alive, Configured, Failed, Open, Survey

PROBE_EVERY_S = 0.2
_PR_SET_PDEATHSIG = 1


def main(connection: Connection, parent_pid: int) -> None:
    """Answer the parent's first message."""
    # The kernel does this even when the driver hangs with the GIL held, which a watching thread could not.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent_pid:
        return
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # The parent needs frames until it has finished the slate in hand.
    request = connection.recv()
    try:
        if isinstance(request, Survey):
            connection.send(producers.devices(producers.load(request.producers)))
        else:
            _serve(connection, request)
    except AcquisitionError as error:
        connection.send(Failed(str(error)))


def _serve(connection: Connection, request: Open) -> None:
    camera = Camera(request)
    try:
        camera.start(request.features)
        connection.send(camera.device)
        _stream(connection, camera)
    except AcquisitionError as error:
        connection.send(Failed(f"camera {camera.device.serial}: {error}"))  # First, since closing may hang.
    finally:
        camera.close()


def _stream(connection: Connection, camera: Camera) -> None:
    spoke_s = time.monotonic()
    while True:
        if connection.poll():
            refusal = camera.configure(connection.recv().features)
            for old in camera.backlog():  # Received after the answer, these would seem to have the new settings.
                connection.send(old)
            connection.send(Configured(refusal and f"camera {camera.device.serial}: {refusal}"))
        if delivery := camera.fetch():
            connection.send(delivery)
            spoke_s = delivery.received_s
        elif time.monotonic() - spoke_s > PROBE_EVERY_S:
            camera.probe()
            connection.send(Alive())
            spoke_s = time.monotonic()


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):  # The parent closes its end to say stop.
        main(Connection(int(sys.argv[1])), int(sys.argv[2]))
    os._exit(0)  # harvesters' finalisers would try a lost camera again, and print what it raises.
