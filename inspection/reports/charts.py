"""The look that all the reports' charts share."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inspection.reports.page import data_address

Arguments = ParamSpec("Arguments")

# Blue and vermilion stay apart for colour-blind readers and in grey print.
BLUE, RED, GREY, INK = "#2f6690", "#c8451b", "#8a939b", "#1d252c"
PAGE_IN, HALF_PAGE_IN = 8.6, 4.2

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # A dollar sign in a lot's or a kind's name is a dollar sign.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e9ec",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "svg.hashsalt": "slatecheck",
}


def chart(
    width_in: float, height_in: float
) -> Callable[[Callable[Concatenate[Axes, Arguments], None]], Callable[Arguments, str]]:
    """Turn a function that draws on axes into one that returns an SVG, as an address for `<img src>`."""

    def decorate(draw: Callable[Concatenate[Axes, Arguments], None]) -> Callable[Arguments, str]:
        @wraps(draw)
        def render(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> str:
            svg = io.BytesIO()
            with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
                # A name in a script that the font lacks is still right in the table beside the chart.
                warnings.filterwarnings("ignore", "Glyph .* missing")
                figure = Figure((width_in, height_in), layout="constrained")
                draw(figure.add_subplot(), *arguments, **keywords)
                figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
            return data_address(svg.getvalue(), "image/svg+xml")

        return render

    return decorate


def legend_above(axes: Axes) -> None:
    """Put the legend in one row over the axes, where it hides no data."""
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.2, borderpad=0, handlelength=1.5)
