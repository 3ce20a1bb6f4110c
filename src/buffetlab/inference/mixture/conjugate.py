"""The state of a chain: the model, a partition with its sums and masses, and what is kept of it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, poch

from buffetlab.inference.mixture.normals import (
    NormalInverseWishart,
    Normals,
    absorb,
    copy_table,
    dimension,
    distance,
    draw_atom,
    factorise,
    normals_in,
    root_precision,
)
from buffetlab.models.kingman.mass import GammaTilt
from buffetlab.models.kingman.prior import PoissonKingman
from buffetlab.numerics import Floats
from buffetlab.numerics.compiled import inlined, lean_kernel
from buffetlab.numerics.draws import Stream, exponential, gamma, normal, uniform

# The model as the samplers see it, with m0 = 0 and ones on the diagonal of psi0, and a partition's clusters.
#
# A cluster of m points has κ = k0 + m and ν = nu0 + m. With q its `distance` to x, its predictive density is
#
#     height(m) |Ψ / ν|^(−1/2) (1 + q κ / (κ + 1))^(−(ν + 1)/2).

type Labels = NDArray[np.int32]
type Sizes = NDArray[np.int64]

HEIGHT, HEIGHT_WITHOUT, LOG_EVIDENCE, LOG_PRIOR = range(4)
"""The columns of `Model.by_size`."""


class Model(NamedTuple):
    k0: float
    nu0: float
    psi0: Floats
    empty: Floats
    """The table of a cluster with no points, of shape (1, d, d + 1)."""
    by_size: Floats
    """For m points: height(m); the same factor of |Ψ / ν|^(−1/2) once a point is taken out; the log marginal
    likelihood, less its term in Ψ; and log (1/2)_{m − 1}."""


class Clusters(NamedTuple):
    """A chain's points and their partition. `summarise` makes the rest agree with these two."""

    x: Floats
    """Of shape (n, d). A rounded value moves within its cell."""
    labels: Labels
    alone: Floats
    """The predictive density of each point in a new cluster."""
    size: Sizes
    mean: Floats
    """Of each cluster's points. The last row stays 0, which is m0."""
    scatter: Floats
    """About that mean; the lower triangle alone."""
    posteriors: Normals
    members: Labels
    shapes: Floats
    weights: Floats
    """The last three are scratch space: the first by point, the others by slot."""


def model_of(base: NormalInverseWishart, n: int) -> Model:
    psi0, d, size = base.psi0 / base.unit / base.unit[:, None], base.m0.size, np.arange(n + 1.0)
    empty = np.column_stack([psi0, np.zeros(d)])[None].copy()
    factorise(normals_in(empty), 0, np.zeros((1, d)), 0, np.full_like(empty, np.inf))
    log_step = log_predictive_constant(np.add(base.k0, size), np.add(base.nu0 + 1 - d, size), d)
    heights = np.exp([log_step, np.roll(log_step, 1)] - d / 2 * np.log(base.nu0 + size))
    log_evidence = np.cumsum(log_step) - log_step - base.nu0 / 2 * np.log(empty[0].diagonal()).sum()
    by_size = np.column_stack([*heights, log_evidence, gammaln(size - 0.5) - gammaln(0.5)])
    return Model(base.k0, base.nu0, np.ascontiguousarray(psi0), empty, np.ascontiguousarray(by_size))


def log_predictive_constant(kappa: Floats, freedom: Floats, d: int) -> Floats:
    """The log of a predictive density at its centre if |Ψ| = 1. It has ν + 1 − d degrees of freedom."""
    return np.log(poch(freedom / 2, d / 2)) + d / 2 * np.log(kappa / (np.pi * (kappa + 1)))


def clusters_of(model: Model, x: Floats, labels: Labels, room: int) -> Clusters:
    """With slots for `room` clusters, and two more for the halves of a split."""
    slots, (n, d) = room + 2, x.shape
    clusters = Clusters(
        x,
        labels,
        np.empty(n),
        np.zeros(slots, dtype=np.int64),
        np.zeros((slots + 1, d)),
        np.empty((slots, d, d)),
        normals_in(np.zeros((slots, d, d + 1))),
        np.empty(n, dtype=np.int32),
        np.empty((slots, 8)),
        np.empty(slots),
    )
    weigh_alone(model, clusters)
    return clusters


@lean_kernel
def weigh_alone(model: Model, clusters: Clusters) -> None:
    x, alone, empty, d = clusters.x, clusters.alone, model.empty, dimension(clusters.posteriors)
    peak = model.by_size[0, HEIGHT] * root_precision(empty, 0, d, model.nu0)
    c, power = model.k0 / (model.k0 + 1), (model.nu0 + 1) / 2
    for i in range(alone.size):
        alone[i] = peak * math.exp(-power * math.log(1 + c * distance(empty, 0, d, x, i)))


@lean_kernel
def summarise(model: Model, clusters: Clusters) -> int:
    """Relabel in order of appearance, compute each cluster afresh, and return their number."""
    labels, size = clusters.labels, clusters.size
    size.fill(-1)
    k = as_index(0)
    for i in range(labels.size):
        if size[labels[i]] < 0:
            size[labels[i]] = k
            k += 1
        labels[i] = size[labels[i]]
    recompute(model, clusters, k)
    return k


@lean_kernel
def recompute(model: Model, clusters: Clusters, slots: int) -> None:
    """The first `slots` clusters, from their points."""
    x, labels, _, size, mean, scatter, posteriors = clusters[:7]
    d = dimension(posteriors)
    size[:slots].fill(0)
    mean[:slots].fill(0.0)
    scatter[:slots].fill(0.0)
    for i in range(labels.size):
        size[labels[i]] += 1
        for a in range(d):
            mean[labels[i], a] += x[i, a]
    for j in range(slots):
        for a in range(d):
            mean[j, a] /= max(size[j], 1)
    for i in range(labels.size):
        j = labels[i]
        for a in range(d):
            offset = x[i, a] - mean[j, a]
            for b in range(a + 1):
                scatter[j, a, b] += offset * (x[i, b] - mean[j, b])
    for j in range(slots):
        pool(model, clusters, j, j, j)


@lean_kernel
def pool(model: Model, clusters: Clusters, one: int, two: int, slot: int) -> None:
    """Put in `slot` the posterior of clusters one and two together, which may be the same cluster.

    The gaps between the means, and to m0, can dwarf the scatter. They go in by updates, which lose no digits.
    """
    size, mean, scatter, posteriors = clusters.size, clusters.mean, clusters.scatter, clusters.posteriors
    tables, d = posteriors.tables, dimension(posteriors)
    for a in range(d):
        for b in range(a + 1):
            tables[slot, a, b] = model.psi0[a, b] + scatter[one, a, b] + (one != two) * scatter[two, a, b]
    factorise(posteriors, slot, mean, one, model.empty)
    kappa = float(size[one])
    if one != two:
        absorb(tables, slot, d, kappa, size[two], mean, two, posteriors.work)
        kappa += size[two]
    absorb(tables, slot, d, kappa, model.k0, mean, len(mean) - 1, posteriors.work)


@inlined
def log_evidence(model: Model, posteriors: Normals, j: int, size: int) -> float:
    """The log marginal likelihood of the `size` points in slot j."""
    log_precision = 0.0
    for a in range(dimension(posteriors)):
        log_precision += math.log(posteriors.tables[j, a, a])
    return model.by_size[size, LOG_EVIDENCE] + (model.nu0 + size) / 2 * log_precision


@inlined
def as_index(number: int) -> int:
    """numba compiles a kernel anew for each literal and each width of integer that it is called with."""
    return int(np.int64(number))


@inlined
def pick(weights: Floats, count: int, point: float) -> int:
    """The index at which the running sum of weights[:count] passes `point`, or `count` if it never does."""
    for j in range(count):
        point -= weights[j]
        if point < 0:
            return j
    return count


@inlined
def free_slot(size: Sizes, slots: int) -> int:
    for j in range(slots):
        if size[j] == 0:
            return j
    return slots


# What a chain writes down after each sweep.


class Record(NamedTuple):
    """Room for a run of sweeps. Kernels fill it, since each return to Python holds up the other chains."""

    trace: Floats
    """Each sweep's number of clusters and log likelihood."""
    slots: NDArray[np.int32]
    """For each sweep, the row of `kept` that takes its labels, or −1."""
    kept: Labels
    tables: Floats
    """Takes the posteriors of the clusters of the sweeps kept, one after another."""


@lean_kernel
def write_sweep(record: Record, sweep: int, written: int, model: Model, clusters: Clusters, k: int) -> int:
    """`written` counts the tables taken so far. Returns the new count."""
    log_likelihood = 0.0
    for j in range(k):
        log_likelihood += log_evidence(model, clusters.posteriors, j, clusters.size[j])
    record.trace[sweep, 0], record.trace[sweep, 1] = k, log_likelihood
    slot = record.slots[sweep]
    if slot < 0:
        return written
    for i in range(clusters.labels.size):
        record.kept[slot, i] = clusters.labels[i]
    for j in range(k):
        copy_table(clusters.posteriors.tables, j, record.tables, written + j, dimension(clusters.posteriors))
    return written + k


# The masses of the random measure, given a partition of n points into k clusters.
#
# The clusters share what they hold as Dirichlet(n_j − 1/2). What they hold, in odds z to the share left, and
# the total mass T = e^u depend on k alone. With a = n − k/2, the density of (u, log z) is proportional to
#
#     h(T) T^(−(k+1)/2) z^a (1 + z)^(1/2 − a) exp(−(1 + z)/(4T)).
#
# A `state` is the array [u, log z].


class Tilt(NamedTuple):
    """log h(e^u) = −θ u − b² e^u + the line through (grid, values), and −∞ off the grid."""

    theta: float
    b: float
    grid: Floats
    values: Floats


def tilt_of(prior: PoissonKingman) -> Tilt:
    law = prior.mass
    if isinstance(law, GammaTilt):
        return Tilt(law.theta, law.b, np.array([-1e300, 1e300]), np.zeros(2))
    return Tilt(0.0, 0.0, law.table.u, np.maximum(law.table.log_h, -1e300))


def prior_log_masses(prior: PoissonKingman, size: int, rng: np.random.Generator) -> Floats:
    return np.log(prior.mass.sample(size, rng))


def first_state(prior: PoissonKingman, k: int, rng: np.random.Generator) -> Floats:
    u = min(prior_log_masses(prior, 1, rng)[0], 700.0)
    return np.array([u, u + math.log(2 * k)])


@lean_kernel
def _log_prior(tilt: Tilt, u: float) -> float:
    theta, b, grid, values = tilt
    if not grid[0] < u < grid[-1]:
        return -math.inf
    j = np.searchsorted(grid, u)
    line = values[j] + (values[j - 1] - values[j]) * ((grid[j] - u) / (grid[j] - grid[j - 1]))
    return line - theta * u - (b * b * math.exp(u) if b > 0 else 0.0) - u / 2 - math.exp(-u) / 4


@lean_kernel
def _log_rest(n: int, k: int, u: float, log_z: float) -> float:
    """The log density without the prior's factor in u."""
    log_held = min(log_z, 0.0) - math.log1p(math.exp(-abs(log_z)))
    return (n - k / 2 - 0.5) * log_held + log_z / 2 - k * u / 2 - math.exp(log_z - u) / 4


@lean_kernel
def update_masses(tilt: Tilt, n: int, k: int, state: Floats, offer: float, rng: Stream) -> None:
    """Metropolis steps on `state`. `offer` is a prior draw of u, which lets it cross the gaps of any h."""
    u, log_z = state[0], state[1]
    rest = _log_rest(n, k, u, log_z)
    offered = _log_rest(n, k, offer, log_z)
    if offered - rest > -exponential(rng):
        u, rest = offer, offered
    prior = _log_prior(tilt, u)
    for move in range(6):
        # Steps of many sizes, since h may be far sharper or flatter than the rest.
        step = normal(rng) * math.exp(2.5 - 4 * uniform(rng)) / math.sqrt(k)
        new_u = u if move % 3 == 0 else u + step
        new_z = log_z if move % 3 == 1 else log_z + step
        new_prior = prior if move % 3 == 0 else _log_prior(tilt, new_u)
        new_rest = _log_rest(n, k, new_u, new_z)
        gain = new_rest - rest + (0.0 if move % 3 == 0 else new_prior - prior)
        if gain > -exponential(rng):
            u, log_z, prior, rest = new_u, new_z, new_prior, new_rest
    state[0], state[1] = u, log_z


@lean_kernel
def log_opening(n: int, k: int, state: Floats) -> float:
    """log V(n, k + 1)/V(n, k), given the state."""
    a = n - k / 2
    log_held = state[0] + min(state[1], 0.0) - math.log1p(math.exp(-abs(state[1])))
    return math.lgamma(a) - math.lgamma(a - 0.5) - log_held / 2 - math.log(2)


@lean_kernel
def draw_components(
    model: Model, posteriors: Normals, size: Sizes, state: Floats, rng: Stream, sticks: Floats
) -> float:
    """Put each cluster's weight in `sticks` and its atom in place of its posterior; return the share left."""
    total = 0.0
    for j in range(size.size):
        sticks[j] = gamma(rng, size[j] - 0.5)
        total += sticks[j]
        draw_atom(posteriors, j, model.k0 + size[j], model.nu0 + size[j], rng)
    for j in range(size.size):
        sticks[j] /= total * (1 + math.exp(-state[1]))
    return 1 / (1 + math.exp(state[1]))


@lean_kernel
def break_stick(left: float, level: float, rng: Stream) -> tuple[float, float, float]:
    """Theorem 1, with `level` the reciprocal of the mass left. Returns the stick, share and level."""
    step = 2 * normal(rng) ** 2
    return left * step / (level + step), left * (level / (level + step)), level + step
