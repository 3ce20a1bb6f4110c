"""One fit's results, gathered as plain data. Their wording, plots and files are made in `summaries`."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from buffetlab.inference.features.checks import Checks
from buffetlab.inference.features.core import Core
from buffetlab.inference.features.estimate import (
    CLEAR_GAIN,
    PARAMETERS,
    BetaTest,
    Estimate,
    Interval,
    WeightComparison,
)
from buffetlab.inference.features.forecast import Forecast
from buffetlab.inference.features.sample import chao2_forecast, chao2_unseen
from buffetlab.summaries import fit as summary
from buffetlab.summaries import saving


@dataclass(frozen=True, repr=False)
class Report:
    notes: tuple[str, ...]
    estimate: Estimate
    core: Core | None
    growth: str
    level: float
    beta_test: BetaTest | None
    comparison: WeightComparison | None
    limit: Interval
    forecast: Forecast | None
    curve: list[dict[str, Any]]
    future_weight: float | None
    weighted_forecast: bool
    target: int | None
    units_needed: Interval | None
    richness: Interval | None
    checks: Checks

    def __repr__(self) -> str:
        return self.text()

    def text(self) -> str:
        return summary.text(self._results())

    def to_dict(self) -> dict[str, Any]:
        """Plain data for strict JSON. None stands for what was not asked, or is not bounded."""
        return saving.strict(self._results())

    def save_plots(self, folder: str | Path, *, force: bool = False) -> None:
        """Write fit.pdf and fit.png there: accumulation curve, spectrum, unit sizes and backtest.

        A file of those names that buffetlab did not write is an error, unless `force` is true.
        """
        saving.save_plots(self.panels(), Path(folder), force)

    def panels(self) -> dict[str, tuple[Any, ...]]:
        """The arguments of each panel of `plots.fit` that these data allow."""
        sample, checks = self.estimate.sample, self.checks
        curves, classes, trials = checks.curves, checks.frequencies, checks.trials
        ahead = [row for row in self.curve if row["kind"] == "forecast"] if self.forecast else []
        path = [(sample.units, *[sample.features] * 3)]
        path += [(row["units"], row["features"], row["low"], row["high"]) for row in ahead]
        panels: dict[str, tuple[Any, ...]] = {
            "accumulation": (curves.units, curves.observed, curves.shuffled, curves.expected),
            "unit_sizes": (sample.sizes, math.sqrt(sample.size_variance)),
        }
        if ahead:
            panels["forecast"] = np.array(path, dtype=float).T, self.level
        if classes:
            panels["spectrum"] = classes.starts, classes.observed, classes.expected
        if trials:
            totals = np.array([trials.mean, trials.low, trials.high, trials.chao2])
            panels["backtest"] = totals, trials.truth, trials.training, trials.level
        return panels

    def _results(self) -> dict[str, Any]:
        fit, sample, weights = self.estimate, self.estimate.sample, self.estimate.sample.weights
        span = {"min": weights.min(), "max": weights.max(), "mean": weights.mean()}
        gain = self.comparison.gain if self.comparison else 0.0
        results = {
            "notes": self.notes,
            "units": sample.units,
            "features": sample.features,
            "singletons": sample.spectrum[1],
            "doubletons": sample.spectrum[2],
            "coverage": next(row["coverage"] for row in self.curve if row["kind"] == "observed"),
            "weighted": not sample.exchangeable,
            "weights": span,
            **{name: getattr(fit, name) for name in PARAMETERS},
            "core": self.core and asdict(self.core),
            "core_in_doubt": fit.rival is not None,
            "growth": self.growth,
            "log_likelihood": fit.log_likelihood,
            "on_boundary": bool(fit.boundaries),
            "level": self.level,
            "intervals": {
                name: dict(zip(("low", "high"), fit.interval(name, self.level), strict=True))
                for name in PARAMETERS
            },
            "robust": fit.robust,
            "variance_factors": {name: fit.widening(name).factor for name in PARAMETERS},
            "paper_beta": math.log(sample.features) / math.log(sample.units),
            "beta_test": self.beta_test and asdict(self.beta_test),
            "weights_comparison": self.comparison and asdict(self.comparison),
            "weights_favoured": None if abs(gain) <= CLEAR_GAIN else gain > 0,
            "limit": asdict(self.limit),
            "future_weights": summary.future_weights(span, self.future_weight),
            "weighted_forecast": self.weighted_forecast,
            "forecast": self.forecast
            and asdict(self.forecast) | {"chao2": chao2_forecast(sample, self.forecast.units)},
            "units_needed": self.units_needed and {"target": self.target} | asdict(self.units_needed),
            "richness": self.richness and asdict(self.richness),
            "chao2": sample.features + chao2_unseen(sample),
            "checks": {
                name: {"passed": check.passed, "message": check.message, **check.figures}
                for name, check in self.checks.all().items()
            },
        }
        cautions = [*summary.boundaries(fit.boundaries, fit.space.ceiling), *summary.cautions(results)]
        return results | {"cautions": cautions, "curve": self.curve}
