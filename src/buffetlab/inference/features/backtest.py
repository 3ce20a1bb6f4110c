"""Forecasting units that were held back, to see how the forecast does on these very data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError
from buffetlab.inference.features.chao import chao2_forecast
from buffetlab.inference.features.core import estimate_with_core
from buffetlab.inference.features.forecast import Forecaster
from buffetlab.inference.features.quadrature import Floats
from buffetlab.inference.features.sample import Sample
from buffetlab.numerics.parallel import progress_bar


@dataclass(frozen=True)
class Backtest:
    """One entry per split: the total number of features, as forecast from `training` units."""

    training: int
    truth: int
    level: float
    mean: Floats
    low: Floats
    high: Floats
    chao2: Floats

    @property
    def covered(self) -> NDArray[np.bool_]:
        return (self.low <= self.truth) & (self.truth <= self.high)

    def error(self, totals: Floats) -> float:
        """The median relative error."""
        return float(np.median(abs(totals / self.truth - 1)))


def random_splits(
    sample: Sample, training: int, splits: int, rng: np.random.Generator
) -> list[NDArray[np.intp]]:
    return [np.sort(rng.choice(sample.units, training, replace=False)) for _ in range(splits)]


def backtest(sample: Sample, splits: list[NDArray[np.intp]], level: float, core: bool) -> Backtest:
    """Each split lists the units to fit on. One in which no unit has a feature is left out."""
    rows = []
    with progress_bar(len(splits), "backtest") as bar:
        for units in splits:
            part, rest = sample.subset(units), np.delete(sample.weights, units)
            if part.features:
                new = _forecaster(part, core).forecast(len(rest), level, float(rest.mean()))
                rows.append(
                    part.features + np.array([new.mean, new.low, new.high, chao2_forecast(part, len(rest))])
                )
            bar.update()
    return Backtest(len(splits[0]), sample.features, level, *np.reshape(rows, (-1, 4)).T)


def _forecaster(part: Sample, core: bool) -> Forecaster:
    try:
        return Forecaster(part, None if part.exchangeable else estimate_with_core(part, core)[0])
    except InputError:
        # A part can be too plain for the likelihood, all singletons for one, and still give a forecast.
        return Forecaster(part, None)
