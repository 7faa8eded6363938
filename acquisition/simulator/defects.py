"""The ten kinds of defect: their sizes, and what each does to a surface."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acquisition.simulator.placing import Place, broken_off, on_face
from acquisition.simulator.scenes import Colour
from acquisition.simulator.shapes import BOX, Shape, blob
from acquisition.simulator.surface import Patch, Surface, Window
from acquisition.simulator.variation import log_uniform

Rng = np.random.Generator

CEMENT: Colour = (1.04, 1.0, 0.96)
"""As shares of its own grey."""

_SALT = 0.75


@dataclass(frozen=True)
class Flaw:
    """What was done to a slate."""

    window: Window

    mask: np.ndarray
    """Which pixels of the window are defective."""

    contrast: float | None = None


def grey_of(surface: Surface, over_paint: float, hue: Colour = (1, 1, 1)) -> Colour:
    """Return a colour whose grey is `over_paint` times the paint's."""
    level = over_paint * sum(surface.scene.product.paint) / 3
    return level * hue[0], level * hue[1], level * hue[2]


def _no_paint(rng: Rng, surface: Surface, patch: Patch, contrast: float) -> None:
    surface.deposits.append(
        (patch.window, patch.sharp * surface.cover[patch.window], grey_of(surface, 1 + contrast, CEMENT))
    )


def _insufficient_paint(rng: Rng, surface: Surface, patch: Patch, contrast: float) -> None:
    """Thin paint loses its sheen first. What that cannot account for comes off the matt part."""
    gloss = surface.scene.product.finish.gloss
    lost = min(0.7, contrast / gloss) * patch.soft
    surface.dullness[patch.window] = lost
    surface.shade[patch.window] *= (1 - contrast * patch.soft) / (1 - gloss * lost)


def _droplet(rng: Rng, surface: Surface, patch: Patch, contrast: float) -> None:
    """A smooth bead of paint, or one that has dried flat and left its pigment at the rim."""
    surface.grain[patch.window] *= 1 - 0.5 * patch.sharp
    if rng.integers(2):
        surface.emboss(patch.window, np.maximum(1 - patch.radius**2, 0), contrast)
    else:
        surface.shade[patch.window] *= 1 - contrast * patch.sharp * np.clip((patch.radius - 0.35) / 0.3, 0, 1)


def _efflorescence(rng: Rng, surface: Surface, patch: Patch, contrast: float) -> None:
    """Crystals of salt in a faint haze. `contrast` is the mean rise in brightness."""
    crystals = 0.15 + np.clip(2 * surface.noise(rng, patch, rng.uniform(0.15, 0.35)) - 0.5, 0, 1)
    paint = grey_of(surface, 1)[0]
    opacity = crystals / crystals.mean() * contrast * paint / (_SALT - paint) * patch.soft
    surface.deposits.append((patch.window, np.minimum(opacity, 1) * surface.cover[patch.window], (_SALT,) * 3))


def _debris(rng: Rng, surface: Surface, patch: Patch, contrast: float) -> None:
    surface.deposits.append((patch.window, patch.sharp, grey_of(surface, 1 - contrast)))


def _orange_peel(rng: Rng, surface: Surface, patch: Patch, contrast: float) -> None:
    """Dimples 2 to 4 mm apart take the place of some of the grain. `contrast` is their strength over the grain's."""
    dimples = surface.noise(rng, patch, rng.uniform(0.45, 0.9))
    before = surface.relief[patch.window].copy()
    surface.emboss(patch.window, dimples, contrast * surface.scene.product.finish.grain, typical=True)
    surface.relief[patch.window] = before + (surface.relief[patch.window] - before) * patch.soft
    surface.grain[patch.window] *= 1 - 0.3 * patch.soft


def _template_mark(rng: Rng, surface: Surface, patch: Patch, contrast: float) -> None:
    surface.shade[patch.window] *= 1 - contrast * patch.sharp


def _incomplete_slate(rng: Rng, surface: Surface, patch: Patch, contrast: float) -> None:
    surface.cut_out(patch)


def _lump(rng: Rng, surface: Surface, patch: Patch, contrast: float) -> None:
    """A smooth hill, whose slope at the outline is about half its steepest."""
    surface.emboss(patch.window, np.maximum(1 - (patch.radius / 1.15) ** 2, 0) ** 2, contrast)


def _depression(rng: Rng, surface: Surface, patch: Patch, contrast: float) -> None:
    _lump(rng, surface, patch, -contrast)


def _rounded(rng: Rng, area_mm2: float) -> Shape:
    return blob(rng, area_mm2, longest=1.5, raggedness=0.05)


def _line(rng: Rng, area_mm2: float) -> Shape:
    width_mm = rng.uniform(0.8, 1.25)
    return Shape((area_mm2 / width_mm / 2, width_mm / 2), angle=rng.uniform(0, np.pi), norm=BOX)


@dataclass(frozen=True)
class Kind:
    """A kind of defect."""

    area_mm2: tuple[float, float]

    contrast: tuple[float, float]
    """The change in brightness as a share of the paint's, before the lens blurs it, unless `apply` says otherwise."""

    apply: Callable[[Rng, Surface, Patch, float], None]

    outline: Callable[[Rng, float], Shape] | None = blob
    """Draws a shape of a given area. None for a piece that is broken off."""


KINDS: dict[str, Kind] = {
    "no_paint": Kind((1, 400), (0.5, 1.1), _no_paint),
    "insufficient_paint": Kind((60, 900), (0.1, 0.25), _insufficient_paint),
    "droplet": Kind((1, 30), (0.35, 0.65), _droplet, _rounded),
    "efflorescence": Kind((20, 800), (0.1, 0.35), _efflorescence),
    "debris": Kind((1, 10), (0.4, 0.75), _debris),
    "orange_peel": Kind((200, 900), (1.0, 1.8), _orange_peel),
    "template_mark": Kind((15, 150), (0.1, 0.25), _template_mark, _line),
    "incomplete_slate": Kind((10, 600), (1, 1), _incomplete_slate, None),
    "lump": Kind((8, 400), (0.15, 0.35), _lump, _rounded),
    "depression": Kind((8, 400), (0.15, 0.35), _depression, _rounded),
}
DEFECT_KINDS = tuple(KINDS)


def add_defect(
    rng: Rng, surface: Surface, kind: Kind, area_mm2: float | None, contrast: float | None, place: Place | None
) -> Flaw:
    """Put one defect on a surface, drawing whatever is None."""
    usual_area, usual_contrast = log_uniform(rng, *kind.area_mm2), rng.uniform(*kind.contrast)
    area = usual_area if area_mm2 is None else area_mm2
    contrast = usual_contrast if contrast is None else contrast
    if outline := kind.outline:
        shape = on_face(rng, surface, lambda: outline(rng, area), place)
    else:
        shape = broken_off(rng, surface, area, place)
    patch = surface.patch(shape)
    flaw = flaw_at(surface, patch, contrast)
    kind.apply(rng, surface, patch, contrast)
    return flaw


def flaw_at(surface: Surface, patch: Patch, contrast: float | None = None) -> Flaw:
    """Describe the part of a patch that is on the slate. Call it before anything is cut away."""
    return Flaw(patch.window, (patch.radius < 1) & (surface.cover[patch.window] > 0.5), contrast)
