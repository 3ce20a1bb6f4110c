"""From a study to each figure's numbers, and from those numbers alone to its files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
lazy from matplotlib.figure import Figure

from buffetlab.base.errors import InputError
from buffetlab.plots.panels import panels
from buffetlab.plots.style import save, styled
from buffetlab.report.contents import Contents, data_file
from buffetlab.report.declarations import Plot
from buffetlab.report.study_results import StudyResults
from buffetlab.study.measuring import Measurements
from buffetlab.study.process import blamed_on
from buffetlab.study.tables import Tables, read_table, write_table


def write_figure_data(
    contents: Contents, tables: Tables, measurements: Sequence[Measurements], out: Path
) -> None:
    """Writes `contents.data_files`."""
    results = StudyResults(tables, measurements)
    for name, plot in contents.plots.items():
        with blamed_on(f"the data of the figure '{name}' failed"):
            data = plot.data(results)
            if not isinstance(data, pd.DataFrame | None):
                raise InputError(f"it must be a DataFrame, not {data!r:.60}")
        write_table(
            pd.DataFrame(columns=["scenario"]) if data is None or data.empty else data, out / data_file(name)
        )


def draw_figures(contents: Contents, out: Path, names: Iterable[str] | None = None) -> None:
    """Writes `contents.figure_files(names)`, from the figures' data files alone."""
    with styled(contents.look):
        for name in contents.plots if names is None else names:
            figure = drawn(contents.plots[name], read_data(out, name))
            with blamed_on(f"the figure '{name}' failed"):
                save(figure, out / "figures", name, contents.look.formats)


def read_data(out: Path, name: str) -> pd.DataFrame:
    if not (path := out / data_file(name)).is_file():
        raise InputError(f"there is no {path} to draw from; run the study first")
    return read_table(path)


def drawn(plot: Plot, data: pd.DataFrame) -> Figure:
    """Call it inside `styled`."""
    if data.empty:
        figure, (axes,) = panels(1, height=0.6)
        axes.text(0.5, 0.5, "No scenario of this study has what this figure shows.", ha="center", va="center")
        axes.set_axis_off()
        return figure
    with blamed_on(f"the figure '{plot.name}' failed"):
        figure = plot.draw(data)
        if not isinstance(figure, Figure):
            raise InputError(f"its `draw` must return a matplotlib Figure, not {figure!r:.60}")
    return figure
