"""`slatecheck replay`: inspect recorded slates again."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from inspection.cli import record_options as options
from inspection.cli.progress import progress_bar
from inspection.errors import UserError

if TYPE_CHECKING:
    from inspection.reports.replay_batches import Change
    from inspection.reports.replay_plans import Plan


def replay(
    data: Annotated[Path, typer.Option(help="A station's data folder, which may be running, or a folder of images.")],
    recipe: Annotated[
        Path | None, typer.Option(help="The recipe to try; by default, each slate's recorded one.")
    ] = None,
    limits: Annotated[Path | None, typer.Option(help="A limits.toml to try in place of the recipe's own.")] = None,
    baseline: Annotated[Path | None, typer.Option(help="For a folder of images: the recipe to compare with.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write the changes, with pictures, to this HTML file.")] = None,
    start: options.Start = None,
    end: options.End = None,
    day: options.Day = None,
    shift: options.Shift = None,
    lot: options.Lot = None,
    station: options.Station = None,
    verdict: Annotated[Literal["pass", "fail", "uninspected"] | None, typer.Option(help="As the PLC was told.")] = None,
    workers: options.WorkerCount = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    state: Annotated[
        Path | None, typer.Option(help="The folder for progress; by default, ~/.cache/slatecheck.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Inspect recorded slates again, and say which verdicts change. Run it again to resume after an interruption."""
    from inspection.reports.workers import Workers, give_way

    give_way()
    from inspection.reports import replay as replaying
    from inspection.reports.page import check_destination
    from inspection.reports.replay_journal import default_folder

    if out:
        check_destination(out, ".html", ".htm")
    chosen = {
        "start": start,
        "end": end,
        "day": day,
        "shift": shift,
        "lot": lot,
        "station": station,
        "verdict": verdict,
    }
    plan = _plan(data, recipe, limits, baseline, chosen)
    show = _print_json if as_json else _print_change
    try:
        with progress_bar("Replaying") as progress:
            totals = replaying.replay(plan, show, Workers(workers, scheduler), state or default_folder(), progress, out)
    except KeyboardInterrupt:
        typer.echo("Interrupted. Run the same command again to resume.", err=True)
        raise
    print(json.dumps(totals.summary()) if as_json else _in_words(totals.summary(), plan.comparison, out))


def _plan(
    data: Path, recipe: Path | None, limits: Path | None, baseline: Path | None, chosen: dict[str, Any]
) -> "Plan":
    from grading.limits import Limits
    from inspection.recipe import load_recipe
    from inspection.records.database import DATABASE_FILE
    from inspection.reports.choosing import Records, choose
    from inspection.reports.replay_plans import plan_folder, plan_station
    from inspection.toml_files import read_toml

    if not data.is_dir():
        raise UserError(f"{data}: is not a folder; give a station's data folder, or a folder of images")
    tried = load_recipe(recipe) if recipe else None
    other_limits = read_toml(limits, Limits) if limits else None
    if (data / DATABASE_FILE).exists():
        if baseline:
            raise UserError("--baseline is for a folder of images; a station's slates are compared with their records")
        return plan_station(data, choose(Records(data), **chosen), tried, other_limits)
    if tried is None:
        raise UserError(
            f"{data}: has no {DATABASE_FILE}; give a station's data folder, or --recipe for a folder of images"
        )
    if any(value is not None for value in chosen.values()):
        raise UserError(f"{data}: has no {DATABASE_FILE}, so it cannot be narrowed by time, lot, station or verdict")
    return plan_folder(data, tried, other_limits, load_recipe(baseline) if baseline else None)


def _print_json(change: "Change") -> None:
    was, now = ({"verdict": one.verdict, "score": one.score, "cause": one.cause} for one in (change.was, change.after))
    print(json.dumps({"slate_number": change.slate_number, "file": str(change.path), "before": was, "after": now}))


def _print_change(change: "Change") -> None:
    from inspection.reports.page import score

    was, now = (f"{one.verdict} ({one.cause or score(one.score)})" for one in (change.was, change.after))
    print(f"{change.name}: {was} -> {now}")


def _in_words(summary: dict[str, Any], comparison: str, out: Path | None) -> str:
    verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in summary["verdicts"].items())
    lines = [f"Compared {comparison}.", f"Replayed {summary['replayed']:,}: {verdicts}."]
    lines.append(f"Verdicts changed: {summary['changed']:,}.")
    lines += [f"  {move}: {count:,}" for move, count in summary["changes"].items()]
    if new := summary["new_rejects"]:
        lines.append(
            f"Only {new['replayed']:,} of the {new['passes']:,} passes could be replayed. "
            f"Among them all, {new['low']:,} to {new['high']:,} would now be rejected, with 95 % confidence."
        )
    remarks = {
        "different": "Same verdict, but another score or other defects",
        "no_image": "Skipped, with no stored image",
        "unreadable": "Skipped, with an image that cannot be read",
        "no_recipe": "Skipped, since the station had no recipe then",
        "resumed": "Taken from an interrupted run",
    }
    lines += [f"{words}: {summary[key]:,}." for key, words in remarks.items() if summary[key] or key == "no_image"]
    for release, count in summary["other_releases"].items():
        lines.append(f"Release {release} recorded {count:,} of these; this is {summary['release']}, which may differ.")
    if out or summary["changed"]:
        lines.append(f"Wrote {out}" if out else "Add --out FILE.html for pictures of the changes.")
    return "\n".join(lines)
