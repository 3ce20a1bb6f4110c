"""What every kind of claim shares: the samples that it sees, its parts, its control and its curves."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, nan
from typing import Any, Literal, TypedDict, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from buffetlab.base.errors import InputError, parameters_of
from buffetlab.engine.gaps import with_followers
from buffetlab.engine.measures import DEFAULTS, RISK, Finding, checked
from buffetlab.numerics import Floats
from buffetlab.numerics.seeds import branch, stream

# The replicates of one scenario, as a claim's functions see them.


@dataclass(frozen=True, eq=False)
class Samples:
    """The `s` that a claim's functions take.

    `s["X"]` is a column that the process returned, of shape (replicates, rungs) or (replicates,), as floats
    unless it is boolean. `s.n` holds the rungs as floats, and `s.parameters` the process's parameters.
    """

    name: str
    n: Floats
    replicates: int
    seed: np.random.SeedSequence
    parameters: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    specimen: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """What the process drew once, for a figure."""
    tolerances: Mapping[str, float] = field(default_factory=DEFAULTS.copy)
    is_trial: bool = False
    """A few replicates, measured only to find mistakes early."""
    risk: float = RISK
    """This look's share of the risk, where replicates may be added and judged again."""

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self.columns:
            known = ", ".join(map(repr, self.columns))
            raise InputError(f"it reads the column {column!r}, but the process returns only {known}")
        values = self.columns[column]
        values = values.view() if values.dtype in (bool, float) else values.astype(float)
        # One claim must not change the samples of the next.
        values.flags.writeable = False
        return values

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    @property
    def shared(self) -> np.random.SeedSequence:
        """The seed that a process gets as `shared`."""
        return branch(self.seed, "shared")

    def noise(self, *purpose: str | int) -> np.random.Generator:
        """Random numbers for randomised tests, independent of the samples."""
        return stream(self.seed, "noise", *purpose)

    def table(self, source: Any, what: str, dtype: type = float) -> NDArray[Any]:
        """A number, an array or a function of s, spread over (replicates, rungs)."""
        values: NDArray[Any] = np.asarray(source(self) if callable(source) else source, dtype=dtype)
        shape = (self.replicates, len(self.n))
        if values.shape == shape[:1]:
            values = values[:, None]
        if values.shape not in ((), shape[1:], shape, (1, shape[1]), (shape[0], 1)):
            raise InputError(f"{what} has shape {values.shape}, not (replicates, rungs) = {shape}")
        return np.broadcast_to(values, shape)

    def statistic(self, source: Any, kept: NDArray[np.bool_], what: str = "its statistic") -> Floats:
        """The same for what must vary between replicates, and be defined wherever it is `kept`."""
        values = source(self) if callable(source) else source
        if np.shape(values)[:1] != (self.replicates,):
            shape = (self.replicates, len(self.n))
            raise InputError(f"{what} has shape {np.shape(values)}, not (replicates, rungs) = {shape}")
        return self.defined(self.table(values, what), kept, what)

    def along_n(self, source: Any, kept: NDArray[np.bool_]) -> Floats:
        """The statistic of a limit theorem, which needs a column for each rung."""
        values = source(self) if callable(source) else source
        if np.shape(values)[1:] != self.n.shape and len(self.n) > 1:
            shape = (self.replicates, len(self.n))
            raise InputError(f"its statistic has shape {np.shape(values)}, not (replicates, rungs) = {shape}")
        return self.statistic(values, kept)

    def defined(self, values: Floats, kept: NDArray[np.bool_], what: str) -> Floats:
        for n, count in zip(self.n, (np.isnan(values) & kept).sum(axis=0), strict=True):
            if count:
                raise InputError(
                    f"{what} is NaN in {count} of {self.replicates} replicates at n = {n:g}. "
                    "If it is defined only on an event, say which with given="
                )
        return values

    def by_rung(self, values: Floats, kept: NDArray[np.bool_]) -> Iterator[tuple[int, float, Floats]]:
        """Each rung's index, its n and its kept values. A rung that keeps none is no part of the claim."""
        for rung, n in enumerate(self.n):
            if kept[:, rung].any() or (rung == len(self.n) - 1 and not kept.any()):
                yield rung, float(n), values[:, rung][kept[:, rung]]

    def at(self, function: Any, n: float) -> Any:
        """`function(n)`, which also gets `s` and any of the process's parameters that it names."""
        if not callable(function) or hasattr(function, "cdf"):
            return function
        offered = {**self.parameters, "s": self}
        wanted = list(parameters_of(function))[1:]
        return function(n, **{name: offered[name] for name in wanted if name in offered})


type Values = ArrayLike | Callable[[Samples], ArrayLike]
"""A number or an array, or a function of s that gives one."""


# What a claim is: its words, the parts that can be measured, and a wrong version that must fail.

type Whose = Literal["paper", "own", "software"]
KINDS = get_args(Whose.__value__)
type Curve = dict[str, Any]
"""Named columns for a figure: arrays of one length, and numbers or text that hold for all of its rows."""


@dataclass(frozen=True, kw_only=True)
class Part(ABC):
    """One statement of one kind."""

    given: Any = None
    """The event that the statement is conditional on: a function of s, or its values."""
    tolerances: Mapping[str, float] = field(default_factory=dict)
    label: str = ""

    @abstractmethod
    def measure(self, s: Samples, curves: list[Curve] | None) -> Finding:
        """Also appends its figure's numbers to `curves`. A control has None, and takes no notes."""

    @abstractmethod
    def control(self) -> tuple[str, Part]:
        """The default wrong version, and what it says."""

    def kept(self, s: Samples) -> NDArray[np.bool_]:
        return s.table(True if self.given is None else self.given, "its event `given`", bool)

    def found(self, s: Samples, curves: list[Curve] | None) -> Finding:
        own: list[Curve] | None = None if curves is None else []
        finding = self.measure(replace(s, tolerances={**s.tolerances, **self.tolerances}), own)
        if curves is not None and own:
            curves += [{"part": self.label} | curve for curve in own]
        kept = self.kept(s)
        if kept.any() and (count := int(kept[:, kept.any(axis=0)][:, -1].sum())) < s.replicates:
            finding.mode += f", on {count} of {s.replicates} paths"
        measures = [measure.bounded(s.risk) for measure in finding.measures]
        return replace(
            finding,
            measures=measures,
            gaps=with_followers(finding.gaps),
            part=self.label,
            replicates=s.replicates,
        )


class Keywords(TypedDict, total=False):
    """The keywords that every kind of claim takes. `Claim` describes them."""

    title: str
    statement: str
    source: str
    paper: str
    kind: Whose
    control: Claim | Callable[[Samples], Claim] | None
    tolerances: Mapping[str, float]
    outside: Callable[[Samples], str | None] | None
    erratum: Callable[[Samples], str | None] | None
    refuses: Callable[[Samples], str | None] | None
    needs: Sequence[str]
    processes: Sequence[str]
    checks_sampler: bool
    curves: Callable[[Samples], Iterable[Curve]] | None
    required_n: Callable[[Samples], float | None] | None


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement about a process. `converges_in_law` and the functions beside it make one."""

    name: str
    parts: Callable[[Samples], Sequence[Part]] = field(repr=False)
    title: str = ""
    """A few plain words, for headings."""
    statement: str = ""
    """Text, with formulas in LaTeX between dollar signs."""
    source: str = ""
    paper: str = ""
    """The heading under which the report groups it."""
    control: Claim | Callable[[Samples], Claim] | None = None
    """A wrong version in place of the default one. Its name says what is wrong with it."""
    tolerances: Mapping[str, float] = field(default_factory=dict)
    outside: Callable[[Samples], str | None] | None = None
    """The hypothesis that a scenario breaks. A contradiction there is a finding, and fails no run."""
    erratum: Callable[[Samples], str | None] | None = None
    """Why the statement is known to be false as printed in a scenario. That fails no run either."""
    refuses: Callable[[Samples], str | None] | None = None
    """What a scenario lacks for the claim to mean anything. It sees no column."""
    needs: Sequence[str] = ()
    """Passed on to a process that takes `needs`, so that it can leave out costly columns."""
    processes: Sequence[str] = ()
    """The names of the only processes that it can be tried on; by default any."""
    checks_sampler: bool = False
    """If it is contradicted, the sampler is at fault and the scenario says nothing of other claims."""
    curves: Callable[[Samples], Iterable[Curve]] | None = None
    """More numbers for a figure of your own."""
    required_n: Callable[[Samples], float | None] | None = None
    """The n from which it is within tolerance, in scenarios where that is known exactly."""
    kind: Whose = "own"
    """What it is counted as: a `paper`'s statement, one's `own` result, or a check of `software`."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"a claim's first argument is its name, not {self.name!r:.60}")
        checked(self.tolerances)
        if self.kind not in KINDS:
            raise InputError(
                f"the kind of {self.name!r} must be one of {', '.join(KINDS)}, not {self.kind!r}"
            )
        if not (self.control is None or isinstance(self.control, Claim) or _is_function(self.control)):
            raise InputError(f"the control of {self.name!r} must be another claim, not {self.control!r:.60}")

    def parts_on(self, s: Samples) -> list[Part]:
        return [replace(part, tolerances={**self.tolerances, **part.tolerances}) for part in self.parts(s)]

    def control_on(self, s: Samples) -> tuple[str, list[Part]]:
        if self.control is None:
            says, part = self.parts_on(s)[0].control()
            return says, [part]
        wrong = self.control if isinstance(self.control, Claim) else self.control(s)
        return wrong.name, replace(wrong, tolerances={**self.tolerances, **wrong.tolerances}).parts_on(s)


def all_of(
    name: str,
    claims: Sequence[Claim] | Callable[[Samples], Claim | Iterable[Claim]],
    **keywords: Unpack[Keywords],
) -> Claim:
    """Several statements with one verdict: that of the worst.

    Parameters
    ----------
    name : str
    claims : list of claims, or a function of s that gives one or several
        A function can choose them by the scenario's parameters. Their names label the measures.
    **keywords
        Those of `Claim`. By default the control is the first statement's, and a list's hypotheses carry over.

    Examples
    --------
    >>> import buffetlab as bl
    >>> lln = bl.converges_to("lln", lambda s: s["S"] / s.n, 0)
    >>> moments = bl.has_moments("moments", lambda s: s["S"], lambda n: (0, n))
    >>> bl.all_of("walk-laws", [lln, moments], source="Feller").name
    'walk-laws'
    """

    def first(field: str) -> Callable[[Samples], str | None]:
        functions = [function for claim in members if (function := getattr(claim, field))]
        return lambda s: next(filter(None, (function(s) for function in functions)), None)

    members = [] if callable(claims) else list(claims)
    inherited: Keywords = {
        "outside": first("outside"),
        "erratum": first("erratum"),
        "refuses": first("refuses"),
        "needs": [need for claim in members for need in claim.needs],
        "control": members[0].control if members else None,
    }

    def parts(s: Samples) -> list[Part]:
        made = claims(s) if callable(claims) else claims
        chosen = [made] if isinstance(made, Claim) else list(made)
        if not chosen:
            raise InputError("all_of was given no claim")
        return [
            replace(part, label=", ".join(filter(None, [claim.name, part.label])))
            if len(chosen) > 1
            else part
            for claim in chosen
            for part in claim.parts_on(s)
        ]

    return Claim(name, parts, **(inherited | keywords))


def as_claims(claims: Any) -> tuple[Claim, ...]:
    listed = tuple(claims) if isinstance(claims, list | tuple) else (claims,)
    for claim in listed or [claims]:
        if not isinstance(claim, Claim):
            raise InputError(f"{claim!r:.60} is not a claim. Make one with converges_in_law or its like")
    names = [claim.name for claim in listed]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two claims are named '{repeated[0]}'")
    return listed


def of_part(name: str, part: Part, keywords: Keywords) -> Claim:
    return Claim(name, lambda s: [part], **keywords)


def evaluated(source: Any, s: Samples) -> Any:
    return source(s) if _is_function(source) else source


def _is_function(value: Any) -> bool:
    """SciPy's families of laws can be called too."""
    return callable(value) and not hasattr(value, "cdf")


# A sample as a short curve for a figure.

BINS = 32
TAIL = 0.0005
NORMAL_SCORES = np.linspace(-3, 3, 25)
ERROR_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
LEVELS = np.linspace(0, 1, 41)
INTERVALS = 100


def histogram(values: Floats) -> Curve:
    """Left edges and densities; the last row is the end. On a lattice, bins hold equally many points."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return {"edge": finite, "density": finite}
    low, high = np.quantile(finite, [TAIL, 1 - TAIL], method="nearest")
    step = np.diff(np.unique(finite)).min() if high > low else 1.0
    width = step * ceil((high - low + step) / (BINS * step))
    edges = low - step / 2 + width * np.arange(ceil((high - low + step / 2) / width) + 1)
    return {"edge": edges, "density": np.append(np.histogram(finite, edges)[0] / (values.size * width), nan)}


def normal_quantiles(scores: Floats) -> Curve:
    return {"expected": NORMAL_SCORES, "observed": _quantiles(scores, special.ndtr(NORMAL_SCORES))}


def error_quantiles(errors: Floats) -> Curve:
    return {"level": ERROR_LEVELS, "error": _quantiles(errors, ERROR_LEVELS)}


def cdf_gap(uniform: Floats) -> Curve:
    """The cdf of a probability transform, less the uniform one."""
    below = np.searchsorted(np.sort(uniform), LEVELS, side="right")
    return {"level": LEVELS, "gap": below / max(uniform.size, 1) - LEVELS}


def ranked_intervals(low: Floats, high: Floats) -> Curve:
    """Intervals about a target of 0, at even ranks of how badly they miss, so the misses keep their share."""
    with np.errstate(divide="ignore", invalid="ignore"):
        order = np.argsort(np.nan_to_num(np.abs(low + high) / (high - low)), kind="stable")
    ranks = (np.arange(min(INTERVALS, low.size)) + 0.5) / max(min(INTERVALS, low.size), 1)
    shown = order[(ranks * low.size).astype(int)]
    return {"rank": ranks, "low": low[shown], "high": high[shown]}


def _quantiles(values: Floats, levels: Floats) -> Floats:
    # Order statistics and not interpolation, which infinite values would turn into NaN.
    return np.sort(values)[(levels * values.size).astype(int)] if values.size else levels * nan
