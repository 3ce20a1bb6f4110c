"""`verify`, which judges claims in this interpreter, and the `Result` that it returns."""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from matplotlib.figure import Figure

from buffetlab.base.errors import InputError, whole_number
from buffetlab.base.writing import write_text
from buffetlab.engine.claims.claim import Claim
from buffetlab.engine.judging import Tables, conclude, judge
from buffetlab.engine.measures import DEFAULTS, checked
from buffetlab.engine.measuring import Measurements, measure, trial
from buffetlab.engine.scenario import (
    BLOCK,
    FEWEST_REPLICATES,
    MOST_REPLICATES,
    Process,
    Scenario,
    as_claims,
    as_text,
    declared,
    sampling_of,
)
from buffetlab.numerics import Columns
from buffetlab.numerics.parallel import ordered_map
from buffetlab.numerics.seeds import Seed, root_sequence
from buffetlab.plots.style import Look, styled
from buffetlab.report import default_figure
from buffetlab.report.contents import (
    PAGES,
    Contents,
    data_file,
    declared_in,
    draw_figures,
    drawn,
    read_data,
    write_figure_data,
)
from buffetlab.report.declarations import Paper, Plot
from buffetlab.report.folder import MANIFEST, Folders, manifest
from buffetlab.study.lookup import paper_modules
lazy from buffetlab.report.pages import write_pages

# What `verify` returns, and redrawing a figure from it or from a saved folder.


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """Verdicts, evidence, figures and the report. Nothing is drawn until it is asked for.

    Parameters
    ----------
    tables, measurements, scenarios, seed
        Filled in by `verify`.
    declarations : list of Plot and Paper
        Besides those of the process's module. `including` adds to them.

    Examples
    --------
    >>> import buffetlab as bl
    >>> def uniform(n, replicates, rng):
    ...     return {"largest": rng.power(n, (replicates, len(n)))}
    >>> to_one = bl.converges_to("to-one", lambda s: s["largest"], 1)
    >>> result = bl.verify(uniform, [to_one], n=[100, 10_000], replicates=1000, rng=1)
    >>> result.figures["to-one"].savefig("to-one.pdf")
    >>> result.including(bl.Paper("extremes", "The largest of $n$ uniform variables")).save("out", width=3.4)
    >>> sorted(path.name for path in Path("out/figures").iterdir())
    ['to-one.pdf', 'to-one.png']
    """

    tables: Tables
    measurements: list[Measurements]
    scenarios: list[Scenario]
    seed: int
    declarations: Sequence[Plot | Paper] = ()

    @property
    def verdicts(self) -> pd.DataFrame:
        return self.tables.verdicts

    @property
    def evidence(self) -> pd.DataFrame:
        return self.tables.evidence

    @property
    def constants(self) -> pd.DataFrame:
        return self.tables.constants

    @property
    def figures(self) -> Mapping[str, Figure]:
        """By name. Each is drawn afresh when it is looked up."""
        return _Figures(self)

    @cached_property
    def report(self) -> str:
        """The HTML of report.html."""
        with TemporaryDirectory() as folder:
            self._write(self._contents, Path(folder))
            return (Path(folder) / PAGES[0]).read_text(encoding="utf-8")

    def including(self, *declarations: Plot | Paper) -> Result:
        """The same result with figures and papers of your own.

        Parameters
        ----------
        *declarations : Plot or Paper
        """
        for each in declarations:
            if not isinstance(each, Plot | Paper):
                raise InputError(f"{each!r:.60} is neither a Plot nor a Paper")
        return replace(self, declarations=(*self.declarations, *declarations))

    def save(self, out: str | Path, force: bool = False, **look: Any) -> None:
        """Write out/results/, with report.html, the tables and each figure's numbers, and out/figures/.

        Parameters
        ----------
        out : path
        force : bool
            Replace files that no earlier run wrote, or that have been changed since.
        **look
            `width` in inches, `font_size` in points, `formats` and `dpi`, as under a config's `figures`.
        """
        contents = replace(self._contents, look=Look(**look))
        if (folders := Folders(Path(out).expanduser())).is_checkout:
            raise InputError(f"{out} holds buffetlab's committed results; save to another folder")
        outputs = folders.outputs(force)
        tables = [f"results/{name}" for name in Tables.files()]
        outputs.check([*tables, str(MANIFEST), *PAGES, *contents.data_files, *contents.figure_files()])
        with outputs.writing() as scratch:
            self._write(contents, scratch)

    def __repr__(self) -> str:
        statements = self.verdicts[self.verdicts.role == "statement"].itertuples()
        lines = [
            f"{row.claim} in {row.scenario}: {row.verdict} ({row.mode}). {row.reason}" for row in statements
        ]
        return "\n".join([*lines, conclude(self.verdicts).line])

    @cached_property
    def _contents(self) -> Contents:
        modules = [getattr(scenario.sampling.process, "__module__", "") for scenario in self.scenarios]
        return Contents.of_scenarios(self.scenarios, filter(sys.modules.get, modules), self.declarations)

    def _write(self, contents: Contents, out: Path) -> None:
        command = "; ".join(map(_call, self.scenarios))
        write_text(out / MANIFEST, manifest(self.seed, command, {"figures": asdict(contents.look)}))
        self.tables.write(out / "results")
        write_figure_data(contents, self.tables, self.measurements, out)
        draw_figures(contents, out)
        write_pages(contents, out)

    @contextmanager
    def _data_of(self, plot: Plot) -> Iterator[Path]:
        """Through a file, so that the figure is the one that a saved folder gives."""
        with TemporaryDirectory() as folder:
            write_figure_data(Contents({plot.name: plot}), self.tables, self.measurements, Path(folder))
            yield Path(folder)


class _Figures(Mapping[str, Any]):
    def __init__(self, result: Result) -> None:
        self._result, self._plots = result, result._contents.plots

    def __getitem__(self, name: str) -> Figure:
        return redraw(self._plots[name], self._result)

    def __contains__(self, name: object) -> bool:
        return name in self._plots

    def __iter__(self) -> Iterator[str]:
        return iter(self._plots)

    def __len__(self) -> int:
        return len(self._plots)

    def __repr__(self) -> str:
        return f"<figures {', '.join(self._plots)}>"


def redraw(figure: str | Plot, source: Result | str | Path = ".", **look: Any) -> Figure:
    """Draw one figure again, and return it for editing. Nothing is simulated or written.

    Parameters
    ----------
    figure : str or Plot
        Its name, as in figures/NAME.pdf. For a figure of your own in a saved folder, give its Plot.
    source : Result or path
        What `verify` returned, or the folder that holds results/.
    **look
        `width` in inches, `font_size` in points and `dpi`, in place of the study's.

    Examples
    --------
    >>> import buffetlab as bl
    >>> def uniform(n, replicates, rng):
    ...     return {"largest": rng.power(n, (replicates, len(n)))}
    >>> to_one = bl.converges_to("to-one", lambda s: s["largest"], 1)
    >>> result = bl.verify(uniform, [to_one], n=[100, 10_000], replicates=1000, rng=1)
    >>> figure = bl.redraw("to-one", result, width=3.4, font_size=8)
    >>> figure.axes[0].set_ylabel("my words").get_text()
    'my words'
    >>> figure.savefig("to-one.pdf")
    """
    if isinstance(source, Result):
        plots = source._contents.plots
        plot = figure if isinstance(figure, Plot) else plots[_among(figure, list(plots))]
        with source._data_of(plot) as folder:
            return redraw(plot, folder, **look)
    out = Path(source).expanduser()
    if not (names := sorted(path.stem for path in out.glob(data_file("*")))):
        raise InputError(f"{out} has no {data_file('NAME')}; name the folder that holds a study's results/")
    name = _among(figure.name if isinstance(figure, Plot) else figure, names)
    data = read_data(out, name)
    saved = json.loads((out / MANIFEST).read_bytes()) if (out / MANIFEST).is_file() else {}
    chosen = Look(**saved.get("config", {}).get("figures", {}) | look)
    with styled(chosen):
        made = drawn(figure if isinstance(figure, Plot) else _plot_named(name, data), data)
        # Ticks take their style when they are first drawn, and a PDF its kind of font when it is saved.
        made.draw_without_rendering()
    vars(made)["savefig"] = styled(chosen)(made.savefig)
    return made


def _among(name: str, names: list[str]) -> str:
    if name not in names:
        raise InputError(f"there is no figure {name!r}. The figures are {', '.join(names)}")
    return name


def _plot_named(name: str, data: pd.DataFrame) -> Plot:
    """A saved folder is data, so it is never asked which module to run."""
    if data.empty or default_figure.is_default(data):
        return Plot(name, [name], "", lambda results: None, default_figure.draw)
    for plot in declared_in(paper_modules("figures"), Plot):
        if plot.name == name:
            return plot
    raise InputError(
        f"the figure '{name}' is one of your own: import its Plot, and give that in place of its name"
    )


def _call(scenario: Scenario) -> str:
    sampling = scenario.sampling
    process, (case, first) = declared(sampling.process).name, next(iter(sampling.cases.items()))
    cell = case.removeprefix(scenario.name).replace("[", " ", 1)
    places = {key: cell.find(f" {key}={as_text(value)}") for key, value in first.items()}
    grid = {
        key: list({as_text(each[key]): each[key] for each in sampling.cases.values()}.values())
        for key in sorted(first, key=places.__getitem__)
        if places[key] >= 0
    }
    optional = {
        "parameters": {key: value for key, value in first.items() if key not in grid},
        "grid": grid,
        "tolerances": {key: value for key, value in scenario.tolerances.items() if value != DEFAULTS[key]},
        "name": scenario.name if scenario.name != process else "",
    }
    given = {"n": list(sampling.n), "replicates": scenario.replicates, "rng": sampling.seed}
    given |= {key: value for key, value in optional.items() if value}
    # An object's address would make two saves of one result differ.
    keywords = re.sub(r" at 0x\w+", "", ", ".join(f"{key}={value!r}" for key, value in given.items()))
    return f"bl.verify({process}, [{', '.join(claim.name for claim in scenario.claims)}], {keywords})"


# `verify`: a user's claims on a user's process, in this interpreter and with no Snakemake.


def verify(
    process: Process,
    claims: Claim | Sequence[Claim],
    n: ArrayLike,
    replicates: int = 20_000,
    *,
    rng: Seed = None,
    parameters: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    tolerances: Mapping[str, float] | None = None,
    name: str | None = None,
    workers: int | None = 1,
    required_n: bool = False,
) -> Result:
    """Simulate a process at increasing n, and give each claim and its control a verdict.

    Parameters
    ----------
    process : function of (n, replicates, rng, **parameters)
        Returns named columns of shape (replicates, rungs) or (replicates,), all drawn from `rng`.
    claims : list of claims
    n : list of int
        The increasing rungs. A limit needs two that are at least tenfold apart.
    replicates : int
        A CLT needs about 12,000, and an interval at 95% about 10,000.
    rng : int or Generator, optional
        By default a fresh seed, which the result records.
    parameters : dict, optional
        Keywords for the process.
    grid : dict of lists, optional
        More keywords. Each combination is a scenario with its own verdicts.
    tolerances : dict, optional
        In place of the default ones, by key.
    name : str, optional
        The scenario's name, by default the process's. A config with the same name and seed draws the same.
    workers : int, optional
        Threads that call the process at once; None is one a core. The numbers do not depend on it.
    required_n : bool
        Also fill `result.tables.required_n`: for each limit, the n from which it is within tolerance.

    Examples
    --------
    >>> import buffetlab as bl
    >>> def heads(n, replicates, rng):
    ...     return {"H": rng.binomial(np.diff(n, prepend=0), 0.5, (replicates, len(n))).cumsum(axis=1)}
    >>> half = bl.converges_to("half", lambda s: s["H"] / s.n, 0.5)
    >>> verify(heads, [half], n=[1000, 10000], replicates=1000, rng=1).verdicts.verdict.tolist()
    ['supported', 'unreached']
    """
    listed, root = as_claims(claims), root_sequence(rng)
    seed = int(rng) if isinstance(rng, int | np.integer) else int(root.generate_state(1)[0])
    name = name or declared(process).name
    replicates = whole_number("replicates", replicates, FEWEST_REPLICATES, MOST_REPLICATES)
    sampling = sampling_of(name, process, listed, n, seed, parameters or {}, grid or {})
    scenario = Scenario(
        name, sampling, replicates, listed, (), DEFAULTS | checked(tolerances), finds_required_n=required_n
    )
    scenario.refuse_if_unfit()
    measurements = simulated_and_measured(scenario, workers)
    return Result(judge([measurements]), [measurements], [scenario], seed)


def simulated_and_measured(scenario: Scenario, workers: int | None = 1) -> Measurements:
    """What the pipeline's jobs do to a scenario, with one case's samples in memory at a time."""
    sampling, replicates = scenario.sampling, scenario.replicates

    def load(case: str) -> tuple[Columns, Columns]:
        def block(first: int) -> Columns:
            return sampling.draw(case, first, min(BLOCK, replicates - first))

        blocks = list(ordered_map(block, range(0, replicates, BLOCK), label=case, workers=workers))
        return sampling.joined(case, blocks), sampling.specimen(case)

    trial(scenario)
    return measure(scenario, load)
