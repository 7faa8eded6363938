"""Learning a product from its references, and finding those that are not good slates."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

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
from inspection.vision.holes import Holes
from inspection.vision.lighting import Lighting
from inspection.vision.searches import CHANNELS, SEARCHES

_MOST_DEFECTIVE = 0.2  # If more of the references than this look odd, odd is what the product is.
_ASPECT_DOUBT = 0.03
_MISSHAPEN = {
    "size": "it is the wrong size or out of square",
    "hole": "a hole is missing or misplaced",
    "edge": "its edge is broken",
}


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


def learn(lesson: Lesson, setup: Setup, colour: bool, screen: bool = True, earlier: Collection[Path] = ()) -> Learning:
    """Learn everything. If `screen`, defective references are left out, and all is learnt again without them.

    Those in `earlier` passed that screening when an earlier revision was taught.
    """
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
    if screen:
        marked = _misshapen(measured, outline, default_limits(outline, holes, is_metric))
        marked |= _marked(sample, np.setdiff1d(np.arange(len(measured)), list(marked)), colour)
        odd = whole.odd_ones(wholes, int(_MOST_DEFECTIVE * len(measured)))
        faults = _new_faults(
            lesson.paths, earlier, marked, {index: f"its {name} is unlike the others'" for index, name in odd.items()}
        )
        if faults:
            lesson.leave_out(faults)
            return learn(lesson, setup, colour, screen=False)

    references, (low, high) = calibrate(sample, _channels(colour))
    clipped = 3 * max(one.clipped for one in measured)
    learnt = Learnt(holes, palette, references, whole.learn_appearance(wholes), clipped, outline)
    resolved = setup.model_copy(update={"mm_per_pixel": tuple(scale.tolist()) if is_metric else None})
    return Learning(resolved, lighting, learnt, (low, min(high + whole.BUDGET * len(whole.NAMES), 1.0)))


def default_limits(outline: Outline | None, holes: Holes, is_metric: bool) -> Limits:
    """The limits that a new recipe starts with. With no scale, they are in proportion to the slate and its holes."""
    if is_metric:
        return Limits()
    width = float(outline.size.min()) if outline else 0
    hole = 2 * float(holes.radii.max(initial=0))
    size_px, hole_px = (round(max(share * width, share * 70 * hole, 4), 1) for share in (0.01, 0.0135))
    return Limits(smallest_defect_mm2=1, size_tolerance_mm=size_px, hole_tolerance_mm=hole_px)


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
            f"the scale given makes a pixel {scale[0]:.4g} x {scale[1]:.4g} mm, but the slates' corners show "
            f"that it is {aspect:.3f} times as long as it is wide; "
            "check --slate-mm, or give --mm-per-pixel ACROSSxALONG"
        )
    return scale, True


def _scale_from_size(size_mm: np.ndarray, corners: Sequence[np.ndarray]) -> np.ndarray:
    scale = np.ones(2)
    for _ in range(8):  # A skewed side's length depends a little on both scales.
        scale *= size_mm / np.median([size_of(one, scale) for one in corners], axis=0)
    return scale


def _marked(sample: Sample, among: np.ndarray, colour: bool) -> dict[int, str]:
    if len(among) < len(sample.blocks) / 2:
        return {}
    found = outliers(sample.only(among), _channels(colour), int(_MOST_DEFECTIVE * len(among)))
    return dict.fromkeys(among[found].tolist(), "it has a mark on its surface")


def _misshapen(measured: Sequence[_Measured], outline: Outline | None, limits: Limits) -> dict[int, str]:
    faults = {}
    for index, one in enumerate(measured):
        if one.shape and outline:
            worst = max(check_shape(one.shape, outline, limits).findings, key=lambda finding: finding.score)
            if worst.score > 1:
                faults[index] = _MISSHAPEN[worst.kind]
    return faults


def _new_faults(
    paths: Sequence[Path], earlier: Collection[Path], marked: dict[int, str], odd: dict[int, str]
) -> dict[Path, str]:
    """What is wrong with the references that are new. Where most of them look different, that is their batch."""
    new = {index for index, path in enumerate(paths) if path not in earlier}
    is_a_batch = len(new & set(odd)) > max(len(new) / 2, 2)
    return {paths[index]: fault for index, fault in (({} if is_a_batch else odd) | marked).items() if index in new}
