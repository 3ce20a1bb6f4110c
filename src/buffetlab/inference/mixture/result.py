"""A fitted mixture: what can be read from it, and its text, with the notes that a reader should see."""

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
from buffetlab.inference.mixture.conjugate import Labels, Model
from buffetlab.inference.mixture.normals import Base, NormalInverseWishart
from buffetlab.inference.mixture.points import Columns, alike_for_ties
from buffetlab.inference.mixture.posterior import BLOCK, Posterior, point_clustering, posterior_of
from buffetlab.models.kingman.prior import PoissonKingman
from buffetlab.numerics import Floats
from buffetlab.numerics.seeds import branch
from buffetlab.theory.clusters import cluster_pmf
lazy from buffetlab.inference.mixture.plots import Data, density_figure, pairs_figure

# What a reader of a fit should know about its data.


def data_notes(
    given: Floats, points: Floats, cells: tuple[Floats, Floats], columns: Columns
) -> tuple[str, ...]:
    notes, dropped, d = [], len(given) - len(points), points.shape[1]
    if dropped and d == 1:
        notes.append(f"{dropped} missing value{'s' * (dropped > 1)} left out")
    elif dropped:
        lacking = [
            f"{count} in {columns.title(j)}" for j, count in enumerate(np.isnan(given).sum(axis=0)) if count
        ]
        notes.append(f"{dropped} row{'s' * (dropped > 1)} with missing values left out: {', '.join(lacking)}")
    for j, (y, widths) in enumerate(zip(points.T, (cells[1] - cells[0]).T, strict=True)):
        found = [
            *_rounded(widths),
            *_tied(y[widths == 0], y.size),
            *([] if columns.logged[j] else _wide(y, d)),
        ]
        notes += [note if d == 1 else f"{columns.title(j)}: {note}" for note in found]
    return tuple(notes)


def _rounded(widths: Floats) -> list[str]:
    if not widths.any():
        return []
    least, most = (
        f"{width:.4g}" for width in np.quantile(widths[widths > 0], [0.05, 0.95], method="nearest")
    )
    which = "values" if np.mean(widths > 0) > 0.95 else f"{np.count_nonzero(widths)} values"
    return [f"{which} are taken as rounded to steps of {least if least == most else f'{least} to {most}'}"]


def _tied(exact: Floats, n: int) -> list[str]:
    distinct, counts = np.unique(exact, return_counts=True)
    if counts.max(initial=0) < max(10, n / 20):
        return []
    return [
        f"the value {distinct[counts.argmax()]:g} occurs {counts.max()} times. It is taken as exact, and "
        "can form a narrow cluster of its own; if it was rounded, set resolution to the step"
    ]


def _wide(y: Floats, d: int) -> list[str]:
    """One stray value near 0 is no reason for logs: the bulk must be wide, or else wide and skewed."""
    first, fifth, median, ninety_fifth, last = np.quantile(y, [0.01, 0.05, 0.5, 0.95, 0.99], method="nearest")
    skewed = last >= 100 * first and y.clip(max=last).mean() > 1.4 * median
    if y.min() <= 0 or not (ninety_fifth >= 100 * fifth or skewed):
        return []
    how = "--log (log=True in Python)" if d == 1 else "--log or --log-column (log= in Python)"
    return [
        f"the values are positive and span {np.log10(y.max()) - np.log10(y.min()):.0f} orders of "
        f"magnitude, so clusters may only be tracing a skew. Try the log scale: {how}"
    ]


def blur_notes(groups: list[Floats], base: NormalInverseWishart, columns: Columns) -> list[str]:
    """A note if the base measure, more than the data, sets the width of a sizeable cluster."""
    for group in map(columns.transformed, groups):
        squares = len(group) * group.var(axis=0)
        if (
            len(group) >= 20
            and np.ptp(group, axis=0).any()
            and (squares < base.psi0.diagonal() / base.nu0).all()
        ):
            centre = ", ".join(f"{value:g}" for value in columns.restored(group.mean(axis=0)))
            scale = "b0" if squares.size == 1 else "psi0"
            return [
                f"the cluster near {centre} is narrower than the base measure can resolve, and may hide "
                f"several groups. Fit its values alone, or lower {scale} and k0"
            ]
    return []


# The text of a fitted mixture.

WORST_R_HAT = 1.05
FEWEST_EFFECTIVE = 100
CLUSTERS_SHOWN = 20
FIGURES = ("mean", "sd", "min", "max")

type Facts = dict[str, Any]


def mixture_summary(facts: Facts) -> str:
    """`facts` are those of `MixtureFit.to_dict`."""
    k, clusters, d = facts["n_clusters"], facts["clusters"], len(facts["columns"])
    digits = _digits(clusters)
    if d == 1:
        ends = np.ravel([[cluster["min"], cluster["max"]] for cluster in clusters])
        data = f"{facts['values']} values, from {ends.min():.{digits}g} to {ends.max():.{digits}g}"
    else:
        data = f"{facts['values']} rows of {d} columns"
    if facts["log"]:
        data += ", on the log scale" + (
            f" for {', '.join(map(repr, facts['log']))}" if len(facts["log"]) < d else ""
        )
    shown = sorted(sorted(range(len(clusters)), key=lambda c: -clusters[c]["size"])[:CLUSTERS_SHOWN])
    lines = [
        f"Gaussian mixture of {data}",
        *(f"Note: {note}" for note in facts["notes"]),
        f"Prior: {facts['prior']}",
        f"Base: {_base(facts['base'], digits)}",
        f"Sampler: {facts['sampler']}, {facts['chains']} × {facts['draws']} draws",
        "",
        f"Occupied components: mean {k['mean']:.1f}, mode {k['mode']}, "
        f"{100 * k['level']:g}% interval {k['low']} to {k['high']} (prior mean {k['prior_mean']:.1f})",
        "This counts tiny and overlapping components too. For distinct groups, see the clustering.",
        "",
        f"Point clustering: {len(clusters)} cluster{'s' * (len(clusters) > 1)}"
        + (f", of which the {len(shown)} largest" if len(shown) < len(clusters) else ""),
        *_cluster_table({label: clusters[label] for label in shown}, facts["columns"], digits),
        "",
        f"{'':<16}{'R-hat':>8}{'effective draws':>17}",
    ]
    for name, found in facts["diagnostics"].items():
        r_hat = "-" if found["r_hat"] is None else f"{found['r_hat']:.3f}"
        ess = "-" if found["ess"] is None else f"{found['ess']:.0f}"
        lines.append(f"{name:<16}{r_hat:>8}{ess:>17}")
    if not facts["converged"]:
        lines.append(
            f"Warning: the chains have not mixed (R-hat above {WORST_R_HAT}, or fewer than "
            f"{FEWEST_EFFECTIVE} effective draws). Run again with more draws."
        )
    return "\n".join(lines)


def _digits(clusters: list[Facts]) -> int:
    """Enough to tell clusters apart when the data sit far from zero."""
    largest = max(clusters, key=lambda cluster: cluster["size"])
    mean, sd = np.atleast_1d(largest["mean"], largest["sd"])
    return min(5 + int(math.log10(np.max(np.abs(mean[sd > 0]) / sd[sd > 0] / 10, initial=1))), 15)


def _base(base: Facts, digits: int) -> str:
    def written(values: Any) -> str:
        numbers = ", ".join(f"{value:.{digits}g}" for value in np.ravel(values))
        return f"({numbers})" if np.ndim(values) else numbers

    return ", ".join(
        f"diagonal of psi0 = {written(np.diagonal(value))}"
        if name == "psi0"
        else f"{name} = {written(value)}"
        for name, value in base.items()
    )


def _cluster_table(clusters: dict[int, Facts], columns: list[str], digits: int) -> list[str]:
    """A line for each cluster and column. The names come last, since they may be of any length."""
    several = len(columns) > 1
    lines = [
        f"{'cluster':>8}{'size':>8}"
        + "".join(f"{name:>{digits + 8}}" for name in FIGURES)
        + "  column" * several
    ]
    for label, cluster in clusters.items():
        for j, numbers in enumerate(np.column_stack([cluster[name] for name in FIGURES])):
            start = f"{label:>8}{cluster['size']:>8}" if j == 0 else " " * 16
            name = columns[j] if columns[j].isprintable() else repr(columns[j])
            lines.append(
                start + "".join(f"{x:>{digits + 8}.{digits}g}" for x in numbers) + f"  {name}" * several
            )
    return lines


# The fit itself.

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
