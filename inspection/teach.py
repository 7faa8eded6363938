"""Making a recipe from good slates, adding a later batch to one, and recalibrating its light."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np

from acquisition.image import Image
from grading.limits import Limits
from inspection.errors import UserError
from inspection.examine import Samples
from inspection.learning import default_limits, learn
from inspection.learnt import METHOD, Learnt
from inspection.recipe import Manifest, Recipe, Setup, Stored, check_unused, pixel_digest, save_recipe
from inspection.survey import Lesson, looks_for, survey_light
from inspection.vision.lighting import Lighting

FEWEST_REFERENCES = 10
ADVISED_REFERENCES = 30
FEWEST_FOR_LIGHT = 5
MOST_REFERENCES = 2000

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Teaching:
    """The result of `teach`."""

    recipe: Recipe

    left_out: tuple[tuple[Path, str], ...]
    """The images that were not used, each with the reason."""


def teach(
    paths: Sequence[Path], out: Path, setup: Setup, *, base: Recipe | None = None, progress: Progress | None = None
) -> Teaching:
    """Learn a recipe from images of good slates, and write it to a new folder. Raises UserError.

    With `base`, the images are added to that recipe's references, and its setup, limits and kinds are kept.
    `progress` is called, from any thread, with the steps done and the steps expected.
    """
    check_unused(out)
    if base:
        if base.manifest.light:
            raise UserError(f"{base.folder}: its references were taken under an earlier light; teach a new recipe")
        paths, setup = [*base.references, *paths], base.setup
    if setup.slate_mm and not base and (setup.mm_per_pixel or setup.whole_frame):
        raise UserError("--slate-mm cannot go with --mm-per-pixel, or with --whole-frame, which shows no edges")
    if len(paths) > MOST_REFERENCES:
        raise UserError(f"{len(paths)} images are too many to teach from; the limit is {MOST_REFERENCES}")
    steps, expected = count(1), looks_for(len(paths), setup.whole_frame)

    def on_look() -> None:
        if progress:
            done = next(steps)
            progress(done, max(expected, done + 1))

    lesson = Lesson(paths, setup.bits, FEWEST_REFERENCES, on_look)
    (channels, bits, _), digests = _keep_alike(lesson, same_width=not setup.whole_frame)
    learning = learn(
        lesson, setup.model_copy(update={"bits": bits}), channels == 3, earlier=base.references if base else ()
    )
    if base and set(lesson.paths) <= set(base.references):
        why = "; ".join(f"{path.name}: {cause}" for path, cause in lesson.left_out[:3])
        raise UserError(f"none of the images can be added to {base.folder} ({why or 'there are none'})")
    manifest = Manifest(
        setup=learning.setup,
        channels=channels,
        false_rejects=learning.false_rejects,
        references=_stored(lesson.paths, digests),
    )
    limits = (
        base.limits
        if base
        else default_limits(learning.learnt.outline, learning.learnt.holes, learning.setup.mm_per_pixel is not None)
    )
    recipe = Recipe(
        base.folder if base else out, manifest, limits, learning.lighting, learning.learnt, base.kinds if base else None
    )
    saved = save_recipe(recipe, out, tuple(lesson.paths), ())
    if progress:
        progress(expected, expected)
    return Teaching(saved, tuple(lesson.left_out))


def recalibrate(recipe: Recipe, paths: Sequence[Path], out: Path) -> Recipe:
    """Write a new revision whose light is learnt from these good slates. All that is known of the product stays."""
    check_unused(out)
    if recipe.setup.whole_frame:
        raise UserError(f"{recipe.folder}: a whole-frame recipe has no light of its own to recalibrate; teach again")
    lesson = Lesson(paths, recipe.setup.bits, FEWEST_FOR_LIGHT)
    (channels, _, width), digests = _keep_alike(lesson, same_width=True)
    if (channels, width) != (recipe.channels, len(recipe.lighting.belt)):
        raise UserError(
            f"the images are {_kind(channels, recipe.bits, width)}, "
            f"but the recipe's are {_kind(recipe.channels, recipe.bits, len(recipe.lighting.belt))}"
        )
    lighting = _relight(lesson, recipe.learnt)
    manifest = recipe.manifest.model_copy(update={"light": _stored(lesson.paths, digests)})
    return save_recipe(
        replace(recipe, manifest=manifest, lighting=lighting), out, recipe.references, tuple(lesson.paths)
    )


def relearn(folder: Path, manifest: Manifest, limits: Limits) -> tuple[Manifest, Limits, Lighting, Learnt]:
    """Rebuild a recipe's arrays from its images, with this release's method."""

    def lesson_in(name: str, images: Sequence[Stored]) -> Lesson:
        return Lesson([folder / name / image.file for image in images], manifest.setup.bits, fewest=len(images))

    learning = learn(lesson_in("references", manifest.references), manifest.setup, manifest.channels == 3, screen=False)
    lighting = _relight(lesson_in("light", manifest.light), learning.learnt) if manifest.light else learning.lighting
    updated = manifest.model_copy(update={"method": METHOD, "false_rejects": learning.false_rejects})
    return updated, limits, lighting, learning.learnt


def _relight(lesson: Lesson, learnt: Learnt) -> Lighting:
    """The lighting under which these slates have, on average, the references' shade and colour."""
    lighting, _ = survey_light(lesson)
    shade, *tint = learnt.appearance.centre[:3]
    tints = lighting.tints - np.array(tint, np.float32)[: len(lighting.tints), None]
    return replace(lighting, gains=lighting.gains - shade, tints=tints)


def _keep_alike(lesson: Lesson, same_width: bool) -> tuple[tuple[int, int, int], dict[Path, str]]:
    """Leave out copies, and images unlike most. Returns the rest's channels, bits and width, and their digests."""

    def describe(image: Image, samples: Samples) -> tuple[tuple[int, int, int], str]:
        _, width, channels = samples.pixels.shape
        return (channels, samples.full_scale.bit_length(), width * same_width), pixel_digest(image)

    kinds, digests = zip(*lesson.look(describe), strict=True)
    usual = Counter(kinds).most_common(1)[0][0]
    first: dict[str, Path] = {}
    causes = {}
    for path, kind, digest in zip(lesson.paths, kinds, digests, strict=True):
        if kind != usual:
            causes[path] = f"it is {_kind(*kind)}, and most are {_kind(*usual)}"
        elif first.setdefault(digest, path) != path:
            causes[path] = f"it is the same picture as {first[digest].name}"
    by_path = dict(zip(lesson.paths, digests, strict=True))
    lesson.leave_out(causes)
    return usual, by_path


def _kind(channels: int, bits: int, width: int) -> str:
    return f"{bits}-bit {'colour' if channels == 3 else 'mono'}" + (f", {width} px wide" if width else "")


def _stored(paths: Sequence[Path], digests: dict[Path, str]) -> tuple[Stored, ...]:
    """Name images by number, since those from several folders may share a name."""
    return tuple(
        Stored(file=f"{number:04}{path.suffix.lower()}", digest=digests[path]) for number, path in enumerate(paths, 1)
    )
