"""What the rig does to every picture: the belt's look, each column's gain and tint, and vibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from inspection.vision.tone import CHROMA_PX

_MOTTLE_PX = 41
_COVERED_BY = 3  # References that must cover a column for its gain to be known.
_MOST_CORRECTION = 0.05  # Whatever the references show, a band or streak stronger than this stays in the picture.


@dataclass(frozen=True, eq=False)
class Lighting:
    """The rig's part of a recipe. The defaults correct nothing, which suits pictures with no belt."""

    belt: np.ndarray = field(default_factory=lambda: np.zeros((0, 1), np.float32))
    """(columns, channels): the empty belt, as a share of full scale."""

    channel: int = 0
    """The channel in which slate and belt differ most."""

    by_colour: bool = False
    """Whether they differ in that channel, and much less in lightness."""

    gains: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """The log lightness of an average good slate in each column."""

    known: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    """The columns that references covered. In the others, `gains` holds only the light's smooth fall."""

    tints: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """(2, columns / CHROMA_PX): the chroma of an average good slate."""

    gain_limit: float = 0.0
    """The most that a column which no reference covered is corrected by the slate's own pixels."""

    band_limit: float = 0.0
    """The most that a row is."""

    def gains_for(self, width: int) -> np.ndarray:
        """The gains, or none for each of `width` columns."""
        return self.gains if len(self.gains) else np.zeros(width)

    def tints_for(self, shape: tuple[int, ...]) -> np.ndarray:
        """The tints, or none for chroma of this shape."""
        return self.tints if self.tints.size else np.zeros((shape[0], shape[2]), np.float32)

    def unknown_gains(self, departures: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Corrections for uncovered columns, from a slate's mean departure over `counts` pixels of each."""
        if not len(self.known):
            return np.zeros_like(departures)
        # Only what changes from column to column: mottling taken out here alone would leave a step beside the rest.
        sums, weights = cv2.blur(np.array([departures * counts, counts]), (_MOTTLE_PX, 1))
        fine = departures - sums / np.maximum(weights, 1e-6)
        return (fine * counts / (counts + 100)).clip(-self.gain_limit, self.gain_limit) * ~self.known


def belt_sample(pixels: np.ndarray, full_scale: int) -> np.ndarray:
    """(2, columns, channels): the first and last rows of a frame, which show belt, as shares of full scale."""
    return (np.stack([pixels[:8].mean(axis=0), pixels[-8:].mean(axis=0)]) / full_scale).astype(np.float32)


def learn_belt(samples: Sequence[np.ndarray], centres: Sequence[np.ndarray]) -> Lighting:
    """The belt, from each reference's `belt_sample` and its mean colour at the frame's centre."""
    belt = np.median(np.concatenate(samples), axis=0)
    belt = np.maximum(cv2.blur(belt, (1, 5)), 1 / 512)
    slate, behind = np.median(centres, axis=0) + 0.02, belt[len(belt) // 2] + 0.02
    contrast = np.abs(np.log(slate / behind))
    by_colour = abs(np.log(slate.sum() / behind.sum())) < min(0.5, 0.8 * contrast.max())
    return Lighting(belt, int(contrast.argmax()), bool(by_colour))


def column_tints(chroma: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """(2, columns / CHROMA_PX): the median chroma of each column's slate pixels; NaN where there are few."""
    inside = np.zeros(chroma.shape[1:], np.uint8)
    cv2.fillConvexPoly(inside, np.rint(corners / CHROMA_PX).astype(np.int32), 1)
    inside = cv2.erode(inside, np.ones((7, 7), np.uint8)) > 0
    counts = inside.sum(axis=0)
    ordered = np.sort(np.where(inside, chroma, np.inf), axis=1)
    medians = ordered[:, counts // 2, np.arange(len(counts))]
    return np.where(counts > counts.max() / 4, medians, np.nan)


def learn_columns(lighting: Lighting, profiles: np.ndarray, tints: np.ndarray, banding: Sequence[float]) -> Lighting:
    """Add the columns and the banding to a lighting that has the belt.

    `profiles` is (references, columns) of log lightness and `tints` (references, 2 or 0, columns / CHROMA_PX), with
    NaN where a reference does not cover a column.
    """
    # Beyond the references, the light is taken to fall as it does on the belt.
    fall = np.diff(_smoothed(np.log(lighting.belt.mean(axis=1) + 0.002)))
    gains, known = _join(profiles, fall)
    fine = np.abs(gains - _smoothed(gains))[known]
    no_change = np.zeros(tints.shape[2] - 1)
    colours = [_join(tints[:, plane], no_change)[0] for plane in range(tints.shape[1])]
    return replace(
        lighting,
        gains=gains,
        known=known,
        tints=np.array(colours, np.float32).reshape(tints.shape[1:]),
        gain_limit=min(float(fine.max(initial=0)), _MOST_CORRECTION),
        band_limit=min(float(np.quantile(banding, 0.8)), _MOST_CORRECTION),
    )


def _join(profiles: np.ndarray, steps_elsewhere: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One profile from many partial ones, and where it is known.

    Averaging the steps from column to column leaves out each slate's own shade, so no seam shows where one ends.
    """
    steps = np.diff(profiles, axis=1)
    counts = np.isfinite(steps).sum(axis=0)
    covered = counts >= _COVERED_BY
    mean_steps = np.where(covered, np.nansum(steps, axis=0) / np.maximum(counts, 1), steps_elsewhere)
    joined = np.concatenate([[0], np.cumsum(mean_steps)])
    known = np.concatenate([covered, [False]])
    if covered.any():
        # The outermost known column has a gain of its own, which is not to be carried on beyond it.
        first, last = np.flatnonzero(covered)[[0, -1]]
        span = min(16, last - first + 1)
        trend = np.concatenate([[0], np.cumsum(steps_elsewhere)])
        joined[:first] = trend[:first] + (joined - trend)[first : first + span].mean()
        joined[last + 1 :] = trend[last + 1 :] + (joined - trend)[last + 1 - span : last + 1].mean()
    offsets = np.nansum(profiles - joined, axis=1) / np.maximum(np.isfinite(profiles).sum(axis=1), 1)
    return joined + offsets.mean(), known


def _smoothed(profile: np.ndarray) -> np.ndarray:
    from scipy.signal import savgol_filter  # Slow to import, and only teaching needs it.

    return savgol_filter(profile, max(5, len(profile) // 8 | 1), 2)
