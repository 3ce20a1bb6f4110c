"""The Indian buffet process with random weights (Berti, Crimaldi, Pratelli and Rigo).

`WeightedIBP` checks a request and hands it to a sampler. The samplers return sums, which become the paper's
statistics here.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from buffetlab.base.errors import InputError, finite_number, whole_number
from buffetlab.base.incidence import Incidence
from buffetlab.models.ibp import blocks
from buffetlab.models.ibp.births import count_dishes
from buffetlab.models.ibp.blocks import MAX_ROWS, Batch, Block, Fill, as_rungs, refuse_above, should_stop
from buffetlab.models.ibp.limit import NO_LIMIT, Unborn, expected_unborn, plan_unborn
from buffetlab.models.ibp.literal import literal_path
from buffetlab.models.ibp.matrix import sample_incidence
from buffetlab.models.ibp.paths import tasting_paths
from buffetlab.models.ibp.rates import (
    Parameters,
    expected_dishes,
    frequency_cumulant,
    new_dish_rates,
    parameters,
    typical_weight,
)
from buffetlab.models.ibp.urns import urn_paths
from buffetlab.models.ibp.weight_draws import draw_weights, weight_source
from buffetlab.models.weights import MAX_WEIGHT, MIN_WEIGHT, Given, WeightLaw, as_law
from buffetlab.numerics import Floats
from buffetlab.numerics.draws import compiled_stream
from buffetlab.numerics.seeds import Seed, stream

# `simulate`: choose a sampler, run it, and turn its sums into the paper's statistics.

SAMPLERS = ("auto", "urns", "tastings", "literal")
_URNS_FROM = 300
"""Part of the stated rule for "auto", so seeded results depend on it."""
_LEAST_BETA_FOR_Z = -100
"""E(Z | F_m) is good to 1e-7 here, but only to 1e-2 at −300."""
_USE_COUNTS = "Lower n, or use count_dishes, which gives L_n alone at any n."


def simulate(
    model: Parameters,
    law: WeightLaw,
    rungs: Floats,
    batch: Batch,
    sampler: str,
    horizon: float | None,
    details: bool,
) -> dict[str, Any]:
    """Columns of shape (replicates, rungs). `horizon` is None unless Z is wanted."""
    n = float(rungs[-1])
    sampler = _choose(sampler, law, n, details)
    stops, unborn, seconds, instead = rungs, NO_LIMIT, 0.0, "Lower n."
    if horizon is not None and law.constant and sampler != "literal":
        refuse_above(n, blocks.EXACT_INTEGERS, "customers a path", _USE_COUNTS)
        unborn = plan_unborn(model, law.low, n)
        later = expected_dishes(model, law.low, n, unborn.after)
        refuse_above(later, blocks.MAX_STEPS, "more dishes a path to find Z", "Leave out limit=True.")
        seconds = 5e-6 + 5e-8 * later
    elif horizon is not None:
        if math.isinf(law.mean):
            raise InputError("limit=True needs weights with a finite mean")
        if model.beta < _LEAST_BETA_FOR_Z:
            raise InputError(
                f"limit=True needs beta ≥ {_LEAST_BETA_FOR_Z} unless the weights are constant. "
                "Below that, K_next at a large n is as good as Z"
            )
        stops = np.append(rungs, np.ceil(horizon * n)) if horizon > 1 else rungs
        instead = "With limit=True a path runs on to horizon × n customers: lower either."
    blocks.require_weights(law, stops[-1], instead)
    if sampler == "urns":
        fill, cost = _urns(model, law.low, rungs, unborn)
    elif sampler == "tastings":
        fill, cost = _tastings(model, law, stops, unborn, instead)
    else:
        fill, cost = _literal(model, law, stops, instead)
    sums = np.moveaxis(batch.run(fill, (stops.size, blocks.RECORD_SIZE), seconds + cost, "Simulating"), 2, 0)
    if law.constant:
        sums[blocks.R_SUM], sums[blocks.R_SQ_SUM] = law.low * stops, law.low**2 * stops
        sums[blocks.RK_SUM] = law.low * sums[blocks.K_SUM]
    columns, rates = _statistics(model, law, stops, sums)
    if unborn.after:
        columns["Z"] = np.broadcast_to(sums[blocks.LIMIT, :, -1:], rates.shape)
    elif horizon is not None:
        plain = np.broadcast_to(columns["K_next"][:, -1:], rates.shape)
        # The chances of the dishes born so far are martingales, so only the unborn ones move the mean.
        to_come = (
            expected_unborn(model, law, float(stops[-1]), model.c + sums[blocks.R_SUM, :, -1]) - rates[:, -1]
        )
        columns |= {"Z": plain + to_come[:, None], "Z_horizon": plain}
    if details:
        columns |= {"J_sq_sum": sums[blocks.J_SQ_SUM], "J_first": sums[blocks.J_FIRST]}
    return {name: column[:, : rungs.size] for name, column in columns.items()}


def _choose(sampler: str, law: WeightLaw, n: float, details: bool) -> str:
    if sampler not in SAMPLERS:
        raise InputError(f"sampler must be one of {', '.join(SAMPLERS)}, not {sampler!r}")
    urns_apply = law.constant and not details
    if sampler == "urns" and not urns_apply:
        raise InputError('sampler="urns" needs constant weights, and cannot give details=True')
    if sampler == "auto":
        return "urns" if urns_apply and n >= _URNS_FROM else "tastings"
    return sampler


def _statistics(model: Parameters, law: WeightLaw, n: Floats, sums: Floats) -> tuple[dict[str, Any], Floats]:
    dishes, k_mean = sums[blocks.DISHES], sums[blocks.K_SUM] / n
    totals = model.c + sums[blocks.R_SUM]
    rates = new_dish_rates(model, totals.ravel()).reshape(totals.shape)
    k_next = rates + (sums[blocks.RK_SUM] - model.beta * dishes) / totals
    # With constant weights V is of order L_n / n, far below the rounding error of K̄_n at large n.
    gap = (model.c * k_mean + model.beta * dishes) / totals - rates if law.constant else k_mean - k_next
    columns = {
        "L": dishes.astype(np.int64),
        "K_mean": k_mean,
        "K_sq_mean": sums[blocks.K_SQ_SUM] / n,
        "R_mean": sums[blocks.R_SUM] / n,
        "R_sq_mean": sums[blocks.R_SQ_SUM] / n,
        "K_next": k_next,
        "V": gap,
    }
    return columns, rates


def _urns(model: Parameters, r: float, rungs: Floats, unborn: Unborn) -> tuple[Fill, float]:
    n = float(rungs[-1])
    refuse_above(n, blocks.EXACT_INTEGERS, "customers a path", _USE_COUNTS)
    refuse_above(model.alpha, blocks.MAX_URN_ALPHA, "dishes a customer", "Lower alpha, or use count_dishes.")
    dishes = expected_dishes(model, r, 0.0, n)
    refuse_above(dishes, blocks.MAX_STEPS, "dishes a path", _USE_COUNTS)

    def fill(block: Block, out: Floats) -> None:
        urn_paths(block.stream(), model, r, rungs, unborn, block.signal, out)

    return fill, 1e-7 * dishes + 1e-6 * (rungs.size + 2 * math.log(n))


def _tastings(
    model: Parameters, law: WeightLaw, stops: Floats, unborn: Unborn, instead: str
) -> tuple[Fill, float]:
    r, n = typical_weight(law), float(stops[-1])
    instead += " Constant weights without details reach n = 1e15, and count_dishes gives L_n alone."
    refuse_above(n, blocks.MAX_STEPS, "customers a path, served one by one", instead)
    dishes = expected_dishes(model, r, 0.0, n)
    refuse_above(dishes, blocks.MAX_STORED, "dishes in memory", instead)
    tastings = dishes + n * frequency_cumulant(model, r, 1, 0.0, n)
    refuse_above(tastings, blocks.MAX_TASTINGS, "tastings a path", instead)

    def fill(block: Block, out: Floats) -> None:
        source = weight_source(law, block, int(n))
        tasting_paths(block, model, source, stops, dishes, unborn, out)

    return fill, 3e-9 * (n + tastings + dishes * (10 + stops.size) + 200 + 40 * stops.size)


def _literal(model: Parameters, law: WeightLaw, stops: Floats, instead: str) -> tuple[Fill, float]:
    n = int(stops[-1])
    instead += ' The default, sampler="auto", has the same law and goes much further.'
    refuse_above(n, blocks.MAX_LITERAL, "customers a path in the literal sampler", instead)
    dishes = expected_dishes(model, typical_weight(law), 0.0, float(n))
    refuse_above(n * dishes, blocks.MAX_TASTINGS, "coins a path in the literal sampler", instead)
    refuse_above(dishes, blocks.MAX_STORED, "dishes in memory", instead)

    def fill(block: Block, out: Floats) -> None:
        source, weights = weight_source(law, block, n), np.empty(n)
        for replicate, records in enumerate(out):
            number = block.replicates[replicate]
            rng = stream(block.root, "coins", number)
            draw_weights(compiled_stream(block.root, number), source, replicate, 0, weights)
            for served in literal_path(rng, model.alpha, model.beta, model.c, weights, stops, records):
                if should_stop(block.signal, replicate + served / n):
                    return

    return fill, n * (1e-5 + 1e-8 * dishes)


# The class that users see.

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
            return simulate(self._parameters, self.weights, rungs, batch, sampler, reach, details)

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
            return count_dishes(self._parameters, self.weights, rungs, batch, levels, share)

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
    rungs, labels = as_rungs(n)
    replicates, first = whole_number("replicates", replicates, 0), whole_number("first", first, 0, 1e18)
    instead = "Ask for the replicates in parts, with first= and the same seed."
    refuse_above(replicates * rungs.size, MAX_ROWS, "rows in memory", instead)
    values = columns(rungs, Batch(replicates, first, rng, workers, progress))
    index = {
        "replicate": np.repeat(np.arange(first, first + replicates), rungs.size),
        "n": np.tile(labels, replicates),
    }
    return pd.DataFrame(index | {name: column.flatten() for name, column in values.items()}, copy=False)
