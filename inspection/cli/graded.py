"""Printing `grade`'s results, for programs and for people."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from grading.verdict import Defect, Inspection, Verdict
from inspection.cli.progress import progress_bar

Results = Iterable[tuple[Path, Inspection]]

_LISTED = 3


def print_json(results: Results) -> Counter[str]:
    """A line an image. Returns how many had each verdict."""
    verdicts: Counter[str] = Counter()
    for path, inspection in results:
        print(json.dumps({"file": str(path), **asdict(inspection)}, allow_nan=False), flush=True)
        verdicts[inspection.verdict] += 1
    return verdicts


def print_table(results: Results, total: int) -> Counter[str]:
    """A row an image as it is graded, then the totals. Returns how many had each verdict."""
    verdicts: Counter[str] = Counter()
    print(f"{'verdict':<12}{'score':>6}{'ms':>6}  file and findings")
    with progress_bar("Grading") as progress:
        for done, (path, inspection) in enumerate(results, 1):
            score = "" if inspection.score is None else f"{inspection.score:.2f}"
            verdict = inspection.verdict if inspection.verdict is Verdict.PASS else inspection.verdict.upper()
            name = "".join(letter if letter.isprintable() else "?" for letter in str(path))
            print(f"{verdict:<12}{score:>6}{inspection.ms:>6.0f}  {name}  {_findings(inspection)}".rstrip())
            verdicts[inspection.verdict] += 1
            progress(done, total)
    tally = f"{verdicts['pass']} passed, {verdicts['fail']} failed, {verdicts['uninspected']} uninspected"
    print(f"{total} {'image' if total == 1 else 'images'}: {tally}")
    return verdicts


def _findings(inspection: Inspection) -> str:
    more = len(inspection.defects) - _LISTED
    listed = [_words(defect) for defect in inspection.defects[:_LISTED]] + [f"{more} more"] * (more > 0)
    return inspection.cause or "; ".join(listed)


def _words(defect: Defect) -> str:
    if defect.kind in ("size", "shade"):
        return f"wrong {defect.kind}"
    kind = f"{defect.kind} ({defect.plant_kind})" if defect.plant_kind else defect.kind
    size = f"{defect.width} x {defect.height} px" if defect.area_mm2 is None else f"{defect.area_mm2:.1f} mm2"
    return f"{kind}, {size} at {defect.x},{defect.y}"
