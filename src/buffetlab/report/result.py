"""`verify`, which judges claims in this interpreter, and the `Result` that it returns."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from matplotlib.figure import Figure

from buffetlab.base.errors import InputError, whole_number
from buffetlab.base.writing import Outputs, write_text
from buffetlab.engine.claims.claim import Claim, as_claims
from buffetlab.engine.judging import Tables, conclude, judge
from buffetlab.engine.measures import checked
from buffetlab.engine.measuring import Measurements, refuse_if_unfit, simulated_and_measured
from buffetlab.engine.scenario import AUTO, Process, Replicates, Scenario, declared, least_and_most
from buffetlab.numerics.seeds import Seed, root_sequence
from buffetlab.plots.style import Look, LookKeywords, styled
from buffetlab.report import default_figure
from buffetlab.report.contents import (
    PAGES,
    Contents,
    Declarations,
    data_file,
    declared_in,
    draw_figures,
    drawn,
    read_data,
    write_figure_data,
)
from buffetlab.report.declarations import Paper, Plot
from buffetlab.report.folder import (
    MANIFEST,
    Folders,
    manifest,
    saved_manifest,
    table_files,
    write_tables,
)
lazy from buffetlab.report.pages import write_pages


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
    def gaps(self) -> pd.DataFrame:
        return self.tables.gaps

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

    def save(self, out: str | Path, force: bool = False, **look: Unpack[LookKeywords]) -> None:
        """Write out/results/, with report.html, the tables and each figure's numbers, and out/figures/.

        Parameters
        ----------
        out : path
        force : bool
            Replace files that no earlier run wrote, or that have been changed since.
        **look
            `width` in inches, `font_size` in points, `formats` and `dpi`, as under a config's `figures`.
        """
        contents = self._contents.looking(look)
        if Folders(folder := Path(out).expanduser()).is_checkout:
            raise InputError(f"{out} holds buffetlab's committed results; save to another folder")
        outputs = Outputs(folder, "save", force)
        outputs.check([*table_files(), MANIFEST, *PAGES, *contents.data_files, *contents.figure_files()])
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
        modules = [getattr(scenario.process, "__module__", "") for scenario in self.scenarios]
        return Contents.of(
            self.scenarios, [*declared_in(filter(sys.modules.get, modules)), *self.declarations]
        )

    def _write(self, contents: Contents, out: Path) -> None:
        command = "; ".join(map(_call, self.scenarios))
        write_text(out / MANIFEST, manifest(self.seed, command, {"figures": asdict(contents.look)}))
        write_tables(self.tables, out)
        write_figure_data(contents, self.tables, self.measurements, out)
        draw_figures(contents, out)
        write_pages(contents, out)


class _Figures(Mapping[str, Any]):
    def __init__(self, result: Result) -> None:
        self._result, self._plots = result, result._contents.plots

    def __getitem__(self, name: str) -> Figure:
        return redrawn(self._plots[name], self._result, {})

    def __contains__(self, name: object) -> bool:
        return name in self._plots

    def __iter__(self) -> Iterator[str]:
        return iter(self._plots)

    def __len__(self) -> int:
        return len(self._plots)

    def __repr__(self) -> str:
        return f"<figures {', '.join(self._plots)}>"


def redrawn(
    figure: str | Plot,
    source: Result | str | Path,
    look: LookKeywords,
    known: Callable[[], Declarations] = list,
) -> Figure:
    """`known` gives the declarations among which a name in a saved folder is looked for."""
    if isinstance(source, Result):
        plots = source._contents.plots
        plot = figure if isinstance(figure, Plot) else plots[_among(figure, list(plots))]
        # Through a file, so that the figure is the one that a saved folder gives.
        with TemporaryDirectory() as folder:
            write_figure_data(Contents({plot.name: plot}), source.tables, source.measurements, Path(folder))
            return _editable(plot, read_data(Path(folder), plot.name), Look(**look))
    out = Path(source).expanduser()
    if not (names := sorted(path.stem for path in out.glob(data_file("*")))):
        raise InputError(f"{out} has no {data_file('NAME')}; name the folder that holds a study's results/")
    name = _among(figure.name if isinstance(figure, Plot) else figure, names)
    chosen, data = Look(**saved_manifest(out)["config"].get("figures", {}) | look), read_data(out, name)
    return _editable(figure if isinstance(figure, Plot) else _plot_named(name, data, known), data, chosen)


def _editable(plot: Plot, data: pd.DataFrame, look: Look) -> Figure:
    with styled(look):
        made = drawn(plot, data)
        # Ticks take their style when they are first drawn, and a PDF its kind of font when it is saved.
        made.draw_without_rendering()
    vars(made)["savefig"] = styled(look)(made.savefig)
    return made


def _among(name: str, names: list[str]) -> str:
    if name not in names:
        raise InputError(f"there is no figure {name!r}. The figures are {', '.join(names)}")
    return name


def _plot_named(name: str, data: pd.DataFrame, known: Callable[[], Declarations]) -> Plot:
    """A saved folder is data, so it is never asked which module to run."""
    if data.empty or default_figure.is_default(data):
        return Plot(name, [name], "", lambda results: None, default_figure.LAYOUT.draw)
    for plot in known():
        if isinstance(plot, Plot) and plot.name == name:
            return plot
    raise InputError(
        f"the figure '{name}' is one of your own: import its Plot, and give that in place of its name"
    )


def _call(scenario: Scenario) -> str:
    process = declared(scenario.process).name
    first = next(iter(scenario.cases.values()))
    optional = {
        "parameters": {key: value for key, value in first.items() if key not in scenario.grid},
        "grid": scenario.grid,
        "tolerances": scenario.tolerances,
        "name": scenario.name if scenario.name != process else "",
    }
    ends = scenario.looks[0], scenario.looks[-1]
    replicates = "auto" if ends == AUTO else ends if len(scenario.looks) > 1 else ends[0]
    given: dict[str, Any] = {"n": list(scenario.n), "replicates": replicates, "rng": scenario.seed}
    given |= {key: value for key, value in optional.items() if value}
    # An object's address would make two saves of one result differ.
    keywords = re.sub(r" at 0x\w+", "", ", ".join(f"{key}={value!r}" for key, value in given.items()))
    return f"bl.verify({process}, [{', '.join(claim.name for claim in scenario.claims)}], {keywords})"


# `verify`: a user's claims on a user's process, in this interpreter and with no Snakemake.


def verify(
    process: Process,
    claims: Claim | Sequence[Claim],
    n: ArrayLike,
    replicates: Replicates = "auto",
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
    replicates : "auto", int or (int, int)
        "auto" starts with 12,000 and doubles them, up to 192,000, while a statement is open for want of
        them. A pair gives another start and cap, and one number is drawn whatever comes of it.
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
    least, most = least_and_most(replicates)
    scenario = Scenario(
        name=name or declared(process).name,
        process=process,
        n=[whole_number("each n", value) for value in np.asarray(n, dtype=object).ravel()],
        seed=seed,
        replicates=least,
        most_replicates=most,
        claims=listed,
        parameters=dict(parameters or {}),
        grid={key: list(values) for key, values in (grid or {}).items()},
        tolerances=checked(tolerances),
        finds_required_n=required_n,
    )
    refuse_if_unfit(scenario)
    measurements = simulated_and_measured(scenario, workers)
    return Result(judge([measurements]), [measurements], [scenario], seed)
