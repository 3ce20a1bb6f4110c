"""Drawing that many figures share: lettered panels, log axes, marked series, legends out of the way.

matplotlib is imported lazily, so that a module of figures is quick to load when only their names are wanted.
"""

from math import ceil, floor, log10
from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib import rcParams
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import NullLocator

from buffetlab.plots.style import Look

# In inches at the default font size, like the heights that `panels` takes.
WIDEST_PANEL = 3.6
LARGEST_EXPONENT = 305
FAR_EXPONENTS = (1, 3, 10, 30, 100, 300)
MARKERS = "os^Dv<"
DASHES = ("-", "--", "-.", ":", "-", "--")
# Grey is kept for the band of tolerance.
PALE = "#a9bfd9"
SHADE: dict[str, Any] = {"color": "0.91", "linewidth": 0, "zorder": 0}


def font_scale() -> float:
    """The font size over the default one. A size given in points or inches should be multiplied by it."""
    return float(rcParams["font.size"]) / Look.font_size


def page_width() -> float:
    """The room across the page, in inches at the default font size."""
    return float(rcParams["figure.figsize"][0]) / font_scale()


def panels(columns: int, rows: int = 1, height: float = 2.5, **sharing: Any) -> tuple[Figure, list[Axes]]:
    """A page wide, or narrower if there are too few columns to fill one. `height` is that of the whole."""
    figure = Figure(figsize=(min(page_width(), WIDEST_PANEL * columns) * font_scale(), height * font_scale()))
    return figure, list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)


def title(axes: Axes, text: str) -> None:
    """Headed (a), (b), … in the order that the panels were made, unless it is alone."""
    every = axes.figure.axes
    letter = f"({ascii_lowercase[every.index(axes)]}) " if len(every) > 1 else ""
    # A fixed height spares matplotlib a search for one at every draw.
    axes.set_title(letter + text, loc="left", y=1.0)


def series(index: int, **changes: Any) -> dict[str, Any]:
    """A colour, dash and marker that differ from their neighbours' in all three."""
    index %= len(MARKERS)
    return {"color": f"C{index}", "linestyle": DASHES[index], "marker": MARKERS[index]} | changes


def guide(**changes: Any) -> dict[str, Any]:
    """The style of a line that is there to compare against."""
    return {"color": "0.35", "linewidth": 0.7, "linestyle": "-", "zorder": 1} | changes


def log_axis(axes: Axes, which: str, most: int = 5, spanning: tuple[float, float] | None = None) -> bool:
    """A log scale over the data, or over `spanning`, with a few ticks. Call it last, as it fixes the limits.

    Past 40 decades the scale is doubly logarithmic, or all small values would fall on one spot.
    Returns whether it is.
    """
    axis = getattr(axes, f"{which}axis")
    low, high = spanning or (axis.get_minpos(), axis.get_data_interval()[1])
    bottom, top = (log10(low), log10(high)) if low <= high else (-1.0, 0.0)
    doubly = bottom > 0 and top - bottom > 40
    margin = max(0.05 * (top - bottom), (1.1 - (top - bottom)) / 2)
    bottom, top = (0.85 * bottom, top + 5) if doubly else (bottom - margin, top + margin)
    # The limits come first: those that matplotlib would choose can overflow.
    axes.set(**{f"{which}lim": (10.0**bottom, 10.0 ** min(top, LARGEST_EXPONENT))})
    set_scale = getattr(axes, f"set_{which}scale")
    if doubly:
        set_scale("function", functions=(_log_log, lambda y: 10 ** np.minimum(10.0**y, LARGEST_EXPONENT)))
        ticks = {10.0**k: f"$10^{{{k}}}$" for k in FAR_EXPONENTS}
    else:
        set_scale("log")
        ticks = _log_ticks(bottom, top, most)
    ticks = {value: label for value, label in ticks.items() if bottom <= log10(value) <= top}
    axis.set_ticks(list(ticks), list(ticks.values()))
    axis.set_minor_locator(NullLocator())
    return doubly


def _log_log(values: NDArray[Any]) -> NDArray[Any]:
    return np.log10(np.log10(np.maximum(values, 1.001)))


def _log_ticks(bottom: float, top: float, most: int) -> dict[float, str]:
    if bottom > -4 and ((top - bottom < 2.5 and top < 2) or (top - bottom < 1.5 and top < 4)):
        return {m * 10.0**k: f"{m * 10.0**k:g}" for k in range(-4, 4) for m in (1, 2, 5)}
    step = next(step for step in (1, 2, 3, 5, 10, 20, 50, 100, 200) if (top - bottom) / step <= most)
    exponents = range(ceil(bottom / step) * step, floor(min(top, LARGEST_EXPONENT)) + 1, step)
    return {10.0**k: f"$10^{{{k}}}$" for k in exponents}


def shared_legend(figure: Figure, columns: int = 6) -> None:
    """One legend under the figure, with each label once, in as many of the columns as fit."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    room = figure.get_figwidth() * figure.dpi
    for count in range(min(columns, len(entries)), 0, -1):
        # The fewest columns for as many rows, so that the last row is as full as it can be.
        if count == ceil(len(entries) / ceil(len(entries) / count)):
            legend = figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=count)
            if count == 1 or legend.get_window_extent().width <= room:
                return
            legend.remove()


def bars(axes: Axes, edges: NDArray[Any], density: NDArray[Any], label: str | None = None) -> None:
    """A filled histogram, from the density that starts at each edge."""
    axes.stairs(density[:-1], edges, fill=True, color=PALE, linewidth=0, label=label)


def normal_density(axes: Axes, reach: float = 4.0) -> None:
    x = np.linspace(-reach, reach, 81)
    axes.plot(x, np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi), "-", color="C0", label="$N(0, 1)$")
