"""The recipe revisions that a station keeps, so that every verdict can be made again."""

import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from inspection.errors import UserError

if TYPE_CHECKING:
    from inspection.recipe import Recipe


def revision_folder(data: Path, revision: str) -> Path:
    """The recipe folder of a kept revision. Raises UserError."""
    holder = data / "recipes" / revision
    folders = [path for path in holder.glob("*") if path.is_dir()] if re.fullmatch("[0-9a-f]+", revision) else []
    if not folders:
        raise UserError(f"{data}: keeps no recipe revision {revision!r}")
    return folders[0]


def load_revision(data: Path, revision: str) -> "Recipe":
    """The recipe of a kept revision. Raises UserError."""
    from inspection.recipe import load_recipe

    recipe = load_recipe(revision_folder(data, revision))
    if recipe.revision != revision:
        raise UserError(f"{recipe.folder}: was changed after it was kept; restore it from a backup")
    return recipe


def keep_revision(data: Path, recipe: "Recipe") -> "Recipe":
    """Copy a recipe into a data folder, unless it is there already, and return the copy. Raises UserError."""
    holder = data / "recipes" / recipe.revision
    if not holder.exists():
        holder.parent.mkdir(parents=True, exist_ok=True)
        references = {path.resolve() for path in recipe.references}

        def copy(source: str, target: str) -> None:
            if not (Path(source).resolve() in references and _linked(source, target)):
                shutil.copyfile(source, target)
            with Path(target).open("rb") as file:
                os.fsync(file.fileno())

        with tempfile.TemporaryDirectory(prefix=".partial-", dir=holder.parent) as scratch:
            shutil.copytree(recipe.folder, Path(scratch, "whole", recipe.folder.resolve().name), copy_function=copy)
            Path(scratch, "whole").rename(holder)
    return load_revision(data, recipe.revision)


def _linked(source: str, target: str) -> bool:
    """References never change, so revisions share them where the file system allows."""
    try:
        os.link(source, target)
    except OSError:
        return False
    return True
