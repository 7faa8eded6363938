"""Learning a product from its references, and finding those that are not good slates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from acquisition.image import Image
from grading import whole
from grading.calibration import Channels, Sample, calibrate, outliers
from grading.limits import DUST_MM2, Limits
from grading.quadrilateral import pixel_aspect, size_of
from grading.references import block_peaks, summarise
from grading.shape import Outline, Shape, check_shape, learn_outline
from inspection.errors import UserError
from inspection.examine import Samples, examine
from inspection.learnt import Learnt
from inspection.recipe import Setup
from inspection.survey import Lesson, survey_light, survey_product
from inspection.vision.searches import CHANNELS, SEARCHES
from inspection.vision.lighting import Lighting

_MOST_DEFECTIVE = 0.2  # If more of the references than this look odd, odd is what the product is.
_ASPECT_DOUBT = 0.03


@dataclass(frozen=True, eq=False)
class Learning:
    """The result of `learn`."""

    setup: Setup
    """With the scale filled in."""

    lighting: Lighting
    learnt: Learnt
    false_rejects: tuple[float, float]


@dataclass(frozen=True, eq=False)
class _Measured:
    blocks: np.ndarray
    typical: np.ndarray
    whole: np.ndarray
    clipped: float
    shape: Shape | None


def learn(lesson: Lesson, setup: Setup, colour: bool, screen: bool = True) -> Learning:
    """Learn everything. If `screen`, defective references are left out, and all is learnt again without them."""
    lighting, corners = (Lighting(), []) if setup.whole_frame else survey_light(lesson)
    holes, palette = survey_product(lesson, lighting)
    scale, is_metric = _scale(setup, corners)
    dust_px = DUST_MM2 / scale.prod() if is_metric else 0

    def measure(_image: Image, samples: Samples) -> _Measured:
        seen = examine(samples, lighting, holes, palette, dust_px)
        strips = seen.evidence.strips
        return _Measured(
            block_peaks(strips), summarise(strips).typical, seen.whole, seen.surface.tone.clipped, seen.shape
        )

    measured = lesson.look(measure)
    sample = Sample(np.array([one.blocks for one in measured]), np.array([one.typical for one in measured]))
    wholes = np.array([one.whole for one in measured])
    outline = None if setup.whole_frame else learn_outline([one.shape for one in measured if one.shape], scale)
    if screen and (faults := _faults(measured, sample, wholes, outline, default_limits(outline, is_metric), colour)):
        lesson.leave_out({lesson.paths[index]: fault for index, fault in faults.items()})
        return learn(lesson, setup, colour, screen=False)

    references, (low, high) = calibrate(sample, _channels(colour))
    clipped = 3 * max(one.clipped for one in measured)
    learnt = Learnt(holes, palette, references, whole.learn_appearance(wholes), clipped, outline)
    resolved = setup.model_copy(update={"mm_per_pixel": tuple(scale.tolist()) if is_metric else None})
    return Learning(resolved, lighting, learnt, (low, min(high + whole.BUDGET * len(whole.NAMES), 1.0)))


def default_limits(outline: Outline | None, is_metric: bool) -> Limits:
    """The limits that a new recipe starts with. With no scale, tolerances are as if the slate were 300 mm wide."""
    usual = Limits()
    if is_metric:
        return usual
    per_mm = float(outline.size.min()) / 300 if outline else 1.0
    return Limits(
        smallest_defect_mm2=1,
        size_tolerance_mm=round(max(usual.size_tolerance_mm * per_mm, usual.size_tolerance_mm), 1),
        hole_tolerance_mm=round(max(usual.hole_tolerance_mm * per_mm, usual.hole_tolerance_mm), 1),
    )


def _channels(colour: bool) -> Channels:
    numbers = {search: number for number, search in enumerate(SEARCHES[colour])}
    found = CHANNELS[colour]
    return Channels(np.array([numbers[one.search] for one in found]), np.array([one.search.least for one in found]))


def _scale(setup: Setup, corners: Sequence[np.ndarray]) -> tuple[np.ndarray, bool]:
    """A pixel's length across and along the belt, and whether that is in millimetres and not in columns."""
    aspect = pixel_aspect(corners) if corners else None
    if setup.mm_per_pixel:
        scale = np.array(setup.mm_per_pixel)
    elif setup.slate_mm:
        # People say 600x300 and 300x600 for the same slate.
        options = [_scale_from_size(np.array(size), corners) for size in (setup.slate_mm, setup.slate_mm[::-1])]
        scale = min(options, key=lambda option: round(abs(np.log(option[1] / option[0] / (aspect or 1))), 2))
    else:
        return np.array([1, aspect or 1.0]), False
    if aspect and abs(np.log(scale[1] / scale[0] / aspect)) > _ASPECT_DOUBT:
        raise UserError(
            f"the scale given makes a pixel {scale[0]:.4g} x {scale[1]:.4g} mm, but the slates' corners show that it is "
            f"{aspect:.3f} times as long as it is wide; check --slate-mm, or give --mm-per-pixel ACROSSxALONG"
        )
    return scale, True


def _scale_from_size(size_mm: np.ndarray, corners: Sequence[np.ndarray]) -> np.ndarray:
    scale = np.ones(2)
    for _ in range(8):  # A skewed side's length depends a little on both scales.
        scale *= size_mm / np.median([size_of(one, scale) for one in corners], axis=0)
    return scale


def _faults(
    measured: Sequence[_Measured],
    sample: Sample,
    wholes: np.ndarray,
    outline: Outline | None,
    limits: Limits,
    colour: bool,
) -> dict[int, str]:
    """The references that are not good slates, each with what is wrong with it."""
    most = int(_MOST_DEFECTIVE * len(measured))
    scores = outliers(sample, _channels(colour))
    faults = {int(index): "it has a mark on its surface" for index in np.argsort(-scores)[:most] if scores[index] > 1}
    faults |= {index: f"its {name} is unlike the others'" for index, name in whole.odd_ones(wholes, most).items()}
    wrong = {
        "size": "it is the wrong size or out of square",
        "hole": "a hole is missing or misplaced",
        "edge": "its edge is broken",
    }
    for index, one in enumerate(measured):
        if one.shape and outline:
            worst = max(check_shape(one.shape, outline, limits).findings, key=lambda finding: finding.score)
            if worst.score > 1:
                faults[index] = wrong[worst.kind]
    return faults
