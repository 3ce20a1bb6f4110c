"""Lemmas 2 and 3, on how fast new dishes dry up."""

from dataclasses import replace

import numpy as np
from scipy import stats

import buffetlab as bl
from buffetlab.models.ibp.rates import new_dish_rates, parameters
from buffetlab.papers.weighted_ibp.processes.dishes import burst_size
from buffetlab.papers.weighted_ibp.setting import PAPER, Setting, on_setting, unmet


def _rate_orders(b: Setting, exponent: float) -> list[bl.Claim]:
    """Each ratio that Lemma 2 bounds has a finite limit, which the samplers' own Λ must approach."""
    s, theory = b.s, b.theory
    total, step = theory.c + s.n * s["R_mean"], s["R_first"][:, None]
    model = parameters(theory.alpha, b.beta, theory.c)
    rate, next_rate = (new_dish_rates(model, at.ravel()).reshape(at.shape) for at in (total, total + step))
    leading = theory.rate_constant * (theory.r * s.n) ** exponent
    remainder = total * (rate / (theory.rate_constant * total**exponent) - 1)
    return [
        bl.converges_to("x h(x)", remainder, b.beta * (b.beta - 1) / 2, scale=1),
        bl.converges_to("Λ_n", rate / leading, 1),
        bl.converges_to("the step", (rate - next_rate) * theory.r * s.n / (-exponent * step * leading), 1),
    ]


RATE_BOUNDS = bl.all_of(
    "rate-bounds",
    on_setting(lambda b: _rate_orders(b, b.beta - 1)),
    title="The rate of new dishes",
    statement=r"$\Lambda_n = C D_n^{\beta-1}(1 + h(D_n))$ with $x\,h(x)$ bounded, "
    r"$\Lambda_n = O(n^{\beta-1})$ and $|\Lambda_{n+1} - \Lambda_n| = O(R_{n+1} n^{\beta-2})$. Each ratio is "
    r"checked against its finite limit; that of $x\,h(x)$ is $\beta(\beta - 1)/2$.",
    source="Lemma 2",
    paper=PAPER,
    processes=["paths"],
    needs=["early"],
    control=on_setting(
        lambda b: bl.all_of("one more power of n: Λ_n = O(n^(β−2))", _rate_orders(b, b.beta - 2))
    ),
    refuses=lambda s: unmet((s.n[-1] <= 1e9, "n ≤ 1e9, past which h is lost to rounding")),
)


def _bursts_stop(s: bl.Samples, name: str, size: int) -> bl.Claim:
    """The indicator of N_m ≥ size tends to 0 almost surely. The tally shows if it is ever 1 in a span."""
    some = np.diff(s[f"N_at_least_{size}"], prepend=0.0) > 0
    none = np.zeros(some.shape)
    return bl.converges_to(
        name, none, 0, almost_surely=(none, some), tolerances={"relative": s.tolerances["exceptions"]}
    )


def _finite_menu(b: Setting) -> list[bl.Claim]:
    s, theory = b.s, b.theory
    claims = [_bursts_stop(s, "large bursts", burst_size(b.beta))]
    if b.beta < 0:
        # E e^L = E exp((e − 1) Σ Λ_j), which is largest when every weight is at its least.
        bound = (np.e - 1) * replace(theory, r=b.model.weights.low).expected_dishes(1e300)
        claims.append(bl.has_moments("E e^L over its bound", np.exp(s["L"] - bound), 1.0, at_most=True))
    if b.beta < 0 and b.unit:
        mean = -theory.alpha * theory.c / b.beta
        constants = [bl.Constant("E L", mean, lambda n: b.exact.dishes(n)[::2], s["L"][:, -1])]
        claims.append(bl.converges_in_law("L", s["L"], stats.poisson(mean), constants=constants))
    return claims


def _menu_control(b: Setting) -> bl.Claim:
    if b.beta < 0:
        return bl.converges_in_law("L is Poisson(α), as L_1 is", b.s["L"], stats.poisson(b.model.alpha))
    return _bursts_stop(b.s, "bursts smaller by one stop too", burst_size(b.beta) - 1)


FINITE_MENU = bl.all_of(
    "finite-menu",
    on_setting(_finite_menu),
    title="New dishes dry up",
    statement=r"$N_i > 1/(1 - \beta)$ only finitely often. For $\beta < 0$, $L = \sup L_n$ has "
    r"$E e^L < \infty$, and for $R \equiv 1$ it is $\mathrm{Poisson}(-\alpha c / \beta)$.",
    source="Lemma 3",
    paper=PAPER,
    processes=["dishes"],
    needs=["bursts"],
    control=on_setting(_menu_control),
    refuses=lambda s: unmet((len(s.n) > 1, "two rungs of n or more")),
)
