"""Pictures of a slate for people: brightened, with its defects outlined."""

import cv2
import numpy as np

from acquisition.image import Image
from grading.verdict import Defect, Inspection, Verdict

_DEFECT = (255, 48, 32)
_OUTLINE = (90, 200, 255)
_BANNERS = {Verdict.PASS: (60, 60, 60), Verdict.FAIL: (190, 20, 10), Verdict.UNINSPECTED: (170, 100, 0)}
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def viewable(image: Image) -> np.ndarray:
    """RGB uint8, brightened so that dark paint shows its grain. A dim picture still looks dim."""
    return _brightened(image.pixels, image)


def draw_overlay(
    image: Image, inspection: Inspection, longest_px: int | None = None, banner: bool = False
) -> np.ndarray:
    """The picture with each defect outlined and ringed, at most `longest_px` a side, and on request its verdict."""
    pixels, scale = image.pixels, min(1.0, (longest_px or np.inf) / max(image.pixels.shape[:2]))
    if scale < 1:
        size = tuple(max(1, round(side * scale)) for side in pixels.shape[1::-1])
        while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:  # Exact halving is much the quickest.
            even = pixels[: pixels.shape[0] // 2 * 2, : pixels.shape[1] // 2 * 2]
            pixels = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        pixels = cv2.resize(pixels, size)
    picture = _brightened(pixels, image)
    pen = max(1, round(max(picture.shape) / 900))
    if inspection.corners:
        _trace(picture, np.array(inspection.corners) * scale, _OUTLINE, 1)
    for rank, defect in enumerate(inspection.defects):
        _trace(picture, np.array(defect.outline) * scale, _DEFECT, max(1, pen // 2))
        centre = round((defect.x + defect.width / 2) * scale), round((defect.y + defect.height / 2) * scale)
        reach = round(np.hypot(defect.width, defect.height) / 2 * scale) + 8 * pen
        if reach < 30 * pen:  # A speck's own outline is too small to catch the eye.
            cv2.circle(picture, centre, reach, _DEFECT, pen + 1, cv2.LINE_AA)
        if banner and rank < 12:
            top = min(round((defect.y + defect.height) * scale) + 26 * pen, picture.shape[0] - 4)
            cv2.putText(
                picture, defect.kind, (round(defect.x * scale), top), _FONT, 0.45 * pen, _DEFECT, pen, cv2.LINE_AA
            )
    if banner:
        detail = inspection.cause if inspection.score is None else f"score {inspection.score:.2f}"
        pen = max(1, round(picture.shape[1] / 700))
        bar = np.full((24 * pen, picture.shape[1], 3), _BANNERS[inspection.verdict], np.uint8)
        text = f"{inspection.verdict.upper()}  {detail}"
        cv2.putText(bar, text, (4 * pen, 17 * pen), _FONT, 0.45 * pen, (255, 255, 255), pen, cv2.LINE_AA)
        picture[: len(bar)] = bar[: len(picture)]
    return picture


def crop_defect(image: Image, defect: Defect, size_px: int = 320) -> np.ndarray:
    """A square around one defect, magnified to `size_px`, with its outline."""
    height, width = image.pixels.shape[:2]
    side = min(max(48, round(1.8 * max(defect.width, defect.height))), max(height, width))
    left = max(0, min(defect.x + (defect.width - side) // 2, width - side))
    top = max(0, min(defect.y + (defect.height - side) // 2, height - side))
    scale = size_px / side
    part = image.pixels[top : top + side, left : left + side]
    size = max(1, round(part.shape[1] * scale)), max(1, round(part.shape[0] * scale))
    picture = np.zeros((size_px, size_px, 3), np.uint8)
    resized = cv2.resize(part, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA)
    picture[: size[1], : size[0]] = _brightened(resized, image)
    if defect.outline:
        _trace(picture, (np.array(defect.outline) - (left, top) + 0.5) * scale, _DEFECT, 2)
    return picture


def _brightened(pixels: np.ndarray, image: Image) -> np.ndarray:
    if pixels.dtype != np.uint8:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / (2 ** (image.bits or 16) - 1))
    height, width = image.pixels.shape[:2]
    middle = image.pixels[height // 3 :: height // 24 + 1, width // 3 :: width // 24 + 1][:8, :8]
    level = np.median(middle) / (255 if middle.dtype == np.uint8 else 2 ** (image.bits or 16) - 1)
    gamma = np.interp(level, (0.3, 0.5), (0.62, 1))  # A pale surface needs none.
    pixels = cv2.LUT(pixels, np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels


def _trace(picture: np.ndarray, points: np.ndarray, colour: tuple[int, int, int], pen: int) -> None:
    if len(points):
        cv2.polylines(picture, [np.rint(points * 16).astype(np.int32)], True, colour, pen, cv2.LINE_AA, shift=4)
