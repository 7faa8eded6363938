"""`slatecheck teach`."""

from pathlib import Path
from typing import Annotated

import typer

from inspection.cli.pairs import parse_pair
from inspection.cli.progress import progress_bar
from inspection.errors import UserError


def teach(
    good_dir: Annotated[Path, typer.Argument(help="Images of good slates, about 30.")],
    out: Annotated[Path, typer.Option(metavar="RECIPE", help="The new recipe's folder.")],
    mm_per_pixel: Annotated[str | None, typer.Option(metavar="X[xY]", help="The scale, across and along.")] = None,
    slate_mm: Annotated[
        str | None, typer.Option(metavar="WxL", help="The slate's size, which gives the scale.")
    ] = None,
    whole_frame: Annotated[bool, typer.Option("--whole-frame", help="The pictures show only surface.")] = False,
    bits: Annotated[int | None, typer.Option(min=8, max=16, help="How many bits of a 16-bit file are used.")] = None,
    add_to: Annotated[Path | None, typer.Option(metavar="RECIPE", help="Add to this recipe's references.")] = None,
) -> None:
    """Learn a recipe from images of good slates."""
    setup = {
        "whole_frame": whole_frame,
        "mm_per_pixel": parse_pair(mm_per_pixel, "--mm-per-pixel", "0.23 or 0.23x0.25", (0.005, 10), one_will_do=True),
        "slate_mm": parse_pair(slate_mm, "--slate-mm", "300x600", (20, 5000)),
        "bits": bits,
    }
    if add_to and any(setup.values()):
        raise UserError("--add-to keeps that recipe's scale, bit depth and framing; leave those options out")

    from acquisition.files import find_images
    from inspection import teach as teaching
    from inspection.cli.taught import describe_teaching
    from inspection.recipe import Setup, load_recipe

    base = load_recipe(add_to) if add_to else None
    with progress_bar("Teaching") as progress:
        taught = teaching.teach(find_images([good_dir]), out, Setup.model_validate(setup), base=base, progress=progress)
    print(describe_teaching(taught))
