"""Teaching's first looks at the references: the light, the holes and the palette, which measuring depends on.

Each look reads the files again, so memory does not grow with their number.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from acquisition.errors import AcquisitionError
from acquisition.files import read_image
from acquisition.image import Image
from inspection.errors import UserError
from inspection.examine import Samples, face_of, find_slate, flat_surface, samples_of
from inspection.vision.distributions import Palette, learn_distributions, palette_sample
from inspection.vision.errors import PictureError
from inspection.vision.flatten import column_profile
from inspection.vision.holes import Holes, candidate_holes, learn_holes
from inspection.vision.kernels import each
from inspection.vision.lighting import Lighting, belt_sample, column_tints, learn_belt, learn_columns

Result = TypeVar("Result")

_ENOUGH = 12  # References that settle the holes and the palette.
_HINTS = {
    "no slate stands out": "; for pictures that show only surface, give --whole-frame",
    "four straight sides": "; for pictures that show only surface, give --whole-frame",
    "is black": "; if 16-bit files hold fewer bits, give --bits",
}


class Lesson:
    """The good slates to learn from, and those that had to be left out."""

    def __init__(
        self, paths: Sequence[Path], bits: int | None, fewest: int, on_look: Callable[[], None] = lambda: None
    ) -> None:
        self.paths = list(paths)
        self.left_out: list[tuple[Path, str]] = []
        self._bits, self._fewest, self._on_look = bits, fewest, on_look
        self.leave_out({})

    def look(self, at: Callable[[Image, Samples], Result], most: int | None = None) -> list[Result]:
        """Call `at` on each image, or on `most` spread evenly. One that cannot be read or used is left out."""
        causes: dict[Path, str] = {}

        def attempt(path: Path) -> list[Result]:
            try:
                image = read_image(path, self._bits)
                return [at(image, samples_of(image, self._bits))]
            except (AcquisitionError, PictureError) as error:
                causes[path] = str(error).removeprefix(f"{path}: ")
                return []
            finally:
                self._on_look()

        count = min(most or len(self.paths), len(self.paths))
        results = each(attempt, [self.paths[index * len(self.paths) // count] for index in range(count)])
        self.leave_out(causes)
        return [result for attempted in results for result in attempted] or self.look(at, most)

    def leave_out(self, causes: dict[Path, str]) -> None:
        """Drop these references. Raises UserError if too few are left."""
        self.left_out += [(path, causes[path]) for path in self.paths if path in causes]
        self.paths = [path for path in self.paths if path not in causes]
        if len(self.paths) >= self._fewest:
            return
        problem = f"{len(self.paths)} usable good slates are too few; it takes at least {self._fewest}"
        if self.left_out:
            cause, count = Counter(cause for _, cause in self.left_out).most_common(1)[0]
            example = next(path for path, its_cause in self.left_out if its_cause == cause)
            problem += f" ({len(self.left_out)} left out, {count} like {example.name}: {cause})"
            problem += next((hint for words, hint in _HINTS.items() if words in cause), "")
        raise UserError(problem)


def survey_light(lesson: Lesson) -> tuple[Lighting, list[np.ndarray]]:
    """Learn the belt, then each column's gain and tint. Also returns each slate's corners."""

    def belt_and_centre(_image: Image, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = samples.pixels.shape[:2]
        centre = samples.pixels[rows // 3 : 2 * rows // 3 + 1 : 8, columns // 3 : 2 * columns // 3 + 1 : 8]
        return belt_sample(samples.pixels, samples.full_scale), np.median(centre, axis=(0, 1)) / samples.full_scale

    belt = learn_belt(*zip(*lesson.look(belt_and_centre, most=_ENOUGH), strict=True))

    def columns(_image: Image, samples: Samples) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
        slate = find_slate(samples, belt)
        surface = flat_surface(samples, slate, belt)
        tints, banding = column_tints(surface.tone.chroma, slate.corners), float(np.abs(surface.shading.bands).max())
        return column_profile(surface, slate), tints, banding, slate.corners

    profiles, tints, banding, corners = zip(*lesson.look(columns), strict=True)
    return learn_columns(belt, np.array(profiles), np.array(tints), banding), list(corners)


def survey_product(lesson: Lesson, lighting: Lighting) -> tuple[Holes, Palette]:
    """Learn where the holes are, and CTex's palette."""

    def holes_and_sample(_image: Image, samples: Samples) -> tuple[np.ndarray, tuple[int, ...], list[np.ndarray]]:
        slate = find_slate(samples, lighting)
        surface = flat_surface(samples, slate, lighting)
        holes = candidate_holes(face_of(samples, slate, surface, lighting)) if slate.edges else np.zeros((0, 5))
        return holes, surface.lightness.shape[::-1], palette_sample(surface)

    candidates, sizes, pieces = zip(*lesson.look(holes_and_sample, most=_ENOUGH), strict=True)
    return learn_holes(candidates, np.median(sizes, axis=0)), learn_distributions(pieces)


def looks_for(references: int, whole_frame: bool) -> int:
    """How many images teaching reads in all, if none is defective."""
    return (2 if whole_frame else 3) * references + (1 if whole_frame else 2) * min(references, _ENOUGH)
