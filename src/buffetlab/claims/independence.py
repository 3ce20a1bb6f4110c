"""What every bound in the study rests on: replicates are independent, though the rungs of a path are not."""

import numpy as np

from buffetlab.claims.base import Case, Claim, Control, Rungs, unmet
from buffetlab.claims.errors_of_mean import with_limit
from buffetlab.claims.mean import PATHS
from buffetlab.evidence.measures import Floats, Measure, as_kind, proportion, zero_mean

MANY_TASTINGS = 100
LAGS = (1, 2, 10, 100, 1000)


def _uncorrelated(first: Floats, second: Floats, name: str) -> Measure:
    return zero_mean((first - first.mean()) * (second - second.mean()), name)


def _test(case: Case) -> Rungs:
    """Two paths with many tastings agree in every statistic only if they share a stream."""
    z = case["Z"][:, -1]
    records = np.column_stack([z, case["K_mean"], case["K_sq_mean"], case["R_mean"]])
    busy = records[case["K_mean"][:, -1] * case.n[-1] >= MANY_TASTINGS]
    repeated = np.arange(len(busy)) >= len(np.unique(busy, axis=0))
    ties = as_kind("exact", [proportion(repeated, "paths that repeat another", 0.0)])
    lagged = [
        _uncorrelated(z[lag:], z[:-lag], f"correlation at lag {lag}") for lag in LAGS if 2 * lag < z.size
    ]
    yield case.n[-1], ties + lagged


def _control(case: Case) -> Control:
    means = case["K_mean"]
    test = _uncorrelated(means[:, 0], means[:, -1], "correlation of first and last rung")
    return Control("the rungs of a path are independent too", [(case.n[-1], [test])])


INDEPENDENT_REPLICATES = Claim(
    "independent-replicates",
    "the study",
    r"No path repeats another, and $Z$ is uncorrelated between replicates.",
    PATHS,
    test=_test,
    control=_control,
    refuses=lambda case: unmet((len(case.n) > 1 and case.n[-1] >= 1000, "two rungs or more, up to n ≥ 1000")),
    options=with_limit,
)
