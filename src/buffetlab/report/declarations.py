"""What a paper or a user declares for the report. Each is found as a top-level name of its module."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

lazy from matplotlib.figure import Figure
lazy from pandas import DataFrame

from buffetlab.base.errors import InputError
from buffetlab.claims.samples import Samples
lazy from buffetlab.report.study_results import StudyResults

# A dataclass evaluates its annotations, and would load the lazy imports. An alias is left unevaluated.
type Selection = Callable[[StudyResults], DataFrame | None]
type Drawing = Callable[[DataFrame], Figure]
type Captioning = Callable[[DataFrame], str]
type Quoting = Callable[[StudyResults], str | None]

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
    caption: str | Captioning
    data: Selection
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
    text: str | Quoting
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
