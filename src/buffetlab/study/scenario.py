"""A scenario: a process, its cases, and the claims to try on them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from buffetlab.base.errors import InputError, whole_number
from buffetlab.claims.base import Claim
from buffetlab.claims.samples import Samples
from buffetlab.evidence.tolerances import DEFAULTS
from buffetlab.study.process import Process, blamed_on, declared, with_defaults
from buffetlab.study.sampling import Sampling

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
