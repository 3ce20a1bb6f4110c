"""A scenario: a process, the parameters to try it at, and the claims to try on it.

A process is one plain function, which `process` can say more about. Each cell of a scenario's grid is a
case. A case's replicates are drawn in fixed blocks, so that no number depends on how the work is split.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError, blamed_on, parameters_of, whole_number
from buffetlab.numerics import Columns
from buffetlab.numerics.seeds import branch, root_sequence, stream

# A job that only simulates loads no claim.
lazy from buffetlab.engine.claims.claim import Claim, as_claims

type Process = Callable[..., Mapping[str, Any]]
type Claims = Sequence[Claim]
type Checks = Claim | Claims | Callable[[], Claim | Claims]
type Replicates = int | Literal["auto"] | Sequence[int]
"""A fixed number, or the least and the most."""

# With fewer, a false limit inside the tolerances often shows no gap. The cap allows four doublings.
AUTO = 12_000, 192_000
FEWEST_REPLICATES, MOST_REPLICATES = 10, 10**7
MOST_CASES = 10_000
# Replicates to a call of the process and to a random stream: enough that a Python loop over n, vectorised
# over the replicates, runs near NumPy's speed. Changing it changes every seeded result.
BLOCK = 1000
# What the engine offers to a process that names it, besides the scenario's parameters.
OFFERED = ("needs", "shared")
# As in `<function f at 0x7f3a>`. It differs from run to run, and a case's name seeds its streams.
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


@dataclass(frozen=True)
class Declared:
    name: str
    describe: Callable[..., Mapping[str, Any]] | None = None
    specimen: Process | None = None
    checks: Checks = ()


def process[Function: Process](
    name: str | None = None,
    *,
    describe: Callable[..., Mapping[str, Any]] | None = None,
    specimen: Process | None = None,
    checks: Checks = (),
) -> Callable[[Function], Function]:
    """Declare more about a process. A plain function serves without this.

    A process is `f(n, replicates, rng, **parameters)`. It may also name `needs`, the set of all that the
    scenario's claims need, and `shared`, a seed that is the same for all replicates of a scenario.

    Parameters
    ----------
    name : str, optional
        By default the function's.
    describe : function of n and the parameters, optional
        Called when the config is read. It raises InputError to refuse a scenario before any job, and
        returns more columns for scenarios.csv. A `label` among them is shown in the report and figures.
        It may be a list of phrases, and then a legend shows only those that tell its scenarios apart.
    specimen : function of n, rng and the parameters, optional
        Draws named arrays of any shape once a scenario, which claims see as `s.specimen`, for figures.
    checks : list of claims, or a function that gives one, optional
        Tried unasked in every scenario that they do not refuse, and shown where they decide something.
        Make them with `checks_sampler=True`.

    Examples
    --------
    >>> @process(describe=lambda n, p: {"label": f"$p = {p}$"})
    ... def coins(n, replicates, rng, p):
    ...     return {"heads": rng.binomial(np.diff(n, prepend=0), p, (replicates, len(n))).cumsum(axis=1)}
    """

    def declare(function: Function) -> Function:
        vars(function)["declared"] = Declared(name or function.__name__, describe, specimen, checks)
        return function

    return declare


def declared(function: Process) -> Declared:
    # A functools.partial has no name of its own.
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return getattr(function, "declared", None) or Declared(name)


@dataclass(frozen=True)
class Scenario:
    """What `verify` makes of its arguments, and a study of each entry in its config."""

    name: str
    process: Process
    n: Sequence[int]
    seed: int
    replicates: int
    """Those of the first look."""
    claims: Claims = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    tolerances: Mapping[str, float] = field(default_factory=dict)
    """Those that replace the default ones."""
    about: str = ""
    finds_required_n: bool = False
    known_needs: frozenset[str] | None = None
    """Stands in for the claims in a job that only simulates."""
    most_replicates: int = 0
    """Up to this many, a case doubles its replicates while a statement is open for want of them."""
    excused: Mapping[str, str] = field(default_factory=dict)
    """The claims that are known to stay open here, each with the reason."""

    def __post_init__(self) -> None:
        if not callable(self.process):
            raise InputError(
                f"a process must be a function of (n, replicates, rng), not {self.process!r:.60}"
            )
        if not self.n or sorted(set(self.n)) != list(self.n):
            raise InputError(f"the rungs 'n' must increase, and {', '.join(f'{n:g}' for n in self.n)} do not")
        if both := self.parameters.keys() & self.grid.keys():
            raise InputError(f"'{min(both)}' is given both by itself and under 'grid'")
        if (size := np.prod([float(len(values)) for values in self.grid.values()])) > MOST_CASES or not size:
            raise InputError(f"the grid has {size:g} cases, and must have from 1 to {MOST_CASES}")

    @cached_property
    def cases(self) -> dict[str, dict[str, Any]]:
        """All the parameters of each cell of the grid, by its name."""
        cases = {}
        for values in product(*self.grid.values()):
            cell = dict(zip(self.grid, values, strict=True))
            where = " ".join(f"{key}={self.written(key, value)}" for key, value in cell.items())
            if (case := f"{self.name}[{where}]" if cell else self.name) in cases:
                raise InputError(f"the grid has two cases named {case}")
            cases[case] = _with_defaults(self.process, {**self.parameters, **cell})
        return cases

    def written(self, key: str, value: Any) -> str:
        """A parameter as text. Objects in a grid that read alike, as lambdas do, are numbered."""
        return self._numbered.get((key, id(value))) or as_text(value)

    @cached_property
    def _numbered(self) -> dict[tuple[str, int], str]:
        numbered = {}
        for key, values in self.grid.items():
            texts = {id(value): as_text(value) for value in values if not _is_plain(value)}
            alike = Counter(texts.values())
            for place, value in enumerate(values, 1):
                if alike[text := texts.get(id(value), "")] > 1:
                    numbered[key, id(value)] = f"{text} #{place}"
        return numbered

    @cached_property
    def checks(self) -> list[Claim]:
        """Those of the process that were not asked for."""
        source = declared(self.process).checks
        with blamed_on("its checks cannot be used"):
            made = source() if callable(source) else source
            unasked = [check for check in (as_claims(made) if made else ()) if check not in self.claims]
            if unasked:
                # They share the tables with the claims, so they need names of their own.
                as_claims([*self.claims, *unasked])
        return unasked

    @cached_property
    def needs(self) -> frozenset[str]:
        if self.known_needs is not None:
            return self.known_needs
        return frozenset(need for claim in (*self.claims, *self.checks) for need in claim.needs)

    @cached_property
    def looks(self) -> list[int]:
        """The numbers of replicates at which a case may be judged."""
        looks = [self.replicates]
        while looks[-1] < self.most_replicates:
            looks.append(min(2 * looks[-1], self.most_replicates))
        return looks

    def parameters_for(self, case: str) -> dict[str, Any]:
        """A copy for one call, which may write into it."""
        copies = dict(self.cases[case])
        for name, value in copies.items():
            # Such as a module or a lock.
            with suppress(TypeError):
                copies[name] = deepcopy(value)
        return copies

    def root(self, case: str) -> np.random.SeedSequence:
        """Keyed by name, so that adding or moving a scenario changes no other's samples."""
        return branch(root_sequence(self.seed), case)

    def draw(self, case: str, first: int, count: int) -> Columns:
        """Replicates first, …, first + count − 1. `first` lies whole blocks after the start of a look."""
        blocks = []
        for start in range(first, first + count, BLOCK):
            rng = stream(self.root(case), "block", f"from {start}" if start % BLOCK else start // BLOCK)
            blocks.append(self.block(case, rng, min(BLOCK, first + count - start)))
        return self.joined(case, blocks)

    def joined(self, case: str, blocks: list[Columns]) -> Columns:
        if len({tuple((name, values.ndim) for name, values in block.items()) for block in blocks}) > 1:
            raise InputError(f"{self.culprit(case)}: it must return the same columns from every call")
        # Each column is let go as it is joined, so that only one is ever held twice.
        return {name: np.concatenate([block.pop(name) for block in blocks]) for name in list(blocks[0])}

    def block(self, case: str, rng: np.random.Generator, size: int) -> Columns:
        with blamed_on(self.culprit(case)):
            drawn = self._call(self.process, case, size, rng)
            if not hasattr(drawn, "items") or not len(drawn):
                raise InputError(f"it must return a dict of named columns, not {drawn!r:.60}")
            return {str(name): _column(name, values, (size, len(self.n))) for name, values in drawn.items()}

    def specimen(self, case: str) -> Columns:
        if (draw := declared(self.process).specimen) is None:
            return {}
        with blamed_on(self.culprit(case)):
            drawn = self._call(draw, case, stream(self.root(case), "specimen"))
            return {name: np.asarray(values) for name, values in drawn.items()}

    def described(self, case: str) -> dict[str, Any]:
        if (describe := declared(self.process).describe) is None:
            return {}
        with blamed_on(case):
            return dict(self._call(describe, case))

    def culprit(self, case: str) -> str:
        return f"the process {declared(self.process).name} failed in the scenario {case}"

    def _call(self, function: Callable[..., Any], case: str, *arguments: Any) -> Any:
        rungs = np.array(self.n, dtype=np.int64 if self.n[-1] < 2**63 else float)
        offered = {"needs": self.needs, "shared": branch(self.root(case), "shared")}
        named = {key: offered[key] for key in offered.keys() & parameters_of(function).keys()}
        return function(rungs, *arguments, **self.parameters_for(case), **named)


def least_and_most(replicates: Any) -> tuple[int, int]:
    """What a user may give as `replicates`, checked."""
    if isinstance(replicates, str) and replicates == "auto":
        return AUTO
    ends = replicates if isinstance(replicates, list | tuple) else (replicates, replicates)
    if len(ends) != 2 or isinstance(replicates, str):
        raise InputError(
            f"replicates must be 'auto', a number, or the least and the most, not {replicates!r:.60}"
        )
    least = whole_number("replicates", ends[0], FEWEST_REPLICATES, MOST_REPLICATES)
    return least, whole_number("the most replicates", ends[1], least, MOST_REPLICATES)


def _with_defaults(function: Process, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that the function will see, if it takes these."""
    name = declared(function).name
    slots = list(parameters_of(function).values())
    if len(slots) < 3 and not any(slot.kind is slot.VAR_POSITIONAL for slot in slots):
        raise InputError(f"the process {name} must take (n, replicates, rng), and then its parameters")
    own = [s for s in slots[3:] if s.name not in OFFERED and s.kind not in (s.VAR_KEYWORD, s.VAR_POSITIONAL)]
    extra = parameters.keys() - {slot.name for slot in own}
    if extra and not any(slot.kind is slot.VAR_KEYWORD for slot in slots):
        known = ", ".join(slot.name for slot in own) or "none"
        raise InputError(f"'{min(extra)}' has no meaning with 'simulate: {name}'. Its parameters: {known}")
    if missing := [slot.name for slot in own if slot.default is slot.empty and slot.name not in parameters]:
        raise InputError(f"'{missing[0]}' is missing: the process {name} needs it")
    return {slot.name: slot.default for slot in own} | dict(parameters)


def _column(name: str, values: Any, shape: tuple[int, int]) -> NDArray[Any]:
    column = np.array(values, order="C")
    if column.dtype.kind not in "biuf":
        raise InputError(f"the column {name!r} must hold numbers, not {column.dtype}")
    if column.shape not in (shape, shape[:1]):
        raise InputError(
            f"the column {name!r} has shape {column.shape}, not (replicates, rungs) = {shape} or {shape[:1]}"
        )
    return column


def as_text(value: Any) -> str:
    """A parameter as short text, such as `uniform(1 3)`."""
    if isinstance(value, Mapping):
        if len(value) != 1:
            return " ".join(as_text(value[key]) for key in sorted(value))
        ((family, arguments),) = value.items()
        return f"{family}({as_text(arguments)})"
    if isinstance(value, list | tuple):
        return " ".join(map(as_text, value))
    if is_number(value):
        return f"{value:.12g}"
    if not ADDRESS.search(text := str(value)) or isinstance(value, str):
        return text
    if isinstance(value, partial):
        return f"{as_text(value.func)}({as_text([*value.args, *value.keywords.values()])})"
    if family := getattr(getattr(value, "dist", None), "name", None):
        # One of SciPy's frozen laws.
        return f"{family}({as_text([*value.args, *value.kwds.values()])})"
    return str(getattr(value, "__name__", type(value).__name__))


def _is_plain(value: Any) -> bool:
    """Whether it is what a config can hold, so that two which read alike are a slip."""
    if isinstance(value, Mapping | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str | Real | None)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
