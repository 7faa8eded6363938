"""A slate on the belt as layers of height, gloss and shade, in the frame's own pixels."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from acquisition.simulator.kernels import LAMP_DIRECTION, MIRROR_SLOPE, SHEEN_WIDTH, lay_slate
from acquisition.simulator.noise import smooth_line, smooth_noise
from acquisition.simulator.scenes import Colour, Scene
from acquisition.simulator.shapes import Shape
from acquisition.simulator.variation import Variation, either_sign

Window = tuple[slice, slice]

_EDGE_STEP_MM = 0.1
_MOTTLE_MM = 12.0
_RIDGE_MM = (2.5, 10.0)


@dataclass(frozen=True)
class Pose:
    """Where a slate lies in a frame."""

    size_mm: tuple[float, float]
    centre_px: tuple[float, float]
    angle: float
    mm_per_pixel: tuple[float, float]

    def to_slate(self) -> np.ndarray:
        """Return the matrix (2, 3) that takes (column, row, 1) to mm from the slate's centre."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        linear = np.array([[cos, sin], [-sin, cos]]) * self.mm_per_pixel
        return np.column_stack([linear, -linear @ self.centre_px])

    def slate_mm(self, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the place on the slate, across and along, of each pixel of a grid."""
        u, v = (across * columns + along * rows[:, None] + start for across, along, start in self.to_slate())
        return u, v

    def frame_px(self, points_mm: np.ndarray) -> np.ndarray:
        """Return (column, row) for each of the complex points on the slate."""
        turned = points_mm * np.exp(1j * self.angle)
        return np.column_stack([turned.real, turned.imag]) / self.mm_per_pixel + self.centre_px

    def corners_px(self) -> np.ndarray:
        """Return the four corners (4, 2), in order round the slate."""
        corner = complex(*self.size_mm) / 2
        return self.frame_px(np.array([-corner, corner.conjugate(), corner, -corner.conjugate()]))

    def inside_mm(self, points_mm: np.ndarray) -> np.ndarray:
        """Return how far inside the nearest edge each complex point is."""
        return np.minimum(self.size_mm[0] / 2 - abs(points_mm.real), self.size_mm[1] / 2 - abs(points_mm.imag))


@dataclass(frozen=True)
class Patch:
    """The pixels round a shape."""

    window: Window

    radius: np.ndarray
    """`Shape.radius` at each."""

    @cached_property
    def sharp(self) -> np.ndarray:
        """The share of each pixel that the shape covers."""
        per_pixel = np.hypot(*np.gradient(self.radius))
        return np.clip(0.5 + (1 - self.radius) / np.maximum(per_pixel, 1e-6), 0, 1)

    @cached_property
    def soft(self) -> np.ndarray:
        """A weight that is 1 in the middle, a half on the outline, and fades out beyond it."""
        return 0.5 + 0.5 * np.sin(np.pi * np.clip((1 - self.radius) / 0.7, -0.5, 0.5))


@dataclass
class Surface:
    """What the lamp shines on. Each layer is float32 (rows, columns)."""

    scene: Scene
    pose: Pose

    cover: np.ndarray
    """The share of each pixel that is slate."""

    grain: np.ndarray
    """The fine texture, with variance 1. It sets both height and pigment."""

    relief: np.ndarray
    """Height in mm, without the grain."""

    shade: np.ndarray
    """Brightness over the product's."""

    dullness: np.ndarray
    """The share of the gloss that is missing."""

    holes_mm: list[complex] = field(default_factory=list)

    deposits: list[tuple[Window, np.ndarray, Colour]] = field(default_factory=list)
    """Matt matter that hides the paint or the belt: where, how opaque, and its colour."""

    def patch(self, shape: Shape) -> Patch:
        """Return the pixels out to 1.4 times a shape's outline, and at least two rows and columns of the frame."""
        centre = complex(*shape.centre_mm)
        points = self.pose.frame_px(centre + 1.4 * (shape.outline() - centre))
        size = np.array(self.cover.shape[::-1])
        left, top = np.clip(points.min(axis=0).astype(int) - 2, 0, size - 2)
        right, bottom = np.clip(points.max(axis=0).astype(int) + 4, 2, size)
        radius = shape.radius(*self.pose.slate_mm(np.arange(left, right), np.arange(top, bottom)))
        return Patch((slice(top, bottom), slice(left, right)), radius.astype(np.float32))

    def cut_out(self, patch: Patch) -> None:
        """Remove part of the slate, so that the belt shows."""
        self.cover[patch.window] *= 1 - patch.sharp

    def emboss(self, window: Window, height: np.ndarray, contrast: float, typical: bool = False) -> None:
        """Add relief, scaled so that its peak change of brightness (or its `typical` change) is about `contrast`."""
        along, across = np.gradient(height, *self.pose.mm_per_pixel[::-1])
        towards = across * LAMP_DIRECTION[0] + along * LAMP_DIRECTION[1]
        slope = towards.std() if typical else np.abs(towards).max()
        self.relief[window] += height * (contrast / slope / contrast_per_slope(self.scene.product.finish.gloss))

    def noise(self, rng: np.random.Generator, patch: Patch, size_mm: float) -> np.ndarray:
        """Return smooth noise over a patch."""
        return smooth_noise(rng, patch.radius.shape, in_pixels(size_mm, self.pose.mm_per_pixel))


def contrast_per_slope(gloss: float) -> float:
    """Return the relative change in brightness for a small slope towards the lamp."""
    return (1 - gloss) + gloss * 2 * MIRROR_SLOPE / (SHEEN_WIDTH**2 + MIRROR_SLOPE**2)


def in_pixels(length_mm: float, mm_per_pixel: tuple[float, float]) -> tuple[float, float]:
    """Return a length in columns and in rows."""
    return length_mm / mm_per_pixel[0], length_mm / mm_per_pixel[1]


def sound_surface(
    rng: np.random.Generator, scene: Scene, variation: Variation, poses: list[Pose], rows: int, pose: Pose
) -> Surface:
    """Lay flawless slates without holes on `rows` of belt. Places on the slate are measured by `pose`."""
    shape, finish = (rows, scene.rig.columns), scene.product.finish
    surface = Surface(
        scene,
        pose,
        cover=np.zeros(shape, np.float32),
        grain=smooth_noise(rng, shape, in_pixels(finish.grain_mm * variation.grain_size, pose.mm_per_pixel)),
        relief=_ridges(rng, scene, pose, shape) if finish.ridges else np.zeros(shape, np.float32),
        shade=_shade(rng, variation, pose, shape),
        dullness=np.zeros(shape, np.float32),
    )
    for each in poses:
        length = int((max(each.size_mm) + 40) / _EDGE_STEP_MM)
        edges = [0.8 * smooth_line(rng, length, 6) + 0.6 * smooth_line(rng, length, 50) for _ in range(4)]
        rough = np.clip(edges, -3, 3).astype(float) * min(variation.roughness_mm, 2)
        lay_slate(surface.cover, each.to_slate(), np.array(each.size_mm) / 2, rough, _EDGE_STEP_MM)
    return surface


def _coarse_grid(pose: Pose, shape: tuple[int, int], step: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the places on the slate of the pixels of a picture that `cv2.resize` will enlarge to `shape`."""
    rows, columns = ((np.arange(size // step + 1) + 0.5) * size / (size // step + 1) - 0.5 for size in shape)
    return pose.slate_mm(columns, rows)


def _shade(
    rng: np.random.Generator, variation: Variation, pose: Pose, shape: tuple[int, int], step: int = 12
) -> np.ndarray:
    """Brightness, bow and mottling."""
    _, v = _coarse_grid(pose, shape, step)
    along = np.clip(2 * v / pose.size_mm[1], -1, 1) * either_sign(rng)
    bow = variation.bow_ramp * along + (1 - variation.bow_ramp) * (1.5 * along**2 - 0.5)  # Mean 0, and 1 at one end.
    mottle = smooth_noise(rng, v.shape, in_pixels(_MOTTLE_MM / step, pose.mm_per_pixel))
    shade = (1 + variation.brightness) * (1 + variation.bow * bow) * (1 + variation.mottle * mottle)
    return cv2.resize(shade.astype(np.float32), shape[::-1])


def _ridges(rng: np.random.Generator, scene: Scene, pose: Pose, shape: tuple[int, int]) -> np.ndarray:
    """The relief of a riven face, which runs along the slate. It is drawn at 1 mm a pixel."""
    width, length = (int(size) + 8 for size in pose.size_mm)
    height = smooth_noise(rng, (length, width), _RIDGE_MM)
    slope = np.hypot(*np.divide(LAMP_DIRECTION, _RIDGE_MM)) / np.sqrt(2)  # Of a Gaussian field of variance 1.
    finish = scene.product.finish
    height *= finish.ridges / contrast_per_slope(finish.gloss) / slope
    u, v = _coarse_grid(pose, shape, 4)
    columns, rows = (u + width / 2).astype(np.float32), (v + length / 2).astype(np.float32)
    coarse = cv2.remap(height, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return cv2.resize(cv2.GaussianBlur(coarse, (0, 0), 0.8), shape[::-1])
