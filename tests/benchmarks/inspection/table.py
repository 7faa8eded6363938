"""What the parts of the benchmark share."""

import numpy as np

from grading.references import summarise
from inspection.inspector import examine_with

GROUPS = ("spots", "pairs", "lines", "texture", "colour", "CTex")


def row(*cells):
    return "| " + " | ".join(map(str, cells)) + " |"


def show(*cells):
    print(row(*cells), flush=True)


def header(*cells):
    return ["", row(*cells), "|" + "---|" * len(cells)]


def with_limit(rate):
    """A rate with its exact one-sided 95 % upper limit."""
    return f"{rate.count} of {rate.total} (under {rate.upper():.2%})"


def group_scores(image, recipe):
    """The best score of each of GROUPS."""
    evidence, references = examine_with(image, recipe).evidence, recipe.learnt.references
    scores = references.score(references.excess(summarise(evidence.strips))).max(axis=0)
    groups = np.array([channel.search.group for channel in evidence.channels])
    return np.array([scores[groups == group].max(initial=0) for group in GROUPS])
