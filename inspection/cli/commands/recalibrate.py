"""`slatecheck recalibrate`."""

from pathlib import Path
from typing import Annotated

import typer


def recalibrate(
    recipe: Annotated[Path, typer.Argument(help="The recipe's folder.")],
    good_dir: Annotated[Path, typer.Argument(help="At least 5 good slates of usual shade, under the new light.")],
    out: Annotated[Path, typer.Option(metavar="RECIPE", help="The new revision's folder.")],
) -> None:
    """Learn the light again after a new lamp, and keep the rest of a recipe."""
    from acquisition.files import find_images
    from inspection import teach
    from inspection.recipe import load_recipe

    before = load_recipe(recipe)
    after = teach.recalibrate(before, find_images([good_dir]), out)
    print(f"Recalibrated {after.folder} from {len(after.light_images)} slates (revision {after.revision}).")
    print(f"The light is {after.slate_level / before.slate_level:.0%} of what it was.")
