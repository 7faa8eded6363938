"""What passes between a camera process and its parent."""

from dataclasses import dataclass

from acquisition.genicam.formats import PixelFormat
from acquisition.source import Feature


@dataclass(frozen=True)
class Device:
    """A camera that a producer can see."""

    serial: str
    vendor: str
    model: str
    name: str
    """The name that its user gave it, if any."""
    transport: str
    """Such as GEV for GigE Vision, or U3V for USB3 Vision."""
    available: bool
    """False if it is in use or out of reach."""
    cti: str


@dataclass(frozen=True)
class Survey:
    """A first message that asks for a list of Device."""

    producers: tuple[str, ...]


@dataclass(frozen=True)
class Open:
    """A first message that asks for the camera's Device, and then its frames."""

    producers: tuple[str, ...]
    serial: str | None
    features: tuple[Feature, ...]
    pool_descriptor: int
    pool_bytes: int
    stale_s: float


@dataclass(frozen=True)
class Configure:
    """Asks for features to be set, and is answered by Configured."""

    features: tuple[Feature, ...]


@dataclass(frozen=True)
class Configured:
    refusal: str | None


@dataclass(frozen=True)
class Delivery:
    """A frame."""

    pixel_format: PixelFormat
    height: int
    width: int
    received_s: float
    lost_before: int = 0
    camera_s: float | None = None
    fault: str | None = None
    """A faulty frame has no pixels."""
    offset: int = 0
    """Where its pixels are in the pool."""


@dataclass(frozen=True)
class Alive:
    """There is no frame, but the camera answers."""


@dataclass(frozen=True)
class Failed:
    """The process's last message."""

    cause: str
