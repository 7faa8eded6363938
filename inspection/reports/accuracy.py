"""The accuracy report: verdicts scored against labels."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import tzinfo
from pathlib import Path
from typing import Any

from grading.accuracy import auroc, trials_to_prove
from grading.kinds import kind_names
from inspection.errors import UserError
from inspection.recipe import Recipe, load_recipe
from inspection.records.revisions import revision_folder
from inspection.records.selection import Selection
from inspection.reports import accuracy_charts, accuracy_figures
from inspection.reports.accuracy_figures import Detection, Tally
from inspection.reports.choosing import Records, any_simulated, in_words
from inspection.reports.labelled import Labelled, read_labelled
from inspection.reports.line_rates import LineRates
from inspection.reports.page import check_destination, write_page
from inspection.reports.production_figures import as_inspected
from inspection.reports.regrading import RecipeRef
from inspection.reports.scoring import Scored, score
from inspection.reports.station_labels import labelled_slates
from inspection.reports.workers import HERE, Progress, Workers

MOST_PICTURED = 2000
"""Wrong verdicts with pictures, which is a page of about 60 MB. Any more are listed without."""


def write_accuracy_report(
    recipe: Recipe,
    labels: Path,
    out: Path,
    *,
    images: Path | None = None,
    workers: Workers = HERE,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Score a recipe against a labelled folder or a label file. Returns the main figures. Raises UserError."""
    check_destination(out, ".html", ".htm")
    scored = _score_all(read_labelled(labels, images), recipe, workers, progress)
    return _write(scored, recipe, out, source=str(labels))


def write_station_accuracy(
    data: Path,
    selection: Selection,
    out: Path,
    recipe: Path | None = None,
    progress: Progress | None = None,
    workers: Workers = HERE,
) -> dict[str, Any]:
    """Score a station's recorded verdicts, or a recipe on its archive, against operators' labels. Raises UserError."""
    check_destination(out, ".html", ".htm")
    records = Records.of(data)
    with records.snapshot() as connection:
        zone = records.shifts(connection, selection.station).zone
        slates = list(labelled_slates(connection, data, selection))
        line = LineRates.of(slates, as_inspected(connection, replace(selection, challenge=False)))
        recorded = [slate.recorded for slate in slates if slate.recorded]
        simulated = any_simulated(connection, sorted({one.station for one in recorded}))
    if not slates:
        raise UserError(f"no slate has a label ({in_words(selection, zone)}); review some on the display first")
    tried = load_recipe(recipe) if recipe else None
    scored = _score_all(slates, tried, workers, progress)
    revisions = list(dict.fromkeys(one.revision for one in reversed(recorded) if one.revision))
    return _write(
        scored,
        tried or (load_recipe(revision_folder(data, revisions[0])) if revisions else None),
        out,
        source=f"operators' labels and challenge runs ({in_words(selection, zone)})",
        zone=zone,
        line=line,
        revisions=() if tried else revisions,
        simulated=simulated,
    )


def _score_all(
    slates: Sequence[Labelled], recipe: Recipe | None, workers: Workers, progress: Progress | None
) -> list[Scored]:
    work = functools.partial(score, RecipeRef.to(recipe) if recipe else None)
    scored, pictured = [], 0
    for one in workers.for_only(len(slates)).map(work, slates):
        pictured += bool(one.views)
        scored.append(one if pictured <= MOST_PICTURED else replace(one, views=()))
        if progress:
            progress(len(scored), len(slates))
    return scored


def _write(
    everything: Sequence[Scored],
    recipe: Recipe | None,
    out: Path,
    *,
    source: str,
    zone: tzinfo | None = None,
    line: LineRates | None = None,
    revisions: Sequence[str] = (),
    simulated: bool = False,
) -> dict[str, Any]:
    """`revisions` are those that made the verdicts, newest first, where these are the recorded ones."""
    taught = recipe.reference_digests if recipe else frozenset()
    references = [one.slate.name for one in everything if one.digest in taught]
    scored = [one for one in everything if one.digest not in taught]
    if not scored:
        raise UserError("every labelled image is one of the recipe's references; label slates that it was not taught")
    figures = _figures(scored, recipe)
    digests = Counter(one.digest for one in scored if one.digest)
    copies = [one.slate.name for one in scored if digests[one.digest] > 1]
    write_page(
        "accuracy.html",
        out,
        zone,
        **figures,
        source=source,
        recipe=recipe,
        revisions=revisions,
        simulated=simulated,
        line=line,
        references=references,
        copies=copies,
        mask_problems=[one.mask_problem for one in scored if one.mask_problem],
        uninspected=[one for one in scored if not one.inspected],
        misses=[one for one in scored if one.wrong and one.slate.defective],
        false_rejects=[one for one in scored if one.wrong and not one.slate.defective],
        trials_to_prove=trials_to_prove,
    )
    return _summary(figures, line) | {"references_left_out": references, "copies": copies}


def _figures(scored: Sequence[Scored], recipe: Recipe | None) -> dict[str, Any]:
    good, bad = (accuracy_figures.scores(scored, defective=side) for side in (False, True))
    defective = [one for one in scored if one.slate.defective and one.inspected]
    kinds = recipe.kinds if recipe else None
    learnt, trained_on = (kind_names(kinds), set(kinds.get("digests", ()))) if kinds else ((), set())
    return {
        "tally": Tally.of(scored),
        # A copy of an image is no new trial, so the confidence limits rest on one of each.
        "sample": Tally.of(list({(one.digest or id(one), one.slate.defective): one for one in scored}.values())),
        "auroc": auroc(good, bad),
        "roc": accuracy_charts.roc_curve(good, bad) if good.size and bad.size else None,
        "histograms": accuracy_charts.score_histograms(good, bad) if good.size or bad.size else None,
        "costs": accuracy_figures.sensitivity_costs(scored),
        "overall": Detection.of(defective),
        "by_kind": accuracy_figures.by_kind(defective),
        "by_size": accuracy_figures.by_size(defective, recipe.setup.mm_per_pixel if recipe else None),
        "naming": accuracy_figures.naming(defective, learnt, trained_on),
    }


def _summary(figures: dict[str, Any], line: LineRates | None) -> dict[str, Any]:
    tally, overall, naming = figures["tally"], figures["overall"], figures["naming"]
    summary = {
        "good": tally.false_rejects.total + tally.uninspected_good,
        "defective": tally.misses.total + tally.uninspected_defective,
        "missed": tally.misses.count,
        "false_rejects": tally.false_rejects.count,
        "uninspected": tally.uninspected,
        "uninspected_good": tally.uninspected_good,
        "uninspected_defective": tally.uninspected_defective,
        "auroc": figures["auroc"],
        "kappa": tally.kappa,
        "outline_precision": overall.precision,
        "outline_recall": overall.recall,
        "kind_accuracy": naming.right.value if naming else None,
        "kinds_right": naming.right.count if naming else 0,
        "kinds_judged": naming.right.total if naming else 0,
        "by_kind": {
            kind: {"slates": row.found.total, "found": row.found.count} for kind, row in figures["by_kind"].items()
        },
    }
    if line is None:
        sample = figures["sample"]
        for name, rate in (("miss_rate", sample.misses), ("false_reject_rate", sample.false_rejects)):
            summary |= {name: rate.value, f"{name}_upper": rate.upper()}
        return summary
    for name, estimate in (("line_miss_rate", line.miss_rate), ("line_false_reject_rate", line.false_reject_rate)):
        summary[name] = asdict(estimate) if estimate else None
    return summary | {
        "random_passes": {"reviewed": line.escapes.total, "defective": line.escapes.count},
        "challenge": {"inspected": line.challenge.total, "missed": line.challenge.count},
    }
