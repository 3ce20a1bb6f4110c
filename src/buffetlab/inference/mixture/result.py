"""A fitted mixture, and what can be read from it."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from buffetlab.errors import InputError
from buffetlab.inference.mixture.base import NormalInverseGamma
from buffetlab.inference.mixture.conjugate import Floats, Labels, Model
from buffetlab.inference.mixture.density import RandomDensities, draw_densities
from buffetlab.inference.mixture.point_clustering import point_clustering
from buffetlab.inference.mixture.rounding import alike_for_ties
from buffetlab.kingman.checks import real
from buffetlab.kingman.prior import PoissonKingman
from buffetlab.streams import stream
from buffetlab.theory.clusters import cluster_pmf

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WORST_R_HAT = 1.05
FEWEST_EFFECTIVE = 100
GRID = 400
CLUSTERS_SHOWN = 20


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
    y: Floats
    """The values fitted: those given, without the missing ones."""
    observed: NDArray[np.bool_]
    """Which of the values given are in `y`."""
    prior: PoissonKingman
    base: NormalInverseGamma
    sampler: str
    n_clusters: NDArray[np.int64]
    """Of shape (chains, draws), after warm-up."""
    log_likelihood: Floats
    """log p(y | partition), of the same shape."""
    partitions: Labels
    """Evenly spaced draws from all chains, of shape (kept, len(y))."""
    notes: tuple[str, ...]
    _model: Model
    _root: np.random.SeedSequence

    def __repr__(self) -> str:
        return f"<MixtureFit: {self.y.size} values, {self.n_clusters.mean():.1f} clusters on average>"

    def density(self, x: ArrayLike | None = None, level: float = 0.95) -> Density:
        """At `x`, or on a grid that spans the data."""
        tail = _tail(level)
        scale = math.sqrt(self.base.b0)
        x = self._grid() if x is None else np.asarray(x, dtype=float).ravel()
        if x.size == 0 or not np.isfinite(x).all():
            raise InputError("x must hold at least one number, and only finite ones")
        parts = []
        for block in np.array_split(x, -(-x.size // 1000)):
            draws = self._densities.at((block - self.base.m0) / scale) / scale
            parts.append([draws.mean(axis=0), *np.quantile(draws, [tail, 1 - tail], axis=0)])
        mean, low, high = np.concatenate(parts, axis=1)
        return Density(x, mean, low, high, level)

    @cached_property
    def prior_pmf(self) -> Floats:
        """The prior probability of k = 1, …, n clusters."""
        return cluster_pmf(self.prior, self.y.size)

    @property
    def posterior_pmf(self) -> Floats:
        return np.bincount(self.n_clusters.ravel() - 1, minlength=self.y.size) / self.n_clusters.size

    @cached_property
    def labels(self) -> NDArray[np.int64]:
        """The point clustering, for each value given: 0, 1, … by increasing mean, and −1 where missing."""
        found = alike_for_ties(self.y, point_clustering(self.partitions))
        means = np.bincount(found, self.y) / np.bincount(found)
        labels = np.full(self.observed.size, -1)
        labels[self.observed] = np.argsort(np.argsort(means))[found]
        return labels

    @cached_property
    def diagnostics(self) -> dict[str, dict[str, float | None]]:
        """ArviZ's rank R-hat and bulk effective size. None where a trace is constant or too short to tell."""
        from arviz_stats.base import array_stats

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
        """The summary as plain numbers, ready for JSON."""
        tail = _tail(level)
        low, high = np.quantile(self.n_clusters, [tail, 1 - tail], method="inverted_cdf")
        labels, posterior = self.labels[self.observed], self.posterior_pmf
        groups = [self.y[labels == label] for label in range(labels.max() + 1)]
        return {
            "values": self.y.size,
            "missing": self.observed.size - self.y.size,
            "prior": self.prior.name,
            "base": {name: float(value) for name, value in asdict(self.base).items()},
            "sampler": self.sampler,
            "chains": self.n_clusters.shape[0],
            "draws": self.n_clusters.shape[1],
            "n_clusters": {
                "prior_mean": float(self.prior_pmf @ np.arange(1, self.y.size + 1)),
                "mean": float(self.n_clusters.mean()),
                "mode": int(posterior.argmax() + 1),
                "low": int(low),
                "high": int(high),
                "level": level,
            },
            "clusters": [
                {"size": y.size, "mean": y.mean(), "sd": y.std(), "min": y.min(), "max": y.max()}
                for y in groups
            ],
            "diagnostics": self.diagnostics,
            "converged": self.converged,
            "notes": [*self.notes, *self._blurred(groups)],
        }

    def summary(self, level: float = 0.95) -> str:
        facts = self.to_dict(level)
        k, clusters = facts["n_clusters"], facts["clusters"]
        # Enough digits to tell clusters apart when the data sit far from zero.
        digits = 5 + int(math.log10(max(1.0, abs(self.base.m0) / math.sqrt(self.base.b0) / 10)))
        shown = sorted(sorted(range(len(clusters)), key=lambda c: -clusters[c]["size"])[:CLUSTERS_SHOWN])
        lines = [
            f"Gaussian mixture of {self.y.size} values, "
            f"from {self.y.min():.{digits}g} to {self.y.max():.{digits}g}",
            *(f"Note: {note}" for note in facts["notes"]),
            f"Prior: {self.prior.name}",
            "Base: " + ", ".join(f"{name} = {value:.{digits}g}" for name, value in facts["base"].items()),
            f"Sampler: {self.sampler}, {facts['chains']} × {facts['draws']} draws",
            "",
            f"Occupied components: mean {k['mean']:.1f}, mode {k['mode']}, "
            f"{100 * level:g}% interval {k['low']} to {k['high']} (prior mean {k['prior_mean']:.1f})",
            "This counts tiny and overlapping components too. For distinct groups, see the clustering.",
            "",
            f"Point clustering: {len(clusters)} cluster{'s' * (len(clusters) > 1)}"
            + (f", of which the {len(shown)} largest" if len(shown) < len(clusters) else ""),
            f"{'cluster':>8}{'size':>8}"
            + "".join(f"{name:>{digits + 8}}" for name in ("mean", "sd", "min", "max")),
        ]
        for label in shown:
            size, *numbers = clusters[label].values()
            lines.append(f"{label:>8}{size:>8}" + "".join(f"{x:>{digits + 8}.{digits}g}" for x in numbers))
        lines += ["", f"{'':<16}{'R-hat':>8}{'effective draws':>17}"]
        for name, found in self.diagnostics.items():
            r_hat = "-" if found["r_hat"] is None else f"{found['r_hat']:.3f}"
            ess = "-" if found["ess"] is None else f"{found['ess']:.0f}"
            lines.append(f"{name:<16}{r_hat:>8}{ess:>17}")
        if not self.converged:
            lines.append(
                f"Warning: the chains have not mixed (R-hat above {WORST_R_HAT}, or fewer than "
                f"{FEWEST_EFFECTIVE} effective draws). Run again with more draws."
            )
        return "\n".join(lines)

    def plot(self, label: str = "value", level: float = 0.95) -> "Figure":
        """The density over the data, the prior and posterior of the number of clusters, and the chains."""
        from buffetlab.plots.mixture import mixture_figure

        density = self.density(level=level)
        return mixture_figure(
            self.y,
            self.labels[self.observed],
            (density.x, density.mean, density.low, density.high),
            level,
            self.prior_pmf,
            self.n_clusters,
            label,
        )

    def _blurred(self, groups: list[Floats]) -> list[str]:
        """A note if the base measure, more than the data, sets the width of a sizeable cluster."""
        narrow = [y for y in groups if y.size >= 20 and np.ptp(y) and y.size * y.var() < 2 * self.base.b0]
        return [
            f"the cluster near {y.mean():g} is narrower than the base measure can resolve, and may hide "
            "several groups. Fit its values alone, or lower b0 and k0"
            for y in narrow[:1]
        ]

    @cached_property
    def _densities(self) -> RandomDensities:
        return draw_densities(self._model, self.prior, self.partitions, stream(self._root, "density"))

    def _grid(self) -> Floats:
        """Even steps, and more points where the data are, so that a far outlier costs no detail."""
        margin = 3 * math.sqrt(self.base.b0 / self.base.a0) + 0.05 * np.ptp(self.y)
        even = np.linspace(self.y.min() - margin, self.y.max() + margin, GRID)
        knots = np.quantile(self.y, np.linspace(0, 1, GRID // 4))
        around = knots[:, None] + math.sqrt(self.base.b0 / self.base.a0) * np.array([-3, -1, 0, 1, 3])
        return np.unique(np.concatenate([even, around.ravel()]))


def _tail(level: float) -> float:
    if not 0 < real("level", level) < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}")
    return (1 - level) / 2
