"""The recipe revisions that a station keeps, so that every verdict can be made again."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

from inspection.errors import UserError

if TYPE_CHECKING:
    from inspection.recipe import Recipe


def revision_folder(data: Path, revision: str) -> Path:
    """The recipe folder of a kept revision. Raises UserError."""
    folder = data / "recipes" / revision
    if not re.fullmatch("[0-9a-f]+", revision) or not folder.is_dir():
        raise UserError(f"{data}: keeps no recipe revision {revision!r}")
    return folder


def load_revision(data: Path, revision: str) -> "Recipe":
    """The recipe of a kept revision. Raises UserError.

    One that an older method taught is learnt again from its references, and so comes back as another revision.
    """
    from inspection.recipe import load_recipe

    recipe = load_recipe(revision_folder(data, revision))
    taught_by = json.loads((recipe.folder / "recipe.json").read_text(encoding="utf-8-sig")).get("method")
    if recipe.revision != revision and taught_by == recipe.manifest.method:
        raise UserError(f"{recipe.folder}: was changed after it was kept; restore it from a backup")
    return recipe


def keep_revision(data: Path, recipe: "Recipe") -> "Recipe":
    """Copy a recipe into a data folder, unless it is there already, and return the copy. Raises UserError."""
    from inspection.recipe import revise

    folder = data / "recipes" / recipe.revision
    if not folder.exists():
        revise(recipe, folder)
    return load_revision(data, recipe.revision)
