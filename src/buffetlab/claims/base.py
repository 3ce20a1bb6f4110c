"""What a claim declares, and the samples that it is tried on."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from buffetlab.evidence.measures import Floats, Measure
from buffetlab.evidence.verdicts import Pace
from buffetlab.streams import stream
from buffetlab.theory.dishes import Parameters

Rungs = Iterable[tuple[float, list[Measure]]]


@dataclass(frozen=True)
class Case:
    """One model with its rungs of n: a scenario, or one cell of a scenario's grid."""

    name: str
    model: Any
    """A WeightedIBP or a PoissonKingman."""
    settings: Mapping[str, Any]
    root: np.random.SeedSequence
    load: Callable[[str], NDArray[Any]] | None = None

    def __getitem__(self, column: str) -> Floats:
        """A simulated column: (replicates, rungs), or (replicates,) if it does not depend on n."""
        assert self.load is not None, "nothing has been simulated for this case"
        return np.asarray(self.load(column), dtype=float)

    @property
    def n(self) -> Floats:
        return np.array(self.settings["n"], dtype=float)

    @property
    def theory(self) -> Parameters:
        model = self.model
        return Parameters(model.alpha, model.beta, model.c, model.weights.mean, model.weights.second_moment)

    @property
    def unit_weights(self) -> bool:
        return bool(self.model.weights.constant and self.model.weights.mean == 1)

    @property
    def random_weights(self) -> bool:
        """q > r². A constant that drifts is not random."""
        return bool(self.theory.q > self.theory.r**2 * (1 + 1e-12))

    def noise(self, *purpose: str | int) -> np.random.Generator:
        """Random numbers for randomised tests, independent of the samples."""
        return stream(self.root, "noise", *purpose)

    def by_rung(self, values: Floats) -> Iterator[tuple[float, Floats]]:
        """Each n with its column of `values`, less the replicates for which it is undefined (NaN)."""
        for n, column in zip(self.n, values.T, strict=False):
            yield float(n), column[~np.isnan(column)]


@dataclass(frozen=True)
class Control:
    """A plausible wrong version of a claim, which must come out contradicted."""

    says: str
    rungs: Rungs


def _no_objection(case: Case) -> str | None:
    return None


@dataclass(frozen=True)
class Claim:
    name: str
    source: str
    statement: str
    """Text, with formulas in LaTeX between dollar signs."""
    simulations: tuple[str, ...]
    """The kinds of scenario that supply its columns."""
    test: Callable[[Case], Rungs]
    control: Callable[[Case], Control]
    pace: Callable[[Case, float], float] | None = lambda case, n: n**-0.5
    """The order of the slowest error at n, if the statement is true; None if it is not about a limit."""
    outside: Callable[[Case], str | None] = _no_objection
    """The hypothesis that a case breaks. A contradiction there is a finding, not a failure."""
    refuses: Callable[[Case], str | None] = _no_objection
    """What the claim needs of a case in order to mean anything."""
    options: Callable[[Case], Mapping[str, Any]] = field(default=lambda case: {})
    """What the simulation must record for it."""

    def pace_on(self, case: Case) -> Pace | None:
        return partial(self.pace, case) if self.pace else None


def unmet(*conditions: tuple[bool, str]) -> str | None:
    """The description of the first condition that does not hold."""
    return next((text for holds, text in conditions if not holds), None)


def worst_from_here(errors: Floats) -> Floats:
    """sup over the rungs m ≥ n of |error|, for each n but the last, where it says nothing of paths."""
    return np.maximum.accumulate(np.abs(errors[:, ::-1]), axis=1)[:, :0:-1]


def merged(*parts: Rungs) -> Rungs:
    """Several sets of measures as one ladder, with each name once a rung."""
    ladder: dict[float, dict[str, Measure]] = {}
    for part in parts:
        for n, measures in part:
            ladder.setdefault(n, {}).update((measure.name, measure) for measure in measures)
    return [(n, list(ladder[n].values())) for n in sorted(ladder)]
