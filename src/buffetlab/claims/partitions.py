"""The number of clusters under a 1/2-stable Poisson-Kingman prior."""

import numpy as np

from buffetlab.claims.base import Case, Claim, Control, Rungs, merged, unmet, worst_from_here
from buffetlab.claims.sticks import prior_setting
from buffetlab.evidence.measures import average, exactly_uniform, randomised
from buffetlab.kingman.prior import PoissonKingman
from buffetlab.theory.clusters import cluster_pmf

EXACT_UP_TO = 10_000


def _exact_law(case: Case, prior: PoissonKingman) -> Rungs:
    for rung, (n, counts) in enumerate(case.by_rung(case["clusters"])):
        if n <= EXACT_UP_TO:
            cdf, k = np.cumsum(np.r_[0.0, cluster_pmf(prior, int(n))]), counts.astype(int)
            yield n, exactly_uniform(randomised(cdf[k - 1], cdf[k], case.noise("clusters", rung)))


def _test(case: Case) -> Rungs:
    errors = case["clusters"] * np.sqrt(case["T"][:, None] / case.n) - 1
    # The relative error has no mean when T is heavy-tailed, so it is cut at 1.
    worst = worst_from_here(errors).clip(max=1)
    limit = ((n, [average(values, "worst later error", "relative")]) for n, values in case.by_rung(worst))
    return merged(_exact_law(case, case.model), limit)


def _control(case: Case) -> Control:
    theta = prior_setting(case, "pitman-yor")
    if theta is None:
        return Control("the stable prior's law, whatever h", _exact_law(case, PoissonKingman.stable()))
    return Control("θ off by 1/2", _exact_law(case, PoissonKingman.pitman_yor(theta + 0.5)))


PARTITION_LAW = Claim(
    "partition-law",
    "Theorem 1",
    r"The number $K_n$ of clusters among $n$ draws from the sticks has the exact law of the Poisson-Kingman "
    r"partition (tested up to $n = 10^4$), and $K_n / \sqrt n \to T^{-1/2}$ almost surely.",
    ("partitions",),
    test=_test,
    control=_control,
    pace=lambda case, n: n**-0.25,
    refuses=lambda case: unmet((2 <= case.n[0] <= EXACT_UP_TO, f"a first n from 2 to {EXACT_UP_TO}")),
)
