"""What jobs run in their own processes. Each imports what it needs there, so that the station never loads it."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from grading.limits import Limits
from inspection.records.selection import Selection
from inspection.reports.workers import Progress

if TYPE_CHECKING:
    from inspection.reports.replay import Preview


def report(kind: str, data: Path, selection: Selection, out: Path, progress: Progress) -> None:
    """Write the "production" report, the "accuracy" report or the "csv". Raises UserError."""
    if kind == "production":
        from inspection.reports.production import write_production_report

        write_production_report(data, selection, out)
    elif kind == "accuracy":
        from inspection.reports.accuracy import write_station_accuracy

        write_station_accuracy(data, selection, out, progress=progress)
    else:
        from inspection.reports.export import write_csv

        write_csv(data, selection, out)


def preview(data: Path, recipe: Path, last: int, limits: Limits, progress: Progress) -> "Preview":
    """Which recent verdicts other limits would change. Raises UserError."""
    from inspection.reports.replay import what_would_change

    return what_would_change(data, recipe, last, limits, progress)


def learn_kinds(data: Path, recipe: Path, progress: Progress) -> tuple[Mapping[str, np.ndarray], str]:
    """The kind classifier's arrays, and a note on how good it is. Raises UserError."""
    from inspection.recipe import load_recipe
    from inspection.reports.kind_training import train_from_station

    training = train_from_station(data, load_recipe(recipe), progress)
    right = f"{training.right.count} of {training.right.total} right when held out"
    return training.arrays, f"learnt {len(training.examples)} kinds; {right}"
