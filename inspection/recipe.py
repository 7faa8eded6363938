"""A recipe: the folder that holds all that is needed to inspect one product on one rig.

recipe.json     how it was taught, and the names and digests of its images
limits.toml     what people edit
references/     the good slates, from which the arrays can be rebuilt
learnt.npz      the product
lighting.npz    the rig
light/          the slates that the lighting came from, after a recalibration
kinds.npz       the plant's own kinds of defect, once they are trained
"""

import hashlib
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from acquisition.image import Image
from grading.limits import DUST_MM2, Limits
from inspection.errors import UserError
from inspection.learnt import METHOD, Learnt, from_arrays, to_arrays
from inspection.limits_file import limits_text
from inspection.toml_files import read_toml
from inspection.vision.lighting import Lighting

FORMAT = 1

Length = Annotated[float, Field(gt=0, allow_inf_nan=False)]
FileName = Annotated[str, Field(pattern=r"^[^/\\]*[^/\\.][^/\\]*$")]


class Setup(BaseModel):
    """What a person tells teaching. Pairs are across the belt, then along it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    whole_frame: bool = False
    mm_per_pixel: tuple[Length, Length] | None = None
    slate_mm: tuple[Length, Length] | None = None
    bits: Annotated[int, Field(ge=8, le=16)] | None = None


class Stored(BaseModel):
    """An image in a recipe's folder."""

    file: FileName
    digest: str


class _Versioned(BaseModel):
    format: int = FORMAT


class Manifest(_Versioned):
    """The content of recipe.json."""

    method: int = METHOD
    setup: Setup
    """With the scale filled in, where there is one, and the bit depth."""
    channels: int
    false_rejects: tuple[float, float]
    references: tuple[Stored, ...]
    light: tuple[Stored, ...] = ()


@dataclass(frozen=True, eq=False)
class Recipe:
    """A recipe as loaded. Later edits to its folder do not change it."""

    folder: Path
    manifest: Manifest
    limits: Limits
    lighting: Lighting
    learnt: Learnt
    kinds: Mapping[str, np.ndarray] | None = None

    @property
    def name(self) -> str:
        """The folder's."""
        return self.folder.name

    @cached_property
    def revision(self) -> str:
        """A hash of everything that bears on a result. Comments and layout in `limits.toml` do not."""
        digest = hashlib.sha256((self.manifest.model_dump_json() + self.limits.model_dump_json()).encode())
        for arrays in (to_arrays(self.lighting), to_arrays(self.learnt), self.kinds or {}):
            for name, array in sorted(arrays.items()):
                digest.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
        return digest.hexdigest()[:16]

    @property
    def setup(self) -> Setup:
        """How it was taught."""
        return self.manifest.setup

    @property
    def bits(self) -> int:
        """The references' bit depth."""
        return self.setup.bits or 16

    @property
    def channels(self) -> int:
        """1 for mono and 3 for colour."""
        return self.manifest.channels

    @property
    def false_rejects(self) -> tuple[float, float]:
        """The share of good slates that teaching expects it to reject, low and high, at the default limits."""
        return self.manifest.false_rejects

    @property
    def references(self) -> tuple[Path, ...]:
        """The reference images."""
        return tuple(self.folder / "references" / stored.file for stored in self.manifest.references)

    @property
    def light_images(self) -> tuple[Path, ...]:
        """The images of the last recalibration."""
        return tuple(self.folder / "light" / stored.file for stored in self.manifest.light)

    @property
    def reference_digests(self) -> frozenset[str]:
        """The `pixel_digest` of each reference."""
        return frozenset(stored.digest for stored in self.manifest.references)

    @property
    def belt_profile(self) -> np.ndarray | None:
        """The empty belt's grey in each column, as a share of full scale. None where the pictures show no belt."""
        return self.lighting.belt.mean(axis=1) if len(self.lighting.belt) else None

    @property
    def slate_level(self) -> float:
        """A good slate's grey in the middle of the frame, as a share of full scale."""
        gains = self.lighting.gains
        middle = gains[3 * len(gains) // 8 : 5 * len(gains) // 8].mean() if len(gains) else 0
        return float(np.exp(middle + self.learnt.appearance.centre[0]))

    @property
    def slate_px(self) -> tuple[float, float]:
        """A slate's size in the frame, across and along. Zero where the pictures show only surface."""
        outline = self.learnt.outline
        across, along = (outline.size / outline.scale).tolist() if outline else (0.0, 0.0)
        return across, along

    @property
    def pixel_area(self) -> float:
        """A pixel's area in the limits' unit: mm², or 1 with no scale."""
        return float(np.prod(self.setup.mm_per_pixel or 1))

    @property
    def dust_px(self) -> float:
        """The area under which a lone speck is faded before measuring: what every part of the slate allows."""
        allowed = [zone.smallest_defect_mm2 or np.inf for zone in self.limits.zones] + [self.limits.smallest_defect_mm2]
        return min(*allowed, DUST_MM2) / self.pixel_area if self.setup.mm_per_pixel else 0.0


def pixel_digest(image: Image) -> str:
    """A name for a picture's content, whatever file it came in."""
    digest = hashlib.sha256(str(image.pixels.shape).encode())
    digest.update(np.ascontiguousarray(image.pixels).data)
    return digest.hexdigest()[:32]


def load_recipe(folder: Path | str) -> Recipe:
    """Read a recipe, without changing its folder. Raises UserError.

    One that another version of the method taught is learnt again from its images, which takes as long as teaching.
    """
    folder = Path(folder).absolute()
    if not (folder / "recipe.json").is_file():
        problem = "is not a recipe: it has no recipe.json" if folder.exists() else "there is no such recipe"
        raise UserError(f"{folder}: {problem}; `slatecheck teach` makes one")
    try:
        text = (folder / "recipe.json").read_text(encoding="utf-8-sig")
        if (version := _Versioned.model_validate_json(text).format) > FORMAT:
            raise UserError(f"{folder}: was made by a later release of slatecheck (format {version}); upgrade")
        manifest = Manifest.model_validate_json(text)
    except (ValidationError, UnicodeDecodeError) as error:
        raise _damaged(folder / "recipe.json") from error
    limits = read_toml(folder / "limits.toml", Limits)
    kinds = _read_arrays(folder / "kinds.npz") if (folder / "kinds.npz").exists() else None
    if manifest.method != METHOD:
        from inspection.teach import relearn  # Teaching imports this module.

        return Recipe(folder, *relearn(folder, manifest, limits), kinds)
    try:
        lighting = from_arrays(Lighting, _read_arrays(folder / "lighting.npz"))
        learnt = from_arrays(Learnt, _read_arrays(folder / "learnt.npz"))
    except (KeyError, TypeError) as error:
        raise _damaged(folder) from error
    return Recipe(folder, manifest, limits, lighting, learnt, kinds)


def revise(
    recipe: Recipe, out: Path, *, limits: Limits | None = None, kinds: Mapping[str, np.ndarray] | None = None
) -> Recipe:
    """Write a new revision with other limits or kinds."""
    revised = replace(recipe, limits=limits or recipe.limits, kinds=recipe.kinds if kinds is None else kinds)
    return save_recipe(revised, out, recipe.references, recipe.light_images)


def check_unused(out: Path) -> None:
    """Raises UserError unless a recipe can be made at `out` without replacing anything."""
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise UserError(f"{out}: already exists, and a recipe is never overwritten; name a new folder")


def save_recipe(recipe: Recipe, out: Path, references: tuple[Path, ...], light: tuple[Path, ...]) -> Recipe:
    """Write a recipe whole or not at all, taking the images that its manifest lists from these files."""
    with _new_folder(out) as folder:
        for name, stored, sources in (
            ("references", recipe.manifest.references, references),
            ("light", recipe.manifest.light, light),
        ):
            for image, source in zip(stored, sources, strict=True):
                (folder / name).mkdir(exist_ok=True)
                _keep(source, folder / name / image.file, is_ours=source.is_relative_to(recipe.folder))
        (folder / "recipe.json").write_text(recipe.manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
        text = limits_text(recipe.limits, has_scale=recipe.setup.mm_per_pixel is not None)
        (folder / "limits.toml").write_text(text, encoding="utf-8")
        parts = {"learnt": to_arrays(recipe.learnt), "lighting": to_arrays(recipe.lighting), "kinds": recipe.kinds}
        for name, arrays in parts.items():
            if arrays is not None:
                np.savez(folder / f"{name}.npz", allow_pickle=False, **arrays)
    return load_recipe(out)


@contextmanager
def _new_folder(out: Path) -> Iterator[Path]:
    """A hidden folder to fill, which takes the name `out` once all of it is on disk."""
    check_unused(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".teaching-", dir=out.parent) as partial:
        folder = Path(partial, "recipe")
        folder.mkdir()
        yield folder
        for path in (*folder.rglob("*"), folder):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        check_unused(out)
        folder.rename(out)


def _keep(source: Path, target: Path, is_ours: bool) -> None:
    """Copy an image. Those already in a recipe never change, so revisions share them where the disk allows."""
    if is_ours:
        with suppress(OSError):
            target.hardlink_to(source)
            return
    shutil.copyfile(source, target)


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(path) from error
    if not all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f"):
        raise _damaged(path)
    return arrays


def _damaged(path: Path) -> UserError:
    return UserError(f"{path}: the recipe is damaged or incomplete; restore it, or teach again from its references")
