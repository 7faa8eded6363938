"""What replay, the accuracy report and kind training all do in a worker: load a recipe once, and read images."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

from acquisition.files import read_image
from acquisition.image import Image
from grading.limits import Limits
from inspection.errors import UserError
from inspection.recipe import METHOD, Manifest, Recipe, load_recipe
from inspection.records import archive


@dataclass(frozen=True)
class RecipeRef:
    """Names a recipe in a few bytes, so that a task need not carry its arrays."""

    folder: Path
    revision: str
    limits: Limits | None = None
    """In place of the recipe's own."""

    @classmethod
    def to(cls, recipe: Recipe, limits: Limits | None = None) -> "RecipeRef":
        return cls(recipe.folder.absolute(), recipe.revision, limits)

    def load(self) -> Recipe:
        """Raises UserError if the folder no longer holds that revision."""
        return _load(self)


@functools.lru_cache(8)
def _load(reference: RecipeRef) -> Recipe:
    recipe = load_recipe(reference.folder)
    # A revision that an earlier method taught is learnt again from its images, and then has another hash.
    stored = Manifest.model_validate_json((reference.folder / "recipe.json").read_text(encoding="utf-8-sig"))
    if recipe.revision != reference.revision and stored.method == METHOD:
        raise UserError(f"{reference.folder}: was changed, and is no longer revision {reference.revision}")
    return replace(recipe, limits=reference.limits) if reference.limits else recipe


def read_any(path: Path) -> Image:
    """Read an image file, or an archived image with its faults. Raises AcquisitionError."""
    return archive.read_archived(path) if path.suffix == archive.SUFFIX else read_image(path)
