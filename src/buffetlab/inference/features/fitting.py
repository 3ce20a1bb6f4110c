"""`fit`, and everything that can be asked of its result."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd

from buffetlab.base.errors import InputError, finite_number, whole_number
from buffetlab.base.incidence import Incidence
from buffetlab.inference.features.checks import Checks
from buffetlab.inference.features.core import estimate_with_core
from buffetlab.inference.features.estimate import (
    MAX_WEIGHT,
    PARAMETERS,
    BetaTest,
    Interval,
    WeightComparison,
    limit_interval,
    normal_quantile,
)
from buffetlab.inference.features.forecast import MAX_UNITS, Forecast, Forecaster
from buffetlab.inference.features.groups import GroupComparison, compare, labels_for, members
from buffetlab.inference.features.report import (
    CLOSED,
    CURVE_COLUMNS,
    DISTORTED,
    DWINDLING,
    EITHER,
    OPEN,
    STILL_COMING,
    Growth,
    Report,
    boundaries,
    curve_rows,
    default_sizes,
)
from buffetlab.inference.features.sample import Sample, chao2_forecast, chao2_unseen, distortion
from buffetlab.numerics.seeds import Seed
from buffetlab.tables.reader import Matrix, as_incidence


def fit(
    data: Incidence | Matrix,
    weights: ArrayLike | str | None = None,
    *,
    core: bool = True,
    robust: bool = True,
) -> Fit:
    """The weighted IBP, fitted by maximum likelihood to a table of units (rows) by features.

    Parameters
    ----------
    data
        An Incidence, a DataFrame, or a dense or sparse matrix; any value above 0 is a presence.
    weights
        One number, or one per unit. With weights, the rows must be in order of arrival.
    core
        If the data clearly have a block of features that nearly every unit has, fit it as a part of its own.
        False gives plain maximum likelihood.
    robust
        Let the intervals and the test of β allow for the spread between units. False assumes the model's.

    Examples
    --------
    >>> import buffetlab as bl
    >>> bl.fit(bl.WeightedIBP(20, 0.5, 1).sample(200, rng=1)).growth()
    'open'
    """
    for name, value in (("core", core), ("robust", robust)):
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {value!r:.80}")
    return Fit(as_incidence(data, weights), bool(core), bool(robust))


class Fit:
    """The estimates `alpha`, `beta` and `c`, and the `core` or None. The rest is computed when asked for."""

    def __init__(self, data: Incidence, core: bool = True, robust: bool = True) -> None:
        self.data = data
        self._sample = Sample(data.matrix, data.weights)
        estimate, self.core = estimate_with_core(self._sample, core, robust)
        self._estimate = estimate
        self.units, self.features = data.units, data.features
        self.singletons, self.doubletons = (int(count) for count in self._sample.spectrum[1:3])
        self.alpha, self.beta, self.c = estimate.alpha, estimate.beta, estimate.c
        self.log_likelihood = estimate.log_likelihood

    def __repr__(self) -> str:
        return (
            f"Fit(alpha={self.alpha:.5g}, beta={self.beta:.4g}, c={self.c:.4g}, units={self.units}, "
            f"features={self.features}{f', core={self.core.size}' if self.core else ''}"
            f"{', on a boundary' if self.boundaries else ''})"
        )

    @property
    def boundaries(self) -> tuple[str, ...]:
        """In words, each edge of the parameter range that the best fit lies on; usually none."""
        return boundaries(self._estimate)

    @cached_property
    def withheld(self) -> str | None:
        """Why nothing can be said of features not yet seen, as of a filtered table; usually None."""
        return distortion(self._sample)

    def conf_int(self, level: float = 0.95, parameters: Sequence[str] = PARAMETERS) -> pd.DataFrame:
        """Profile-likelihood intervals: a row per parameter, with the columns low and high."""
        names = [parameters] if isinstance(parameters, str) else list(parameters)
        ends = [self._estimate.interval(name, level) for name in names]
        return pd.DataFrame(ends, index=names, columns=["low", "high"])

    def test_beta(self, beta0: float) -> BetaTest:
        """The two-sided likelihood-ratio test of β = `beta0`."""
        return self._estimate.test_beta(beta0)

    def growth(self, level: float = 0.95) -> str:
        """How features accumulate over the units sampled: "open", "closed" or "cannot tell".

        It is the side of 0 that β's interval is on, unless the rare features, which are the latest to have
        been found, say otherwise.
        """
        return self._growth(level).word

    def _growth(self, level: float) -> Growth:
        low, high = self._estimate.interval("beta", level)
        if self.withheld:
            return DISTORTED
        forecaster, rare = self._forecaster, self._forecaster.novelty
        if low > 0:
            # With β > 0, doubling the units less than halves the rate of new features.
            return OPEN if forecaster.rate(self.units) > forecaster.rate(0) / 2 else DWINDLING
        if high < 0:
            is_closed = (rare.far_beta <= normal_quantile(level) * rare.beta_error)[rare.likeliest_power]
            return CLOSED if is_closed else STILL_COMING
        return EITHER

    def compare_weights(self) -> WeightComparison:
        """This fit against one with every weight 1."""
        if self._sample.exchangeable:
            raise InputError("every weight is 1, so there is nothing to compare: pass weights to fit")
        return self._estimate.against_unweighted

    def limit_interval(self, level: float = 0.95) -> Interval:
        """For Z, the long-run mean number of features per unit, if the weights go on as they began."""
        return limit_interval(self._estimate, level)

    def forecast(self, m: int, level: float = 0.95, *, future_weight: float | None = None) -> Forecast:
        """The number of new features in `m` more units, with a prediction interval.

        Those units have the weight `future_weight`, or by default weights drawn like the ones seen.
        """
        return self._forecaster.forecast(_more_units(m), level, self._future_weight(future_weight))

    def units_needed(self, target: int, level: float = 0.95, future_weight: float | None = None) -> Interval:
        """How many more units bring the total number of features, those seen included, to `target`.

        A figure is infinite if the target is not reached within 10¹⁵ units.
        """
        new = whole_number("the target", target, 0, MAX_UNITS) - self.features
        return self._forecaster.units_needed(new, level, self._future_weight(future_weight))

    def richness(self, level: float = 0.95, future_weight: float | None = None) -> Interval:
        """The total number of features, seen or not, which is finite only if β < 0.

        It is the forecast carried on for ever, and is infinite where the rare features set no bound.
        """
        if self.beta >= 0:
            raise InputError(
                f"total richness is finite only if β < 0, and here β = {self.beta:.3g}, at which the model's "
                "features never run out. Ask for a forecast over a number of units instead"
            )
        unseen = self._forecaster.unseen(level, self._future_weight(future_weight))
        seen = self.features
        return Interval(seen + unseen.estimate, seen + unseen.low, seen + unseen.high, level)

    def chao2(self, m: int | None = None) -> float:
        """Chao2's total richness, or with `m` its extrapolation to the new features in m more units."""
        self._refuse_if_withheld()
        if m is None:
            return self.features + chao2_unseen(self._sample)
        return chao2_forecast(self._sample, _more_units(m))

    def curve(
        self,
        forecast: int | None = None,
        level: float = 0.95,
        future_weight: float | None = None,
        units: Sequence[int] | None = None,
    ) -> pd.DataFrame:
        """Features and sample coverage against units: rarefied up to the sample, and forecast beyond it.

        Parameters
        ----------
        forecast
            How many more units the table runs on for; by default as many again as were seen.
        level, future_weight
            As for `forecast`.
        units
            The numbers of units to give rows for, those seen included, in place of the default ones.

        Examples
        --------
        >>> import buffetlab as bl
        >>> fit = bl.fit(bl.WeightedIBP(20, 0.5, 1).sample(200, rng=1))
        >>> fit.curve(units=[50, 200, 400])["kind"].tolist()
        ['rarefied', 'observed', 'forecast']
        """
        return pd.DataFrame(self._curve(forecast, level, future_weight, units), columns=CURVE_COLUMNS)

    def compare_groups(
        self,
        groups: ArrayLike | None = None,
        level: float = 0.95,
        effort: int | None = None,
        coverage: float | None = None,
    ) -> GroupComparison:
        """The groups' richness at equal effort and at equal coverage, and the differences, with intervals.

        Parameters
        ----------
        groups
            A label for each unit, in order, or a Series indexed by the units' names. By default, the groups
            that `read_incidence(..., group=)` read.
        level
            Of each interval on its own.
        effort, coverage
            The number of units and the sample coverage to compare at; by default the most that every group
            reaches. A group that falls short of one that is given is left out, and named.

        Examples
        --------
        >>> import buffetlab as bl
        >>> fit = bl.fit(bl.WeightedIBP(20, 0.5, 1).sample(50, rng=1))
        >>> fit.compare_groups(["north"] * 20 + ["south"] * 30).effort
        20
        """
        self._refuse_if_withheld()
        by_row = self._sample.matrix.tocsr()
        samples = {
            name: Sample.of_rows(by_row[rows])
            for name, rows in members(labels_for(self.data, groups)).items()
        }
        return compare(samples, level, effort, coverage)

    def checks(self, level: float = 0.95, rng: Seed = 0) -> Checks:
        """Its attributes accumulation, spectrum, unit_sizes, backtest and order each hold a verdict."""
        normal_quantile(level)
        return Checks(self._estimate, level, rng, has_forecast=not self.withheld)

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
        if self.withheld:
            forecast = target = None
        ahead = None if forecast is None else self.forecast(forecast, level, future_weight=future_weight)
        return Report(
            notes=self.data.notes,
            estimate=self._estimate,
            core=self.core,
            growth=self._growth(level),
            withheld=self.withheld,
            level=level,
            beta_test=None if beta0 is None else self.test_beta(beta0),
            target=None if target is None else whole_number("the target", target, 0, MAX_UNITS),
            units_needed=None if target is None else self.units_needed(target, level, future_weight),
            limit=self.limit_interval(level),
            forecast=ahead,
            curve=self._curve(forecast, level, future_weight),
            future_weight=future_weight,
            weighted_forecast=not self.withheld and self._forecaster.novelty.weighted,
            richness=self.richness(level, future_weight) if self.beta < 0 and not self.withheld else None,
            checks=self.checks(level, rng),
        )

    def summary(self) -> str:
        """The text of the default report."""
        return self.report().text()

    @cached_property
    def _forecaster(self) -> Forecaster:
        self._refuse_if_withheld()
        return Forecaster(self._sample, self._estimate)

    def _refuse_if_withheld(self) -> None:
        if self.withheld:
            raise InputError(f"nothing can be said of the features not yet seen: {self.withheld}")

    def _curve(
        self, forecast: int | None, level: float, weight: float | None, units: Sequence[int] | None = None
    ) -> list[dict[str, Any]]:
        if units is None:
            usual = 0 if self.withheld else self.units
            sizes = default_sizes(self.units, usual if forecast is None else _more_units(forecast))
        elif forecast is None:
            sizes = [
                whole_number("a number of units", size, 1, MAX_UNITS) for size in np.ravel(units).tolist()
            ]
        else:
            raise InputError("give either forecast or units, not both")
        forecaster = self._forecaster if max(sizes, default=0) > self.units else None
        rows = curve_rows(self._estimate, forecaster, sizes, level, self._future_weight(weight))
        return [row | {"coverage": np.nan} for row in rows] if self.withheld else rows

    def _future_weight(self, weight: float | None) -> float | None:
        if weight is None:
            return None
        floor, weight = max(self.beta, 0), finite_number("the future weight", weight)
        if not floor < weight <= MAX_WEIGHT:
            raise InputError(
                f"the future weight must be above max(β, 0) = {floor:.4g} and at most {MAX_WEIGHT:g}, "
                f"not {weight:g}"
            )
        return weight


def _more_units(m: int) -> int:
    return whole_number("the number of units to forecast", m, 0, MAX_UNITS)
