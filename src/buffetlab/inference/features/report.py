"""One fit's results: as a table of features against units, as text, as JSON and as plots.

`Fit.report` fills a `Report`, and each of those forms is made straight from its fields.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from buffetlab.base.errors import counted
from buffetlab.base.writing import Outputs, sections, strict
from buffetlab.inference.features.checks import TITLES, Checks, expected_features, p_text
from buffetlab.inference.features.core import Core
from buffetlab.inference.features.estimate import CLEAR_GAIN, PARAMETERS, BetaTest, Estimate, Interval
from buffetlab.inference.features.forecast import Forecast, Forecaster
from buffetlab.inference.features.groups import Rarefaction
from buffetlab.inference.features.sample import chao2_forecast, chao2_unseen
lazy from buffetlab.inference.features.plots import draw_fit

CURVE_COLUMNS = ["units", "kind", "features", "low", "high", "coverage", "in_order", "model"]
PLOTS = ("fit.pdf", "fit.png")
_EVERY_UNIT_UP_TO = 100
_STEPS = 40
_FEW_FEATURES = 20
_BOUNDARIES = {
    "beta high": "β runs up to its limit ({ceiling}): novelty is higher than the model allows",
    "beta low": "β runs to −∞: the features look like a closed list, all equally common",
    "theta low": "c + β runs to 0: the first unit already shows nearly every feature",
    "theta high": "c runs to ∞: features hardly ever recur",
}


class Growth(NamedTuple):
    word: str
    reason: str
    """With a place for the number of units."""


OPEN = Growth("open", "Over the {} sampled, features keep coming like n^β with β > 0, with no end in sight")
CLOSED = Growth("closed", "Over the {} sampled, new features dwindle as in a finite list, with β < 0")
EITHER = Growth("cannot tell", "β's interval holds 0, so the {} fit both a finite list and a growing one")
DWINDLING = Growth("cannot tell", "β is above 0, but the rare features of the {} suggest a list that ends")
STILL_COMING = Growth("cannot tell", "β is below 0, but the rare features of the {} keep coming")
DISTORTED = Growth("cannot tell", "The rare features of the {} are distorted; see the cautions")


def default_sizes(seen: int, ahead: int) -> list[int]:
    """Every number of units on a short stretch. On a long one, most at its start, where the curve bends."""

    def stretch(length: int) -> list[int]:
        if length <= _EVERY_UNIT_UP_TO:
            return list(range(1, length + 1))
        return sorted({math.ceil(length * (step / _STEPS) ** 2) for step in range(1, _STEPS + 1)})

    return stretch(seen) + [seen + more for more in stretch(ahead)]


def curve_rows(
    estimate: Estimate,
    forecaster: Forecaster | None,
    sizes: Iterable[int],
    level: float,
    weight: float | None,
) -> list[dict[str, Any]]:
    sample, sizes = estimate.sample, list(sizes)
    rarefaction, in_order = Rarefaction(sample), sample.births.cumsum()
    within = [units for units in sizes if units <= sample.units]
    model = dict(zip(within, expected_features(estimate, np.array(within, dtype=np.intp)), strict=True))
    rows: list[tuple[Any, ...]] = []
    for units in sizes:
        if units <= sample.units:
            kind = "rarefied" if units < sample.units else "observed"
            ends = rarefaction.at_effort(units).interval(level, least=0)
            coverage = rarefaction.coverage(units)
            seen = int(in_order[units - 1]), float(model[units])
            rows.append((units, kind, ends.estimate, ends.low, ends.high, coverage, *seen))
        elif forecaster:
            new = forecaster.forecast(units - sample.units, level, weight)
            totals = (sample.features + count for count in (new.mean, new.low, new.high))
            missed = forecaster.rate(units - sample.units, weight) / sample.sizes.mean()
            rows.append((units, "forecast", *totals, max(0.0, 1 - missed), math.nan, math.nan))
    return [dict(zip(CURVE_COLUMNS, row, strict=True)) for row in rows]


def boundaries(fit: Estimate) -> tuple[str, ...]:
    limit = "1" if fit.space.ceiling == 1 else f"the smallest weight, {fit.space.ceiling:g}"
    return tuple(
        f"The best fit is on a boundary, where {_BOUNDARIES[edge].format(ceiling=limit)}. The estimates mark "
        "where the search stopped."
        for edge in fit.boundaries
    )


@dataclass(frozen=True, repr=False)
class Report:
    """What `Fit.report` returns. None stands for what was not asked, or does not apply."""

    notes: tuple[str, ...]
    estimate: Estimate
    core: Core | None
    growth: Growth
    withheld: str | None
    level: float
    beta_test: BetaTest | None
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
        marks = {True: "ok", False: "BAD", None: "--"}
        checks = self.checks.all().items()
        return sections(
            {
                "Data": self._data_lines(),
                f"Maximum likelihood, with {100 * self.level:g}% profile intervals": self._estimate_lines(),
                "Features still to be found": self._forecast_lines(),
                "Checks of fit": [
                    f"{marks[each.passed]:4}{TITLES[name]}: {each.message}" for name, each in checks
                ],
                "Cautions": self._cautions(),
            }
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data for strict JSON. None stands for what was not asked, or is not bounded."""
        fit, sample, weights = self.estimate, self.estimate.sample, self.estimate.sample.weights
        results = {
            "notes": self.notes,
            "units": sample.units,
            "features": sample.features,
            "singletons": sample.spectrum[1],
            "doubletons": sample.spectrum[2],
            "coverage": self._coverage,
            "weighted": not sample.exchangeable,
            "weights": {"min": weights.min(), "max": weights.max(), "mean": weights.mean()},
            **{name: getattr(fit, name) for name in PARAMETERS},
            "core": self.core and asdict(self.core),
            "core_in_doubt": fit.rival is not None,
            "growth": self.growth.word,
            "growth_reason": self._growth_reason,
            "withheld": self.withheld,
            "log_likelihood": fit.log_likelihood,
            "on_boundary": bool(fit.boundaries),
            "level": self.level,
            "intervals": {name: {"low": low, "high": high} for name, (low, high) in self._intervals.items()},
            "robust": fit.robust,
            "variance_factors": {name: fit.widening(name).factor for name in PARAMETERS},
            "paper_beta": self._paper_beta,
            "beta_test": self.beta_test and asdict(self.beta_test),
            "weights_comparison": None if sample.exchangeable else asdict(fit.against_unweighted),
            "weights_favoured": self._weights_favoured,
            "limit": asdict(self.limit),
            "future_weights": self._future_weights,
            "weighted_forecast": self.weighted_forecast,
            "forecast": self.forecast
            and asdict(self.forecast) | {"chao2": chao2_forecast(sample, self.forecast.units)},
            "units_needed": self.units_needed and {"target": self.target} | asdict(self.units_needed),
            "richness": self.richness and asdict(self.richness),
            "chao2": None if self.withheld else sample.features + chao2_unseen(sample),
            "checks": {
                name: {"passed": check.passed, "message": check.message, **check.figures}
                for name, check in self.checks.all().items()
            },
            "cautions": list(self._cautions()),
            "curve": self.curve,
        }
        return strict(results)

    def save_plots(self, folder: str | Path, *, force: bool = False) -> None:
        """Write fit.pdf and fit.png there: accumulation curve, spectrum, unit sizes and backtest.

        A file of those names that buffetlab did not write is an error, unless `force` is true.
        """
        outputs = Outputs(Path(folder), "fit", force)
        outputs.check(PLOTS)
        with outputs.writing(complete=False) as scratch:
            self.draw(scratch)

    def draw(self, folder: Path) -> None:
        """The same files, with no regard for what is there."""
        ahead = [row for row in self.curve if row["kind"] == "forecast"] if self.forecast else []
        draw_fit(self.checks, ahead, self.level, folder)

    @cached_property
    def _intervals(self) -> dict[str, tuple[float, float]]:
        return {name: self.estimate.interval(name, self.level) for name in PARAMETERS}

    @property
    def _coverage(self) -> float:
        return next(row["coverage"] for row in self.curve if row["kind"] == "observed")

    @property
    def _growth_reason(self) -> str:
        return self.growth.reason.format(counted(self.estimate.sample.units, "unit"))

    @property
    def _paper_beta(self) -> float:
        return math.log(self.estimate.sample.features) / math.log(self.estimate.sample.units)

    @property
    def _weights_favoured(self) -> bool | None:
        gain = 0.0 if self.estimate.sample.exchangeable else self.estimate.against_unweighted.gain
        return None if abs(gain) <= CLEAR_GAIN else bool(gain > 0)

    @property
    def _future_weights(self) -> str:
        seen = self.estimate.sample.weights
        if self.future_weight is None and seen.min() < seen.max():
            return f"drawn like those seen, with mean {seen.mean():.4g}"
        return f"all {seen.min() if self.future_weight is None else self.future_weight:g}"

    def _data_lines(self) -> Iterator[str]:
        sample, weights = self.estimate.sample, self.estimate.sample.weights
        yield from self.notes
        yield (
            f"{counted(sample.units, 'unit')}, {counted(sample.features, 'feature')}; "
            f"{counted(sample.spectrum[1], 'singleton')} (in one unit), "
            f"{counted(sample.spectrum[2], 'doubleton')} (in two)."
        )
        if not self.withheld:
            yield f"Sample coverage {self._coverage:.2%}: the share of the next unit's features already seen."
        if not sample.exchangeable:
            yield f"Weights from {weights.min():g} to {weights.max():g}, mean {weights.mean():.4g}."

    def _estimate_lines(self) -> Iterator[str]:
        fit, sample = self.estimate, self.estimate.sample
        if core := self.core:
            yield (
                f"Core: about {counted(core.size, 'feature')}, each in {core.presence:.1%} of the units on "
                f"average. α, β and c describe the other {sample.features - core.size:,}."
            )
        for name, (low, high) in self._intervals.items():
            yield f"{name:6}{_number(getattr(fit, name)):>10}   ({_number(low)} to {_number(high)})"
        if fit.rival is not None:
            yield "Whether there is a core is in doubt, so the intervals span the fits with and without one."
        if (factor := fit.widening("beta").factor) >= 1.05:
            effect = f"make β's variance {factor:.2f} times the model's"
            yield f"The intervals allow for uneven units, which {effect}."
        yield f"Growth: {self.growth.word}. {self._growth_reason}."
        if test := self.beta_test:
            yield f"Test of β = {test.beta0:g}: χ² = {_number(test.statistic)}, {p_text(test.pvalue)}."
        yield f"Log-likelihood {fit.log_likelihood:,.2f}{', without the core' if core else ''}."
        if not sample.exchangeable:
            verdict = {True: "better than", False: "worse than", None: "about as well as"}
            gain = f"{fit.against_unweighted.gain:+,.2f} in log-likelihood"
            yield f"The weights fit {verdict[self._weights_favoured]} none: {gain}."
        yield f"Long-run features per unit, Z: {_with_ends(self.limit)}."
        yield f"For reference only, the paper's biased estimate of β, log L / log n: {self._paper_beta:.3f}."

    def _forecast_lines(self) -> Iterator[str]:
        sample = self.estimate.sample
        if self.withheld:
            yield "Richness and forecasts are withheld; see the cautions."
            return
        if ahead := self.forecast:
            yield (
                f"New features in {counted(ahead.units, 'more unit')}: {ahead.mean:,.1f} "
                f"({100 * ahead.level:g}% prediction interval {ahead.low:,} to {ahead.high:,}). "
                f"Chao2 extrapolation: {chao2_forecast(sample, ahead.units):,.1f}."
            )
        if needed := self.units_needed:
            answer = (
                _with_ends(needed, "out of reach") if needed.estimate else "none, as that many have been seen"
            )
            yield f"More units to reach {self.target:,} features in all: {answer}."
        if self.richness:
            yield f"Total richness, seen or not: {_with_ends(self.richness, 'no end in sight')}."
        yield f"Chao2, a lower bound for total richness: {sample.features + chao2_unseen(sample):,.1f}."
        if ahead or needed or self.richness:
            yield f"Future weights assumed: {self._future_weights}."
            if not sample.exchangeable and not self.weighted_forecast:
                yield "The weights seen do not explain the data, so these forecasts treat past units alike."

    def _cautions(self) -> Iterator[str]:
        """In plain words, what the data cannot tell and where the model fails them."""
        if self.withheld:
            yield f"{self.withheld}. Until then α, β and c describe this table, and not what was sampled."
        yield from boundaries(self.estimate)
        sample = self.estimate.sample
        failed = [name for name, check in self.checks.all().items() if check.passed is False]
        ceiling = min(1.0, sample.weights.min())
        ranges = {"α": (0, math.inf), "β": (-math.inf, ceiling), "c": (-ceiling, math.inf)}
        if loose := [
            symbol
            for (symbol, (bottom, top)), ends in zip(ranges.items(), self._intervals.values(), strict=True)
            if ends[0] == bottom or ends[1] == top
        ]:
            yield f"The data cannot tell {' or '.join(loose)}: an interval runs to the end of the range."
        if sample.features < _FEW_FEATURES:
            yield f"With only {counted(sample.features, 'feature')}, every interval and p-value is rough."
        if self.withheld:
            # The misfit has its cause, and there is no forecast to warn of.
            return
        if misfits := [TITLES[name] for name in failed if name not in ("backtest", "order")]:
            intervals = (
                "say how they would vary over other units, not that the model is right"
                if self.estimate.robust
                else "assume the model and may be far too sure"
            )
            yield (
                f"The model fits badly ({', '.join(misfits)}). Read α, β and c as a rough description: their "
                f"intervals {intervals}. The forecast's interval allows for uneven units and for misfit."
            )
        if self._weights_favoured is False:
            yield "The weights make the fit worse: the estimates without them are safer."
        if "backtest" in failed:
            yield "The forecast's interval failed its backtest on these data: treat it as too narrow."
        if "order" in failed:
            yield (
                "The order of units matters: they are sorted, clustered or changing over time. The forecast "
                "is for more units from the same mix, and will be too low if the source keeps changing."
            )


def _number(value: float) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def _with_ends(interval: Interval, if_infinite: str = "∞") -> str:
    estimate = if_infinite if math.isinf(interval.estimate) else _number(interval.estimate)
    if math.isinf(interval.low):
        return estimate
    if math.isinf(interval.high):
        return f"{estimate} (at least {_number(interval.low)}; the data set no upper bound)"
    return f"{estimate} ({_number(interval.low)} to {_number(interval.high)})"
