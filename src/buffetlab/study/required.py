"""How large n must be for each limit theorem to come within tolerance."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import inf, log10, sqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from buffetlab.claims.base import Case, Claim
from buffetlab.claims.registry import CLAIMS
from buffetlab.errors import InputError
from buffetlab.evidence.measures import Measure
from buffetlab.evidence.verdicts import ExactFamily, decide
from buffetlab.ibp.model import WeightedIBP
from buffetlab.streams import Seed, root_sequence
from buffetlab.study.sampling.buffets import as_columns
from buffetlab.theory.distances import clt_distances, estimator_distances, lln_distances

EXACT = {"dishes-lln": lln_distances, "dishes-clt": clt_distances, "beta-hat": estimator_distances}
SIMULATED = ("mean-lln", "mean-clt", "prediction-clt", "interval-coverage", "interval-corrected")
TOLERANCES = {"ks": 0.04, "variance": 0.08, "mean": 0.1, "coverage": 0.015, "relative": 0.05}
TOP_EXPONENT = 300
# A shift of μ standard deviations costs an interval at most φ(1) μ² of its coverage.
COVERAGE_COST = 0.242


def required_n(
    model: WeightedIBP,
    *,
    tolerances: Mapping[str, float] | None = None,
    n: Sequence[int] = (10, 30, 100, 300, 1000, 3000),
    replicates: int = 10_000,
    rng: Seed = None,
) -> pd.DataFrame:
    """For each limit theorem, the n from which it is within tolerance for this model, and how that is known.

    `method` is "exact" (from the Poisson law of L_n), "simulated" (between two rungs of `n`), "at most"
    (already so at the first rung), "projected" (past the last rung, at the theorem's own pace: an order of
    magnitude only) or "never". An n past 1e300 is inf. `tolerances` overrides entries of TOLERANCES.
    """
    chosen = TOLERANCES | dict(tolerances or {})
    if chosen.keys() != TOLERANCES.keys() or not all(value > 0 for value in chosen.values()):
        raise InputError(f"tolerances takes positive values for {', '.join(TOLERANCES)}, not {tolerances}")
    rungs = sorted(set(n))
    if len(rungs) < 3 or rungs[0] < 2 or replicates < 1000:
        raise InputError(
            "required_n needs three rungs of n or more, all above 1, and 1000 replicates or more"
        )
    if not np.isfinite(model.weights.second_moment):
        raise InputError("the limit theorems need weights with a finite variance")
    root = root_sequence(rng)
    columns = as_columns(model.simulate(rungs, replicates, limit=True, rng=root))
    case = Case("", model, {"n": rungs, "limit": True}, root, columns.__getitem__)
    return pd.DataFrame(thresholds(case, chosen)).set_index("claim")


def thresholds(case: Case, tolerances: Mapping[str, float]) -> Iterator[dict[str, Any]]:
    """A row for each limit that the case's samples can speak to."""
    names = [*(EXACT if case.model.beta >= 0 else ()), *(SIMULATED if case.settings.get("limit") else ())]
    for name in names:
        if name in EXACT and case.model.weights.constant:
            n, method = _exact(partial(EXACT[name], case.theory), tolerances), "exact"
        else:
            n, method = _simulated(CLAIMS[name], case, tolerances)
        yield {"claim": name, "n": float(f"{n:.2g}"), "method": method}


def _exact(distances: Callable[[float], dict[str, float]], tolerances: Mapping[str, float]) -> float:
    def excess(exponent: float) -> float:
        return max(value / tolerances[key] for key, value in distances(round(10**exponent)).items()) - 1

    # A distance can dip where an error changes sign, so two rungs in a row must pass.
    exponents = np.geomspace(0.5, TOP_EXPONENT, 23).tolist()
    failed = None
    passed: list[float] = []
    for exponent in exponents:
        if excess(exponent) > 0:
            failed, passed = exponent, []
        elif len(passed := [*passed, exponent]) == 2:
            break
    if not passed:
        return inf
    return 10 ** (passed[0] if failed is None else float(brentq(excess, failed, passed[0], xtol=0.01)))


def _simulated(claim: Claim, case: Case, tolerances: Mapping[str, float]) -> tuple[float, str]:
    ladder = [(n, measures) for n, measures in claim.test(case) if any(m.kind == "limit" for m in measures)]
    excesses = [_excess(measures, tolerances) for _, measures in ladder]
    failing = [rung for rung, excess in enumerate(excesses) if not excess <= 1]
    if not failing:
        return ladder[0][0], "at most"
    last = failing[-1]
    n, excess = ladder[last][0], excesses[last]
    if last + 1 < len(ladder):
        share = np.log(excess) / np.log(excess / excesses[last + 1]) if excess < inf else 1.0
        return n * (ladder[last + 1][0] / n) ** share, "simulated"
    pace = claim.pace_on(case)
    assert pace is not None, "only a limit can require an n"
    if claim.outside(case) and decide(ladder, pace, tolerances, ExactFamily.of([])).word == "contradicted":
        return inf, "never"
    return _projected(pace, n, _linear_excess(ladder[last][1], tolerances)), "projected"


def _excess(measures: Sequence[Measure], tolerances: Mapping[str, float]) -> float:
    ratios = [m.distance / tolerances[m.tolerance] for m in measures if m.kind == "limit"]
    return inf if np.isnan(ratios).any() else max(ratios)


def _linear_excess(measures: Sequence[Measure], tolerances: Mapping[str, float]) -> float:
    """An excess that falls with the pace: that of the mean where it is off, as KS and coverage are curved."""
    centre = next((m for m in measures if m.name == "mean"), None)
    if centre is None or centre.distance < 2 * tolerances["mean"]:
        return _excess(measures, tolerances)
    allowed = tolerances["mean"] if centre.kind == "limit" else sqrt(tolerances["coverage"] / COVERAGE_COST)
    return max(centre.distance / allowed, 1.0)


def _projected(pace: Callable[[float], float], n: float, excess: float) -> float:
    def left(exponent: float) -> float:
        return excess * pace(10.0**exponent) / pace(n) - 1

    if not left(TOP_EXPONENT) <= 0:
        return inf
    return 10 ** float(brentq(left, log10(n) - 1e-9, TOP_EXPONENT, xtol=0.01))
