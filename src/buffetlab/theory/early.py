"""The exact moments over the first customers, taken one at a time. `late` goes on from where these end."""

import math
from typing import NamedTuple

import numpy as np

from buffetlab.models.weights import compressed, gauss_rule
from buffetlab.numerics import Floats
from buffetlab.numerics.compiled import kernel
from buffetlab.theory.schedule import Schedule, log_rates

# What the exact moments need to know of the first n customers. docs/moments.md has the notation.

# Given the weights, the mean of every statistic is a signed sum of these five.
EDGE, BORN, RATE, UNBORN, BIAS = range(5)
"""X_n/n, s_n, Λ_n, E(T_n | D_n) and E(b̂_n | W)."""


class Snapshot(NamedTuple):
    """Expectations over the weights at one n. A second snapshot holds their errors."""

    means: Floats
    covariance: Floats
    """Of the five terms above."""
    gap_noise: float
    """E Var(V_n | W)."""
    mean_noise: float
    """E Var(K̄_n | W)."""
    limit_noise: float
    """E Var(E(Z | F_n, W) | W)."""
    bias_noise: float
    """E Var(b̂_n | W)."""
    bias_link: float
    """E Cov(V_n, b̂_n | W)."""
    future: float
    """E Var(Z | F_n)."""
    undecided: float
    """E U_n."""
    spread: float
    weighted_spread: float
    count_variance: float
    """Var E(L_n | W)."""
    empty: float


# The first customers, one at a time, with the law of D_k held as a Gauss rule.
#
# Given the weights, every moment is built from sums along the path. Each node of the rule carries the
# expectations of those sums, and of their products, over the paths that it stands for.

# What a node carries: 1, A, X, s, their products, h, and four sums of conditional moments of the K_k.
ONE, A, X, S, AA, AX, AS, XX, XS, SS, H, SQUARES, GAP, CROSS, DRIFT = range(15)
PRODUCTS = np.array([[ONE, A, X, S], [A, AA, AX, AS], [X, AX, XX, XS], [S, AS, XS, SS]])
WEIGHTED = 15
"""From here, the same fifteen times Σ R_i² / (Σ R_i)²."""
EMPTY = 30
POWERS = 31
"""From here, (A − E A)^j for j < 8."""
_CARRIED = 39

_FEW = 64
_LONGEST_RECORD = 2**14

_gauss_rule = kernel(gauss_rule)


@kernel
def _serve(old: Floats, new: Floats, k: int, rate: float, counted: float, w: float, p: float) -> None:
    """One customer's step in the fifteen expectations; `counted` is what she adds to A."""
    a, x, s = counted, rate * (1 - k * p), rate * p
    one, h = old[ONE], old[H]
    new[ONE] = one
    new[A], new[X], new[S] = old[A] + a * one, old[X] + x * one, old[S] + s * one
    new[AA] = old[AA] + a * (old[A] + new[A])
    new[AX] = old[AX] + a * old[X] + x * new[A]
    new[AS] = old[AS] + a * old[S] + s * new[A]
    new[XX] = old[XX] + x * (old[X] + new[X])
    new[XS] = old[XS] + x * old[S] + s * new[X]
    new[SS] = old[SS] + s * (old[S] + new[S])
    new[H] = (1 - w * w) * h + s * (1 - p) * one
    new[SQUARES] = old[SQUARES] + rate * (1 + rate) * one + (1 + 2 * rate) * old[S] + old[SS]
    new[GAP] = old[GAP] + (1 - k * w) ** 2 * h + (1 - k * p) * x * one
    new[CROSS] = old[CROSS] + (1 - k * w) * w * h + p * x * one
    new[DRIFT] = old[DRIFT] + w * w * h + p * s * one


@kernel
def _forward(
    model: tuple[float, float, float],
    values: Floats,
    masses: Floats,
    shifts: Floats,
    sizes: tuple[int, int],
    skipped: int,
    first_kept: int,
) -> tuple[Floats, Floats, Floats, Floats]:
    """At each step the nodes for Σ R_i, their masses, and E(Δ_k²); from `first_kept` on, all they carry."""
    beta, c, log_scale = model
    steps, floor = shifts.size, max(-c, 0.0)
    sums, chances = np.full((steps + 1, sizes[0]), np.nan), np.zeros((steps + 1, sizes[0]))
    noise, kept = np.zeros(steps + 1), np.zeros((steps + 1 - first_kept, sizes[0], _CARRIED))
    nodes, state = np.zeros(1), np.zeros((1, _CARRIED))
    state[0, ONE] = state[0, EMPTY] = state[0, POWERS] = chances[0, 0] = 1.0
    sums[0, 0] = 0.0
    for k in range(1, steps + 1):
        rates = np.exp(log_rates(beta, log_scale, c + nodes))
        counted = rates if k > skipped else 0 * rates
        mean_counted = (counted * state[:, ONE]).sum()
        count = nodes.size * values.size
        points, sizes_at, moved = np.empty(count), np.empty(count), np.empty((count, _CARRIED))
        for i in range(nodes.size):
            old = state[i]
            old[EMPTY] *= math.exp(-counted[i])
            for low in range(1, _CARRIED - POWERS):
                for j in range(_CARRIED - 1, POWERS + low - 1, -1):
                    old[j] += (counted[i] - mean_counted) * old[j - 1]
            for q in range(values.size):
                weight, at = values[q] + shifts[k - 1], i * values.size + q
                new, points[at], sizes_at[at] = moved[at], nodes[i] + weight, old[ONE] * masses[q]
                w, p = weight / (c + points[at]), (weight - beta) / (c + points[at])
                _serve(old, new, k, rates[i], counted[i], w, p)
                _serve(old[WEIGHTED:], new[WEIGHTED:], k, rates[i], counted[i], w, p)
                noise[k] += masses[q] * (w * w * old[H] + p * p * rates[i] * old[ONE])
                for j in range(WEIGHTED):
                    new[WEIGHTED + j] *= (nodes[i] / points[at]) ** 2
                    new[WEIGHTED + j] += (weight / points[at]) ** 2 * new[j]
                for j in range(EMPTY, _CARRIED):
                    new[j] = old[j]
                for j in range(_CARRIED):
                    new[j] /= old[ONE]
        if count == 1:
            nodes, state = points, moved
        else:
            logs, shares = _gauss_rule(np.log(points - floor), sizes_at, sizes[0] if k < _FEW else sizes[1])
            nodes, state = np.exp(logs) + floor, shares @ moved
            for i in range(1, logs.size):
                # Rounding can split an atom in two, which no polynomial could then be fitted through.
                if logs[i] - logs[i - 1] < 1e-9 * (logs[-1] - logs[0]):
                    for j in range(_CARRIED):
                        state[i, j], state[i - 1, j] = state[i, j] + state[i - 1, j], 0.0
            alive = state[:, ONE] > 1e-24
            nodes, state = nodes[alive], state[alive] / state[:, ONE].sum()
        for i in range(nodes.size):
            sums[k, i], chances[k, i] = nodes[i], state[i, ONE]
            if k >= first_kept:
                for j in range(_CARRIED):
                    kept[k - first_kept, i, j] = state[i, j]
    return sums, chances, noise, kept


@kernel
def _backward(
    model: tuple[float, float, float],
    values: Floats,
    masses: Floats,
    shifts: Floats,
    sums: Floats,
    chances: Floats,
    last: Floats,
) -> tuple[Floats, Floats]:
    """E(T_k | D_k) at each node, and the variance that R_k brings to E(Z | F_k)."""
    beta, c, log_scale = model
    floor, size = max(-c, 0.0), sums.shape[1]
    unborn, noise = np.zeros(sums.shape), np.zeros(shifts.size + 1)
    logs, differences, outcomes = np.empty(size), np.empty(size), np.empty(values.size)
    for i in range(last.size):
        unborn[-1, i] = last[i]
    for k in range(shifts.size, 0, -1):
        count = 0
        while count < size and chances[k, count] > 0:
            logs[count], differences[count] = math.log(sums[k, count] - floor), unborn[k, count]
            count += 1
        for order in range(1, count):
            for j in range(count - 1, order - 1, -1):
                differences[j] = (differences[j] - differences[j - 1]) / (logs[j] - logs[j - order])
        rates = np.exp(log_rates(beta, log_scale, c + sums[k - 1]))
        for i in range(size):
            if chances[k - 1, i] > 0:
                for q in range(values.size):
                    weight = values[q] + shifts[k - 1]
                    total = sums[k - 1, i] + weight
                    place, later = math.log(total - floor), 0.0
                    for j in range(count - 1, -1, -1):
                        later = later * (place - logs[j]) + differences[j]
                    outcomes[q] = rates[i] * (weight - beta) / (c + total) + later
                    unborn[k - 1, i] += masses[q] * outcomes[q]
                for q in range(values.size):
                    noise[k] += chances[k - 1, i] * masses[q] * (outcomes[q] - unborn[k - 1, i]) ** 2
    return unborn, noise


class Early:
    """The first `steps` customers. A counts the dishes of those after the first `skipped`.

    `sizes` are the numbers of nodes for one weight, for D_k while k is small, and for D_k later.
    """

    def __init__(self, model: Schedule, steps: int, sizes: tuple[int, int, int], skipped: int = 0) -> None:
        self.model, self.steps, self._skipped = model, steps, skipped
        self._sizes = sizes[1:] if model.random else (1, 1)
        self._parameters = (model.beta, model.c, model.log_scale)
        values, masses, _ = model.weight
        # Weights too rare to meet would only stretch the rules.
        met = np.cumsum(masses[::-1])[::-1] > 1e-16
        self._weight = compressed(values[met], masses[met], model.origin, sizes[0])
        self._shifts = model.shifts(steps)
        self._first_kept = 1 if steps <= _LONGEST_RECORD else steps
        self._sums, self._chances, self._noise, self._kept = self._walk(steps, self._first_kept)
        self._unborn, self._future = np.full(self._sums.shape, np.nan), np.full(steps + 1, np.nan)

    def _walk(self, steps: int, first_kept: int) -> tuple[Floats, Floats, Floats, Floats]:
        shifts = self._shifts[:steps]
        return _forward(self._parameters, *self._weight, shifts, self._sizes, self._skipped, first_kept)

    def nodes(self, n: int) -> tuple[Floats, Floats]:
        """The nodes for R_1 + … + R_n, and a column of what each carries."""
        state = self._kept[n - self._first_kept] if n >= self._first_kept else self._walk(n, n)[3][0]
        alive = self._chances[n] > 0
        return self._sums[n, alive], state[alive].T

    def close(self, unborn: float, elasticity: float, future: float) -> None:
        """Take E T, −∂ log T/∂ log D and E Var(Z | F) at the last step, and work back from there."""
        sums, state = self.nodes(self.steps)
        last = ((self.model.c + sums) / (self.model.c + sums[0])) ** -elasticity
        last *= unborn / (last @ state[ONE])
        path = (self._shifts, self._sums, self._chances)
        self._unborn, noise = _backward(self._parameters, *self._weight, *path, last)
        self._future = future + np.append(np.cumsum((noise + self._noise)[:0:-1])[::-1], 0.0)

    def at(self, n: int) -> Snapshot:
        beta, (sums, state) = self.model.beta, self.nodes(n)
        rates = np.exp(log_rates(beta, self.model.log_scale, self.model.c + sums))
        per_dish = max(beta, 0.0) / (1 - beta) * (1 / sums - 1 / n)
        # Each of the five terms is a function of the node times one of 1, A, X and s.
        ones = np.ones(sums.size)
        factors = np.array([ones / n, ones, rates, self._unborn[n, : sums.size], per_dish])
        which = [X, S, ONE, ONE, A]
        means = (factors * state[which]).sum(axis=1)
        second = np.einsum("ai,bi,abi->ab", factors, factors, state[PRODUCTS[np.ix_(which, which)]])

        def mean_noise(part: Floats) -> Floats:
            return np.asarray(part[GAP] / n**2 + 2 * part[CROSS] / n + part[DRIFT])

        def spread(part: Floats) -> Floats:
            squared_mean = part[XX] / n**2 + 2 * part[XS] / n + part[SS]
            return np.asarray((part[SQUARES] / n - mean_noise(part) - squared_mean) * (n > 1))

        return Snapshot(
            means=means,
            covariance=(second - np.outer(means, means)) * self.model.random,
            gap_noise=state[GAP].sum() / n**2,
            mean_noise=mean_noise(state).sum(),
            limit_noise=state[DRIFT].sum(),
            bias_noise=per_dish**2 @ state[A],
            bias_link=per_dish @ state[X] / n,
            future=self._future[n],
            undecided=state[H].sum(),
            spread=spread(state).sum(),
            weighted_spread=n * spread(state[WEIGHTED:]).sum(),
            count_variance=state[POWERS + 2].sum(),
            empty=state[EMPTY].sum(),
        )
