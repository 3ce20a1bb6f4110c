"""Backtest of the forecast: fit on a random share of the units, and predict the total for all of them.

python benchmarks/forecasts.py FILE...      incidence files, as `buffetlab fit` reads them
python benchmarks/forecasts.py --model      data drawn from the model, afresh for each split
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy import stats

import buffetlab as bl
from buffetlab.inference.features.likelihood import log_decay
from buffetlab.inference.features.sample import Sample
from buffetlab.streams import root_sequence, stream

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


def trial(whole: Sample, units: np.ndarray) -> dict[str, float]:
    """Each method's forecast of the new features in the other units, and what they hold."""
    part = whole.subset(units)
    fit, more = bl.fit(part.matrix, part.weights), whole.units - part.units
    forecast = fit.forecast(more, LEVEL)
    weight = part.before[-1] + forecast.future_weight * np.arange(more)
    plain = fit.alpha * np.exp(log_decay(weight, fit.beta, fit.c + fit.beta)[0]).sum()
    plain_low, plain_high = stats.poisson.interval(LEVEL, plain)
    return {
        "total": whole.features,
        "new": whole.features - part.features,
        "ours": forecast.mean,
        "ours_low": forecast.low,
        "ours_high": forecast.high,
        "ML": plain,
        "ML_low": plain_low,
        "ML_high": plain_high,
        "Chao2": fit.chao2(more),
    }


def scores(trials: Iterable[dict[str, float]]) -> dict[str, float]:
    """Median error, coverage and mean interval score; errors and scores are shares of the total."""
    table = pd.DataFrame(trials)
    row = {
        f"error {name}": (abs(table[name] - table.new) / table.total).median()
        for name in ("ours", "ML", "Chao2")
    }
    for name in ("ours", "ML"):
        low, high = table[f"{name}_low"], table[f"{name}_high"]
        miss = abs(table.new - table.new.clip(low, high))
        row[f"cover {name}"] = (miss == 0).mean()
        row[f"score {name}"] = ((high - low + 2 / (1 - LEVEL) * miss) / table.total).mean()
    return row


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


@click.command(help=__doc__)
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", is_flag=True, help="Add rows for data drawn from the model.")
@click.option(
    "--share",
    default=0.2,
    show_default=True,
    type=click.FloatRange(0.01, 0.9),
    help="Of the units to fit on.",
)
@click.option("--splits", default=200, show_default=True, type=click.IntRange(1))
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
def main(files: tuple[Path, ...], model: bool, share: float, splits: int, seed: int) -> None:
    if not files and not model:
        raise click.UsageError("give incidence files, --model or both")
    root = root_sequence(seed)
    trials = {path.name: file_trials(path, share, splits, stream(root, path.name)) for path in files}
    if model:
        trials |= {name: model_trials(law, share, splits, stream(root, name)) for name, law in MODELS.items()}
    rows = {}
    for name, pending in trials.items():
        try:
            rows[name] = scores(pending)
        except bl.InputError as error:
            raise click.ClickException(f"{name}: {error}") from error
    table = pd.DataFrame(rows).T
    click.echo(table.to_string(float_format="{:.3f}".format))
    for name in ("ours", "ML"):
        click.echo(
            f"{name}: error {stats.gmean(table[f'error {name}'] / table['error Chao2']):.2f} of Chao2's, "
            f"interval score {stats.gmean(table[f'score {name}']):.3f} (geometric means), "
            f"pooled coverage {table[f'cover {name}'].mean():.3f}"
        )


if __name__ == "__main__":
    main()
