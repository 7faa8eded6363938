"""The accuracy report's charts."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from grading.accuracy import count_over, roc
from inspection.reports.charts import BLUE, GREY, HALF_PAGE_IN, INK, RED, chart, legend_above

LOWEST_SCORE, HIGHEST_SCORE = 0.05, 1000.0
"""Scores beyond these go in the histogram's end bars."""


@chart(HALF_PAGE_IN, 3.3)
def roc_curve(axes: Axes, good: np.ndarray, defective: np.ndarray) -> None:
    """What each threshold on the score would find and reject."""
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.plot(*roc(good, defective), color=BLUE, linewidth=1.8, label="Every threshold")
    in_force = [count_over(scores, [1]) / scores.size for scores in (good, defective)]
    axes.plot(*in_force, "o", color=RED, label="The one in force")
    axes.set(xlabel="Good slates rejected", ylabel="Defective slates found", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    legend_above(axes)


@chart(HALF_PAGE_IN, 3.3)
def score_histograms(axes: Axes, good: np.ndarray, defective: np.ndarray) -> None:
    """The scores of good and of defective slates, on a logarithmic axis."""
    good, defective = (np.clip(scores, LOWEST_SCORE, HIGHEST_SCORE) for scores in (good, defective))
    logs = np.log(np.concatenate([good, defective, [0.5, 2]]))
    step = np.ptp(logs) / 36
    # One edge is just over 1, so that no bar mixes passes with fails.
    edges = np.exp(step * np.arange(logs.min() // step - 1, logs.max() // step + 2)) * (1 + 1e-12)
    for scores, colour, label in ((good, BLUE, "Good"), (defective, RED, "Defective")):
        axes.stairs(np.histogram(scores, edges)[0], edges, fill=True, color=colour, alpha=0.7, label=label)
    axes.axvline(1, color=INK, linestyle="--", linewidth=1, label="Threshold")
    axes.set(xscale="log", xlabel="Score", ylabel="Slates")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if np.ptp(logs) < 6 else (1,)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend_above(axes)
