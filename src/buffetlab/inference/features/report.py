"""One fit's results, as text, as JSON-ready data and as a figure."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from buffetlab.inference.features.chao import chao2_forecast, chao2_unseen
from buffetlab.inference.features.checks import Checks, p_text
from buffetlab.inference.features.estimate import CLEAR_GAIN, PARAMETERS, BetaTest, Estimate, WeightComparison
from buffetlab.inference.features.forecast import Forecast
from buffetlab.inference.features.interval import Interval
from buffetlab.tables.presence import counted

_WIDTH = 100
_FEW_FEATURES = 20
_CHECK_TITLES = {
    "accumulation": "accumulation curve",
    "spectrum": "frequency spectrum",
    "unit_sizes": "spread of unit sizes",
    "backtest": "backtest",
    "order": "order of units",
}


@dataclass(frozen=True, repr=False)
class Report:
    notes: tuple[str, ...]
    estimate: Estimate
    level: float
    beta_test: BetaTest | None
    comparison: WeightComparison | None
    limit: Interval
    forecast: Forecast | None
    forecast_path: list[Forecast]
    """Forecasts for fewer units too, for the figure."""
    future_weight: float | None
    weighted_forecast: bool
    target: int | None
    units_needed: Interval | None
    richness: Interval | None
    checks: Checks

    def __repr__(self) -> str:
        return self.text()

    def text(self) -> str:
        sections = {
            "Data": self._data_lines(),
            f"Maximum likelihood, with {100 * self.level:g}% profile intervals": self._estimate_lines(),
            "Features still to be found": self._forecast_lines(),
            "Checks of fit": self._check_lines(),
            "Cautions": self.cautions(),
        }
        blocks = []
        for title, lines in sections.items():
            body = [
                textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="      ") for line in lines
            ]
            if body:
                blocks.append("\n".join([title, *body]))
        return "\n\n".join(blocks)

    def to_dict(self) -> dict[str, Any]:
        """Plain data for strict JSON. None stands for what was not asked, or is not bounded."""
        fit, sample = self.estimate, self.estimate.sample
        return _strict(
            {
                "notes": self.notes,
                "units": sample.units,
                "features": sample.features,
                "singletons": sample.spectrum[1],
                "doubletons": sample.spectrum[2],
                "weighted": not sample.exchangeable,
                **{name: getattr(fit, name) for name in PARAMETERS},
                "log_likelihood": fit.log_likelihood,
                "on_boundary": bool(fit.boundaries),
                "level": self.level,
                "intervals": {
                    name: dict(zip(("low", "high"), fit.interval(name, self.level), strict=True))
                    for name in PARAMETERS
                },
                "paper_beta": self._paper_beta,
                "beta_test": self.beta_test and asdict(self.beta_test),
                "weights_comparison": self.comparison and asdict(self.comparison),
                "limit": asdict(self.limit),
                "future_weights": self._future_weights,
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
                "cautions": list(self.cautions()),
            }
        )

    def save_plots(self, folder: str | Path) -> None:
        """Write fit.pdf and fit.png there: accumulation curve, spectrum, unit sizes and backtest."""
        # Imported here: matplotlib takes longer to load than the whole report takes to make.
        from buffetlab.plots import fit as panels

        sample, checks = self.estimate.sample, self.checks
        curves, classes, trials = checks.curves, checks.frequencies, checks.trials
        with panels.page(Path(folder)) as (accumulation, spectrum, sizes, backtest):
            panels.accumulation(accumulation, curves.units, curves.observed, curves.shuffled, curves.expected)
            if self.forecast_path:
                more, *new = np.transpose([(f.units, f.mean, f.low, f.high) for f in self.forecast_path])
                panels.forecast(
                    accumulation, sample.units + more, sample.features + np.array(new), self.level
                )
            if classes:
                panels.spectrum(spectrum, classes.starts, classes.observed, classes.expected)
            panels.unit_sizes(sizes, sample.sizes, math.sqrt(sample.size_variance))
            if trials:
                totals = np.array([trials.mean, trials.low, trials.high, trials.chao2])
                panels.backtest(backtest, totals, trials.truth, trials.training, trials.level)

    def cautions(self) -> Iterator[str]:
        """In plain words, what the data cannot tell and where the model fails them."""
        fit, checks = self.estimate, self.checks.all()
        yield from fit.boundaries
        ranges = {
            "α": (0, math.inf),
            "β": (-math.inf, fit.space.ceiling),
            "c": (-fit.space.ceiling, math.inf),
        }
        loose = [
            symbol
            for name, (symbol, (bottom, top)) in zip(PARAMETERS, ranges.items(), strict=True)
            if fit.interval(name, self.level)[0] == bottom or fit.interval(name, self.level)[1] == top
        ]
        if loose:
            yield f"The data cannot tell {' or '.join(loose)}: an interval runs to the end of the range."
        if fit.sample.features < _FEW_FEATURES:
            yield f"With only {counted(fit.sample.features, 'feature')}, every interval and p-value is rough."
        if misfits := [
            _CHECK_TITLES[name]
            for name in ("accumulation", "spectrum", "unit_sizes")
            if checks[name].passed is False
        ]:
            yield (
                f"The model fits badly ({', '.join(misfits)}). Read α, β and c as a rough description: their "
                "intervals and the test of β assume the model and may be far too sure. The forecast's "
                "interval allows for uneven units and for some misfit."
            )
        if self.comparison and self.comparison.gain < -CLEAR_GAIN:
            yield "The weights make the fit worse: the estimates without them are safer."
        if checks["backtest"].passed is False:
            yield "The forecast's interval failed its backtest on these data: treat it as too narrow."
        if checks["order"].passed is False:
            yield (
                "The order of units matters: they are sorted, clustered or changing over time. The forecast "
                "is for more units from the same mix, and will be too low if the source keeps changing."
            )

    @property
    def _paper_beta(self) -> float:
        return math.log(self.estimate.sample.features) / math.log(self.estimate.sample.units)

    @property
    def _future_weights(self) -> str:
        weights = self.estimate.sample.weights
        if self.future_weight is None and weights.min() < weights.max():
            return f"drawn like those seen, with mean {weights.mean():.4g}"
        return f"all {weights[0] if self.future_weight is None else self.future_weight:g}"

    def _data_lines(self) -> Iterator[str]:
        sample = self.estimate.sample
        yield from self.notes
        yield (
            f"{counted(sample.units, 'unit')}, {counted(sample.features, 'feature')}; "
            f"{counted(sample.spectrum[1], 'singleton')} (in one unit), "
            f"{counted(sample.spectrum[2], 'doubleton')} (in two)."
        )
        if not sample.exchangeable:
            weights = sample.weights
            yield f"Weights from {weights.min():g} to {weights.max():g}, mean {weights.mean():.4g}."

    def _estimate_lines(self) -> Iterator[str]:
        fit = self.estimate
        for name in PARAMETERS:
            low, high = fit.interval(name, self.level)
            yield f"{name:6}{_number(getattr(fit, name)):>10}   ({_number(low)} to {_number(high)})"
        low, high = fit.interval("beta", self.level)
        if low > 0:
            yield "β > 0: in the model new features never run out, and their number grows like n^β."
        elif high < 0:
            yield "β < 0: in the model the number of features is finite."
        else:
            yield "β may be either side of 0: the data cannot tell whether the number of features is finite."
        if test := self.beta_test:
            yield f"Test of β = {test.beta0:g}: χ² = {_number(test.statistic)}, {p_text(test.pvalue)}."
        yield f"Log-likelihood {fit.log_likelihood:,.2f}."
        if self.comparison:
            gain = self.comparison.gain
            verdict = (
                "better than"
                if gain > CLEAR_GAIN
                else "worse than"
                if gain < -CLEAR_GAIN
                else "about as well as"
            )
            yield f"The weights fit {verdict} none: {gain:+,.2f} in log-likelihood."
        yield f"Long-run features per unit, Z: {_with_ends(self.limit)}."
        yield f"For reference only, the paper's biased estimate of β, log L / log n: {self._paper_beta:.3f}."

    def _forecast_lines(self) -> Iterator[str]:
        sample = self.estimate.sample
        if ahead := self.forecast:
            yield (
                f"New features in {counted(ahead.units, 'more unit')}: {ahead.mean:,.1f} "
                f"({100 * self.level:g}% prediction interval {ahead.low:,} to {ahead.high:,}). "
                f"Chao2 extrapolation: {chao2_forecast(sample, ahead.units):,.1f}."
            )
        if needed := self.units_needed:
            answer = _with_ends(needed, "out of reach")
            answer = answer if needed.estimate else "none, as that many have been seen"
            yield f"More units to reach {self.target:,} features in all: {answer}."
        if self.richness:
            yield f"Total richness, seen or not: {_with_ends(self.richness, 'no end in sight')}."
        yield f"Chao2, a lower bound for total richness: {sample.features + chao2_unseen(sample):,.1f}."
        if self.forecast or self.units_needed or self.richness:
            yield f"Future weights assumed: {self._future_weights}."
            if not (sample.exchangeable or self.weighted_forecast):
                yield "The weights seen do not explain the data, so these forecasts treat past units alike."

    def _check_lines(self) -> Iterator[str]:
        for name, check in self.checks.all().items():
            mark = {True: "ok", False: "BAD", None: "--"}[check.passed]
            yield f"{mark:4}{_CHECK_TITLES[name]}: {check.message}"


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


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
