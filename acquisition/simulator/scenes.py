"""The products and rigs that can be simulated. Every number is a working assumption, not a measurement."""

from dataclasses import dataclass, replace

from acquisition.errors import AcquisitionError

Colour = tuple[float, float, float]
"""Red, green and blue, as shares of the camera's full scale under the middle of a new lamp."""

HOLE_MM = 4.5


@dataclass(frozen=True)
class Finish:
    """How a painted surface reflects."""

    gloss: float
    """The share of a flat slate's brightness that is a reflection of the lamp."""

    grain: float
    """Standard deviation of the fine texture in the picture, as a share of its brightness."""

    grain_mm: float
    """The grain's size: the sigma of the Gaussian that shapes it."""

    ridges: float = 0.0
    """The same measure as `grain`, for the long ridges of a riven face."""


GLOSSY = Finish(gloss=0.35, grain=0.045, grain_mm=0.2)
SEMI_MATT = Finish(gloss=0.18, grain=0.055, grain_mm=0.18)
RIVEN = Finish(gloss=0.22, grain=0.06, grain_mm=0.2, ridges=0.025)


@dataclass(frozen=True)
class Product:
    """One kind of slate."""

    size_mm: tuple[float, float]
    """Across and along the belt."""

    paint: Colour
    finish: Finish

    holes_mm: tuple[tuple[float, float], ...]
    """Each fixing hole's place, across and along, from the slate's centre."""


@dataclass(frozen=True)
class Rig:
    """A camera, lamp and belt."""

    columns: int

    rows: int
    """Of one slate's frame. A frame is longer where a skewed slate needs it."""

    mm_per_pixel: tuple[float, float]
    """Across and along the belt."""

    belt: Colour
    channels: int = 3
    bits: int = 8

    falloff: float = 0.3
    """How much less light there is at the frame's sides."""

    blur_px: float = 0.7
    """Sigma of the lens's blur."""

    noise: float = 0.011
    """The sensor's shot noise at full scale, as a share of it."""

    serial: int = 1
    """Seeds what stays the same from slate to slate, such as the column gains."""


@dataclass(frozen=True)
class Scene:
    """A product on a rig."""

    product: Product
    rig: Rig


_BLUE_BLACK: Colour = (0.25, 0.27, 0.31)
_PALE_BELT: Colour = (0.60, 0.63, 0.58)
_BLACK_BELT: Colour = (0.075, 0.075, 0.08)
_SMALL = Scene(
    Product((90, 140), _BLUE_BLACK, SEMI_MATT, ((-27, -15), (27, -15))),
    Rig(512, 704, (0.23, 0.23), _PALE_BELT, serial=6),
)

SCENES: dict[str, Scene] = {
    "default": Scene(
        Product((300, 600), _BLUE_BLACK, SEMI_MATT, ((-125, -55), (125, -55))),
        Rig(2048, 2816, (0.23, 0.23), _PALE_BELT),
    ),
    "glossy-mono": Scene(
        Product((300, 600), (0.33, 0.33, 0.34), GLOSSY, ((-125, -55), (125, -55), (0, 275))),
        Rig(2048, 2816, (0.23, 0.23), _BLACK_BELT, channels=1, bits=12, falloff=0.25, noise=0.008, serial=2),
    ),
    "riven-brown": Scene(
        Product((250, 500), (0.37, 0.28, 0.23), RIVEN, ((-100, -45), (100, -45))),
        Rig(1792, 1920, (0.22, 0.29), (0.05, 0.11, 0.07), falloff=0.2, serial=3),
    ),
    "glossy-green": Scene(
        Product((200, 400), (0.20, 0.27, 0.23), GLOSSY, ()),
        Rig(1536, 2240, (0.2, 0.2), (0.42, 0.56, 0.70), bits=16, blur_px=0.8, noise=0.007, serial=4),
    ),
    "matt-mono": Scene(
        Product((300, 450), (0.22, 0.22, 0.23), replace(SEMI_MATT, gloss=0.1, grain=0.06), ((0, 195),)),
        Rig(1792, 2560, (0.25, 0.2), (0.5, 0.5, 0.5), channels=1, falloff=0.15, blur_px=0.6, serial=5),
    ),
    "small": _SMALL,
    "small-mono": Scene(
        replace(_SMALL.product, paint=(0.33, 0.33, 0.34), finish=GLOSSY, holes_mm=((0, 48),)),
        Rig(512, 600, (0.23, 0.28), _BLACK_BELT, channels=1, bits=12, serial=7),
    ),
}


def scene_named(name: str) -> Scene:
    """Look up a scene that a user asked for."""
    if name not in SCENES:
        raise AcquisitionError(f'no simulated product is called "{name}"; there are {", ".join(SCENES)}')
    return SCENES[name]
