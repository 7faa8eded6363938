"""`slatecheck grade`."""

from pathlib import Path
from typing import Annotated

import typer

from inspection.errors import UserError


def grade(
    recipe: Annotated[Path, typer.Argument(help="The recipe's folder.")],
    paths: Annotated[list[Path], typer.Argument(help="Image files, or folders of them to any depth.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each image.")] = False,
    overlays: Annotated[Path | None, typer.Option(metavar="DIR", help="Write pictures with defects outlined.")] = None,
    bits: Annotated[
        int | None, typer.Option(min=8, max=16, help="Bits used in 16-bit files, if not as taught.")
    ] = None,
) -> None:
    """Pass or fail images of slates. The exit status is 1 if any could not be inspected."""
    from acquisition.files import find_images
    from inspection.batch import grade_files
    from inspection.cli.graded import print_json, print_table
    from inspection.recipe import load_recipe

    loaded, files = load_recipe(recipe), find_images(paths)
    if not files:
        raise UserError(f"there are no images in {', '.join(map(str, paths))}")
    results = grade_files(files, loaded, bits, overlays)
    verdicts = print_json(results) if as_json else print_table(results, len(files))
    if verdicts["uninspected"]:
        raise typer.Exit(1)
