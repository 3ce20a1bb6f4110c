"""A fitted mixture, and what can be read from it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
lazy from arviz_stats.base import array_stats
lazy from matplotlib.figure import Figure

from buffetlab.base.errors import InputError, finite_number
from buffetlab.inference.mixture.base import Base, NormalInverseWishart
from buffetlab.inference.mixture.conjugate import Labels, Model
from buffetlab.inference.mixture.density import BLOCK, Posterior, posterior_of
from buffetlab.inference.mixture.normals import Floats
from buffetlab.inference.mixture.notes import blur_notes
from buffetlab.inference.mixture.point_clustering import point_clustering
from buffetlab.inference.mixture.points import Columns
from buffetlab.inference.mixture.rounding import alike_for_ties
from buffetlab.models.kingman.prior import PoissonKingman
from buffetlab.numerics.seeds import branch
from buffetlab.summaries.mixture import FEWEST_EFFECTIVE, WORST_R_HAT, mixture_summary
from buffetlab.theory.clusters import cluster_pmf
lazy from buffetlab.plots.mixture import Data, density_figure, pairs_figure

GRID = 400
PLOTTED_DRAWS = 100
"""Enough for contours, which have no band."""


@dataclass(frozen=True)
class Density:
    """The posterior mean of the density at x, with a pointwise credible band."""

    x: Floats
    mean: Floats
    low: Floats
    high: Floats
    level: float


@dataclass(frozen=True, repr=False, eq=False)
class MixtureFit:
    """What `fit_mixture` returns. Values and densities are in the units of the data, under `log` too."""

    y: Floats
    """The rows fitted: those given that lack no value. Of shape (n,) for one column, else (n, d)."""
    observed: NDArray[np.bool_]
    """Which of the rows given are in `y`."""
    cells: tuple[Floats, Floats]
    """The least and the greatest value that each of `y` is taken to stand for."""
    prior: PoissonKingman
    base: Base
    sampler: str
    n_clusters: NDArray[np.int64]
    """Of shape (chains, draws), after warm-up."""
    log_likelihood: Floats
    """log p(y | partition), of the same shape. A rounded value enters at that draw's place in its cell."""
    partitions: Labels
    """Evenly spaced draws from all chains, of shape (kept, len(y))."""
    notes: tuple[str, ...]
    _columns: Columns
    _model: Model
    _tables: Floats
    _root: np.random.SeedSequence

    def __repr__(self) -> str:
        size = f"{len(self.y)} values" if self.y.ndim == 1 else "{} rows, {} columns".format(*self.y.shape)
        return f"<MixtureFit: {size}, {self.n_clusters.mean():.1f} clusters on average>"

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns fitted."""
        return self._columns.names

    def density(self, x: ArrayLike | None = None, level: float = 0.95) -> Density:
        """The posterior mean of the density, and a pointwise credible band.

        Parameters
        ----------
        x
            Values, or points as for `predict`. By default a grid that spans one column, or the rows fitted.
        level
            The probability that the band holds.
        """
        tail = _tail(level)
        if x is None:
            x = self._grid() if self.y.ndim == 1 else self.y
        points = self._columns.new_points(x)
        if points.size == 0 or np.isnan(points).any():
            raise InputError("x must hold at least one number, and only finite ones")
        standard, log_jacobian = self._standardised(points)
        blocks = np.array_split(standard, -(-len(standard) // BLOCK))
        band = np.hstack(
            [np.quantile(self._posterior.draws(block), [tail, 1 - tail], axis=0) for block in blocks]
        )
        low, high = band * np.exp(log_jacobian)
        shaped = points[:, 0] if self.y.ndim == 1 else points
        return Density(shaped, np.exp(self.log_density(points)), low, high, level)

    def log_density(self, x: ArrayLike) -> Floats:
        """The log of the posterior mean density, which scores held-out points. It does not underflow.

        Parameters
        ----------
        x
            Values, or points as for `predict`. A row with a missing value gives NaN.
        """
        standard, log_jacobian = self._standardised(self._columns.new_points(x))
        return self._posterior.mean().log_sums(standard)[:, 0] + log_jacobian

    def predict_proba(self, x: ArrayLike) -> Floats:
        """For each new point, the probability of each cluster of `labels`, as (m, clusters).

        Parameters
        ----------
        x
            As for `predict`. A row with a missing value gives NaN.
        """
        points = self._columns.new_points(x)
        self._columns.refuse_nonpositive(points)
        scores = self._posterior.log_membership(self._standardised(points)[0], self.labels[self.observed])
        return np.where(np.isnan(points).any(axis=1, keepdims=True), np.nan, softmax(scores, axis=1))

    def predict(self, x: ArrayLike) -> NDArray[np.int64]:
        """For each new point, the likeliest cluster of `labels`, and −1 if it has a missing value.

        Parameters
        ----------
        x
            Values for a fit of one column. Else one point, an (m, d) array, or a DataFrame, whose columns are
            matched by name if those fitted had names.
        """
        chances = self.predict_proba(x)
        return np.where(np.isnan(chances[:, 0]), -1, chances.argmax(axis=1))

    @cached_property
    def prior_pmf(self) -> Floats:
        """The prior probability of k = 1, …, n clusters."""
        return cluster_pmf(self.prior, len(self.y))

    @property
    def posterior_pmf(self) -> Floats:
        return np.bincount(self.n_clusters.ravel() - 1, minlength=len(self.y)) / self.n_clusters.size

    @cached_property
    def labels(self) -> NDArray[np.int64]:
        """The point clustering, for each row given: 0, 1, … by the first column's mean, −1 if left out."""
        found = alike_for_ties(self._points, point_clustering(self.partitions))
        means = np.bincount(found, self._points[:, 0]) / np.bincount(found)
        labels = np.full(self.observed.size, -1)
        labels[self.observed] = np.argsort(np.argsort(means))[found]
        return labels

    @cached_property
    def diagnostics(self) -> dict[str, dict[str, float | None]]:
        """ArviZ's rank R-hat and bulk effective size. None where a trace is constant or too short to tell."""

        def diagnose(trace: NDArray[Any]) -> dict[str, float | None]:
            if trace.shape[1] < 8 or np.ptp(trace) <= 1e-12 * np.abs(trace).max():
                return {"r_hat": None, "ess": None}
            half = trace.shape[1] // 2
            # ArviZ wants two chains for R-hat.
            compared = trace if len(trace) > 1 else trace[0, : 2 * half].reshape(2, half)
            with np.errstate(all="ignore"):
                r_hat, ess = float(array_stats.rhat(compared)), float(array_stats.ess(trace))
            # Chains that are each constant, and differ, give ∞.
            return {"r_hat": None if math.isnan(r_hat) else min(r_hat, 1e9), "ess": ess}

        return {"n_clusters": diagnose(self.n_clusters), "log_likelihood": diagnose(self.log_likelihood)}

    @property
    def converged(self) -> bool:
        """Whether the diagnostics give no cause for doubt."""
        return self.n_clusters.size >= FEWEST_EFFECTIVE and all(
            (found["r_hat"] or 1) <= WORST_R_HAT and (found["ess"] or math.inf) >= FEWEST_EFFECTIVE
            for found in self.diagnostics.values()
        )

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """The summary as plain numbers, ready for JSON. Several columns make a cluster's figures lists."""
        tail = _tail(level)
        low, high = np.quantile(self.n_clusters, [tail, 1 - tail], method="inverted_cdf")
        labels, n = self.labels[self.observed], len(self.y)
        groups = np.split(self.y[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels))[:-1])
        figures: dict[str, Any] = {"mean": np.mean, "sd": np.std, "min": np.min, "max": np.max}
        return {
            "values": n,
            "missing": self.observed.size - n,
            "columns": list(self.columns),
            "log": [name for name, logged in zip(self.columns, self._columns.logged, strict=True) if logged],
            "prior": self.prior.name,
            "base": {
                name: np.asarray(value, dtype=float).tolist() for name, value in asdict(self.base).items()
            },
            "sampler": self.sampler,
            "chains": self.n_clusters.shape[0],
            "draws": self.n_clusters.shape[1],
            "n_clusters": {
                "prior_mean": float(self.prior_pmf @ np.arange(1, n + 1)),
                "mean": float(self.n_clusters.mean()),
                "mode": int(self.posterior_pmf.argmax() + 1),
                "low": int(low),
                "high": int(high),
                "level": level,
            },
            "clusters": [
                {"size": len(y), **{name: of(y, axis=0).tolist() for name, of in figures.items()}}
                for y in groups
            ],
            "diagnostics": self.diagnostics,
            "converged": self.converged,
            "notes": [
                *self.notes,
                *blur_notes([y.reshape(len(y), -1) for y in groups], self._law, self._columns),
            ],
        }

    def summary(self, level: float = 0.95) -> str:
        """The fit as text. `level` is that of the interval for the number of components."""
        return mixture_summary(self.to_dict(level))

    def plot(self, label: str | Sequence[str] | None = None, level: float = 0.95) -> Figure:
        """The density and the clusters, the prior and posterior of the number of components, and the chains.

        Several columns are drawn in pairs, the first six at most, with contours of each pair's density.

        Parameters
        ----------
        label
            The name of each column, for the axes. By default the data's own.
        level
            Of the band around one column's density.
        """
        names = self.columns if label is None else (label,) if isinstance(label, str) else tuple(label)
        if len(names) != len(self.columns):
            raise InputError(f"label must give {len(self.columns)} names, one a column, not {len(names)}")
        points, low, high = (self._columns.transformed(y.reshape(len(y), -1)) for y in (self.y, *self.cells))
        data = Data(points, (low, high), self.labels[self.observed], names, self._columns.logged)
        if self.y.ndim == 1:
            found = self.density(level=level)
            # On a log axis, the density of the log is the one whose areas are probabilities.
            curves = np.array([found.mean, found.low, found.high]) * (found.x if data.logged[0] else 1)
            x = self._columns.transformed(found.x[:, None])[:, 0]
            return density_figure(data, x, curves, level, self.prior_pmf, self.n_clusters)
        law, mean = self._law, self._posterior.mean(PLOTTED_DRAWS)

        def marginal(columns: list[int], x: Floats) -> Floats:
            standard = (x - law.m0[columns]) / law.unit[columns]
            return np.exp(mean.marginal(columns).log_sums(standard)[:, 0]) / law.unit[columns].prod()

        return pairs_figure(data, marginal, self.prior_pmf, self.n_clusters)

    @property
    def _points(self) -> Floats:
        return self.y.reshape(len(self.y), -1)

    @cached_property
    def _law(self) -> NormalInverseWishart:
        return self.base.as_wishart()

    @cached_property
    def _posterior(self) -> Posterior:
        return posterior_of(
            self._model, self.prior, self.partitions, self._tables, branch(self._root, "density")
        )

    def _standardised(self, points: Floats) -> tuple[Floats, Floats]:
        """On the samplers' scale, with the log Jacobian: −∞ outside its domain, NaN if missing."""
        logged = self._columns.logged
        outside, missing = ((points <= 0) & logged).any(axis=1), np.isnan(points).any(axis=1)
        values = self._columns.transformed(np.where(np.expand_dims(outside | missing, 1), 1.0, points))
        log_jacobian = -np.log(self._law.unit).sum() - values[:, logged].sum(axis=1)
        return self._law.standardised(values), np.select([missing, outside], [np.nan, -np.inf], log_jacobian)

    def _grid(self) -> Floats:
        """Even steps, and more points where the data are, so that a far outlier costs no detail."""
        y, width = self._columns.transformed(self._points), self._law.unit[0] / math.sqrt(self._law.nu0)
        margin = 3 * width + 0.05 * np.ptp(y)
        even = np.linspace(y.min() - margin, y.max() + margin, GRID)
        around = np.quantile(y, np.linspace(0, 1, GRID // 4))[:, None] + width * np.array([-3, -1, 0, 1, 3])
        grid = self._columns.restored(np.append(even, around)[:, None])
        return np.unique(grid.clip(-1e140, 1e140))


def _tail(level: float) -> float:
    if not 0 < finite_number("level", level) < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}")
    return (1 - level) / 2
