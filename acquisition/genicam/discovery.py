"""Listing cameras."""

from pathlib import Path

from acquisition.genicam.messages import Device, Survey
from acquisition.genicam.process import LONGEST_START_S, CameraProcess, find_producers


def list_cameras(cti: Path | None = None) -> list[Device]:
    """List what one producer can see, or all those on the search path. Opens no camera. Raises AcquisitionError."""
    with CameraProcess(Survey(find_producers(cti))) as process:
        return list(process.receive(LONGEST_START_S))
