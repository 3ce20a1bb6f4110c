"""Fitting a Gaussian mixture, and choosing its prior by the number of clusters that one expects.

`fit_mixture` checks the points, settles the base measure, runs the chains and returns a `MixtureFit`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.optimize import brentq

from buffetlab.base.errors import InputError, finite_number, whole_number
from buffetlab.inference.mixture.chains import SAMPLERS, run_chains
from buffetlab.inference.mixture.conjugate import Model, clusters_of, model_of
from buffetlab.inference.mixture.default_base import default_base
from buffetlab.inference.mixture.normals import Base, NormalInverseGamma, NormalInverseWishart
from buffetlab.inference.mixture.points import Columns, Logs, as_points, rounding_cells
from buffetlab.inference.mixture.result import MixtureFit, data_notes
from buffetlab.inference.mixture.samplers import cells_of
from buffetlab.models.kingman.prior import PoissonKingman
from buffetlab.numerics import Floats
from buffetlab.numerics.seeds import Seed, root_sequence
from buffetlab.theory.clusters import expected_clusters

# Choosing a prior by the number of clusters that one expects.


def prior_for_clusters(
    expected: float, n: int, family: str = "pitman_yor", theta: float = 0.0
) -> PoissonKingman:
    """The prior of `family` under which n items form `expected` clusters on average.

    `family` is pitman_yor, inverse_gaussian, fixed_mass or doubly_tilted, which solves for b at the given θ.
    """
    families: dict[str, Callable[[float], PoissonKingman]] = {
        "pitman_yor": lambda x: PoissonKingman.pitman_yor(x - 0.5),
        "inverse_gaussian": PoissonKingman.inverse_gaussian,
        "doubly_tilted": lambda x: PoissonKingman.doubly_tilted(theta, x),
        "fixed_mass": lambda x: PoissonKingman.fixed_mass(x**-2),
    }
    if family not in families:
        raise InputError(f"family must be one of {', '.join(families)}, not {family!r}")
    if theta != 0 and family != "doubly_tilted":
        raise InputError("theta can be held fixed in the doubly_tilted family only")
    n = whole_number("n", n)
    if not 1 < finite_number("expected", expected) < n:
        raise InputError(
            f"the expected number of clusters must lie strictly between 1 and n = {n}, not {expected}"
        )

    def excess(log_x: float) -> float:
        return expected_clusters(families[family](math.exp(log_x)), n) - expected

    # In each family the mean grows with x. Large x is slow to evaluate, so it is tried last.
    low = math.log(1.001e-6)
    if (least := excess(low)) > 0:
        raise InputError(
            f"{family} priors expect at least {least + expected:.6g} clusters among {n}, so none expects "
            f"{expected:g}. pitman_yor and fixed_mass reach down to 1"
        )
    for high in (power * math.log(9.999) for power in range(7)):
        if (most := excess(high)) >= 0:
            return families[family](math.exp(brentq(excess, low, high, xtol=1e-9)))
        low = high
    raise InputError(f"{family} priors expect at most {most + expected:.9g} clusters among {n}")


# Fitting a Gaussian mixture.

MAX_SWEEPS = 10**8
MAX_CHAINS = 200
MAX_CLUSTERS = 10**4

type Step = float | Literal["auto"]


def fit_mixture(
    y: ArrayLike,
    prior: PoissonKingman | None = None,
    base: Base | None = None,
    *,
    log: Logs = False,
    resolution: Step | Sequence[Step] | None = None,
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

    Parameters
    ----------
    y
        n values, or n points as an (n, d) array or a DataFrame, with d ≤ 50. A row with a missing value
        (NaN, None, masked) is left out.
    prior
        By default the normalised stable.
    base
        A `NormalInverseGamma` for one column, or a `NormalInverseWishart`. By default it follows the data, so
        that no column's unit or origin matters.
    log
        True fits the logs of all columns; a list names the columns, or gives their indices. `base` is then on
        the log scale. All results stay in the units of the data.
    resolution
        The step that the values were rounded to, or one for each column. A value then only says which cell
        the true one lies in. 0 means exact, and "auto" reads the cells from the ties. The default is "auto",
        or 0 if `base` is given.
    draws, warmup, chains
        Each chain makes `warmup` sweeps (half of `draws`, at most 2,000) and then `draws` more (10,000,
        falling to 2,000 for large samples).
    sampler
        Both are exact, and "collapsed" is the faster.
    keep
        About this many partitions in all (2,000, falling to 200) are stored for densities and labels.
    rng
        A seed or a NumPy Generator.
    workers, progress
        The threads to use, which change no number, and whether to show a progress bar.

    Examples
    --------
    >>> points = np.random.default_rng(0).normal(np.repeat([[0, 0], [9, 9]], 40, axis=0))
    >>> fit = fit_mixture(points, draws=500, rng=1)
    >>> fit.predict([[0, 1], [8, 9]]).tolist()
    [0, 1]
    """
    given, columns = as_points(y, log)
    observed = _complete_rows(given, columns)
    points = given[observed]
    n, d = points.shape
    prior = PoissonKingman.stable() if prior is None else prior
    _check_prior(prior, n)
    if base is not None:
        _check_base(base, d)
    if not isinstance(sampler, str) or sampler not in SAMPLERS:
        raise InputError(f"sampler must be {' or '.join(map(repr, SAMPLERS))}, not {sampler!r}")
    chains = whole_number("chains", chains)
    warmup, stops = _schedule(n, d, draws, chains, warmup, keep)
    root = root_sequence(rng)

    cells = _cells(points, columns, ("auto" if base is None else 0) if resolution is None else resolution)
    low, high = map(columns.transformed, cells)
    if base is None:
        base = default_base(columns.transformed(points), low, high, columns)
    law = base.as_wishart()
    model, standard_cells = model_of(law, n), cells_of(law, low, high)
    _refuse_impossible(points, model, standard_cells.high, base)
    found = run_chains(model, standard_cells, prior, sampler, chains, warmup, stops, root, workers, progress)
    log_jacobian = n * np.log(law.unit).sum() + np.log(points[:, columns.logged]).sum()
    return MixtureFit(
        y=points[:, 0] if d == 1 else points,
        observed=observed,
        cells=(cells[0][:, 0], cells[1][:, 0]) if d == 1 else cells,
        prior=prior,
        base=base,
        sampler=sampler,
        n_clusters=found.trace[:, warmup:, 0].astype(np.int64),
        log_likelihood=found.trace[:, warmup:, 1] - log_jacobian,
        partitions=found.partitions,
        notes=data_notes(given, points, cells, columns),
        _columns=columns,
        _model=model,
        _tables=found.tables,
        _root=root,
    )


def _complete_rows(given: Floats, columns: Columns) -> NDArray[np.bool_]:
    missing = np.isnan(given)
    if missing.all():
        raise InputError("there are no values to fit: all are missing")
    if missing.any(axis=1).all():
        worst = int(missing.sum(axis=0).argmax())
        raise InputError(
            f"every row has a missing value; {columns.title(worst)} lacks "
            f"{missing[:, worst].sum()} of {len(given)}"
        )
    return missing.sum(axis=1) == 0


def _check_prior(prior: PoissonKingman, n: int) -> None:
    if not isinstance(prior, PoissonKingman):
        raise InputError(f"prior must be a PoissonKingman, such as PoissonKingman.stable(), not {prior!r}")
    if (typical := min(n, math.sqrt(n / np.median(prior.total_mass(101, rng=0))))) > MAX_CLUSTERS:
        raise InputError(
            f"{prior.name} expects of the order of {typical:.0f} clusters among {n} values, and the limit is "
            f"{MAX_CLUSTERS}. Choose a prior with fewer: prior_for_clusters, or --expect on the command line"
        )


def _check_base(base: Base, d: int) -> None:
    if not isinstance(base, NormalInverseGamma | NormalInverseWishart):
        raise InputError(
            "base must be a NormalInverseGamma(m0, k0, a0, b0) or a NormalInverseWishart(m0, k0, nu0, psi0), "
            f"not {base!r}"
        )
    if (size := base.as_wishart().m0.size) != d:
        raise InputError(
            f"the base measure is for {size} column{'s' * (size > 1)}, but the data have {d}; "
            f"give a NormalInverseWishart with m0 of length {d}"
        )


def _schedule(
    n: int, d: int, draws: int | None, chains: int, warmup: int | None, keep: int | None
) -> tuple[int, NDArray[np.int64]]:
    """The length of the warm-up, and the sweeps after which a chain's partition is kept."""
    draws = min(max(2 * 10**7 // (n * d), 2000), 10_000) if draws is None else whole_number("draws", draws)
    warmup = min(draws // 2, 2000) if warmup is None else whole_number("warmup", warmup, least=0)
    if chains > MAX_CHAINS or chains * (warmup + draws) > MAX_SWEEPS:
        raise InputError(
            f"the limits are {MAX_CHAINS} chains and {MAX_SWEEPS:g} sweeps in all; ask for fewer"
        )
    # A partition takes n labels, and the tables of some twenty clusters.
    size = n + 40 * d * (d + 1)
    keep = min(max(2 * 10**7 // size, 200), 2000) if keep is None else whole_number("keep", keep)
    kept_each = min(math.ceil(keep / chains), draws)
    if chains * kept_each * size > 10**9:
        raise InputError(f"{keep} partitions of {n} rows pass the limit of 4 GB; lower keep")
    return warmup, warmup + np.arange(1, kept_each + 1) * draws // kept_each


def _cells(points: Floats, columns: Columns, resolution: Step | Sequence[Step]) -> tuple[Floats, Floats]:
    d, steps = points.shape[1], np.array(resolution, dtype=object).ravel()
    if steps.size not in (1, d):
        raise InputError(f"resolution must be one step, or one for each of the {d} columns, not {steps.size}")
    low, high = points.copy(), points.copy()
    for j, step in enumerate(np.broadcast_to(steps, d)):
        if step == "auto":
            below, above = rounding_cells(points[:, j], alone=d == 1)
        else:
            below = above = np.full(len(points), finite_number("resolution", step, 0, 1e140) / 2)
        # Logs need a cell clear of 0. That of a grid's first positive value ends at half of it.
        low[:, j] -= np.minimum(below, points[:, j] / 2) if columns.logged[j] else below
        high[:, j] += above
    return low, high


def _refuse_impossible(points: Floats, model: Model, standard: Floats, base: Base) -> None:
    """The samplers weigh clusters on the linear scale, and a new one must not underflow."""
    alone = clusters_of(model, standard, np.zeros(len(points), dtype=np.int32), 1).alone
    if not alone.min() > 1e-250 or np.abs(standard).max() > 1e40:
        point = ", ".join(f"{value:g}" for value in points[alone.argmin()])
        named = base if len(points[0]) == 1 else "the base measure"
        raise InputError(
            f"the value {point} is all but impossible under {named}. "
            "If it is no mistake, give a base measure on its scale"
        )
