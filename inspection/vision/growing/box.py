"""The box that an operator drags, and the part of the picture around it."""

from typing import NamedTuple

import cv2
import numpy as np

from inspection.vision.errors import PictureError

SMALLEST_PX = 3


class Box(NamedTuple):
    """A rectangle in pixels, from the top left corner of the picture."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """The rows and columns that it covers."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    @property
    def side_px(self) -> int:
        """The side of a square of the same area."""
        return round((self.width * self.height) ** 0.5)

    def check(self, shape: tuple[int, ...]) -> None:
        """Raise PictureError unless the box is large enough, and lies within a picture of `shape`."""
        name = f"the box {self.x},{self.y},{self.width},{self.height}"
        if min(self.width, self.height) < SMALLEST_PX:
            raise PictureError(f"{name} is too small; it must be at least {SMALLEST_PX} x {SMALLEST_PX} px")
        if min(self.x, self.y) < 0 or self.x + self.width > shape[1] or self.y + self.height > shape[0]:
            raise PictureError(f"{name} reaches outside the picture, which is {shape[1]} x {shape[0]} px")

    def widened(self, margin_px: int, shape: tuple[int, ...]) -> "Box":
        """Return the box with a margin all round, as far as a picture of `shape` allows."""
        x, y = max(self.x - margin_px, 0), max(self.y - margin_px, 0)
        right, bottom = min(self.x + self.width + margin_px, shape[1]), min(self.y + self.height + margin_px, shape[0])
        return Box(x, y, right - x, bottom - y)


def view(pixels: np.ndarray, window: Box, box: Box, most_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the picture within `window`, reduced to about `most_px` pixels if it has more, and the mask of `box`."""
    step = max(1, round((window.width * window.height / most_px) ** 0.5))
    part = np.ascontiguousarray(pixels[window.slices])
    if step > 1:
        part = cv2.resize(part, (-(-window.width // step), -(-window.height // step)), interpolation=cv2.INTER_AREA)
    left, top = (box.x - window.x) // step, (box.y - window.y) // step
    inside = np.zeros(part.shape[:2], np.bool_)
    inside[top : top + max(box.height // step, 1), left : left + max(box.width // step, 1)] = True
    return part, inside


def paste(mask: np.ndarray, window: Box, shape: tuple[int, ...]) -> np.ndarray:
    """Undo `view` for a mask: return it at its place and size in a picture of `shape`."""
    whole = np.zeros(shape[:2], np.bool_)
    whole[window.slices] = cv2.resize(mask.view(np.uint8) * np.uint8(255), (window.width, window.height)) > 127
    return whole


def connected_to(mask: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Return the parts of `mask` that hold a pixel of `anchors`."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8))
    wanted = np.zeros(count, np.bool_)
    wanted[parts[anchors & mask]] = True
    return wanted.take(parts)
