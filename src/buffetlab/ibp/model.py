"""The Indian buffet process with random weights (Berti, Crimaldi, Pratelli and Rigo)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from buffetlab.base.errors import InputError, finite_number, whole_number
from buffetlab.base.incidence import Incidence
from buffetlab.ibp import counting, requests, simulation
from buffetlab.ibp.arrays import Floats
from buffetlab.ibp.blocks import Batch
from buffetlab.ibp.matrix import sample_incidence
from buffetlab.ibp.rates import Parameters, parameters
from buffetlab.ibp.weights import MAX_WEIGHT, MIN_WEIGHT, Given, WeightLaw, as_law
from buffetlab.numerics.seeds import Seed

HORIZON = 50
"""The default multiple of the largest n up to which a path runs to find Z."""
MIN_BETA = -1e6
"""log Λ is a difference of terms of size |β| log D, so it has 7 digits left here and none at −1e15."""
MIN_CLEARANCE = 1e-9
"""Of c + β + R over |β|. D is a float near −β, and D + β has 7 digits left here."""


@dataclass(frozen=True, init=False)
class WeightedIBP:
    """Customers with weights R_1, R_2, … at a buffet with mass α > 0, discount β < 1 and c > −β.

    With D_n = c + R_1 + … + R_n, customer n + 1 takes each old dish with probability (the weight of
    those who took it − β) / D_n, and Poisson(Λ_n) new ones: Λ_n = α Γ(c+1) Γ(D_n+β) / (Γ(c+β) Γ(D_n+1)).

    Parameters
    ----------
    alpha, beta, c : float
        The mass, the discount and the concentration.
    weights : number, array, SciPy law, Uniform, Discrete, ShiftedGamma or Drifting
        An array has one weight per customer. All weights must stay above max(β, 0).

    Examples
    --------
    >>> import buffetlab as bl
    >>> model = bl.WeightedIBP(alpha=5, beta=0.25, c=1, weights=bl.Uniform(1, 3))
    >>> model.weights.mean
    2.0
    """

    alpha: float
    beta: float
    c: float
    weights: WeightLaw

    def __init__(self, alpha: float, beta: float, c: float, weights: Any = 1) -> None:
        alpha, beta, c = finite_number("alpha", alpha), finite_number("beta", beta), finite_number("c", c)
        if alpha <= 0:
            raise InputError(f"the model needs alpha > 0, not alpha = {alpha:g}")
        if beta >= 1:
            raise InputError(f"the model needs beta < 1, not beta = {beta:g}")
        if c <= -beta:
            raise InputError(f"the model needs c > -beta, not c = {c:g} with beta = {beta:g}")
        law, floor = as_law(weights), max(beta, 0)
        if law.low <= floor:
            culprit = f"weight {law.values.argmin() + 1} is" if isinstance(law, Given) else "they reach"
            raise InputError(f"weights must stay above max(beta, 0) = {floor:g}, but {culprit} {law.low:g}")
        _require_computable(alpha, beta, c, law)
        vars(self).update(alpha=alpha, beta=beta, c=c, weights=law)

    def simulate(
        self,
        n: ArrayLike,
        replicates: int = 1,
        *,
        limit: bool = False,
        horizon: float = HORIZON,
        details: bool = False,
        rng: Seed = None,
        first: int = 0,
        workers: int | None = None,
        progress: bool | None = None,
        sampler: str = "auto",
    ) -> pd.DataFrame:
        """The statistics of independent paths: a row for each replicate and each value of `n`.

        Parameters
        ----------
        n : number or list of numbers
            The numbers of customers at which each path is recorded.
        replicates : int
            The number of paths. With 0 the request is checked and nothing is simulated.
        limit : bool
            Adds Z, the limit of K_mean. Unless the weights are constant, paths run on to m = `horizon`
            times the largest n; Z is then E(Z | the first m customers), and Z_horizon is K_next at m.
        horizon : float
            At least 1.
        details : bool
            Adds J_sq_sum = Σ_x J_n(x)², and J_first for a dish of the first customer (NaN if none).
        rng : int, SeedSequence or Generator, optional
            A replicate's values depend on neither `replicates`, `first` nor `workers`.
        first : int
            The number of the first replicate.
        workers : int, optional
            Threads; by default one per core.
        progress : bool, optional
            Forces the progress bar on or off.
        sampler : {"auto", "urns", "tastings", "literal"}
            All have the same law. "urns" needs constant weights.

        Returns
        -------
        DataFrame
            replicate, n, L, K_mean, K_sq_mean, R_mean, R_sq_mean, K_next (the paper's Z_n) and
            V = K_mean − K_next.

        Examples
        --------
        >>> import buffetlab as bl
        >>> table = bl.WeightedIBP(5, 0.25, 1).simulate([100, 1000], replicates=3, limit=True, rng=1)
        >>> table[["replicate", "n", "K_mean", "Z"]].shape
        (6, 4)
        """
        if finite_number("horizon", horizon) < 1:
            raise InputError(f"horizon is a multiple of the largest n and must be at least 1, not {horizon}")
        reach = horizon if limit else None

        def columns(rungs: Floats, batch: Batch) -> dict[str, Any]:
            return simulation.simulate(self._parameters, self.weights, rungs, batch, sampler, reach, details)

        return _table(columns, n, replicates, first, rng, workers, progress)

    def count_dishes(
        self,
        n: ArrayLike,
        replicates: int = 1,
        *,
        tally: ArrayLike = (),
        subset: float | None = None,
        rng: Seed = None,
        first: int = 0,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """L_n alone, which reaches far larger n than `simulate`. Columns: replicate, n, L.

        Parameters
        ----------
        n, replicates, rng, first, workers, progress
            As in `simulate`.
        tally : list of int
            Each k adds N_at_least_k, the number of customers so far with k or more new dishes.
        subset : float, optional
            Adds L_subset, the dishes whose labels fall in a set of this base measure.

        Examples
        --------
        >>> import buffetlab as bl
        >>> list(bl.WeightedIBP(5, 0.25, 1).count_dishes(1e40, replicates=100, subset=0.5, rng=1))
        ['replicate', 'n', 'L', 'L_subset']
        """
        levels = sorted({whole_number("each tally", k, 1) for k in np.asarray(tally, dtype=object).ravel()})
        share = None if subset is None else finite_number("subset", subset)
        if share is not None and not 0 <= share <= 1:
            raise InputError(f"subset is the base measure of a set and must lie in [0, 1], not {subset}")

        def columns(rungs: Floats, batch: Batch) -> dict[str, Any]:
            return counting.count_dishes(self._parameters, self.weights, rungs, batch, levels, share)

        return _table(columns, n, replicates, first, rng, workers, progress)

    def sample(self, n: int, rng: Seed = None, *, progress: bool | None = None) -> Incidence:
        """One path: its weights and its sparse matrix of customers by dishes, in order of appearance.

        Parameters
        ----------
        n : int
            The number of customers.
        rng, progress
            As in `simulate`.

        Examples
        --------
        >>> import buffetlab as bl
        >>> data = bl.WeightedIBP(5, 0.25, 1).sample(1000, rng=1)
        >>> data.matrix.shape[0], data.weights.shape
        (1000, (1000,))
        """
        return sample_incidence(self._parameters, self.weights, whole_number("n", n, 1), rng, progress)

    @property
    def _parameters(self) -> Parameters:
        return parameters(self.alpha, self.beta, self.c)


def _require_computable(alpha: float, beta: float, c: float, law: WeightLaw) -> None:
    """Refuse a model that exists, but whose rates floating point cannot hold."""
    finite_number("alpha", alpha, MIN_WEIGHT, MAX_WEIGHT)
    finite_number("beta", beta, MIN_BETA, 1)
    finite_number("c", c, -1, MAX_WEIGHT)
    finite_number("the least weight", law.low, MIN_WEIGHT, MAX_WEIGHT)
    if law.mean < math.inf:
        finite_number("the mean weight", law.mean, MIN_WEIGHT, MAX_WEIGHT)
    if c + beta + law.low < MIN_CLEARANCE * -beta:
        raise InputError(
            f"c + beta + the least weight must be at least {MIN_CLEARANCE:g} times |beta|, or it is lost in "
            f"rounding; here it is {c + beta + law.low:g}, with beta = {beta:g}"
        )


def _table(
    columns: Callable[[Floats, Batch], dict[str, Any]],
    n: ArrayLike,
    replicates: int,
    first: int,
    rng: Seed,
    workers: int | None,
    progress: bool | None,
) -> pd.DataFrame:
    rungs, labels = requests.as_rungs(n)
    replicates, first = whole_number("replicates", replicates, 0), whole_number("first", first, 0, 1e18)
    instead = "Ask for the replicates in parts, with first= and the same seed."
    requests.refuse_above(replicates * rungs.size, requests.MAX_ROWS, "rows in memory", instead)
    values = columns(rungs, Batch(replicates, first, rng, workers, progress))
    index = {
        "replicate": np.repeat(np.arange(first, first + replicates), rungs.size),
        "n": np.tile(labels, replicates),
    }
    return pd.DataFrame(index | {name: column.flatten() for name, column in values.items()}, copy=False)
