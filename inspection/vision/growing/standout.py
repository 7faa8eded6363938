"""What stands out within a box that was dragged around a defect.

The surface just outside the box says what is normal. Each pixel's departure from it, in colour and in coarseness, is
measured in that surface's own deviations, at the finest scale that shows the defect clearly.
"""

import cv2
import numpy as np

from inspection.vision.ctex.describe import to_planes
from inspection.vision.ctex.figure import filled
from inspection.vision.growing.box import connected_to

_SCALES_PX = (0.7, 1.5, 3.0, 6.0, 10.0)
_CLEAR = 12.0  # In deviations, as are the next two. No coarser scale is tried once a peak is this high.
_SIGNIFICANT = 5.0
_FLOOR = 2.5
_LEAST_RING_PX = 16


def standing_out(picture: np.ndarray, box: np.ndarray, usual_level: float) -> np.ndarray:
    """Return the mask of what stands out within the mask `box`; it is empty if nothing does.

    `usual_level` is the grey of most of the whole picture. Beside an edge, it tells the slate from the belt.
    """
    planes = to_planes(picture).astype(np.float32)
    ring = ~box
    if ring.mean() < 0.1:  # The box fills the picture, so its own rim must serve.
        ring |= cv2.erode(box.view(np.uint8), None, iterations=max(1, min(box.shape) // 16), borderValue=0) == 0
    grey = planes.mean(axis=0)
    surface, ring = _surface(grey, ring, usual_level)
    cues = [_residual(plane, ring) for plane in (grey, *(planes[::2] - grey if len(planes) == 3 else ()))]
    departure = _departure(cues, _SCALES_PX[0], surface, ring)
    others = _intruders(departure, box)
    mask = _find(cues, box, surface & ~others, ring & ~others, _SIGNIFICANT)
    if others.any() and not mask.any():
        return _find(cues, box, surface, ring, _SIGNIFICANT)
    if mask.any() and _span(mask, box) < 0.4:  # A speck or a hole may be outshining what the box was dragged around.
        rest = cv2.dilate((mask | others).view(np.uint8), None, iterations=4) == 0
        mask |= _find(cues, box, surface & rest, ring & rest, 1.4 * _SIGNIFICANT)
    return mask


def _span(mask: np.ndarray, box: np.ndarray) -> float:
    """Return how much of the box's diagonal the mask's own box covers."""
    own, whole = (np.hypot(*cv2.boundingRect(each.view(np.uint8))[2:]) for each in (mask, box))
    return float(own / whole)


def _intruders(departure: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return what stands out strongly but reaches well outside the box, such as a fixing hole beside the defect."""
    if departure.max() < _CLEAR:
        return np.zeros_like(box)
    strong = departure > max(_CLEAR, 0.5 * departure[~box].max(initial=0))
    count, parts = cv2.connectedComponents(strong.view(np.uint8))
    outside = np.bincount(parts[~box], minlength=count) > 0.1 * np.bincount(parts.ravel())
    outside[0] = False
    return cv2.dilate(outside[parts].view(np.uint8), None, iterations=3) > 0


def _find(cues: list[np.ndarray], box: np.ndarray, surface: np.ndarray, ring: np.ndarray, least: float) -> np.ndarray:
    """Return the outline at the finest scale that serves, if its peak is at `least` so many deviations."""
    side_px = np.sqrt(box.sum())
    near = cv2.dilate(box.view(np.uint8), None, iterations=2 + int(side_px / 12)) > 0
    mask, highest = np.zeros_like(box), 0.0
    for scale_px in _SCALES_PX if ring.sum() >= _LEAST_RING_PX else ():
        departure = _departure(cues, scale_px, surface, ring) * near
        peak = float(departure[box].max())
        if peak > max(least, 1.15 * highest):  # Blur costs detail, so it must earn its place.
            mask, highest = _outline(departure, scale_px, box) & surface, peak
        if highest > _CLEAR or _is_line(mask, box) or 10 * scale_px > side_px:
            break
    return mask


def _is_line(mask: np.ndarray, box: np.ndarray) -> bool:
    """Return whether `mask` crosses the box in one or two thin pieces, which further blur would only widen."""
    thin = mask.sum() < 0.12 * box.sum() and _span(mask, box) > 0.5
    return bool(thin and cv2.connectedComponents(mask.view(np.uint8))[0] <= 3)


def _surface(grey: np.ndarray, ring: np.ndarray, usual_level: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the surface that the box lies on, and the ring without any belt or hole."""
    smooth = cv2.blur(grey, (3, 3))
    values = smooth[ring]
    cut = cv2.threshold(values.astype(np.uint8), 0, 255, cv2.THRESH_OTSU)[0] + 1
    low, high = values[values < cut], values[values >= cut]
    if min(len(low), len(high)) < 0.02 * len(values):
        return np.ones_like(ring), ring
    if np.median(high) - np.median(low) < 8 * max(min(_spread(low), _spread(high)), 0.5):
        return np.ones_like(ring), ring
    bright = abs(np.median(high) - usual_level) < abs(np.median(low) - usual_level)
    own = ring & ((smooth >= cut) == bright)
    # A slate is convex, so the hull leaves out the belt but keeps a bite from the edge.
    hull = cv2.fillConvexPoly(np.zeros(grey.shape, np.uint8), cv2.convexHull(cv2.findNonZero(own.view(np.uint8))), 1)
    surface = cv2.erode(hull, None, iterations=3) > 0
    inner = surface & (cv2.erode((own | ~ring).view(np.uint8), None, iterations=3) > 0) & ring
    return (surface, inner) if inner.sum() >= _LEAST_RING_PX else (np.ones_like(ring), ring)


def _spread(values: np.ndarray) -> float:
    """Return a standard deviation that outliers do not raise."""
    values = values[:: 1 + len(values) // 4000]
    return 1.4826 * float(np.median(np.abs(values - np.median(values))))


def _residual(plane: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Return `plane` less the tilted plane that fits it on the ring."""
    rows, columns = (axis[:: 1 + int(ring.sum()) // 4000] for axis in np.nonzero(ring))
    terms, values = np.column_stack([np.ones(len(rows)), rows, columns]), plane[rows, columns]
    errors = values - np.median(values)
    for _ in range(2):
        kept = np.abs(errors) <= np.quantile(np.abs(errors), 0.5) * 4.5
        fit = np.linalg.lstsq(terms[kept], values[kept])[0]
        errors = values - terms @ fit
    down, across = np.ogrid[: plane.shape[0], : plane.shape[1]]
    return (plane - (fit[0] + fit[1] * down + fit[2] * across)).astype(np.float32)


def _departure(cues: list[np.ndarray], scale_px: float, surface: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Return each pixel's greatest departure in any cue, in deviations of the ring, after smoothing."""
    support = np.maximum(cv2.GaussianBlur(surface.astype(np.float32), (0, 0), scale_px), 0.7)
    if scale_px >= 3:  # Coarseness means nothing in a smaller window.
        lightness = cues[0] * surface
        for fine in (0.5, 1.5):
            detail = np.abs(cv2.GaussianBlur(lightness, (0, 0), fine) - cv2.GaussianBlur(lightness, (0, 0), 2.5 * fine))
            usual = float(detail[ring].mean())
            cues = [*cues, np.minimum(detail, 6 * usual) - usual]
    greatest = np.zeros(ring.shape, np.float32)
    for cue in cues:
        smooth = cv2.GaussianBlur(cue * surface, (0, 0), scale_px) / support
        # A narrow ring holds few independent samples at a wide scale, but no less than white noise can be left.
        spread = max(_spread(smooth[ring]), _spread(cue[ring]) / (3.5 * scale_px), 0.15)
        np.maximum(greatest, np.abs(smooth) / spread, out=greatest)
    return greatest * surface


def _outline(departure: np.ndarray, scale_px: float, box: np.ndarray) -> np.ndarray:
    """Grow from the peaks in the box down to half the defect's typical height, and fill what that encloses."""
    peak = float(departure[box].max())
    seeds = box & (departure >= max(_SIGNIFICANT, 0.3 * peak))
    level = max(_FLOOR, 0.25 * peak)
    for _ in range(3):  # A blurred step passes half its height at the true edge; the slopes lower the median.
        mask = connected_to(departure >= level, seeds)
        level = max(_FLOOR, 0.6 * float(np.median(departure[mask])))
    reach = min(round(0.25 * np.sqrt(mask.sum()) + scale_px / 2) + 1, 30)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    closed = cv2.morphologyEx(np.pad(mask, reach + 1).view(np.uint8), cv2.MORPH_CLOSE, disc)
    return filled(closed)[reach + 1 : -reach - 1, reach + 1 : -reach - 1]
