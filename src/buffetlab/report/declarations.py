"""What a paper or a user declares for the report, and the results that a figure takes its data from."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from buffetlab.base.errors import InputError
from buffetlab.engine.claims.claim import Curve, Samples
from buffetlab.engine.judging import Tables
from buffetlab.engine.measuring import Measurements
from buffetlab.report.text import at, literal

# A finished study as the figures and the page see it.

KEYS = ["claim", "scenario", "role"]


type Tags = Mapping[str, Sequence[str]]


class StudyResults:
    """The `results` that a figure's `data` takes.

    `verdicts`, `evidence`, `constants` and `curves(...)` all have the columns of scenarios.csv as well,
    such as `label` and the process's parameters. Where names clash, the scenario's column ends in
    `_scenario`; its `n` is called `rungs`. `tables` holds the tables as they are written.

    Parameters
    ----------
    tables : Tables
    measurements : list, optional
        Where the curves are, and the phrases of each label.
    tags : dict, optional
        The scenarios that the config gives each tag.

    Examples
    --------
    >>> def data(results):
    ...     return results.measured("walk-clt", "KS")[["label", "n", "distance", "tolerance"]]
    """

    def __init__(
        self, tables: Tables, measurements: Sequence[Measurements] = (), tags: Tags | None = None
    ) -> None:
        self.tables, self.tags = tables, tags or {}
        self.phrases = {case: own for scenario in measurements for case, own in scenario.phrases.items()}
        self._measured = [each for scenario in measurements for each in scenario.measured]

    @cached_property
    def scenarios(self) -> pd.DataFrame:
        """With a `label` for each, a `unique_label` that no two share, and the largest n as `last_n`."""
        table = self.tables.scenarios
        names, given = table.scenario.map(literal), table.label.fillna("").astype(str)
        label = unique = given.where(given != "", names)
        # The cell is a list, which CSV has no type for.
        last_n = table.n.map(lambda rungs: float(str(rungs).split()[-1]))
        tops = last_n.map(lambda n: f"up to {at(n)}")
        for more in (label + ", " + tops, label + " (" + names + ")", names):
            unique = unique.where(~unique.duplicated(keep=False), more)
        return table.assign(label=label, unique_label=unique, last_n=last_n)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return self._joined(self.tables.verdicts)

    @cached_property
    def constants(self) -> pd.DataFrame:
        return self._joined(self.tables.constants)

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """With the `distance` from the target, and its verdict's `verdict`, `route`, `outside` and the like.

        It also has the columns of measures.csv, which take `measure` apart: `part`, `name` and `quantity`.
        """
        judged = self.tables.verdicts[[*KEYS, "verdict", "route", "outside", "erratum", "known_open"]]
        table = self.tables.evidence.merge(judged, on=KEYS, how="left")
        table = table.merge(self.tables.measures, on="measure", how="left")
        return self._joined(table.assign(distance=(table.estimate - table.target).abs()))

    def measured(self, claim: str, measure: str = ".*", role: str = "statement") -> pd.DataFrame:
        """The evidence on a claim whose `name` or `measure` matches a regular expression."""
        rows = self.evidence[(self.evidence.claim == claim) & (self.evidence.role == role)]
        matches = rows.name.str.fullmatch(measure) | rows.measure.str.fullmatch(measure)
        return rows[matches & rows.estimate.notna()]

    def curves(
        self,
        claim: str,
        curve: str | None = None,
        scenarios: Sequence[str] | None = None,
        part: str | None = None,
    ) -> pd.DataFrame:
        """A row for each point of the claim's curves, or only of one name, some scenarios or one part."""
        chosen = [
            {"part": ""} | points | {"scenario": each.case, "replicates": each.statement[0].replicates}
            for each in self._measured
            if each.claim["claim"] == claim and (scenarios is None or each.case in list(scenarios))
            for points in each.curves
            if curve in (None, points.get("curve")) and part in (None, points.get("part"))
        ]
        return self._joined(_stacked(chosen))

    def quantiles(
        self, claim: str, scenarios: Sequence[str] | None = None, part: str | None = None
    ) -> pd.DataFrame:
        """The QQ curves of a claim in law, each with its `ks` and the `replicates` behind it."""
        if (points := self.curves(claim, "quantiles", scenarios, part)).empty:
            return points
        ks = self.measured(claim).query("quantity == 'KS' and given_cell == ''")
        ks = ks.assign(scale=np.where(ks.kind == "shape", "standardised", "statistic"), ks=ks.estimate)
        # evidence.csv keeps six digits of n.
        keys = ["scenario", "part", "scale", "rung"]
        points, ks = (table.assign(rung=table.n.map("{:.6g}".format)) for table in (points, ks))
        found = ks[[*keys, "ks", "replicates"]].drop_duplicates(keys)
        return points.drop(columns="replicates").merge(found, on=keys).drop(columns="rung")

    def _joined(self, table: pd.DataFrame) -> pd.DataFrame:
        scenarios = self.scenarios.rename(columns={"n": "rungs"})
        return table.merge(scenarios, on="scenario", how="left", suffixes=("", "_scenario"))


def _stacked(curves: list[Curve]) -> pd.DataFrame:
    """One frame from lists, since a frame for each curve would take most of the step's time."""
    columns: dict[str, list[object]] = {key: [] for curve in curves for key in curve}
    for curve in curves:
        values = {key: each.tolist() if hasattr(each, "tolist") else each for key, each in curve.items()}
        size = max((len(each) for each in values.values() if isinstance(each, list | tuple)), default=1)
        for key, column in columns.items():
            value = values.get(key, np.nan)
            column += value if isinstance(value, list | tuple) else [value] * size
    return pd.DataFrame(columns or {"scenario": [], "part": [], "curve": [], "replicates": []}).astype(
        {"scenario": "str"}
    )


# What a paper or a user declares for the report. Each is found as a top-level name of its module.

# Written out in the dataclass, this would load matplotlib when a study is only planned.
type Drawing = Callable[[pd.DataFrame], Figure]

FILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")


@dataclass(frozen=True, eq=False)
class Plot:
    """A figure of your own. Its claims get no default figure.

    Parameters
    ----------
    name : str
        Of its files: figures/NAME.pdf and results/figure-data/NAME.csv.
    claims : list of str
        A study gets the figure if it tries one of these. The report shows it under the first that it has.
    caption : str, or a function of the data
        Text, with formulas in LaTeX between dollar signs.
    data : function of StudyResults
        Gives a DataFrame with named columns. If that is empty or None, the report leaves the figure out.
    draw : function of a DataFrame
        Gives a matplotlib Figure. It sees only the data, as read back from its CSV file.
    when : function of s, optional
        Whether a scenario of these claims calls for the figure. It sees `s.parameters` and `s.n`, and no
        column, since the files are named before anything is simulated.

    Examples
    --------
    >>> from buffetlab.plots.panels import panels
    >>> from buffetlab.report import drawing
    >>> def draw(data):
    ...     figure, (axes,) = panels(1)
    ...     drawing.distances(axes, data)
    ...     return figure
    >>> KS = Plot("walk-ks", ["walk-clt"], "KS distances.", lambda r: r.measured("walk-clt", "KS"), draw)
    """

    name: str
    claims: Sequence[str]
    caption: str | Callable[[pd.DataFrame], str]
    data: Callable[[StudyResults], pd.DataFrame | None]
    draw: Drawing
    when: Callable[[Samples], bool] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not FILE_NAME.fullmatch(self.name):
            raise InputError(
                f"a figure's name may hold only letters, digits and . _ -, not {self.name!r:.60}"
            )
        _check_names(self.claims, f"the figure '{self.name}'")


@dataclass(frozen=True)
class Headline:
    """A row of the table that opens the report. Its verdict and numbers are computed from the tables.

    Parameters
    ----------
    title : str
        A few plain words, such as "Central limit theorem (Theorem 2)".
    formula : str
        Text, with formulas in LaTeX between dollar signs.
    claims : list of str
        The verdict is the worst of theirs inside their hypotheses, with known errata apart.
    figure : str, optional
        The name of its picture. By default the first figure of these claims.
    measure : str, optional
        The measure of evidence.csv to quote. By default KS, the coverage nearest 95%, or the error.

    Examples
    --------
    >>> Headline("De Moivre's theorem", r"$S_n / \\sqrt{n} \\to N(0, 1)$", ["walk-clt"]).claims
    ['walk-clt']
    """

    title: str
    formula: str
    claims: Sequence[str]
    figure: str | None = None
    measure: str | None = None

    def __post_init__(self) -> None:
        _check_names(self.claims, f"the headline '{self.title}'")


@dataclass(frozen=True)
class Remark:
    """A finding in plain words, below the headline rows. The verdicts on its claims are counted after it.

    Parameters
    ----------
    title : str
    text : str, or a function of StudyResults
        A function can quote the study's numbers, and gives None if the study does not bear the finding out.
        It has the tables and no curves.
    claims : list of str
        It is shown if the study tries one of these.
    figure : str, optional
        The name of its picture.

    Examples
    --------
    >>> Remark("Short walks", "The interval is too narrow below $n = 30$.", ["walk-interval"]).title
    'Short walks'
    """

    title: str
    text: str | Callable[[StudyResults], str | None]
    claims: Sequence[str]
    figure: str | None = None

    def __post_init__(self) -> None:
        _check_names(self.claims, f"the remark '{self.title}'")


@dataclass(frozen=True, eq=False)
class Paper:
    """A group of claims in the report: those whose `paper` is its key.

    Parameters
    ----------
    key : str
    title : str
    references : list of str
        Each in full. An https address in one becomes a link.
    introduction : str
        Like all text here, it may have formulas in LaTeX between dollar signs.
    notation : dict
        The meaning of each symbol, such as {"$S_n$": "the position after $n$ steps"}.
    headlines : list of Headline
        Without any, each of its claims has a row.
    remarks : list of Remark

    Examples
    --------
    >>> Paper("walks", "The simple random walk", notation={"$S_n$": "the position after $n$ steps"}).key
    'walks'
    """

    key: str
    title: str
    references: Sequence[str] = ()
    introduction: str = ""
    notation: Mapping[str, str] = field(default_factory=dict)
    headlines: Sequence[Headline] = ()
    remarks: Sequence[Remark] = ()

    def __post_init__(self) -> None:
        if isinstance(self.references, str):
            raise InputError(f"the references of the paper '{self.key}' must be a list")


def _check_names(claims: Sequence[str], owner: str) -> None:
    if not isinstance(claims, list | tuple) or not claims or not all(isinstance(c, str) for c in claims):
        raise InputError(f"the claims of {owner} must be a list of their names, not {claims!r:.60}")
