"""Loading GenTL producers, and choosing among their devices. Runs in the camera process only."""

import ctypes
import logging
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from genicam import gentl
from harvesters import core

from acquisition.errors import AcquisitionError
from acquisition.genicam.features import driver_errors
from acquisition.genicam.messages import Device

# harvesters times its waits by the wall clock, so a clock that is set back would look like a hang.
core.time = SimpleNamespace(time=time.monotonic, sleep=time.sleep)


class _Complaints(logging.Handler):
    """harvesters only logs that a producer would not start, and then lists no devices."""

    last = ""

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info:
            self.last = " ".join(record.getMessage().split())


def load(producers: Sequence[str]) -> Any:
    """Return a Harvester that has listed its devices. Raises AcquisitionError."""
    complaints = _Complaints()
    logger = logging.Logger("harvesters", logging.WARNING)
    logger.addHandler(complaints)
    harvester = core.Harvester(config=core.ParameterSet({core.ParameterKey.LOGGER: logger}))
    for path in producers:
        try:
            ctypes.CDLL(path).GCInitLib  # noqa: B018
        except (OSError, AttributeError) as error:
            cause = str(error).removeprefix(f"{path}: ")
            raise AcquisitionError(f"{path}: is not a GenTL producer that this machine can load: {cause}") from None
        harvester.add_file(path, check_existence=True)
    with driver_errors("cameras cannot be listed"), _without_chatter():
        harvester.update()
    if complaints.last and not harvester.device_info_list:
        raise AcquisitionError(f"{', '.join(producers)}: cameras cannot be listed: {complaints.last}")
    return harvester


def devices(harvester: Any) -> list[Device]:
    """Describe each device, in the harvester's order."""
    return [_describe(info) for info in harvester.device_info_list]


def choose(found: Sequence[Device], serial: str | None) -> int:
    """Return the index of the camera meant. Two producers may both see it. Raises AcquisitionError."""
    serials = list(dict.fromkeys(device.serial for device in found))
    if not found:
        raise AcquisitionError("no camera was found; check its power and cable, and that the producer is its maker's")
    if serial is None and len(serials) > 1:
        raise AcquisitionError(f"there are several cameras; choose one by its serial: {', '.join(serials)}")
    if serial is not None and serial not in serials:
        raise AcquisitionError(f"no camera has the serial {serial}; there is {', '.join(serials)}")
    matching = [index for index, device in enumerate(found) if serial in (None, device.serial)]
    return max(matching, key=lambda index: found[index].available)


@contextmanager
def _without_chatter() -> Iterator[None]:
    """The binding prints a line for each optional function that a producer lacks. Let through all but those."""
    real = os.dup(2)
    with os.fdopen(os.memfd_create("stderr"), "w+", errors="replace") as said:
        os.dup2(said.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(real, 2)
            os.close(real)
            said.seek(0)
            sys.stderr.writelines(line for line in said if not line.startswith("GenTL producer does not implement"))


def _describe(info: Any) -> Device:
    known = info.property_dict
    status = gentl.DEVICE_ACCESS_STATUS_LIST
    free = (None, status.DEVICE_ACCESS_STATUS_UNKNOWN, status.DEVICE_ACCESS_STATUS_READWRITE)
    return Device(
        serial=known["serial_number"] or known["id_"],
        vendor=known["vendor"] or "",
        model=known["model"] or "",
        name=known["user_defined_name"] or "",
        transport=known["tl_type"] or "",
        available=known["access_status"] in free,
        cti=info.parent.parent.parent.path_name,
    )
