"""A scenario's buffet with its closed forms and exact moments, and the hypotheses that it meets."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf, isfinite, sqrt
from typing import Any

import numpy as np

import buffetlab as bl
from buffetlab.models.weights import SciPyLaw
from buffetlab.papers.weighted_ibp.buffets import buffet
from buffetlab.theory.limit_theorems import Parameters
from buffetlab.theory.moments import Exact

PAPER = "weighted-ibp"
PAST_THE_PAPER = "past-the-paper"
CHECKS = "checks"
KINDS = {PAPER: "paper", PAST_THE_PAPER: "own", CHECKS: "software"}
# A gamma weight this many standard deviations out is rarer than any study could see.
FAR_SDS = 40


class Setting(bl.Samples):
    """The `s` of this paper's claims."""

    @cached_property
    def model(self) -> bl.WeightedIBP:
        given = self.parameters
        return buffet(self.n, self.shared, given["alpha"], given["beta"], given["c"], given["weights"])

    @cached_property
    def theory(self) -> Parameters:
        model = self.model
        return Parameters(model.alpha, model.beta, model.c, model.weights.mean, model.weights.second_moment)

    @cached_property
    def exact(self) -> Exact:
        return Exact(self.model.alpha, self.model.beta, self.model.c, self.model.weights)

    @property
    def beta(self) -> float:
        return self.model.beta

    @property
    def kappa(self) -> float:
        return self.theory.q / self.theory.r**2

    @property
    def constant(self) -> bool:
        return self.model.weights.constant

    @property
    def unit(self) -> bool:
        return self.constant and self.theory.r == 1

    @property
    def random(self) -> bool:
        """q > r². A constant that drifts is not random."""
        return self.kappa > 1 + 1e-12

    @property
    def fixed(self) -> bool:
        """Whether every replicate has the same weights."""
        return self.constant or self._family("given") is not None

    @property
    def biased(self) -> bool:
        return self.beta > 0 and not np.isclose(self.theory.r, 1, rtol=1e-12)

    @property
    def decay(self) -> float:
        """E R_n − r is of order n to minus this."""
        weights = self.model.weights
        return weights.decay if isinstance(weights, bl.Drifting) and weights.amplitude else inf

    @property
    def tail_index(self) -> float:
        """Below 2 if the variance is infinite."""
        drift = self._family("drifting")
        spec = drift["base"] if drift else self.parameters["weights"]
        return spec["pareto"][1] if isinstance(spec, dict) and "pareto" in spec else inf

    @property
    def heaviest(self) -> float:
        """The largest weight that could turn up, over r."""
        weights = self.model.weights
        if isfinite(weights.high) or isinstance(getattr(weights, "base", weights), SciPyLaw):
            return weights.high / self.theory.r
        return 1 + FAR_SDS * sqrt(self.kappa - 1)

    def horizon(self, n: float) -> float:
        """The m of E(Z | F_m), which stands for Z. It is infinite past the rungs, or for constant weights."""
        last = self.n[-1]
        return inf if self.constant or n > last else float(np.ceil(self.parameters["horizon"] * last))

    def _family(self, name: str) -> Any:
        spec = self.parameters["weights"]
        return spec.get(name) if isinstance(spec, dict) else None


def claim(
    name: str,
    statement_of: Callable[[Setting], bl.Claim | Sequence[bl.Claim]],
    paper: str = PAPER,
    processes: Sequence[str] = ("paths",),
    **keywords: Any,
) -> bl.Claim:
    """`all_of`, where each function gets a `Setting` as its s."""
    given: Any = {key: on_setting(value) if callable(value) else value for key, value in keywords.items()}
    return bl.all_of(
        name, on_setting(statement_of), paper=paper, processes=processes, **{"kind": KINDS[paper]} | given
    )


def on_setting[Found](function: Callable[[Setting], Found]) -> Callable[[bl.Samples], Found]:
    return lambda s: function(s if isinstance(s, Setting) else Setting(**vars(s)))


def unmet(*conditions: tuple[Any, str]) -> str | None:
    """The description of the first condition that does not hold."""
    return next((text for holds, text in conditions if not holds), None)


def needs_two_rungs(s: Setting) -> str | None:
    return unmet((len(s.n) > 1, "two rungs of n or more"))


def outside_condition_5(s: Setting) -> str | None:
    """E|R̄_n − r| is of order n^(1/a − 1) for a tail index a < 2, and must be o(n^(−β/2))."""
    light = isfinite(s.theory.q) or (s.tail_index < inf and s.beta / 2 < 1 - 1 / s.tail_index)
    return unmet(
        (light, "the weights' tail is too heavy"), (s.decay > s.beta / 2, "the weights drift too slowly")
    )


def outside_theorem_8(s: Setting) -> str | None:
    return unmet(
        (s.beta < 0.5 or s.unit, "β ≥ 1/2 and the weights are not all 1"),
        (isfinite(s.model.weights.high), "the weights are unbounded"),
    )


def outside_proof(s: Setting) -> str | None:
    """(H1) and (H2) of docs/proof.md."""
    return unmet(
        (isfinite(s.theory.q), "E R² is infinite"),
        (s.decay > s.beta - 0.5 + 1e-12, "the weights drift too slowly"),
    )
