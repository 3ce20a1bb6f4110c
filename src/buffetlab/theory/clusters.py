"""The exact law of the number of clusters among n items, under a 1/2-stable Poisson-Kingman prior."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from buffetlab.base.errors import InputError, whole_number
from buffetlab.numerics.parallel import progress_bar
from buffetlab.theory.gibbs import log_gibbs_weights

MAX_ITEMS = 10**6
DEPTH = 100.0
NEGLIGIBLE = np.log(1e-40)


def cluster_pmf(prior: Any, n: int) -> NDArray[np.float64]:
    """P(k clusters among n items) for k = 1, …, n. The upper tail is cut to 0 once it is below 1e-40.

    Parameters
    ----------
    prior : PoissonKingman
    n : int
        The number of items, up to a million.

    Examples
    --------
    >>> import buffetlab as bl
    >>> bl.cluster_pmf(bl.PoissonKingman.stable(), 3).round(3).tolist()
    [0.375, 0.375, 0.25]
    """
    n = whole_number("n", n)
    if n > MAX_ITEMS:
        raise InputError(f"n is limited to {MAX_ITEMS:,}, not {n:g}: simulate with prior.cluster_counts")
    k = np.arange(1, n + 1)
    # Σ Π (1/2)_{n_j − 1} over the partitions into k clusters.
    log_ways = gammaln(2 * n - k) - gammaln(k) - gammaln(n - k + 1) - (n - k) * np.log(4)
    pmf = np.zeros(n)
    reached = 0.0
    with progress_bar(n, "cluster law") as bar:
        for index, log_weight in enumerate(log_gibbs_weights(prior, n, DEPTH)):
            log_p = log_weight + log_ways[index]
            if reached > 1 - 1e-7 and log_p < NEGLIGIBLE:
                break
            pmf[index] = np.exp(log_p)
            reached += pmf[index]
            bar.update()
    return pmf


def expected_clusters(prior: Any, n: int) -> float:
    """The prior mean of the number of clusters among n items.

    Parameters
    ----------
    prior : PoissonKingman
    n : int
        The number of items, up to a million.

    Examples
    --------
    >>> import buffetlab as bl
    >>> round(bl.expected_clusters(bl.PoissonKingman.stable(), 82), 4)
    10.2023
    """
    pmf = cluster_pmf(prior, n)
    return float(pmf @ np.arange(1, pmf.size + 1) / pmf.sum())
