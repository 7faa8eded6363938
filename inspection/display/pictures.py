"""Pictures for the pages. Those of recorded slates are made in the studio's process, from the archive."""

import functools
from pathlib import Path

import cv2
import numpy as np

from acquisition.files import read_image
from acquisition.image import Image
from grading.verdict import Defect, Inspection
from inspection.display.labels import Box
from inspection.inspector import Explanation, explain, inspect
from inspection.overlay import crop_defect, draw_overlay, viewable
from inspection.records.archive import load_image
from inspection.records.revisions import load_revision
from inspection.reports.pictures import jpeg

CROP_PX = 440
OVERVIEW_PX = 1000
_BELT_PX = 14
_NOTHING_FOUND = Inspection.uninspected("")
_REGION_COLOURS = np.array([(0, 200, 255), (255, 200, 0), (200, 90, 255), (0, 220, 130), (255, 110, 150)], np.uint8)

# Someone who looks at a slate goes on to ask for its reference, its layers and an outline.
_image = functools.lru_cache(1)(load_image)
_recipe = functools.lru_cache(1)(load_revision)


def lengthwise(picture: np.ndarray, image: Image) -> np.ndarray:
    """Turn a picture of an upright image to suit a wide screen: its leading end goes to the left."""
    rows, columns = image.pixels.shape[:2]
    return cv2.rotate(picture, cv2.ROTATE_90_COUNTERCLOCKWISE) if rows > columns else picture


def overview(image: Image, inspection: Inspection) -> bytes:
    """A JPEG of the slate with its defects outlined, and little of the belt round it."""
    picture = draw_overlay(image, inspection, longest_px=OVERVIEW_PX)
    if inspection.corners:
        corners = np.array(inspection.corners) * max(picture.shape[:2]) / max(image.pixels.shape[:2])
        left, top = np.maximum(corners.min(axis=0) - _BELT_PX, 0).astype(int)
        right, bottom = (corners.max(axis=0) + _BELT_PX).astype(int)
        picture = picture[top:bottom, left:right]
    return jpeg(lengthwise(picture, image), 80)


def closeup(image: Image, defect: Defect | None) -> bytes:
    """A JPEG of a defect magnified, turned as the whole slate is; with no defect, of the whole slate."""
    picture = crop_defect(image, defect, CROP_PX) if defect else draw_overlay(image, _NOTHING_FOUND, CROP_PX)
    return jpeg(lengthwise(picture, image))


def recorded_closeup(data: Path, slate_number: int, defect: Defect | None) -> bytes:
    """`closeup` of an archived slate."""
    return closeup(load_image(data, slate_number), defect)


def file_picture(path: Path, bits: int | None, longest_px: int) -> bytes:
    """A JPEG of a reference."""
    image = read_image(path, bits)
    return jpeg(lengthwise(draw_overlay(image, _NOTHING_FOUND, longest_px), image), 90)


def full_picture(data: Path, slate_number: int) -> bytes:
    """A JPEG of an archived slate at full resolution."""
    return jpeg(viewable(_image(data, slate_number)), 95)


def reference_picture(data: Path, revision: str, corners: list[list[float]], size: tuple[int, int]) -> bytes:
    """A JPEG of one of a recipe's references, moved to lie where the slate with those corners does."""
    picture, its_corners = _reference(data, revision)
    move = np.eye(2, 3)
    if corners and its_corners:
        move = np.linalg.lstsq(np.column_stack([its_corners, np.ones(4)]), np.array(corners), rcond=None)[0].T
    # Blending neighbours would smooth the grain that is being compared.
    return jpeg(cv2.warpAffine(picture, move, size, flags=cv2.INTER_NEAREST, borderValue=(35, 40, 45)), 95)


def regions_layer(data: Path, slate_number: int, revision: str) -> bytes:
    """A PNG with a tint for each CTex region but the sound surface."""
    regions = _explanation(data, slate_number, revision).regions
    layer = np.zeros((*regions.shape, 4), np.uint8)
    apart = regions > 0
    layer[apart, :3], layer[apart, 3] = _REGION_COLOURS[(regions[apart] - 1) % len(_REGION_COLOURS)], 130
    return _png(layer)


def evidence_layer(data: Path, slate_number: int, revision: str) -> bytes:
    """A PNG that is clear up to half the limit, blue towards it, yellow at it, and red from twice it."""
    stops = [0, 0.5, 0.99, 1.0, 2.0]
    colours = np.array([(0, 120, 255, 0), (0, 120, 255, 0), (0, 170, 255, 150), (255, 220, 0, 170), (255, 30, 0, 190)])
    table = np.column_stack([np.interp(np.arange(256) / 100, stops, channel) for channel in colours.T]).astype(np.uint8)
    evidence = np.nan_to_num(_explanation(data, slate_number, revision).evidence)
    return _png(table[(evidence * 100).clip(0, 255).astype(np.uint8)])


def outline_in(data: Path, slate_number: int, box: Box) -> tuple[list[list[int]], int]:
    """Grow a region in a box that was dragged round a defect. Returns its largest outline, and its area in pixels."""
    from inspection.vision.growing import grow  # Here, so that the station's own process never loads it.

    image = _image(data, slate_number)
    mask = grow(image.pixels, box, around=True, bits=image.bits)
    shapes = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return (max(shapes, key=cv2.contourArea)[:, 0].tolist() if shapes else []), int(mask.sum())


@functools.lru_cache(1)
def _reference(data: Path, revision: str) -> tuple[np.ndarray, tuple[tuple[float, float], ...]]:
    recipe = _recipe(data, revision)
    image = read_image(recipe.references[0], recipe.bits)
    return viewable(image), inspect(image, recipe).corners


@functools.lru_cache(1)
def _explanation(data: Path, slate_number: int, revision: str) -> Explanation:
    return explain(_image(data, slate_number), _recipe(data, revision))


def _png(layer: np.ndarray) -> bytes:
    return bytes(cv2.imencode(".png", cv2.cvtColor(layer, cv2.COLOR_RGBA2BGRA), [cv2.IMWRITE_PNG_COMPRESSION, 1])[1])
