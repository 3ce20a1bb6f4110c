"""Backtest of the forecast: fit on a random share of the units, and predict the total for all of them.

python benchmarks/forecasts.py FILE...      incidence files, as `buffetlab fit` reads them
python benchmarks/forecasts.py --model      data drawn from the model, afresh for each split
python benchmarks/forecasts.py --zipf       finite lists with power-law frequencies, likewise
"""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy import sparse, special, stats

import buffetlab as bl
from buffetlab.inference.features.sample import Sample
from buffetlab.numerics.seeds import root_sequence, stream

LEVEL = 0.95
MODEL_UNITS = 10_000
MODELS = {
    "β=-0.5": bl.WeightedIBP(5, -0.5, 20),
    "β=0": bl.WeightedIBP(5, 0, 1),
    "β=0.25": bl.WeightedIBP(5, 0.25, 1),
    "β=0.5": bl.WeightedIBP(5, 0.5, 1),
    "β=0.7": bl.WeightedIBP(5, 0.7, 1),
    "β=-0.5, R≡2": bl.WeightedIBP(5, -0.5, 20, 2),
    "β=0.25, R~U(1,3)": bl.WeightedIBP(5, 0.25, 1, bl.Uniform(1, 3)),
    "β=0.7, R~U(1,3)": bl.WeightedIBP(5, 0.7, 1, bl.Uniform(1, 3)),
}
ZIPF = [(200, 2000, 2), (300, 2000, 2), (500, 2000, 2), (10_000, 2000, 2), (1000, 500, 1.5), (1000, 20, 1)]
ZIPF += [(3000, 50, 1), (2000, 5, 1)]
"""Features, the commonest one's mean abundance in a unit, and the power."""
ZIPF_UNITS = 100
RIVALS = ("Chao2", "SGT", "rule")


def smoothed_good_toulmin(spectrum: np.ndarray, units: int, t: float) -> float:
    """Orlitsky, Suresh and Wu (2016), with binomial smoothing, for t times as many units again."""
    k = np.flatnonzero(spectrum)
    if t <= 1:
        return max(0.0, float(-((-t) ** k) @ spectrum[k]))
    trials = math.ceil(math.log(units * t**2 / (t - 1), 3) / 2)
    k = k[k <= trials]
    return max(0.0, float(-((-t) ** k * stats.binom.sf(k - 1, trials, 2 / (t + 2))) @ spectrum[k]))


def power_rule(singletons: int, doubletons: int, t: float) -> float:
    """Q₁ ((1 + t)^b − 1)/b with b = 1 − 2Q₂/Q₁: the power law with the curve's last slope and curvature."""
    return singletons * special.boxcox1p(t, 1 - 2 * doubletons / singletons) if singletons else 0.0


def trial(whole: Sample, units: np.ndarray) -> dict[str, float]:
    """Each method's forecast of the new features in the other units, and what they hold."""
    part = whole.subset(units)
    fit, more = bl.fit(part.matrix, part.weights), whole.units - part.units
    forecast = fit.forecast(more, LEVEL)
    return {
        "total": whole.features,
        "new": whole.features - part.features,
        "ours": forecast.mean,
        "low": forecast.low,
        "high": forecast.high,
        "Chao2": fit.chao2(more),
        "SGT": smoothed_good_toulmin(part.spectrum, part.units, more / part.units),
        "rule": power_rule(fit.singletons, fit.doubletons, more / part.units),
    }


def scores(trials: Iterable[dict[str, float]]) -> dict[str, float]:
    """Median error, coverage and mean interval score; errors and scores are shares of the total."""
    table = pd.DataFrame(trials)
    errors = {name: (abs(table[name] - table.new) / table.total).median() for name in ("ours", *RIVALS)}
    miss = abs(table.new - table.new.clip(table.low, table.high))
    score = ((table.high - table.low + 2 / (1 - LEVEL) * miss) / table.total).mean()
    return errors | {"coverage": (miss == 0).mean(), "score": score, "features": table.total.mean()}


def file_trials(
    path: Path, share: float, splits: int, rng: np.random.Generator
) -> Iterator[dict[str, float]]:
    whole = Sample(bl.read_incidence(path).matrix)
    for _ in range(splits):
        yield trial(whole, rng.choice(whole.units, max(4, round(share * whole.units)), replace=False))


def model_trials(
    model: bl.WeightedIBP, share: float, splits: int, rng: np.random.Generator
) -> Iterator[dict[str, float]]:
    for _ in range(splits):
        data = model.sample(MODEL_UNITS, rng)
        yield trial(Sample(data.matrix, data.weights), np.arange(round(share * MODEL_UNITS)))


def zipf_trials(
    shape: tuple[int, float, float], uneven: bool, share: float, splits: int, rng: np.random.Generator
) -> Iterator[dict[str, float]]:
    features, commonest, power = shape
    abundance = commonest / np.arange(1, features + 1) ** power
    for _ in range(splits):
        effort = rng.gamma(1.5, 1 / 1.5, (ZIPF_UNITS, 1)) if uneven else 1
        table = rng.exponential(size=(ZIPF_UNITS, features)) < effort * abundance
        yield trial(Sample.of_rows(sparse.csr_array(table)), np.arange(round(share * ZIPF_UNITS)))


@click.command(help=__doc__)
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", is_flag=True, help="Add rows for data drawn from the model.")
@click.option("--zipf", is_flag=True, help="Add rows for finite lists with power-law frequencies.")
@click.option(
    "--share",
    default=0.2,
    show_default=True,
    type=click.FloatRange(0.01, 0.9),
    help="Of the units to fit on.",
)
@click.option("--splits", default=200, show_default=True, type=click.IntRange(1))
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
def main(files: tuple[Path, ...], model: bool, zipf: bool, share: float, splits: int, seed: int) -> None:
    if not (files or model or zipf):
        raise click.UsageError("give incidence files, --model or --zipf")
    root = root_sequence(seed)
    trials = {path.name: file_trials(path, share, splits, stream(root, path.name)) for path in files}
    if model:
        trials |= {name: model_trials(law, share, splits, stream(root, name)) for name, law in MODELS.items()}
    for shape, uneven in product(ZIPF if zipf else (), (False, True)):
        name = "{} features at {}/j^{}".format(*shape) + (", uneven" if uneven else "")
        trials[name] = zipf_trials(shape, uneven, share, splits, stream(root, name))
    rows = {}
    for name, pending in trials.items():
        try:
            rows[name] = scores(pending)
        except bl.InputError as error:
            raise click.ClickException(f"{name}: {error}") from error
    table = pd.DataFrame(rows).T
    click.echo(table.to_string(float_format="{:.3f}".format))
    # Where a part of the units mostly shows every feature, errors are below half a feature and have no ratio.
    rated = table[table[list(RIVALS)].min(axis=1) * table["features"] >= 0.5]
    ratios = ", ".join(f"{stats.gmean(rated['ours'] / rated[name]):.2f} of {name}" for name in RIVALS)
    click.echo(
        f"Geometric means over {len(rated)} sets: error {ratios}; score {stats.gmean(rated['score']):.3f}. "
        f"Mean coverage {rated['coverage'].mean():.3f}."
    )


if __name__ == "__main__":
    main()
