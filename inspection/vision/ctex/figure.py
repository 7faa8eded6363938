"""One blob on a shaded background, as in the chapter's section 5.3.

Histograms cannot tell that two colours are shades of one surface, so they spend the second of two regions on the
light's fall-off or on a dark corner. Here the background is a smooth surface, and the blob is what departs from it.
"""

import cv2
import numpy as np

_WORKING_PX = 200
_SMALLEST_SHARE = 0.003  # Anything less is a speck.
_EDGE_RATIO = 1.5
# How firmly each term of the background is held at zero, so that it does not bend to the blob.
_STIFFNESS = (0, 1e-4, 1e-4, 1e-4, 1e-3, 1e-3, 3e-4, 3e-4)
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def prefer_figure(picture: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the blob's labels if a uint8 picture shows one, unless the two regions of `labels` meet at a real edge."""
    found = _find_figure(picture)
    if found is None:
        return labels
    blob, field = (_enlarge(mask, picture.shape) for mask in found)
    lesser = (labels > 0) ^ (2 * np.count_nonzero(labels) > labels.size)
    aside = lesser.mean() < 0.08 and (lesser & blob).sum() < 0.2 * blob.sum()  # A speck, or a sticker at the rim.
    return labels if not aside and _meet_at_an_edge(picture, labels, field) else blob.astype(np.int32)


def _enlarge(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    soft = cv2.GaussianBlur(mask.view(np.uint8) * np.uint8(255), (0, 0), 1.5)
    return cv2.resize(soft, shape[1::-1], interpolation=cv2.INTER_LINEAR) > 127


def _meet_at_an_edge(picture: np.ndarray, labels: np.ndarray, field: np.ndarray) -> bool:
    """Tell a border between two materials from a contour line of shading, or the rim of the field of view."""
    second = (labels > 0).view(np.uint8)
    border, near = (
        cv2.morphologyEx(second, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)) > 0 for side in (3, 17)
    )
    if np.count_nonzero(border & field) <= 0.8 * np.count_nonzero(border):
        return False
    steps = np.atleast_3d(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    return bool(np.median(steps[border].max(axis=1)) > _EDGE_RATIO * (np.median(steps[near].max(axis=1)) + 2))


def _find_figure(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Return reduced masks of the one blob that stands out and of the field of view, or None if no blob does."""
    scale = min(1.0, _WORKING_PX / max(picture.shape[:2]))
    if min(picture.shape[:2]) * scale < 32:
        return None
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    small = cv2.medianBlur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, _DISC), 5)  # Hairs go, then glints.
    density = -np.log(np.atleast_3d(small) + np.float32(16))  # Light multiplies, so here it adds.
    size = np.reshape(density.shape[:2], (2, 1, 1))
    places = (2 * np.indices(density.shape[:2]) + 1 - size) / np.linalg.norm(size)  # The corners lie at distance 1.
    outward = np.hypot(*places)
    field = _field_of_view(np.atleast_3d(small).max(axis=2), outward)
    if field[outward < 0.6].mean() < 0.2:
        return None
    background = field & (outward > np.quantile(outward[field], 0.65))
    for _ in range(3):
        departure = _departure(density, places, background)
        # Clutter at the rim raises the whole field's threshold, and a blob that fills the middle raises the middle's.
        level = min(_threshold(departure[part], departure[background]) for part in (field, field & (outward < 0.6)))
        above = field & (departure > level)
        blob = _best_blob(above, departure * np.exp(-((outward / 0.5) ** 2)))
        background = field & (cv2.dilate(blob.view(np.uint8), _DISC, iterations=3) == 0)
        if blob.mean() < _SMALLEST_SHARE or background.mean() < 0.03:
            return None
    return (blob, field) if _stands_alone(blob, above, departure, field) else None


def _field_of_view(brightness: np.ndarray, outward: np.ndarray) -> np.ndarray:
    """Return the picture without the dark surround that reaches in from its corners, if it has one."""
    dark = (brightness < 0.45 * np.quantile(brightness, 0.8)) & (outward > 0.5)
    parts = cv2.connectedComponents(dark.view(np.uint8))[1]
    corners = parts[[0, 0, -1, -1], [0, -1, 0, -1]]
    if np.count_nonzero(corners) < 2:
        return np.ones(dark.shape, np.bool_)
    surround = np.isin(parts, corners[corners > 0])
    return cv2.dilate(surround.view(np.uint8), _DISC, iterations=4) == 0  # Its edge is blurred.


def _departure(density: np.ndarray, places: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Return each pixel's distance from a robust fit to the `background`: a tilt, a fall-off, and a little twist."""
    squared = (places**2).sum(axis=0)
    terms = np.stack(
        [np.ones_like(squared), *places, squared, places[0] * places[1], places[1] ** 2, *places**3], axis=-1
    )
    known, values = terms[background][::5], density[background][::5]
    residuals = values - np.median(values, axis=0)
    for _ in range(4):
        errors = np.linalg.norm(residuals, axis=1)
        weighted = known / (1 + (errors / (np.median(errors) + 1e-3)) ** 2)[:, None] ** 2
        fit = _fit(weighted, known, values, terms.shape[-1])
        if (2 * fit[3] + fit[5]).sum() < 0:  # A centre darker than the rim is the blob's doing, not the lens's.
            fit = _fit(weighted, known, values, 3)
        residuals = values - known @ fit
    difference = density - terms @ fit
    # What fall-off the fit leaves is grey and near the rim, so there a change of hue counts for more than of lightness.
    grey = difference.mean(axis=2, keepdims=True)
    return np.sqrt((grey[..., 0] / (1 + 2 * squared**2)) ** 2 + 3 * ((difference - grey) ** 2).mean(axis=2))


def _fit(weighted: np.ndarray, known: np.ndarray, values: np.ndarray, terms: int) -> np.ndarray:
    fit = np.zeros((known.shape[1], values.shape[1]))
    normal = weighted[:, :terms].T @ known[:, :terms]
    fit[:terms] = np.linalg.solve(normal + normal[0, 0] * np.diag(_STIFFNESS[:terms]), weighted[:, :terms].T @ values)
    return fit


def _threshold(departures: np.ndarray, background: np.ndarray) -> float:
    """Return Otsu's threshold on the square root, where a dark core does not outweigh a pale rim."""
    top = np.sqrt(departures.max()) + 1e-6
    level = cv2.threshold((np.sqrt(departures) * (255 / top)).astype(np.uint8), 0, 255, cv2.THRESH_OTSU)[0]
    return max(float((level + 1) * top / 255) ** 2, 2.5 * float(np.median(background)), 0.01)


def _best_blob(above: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """Return the connected part of `above` with the most `merit`, without thin offshoots or holes."""
    count, parts = cv2.connectedComponents(cv2.morphologyEx(above.view(np.uint8), cv2.MORPH_OPEN, _DISC))
    if count == 1:
        return np.zeros_like(above)
    best = (parts == 1 + np.bincount(parts.ravel(), merit.ravel())[1:].argmax()).view(np.uint8)
    return filled(cv2.morphologyEx(best, cv2.MORPH_CLOSE, _DISC, iterations=2))


def filled(mask: np.ndarray) -> np.ndarray:
    """Return a uint8 mask as a boolean one without holes."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(np.zeros_like(mask), outlines, -1, 1, cv2.FILLED) > 0


def _stands_alone(blob: np.ndarray, above: np.ndarray, departure: np.ndarray, field: np.ndarray) -> bool:
    """Tell a blob on a plain background from one side of a divided picture, or from one spot of a pattern."""
    outline = blob & (cv2.erode(blob.view(np.uint8), None, borderValue=0) == 0)
    cut_off = outline & (cv2.erode(field.view(np.uint8), None, borderValue=0) == 0)
    return bool(
        cut_off.sum() < 0.6 * outline.sum()
        and (above & blob).sum() > 0.1 * above.sum()
        and np.median(departure[blob]) > 1.8 * np.quantile(departure[field & ~blob], 0.75)
    )
