"""The text of a fitted IBP. `results` is what `Report.to_dict` gives, with infinities in place of None."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from buffetlab.base.errors import counted

type Results = Mapping[str, Any]

_WIDTH = 100
_FEW_FEATURES = 20
_CHECK_TITLES = {
    "accumulation": "accumulation curve",
    "spectrum": "frequency spectrum",
    "unit_sizes": "spread of unit sizes",
    "backtest": "backtest",
    "order": "order of units",
}
_GROWTH = {
    "open": "open. Over the {units} sampled, features keep coming like n^β with β > 0, with no end in sight",
    "closed": "closed. Over the {units} sampled, new features dwindle as in a finite list, with β < 0",
    "cannot tell": "cannot tell. The {units} sampled fit both a finite list and one that keeps growing",
}
_BOUNDARIES = {
    "beta high": "β runs up to its limit ({ceiling}): novelty is higher than the model allows",
    "beta low": "β runs to −∞: the features look like a closed list, all equally common",
    "theta low": "c + β runs to 0: the first unit already shows nearly every feature",
    "theta high": "c runs to ∞: features hardly ever recur",
}


def text(results: Results) -> str:
    return sections(
        {
            "Data": _data_lines(results),
            f"Maximum likelihood, with {100 * results['level']:g}% profile intervals": _estimate_lines(
                results
            ),
            "Features still to be found": _forecast_lines(results),
            "Checks of fit": _check_lines(results),
            "Cautions": results["cautions"],
        }
    )


def sections(contents: Mapping[str, Iterable[str]]) -> str:
    """Each title over its lines, indented and wrapped. A section with no line is left out."""
    blocks = []
    for title, lines in contents.items():
        body = [
            textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="      ") for line in lines
        ]
        if body:
            blocks.append("\n".join([title, *body]))
    return "\n\n".join(blocks)


def boundaries(edges: Iterable[str], ceiling: float) -> tuple[str, ...]:
    limit = "1" if ceiling == 1 else f"the smallest weight, {ceiling:g}"
    return tuple(
        f"The best fit is on a boundary, where {_BOUNDARIES[edge].format(ceiling=limit)}. The estimates mark "
        "where the search stopped."
        for edge in edges
    )


def cautions(results: Results) -> Iterator[str]:
    """In plain words, what the data cannot tell and where the model fails them."""
    failed = [name for name, check in results["checks"].items() if check["passed"] is False]
    ceiling = min(1.0, results["weights"]["min"])
    ranges = {"α": (0, math.inf), "β": (-math.inf, ceiling), "c": (-ceiling, math.inf)}
    if loose := [
        symbol
        for (symbol, (bottom, top)), ends in zip(ranges.items(), results["intervals"].values(), strict=True)
        if ends["low"] == bottom or ends["high"] == top
    ]:
        yield f"The data cannot tell {' or '.join(loose)}: an interval runs to the end of the range."
    if results["features"] < _FEW_FEATURES:
        yield f"With only {counted(results['features'], 'feature')}, every interval and p-value is rough."
    if misfits := [_CHECK_TITLES[name] for name in failed if name not in ("backtest", "order")]:
        intervals = (
            "say how they would vary over other units, not that the model is right"
            if results["robust"]
            else "assume the model and may be far too sure"
        )
        yield (
            f"The model fits badly ({', '.join(misfits)}). Read α, β and c as a rough description: their "
            f"intervals {intervals}. The forecast's interval allows for uneven units and for misfit."
        )
    if results["weights_favoured"] is False:
        yield "The weights make the fit worse: the estimates without them are safer."
    if "backtest" in failed:
        yield "The forecast's interval failed its backtest on these data: treat it as too narrow."
    if "order" in failed:
        yield (
            "The order of units matters: they are sorted, clustered or changing over time. The forecast "
            "is for more units from the same mix, and will be too low if the source keeps changing."
        )


def future_weights(seen: Mapping[str, float], future: float | None) -> str:
    if future is None and seen["min"] < seen["max"]:
        return f"drawn like those seen, with mean {seen['mean']:.4g}"
    return f"all {seen['min'] if future is None else future:g}"


def accumulation_message(gap: float, pvalue: float) -> str:
    return f"model and data differ by at most {gap:.1%} of all features ({_p_text(pvalue)})"


def spectrum_message(singletons: int, gap: float, pvalue: float, expected_singletons: float) -> str:
    return (
        f"{gap:.1%} of the features are in another frequency class than expected ({_p_text(pvalue)}); "
        f"{singletons:,} singletons against {expected_singletons:,.1f}"
    )


def unit_sizes_message(ratio: float, pvalue: float) -> str:
    return f"the variance of features per unit is {ratio:,.2f} times the model's ({_p_text(pvalue)})"


def backtest_message(figures: Results, level: float, shuffled: bool) -> str:
    training, held = figures["training_units"], figures["covered"]
    if shuffled:
        source, outcome = f"{training:,} random units", f"held in {held} of {figures['splits']} splits"
    else:
        source, outcome = f"the first {training:,} units", "held" if held else "missed"
    return (
        f"from {source}, the forecast of the total was off by {figures['error']:.1%} (Chao2's by "
        f"{figures['chao2_error']:.1%}) and its {100 * level:g}% interval {outcome}"
    )


def order_message(gap: float, pvalue: float) -> str:
    return (
        f"features turn up {'earlier' if gap > 0 else 'later'} than in shuffled units, by at most "
        f"{abs(gap):.1%} of them ({_p_text(pvalue)})"
    )


def _data_lines(results: Results) -> Iterator[str]:
    yield from results["notes"]
    yield (
        f"{counted(results['units'], 'unit')}, {counted(results['features'], 'feature')}; "
        f"{counted(results['singletons'], 'singleton')} (in one unit), "
        f"{counted(results['doubletons'], 'doubleton')} (in two)."
    )
    yield f"Sample coverage {results['coverage']:.2%}: the share of the next unit's features already seen."
    if results["weighted"]:
        yield "Weights from {min:g} to {max:g}, mean {mean:.4g}.".format(**results["weights"])


def _estimate_lines(results: Results) -> Iterator[str]:
    if core := results["core"]:
        yield (
            f"Core: about {counted(core['size'], 'feature')}, each in {core['presence']:.1%} of the units on "
            f"average. α, β and c describe the other {results['features'] - core['size']:,}."
        )
    for name, ends in results["intervals"].items():
        yield f"{name:6}{_number(results[name]):>10}   ({_number(ends['low'])} to {_number(ends['high'])})"
    if results["core_in_doubt"]:
        yield "Whether there is a core is in doubt, so the intervals span the fits with and without one."
    if (factor := results["variance_factors"]["beta"]) >= 1.05:
        yield f"The intervals allow for uneven units, which make β's variance {factor:.2f} times the model's."
    yield f"Growth: {_GROWTH[results['growth']].format(units=counted(results['units'], 'unit'))}."
    if test := results["beta_test"]:
        yield f"Test of β = {test['beta0']:g}: χ² = {_number(test['statistic'])}, {_p_text(test['pvalue'])}."
    yield f"Log-likelihood {results['log_likelihood']:,.2f}{', without the core' if core else ''}."
    if comparison := results["weights_comparison"]:
        verdict = {True: "better than", False: "worse than", None: "about as well as"}
        gain = f"{comparison['gain']:+,.2f} in log-likelihood"
        yield f"The weights fit {verdict[results['weights_favoured']]} none: {gain}."
    yield f"Long-run features per unit, Z: {_with_ends(results['limit'])}."
    yield f"For reference only, the paper's biased estimate of β, log L / log n: {results['paper_beta']:.3f}."


def _forecast_lines(results: Results) -> Iterator[str]:
    if ahead := results["forecast"]:
        yield (
            f"New features in {counted(ahead['units'], 'more unit')}: {ahead['mean']:,.1f} "
            f"({100 * ahead['level']:g}% prediction interval {ahead['low']:,} to {ahead['high']:,}). "
            f"Chao2 extrapolation: {ahead['chao2']:,.1f}."
        )
    if needed := results["units_needed"]:
        answer = (
            _with_ends(needed, "out of reach") if needed["estimate"] else "none, as that many have been seen"
        )
        yield f"More units to reach {needed['target']:,} features in all: {answer}."
    if richness := results["richness"]:
        yield f"Total richness, seen or not: {_with_ends(richness, 'no end in sight')}."
    yield f"Chao2, a lower bound for total richness: {results['chao2']:,.1f}."
    if ahead or needed or richness:
        yield f"Future weights assumed: {results['future_weights']}."
        if results["weighted"] and not results["weighted_forecast"]:
            yield "The weights seen do not explain the data, so these forecasts treat past units alike."


def _check_lines(results: Results) -> Iterator[str]:
    for name, check in results["checks"].items():
        mark = {True: "ok", False: "BAD", None: "--"}[check["passed"]]
        yield f"{mark:4}{_CHECK_TITLES[name]}: {check['message']}"


def _p_text(pvalue: float) -> str:
    return "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.2g}"


def _number(value: float) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def _with_ends(interval: Results, if_infinite: str = "∞") -> str:
    estimate = if_infinite if math.isinf(interval["estimate"]) else _number(interval["estimate"])
    if math.isinf(interval["low"]):
        return estimate
    if math.isinf(interval["high"]):
        return f"{estimate} (at least {_number(interval['low'])}; the data set no upper bound)"
    return f"{estimate} ({_number(interval['low'])} to {_number(interval['high'])})"
