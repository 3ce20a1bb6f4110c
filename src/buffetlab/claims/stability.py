"""Stable convergence: each CLT holds within every cell of partitions by early events and by the limits."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import special

from buffetlab.claims.base import Case, Claim, Control, Rungs, unmet
from buffetlab.claims.dishes import DISHES_CLT, standardised
from buffetlab.claims.errors_of_mean import mean_error, prediction_error, sigma, tau
from buffetlab.claims.mean import MEAN_CLT, PATHS, PREDICTION_CLT
from buffetlab.evidence.measures import (
    Floats,
    as_kind,
    average,
    poisson_transform,
    standard_normal,
    uniformity,
    unit_variance,
)

THIRDS = ("low", "middle", "high")


def cells(case: Case) -> dict[str, NDArray[np.bool_]]:
    """Terciles of each variable. Ties are broken at random, so that all cells are equally large."""
    variables = {"K_1": case["K_first"], "L_10": case["L_ten"]}
    if not case.model.weights.constant:
        variables["R_1"] = case["R_first"]
    variables["Z"] = case["Z" if case.settings.get("limit") else "K_next"][:, -1]
    variables["σ"] = np.nan_to_num(sigma(case)[:, -1])
    partition: dict[str, NDArray[np.bool_]] = {}
    for name, values in variables.items():
        order = np.lexsort((case.noise("ties", name).random(values.size), values))
        tercile = np.argsort(order) * 3 // values.size
        partition |= {f"{name} {third}": tercile == index for index, third in enumerate(THIRDS)}
    return partition


def _within_cells(case: Case, statistic: Floats) -> Rungs:
    partition = cells(case)
    for n, column in zip(case.n, statistic.T, strict=True):
        defined = ~np.isnan(column)
        measures = as_kind("note", standard_normal(column[defined]))
        for name, cell in partition.items():
            values = column[cell & defined]
            measures += [
                uniformity(special.ndtr(values), f"KS | {name}", "cell_ks"),
                unit_variance(values, f"variance | {name}", "cell_variance"),
                *as_kind("note", [average(values, f"mean | {name}", "")]),
            ]
        yield float(n), measures


def _in_law_only(case: Case) -> Control:
    first = special.ndtri(poisson_transform(case["K_first"], case.model.alpha, case.noise("first")))
    alternating = first[:, None] * (-1.0) ** np.arange(len(case.n))
    return Control("(−1)^k X over rungs k, X normal and fixed by K_1", _within_cells(case, alternating))


def _stable(
    clt: Claim, subject: str, statistic: Callable[[Case], Floats], constant_too: bool = True
) -> Claim:
    return Claim(
        f"{clt.name}-stable",
        clt.source,
        f"The convergence is stable: {subject} tends to $N(0, 1)$ within each tercile of "
        r"$K_1$, $R_1$, $L_{10}$, $Z$ and $\sigma$.",
        PATHS,
        test=lambda case: _within_cells(case, statistic(case)),
        control=_in_law_only,
        pace=clt.pace,
        outside=clt.outside,
        refuses=lambda case: (
            unmet((constant_too or case.random_weights, "random weights")) or clt.refuses(case)
        ),
        options=clt.options,
    )


DISHES_CLT_STABLE = _stable(
    DISHES_CLT,
    r"$(L_n - \lambda a_n) / \sqrt{\lambda a_n}$",
    lambda case: standardised(case, case["L"], case.theory.limit),
)
MEAN_CLT_STABLE = _stable(
    MEAN_CLT, r"$\sqrt n\,(\bar K_n - Z) / \hat\sigma_n$", lambda case: mean_error(case) / sigma(case)
)
PREDICTION_CLT_STABLE = _stable(
    PREDICTION_CLT,
    r"$\sqrt n\,V_n / \hat\tau_n$",
    lambda case: prediction_error(case) / tau(case),
    constant_too=False,
)
