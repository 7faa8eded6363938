"""`slatecheck report production`: what the line made."""

import json
from pathlib import Path
from typing import Annotated

import typer

from inspection.cli import record_options as options
from inspection.errors import UserError


def report_production(
    data: Annotated[Path | None, typer.Option(help="A station's data folder. It may be running.")] = None,
    plant: Annotated[
        str | None, typer.Option(metavar="URL", help="Or the plant's postgresql://USER@HOST/NAME.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The HTML file to write.")] = None,
    csv: Annotated[Path | None, typer.Option(help="A CSV file to write, with a row a slate.")] = None,
    start: options.Start = None,
    end: options.End = None,
    day: options.Day = None,
    shift: options.Shift = None,
    lot: options.Lot = None,
    station: options.Station = None,
    time_zone: Annotated[str | None, typer.Option(metavar="ZONE", help="In place of the station's own.")] = None,
    as_json: options.Json = False,
) -> None:
    """Report yield, kinds of defect, trends and downtime for a shift, a lot or a range of dates."""
    source = data or plant
    if source is None or (data and plant):
        raise UserError("give either --data DIR or --plant URL")
    if out and out.suffix.lower() == ".csv" and not csv:
        out, csv = None, out
    if not (out or csv):
        raise UserError("give --out FILE.html, --csv FILE.csv or both")
    from inspection.reports.choosing import Records, choose
    from inspection.reports.export import write_csv
    from inspection.reports.page import percent
    from inspection.reports.production import write_production_report
    from inspection.reports.workers import give_way

    give_way()
    records = Records(source, time_zone)
    selection = choose(records, start=start, end=end, day=day, shift=shift, lot=lot, station=station)
    summary, lines = {}, []
    if out:
        summary = write_production_report(records, selection, out)
        counts = ", ".join(f"{summary[key]:,} {key}" for key in ("seen", "passed", "failed", "uninspected"))
        lines += [f"{counts}; yield {percent(summary['yield'])}", f"Wrote {out}"]
    if csv:
        summary["csv_rows"] = write_csv(records, selection, csv)
        lines.append(f"Wrote {summary['csv_rows']:,} rows to {csv}")
    print(json.dumps(summary) if as_json else "\n".join(lines))
