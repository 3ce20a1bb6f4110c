"""Which figures and papers a study's report has, and the writing of those figures.

All the names are known before anything is simulated. A figure's numbers go to a file, and it is drawn from
that alone.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from types import LazyImportType

import pandas as pd
lazy from matplotlib.figure import Figure

from buffetlab.base.errors import InputError, blamed_on
from buffetlab.engine.claims.claim import Claim, Samples
from buffetlab.engine.judging import Tables
from buffetlab.engine.measuring import Measurements, samples, tried
from buffetlab.engine.scenario import Scenario
from buffetlab.plots.panels import panels
from buffetlab.plots.style import Look, LookKeywords, save, styled
from buffetlab.report.declarations import Paper, Plot, StudyResults, Tags
from buffetlab.report.default_figure import default_plot
from buffetlab.report.folder import read_table, write_table

PAGES = tuple(f"results/{name}" for name in ("report.html", "verdicts.md", "verdicts.tex", "captions.tex"))
# Leaves room for a number and a suffix in a file name.
LONGEST_NAME = 80


type Declarations = Sequence[Plot | Paper]


@dataclass(frozen=True)
class Contents:
    """File names are relative to the out folder."""

    plots: Mapping[str, Plot]
    papers: Mapping[str, Paper] = field(default_factory=dict)
    look: Look = field(default_factory=Look)
    strict: bool = False
    bundled: Collection[str] = ()
    """The claims that come with buffetlab."""
    tags: Tags = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        scenarios: Sequence[Scenario],
        own: Declarations,
        bundled: Collection[Claim] = (),
        for_bundled: Declarations = (),
    ) -> Contents:
        """A user's claim may have the name of a bundled one, and must not get its figures."""
        claimed = _tried(scenarios)
        ours = {claim.name for claim in claimed if claim in bundled}
        cases = {claim.name: where for claim, where in claimed.items()}
        plots: dict[str, Plot] = {}
        for found, offered in ((for_bundled, ours), (own, cases.keys())):
            for plot in (each for each in dict.fromkeys(found) if isinstance(each, Plot)):
                claims = [name for name in plot.claims if name in offered]
                if _is_wanted(plot, [s for name in claims for s in cases[name]]):
                    if plot.name.lower() in map(str.lower, plots):
                        raise InputError(f"two figures are named '{plot.name}'")
                    plots[plot.name] = replace(plot, claims=claims)
        covered = {name for plot in plots.values() for name in plot.claims}
        for claim in (claim for claim in claimed if claim.name not in covered):
            name = free_name(claim.name, plots)
            plots[name] = default_plot(name, claim)
        papers = {paper.key: paper for paper in (*for_bundled, *own) if isinstance(paper, Paper)}
        return cls(plots, papers, bundled=ours)

    def looking(self, look: LookKeywords) -> Contents:
        return replace(self, look=Look(**look))

    @property
    def names(self) -> list[str]:
        return list(self.plots)

    @property
    def data_files(self) -> list[str]:
        return [data_file(name) for name in self.plots]

    def figure_files(self, chosen: Iterable[str] | None = None) -> list[str]:
        chosen = self.plots if chosen is None else chosen
        return [f"figures/{name}.{suffix}" for name in chosen for suffix in self.look.formats]


def data_file(name: str) -> str:
    return f"results/figure-data/{name}.csv"


def declared_in(modules: Iterable[str], lazy_too: bool = True) -> list[Plot | Paper]:
    """Those at the top of the modules, by themselves or in a list."""
    found: list[Plot | Paper] = []
    for module in modules:
        # A notebook keeps what it has shown under names such as _3.
        for value in [value for key, value in vars(import_module(module)).items() if key[0] != "_"]:
            if lazy_too and isinstance(value, LazyImportType):
                # One that fails is no error until the user's own code needs it.
                with suppress(ImportError):
                    value = value.resolve()
            listed = value if isinstance(value, list | tuple) else [value]
            found += [each for each in listed if isinstance(each, Plot | Paper)]
    return found


def free_name(text: str, taken: Iterable[str]) -> str:
    """A name for a file or a link. Some file systems ignore case."""
    stem = re.sub(r"[^A-Za-z0-9._-]+", "-", text)[:LONGEST_NAME].strip("._-") or "claim"
    used, name, number = set(map(str.lower, taken)), stem, 1
    while name.lower() in used:
        number += 1
        name = f"{stem}-{number}"
    return name


def _tried(scenarios: Sequence[Scenario]) -> dict[Claim, list[Samples]]:
    found: dict[Claim, list[Samples]] = {}
    for scenario in scenarios:
        for s in (samples(scenario, case) for case in scenario.cases):
            for claim in tried(scenario, s):
                found.setdefault(claim, []).append(s)
    return found


def _is_wanted(plot: Plot, cases: list[Samples]) -> bool:
    with blamed_on(f"the figure '{plot.name}' failed"):
        return any(plot.when is None or plot.when(s) for s in cases)


# From a study to each figure's numbers, and from those numbers alone to its files.


def write_figure_data(
    contents: Contents, tables: Tables, measurements: Sequence[Measurements], out: Path
) -> None:
    """Writes `contents.data_files`."""
    results = StudyResults(tables, measurements, contents.tags)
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
