"""Slates and frames that must not pass, other than for one of the ten defects."""

from dataclasses import replace

import numpy as np

from acquisition.simulator.defects import Flaw, flaw_at
from acquisition.simulator.placing import on_face
from acquisition.simulator.scenes import HOLE_MM, Scene
from acquisition.simulator.shapes import BOX, Shape, blob, disc
from acquisition.simulator.surface import Pose, Surface
from acquisition.simulator.variation import Variation, either_sign, log_uniform

WRONG_ALL_OVER = ("wrong_size", "wrong_shade", "wrong_colour", "wrong_texture")
ODD_SLATES = ("band", "streak", "missing_hole", "extra_hole", *WRONG_ALL_OVER)
"""These should fail."""

ODD_FRAMES = ("empty_belt", "cut_off", "touching", "black", "saturated", "glare")
"""These should fail or be uninspected."""


def odd_cases_of(scene: Scene) -> tuple[str, ...]:
    """Return the odd cases that can happen to a product and be seen by its rig."""
    impossible = {"missing_hole": not scene.product.holes_mm, "wrong_colour": scene.rig.channels == 1}
    return tuple(case for case in ODD_SLATES + ODD_FRAMES if not impossible.get(case))


def odd_variation(rng: np.random.Generator, case: str | None, usual: Variation) -> Variation:
    """Push a variation out of its normal range, for the cases that are no more than that."""
    sign = either_sign(rng)
    match case:
        case "wrong_size":
            error_mm = sign * rng.uniform(5, 12)
            across, along = usual.size_error_mm
            return replace(usual, size_error_mm=(error_mm, along) if rng.integers(2) else (across, error_mm))
        case "wrong_shade":
            return replace(usual, brightness=sign * rng.uniform(0.2, 0.35))
        case "wrong_colour":
            return replace(usual, tint=sign * rng.uniform(0.1, 0.2))
        case "wrong_texture":
            coarser, stronger = (
                replace(usual, grain_size=rng.uniform(2, 3)),
                replace(usual, grain=sign * rng.uniform(0.5, 0.8)),
            )
            return coarser if rng.integers(2) else stronger
        case "black":
            return replace(usual, lamp=0.005)
        case "saturated":
            return replace(usual, lamp=12)
    return usual


def odd_poses(
    rng: np.random.Generator, case: str | None, pose: Pose, columns: int, rows: int
) -> tuple[list[Pose], int]:
    """Return the slates that lie in the frame, and its rows."""
    match case:
        case "empty_belt":
            return [], rows
        case "cut_off":
            axis, corners, centre = int(rng.integers(2)), pose.corners_px(), np.array(pose.centre_px)
            low, high = corners[:, axis].min(), corners[:, axis].max()
            beyond = rng.uniform(0.03, 0.3) * (high - low)
            centre[axis] += -low - beyond if rng.integers(2) else (columns, rows)[axis] - high + beyond
            return [replace(pose, centre_px=(centre[0], centre[1]))], rows
        case "touching":
            # The second slate is straight behind the first, so it stays in the frame and their ends meet.
            behind_px = (pose.size_mm[1] - 0.3) / abs(np.cos(pose.angle)) / pose.mm_per_pixel[1]
            second = replace(pose, centre_px=(pose.centre_px[0], pose.centre_px[1] + behind_px))
            return [pose, second], rows + int(behind_px) + 1
    return [pose], rows


def odd_flaw(
    rng: np.random.Generator, case: str | None, surface: Surface, area_mm2: float | None, contrast: float | None
) -> Flaw | None:
    """Alter a finished surface, for the cases that need it, and return what is wrong with the slate."""
    match case:
        case "band" | "streak":
            return _stripe(rng, surface, case == "band", contrast)
        case "missing_hole":
            patch = surface.patch(disc(HOLE_MM).at(surface.holes_mm.pop(rng.integers(len(surface.holes_mm)))))
            surface.cover[patch.window][patch.sharp > 0] = 1
            return flaw_at(surface, patch)
        case "extra_hole":
            centre = complex(*on_face(rng, surface, lambda: disc(3 * HOLE_MM), "face").centre_mm)
            patch = surface.patch(disc(HOLE_MM).at(centre))
            flaw = flaw_at(surface, patch)
            surface.cut_out(patch)
            surface.holes_mm.append(centre)
            return flaw
        case "glare":
            area = area_mm2 or log_uniform(rng, 50, 1500)
            patch = surface.patch(on_face(rng, surface, lambda: blob(rng, area), "face"))
            surface.deposits.append((patch.window, patch.soft**2 * surface.cover[patch.window], (6, 6, 6)))
            return flaw_at(surface, patch)
    return Flaw((slice(None), slice(None)), surface.cover > 0.5) if case in WRONG_ALL_OVER else None


def _stripe(rng: np.random.Generator, surface: Surface, across: bool, contrast: float | None) -> Flaw:
    """A band 3 to 30 mm wide right across the slate, or a streak 1 to 5 mm wide down its whole length."""
    width_mm, length_mm = surface.pose.size_mm
    if across:
        shape = Shape(
            (width_mm / 2 + 1, log_uniform(rng, 3, 30) / 2), (0, rng.uniform(-0.4, 0.4) * length_mm), norm=BOX
        )
    else:
        shape = Shape(
            (log_uniform(rng, 1, 5) / 2, length_mm / 2 + 1), (rng.uniform(-0.45, 0.45) * width_mm, 0), norm=BOX
        )
    change = either_sign(rng) * rng.uniform(0.1, 0.25) if contrast is None else contrast
    patch = surface.patch(shape)
    surface.shade[patch.window] *= 1 + change * patch.sharp
    return flaw_at(surface, patch, change)
