"""What every bound in the study rests on: replicates are independent, though the rungs of a path are not."""

import numpy as np

from buffetlab.claims.base import Case, Claim, Control, Rungs, unmet
from buffetlab.claims.errors_of_mean import with_limit
from buffetlab.claims.mean import PATHS
from buffetlab.evidence.measures import Floats, Measure, as_kind, proportion, zero_mean

LAGS = (1, 2, 10, 100, 1000)


def _uncorrelated(first: Floats, second: Floats, name: str) -> Measure:
    return zero_mean((first - first.mean()) * (second - second.mean()), name)


def _test(case: Case) -> Rungs:
    """Z has a density, so one tie shows that two replicates share a stream."""
    z = case["Z"][:, -1]
    ties = as_kind("exact", [proportion(np.diff(np.sort(z)) == 0, "replicates with the same Z", 0.0)])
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
    r"No two replicates share a value of $Z$, and $Z$ is uncorrelated between replicates.",
    PATHS,
    test=_test,
    control=_control,
    refuses=lambda case: unmet((case.model.beta >= 0, "beta ≥ 0")),
    options=with_limit,
)
