"""Grading image files, one after another."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from acquisition.errors import AcquisitionError
from acquisition.files import read_image, write_image
from acquisition.image import Image
from grading.verdict import Inspection
from inspection.errors import UserError
from inspection.examine import bits_of
from inspection.inspector import inspect
from inspection.overlay import draw_overlay
from inspection.recipe import Recipe
from inspection.vision.kernels import each, thread_count


def grade_files(
    paths: Sequence[Path], recipe: Recipe, bits: int | None = None, overlays: Path | None = None
) -> Iterator[tuple[Path, Inspection]]:
    """Yield each file's result, in order. One that cannot be read is `uninspected`.

    Decoding and encoding take several times as long as inspecting, so a few files at a time are decoded on all
    cores. Each is then inspected by itself, so its `ms` is what a line would see.
    """
    targets = _overlay_paths(paths, overlays) if overlays else {}

    def read(path: Path) -> Image | str:
        try:
            image = read_image(path, bits)
        except AcquisitionError as error:
            return str(error).removeprefix(f"{path}: ")
        return replace(image, bits=bits_of(image, recipe.bits))

    def draw(job: tuple[Path, Image | str, Inspection]) -> None:
        path, image, inspection = job
        if isinstance(image, Image) and path in targets:
            targets[path].parent.mkdir(parents=True, exist_ok=True)
            write_image(targets[path], Image(draw_overlay(image, inspection, banner=True), 8))

    at_once = 2 * thread_count()
    for first in range(0, len(paths), at_once):
        group = paths[first : first + at_once]
        jobs = [
            (path, image, inspect(image, recipe) if isinstance(image, Image) else Inspection.uninspected(image))
            for path, image in zip(group, each(read, group), strict=True)
        ]
        each(draw, jobs)
        yield from ((path, inspection) for path, _, inspection in jobs)


def _overlay_paths(paths: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """Where each file's overlay goes: the inputs' own tree, so that files of one name do not collide."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder}: is a file; name a folder for the overlays")
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - resolve() would follow links out of the tree
    root = Path(os.path.commonpath([path.parent for path in whole]))
    targets: dict[Path, Path] = {}
    taken: set[Path] = set()
    for path, absolute in zip(paths, whole, strict=True):
        parent = folder / absolute.parent.relative_to(root)
        plain = parent / f"{path.stem}_overlay.png"
        targets[path] = parent / f"{path.name}_overlay.png" if plain in taken else plain
        taken.add(targets[path])
    if clash := {path.resolve() for path in taken} & {path.resolve() for path in paths}:
        raise UserError(f"{min(clash)}: is one of the images, and an overlay would replace it; name another folder")
    return targets
