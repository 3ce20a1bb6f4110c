"""The errors of K̄_n and Z_n, times √n, each with its stated variance, exact moments and constants."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, isfinite, sqrt
from typing import Any

import numpy as np
from scipy import special, stats

import buffetlab as bl
from buffetlab.engine.measures import squared_deviations
from buffetlab.numerics import Floats
from buffetlab.papers.weighted_ibp.claims.counts import (
    CENTRING_TOLERANCE,
    VARIANCE_TOLERANCE,
    earlier,
    scaled,
)
from buffetlab.papers.weighted_ibp.claims.setting import Setting
from buffetlab.theory import limit_theorems as stated

LEVELS = (0.8, 0.9, 0.95, 0.99)
BIAS_TOLERANCE = 1e-5
# The sampler's Z under constant weights is within this share of a standard deviation: see docs/ibp.md.
Z_ERROR = 0.01
type Factor = Callable[[Any], Any]
"""A variance over Q − Z², as a function of κ = q/r²."""
type Exactly = Callable[[float, float], Any]


def sigma_factor(kappa: Any) -> Any:
    return stated.mean_variance(kappa, 1.0)


def tau_factor(kappa: Any) -> Any:
    return stated.prediction_variance(kappa, 1.0)


def spread(s: bl.Samples) -> Floats:
    """ΣK²/n − K̄², which tends to Q − Z²."""
    return np.maximum(s["K_sq_mean"] - s["K_mean"] ** 2, 0.0)


def sample_kappa(s: bl.Samples) -> Floats:
    return np.asarray(s["R_sq_mean"] / s["R_mean"] ** 2)


@dataclass(frozen=True)
class Error:
    """√n times an error, which is stated to tend to N(0, variance)."""

    s: Setting
    subject: str
    values: Floats
    variance: Floats
    moments: Callable[[float], bl.Moments]
    constants: list[bl.Constant]
    is_gap: bool = False
    """Whether it is V_n, which needs no Z."""

    def shifted(self, subject: str, centre: Callable[[Any], Any], *constants: bl.Constant) -> Error:
        def moments(n: float) -> bl.Moments:
            found = self.moments(n)
            return found._replace(
                mean=found.mean - centre(n), mean_error=found.mean_error + 1e-14 * abs(centre(n))
            )

        values, more = self.values - centre(self.s.n), [*self.constants, *constants]
        return replace(self, subject=subject, values=values, moments=moments, constants=more)

    def in_law(self, name: str = "the CLT", **keywords: Any) -> bl.Claim:
        """For τ = 0 the limit is the point mass at 0."""
        if not self.variance.any() and not self.s.random:
            scale = sqrt(self.s.exact.spread(inf).value)
            return bl.converges_to(name, self.values, 0, scale=scale, **self._exactly())
        limit = stats.norm(0, np.sqrt(self.variance))
        return bl.converges_in_law(name, self.values, limit, **self._exactly(), **keywords)

    def covering(self, name: str = "the interval", **keywords: Any) -> bl.Claim:
        scale = np.sqrt(self.variance)

        def interval(s: bl.Samples, level: float) -> tuple[Floats, Floats]:
            width = special.ndtri((1 + level) / 2) * scale
            return self.values - width, self.values + width

        return bl.covers(name, interval, 0, LEVELS, **self._exactly() | keywords)

    def _exactly(self) -> dict[str, Any]:
        # For β < 0 the buffet may stay empty, and then there is nothing to estimate.
        given = self.s["L"] > 0 if self.s.beta < 0 else None
        if not isfinite(self.s.kappa):
            return {"given": given}
        return {"given": given, "moments": self.moments, "constants": [*self.constants, self._centring()]}

    def _centring(self) -> bl.Constant:
        def computed(n: float) -> tuple[float, float]:
            found = self.moments(n)
            return found.mean, found.mean_error

        far = self.moments(1e300).limit_variance
        tolerance = CENTRING_TOLERANCE * sqrt(far if far > 0 else self.s.exact.spread(inf).value)
        return bl.Constant(f"the centring of {self.subject}", 0.0, computed, self.values[:, -1], tolerance)


def root_n_moments(s: Setting, exactly: Exactly, n: float, uses_z: bool = True) -> bl.Moments:
    """Of √n times an error. One dish moves it by a few units, and one heavy customer by up to √n."""
    jump = min(sqrt(n), 4 * max(1.0, s.heaviest / sqrt(n)))
    if not uses_z and (s.constant or (s.random and s.decay == inf and not s.fixed)):
        # In V_n a dish counts only as far as its tasters' weights differ.
        unlike = max(sqrt(max(s.kappa - 1, 0)), (s.heaviest - s.model.weights.low / s.theory.r) / sqrt(n))
        alike = (abs(s.model.c) + abs(s.beta)) * sqrt(n) / (s.model.c + s.theory.r * n)
        jump = alike + min(jump, 4 * unlike)
    moments = scaled(bl.Moments(*exactly(n, s.horizon(n))), 0.0, sqrt(n))._replace(
        jump=jump, on_all_paths=True
    )
    if s.constant and uses_z and n <= s.n[-1]:
        return moments._replace(
            mean_error=moments.mean_error + Z_ERROR * sqrt(moments.variance * n / s.n[-1])
        )
    return moments


def factor_constant(
    s: Setting, name: str, factor: float, exactly: Exactly, values: Floats | None
) -> bl.Constant:
    """n Var / E(Q − Z²). The simulation's estimate is made up by the exact variance past the horizon."""

    def computed(n: float) -> tuple[float, float]:
        found, limit = exactly(n, inf), s.exact.spread(inf)
        value = n * found.variance / limit.value
        return value, (n * found.variance_error + value * limit.error) / limit.value

    def simulated(_: bl.Samples) -> Floats:
        assert values is not None
        n, last = float(s.n[-1]), values[:, -1]
        beyond = n * (exactly(n, inf).variance - exactly(n, s.horizon(n)).variance)
        return np.asarray((squared_deviations(last) + beyond) / s.exact.spread(inf).value)

    tolerance = VARIANCE_TOLERANCE * (factor if factor > 1e-9 else 1.0)
    return bl.Constant(
        f"the factor of {name}", factor, computed, None if values is None else simulated, tolerance
    )


def bias_constant(s: Setting, name: str, share: float, exactly: Exactly, values: Floats) -> list[bl.Constant]:
    """The mean error over Λ_n. For β ≤ 0 the bias is O(1/n), and b_n is not its leading term."""

    def computed(n: float) -> tuple[float, float]:
        points = [(k, exactly(k, inf), s.exact.rate(k)) for k in (n, earlier(n))]
        (late, rate), (early, early_rate) = ((k * found.mean, k * rate.value) for k, found, rate in points)
        value = (late - early) / (rate - early_rate)
        error = sum(k * (found.mean_error + abs(value) * rate.error) for k, found, rate in points)
        return value, error / abs(rate - early_rate)

    if s.beta <= 0:
        return []
    n, bias = float(s.n[-1]), share * float(stated.bias(1.0, s.beta, s.theory.r))
    simulated = values[:, -1] / sqrt(n) / float(s.theory.rate(s.theory.r * n))
    return [
        bl.Constant(
            f"the bias of {name} over Λ_n", bias, computed, simulated, BIAS_TOLERANCE * max(abs(bias), 0.01)
        )
    ]


def _mean_estimate(s: Setting, factor: Factor, n: float) -> float:
    """E[factor(κ̂) (ΣK²/n − K̄²)]. The factors are linear in κ̂, so it needs only these two means."""
    plain, weighted = s.exact.spread(n).value, s.exact.weighted_spread(n).value
    return plain * factor(weighted / plain) if plain > 0 else 0.0


def _about_z(s: Setting, subject: str, name: str, error: Floats, exactly: Exactly, factor: Factor) -> Error:
    """Each rung n tests the variance up to the horizon m, which is less by κ n/m: (11) of docs/proof.md."""
    kappa = sample_kappa(s)
    values, share = np.sqrt(s.n) * error, s.n / s.horizon(0)

    def moments(n: float) -> bl.Moments:
        mean = _mean_estimate(s, lambda kappa: factor(kappa) - kappa * n / s.horizon(n), n)
        return root_n_moments(s, exactly, n)._replace(limit_variance=mean)

    variance = np.maximum(factor(kappa) - kappa * share, 0.0) * spread(s)
    return Error(
        s, subject, values, variance, moments, [factor_constant(s, name, factor(s.kappa), exactly, values)]
    )


def mean_error(s: Setting, factor: Factor = sigma_factor) -> Error:
    """√n (K̄_n − Z)."""
    return _about_z(s, "K̄_n − Z", "σ²", s["K_mean"] - s["Z"], s.exact.error, factor)


def predictor_error(s: Setting, factor: Factor = lambda kappa: kappa) -> Error:
    """√n (Z_n − Z)."""
    return _about_z(s, "Z_n − Z", "Theorem 10's V", s["K_next"] - s["Z"], s.exact.forecast_error, factor)


def prediction_error(s: Setting, factor: Factor = tau_factor) -> Error:
    """√n V_n. Its variance has the true κ, since that of a few weights can be 1."""
    values, stated_factor = np.sqrt(s.n) * s["V"], float(factor(s.kappa if s.random else 1.0))

    def moments(n: float) -> bl.Moments:
        found = root_n_moments(s, _gap(s), n, uses_z=False)
        return found._replace(limit_variance=stated_factor * s.exact.spread(n).value)

    constants = [factor_constant(s, "τ²", stated_factor, _gap(s), values)]
    return Error(
        s,
        "V_n",
        values,
        np.nan_to_num(stated_factor * spread(s), posinf=1e300),
        moments,
        constants,
        is_gap=True,
    )


def _gap(s: Setting) -> Exactly:
    return lambda n, m: s.exact.gap(n)


def less_bias(error: Error) -> Error:
    """Less its share of b_n, with Λ_n taken at the weight sum r n, which Lemma 5 of the proof allows."""
    s = error.s
    name, share, exactly = ("V_n", 1 - s.beta, _gap(s)) if error.is_gap else ("K̄_n", 1.0, s.exact.error)

    def centre(n: Any) -> Any:
        return share * np.sqrt(n) * stated.bias(s.theory.rate(s.theory.r * n), s.beta, s.theory.r)

    return error.shifted(
        f"{error.subject}, less its bias", centre, *bias_constant(s, name, share, exactly, error.values)
    )


def corrected_error(s: Setting, factor: Factor = sigma_factor) -> Error:
    """√n (K̄_n − b̂_n − Z), with the corrected interval's own variance, all from the data and β.

    Where E(Z | F_m) stands for Z, that variance is cut to the exact share of it that arises by m.
    """
    exactly, kappa = s.exact.corrected_error, sample_kappa(s)
    centre, variance = stated.corrected_mean(s.n, s.beta, s["L"], s["K_mean"], spread(s), s["R_mean"], kappa)
    values = np.sqrt(s.n) * (centre - s["Z"])
    variance = s.n * variance + (factor(kappa) - sigma_factor(kappa)) * spread(s)

    def by_horizon(n: float) -> float:
        is_cut = isfinite(s.kappa) and s.horizon(n) < inf and not s.is_trial
        return exactly(n, s.horizon(n)).variance / exactly(n, inf).variance if is_cut else 1.0

    variance = variance * list(map(by_horizon, s.n.tolist()))

    def moments(n: float) -> bl.Moments:
        if s.beta <= 0:
            # Here many paths have a variance near 0, beside which the noise of a sample mean would be large.
            typical = _mean_estimate(s, factor, n) * by_horizon(n)
        elif n in s.n:
            typical = float(variance[:, s.n == n].mean())
        else:
            totals = s.exact.dishes(n).mean, 0.0, s.exact.spread(n).value, s.theory.r, s.kappa
            typical = n * float(stated.corrected_mean(n, s.beta, *totals)[1])
        return root_n_moments(s, exactly, n)._replace(limit_variance=typical)

    constants = [
        factor_constant(s, "σ², for the corrected interval", factor(s.kappa), exactly, values),
        *bias_constant(s, "K̄_n", 1.0, s.exact.error, np.sqrt(s.n) * (s["K_mean"] - s["Z"])),
    ]
    return Error(s, "the corrected interval", values, variance, moments, constants)
