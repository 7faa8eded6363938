"""The production report's charts."""

from collections.abc import Sequence
from datetime import tzinfo

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from grading.accuracy import p_chart
from inspection.reports.charts import BLUE, GREY, INK, PAGE_IN, RED, chart, legend_above
from inspection.reports.production_figures import Subgroup

LONGEST_NAME = 22


def control_limits(groups: Sequence[Subgroup]) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """Each subgroup's share of failed slates, the centre line, and its limits. NaN where none was inspected."""
    failed, inspected = np.array([(group.counts.failed, group.counts.inspected) for group in groups]).T
    shares, lower, upper = np.full((3, len(groups)), np.nan)
    used = inspected > 0
    shares[used] = failed[used] / inspected[used]
    centre, lower[used], upper[used] = p_chart(failed[used], inspected[used])
    return shares, centre, lower, upper


def _time_axis(axes: Axes, groups: Sequence[Subgroup], zone: tzinfo) -> tuple[np.ndarray, np.ndarray]:
    """Lay out the axis on the plant's clock, and return the subgroups' edges and middles along it."""
    edges = dates.date2num([groups[0].start, *(group.end for group in groups)])
    ticks = dates.AutoDateLocator(tz=zone, minticks=3, maxticks=10)
    axes.xaxis.set_major_locator(ticks)
    # By the ticks' spacing, from years down to seconds; the second list is for a tick that starts a larger unit.
    formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    starts = ["%Y", "%b %Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, zone, formats, None, starts, show_offset=False))
    axes.set_xlim(edges[0], edges[-1])
    return edges, (edges[:-1] + edges[1:]) / 2


@chart(PAGE_IN, 2.8)
def p_chart_of(axes: Axes, groups: Sequence[Subgroup], zone: tzinfo) -> None:
    """The share that failed, against its control limits."""
    shares, centre, lower, upper = control_limits(groups)
    edges, middles = _time_axis(axes, groups, zone)
    outside = (shares > upper) | (shares < lower)
    axes.plot(middles, shares, "o-", color=BLUE, markersize=3, clip_on=False, label="Failed")
    axes.axhline(centre, color=INK, linewidth=0.8, label="Mean")
    axes.stairs(upper, edges, baseline=None, color=GREY, linestyle="--", label="Control limits")
    axes.stairs(lower, edges, baseline=None, color=GREY, linestyle="--")
    axes.plot(middles[outside], shares[outside], "D", color=RED, markersize=5, clip_on=False, label="Out of control")
    axes.set_ylim(0, max(axes.get_ylim()[1], 0.01))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend_above(axes)


@chart(PAGE_IN, 1.6)
def trend(axes: Axes, groups: Sequence[Subgroup], name: str, label: str, zone: tzinfo) -> None:
    """One measurement's mean and spread."""
    means, spreads = np.array([group.trends.get(name, (np.nan, np.nan)) for group in groups]).T
    edges, middles = _time_axis(axes, groups, zone)
    axes.bar(middles, 4 * spreads, np.diff(edges), means - 2 * spreads, color="#d9e6f0")
    axes.plot(middles, means, "o-", color=BLUE, markersize=2.5)
    axes.use_sticky_edges = False
    axes.set_ylabel(label)
    axes.yaxis.set_major_locator(MaxNLocator(4))


@chart(PAGE_IN, 2.9)
def pareto(axes: Axes, kinds: Sequence[tuple[str, int]]) -> None:
    """Failed slates by kind, commonest first, with their running share."""
    counts = np.array([count for _, count in kinds])
    places = np.arange(len(kinds))
    names = [name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…" for name, _ in kinds]
    axes.bar(places, counts, 0.7, color=BLUE)
    axes.plot(places, counts.cumsum(), "o-", color=INK, markersize=3, clip_on=False)
    axes.set_xticks(places, names, rotation=25, horizontalalignment="right", rotation_mode="anchor")
    axes.set(ylabel="Failed slates", ylim=(0, counts.sum()), xlim=(-0.6, max(len(kinds), 5) - 0.4))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(axis="x", visible=False)
    shares = axes.secondary_yaxis("right", (lambda count: count / counts.sum(), lambda share: share * counts.sum()))
    shares.yaxis.set_major_formatter(PercentFormatter(1))


@chart(6.2, 2.9)
def defect_map(axes: Axes, cells: np.ndarray) -> None:
    """The slate seen from above, with the count of slates that had a defect in each cell."""
    mesh = axes.pcolormesh(cells, cmap="Blues", vmin=0, edgecolors="white", linewidth=0.4)
    axes.set_xticks([0, cells.shape[1]], ["Leading end", "Trailing end"])
    axes.set_yticks([0, cells.shape[0]], ["Left", "Right"])
    axes.set_aspect("equal")
    axes.grid(visible=False)
    axes.spines[:].set_visible(True)
    axes.figure.colorbar(mesh, label="Slates", ticks=MaxNLocator(5, integer=True), shrink=0.85)
