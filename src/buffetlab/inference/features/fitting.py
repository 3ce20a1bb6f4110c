"""`fit`, and everything that can be asked of its result."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from buffetlab.errors import InputError
from buffetlab.incidence import Incidence
from buffetlab.inference.features.arguments import as_count, as_number, normal_quantile
from buffetlab.inference.features.chao import chao2_forecast, chao2_unseen
from buffetlab.inference.features.checks import Checks
from buffetlab.inference.features.estimate import MAX_WEIGHT, PARAMETERS, BetaTest, Estimate, WeightComparison
from buffetlab.inference.features.forecast import MAX_UNITS, Forecast, Forecaster
from buffetlab.inference.features.interval import Interval
from buffetlab.inference.features.limit import limit_interval
from buffetlab.inference.features.report import Report
from buffetlab.inference.features.sample import Sample
from buffetlab.streams import Seed, root_sequence
from buffetlab.tables.arrays import as_incidence

if TYPE_CHECKING:
    import pandas as pd


def fit(data: Any, weights: Any = None) -> "Fit":
    """The weighted IBP, fitted by maximum likelihood to a table of units (rows) by features.

    `data` is an Incidence, a DataFrame, or a dense or sparse matrix; any value above 0 is a presence.
    `weights` is one number, or one per unit. With weights, the rows must be in order of arrival.
    """
    return Fit(as_incidence(data, weights))


class Fit:
    """The estimates `alpha`, `beta` and `c`. Intervals, forecasts and checks are computed when asked for."""

    def __init__(self, data: Incidence) -> None:
        self.data = data
        self._sample = Sample(data.matrix, data.weights)
        self._estimate = estimate = Estimate(self._sample)
        self.units, self.features = data.units, data.features
        self.singletons, self.doubletons = (int(count) for count in self._sample.spectrum[1:3])
        self.alpha, self.beta, self.c = estimate.alpha, estimate.beta, estimate.c
        self.log_likelihood = estimate.log_likelihood

    def __repr__(self) -> str:
        return (
            f"Fit(alpha={self.alpha:.5g}, beta={self.beta:.4g}, c={self.c:.4g}, units={self.units}, "
            f"features={self.features}{', on a boundary' if self.boundaries else ''})"
        )

    @property
    def boundaries(self) -> tuple[str, ...]:
        """In words, each edge of the parameter range that the best fit lies on; usually none."""
        return self._estimate.boundaries

    def conf_int(self, level: float = 0.95, parameters: Sequence[str] = PARAMETERS) -> "pd.DataFrame":
        """Profile-likelihood intervals: a row per parameter, with the columns low and high."""
        import pandas as pd

        names = [parameters] if isinstance(parameters, str) else list(parameters)
        ends = [self._estimate.interval(name, level) for name in names]
        return pd.DataFrame(ends, index=names, columns=["low", "high"])

    def test_beta(self, beta0: float) -> BetaTest:
        """The two-sided likelihood-ratio test of β = `beta0`."""
        return self._estimate.test_beta(beta0)

    def compare_weights(self) -> WeightComparison:
        """This fit against one with every weight 1."""
        if self._sample.exchangeable:
            raise InputError("every weight is 1, so there is nothing to compare: pass weights to fit")
        return self._estimate.against_unweighted

    def limit_interval(self, level: float = 0.95) -> Interval:
        """For Z, the long-run mean number of features per unit, if the weights go on as they began."""
        return limit_interval(self._estimate, level)

    def forecast(
        self, m: int, level: float = 0.95, rng: Seed = None, future_weight: float | None = None
    ) -> Forecast:
        """The number of new features in `m` more units, with a prediction interval.

        Those units have the weight `future_weight`, or by default weights drawn like the ones seen.
        The interval is computed, not simulated, so it is the same for every `rng`.
        """
        root_sequence(rng)
        units = as_count(m, "the number of units to forecast", MAX_UNITS)
        return self._forecaster.forecast(units, level, self._future_weight(future_weight))

    def units_needed(self, target: int, level: float = 0.95, future_weight: float | None = None) -> Interval:
        """How many more units bring the total number of features, those seen included, to `target`.

        A figure is infinite if the target is not reached within 10¹⁵ units.
        """
        new = as_count(target, "the target", MAX_UNITS) - self.features
        return self._forecaster.units_needed(new, level, self._future_weight(future_weight))

    def richness(self, level: float = 0.95, future_weight: float | None = None) -> Interval:
        """The total number of features, seen or not, which is finite only if β < 0.

        It is the forecast carried on for ever, and is infinite where the rare features set no bound.
        """
        if self.beta >= 0:
            raise InputError(
                f"total richness is finite only if β < 0, and here β = {self.beta:.3g}: new features never "
                "run out. Ask for a forecast over a number of units instead"
            )
        unseen = self._forecaster.unseen(level, self._future_weight(future_weight))
        seen = self.features
        return Interval(seen + unseen.estimate, seen + unseen.low, seen + unseen.high, level)

    def chao2(self, m: int | None = None) -> float:
        """Chao2's total richness, or with `m` its extrapolation to the new features in m more units."""
        if m is None:
            return self.features + chao2_unseen(self._sample)
        return chao2_forecast(self._sample, as_count(m, "the number of units to forecast", MAX_UNITS))

    def checks(self, level: float = 0.95, rng: Seed = 0) -> Checks:
        """Its attributes accumulation, spectrum, unit_sizes, backtest and order each hold a verdict."""
        normal_quantile(level)
        return Checks(self._estimate, level, rng)

    def report(
        self,
        forecast: int | None = None,
        target: int | None = None,
        beta0: float | None = None,
        level: float = 0.95,
        rng: Seed = 0,
        future_weight: float | None = None,
    ) -> Report:
        """Estimates and checks, with a forecast, the units needed for a target and a test of β if asked."""
        self._future_weight(future_weight)
        ahead = None if forecast is None else self.forecast(forecast, level, future_weight=future_weight)
        horizon = ahead.units if ahead else 0
        steps = sorted({math.ceil(horizon * (step / 24) ** 2) for step in range(25)}) if horizon else []
        weighted = not self._sample.exchangeable
        return Report(
            notes=self.data.notes,
            estimate=self._estimate,
            level=level,
            beta_test=None if beta0 is None else self.test_beta(beta0),
            target=None if target is None else as_count(target, "the target", MAX_UNITS),
            units_needed=None if target is None else self.units_needed(target, level, future_weight),
            comparison=self.compare_weights() if weighted else None,
            limit=self.limit_interval(level),
            forecast=ahead,
            forecast_path=[self.forecast(step, level, future_weight=future_weight) for step in steps],
            future_weight=future_weight,
            weighted_forecast=self._forecaster.weighted,
            richness=self.richness(level, future_weight) if self.beta < 0 else None,
            checks=self.checks(level, rng),
        )

    def summary(self) -> str:
        """The text of the default report."""
        return self.report().text()

    @cached_property
    def _forecaster(self) -> Forecaster:
        return Forecaster(self._sample, self._estimate)

    def _future_weight(self, weight: float | None) -> float | None:
        if weight is None:
            return None
        floor, weight = max(self.beta, 0), as_number(weight, "the future weight")
        if not floor < weight <= MAX_WEIGHT:
            raise InputError(
                f"the future weight must be above max(β, 0) = {floor:.4g} and at most {MAX_WEIGHT:g}, "
                f"not {weight:g}"
            )
        return weight
