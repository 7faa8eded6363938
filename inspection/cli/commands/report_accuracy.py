"""`slatecheck report accuracy`: verdicts against labels."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from inspection.cli import record_options as options
from inspection.cli.progress import progress_bar
from inspection.errors import UserError


def report_accuracy(
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    recipe: Annotated[Path | None, typer.Argument(help="With --data, omit it to score the recorded verdicts.")] = None,
    labels: Annotated[Path | None, typer.Argument(help="A folder with test/good and test/KIND, or a CSV file.")] = None,
    images: Annotated[Path | None, typer.Option(help="Where a CSV's paths start; by default, its own folder.")] = None,
    data: Annotated[Path | None, typer.Option(help="A station's data folder, to use its operators' labels.")] = None,
    start: options.Start = None,
    end: options.End = None,
    day: options.Day = None,
    shift: options.Shift = None,
    lot: options.Lot = None,
    station: options.Station = None,
    workers: options.WorkerCount = None,
    as_json: options.Json = False,
) -> None:
    """Score a recipe against labels: misses, false rejects, their confidence limits, and a picture of each."""
    from inspection.reports.workers import Workers, give_way

    give_way()
    from inspection.recipe import load_recipe
    from inspection.records.database import DATABASE_FILE
    from inspection.reports.accuracy import write_accuracy_report, write_station_accuracy
    from inspection.reports.choosing import Records, choose

    if labels and not data and (labels / DATABASE_FILE).is_file():
        data, labels = labels, None
    chosen = {"start": start, "end": end, "day": day, "shift": shift, "lot": lot, "station": station}
    with progress_bar("Inspecting") as progress:
        if data and not labels:
            summary = write_station_accuracy(
                data, choose(Records(data), **chosen), out, recipe, progress, Workers(workers)
            )
        elif data or not (recipe and labels):
            raise UserError("give RECIPE and LABELS, or --data DIR for a station's own labels")
        elif any(value is not None for value in chosen.values()):
            raise UserError("only a station's labels (--data) can be narrowed by time, lot or station")
        else:
            tried = load_recipe(recipe)
            summary = write_accuracy_report(
                tried, labels, out, images=images, workers=Workers(workers), progress=progress
            )
    print(json.dumps(summary) if as_json else _in_words(summary, out))


def _in_words(summary: dict[str, Any], out: Path) -> str:
    from inspection.reports.page import percent

    lines = [f"Left out {name}: it is one of the recipe's references" for name in summary["references_left_out"]]
    if summary["copies"]:
        lines.append(f"{len(summary['copies']):,} images have a copy among the rest; copies count once in the limits")
    for label, errors, rate in (("defective", "missed", "miss_rate"), ("good", "false_rejects", "false_reject_rate")):
        inspected = summary[label] - summary[f"uninspected_{label}"]
        line = f"{errors.replace('_', ' ').capitalize()}: {summary[errors]:,} of {inspected:,} {label}"
        if summary.get(rate) is not None:
            line += f" (true rate at most {percent(summary[f'{rate}_upper'])}, with 95 % confidence)"
        lines.append(line)
    lines.append(f"Uninspected: {summary['uninspected']:,}")
    if summary["auroc"] is not None:
        lines.append(f"AUROC: {summary['auroc']:.4f}")
    if "line_miss_rate" in summary:
        lines.append("People chose most of these slates; the report estimates the line's own rates apart.")
    return "\n".join([*lines, f"Wrote {out}"])
