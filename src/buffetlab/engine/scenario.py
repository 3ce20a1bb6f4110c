"""A scenario: a process, the parameters to try it at, and the claims to try on it.

Its replicates are drawn in fixed blocks, so that no number depends on how the work is split.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError, blamed_on, parameters_of, whole_number
from buffetlab.engine.claims.claim import Claim, Samples
from buffetlab.engine.measures import DEFAULTS
from buffetlab.numerics import Columns
from buffetlab.numerics.seeds import branch, root_sequence, stream

# A process is one plain function. This is how it is called, and what else it may declare.

type Process = Callable[..., Mapping[str, Any]]
# What the engine offers to a process that names it, besides the scenario's parameters.
OFFERED = ("needs", "shared")


@dataclass(frozen=True)
class Declared:
    name: str
    describe: Callable[..., Mapping[str, Any]] | None = None
    specimen: Process | None = None


def process[Function: Process](
    name: str | None = None,
    *,
    describe: Callable[..., Mapping[str, Any]] | None = None,
    specimen: Process | None = None,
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
    specimen : function of n, rng and the parameters, optional
        Draws named arrays of any shape once a scenario, which claims see as `s.specimen`, for figures.

    Examples
    --------
    >>> @process(describe=lambda n, p: {"label": f"$p = {p}$"})
    ... def coins(n, replicates, rng, p):
    ...     return {"heads": rng.binomial(np.diff(n, prepend=0), p, (replicates, len(n))).cumsum(axis=1)}
    """

    def declare(function: Function) -> Function:
        vars(function)["declared"] = Declared(name or function.__name__, describe, specimen)
        return function

    return declare


def declared(function: Process) -> Declared:
    # A functools.partial has no name of its own.
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return getattr(function, "declared", None) or Declared(name)


def with_defaults(function: Process, parameters: Mapping[str, Any]) -> dict[str, Any]:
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


def call(function: Callable[..., Any], *leading: Any, parameters: Mapping[str, Any], **offered: Any) -> Any:
    named = parameters_of(function)
    return function(*leading, **parameters, **{key: value for key, value in offered.items() if key in named})


# Drawing a scenario's replicates in fixed blocks, so that no number depends on how the work is split.

# Replicates to a call of the process and to a random stream: enough that a Python loop over n, vectorised
# over the replicates, runs near NumPy's speed. Changing it changes every seeded result.
BLOCK = 1000


@dataclass(frozen=True)
class Sampling:
    """All that a scenario's samples depend on."""

    process: Process
    n: tuple[int, ...]
    seed: int
    cases: Mapping[str, Mapping[str, Any]]
    """The parameters of each cell of the scenario's grid, by its name."""
    needs: frozenset[str]

    def root(self, case: str) -> np.random.SeedSequence:
        """Keyed by name, so that adding or moving a scenario changes no other's samples."""
        return branch(root_sequence(self.seed), case)

    def draw(self, case: str, first: int, count: int) -> Columns:
        """Replicates first, …, first + count − 1, where `first` is a multiple of BLOCK."""
        starts = range(first, first + count, BLOCK)
        blocks = [self.block(case, start // BLOCK, min(BLOCK, first + count - start)) for start in starts]
        return self.joined(case, blocks)

    def joined(self, case: str, blocks: list[Columns]) -> Columns:
        if len({tuple((name, values.ndim) for name, values in block.items()) for block in blocks}) > 1:
            raise InputError(f"{self._culprit(case)}: it must return the same columns from every call")
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def block(self, case: str, key: int | str, size: int) -> Columns:
        with blamed_on(self._culprit(case)):
            drawn = self._call(self.process, case, size, stream(self.root(case), "block", key))
            if not hasattr(drawn, "items") or not len(drawn):
                raise InputError(f"it must return a dict of named columns, not {drawn!r:.60}")
            return {str(name): _column(name, values, (size, len(self.n))) for name, values in drawn.items()}

    def specimen(self, case: str) -> Columns:
        if (draw := declared(self.process).specimen) is None:
            return {}
        with blamed_on(self._culprit(case)):
            drawn = self._call(draw, case, stream(self.root(case), "specimen"))
            return {name: np.asarray(values) for name, values in drawn.items()}

    def described(self, case: str) -> dict[str, Any]:
        if (describe := declared(self.process).describe) is None:
            return {}
        with blamed_on(case):
            return dict(self._call(describe, case))

    def _call(self, function: Any, case: str, *arguments: Any) -> Any:
        rungs = np.array(self.n, dtype=np.int64 if self.n[-1] < 2**63 else float)
        shared = branch(self.root(case), "shared")
        return call(function, rungs, *arguments, parameters=self.cases[case], needs=self.needs, shared=shared)

    def _culprit(self, case: str) -> str:
        return f"the process {declared(self.process).name} failed in the scenario {case}"


def _column(name: str, values: Any, shape: tuple[int, int]) -> NDArray[Any]:
    column = np.array(values, order="C")
    if column.dtype.kind not in "biuf":
        raise InputError(f"the column {name!r} must hold numbers, not {column.dtype}")
    if column.shape not in (shape, shape[:1]):
        raise InputError(
            f"the column {name!r} has shape {column.shape}, not (replicates, rungs) = {shape} or {shape[:1]}"
        )
    return column


# A scenario: a process, its cases, and the claims to try on them.

FEWEST_REPLICATES, MOST_REPLICATES = 10, 10**7
MOST_CASES = 10_000


@dataclass(frozen=True)
class Scenario:
    name: str
    sampling: Sampling
    replicates: int
    claims: tuple[Claim, ...]
    checks: tuple[Claim, ...] = ()
    """Checks of the sampler that were not asked for. Each gets a verdict only where it decides something."""
    tolerances: Mapping[str, float] = field(default_factory=DEFAULTS.copy)
    about: str = ""
    finds_required_n: bool = False

    def samples(self, case: str, **loaded: Any) -> Samples:
        """With no columns, unless `columns` and `specimen` are given."""
        rungs, root = np.array(self.sampling.n, dtype=float), self.sampling.root(case)
        known: dict[str, Any] = {"replicates": self.replicates, "tolerances": self.tolerances}
        return Samples(case, rungs, seed=root, parameters=self.sampling.cases[case], **known | loaded)

    def refuse_if_unfit(self) -> None:
        """Everything that can be found wrong without simulating."""
        process = declared(self.sampling.process).name
        for claim in self.claims:
            if claim.processes and process not in claim.processes:
                raise InputError(
                    f"the claim '{claim.name}' needs 'simulate: {claim.processes[0]}', not '{process}'"
                )
        for case in self.sampling.cases:
            self.sampling.described(case)
            for claim in self.claims:
                if need := refusal(claim, self.samples(case)):
                    raise InputError(f"the claim '{claim.name}' needs {need}, which {case} does not have")


def refusal(claim: Claim, s: Samples) -> str | None:
    with blamed_on(f"the claim '{claim.name}' failed in the scenario {s.name}"):
        return claim.refuses(s) if claim.refuses else None


def sampling_of(
    name: str,
    process: Process,
    claims: Iterable[Claim],
    n: Any,
    seed: int,
    parameters: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
) -> Sampling:
    if not callable(process):
        raise InputError(f"a process must be a function of (n, replicates, rng), not {process!r:.60}")
    rungs = tuple(whole_number("each n", value) for value in np.asarray(n, dtype=object).ravel())
    if not rungs or sorted(set(rungs)) != list(rungs):
        raise InputError(
            f"the rungs 'n' must increase, and {', '.join(f'{each:g}' for each in rungs)} do not"
        )
    if both := parameters.keys() & grid.keys():
        raise InputError(f"'{min(both)}' is given both by itself and under 'grid'")
    if (size := np.prod([float(len(values)) for values in grid.values()])) > MOST_CASES or not size:
        raise InputError(f"the grid has {size:g} cases, and must have from 1 to {MOST_CASES}")
    cases = {}
    for values in product(*grid.values()):
        cell = dict(zip(grid, values, strict=True))
        label = name + (
            f"[{' '.join(f'{key}={as_text(value)}' for key, value in cell.items())}]" if cell else ""
        )
        if label in cases:
            raise InputError(f"the grid has two cases named {label}")
        cases[label] = with_defaults(process, {**parameters, **cell})
    return Sampling(process, rungs, seed, cases, frozenset(need for claim in claims for need in claim.needs))


def as_claims(claims: Any) -> tuple[Claim, ...]:
    listed = tuple(claims) if isinstance(claims, list | tuple) else (claims,)
    for claim in listed or [claims]:
        if not isinstance(claim, Claim):
            raise InputError(f"{claim!r:.60} is not a claim. Make one with converges_in_law or its like")
    names = [claim.name for claim in listed]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two claims are named '{repeated[0]}'")
    return listed


def as_text(value: Any) -> str:
    """A parameter as short text, such as `uniform(1 3)`."""
    if isinstance(value, Mapping):
        if len(value) != 1:
            return " ".join(as_text(value[key]) for key in sorted(value))
        ((family, arguments),) = value.items()
        return f"{family}({as_text(arguments)})"
    if isinstance(value, list | tuple):
        return " ".join(map(as_text, value))
    return f"{value:.12g}" if isinstance(value, Real) and not isinstance(value, bool) else str(value)
