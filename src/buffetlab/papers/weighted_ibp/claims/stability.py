"""Stable convergence: each CLT holds within every cell of partitions by early events and by the limits."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import buffetlab as bl
from buffetlab.papers.weighted_ibp.claims import growth, mean
from buffetlab.papers.weighted_ibp.counts import clt
from buffetlab.papers.weighted_ibp.errors_of_mean import mean_error, prediction_error, spread
from buffetlab.papers.weighted_ibp.setting import Setting, on_setting, unmet


def _early_and_late(b: Setting) -> dict[str, Any]:
    s = b.s
    variables = {"K_1": s["K_first"], "L_10": s["L_ten"]}
    if "K_mean" not in s:
        return variables
    variables |= {} if b.fixed else {"R_1": s["R_first"]}
    return variables | {"Z": s["Z" if "Z" in s else "K_next"][:, -1], "σ": spread(s)[:, -1]}


def _stable(plain: bl.Claim, subject: str, claim: Callable[..., bl.Claim], **keywords: Any) -> bl.Claim:
    stable = bl.all_of(
        f"{plain.name}-stable",
        on_setting(lambda b: [claim(b, stable_given=_early_and_late(b))]),
        title=f"{plain.title} is stable",
        statement=f"The convergence is stable: {subject} tends to $N(0, 1)$ within each tercile of "
        r"$K_1$ and $L_{10}$, and where whole paths are drawn, of $R_1$, $Z$ and $Q - Z^2$.",
        source=plain.source,
        paper=plain.paper,
        processes=plain.processes,
        needs=[*plain.needs, "early"],
        outside=plain.outside,
        refuses=plain.refuses,
    )
    return replace(stable, **keywords)


DISHES_CLT_STABLE = _stable(
    growth.DISHES_CLT,
    r"$(L_n - \lambda a_n) / \sqrt{\lambda a_n}$",
    lambda b, **cells: clt(b, b.theory.limit, **cells),
)
MEAN_CLT_STABLE = _stable(
    mean.MEAN_CLT,
    r"$\sqrt{n}\,(\bar K_n - Z) / \hat\sigma_n$",
    lambda b, **cells: mean_error(b).in_law(**cells),
)
PREDICTION_CLT_STABLE = _stable(
    mean.PREDICTION_CLT,
    r"$\sqrt{n}\,V_n / \hat\tau_n$",
    lambda b, **cells: prediction_error(b).in_law(**cells),
    refuses=on_setting(lambda b: unmet((b.random, "random weights"))),
)
