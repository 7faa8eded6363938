"""Encoding pictures for pages, and those that reports show of one slate."""

import cv2
import numpy as np

from acquisition.image import Image
from grading.verdict import Defect, Inspection, Verdict
from inspection.overlay import crop_defect, draw_overlay
from inspection.reports.page import data_address

SIZE_PX = 420


def jpeg(picture: np.ndarray, quality: int = 85) -> bytes:
    """Encode an RGB picture, with colour at full resolution so that thin outlines stay sharp."""
    sampling = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, *sampling]
    return bytes(cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1])


def views(image: Image, inspection: Inspection) -> tuple[str, ...]:
    """The slate with its defects outlined, and the worst of them magnified, as addresses for `<img src>`."""
    crops = [crop_defect(image, defect, SIZE_PX) for defect in inspection.defects[:1]]
    return tuple(data_address(jpeg(view), "image/jpeg") for view in (draw_overlay(image, inspection, SIZE_PX), *crops))


def as_inspection(truth: np.ndarray) -> Inspection:
    """A true mask in the form that can be drawn, with its largest part first."""
    contours, _ = cv2.findContours(truth.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    parts = sorted(contours, key=cv2.contourArea, reverse=True)
    return Inspection(Verdict.FAIL, None, defects=tuple(map(_as_defect, parts)))


def _as_defect(contour: np.ndarray) -> Defect:
    left, top, width, height = cv2.boundingRect(contour)
    outline = tuple((x, y) for x, y in contour.reshape(-1, 2).tolist())
    return Defect("labelled", left, top, width, height, area_mm2=None, score=0.0, outline=outline)
