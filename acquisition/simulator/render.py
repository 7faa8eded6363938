"""One simulated slate, with the truth about it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from acquisition.errors import AcquisitionError
from acquisition.image import Image
from acquisition.simulator.camera import photograph
from acquisition.simulator.defects import CEMENT, KINDS, Flaw, add_defect, grey_of
from acquisition.simulator.odd_cases import odd_cases_of, odd_flaw, odd_poses, odd_variation
from acquisition.simulator.placing import Place
from acquisition.simulator.scenes import HOLE_MM, Scene
from acquisition.simulator.shapes import disc
from acquisition.simulator.surface import Pose, Surface, sound_surface
from acquisition.simulator.variation import Variation, draw_variation, log_uniform

Seed = int | tuple[int, ...]

_MARGIN_MM = np.array([2.0, 6.0])
"""The least belt that shows beside a good slate, and before and after it."""


@dataclass(frozen=True, eq=False)
class Truth:
    """What a picture really shows."""

    defect: str | None
    """A kind of defect or an odd case. None for a good slate."""

    area_mm2: float
    """Of the mask."""

    contrast: float | None
    variation: Variation
    size_mm: tuple[float, float]

    corners_px: np.ndarray
    """(column, row) of each corner: (4, 2) for one slate, (8, 2) for two and (0, 2) for none."""

    holes_px: np.ndarray
    """(column, row) of the centre of each of the first slate's holes."""


@dataclass(frozen=True, eq=False)
class Sample:
    """A picture and its labels."""

    image: Image

    mask: np.ndarray
    """bool (rows, columns): the defect. A soft one's outline is where it has half its strength."""

    truth: Truth


def render(
    scene: Scene,
    seed: Seed,
    *,
    defect: str | None = None,
    area_mm2: float | None = None,
    contrast: float | None = None,
    place: Place | None = None,
    batch: int = 0,
    **forced: Any,
) -> Sample:
    """Render a slate. The same arguments give the same pixels, and it is safe to call from several threads.

    `defect` is one of `DEFECT_KINDS` or an odd case. What is left out is drawn from its whole range. Other keywords
    set fields of `Variation`. A seed gives the same slate with a defect as without, but for the defect.
    """
    possible = (*KINDS, *odd_cases_of(scene))
    if defect is not None and defect not in possible:
        raise AcquisitionError(f'"{defect}" cannot be simulated on this product; these can: {", ".join(possible)}')
    for_variation, for_surface, for_defect, for_camera = _streams(seed)
    usual = draw_variation(for_variation, scene.rig, np.prod(scene.product.size_mm).item(), batch)
    variation = replace(odd_variation(for_defect, defect, usual), **forced)
    pose, rows = _pose(scene, variation)
    poses, rows = odd_poses(for_defect, defect, pose, scene.rig.columns, rows)
    surface = sound_surface(for_surface, scene, variation, poses, rows, poses[0] if poses else pose)
    for each in reversed(poses):
        surface.pose = each
        _drill(for_surface, surface, variation)
    if poses:
        _sprinkle(for_surface, surface, variation)
    flaw: Flaw | None
    if defect in KINDS:
        flaw = add_defect(for_defect, surface, KINDS[defect], area_mm2, contrast, place)
    else:
        flaw = odd_flaw(for_defect, defect, surface, area_mm2, contrast)
    mask = np.zeros(surface.cover.shape, bool)
    if flaw:
        mask[flaw.window] = flaw.mask
    truth = Truth(
        defect=defect,
        area_mm2=float(flaw.mask.sum() * np.prod(scene.rig.mm_per_pixel)) if flaw else 0.0,
        contrast=flaw.contrast if flaw else None,
        variation=variation,
        size_mm=pose.size_mm,
        corners_px=np.array([each.corners_px() for each in poses]).reshape(-1, 2),
        holes_px=surface.pose.frame_px(np.array(surface.holes_mm)),
    )
    return Sample(photograph(for_camera, surface, variation), mask, truth)


def empty_belt(scene: Scene, rows: int, seed: Seed = 0, **forced: Any) -> Image:
    """Render `rows` of belt with nothing on it. Keywords set fields of `Variation`, such as `lamp`."""
    for_variation, for_surface, _, for_camera = _streams(seed)
    variation = replace(draw_variation(for_variation, scene.rig, 0, 0), **forced)
    pose, _ = _pose(scene, variation)
    return photograph(for_camera, sound_surface(for_surface, scene, variation, [], rows, pose), variation)


def _streams(seed: Seed) -> list[np.random.Generator]:
    """Return four independent generators, so that a change to one stage leaves the others as they were."""
    return np.random.default_rng(seed).spawn(4)


def _pose(scene: Scene, variation: Variation) -> tuple[Pose, int]:
    """Place the slate, and return the rows that its frame needs."""
    rig, (width_mm, length_mm) = scene.rig, np.add(scene.product.size_mm, variation.size_error_mm).tolist()
    angle = np.radians(variation.skew_deg + 180 * variation.turned)
    pose = Pose((width_mm, length_mm), (0, 0), angle, rig.mm_per_pixel)
    needed_px = 2 * (pose.corners_px().max(axis=0) + _MARGIN_MM / rig.mm_per_pixel)
    frame_px = np.array([rig.columns, max(rig.rows, int(needed_px[1]) + 1)])
    column, row = (frame_px - 1 + np.maximum(frame_px - needed_px, 0) * (variation.across, variation.along)) / 2
    return replace(pose, centre_px=(column, row)), int(frame_px[1])


def _drill(rng: np.random.Generator, surface: Surface, variation: Variation) -> None:
    surface.holes_mm = [
        complex(*hole) + variation.hole_offset_mm * np.exp(2j * np.pi * rng.uniform())
        for hole in surface.scene.product.holes_mm
    ]
    for hole in surface.holes_mm:
        surface.cut_out(surface.patch(disc(HOLE_MM).at(hole)))


def _sprinkle(rng: np.random.Generator, surface: Surface, variation: Variation) -> None:
    """Scatter dust, pale or dark, on the slate, and crumbs of slate on the belt."""

    def drop(centre: complex, area_mm2: tuple[float, float], over_paint: float) -> None:
        patch = surface.patch(disc(1).with_area(log_uniform(rng, *area_mm2)).at(centre))
        surface.deposits.append((patch.window, patch.sharp, grey_of(surface, over_paint, CEMENT)))

    for _ in range(variation.dust):
        centre = complex(*(rng.uniform(-0.49, 0.49, 2) * surface.pose.size_mm))
        drop(centre, variation.dust_mm2, rng.uniform(1.4, 2.1) if rng.uniform() < 0.7 else rng.uniform(0.3, 0.6))
    for _ in range(variation.crumbs):
        for _ in range(20):
            centre = complex(*(surface.pose.to_slate() @ [*(rng.uniform(size=2) * surface.cover.shape[::-1]), 1]))
            if surface.pose.inside_mm(np.array(centre)) < -3:
                drop(centre, (0.3, 3), rng.uniform(0.8, 1.8))
                break
