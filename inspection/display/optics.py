"""What to focus and expose by. None of this needs a recipe, since it comes before teaching."""

from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.image import Image
from inspection.examine import bits_of
from inspection.vision.errors import PictureError
from inspection.vision.locate import locate

PROFILE_POINTS = 128
_PICTURE_PX = 1000
_BELT_ROWS = 8
_PATCH_PX = 512


@dataclass(frozen=True, eq=False)
class Optics:
    """One image, measured. Levels are shares of full scale."""

    picture: np.ndarray
    """RGB uint8 at the true exposure, with saturated pixels red and black ones blue."""
    patch: np.ndarray
    """RGB uint8: the middle of the slate, pixel for pixel, brightened to show its grain."""
    saturated: float
    """The share of pixels with a channel at full scale."""
    black: float
    level: float
    """Of the slate, or of the middle of the image where there is none."""
    sharpness: float
    """The mean step between neighbours across the belt, in percent of the level. It peaks at the best focus."""
    belt: np.ndarray
    """The level of each column at the image's two ends, where the belt is empty."""
    slate_px: tuple[float, float] | None
    """Across and along, where a whole slate is in view."""


def measure(image: Image, bits: int | None = None, whole_frame: bool = False) -> Optics:
    """`bits` applies where the image does not say."""
    pixels = image.pixels.reshape(*image.pixels.shape[:2], -1)
    full_scale = 2 ** bits_of(image, bits) - 1
    ends = np.concatenate([pixels[:_BELT_ROWS], pixels[-_BELT_ROWS:]]).astype(np.float32)
    corners = None if whole_frame else _corners(pixels, ends)
    patch = _patch(pixels, corners)
    step = max(1, -(-max(pixels.shape[:2]) // _PICTURE_PX))
    sample = np.ascontiguousarray(pixels[::step, ::step])
    brightest = np.maximum.reduce([sample[..., channel] for channel in range(sample.shape[2])])
    saturated, black = brightest >= full_scale, brightest == 0
    picture = cv2.convertScaleAbs(sample, alpha=255 / full_scale)
    picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture
    picture[saturated], picture[black] = (255, 0, 0), (0, 120, 255)
    steps = np.abs(np.diff(patch, axis=1)).mean() if patch.shape[1] > 1 else 0.0
    return Optics(
        picture,
        cv2.cvtColor(cv2.convertScaleAbs(patch, alpha=140 / max(patch.mean(), 1.0)), cv2.COLOR_GRAY2RGB),
        float(saturated.mean()),
        float(black.mean()),
        float(patch.mean()) / full_scale,
        float(100 * steps / max(patch.mean(), 1.0)),
        ends.mean(axis=(0, 2)) / full_scale,
        None if corners is None else _sides(corners),
    )


def thinned(profile: np.ndarray) -> list[float]:
    """A value for each column, averaged down to what a chart can show."""
    return [float(part.mean()) for part in np.array_split(profile, min(PROFILE_POINTS, len(profile)))]


def _corners(pixels: np.ndarray, ends: np.ndarray) -> np.ndarray | None:
    belt = np.median(ends, axis=0) + np.float32(0.5)
    # The slate may differ from the belt in one colour alone.
    middle = pixels[len(pixels) // 2] + np.float32(0.5)
    channel = int(np.abs(np.log(middle / belt)).mean(axis=0).argmax())
    try:
        with np.errstate(all="ignore"):
            return locate(pixels, np.ascontiguousarray(belt[:, channel]), channel).corners
    except PictureError:
        return None


def _patch(pixels: np.ndarray, corners: np.ndarray | None) -> np.ndarray:
    """float32 grey from the middle of the slate."""
    size = np.array(pixels.shape[1::-1])
    centre, extent = (size / 2, size) if corners is None else (corners.mean(axis=0), np.ptp(corners, axis=0))
    half = np.clip(extent / 4, 1, _PATCH_PX / 2)
    (left, top), (right, bottom) = np.maximum(centre - half, 0).astype(int), (centre + half).astype(int)
    patch = pixels[top:bottom, left:right].astype(np.float32)
    return np.add.reduce([patch[..., channel] for channel in range(patch.shape[2])]) / patch.shape[2]


def _sides(corners: np.ndarray) -> tuple[float, float]:
    """The size that the slate would have with no skew, even where pixels are not square.

    Skew shortens a side's extent along its own axis by the cosine, whose square the two slopes give whatever the scale.
    """
    across, along = np.array([(-1, 1, 1, -1), (-1, -1, 1, 1)]) @ corners / 2
    secant = np.sqrt(1 + abs(across[1] / across[0] * along[0] / along[1]))
    return float(across[0] * secant), float(along[1] * secant)
