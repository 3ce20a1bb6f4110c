"""Fitting a univariate Gaussian mixture."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from buffetlab.errors import InputError
from buffetlab.inference.mixture.base import NormalInverseGamma
from buffetlab.inference.mixture.chains import SAMPLERS, run_chains
from buffetlab.inference.mixture.conjugate import Floats, Model, standard_model
from buffetlab.inference.mixture.result import MixtureFit
from buffetlab.inference.mixture.rounding import rounding_step, spread_ties
from buffetlab.kingman.checks import real, whole
from buffetlab.kingman.prior import PoissonKingman
from buffetlab.streams import Seed, root_sequence

MAX_POINTS = 10**6
MAX_SWEEPS = 10**8
MAX_CHAINS = 200
MAX_CLUSTERS = 10**4


def fit_mixture(
    y: ArrayLike,
    prior: PoissonKingman | None = None,
    base: NormalInverseGamma | None = None,
    *,
    resolution: float | None = None,
    draws: int | None = None,
    chains: int = 4,
    warmup: int | None = None,
    sampler: Literal["collapsed", "sticks"] = "collapsed",
    keep: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> MixtureFit:
    """Sample the posterior of a Gaussian mixture with a 1/2-stable Poisson-Kingman mixing measure.

    `prior` defaults to the normalised stable, and `base` to `NormalInverseGamma.for_data`. Missing values
    (NaN, None, masked) are left out. Each chain makes `warmup` sweeps (half of `draws`, at most 2,000) and
    then `draws` more (10,000, falling to 2,000 for large samples). About `keep` partitions in all (2,000,
    falling to 200) are stored for the density and the clustering. The numbers do not depend on `workers`.

    Equal values are spread evenly over an interval of width `resolution`, the step that the data were rounded
    to; 0 takes them as exact. By default it is read from the data, or is 0 if `base` is given.
    """
    given = _as_values(y)
    observed = ~np.isnan(given)
    values = given[observed]
    n = values.size
    prior = PoissonKingman.stable() if prior is None else prior
    if not isinstance(prior, PoissonKingman):
        raise InputError(f"prior must be a PoissonKingman, such as PoissonKingman.stable(), not {prior!r}")
    if (typical := min(n, math.sqrt(n / np.median(prior.total_mass(101, rng=0))))) > MAX_CLUSTERS:
        raise InputError(
            f"{prior.name} expects of the order of {typical:.0f} clusters among {n} values, and the limit is "
            f"{MAX_CLUSTERS}. Choose a prior with fewer: prior_for_clusters, or --expect on the command line"
        )
    if resolution is None:
        resolution = rounding_step(values) if base is None else 0.0
    spread = spread_ties(values, real("resolution", resolution, 0, 1e140))
    base = NormalInverseGamma.for_data(spread) if base is None else base
    if not isinstance(base, NormalInverseGamma):
        raise InputError(f"base must be a NormalInverseGamma(m0, k0, a0, b0), not {base!r}")
    if sampler not in SAMPLERS:
        raise InputError(f"sampler must be {' or '.join(map(repr, SAMPLERS))}, not {sampler!r}")
    draws = min(max(2 * 10**7 // n, 2000), 10_000) if draws is None else whole("draws", draws)
    chains = whole("chains", chains)
    warmup = min(draws // 2, 2000) if warmup is None else whole("warmup", warmup, least=0)
    if chains > MAX_CHAINS or chains * (warmup + draws) > MAX_SWEEPS:
        raise InputError(
            f"the limits are {MAX_CHAINS} chains and {MAX_SWEEPS:g} sweeps in all; ask for fewer"
        )
    keep = min(max(2 * 10**7 // n, 200), 2000) if keep is None else whole("keep", keep)
    kept_each = min(math.ceil(keep / chains), draws)
    if chains * kept_each * n > 10**9:
        raise InputError(f"{keep} partitions of {n} values pass the limit of 1e9 labels; lower keep")

    model, root = _standardised(spread, base), root_sequence(rng)
    stops = warmup + np.arange(1, kept_each + 1) * draws // kept_each
    trace, kept = run_chains(model, prior, sampler, chains, warmup + draws, stops, root, workers, progress)
    return MixtureFit(
        y=values,
        observed=observed,
        prior=prior,
        base=base,
        sampler=sampler,
        n_clusters=trace[:, warmup:, 0].astype(np.int64),
        log_likelihood=trace[:, warmup:, 1] - n / 2 * math.log(2 * math.pi * base.b0),
        partitions=kept.reshape(-1, n),
        notes=_notes(values, given.size - n, resolution),
        _model=model,
        _root=root,
    )


def _as_values(y: ArrayLike) -> Floats:
    """A flat array with NaN where a value is missing."""
    try:
        if np.asarray(y).dtype.kind in "cmM":
            raise TypeError(f"found {np.asarray(y).dtype}")
        if hasattr(y, "to_numpy"):
            y = y.to_numpy(dtype=float, na_value=np.nan)
        values: Floats = np.atleast_1d(np.ma.asarray(y, dtype=float).filled(np.nan).squeeze())
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold real numbers: {error}") from error
    if values.ndim > 1:
        raise InputError(f"the mixture is univariate, but y has shape {values.shape}; pass one column")
    if np.isnan(values).all():
        raise InputError("there are no values to fit" + (": all are missing" if values.size else ""))
    if (wild := np.flatnonzero(np.abs(values) > 1e140)).size:
        raise InputError(f"value number {wild[0] + 1} is {values[wild[0]]:g}; values must be within ±1e140")
    if values.size > MAX_POINTS:
        raise InputError(f"{values.size:,} values pass the limit of {MAX_POINTS:,}; fit a random subsample")
    return values


def _standardised(y: Floats, base: NormalInverseGamma) -> Model:
    with np.errstate(over="ignore"):
        model = standard_model((y - base.m0) / math.sqrt(base.b0), float(base.k0), float(base.a0))
    if model.alone.min() < 1e-250 or np.abs(model.y).max() > 1e40:
        raise InputError(
            f"the value {y[np.abs(model.y).argmax()]:g} is all but impossible under {base}. "
            "If it is no mistake, give a base measure on its scale"
        )
    return model


def _notes(y: Floats, missing: int, resolution: float) -> tuple[str, ...]:
    notes = [f"{missing} missing value{'s' * (missing > 1)} left out"] if missing else []
    distinct, counts = np.unique(y, return_counts=True)
    if resolution and counts.max() > 1:
        notes.append(
            f"values are taken as rounded to steps of {resolution:g}; resolution 0 takes them as exact"
        )
    elif counts.max() >= max(10, y.size / 20):
        notes.append(
            f"the value {distinct[counts.argmax()]:g} occurs {counts.max()} times. Ties are taken as exact, "
            "and can form narrow clusters of their own; if they are due to rounding, set resolution"
        )
    return tuple(notes)
