"""A model as the exact moments see it, and its mean rate of new dishes at any customer."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from buffetlab.models.weights import Constant, Drift, Given, Rule, WeightLaw, compressed, rule
from buffetlab.numerics import Floats
from buffetlab.numerics.compiled import kernel
from buffetlab.numerics.special import log_gamma_ratio

# A model as the exact moments see it: known weights first, if any, and then independent random ones.


@kernel
def log_rates(beta: float, log_scale: float, totals: Floats) -> Floats:
    """log Λ at each D in `totals`, where log_scale = log C."""
    logs = np.empty(totals.size)
    for i in range(totals.size):
        logs[i] = log_scale - log_gamma_ratio(totals[i] + beta, 1.0 - beta)
    return logs


@dataclass(frozen=True)
class Schedule:
    """After an array of weights has run out, every weight is its mean."""

    alpha: float
    beta: float
    c: float
    law: WeightLaw

    @cached_property
    def log_scale(self) -> float:
        return math.log(self.alpha) + log_gamma_ratio(self.c + self.beta, 1.0 - self.beta)

    @cached_property
    def known(self) -> Floats:
        return self.law.values if isinstance(self.law, Given) else np.empty(0)

    @cached_property
    def drift(self) -> Drift:
        return Drift.of(Constant(self.law.mean) if isinstance(self.law, Given) else self.law)

    @property
    def random(self) -> bool:
        return not self.drift.base.constant

    @property
    def origin(self) -> float:
        """The nearest draw of the base law at which some D_n or Σ R_i could vanish."""
        return self.drift.base.low - self.law.low - min(self.c, 0.0)

    @cached_property
    def weight(self) -> Rule:
        return rule(self.drift.base, self.origin)

    def shifts(self, count: int) -> Floats:
        """What each of the first customers' weights adds to a draw of the base law."""
        shifts = self.drift.at(np.arange(1.0, count + 1))
        shifts[: self.known.size] = self.known[:count] - self.law.mean
        return shifts

    def shift_total(self, served: Floats) -> Floats:
        """The sum of the first `served` shifts."""
        if self.known.size:
            return np.asarray(self._known_totals[np.minimum(served, self.known.size).astype(int)])
        return self.drift.total(served) if self.drift.amplitude else np.zeros(served.shape)

    @cached_property
    def _known_totals(self) -> Floats:
        return np.append(0.0, np.cumsum(self.shifts(self.known.size)))

    def mean_weight(self, n: float) -> float:
        """E R̄_n."""
        return float(self.law.mean + self.shift_total(np.array([float(n)]))[0] / n)

    def log_rates(self, count: Floats, each: Floats) -> Floats:
        """log Λ at D = count · each, a product that may be past the range of floats."""
        within = np.minimum(count, 1e150)
        return log_rates(self.beta, self.log_scale, within * each) - (1 - self.beta) * np.log(count / within)

    def mean_square(self, n: float) -> float:
        """E Σ R_i² / n."""
        (base, amplitude, decay), served = self.drift, np.array([n])
        known = self.known[: int(min(n, self.known.size))]
        squares = Drift(base, amplitude**2, 2 * decay).total(served)[0] + np.sum((known - base.mean) ** 2)
        shift = self.shift_total(served)[0] / n
        return float(base.second_moment + 2 * base.mean * shift + squares / n)

    def spread_factor(self, n: float) -> float:
        """n Σ E R_i² / (Σ E R_i)²."""
        return self.mean_square(n) / self.mean_weight(n) ** 2


# E Λ_j and its sums, through the Laplace transform of the weights.

_SUMMED = 256
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_FAR = 1e300


def sum_rule(start: float, stop: float, summed: int = 0) -> tuple[Floats, Floats]:
    """Nodes and weights for a sum over start ≤ j < stop of terms that vary like a power of j.

    Terms before `summed` + 256 are taken singly, and the rest by the midpoint Euler-Maclaurin formula, on
    panels in log j that widen towards the middle.
    """
    single = min(max(summed + _SUMMED - start, 1), stop - start)
    nodes, start, count = start + np.arange(float(single)), start + single, stop - start - single
    if count <= 0:
        return nodes, np.ones(nodes.size)
    span = math.log1p(count / (start - 0.5))
    side = 2 * (1.6 ** np.arange(1 + math.floor(math.log(1 + span / 4, 1.6))) - 1)
    edges = np.concatenate([side, [span / 2], span - side[::-1]])
    halves = np.diff(edges)[:, None] / 2
    points = (start - 0.5) * np.exp(edges[:-1, None] + halves * (_POINTS + 1))
    # Far out the end corrections are lost in rounding, and would only cancel one another.
    ends = np.array([start - 1, start, stop - 1, stop])[: 4 if start < 1e9 else 0]
    weights = [
        np.ones(nodes.size),
        (points * halves * _WEIGHTS).ravel(),
        np.array([-1, 1, 1, -1])[: ends.size] / 24,
    ]
    return np.concatenate([nodes, points.ravel(), ends]), np.concatenate(weights)


@lru_cache(maxsize=4096)
def rate_sum(model: Schedule, start: float, stop: float) -> tuple[float, float]:
    """Σ E Λ_j over start ≤ j < stop, and its error."""
    if stop < math.inf:
        return _weighted_rates(model, *sum_rule(start, stop, model.known.size))
    if model.beta >= 0:
        return (math.inf, 0.0) if math.isfinite(model.law.mean) else (math.nan, math.inf)
    nodes, weights = sum_rule(start, _FAR, model.known.size)
    value, error = _weighted_rates(model, nodes, weights)
    rest, rest_error = _weighted_rates(model, np.array([_FAR]), np.array([_FAR]))
    unsettled = abs(model.drift.at(np.array(_FAR))) / model.law.low * (1 - model.beta)
    return value - rest / model.beta, float(error - (rest_error + rest * unsettled) / model.beta)


@lru_cache(maxsize=4096)
def mean_rate(model: Schedule, served: float) -> tuple[float, float]:
    """E Λ_n and its error."""
    value, error = _weighted_rates(model, np.array([served]), np.ones(1))
    return value, error + 1e-320


def _weighted_rates(model: Schedule, served: Floats, weights: Floats) -> tuple[float, float]:
    beta, shifts, sizes = model.beta, model.shift_total(served), np.log(abs(weights))
    error = (1 - min(beta, 0)) ** 3 * 1e-11 + (1 - beta) * model.weight.error
    if not model.random:
        count = np.maximum(served, 1.0)
        each = (model.c + shifts) / count + served / count * model.law.mean
        value = np.sign(weights) @ np.exp(sizes + model.log_rates(count, each))
        return float(value), float(value * error)
    log_z, slopes, log_kernel, step = _laplace_grid(model)
    # Each row's integrand lives between a z where e^(−z D) is still 1 and one where it is 0.
    counts = np.maximum(served, 1e-300)[:, None]
    least, most = np.log(counts.min()), np.log(counts.max() + 1)
    fixed = (model.c + beta + shifts)[:, None]
    reach = np.logaddexp(most + np.log(slopes), math.log(abs(fixed).max() + 1))
    first = max(int(np.searchsorted(log_z + reach, -33.0)) - 1, 0)
    last = np.searchsorted(log_z, math.log((45 + 3 * abs(beta)) / model.law.low) - least) + 1
    log_z, slopes, log_kernel = log_z[first:last], slopes[first:last], log_kernel[first:last]
    with np.errstate(over="ignore"):
        exponents = np.exp(log_z + np.log(counts + 1)) * (
            fixed / (counts + 1) + counts / (counts + 1) * slopes
        )
    terms = np.sign(weights) @ np.exp(sizes[:, None] + log_kernel - exponents)
    below = terms[0] / math.expm1((1 - beta) * step)
    value = terms.sum() + below
    return float(value), float(value * error + below * min(exponents[:, 0].max(), 1.0))


@lru_cache(maxsize=128)
def _laplace_grid(model: Schedule) -> tuple[Floats, Floats, Floats, float]:
    """The trapezoid rule in log z for Λ(D) = C/Γ(1 − β) ∫ e^(−z (D + β)) (1 − e^(−z))^(−β) dz."""
    beta = model.beta
    step = min(0.25, 0.45 / math.sqrt(2 - beta))
    top = math.log((45 + 3 * abs(beta)) / (model.c + beta))
    log_z = top - step * np.arange(math.ceil((top + 750) / step))[::-1]
    z = np.exp(log_z.clip(-700))
    log_kernel = (1 - beta) * log_z - beta * np.log(-np.expm1(-z) / z)
    log_kernel += model.log_scale - math.lgamma(1 - beta) + math.log(step)
    return log_z, model.weight.laplace_slope(z), log_kernel, step


# Bounded functions of the weights' sums, whose means need no moment of the weights.

# A mean of more weights than this is taken to vary as one of this many does, if they have a variance.
_MOST_AVERAGED = 2**60


@lru_cache(maxsize=256)
def bursts(model: Schedule, n: float, size: int, nodes: int, bits: int) -> float:
    """Σ_{j<n} P(Poisson(Λ_j) ≥ size). The mean of j weights is taken with j cut to its first `bits`."""
    if n > _MOST_AVERAGED and math.isinf(model.law.second_moment):
        return math.nan
    served, weights = sum_rule(0, n, model.known.size)
    total = 0.0
    for j, weight, shift in zip(served, weights, model.shift_total(served), strict=True):
        whole = int(np.clip(j, 1, _MOST_AVERAGED if model.random else 1))
        cut = max(whole.bit_length() - bits, 0)
        means, masses = _mean_of(model, whole >> cut << cut, nodes)
        count = np.full(means.size, max(j, 1.0))
        rates = np.exp(model.log_rates(count, (model.c + shift) / count + j / count * means))
        total += weight * (masses @ special.gammainc(size, rates))
    return float(total)


@lru_cache(maxsize=8192)
def _mean_of(model: Schedule, count: int, nodes: int) -> tuple[Floats, Floats]:
    """A Gauss rule for the mean of so many draws of the base law, from those of two parts of them."""
    if count == 1:
        return compressed(model.weight.values, model.weight.masses, model.origin, nodes)
    part = count & -count if count.bit_count() > 1 else count // 2
    (first, of_first), (rest, of_rest) = (_mean_of(model, each, nodes) for each in (part, count - part))
    means = np.add.outer(first * (part / count), rest * (1 - part / count)).ravel()
    masses = np.outer(of_first.clip(0), of_rest.clip(0)).ravel()
    return compressed(means, masses / masses.sum(), model.origin, nodes)


def damped_mean(model: Schedule, n: float, power: int, scale: float) -> float:
    """E exp(−Σ R_i^power / (n scale)): a product over the customers, summed in logarithms."""
    served, weights = sum_rule(0, n, model.known.size)
    shifts = model.drift.at(served + 1)
    shifts[: model.known.size] = model.known[: shifts.size] - model.law.mean
    with np.errstate(over="ignore"):
        lost = np.expm1(-((model.weight.values + shifts[:, None]) ** power) / n / scale) @ model.weight.masses
    return math.exp(weights @ np.log1p(lost))
