"""`slatecheck kinds`: teach a recipe the plant's own names for defects."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from inspection.cli import record_options as options
from inspection.cli.progress import progress_bar
from inspection.errors import UserError


def kinds(
    recipe: Annotated[Path, typer.Argument(help="The recipe to start from. It is not changed.")],
    out: Annotated[Path, typer.Option(help="A new folder for the new revision.")],
    labels: Annotated[Path | None, typer.Argument(help="A folder with test/KIND, or a CSV with a kind column.")] = None,
    images: Annotated[Path | None, typer.Option(help="Where a CSV's paths start; by default, its own folder.")] = None,
    data: Annotated[Path | None, typer.Option(help="A station's data folder, to use its operators' labels.")] = None,
    workers: options.WorkerCount = None,
    as_json: options.Json = False,
) -> None:
    """Learn the plant's kinds of defect from labelled slates, as a new revision. No verdict changes."""
    from inspection.reports.workers import Workers, give_way

    give_way()
    from inspection.recipe import load_recipe, revise
    from inspection.reports.kind_training import FEWEST_EXAMPLES, train_from_station, train_kinds
    from inspection.reports.labelled import read_labelled

    if out.exists():
        raise UserError(f"{out}: already exists, and a recipe is never overwritten; name a new folder")
    base = load_recipe(recipe)
    with progress_bar("Inspecting") as progress:
        if labels and not data:
            training = train_kinds(read_labelled(labels, images), base, progress, Workers(workers))
        elif data and not labels:
            training = train_from_station(data, base, progress, Workers(workers))
        else:
            raise UserError("give either LABELS, or --data DIR for a station's own labels")
    revised = revise(base, out, kinds=training.arrays)
    for name, cause in training.unusable.items():
        print(f"Not used: {name}: {cause}", file=sys.stderr)
    right = training.right
    if as_json:
        figures = {"examples": training.examples, "left_out": training.left_out, "held_out_accuracy": right.value}
        print(json.dumps({"revision": revised.revision, **figures}))
        return
    for kind, count in training.examples.items():
        print(f"{kind}: {count} examples")
    for kind, count in training.left_out.items():
        print(f"{kind}: not learnt, with {count} of the {FEWEST_EXAMPLES} examples needed")
    print(f"Named rightly when held out of training: {right.count} of {right.total}")
    print(f"Wrote revision {revised.revision} to {out}")
