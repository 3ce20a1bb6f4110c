"""Laws of the process worked out without any sampler, and the tests that compare samples with them."""

from itertools import product

import numpy as np
from scipy import special, stats

# Many hundreds of comparisons are made, so each gets a small level.
LEVEL = 1e-5
SIGMAS = 4.5


def rates(model, weights):
    """Λ_0, …, Λ_n and D_0, …, D_n."""
    totals = model.c + np.append(0, np.cumsum(weights))
    shift = 1 - model.beta
    scale = model.alpha * special.poch(model.c + model.beta, shift)
    return scale / special.poch(totals + model.beta, shift), totals


def pattern_means(model, weights):
    """Given the weights, the dishes with each 0/1 column are independent Poisson counts with these means."""
    new, totals = rates(model, weights)
    means = {}
    for pattern in product((0, 1), repeat=len(weights)):
        if any(pattern):
            first = pattern.index(1)
            means[pattern] = new[first]
            for i in range(first + 1, len(weights)):
                chance = (np.dot(pattern[:i], weights[:i]) - model.beta) / totals[i]
                means[pattern] *= chance if pattern[i] else 1 - chance
    return means


def joint_law(model, weights, size=24):
    """P(L, K_1, …, K_n) on a grid, from the generating function of the patterns' counts."""
    means = np.zeros((size,) * (len(weights) + 1))
    for pattern, mean in pattern_means(model, weights).items():
        means[(1, *pattern)] = mean
    return np.fft.ifftn(np.exp(np.fft.fftn(means) - means.sum())).real


def exact_moments(model, weights):
    """Moments at n = len(weights), from the one-step recursions for E Σ J and E Σ J²."""
    new, totals = rates(model, weights)
    n = len(weights)
    first = second = k_sum = k_sq_sum = k_variance = 0.0
    for i, r in enumerate(weights):
        share, fresh = r / totals[i + 1], (r - model.beta) / totals[i + 1]
        mean = first + new[i]
        # K_i is Poisson, and has the same covariance with every later K.
        covariance = (1 - share) * second + share * first + new[i] * fresh
        k_sum, k_sq_sum = k_sum + mean, k_sq_sum + mean + mean**2
        k_variance += mean + 2 * (n - 1 - i) * covariance
        second += share**2 * (first - second) + new[i] * fresh**2
        first += new[i] * fresh
    return {
        "L": new[:-1].sum(),
        "K_mean": k_sum / n,
        "K_sq_mean": k_sq_sum / n,
        "K_next": first + new[-1],
        "J_sq_sum": second,
        "K_mean_variance": k_variance / n**2,
    }


def assert_mean(values, expected):
    values = np.asarray(values, dtype=float)
    error = values.std() / np.sqrt(values.size)
    assert abs(values.mean() - expected) <= SIGMAS * error + 1e-12, (values.mean(), expected, error)


def assert_counts(observed, chances):
    """Pearson's test, with the rare cells and all that lies outside the list pooled into one."""
    total, common = observed.sum(), chances * observed.sum() >= 10
    seen, expected = observed[common], total * chances[common]
    rest = max(total - expected.sum(), 5.0)
    statistic = np.sum((seen - expected) ** 2 / expected) + (total - seen.sum() - rest) ** 2 / rest
    assert stats.chi2.sf(statistic, common.sum()) > LEVEL


def assert_law(values, law):
    """Pearson's test of a discrete SciPy law, on cells of about equal mass."""
    mean, sd = law.mean(), law.std()
    edges = np.unique(np.floor(mean + sd * np.linspace(-4, 4, 41)))
    observed = np.bincount(np.searchsorted(edges, values), minlength=edges.size + 1)
    assert_counts(observed, np.diff(law.cdf(edges), prepend=0, append=1))


def assert_same_law(one, other):
    assert stats.ks_2samp(np.round(one, 9), np.round(other, 9), method="asymp").pvalue > LEVEL
