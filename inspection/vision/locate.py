"""Finding the slate on the belt, to sub-pixel edges."""

from dataclasses import dataclass

import cv2
import numpy as np

from inspection.vision.edges import (
    NOT_A_SLATE,
    SMALLEST_SIDE_PX,
    Backdrop,
    between,
    fit_side,
    inside,
    meet,
    through,
    trace_side,
)
from inspection.vision.errors import PictureError
from inspection.vision.kernels import each
from inspection.vision.placement import Placement

LEAST_CONTRAST = 0.15
"""The least log ratio between slate and belt at which edges can be traced through the grain."""

_BOW = 0.25
_BLUR_PX = 2  # How far inside an edge the lens still mixes in the belt.
_NOTCH = np.ones((1, 7), np.uint8)
_SECOND_SLATE = 0.1  # Another object of this share of the slate's area is no crumb.


@dataclass(frozen=True, eq=False)
class Slate:
    """A slate's place in its frame."""

    corners: np.ndarray
    """(4, 2): where its straight sides meet, as (x, y), clockwise from the top left."""

    placement: Placement

    edges: tuple[np.ndarray, ...] = ()
    """Top, right, bottom and left: (n, 2) points on the real edge, one a pixel, in order of rising x or y."""

    depths: tuple[np.ndarray, ...] = ()
    """For each of those points, how many pixels inside the straight side it lies."""

    belt_level: float = 1.0
    """The belt's brightness, as a ratio to the profile given."""

    contrast: float = 0.0
    """The log ratio of slate to belt."""

    def inner_corners(self) -> np.ndarray:
        """The corners, drawn in far enough that the sides between them are clear of rough and blurred edges."""
        return self.corners + (4 if self.edges else 0) * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])

    def shares(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) frame points as shares of the way across and along the slate."""
        axes = self._axes()
        return (points - self.corners.mean(axis=0)) @ np.linalg.inv(axes) + 0.5

    def points(self, shares: np.ndarray) -> np.ndarray:
        """The inverse of `shares`."""
        return (shares - 0.5) @ self._axes() + self.corners.mean(axis=0)

    def _axes(self) -> np.ndarray:
        return np.array([(-1, 1, 1, -1), (-1, -1, 1, 1)]) @ self.corners / 2

    def bounds(self) -> tuple[np.ndarray, ...]:
        """What is clear of the edges, in surface pixels: top and bottom by column, left and right by row.

        Bottom and right are exclusive.
        """
        size = self.placement.width, self.placement.height
        bounds = []
        for side in (0, 2, 3, 1):
            along, inward = side % 2, 1 if side in (0, 3) else -1
            limit = np.full(size[along], 0 if inward > 0 else size[1 - along], np.float32)
            if self.edges:
                points = self.placement.to_surface(self.edges[side])
                limit[:] = np.interp(
                    np.arange(size[along]), np.maximum.accumulate(points[:, along]), points[:, 1 - along]
                )
                depth = inward * limit[None]
                # A notch too narrow for the check on edges stays in the surface, where it is evidence like any other.
                depth = np.minimum(depth, cv2.morphologyEx(depth, cv2.MORPH_OPEN, _NOTCH) + 1)
                limit = np.rint(inward * (cv2.dilate(depth, _NOTCH[:, :5]).ravel() + _BLUR_PX) + 0.5)
            bounds.append(limit.clip(0, size[1 - along]).astype(np.int32))
        return tuple(bounds)


def whole_frame(shape: tuple[int, ...]) -> Slate:
    """A picture that shows only surface."""
    height, width = shape[:2]
    if min(height, width) < SMALLEST_SIDE_PX:
        raise PictureError(f"the image is {width} x {height} px; each side needs at least {SMALLEST_SIDE_PX}")
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)]) - 0.5
    return Slate(corners, Placement(0, 0, width, height))


def locate(pixels: np.ndarray, belt: np.ndarray, channel: int) -> Slate:
    """Find the one slate in a frame, or raise PictureError with the reason why there is none to inspect.

    `pixels` is (rows, columns, channels). `belt` is the empty belt's level in each column of `channel`, in the
    pixels' units; the lamp may since have changed.
    """
    whole_frame(pixels.shape)
    step = int(np.clip(min(pixels.shape[:2]) // 128, 2, 8))
    coarse = pixels[step // 2 :: step, step // 2 :: step, channel] / belt[step // 2 :: step].astype(np.float32)
    coarse = cv2.log(cv2.blur(coarse, (2, 2), anchor=(0, 0)) + np.float32(0.01))
    lamp = float(np.median(np.concatenate([coarse[0], coarse[-1], coarse[::2, 0], coarse[::2, -1]])))
    contrast = _contrast(coarse[::3, ::3] - lamp)
    # Half way to the slate, or less where bow could bring a part of it that near the belt.
    cut = min(abs(np.log((1 + np.exp(contrast)) / 2)), max(abs(contrast) - _BOW, 0.3 * abs(contrast)))
    rough = _rough_corners(coarse > lamp + cut if contrast > 0 else coarse < lamp - cut) * step + step // 2 + step / 2

    backdrop = Backdrop(channel, (belt * np.exp(lamp)).astype(np.float32), contrast)
    traced = each(lambda side: trace_side(pixels, backdrop, rough, side, 3 * step), range(4))
    corners = np.array([meet(traced[side - 1][1], traced[side][1]) for side in range(4)])
    if not (np.isfinite(corners).all() and np.abs(corners - rough).max() < 0.25 * np.ptp(rough, axis=0).min()):
        raise PictureError(NOT_A_SLATE)
    if (corners < 0).any() or (corners > np.array(pixels.shape[1::-1]) - 1).any():
        raise PictureError("the slate is cut off by the frame")
    edges, depths = zip(*(between(*traced[side], corners, side) for side in range(4)), strict=True)
    return Slate(corners, Placement.around(corners), edges, depths, float(np.exp(lamp)), contrast)


def _contrast(ratios: np.ndarray) -> float:
    """The slate's log ratio to the belt, from samples of both."""
    away = cv2.convertScaleAbs(ratios, alpha=100)
    unlike_belt = ratios[away > cv2.threshold(away, 0, 1, cv2.THRESH_OTSU)[0]]
    contrast = float(np.median(unlike_belt)) if len(unlike_belt) else 0.0
    if abs(contrast) < LEAST_CONTRAST:
        raise PictureError("no slate stands out from the belt")
    return contrast


def _rough_corners(mask: np.ndarray) -> np.ndarray:
    """The corners of the one large object in a coarse mask, clockwise from the top left."""
    solid = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    shapes = sorted(cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=cv2.contourArea)
    if not shapes or cv2.contourArea(shapes[-1]) < 0.01 * mask.size:
        raise PictureError("no slate stands out from the belt")
    if len(shapes) > 1 and cv2.contourArea(shapes[-2]) > _SECOND_SLATE * cv2.contourArea(shapes[-1]):
        raise PictureError("the frame holds more than one slate, or one in pieces")
    points = shapes[-1][:, 0].astype(np.float64)
    box = cv2.boxPoints(cv2.minAreaRect(shapes[-1])).astype(np.float64)
    turn = np.arctan2(*(box - box.mean(axis=0)).T[::-1])
    box = box[np.argsort(turn)]
    steps = np.roll(box, -1, axis=0) - box
    box = np.roll(box, -np.argmin(np.abs(np.arctan2(steps[:, 1], steps[:, 0]))), axis=0)
    if np.linalg.norm(steps, axis=1).min() < 4:
        raise PictureError("no slate stands out from the belt")
    # With pixels that are not square a skewed slate is a parallelogram, so each side gets a line of its own.
    nearest = np.argmin([np.abs(inside(through(box[side], box[(side + 1) % 4], side), points)) for side in range(4)], 0)
    sides = [fit_side(points[nearest == side], side) for side in range(4)]
    corners = np.array([meet(sides[side - 1], sides[side]) for side in range(4)])
    if not np.abs(corners - box).max() < 0.5 * np.ptp(box, axis=0).min():
        raise PictureError(NOT_A_SLATE)
    return corners
