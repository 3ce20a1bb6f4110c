"""Choosing a prior by the number of clusters that one expects."""

import math
from collections.abc import Callable

from scipy.optimize import brentq

from buffetlab.base.errors import InputError, finite_number, whole_number
from buffetlab.models.kingman.prior import PoissonKingman
from buffetlab.theory.clusters import expected_clusters


def prior_for_clusters(
    expected: float, n: int, family: str = "pitman_yor", theta: float = 0.0
) -> PoissonKingman:
    """The prior of `family` under which n items form `expected` clusters on average.

    `family` is pitman_yor, inverse_gaussian, fixed_mass or doubly_tilted, which solves for b at the given θ.
    """
    families: dict[str, Callable[[float], PoissonKingman]] = {
        "pitman_yor": lambda x: PoissonKingman.pitman_yor(x - 0.5),
        "inverse_gaussian": PoissonKingman.inverse_gaussian,
        "doubly_tilted": lambda x: PoissonKingman.doubly_tilted(theta, x),
        "fixed_mass": lambda x: PoissonKingman.fixed_mass(x**-2),
    }
    if family not in families:
        raise InputError(f"family must be one of {', '.join(families)}, not {family!r}")
    if theta != 0 and family != "doubly_tilted":
        raise InputError("theta can be held fixed in the doubly_tilted family only")
    n = whole_number("n", n)
    if not 1 < finite_number("expected", expected) < n:
        raise InputError(
            f"the expected number of clusters must lie strictly between 1 and n = {n}, not {expected}"
        )

    def excess(log_x: float) -> float:
        return expected_clusters(families[family](math.exp(log_x)), n) - expected

    # In each family the mean grows with x. Large x is slow to evaluate, so it is tried last.
    low = math.log(1.001e-6)
    if (least := excess(low)) > 0:
        raise InputError(
            f"{family} priors expect at least {least + expected:.6g} clusters among {n}, so none expects "
            f"{expected:g}. pitman_yor and fixed_mass reach down to 1"
        )
    for high in (power * math.log(9.999) for power in range(7)):
        if (most := excess(high)) >= 0:
            return families[family](math.exp(brentq(excess, low, high, xtol=1e-9)))
        low = high
    raise InputError(f"{family} priors expect at most {most + expected:.9g} clusters among {n}")
