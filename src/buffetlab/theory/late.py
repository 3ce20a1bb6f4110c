"""The exact moments past the first customers, by an expansion about the mean path of the weight sum.

A grid in log k carries the integrals, `Expansion` forms them, and a snapshot is read off at any n.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from buffetlab.numerics import Floats
from buffetlab.theory import early
from buffetlab.theory.early import Early, Snapshot
from buffetlab.theory.schedule import Schedule, sum_rule

# Running integrals in τ = log k, on panels of Gauss nodes.

_SIZE = 16
_POINTS, _WEIGHTS = legendre.leggauss(_SIZE)
_TO_SERIES = np.linalg.inv(legendre.legvander(_POINTS, _SIZE - 1))
_RUNNING = legendre.legvander(_POINTS, _SIZE) @ legendre.legint(_TO_SERIES, lbnd=-1)


class LogGrid:
    """Values at `points`, along the last axis, stand for a smooth function of log k."""

    def __init__(self, start: float, stop: float, width: float) -> None:
        self._start, self._panels = math.log(start), math.ceil(math.log(stop / start) / width)
        self._width = math.log(stop / start) / self._panels
        self._within = self._width * (_POINTS + 1) / 2
        self.points = start * np.exp(self._width * np.arange(self._panels)[:, None] + self._within).ravel()

    def forward(self, rates: Floats, start: ArrayLike, damping: float = 0.0) -> Floats:
        """The solution of y′ = rates − damping · y from the given start."""
        growth, kept = np.exp(damping * self._within), math.exp(-damping * self._width)
        grown = rates.reshape(*rates.shape[:-1], self._panels, _SIZE) * (growth * self._width / 2)
        starts = np.concatenate([np.asarray(start)[..., None], kept * (grown @ _WEIGHTS)[..., :-1]], axis=-1)
        reach = 1
        while reach < self._panels:
            starts[..., reach:] += kept**reach * starts[..., :-reach]
            reach *= 2
        return np.asarray((starts[..., None] + grown @ _RUNNING.T) / growth).reshape(rates.shape)

    def backward(self, rates: Floats, damping: float = 0.0) -> Floats:
        """∫ e^(−damping (σ − τ)) rates(σ) dσ over σ > τ, with rates a power of k past the grid."""
        rest = 0.0
        if min(rates[-1], rates[-1 - _SIZE]) > 1e-318:
            power = math.log(rates[-1] / rates[-1 - _SIZE]) / self._width
            rest = rates[-1] * math.exp(power * self._within[0]) / max(damping - power, 1e-9)
        return self.forward(rates[::-1], rest, damping)[::-1]

    def read(self, rows: Floats, places: Floats) -> Floats:
        """Each row at each k in `places`."""
        position = (np.log(places) - self._start) / self._width
        panels = position.astype(int).clip(0, self._panels - 1)
        weights = legendre.legvander(2 * (position - panels) - 1, _SIZE - 1) @ _TO_SERIES
        return np.asarray((rows.reshape(len(rows), self._panels, _SIZE)[:, panels] * weights).sum(axis=-1))


# Sums over later customers as integrals in log k, expanded about the mean path of D_k.
#
# Means are taken to second order in D_k − E D_k and covariances to first order. The size of the next terms is
# integrated beside them, as their error. Quantities are scaled by powers of k so that none leaves the range
# of floats while it matters. docs/moments.md has the notation.

_LAST = 1e301
_ROUNDING = 1e-11


class MeanPath:
    """What customer k meets when D_{k−1} is at its mean, for each k of a grid past `first` customers."""

    def __init__(self, model: Schedule, first: int) -> None:
        self.grid = LogGrid(first + 0.5, _LAST, min(2.0, 6 / (1 - model.beta)))
        k, r, beta = self.grid.points, model.law.mean, model.beta
        offset = (model.c - r + model.shift_total(k - 1)) / k - model.drift.at(k)
        self.total = r + model.drift.at(k) + offset
        """D/k."""
        inverse = 1 / k / self.total
        lost, self.variance, self.skew = _step_moments(model, k, inverse)
        self.births = np.exp(np.log(k) + model.log_rates(k, self.total))
        """k Λ."""
        # The means of 1 − kw, kw, 1 − kp and kp, each free of cancellation.
        self.not_kw, self.kw = (offset + lost) / self.total, (r + model.drift.at(k) - lost) / self.total
        discount = beta * (1 - self.kw / k) / self.total
        self.not_kp, self.kp = self.not_kw + discount, self.kw - discount
        self.kw_variance = self.variance / self.total**2
        self.kp_variance = self.kw_variance * (1 + beta * inverse) ** 2


def _step_moments(model: Schedule, k: Floats, inverse: Floats) -> Floats:
    """With ρ = R/(1 + R/D), so that w = ρ/D: E(R − ρ), Var ρ and E(ρ² w)/E ρ², where 1/D = inverse."""
    values, masses, _ = model.weight
    drift = model.drift.at(k)
    # Once D dwarfs every weight, ρ is R.
    count = int(np.searchsorted(-inverse, -1e-17 / (values.max() + abs(model.drift.amplitude)))) + 1
    weights = values + drift[:count, None]
    ratios = weights * inverse[:count, None]
    damped, shares = weights / (1 + ratios), ratios / (1 + ratios)
    squares = (np.sqrt(masses) * damped) ** 2
    moments = np.zeros((3, k.size))
    moments[0, :count] = (weights * shares) @ masses
    moments[1, :count] = ((np.sqrt(masses) * (damped - (damped @ masses)[:, None])) ** 2).sum(axis=1)
    moments[1, count:] = moments[1, min(count, k.size) - 1]
    moments[2, :count] = (squares * shares).sum(axis=1) / squares.sum(axis=1)
    end = int(np.searchsorted(-inverse, -1e10 / values.max())) - 1
    if math.isinf(model.law.second_moment) and end > 32:
        # The rule ends where the law does not: carry on as a power of k, with no digit vouched for.
        power = math.log(moments[1, end] / moments[1, end - 32]) / math.log(k[end] / k[end - 32])
        moments[1, end:], moments[2, end:] = moments[1, end] * (k[end:] / k[end]) ** power, 1.0
    moments[2] *= model.random
    return moments


mean_path = lru_cache(maxsize=2)(MeanPath)


class Expansion:
    """The running sums at each k of the grid, carried on from the last of the early customers."""

    def __init__(self, start: early.Early) -> None:
        self._model, self._first = start.model, start.steps
        self._fall, self.path = 1 - start.model.beta, mean_path(start.model, start.steps)
        path, k = self.path, self.path.grid.points
        sums, carried = start.nodes(start.steps)
        self._state = state = carried.sum(axis=1)

        # D enters through its logarithm, which has a variance under any law of weights.
        place = np.log(start.model.c + sums)
        mean_total = start.model.c + start.steps * start.model.mean_weight(start.steps)
        place = (place - place @ carried[early.ONE]) * mean_total / (start.steps + 0.5)
        self._with_total = carried @ place
        paths = [early.A, early.X, early.S]
        joint = np.empty((4, 4))
        joint[:3, :3] = state[early.PRODUCTS[1:, 1:]] - np.outer(state[paths], state[paths])
        joint[3] = joint[:, 3] = [*self._with_total[paths], place**2 @ carried[early.ONE]]
        joint[0, 0] = state[early.POWERS + 2]
        joint *= start.model.random

        self.covariance = self._covariances(joint, path.variance)
        """Of A, X, s and D/k."""
        self._wander = self.covariance[3, 3] / path.total**2
        self._first_order = (2 + self._fall) * (path.skew + self._wander + 1 / k) + _ROUNDING
        if math.isinf(start.model.law.second_moment):
            # Single huge weights then make up the variance, and their effect is far from linear.
            self._first_order *= 3
        joint[:3, :3] = 0
        self.covariance_error = self._covariances(
            joint * self._first_order[0], path.variance * self._first_order
        )
        self.columns = self._sums()

    def _covariances(self, joint: Floats, variance: Floats) -> Floats:
        path, fall, grid = self.path, self._fall, self.path.grid
        births, rate, noise = path.births, path.births / grid.points, variance / grid.points
        # How A, X and s answer to a change in D/k, and to one in the customer's own weight.
        slopes = np.array(
            [-fall * births, ((fall + 1) * path.kp - fall) * births, -(fall + 1) * rate * path.kp]
        )
        slopes, direct = slopes / path.total, np.array([0 * rate, -births, rate]) / path.total
        out = np.empty((4, 4, rate.size))
        out[3, 3] = grid.forward(noise, joint[3, 3], 2)
        out[3, :3] = out[:3, 3] = grid.forward(slopes * out[3, 3] + direct * noise, joint[3, :3], 1)
        half = slopes[:, None] * out[3, :3] + direct[:, None] * (direct * noise) / 2
        out[:3, :3] = grid.forward(half + half.transpose(1, 0, 2), joint[:3, :3])
        return out

    def _neglected(self, power: float) -> Floats:
        """The relative error of a second-order mean of a term like D^(−power)."""
        path, k = self.path, self.path.grid.points
        cubes = path.skew * (path.kw_variance + path.kw**2) / k
        terms = power * (power + 1) * ((power + 2) * (cubes + 2 * self._wander**2) + (1 / k) ** 2)
        return np.asarray(terms + _ROUNDING + power * self._model.weight.error)

    def _sums(self) -> dict[str, Floats]:
        path, fall, state, covariance = self.path, self._fall, self._state, self.covariance
        grid, k, k0 = path.grid, path.grid.points, self._first + 0.5
        old_error, new_error = self._neglected(2), self._neglected(1 + fall)

        # Each mean is an average over two values of D, a standard deviation to either side.
        side = np.array([[-1.0], [1.0]]) * np.sqrt(self._wander).clip(1e-200, 0.5)
        births, kw, kp = path.births * (1 + side) ** -fall, path.kw / (1 + side), path.kp / (1 + side)
        not_kw, not_kp = (path.not_kw + side) / (1 + side), (path.not_kp + side) / (1 + side)
        old_noise, new_noise = path.kw_variance / (1 + side) ** 2, path.kp_variance / (1 + side) ** 2
        rates = births / k
        born_rate, new_drift = (rates * kp).mean(axis=0), (rates * (kp**2 + new_noise)).mean(axis=0)
        born, born_error = grid.forward(born_rate, state[early.S]), grid.forward(born_rate * new_error, 0.0)

        decay = (kw**2 + old_noise).mean(axis=0) / k
        faded = np.exp(-grid.forward(decay, 0.0).clip(max=100))
        undecided = faded * grid.forward((born_rate - new_drift / k) / faded, state[early.H])
        noise_error = old_error + born_error / undecided + grid.forward(decay * old_error, old_error[0] / 10)
        # h moves with D as s does, and customer k meets both half a step before k.
        linked = covariance[2, 3] + (self._with_total[early.H] - self._with_total[early.S]) * k0 / k
        met = undecided - (born_rate - decay * undecided) / k / 2 + linked / path.total / side
        old_drift = ((kw**2 + old_noise) * met).mean(axis=0)
        old_gap = ((not_kw**2 + old_noise) * met).mean(axis=0)
        new_gap = ((not_kp**2 + new_noise) * rates).mean(axis=0)
        cross = ((not_kw * kw - old_noise) * met + (not_kp * kp - new_noise) * rates).mean(axis=0)

        direct = path.births / k / path.total
        tastings = rates.mean(axis=0) + born - born_rate / k / 2
        squares = tastings * (1 + tastings) + covariance[2, 2]
        squares += fall * direct * (fall * direct * covariance[3, 3] - 2 * covariance[2, 3])

        unborn_slope = grid.backward((fall + 1) * born_rate / path.total, 1)
        weight_drift = path.variance * (direct - unborn_slope) ** 2
        drift_error = old_drift * noise_error + new_drift * new_error
        drift_error += path.variance * direct * (direct + unborn_slope) * self._first_order
        return {
            "count": grid.forward(births.mean(axis=0), state[early.A]),
            "edge": grid.forward((births * not_kp).mean(axis=0), state[early.X]),
            "edge_error": grid.forward(path.births * (1 + path.kp) * new_error, 0.0),
            "born": born,
            "born_error": born_error,
            "unborn": grid.backward(born_rate),
            "unborn_error": grid.backward(born_rate * new_error),
            "unborn_slope": unborn_slope,
            "count_slope": grid.backward(fall * direct),
            "undecided": undecided,
            "gap": grid.forward(old_gap + new_gap, state[early.GAP] / k0, 1),
            "gap_error": grid.forward(old_gap * noise_error + new_gap * new_error, 0.0, 1),
            "cross": grid.forward(cross, state[early.CROSS]),
            "drift": grid.forward((old_drift + new_drift) / k, state[early.DRIFT]),
            "squares": grid.forward(squares, state[early.SQUARES] / k0, 1),
            "future": grid.backward(old_drift + new_drift + weight_drift, 1),
            "future_error": grid.backward(drift_error, 1),
            "noise_error": noise_error,
            "variance": path.variance,
            "first_order": self._first_order,
            "second_order": new_error,
        }


# Snapshots after later customers, read off the expansion about the mean path.


class Late:
    """The customers after those of `start`. The value of a sum after n customers stands at k = n + ½."""

    def __init__(self, start: Early) -> None:
        self.model, self.first, self._start = start.model, start.steps, start.at(start.steps)
        expansion = Expansion(start)
        self._grid, self._names = expansion.path.grid, list(expansion.columns)
        self._table = np.vstack(
            [*expansion.columns.values(), *expansion.covariance, *expansion.covariance_error]
        )
        self._joint = self._read(self.first)[0]
        self.first_order_error = self._joint["first_order"]

    def _read(self, n: float) -> tuple[dict[str, float], Floats, Floats]:
        row = self._grid.read(self._table, np.array([n + 0.5]))[:, 0]
        covariance, error = row[-32:].reshape(2, 4, 4)
        return dict(zip(self._names, row.tolist(), strict=False)), covariance, abs(error)

    def joint(self) -> tuple[float, float, float]:
        """What `Early.close` takes."""
        at, first = self._joint, self.first
        total = self.model.c / first + self.model.mean_weight(first)
        elasticity = at["unborn_slope"] * total / at["unborn"] if at["unborn"] > 0 else 0.0
        return at["unborn"], elasticity, at["future"] / (first + 0.5)

    def at(self, n: float) -> tuple[Snapshot, Snapshot]:
        """The snapshot after n customers, and its errors."""
        model, start, k = self.model, self._start, n + 0.5
        at, covariance, covariance_error = self._read(n)
        fall, weight = 1 - model.beta, model.mean_weight(n)
        total, wander, count = weight + model.c / n, covariance[3, 3], at["count"] / n
        rate = math.exp(model.log_rates(np.array([n]), np.array([total]))[0])
        scale = max(model.beta, 0.0) / fall
        per_dish, slope = scale * (1 / weight - 1), -scale / weight**2
        bias = per_dish * count + slope * (covariance[0, 3] / n - wander / weight * count)
        mean_rate = rate * (1 + fall * (fall + 1) * wander / total**2 / 2)
        means = np.array([at["edge"] / n, at["born"], mean_rate, at["unborn"], bias])
        count_error = at["edge_error"] / n
        mean_errors = [count_error, at["born_error"], rate * at["second_order"], at["unborn_error"]]
        mean_errors += [abs(per_dish) * count_error + scale * count / weight * at["second_order"]]
        mean_errors[-1] += abs(slope) * covariance_error[0, 3] / n
        answers = np.zeros((5, 4))
        answers[0, 1], answers[1, 2], answers[4, 0] = 1 / n, 1.0, per_dish / n
        answers[2:, 3] = -fall * rate / total, -at["unborn_slope"], slope * count
        between = answers @ covariance @ answers.T
        covariance_error[3] += at["first_order"] * abs(covariance[3])
        between_error = abs(answers) @ covariance_error @ abs(answers.T)
        between_error = np.maximum(between_error, between_error.T)

        gap = at["gap"] * (k / n) / n
        mean_noise = gap + 2 * at["cross"] / n + at["drift"]
        bias_noise, bias_link = (per_dish**2 + slope**2 * wander) * count / n, per_dish * means[0] / n
        # Both leave out how A and X move with R̄_n.
        unlinked = scale * count / weight * (wander / weight**2 * 5 + at["second_order"]) / n * model.random
        link_error = unlinked + abs(per_dish) * count_error / n
        spread = at["squares"] * (k / n) - means[:2].sum() ** 2 - mean_noise - between[:2, :2].sum()
        spread_error = spread * at["noise_error"] + 2 * between_error[:2, :2].sum()
        spread_error += 2 * (1 + at["born"]) * at["born_error"] + 2 * at["born"] * count_error
        # κ̂ differs from its limit, and moves with the spread, by a first-order term of the joint's size.
        excess = start.weighted_spread / start.spread / model.spread_factor(self.first) - 1
        excess *= at["first_order"] / self.first_order_error
        factor = model.spread_factor(n) * (1 + excess)
        factor_error = factor * (abs(excess) + at["first_order"]) / 5 * model.random
        relative = at["noise_error"]
        pairs = {
            "means": (means, np.array(mean_errors)),
            "covariance": (between, between_error),
            "gap_noise": (gap, at["gap_error"] / n),
            "mean_noise": (mean_noise, mean_noise * relative + at["gap_error"] / n),
            "limit_noise": (at["drift"], at["drift"] * relative),
            "bias_noise": (bias_noise, (abs(per_dish) + abs(slope) * math.sqrt(wander)) * link_error),
            "bias_link": (bias_link, link_error),
            "future": (at["future"] / k, at["future_error"] / k),
            "undecided": (at["undecided"], at["undecided"] * relative),
            "spread": (spread, spread_error),
            "weighted_spread": (factor * spread, factor * spread_error + factor_error * spread),
            "count_variance": (covariance[0, 0], covariance_error[0, 0]),
            "empty": self._empty(at, covariance[0, 0]),
        }
        values, errors = zip(*(pairs[name] for name in Snapshot._fields), strict=True)
        return Snapshot(*values), Snapshot(*errors)

    def _empty(self, at: dict[str, float], count_variance: float) -> tuple[float, float]:
        """E e^(−A) as if what A gains were normal. The error allows for one huge weight that stops it."""
        before, count = self._start.empty, at["count"] - self._joint["count"]
        variance = count_variance - self._start.count_variance
        chance = before * math.exp(min(variance / 2 - count, 0.0))
        error = chance * math.expm1(min(abs(variance) + at["edge_error"], 700.0))
        return chance, min(error + (before - chance) * self._joint["second_order"], before)

    def count_variance(self, start: float, stop: float) -> tuple[float, float]:
        """Var E(L_stop − L_start | W) and its error."""
        nodes, counts = sum_rule(start, stop)
        rows = [self._names.index(name) for name in ("count_slope", "variance", "first_order")]
        slopes, variance, errors = self._grid.read(
            self._table[rows], np.append(nodes + 1, [start, stop]) + 0.5
        )
        _, covariance, error = self._read(start)
        slopes = slopes - slopes[-1]
        terms, before = counts * slopes[:-2] * variance[:-2] * slopes[:-2], (start + 0.5) * slopes[-2]
        value = terms.sum() + before * covariance[3, 3] * before
        unsure = value * errors[-2] + abs(terms) @ errors[:-2] + before * error[3, 3] * before
        return float(value), float(unsure)
