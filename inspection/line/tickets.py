"""What the line's threads hand to each other."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from acquisition.assembler import Slate
from acquisition.image import Image
from acquisition.source import Feature
from grading.verdict import Inspection
from inspection.line.modes import Modes
from inspection.line.plc.registers import Token
from inspection.line.watch import Watch
from inspection.recipe import Recipe
from inspection.records.columns import now


@dataclass(frozen=True, eq=False)
class Product:
    """A recipe revision in use, with all that goes with it."""

    name: str
    number: int
    recipe: Recipe
    features: tuple[Feature, ...]
    watch: Watch


@dataclass(eq=False)
class Ticket:
    """One slate, from its leading edge to its verdict. Only the verdict loop changes it."""

    number: int
    edge_s: float
    product: Product | None
    modes: Modes
    seen_at: datetime = field(default_factory=now)
    image: Image | None = None
    last_s: float | None = None
    """When its last line arrived."""
    inspection: Inspection | None = None
    token: Token | None = None
    awaits_token: bool = False
    doubt: str | None = None
    """Why the PLC must be told "uninspected", whatever inspection finds."""
    told: bool = False


@dataclass(frozen=True)
class Edge:
    """A slate's leading edge has arrived."""

    at_s: float
    product: Product | None


@dataclass(frozen=True)
class Arrival:
    """All of the slate in hand has arrived."""

    slate: Slate


@dataclass(frozen=True)
class Progress:
    """Every leading edge before this time has been told."""

    until_s: float


@dataclass(frozen=True)
class Examined:
    """Inspection has finished with a slate."""

    ticket: Ticket
    inspection: Inspection


@dataclass(frozen=True)
class Ended:
    """No more slates will come."""


Message = Edge | Arrival | Progress | Examined | Ended


def spoilt(image: Image, cause: str) -> Image:
    """The image with one more fault. Being archived with it, the slate stays uninspected in a replay."""
    return image if cause in image.faults else replace(image, faults=(*image.faults, cause))
