"""`buffetlab simulate`: data from the weighted IBP, or the statistics of many paths."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO
lazy import secrets
lazy from dataclasses import replace

import click

from buffetlab.base.errors import InputError, counted
from buffetlab.cli.options import count
lazy from buffetlab.base.incidence import Incidence
lazy from buffetlab.base.writing import atomic, refuse_to_replace
lazy from buffetlab.models.ibp.model import WeightedIBP
lazy from buffetlab.models.weights import Discrete, ShiftedGamma, Uniform
lazy from buffetlab.numerics.parallel import progress_bar

LAWS = "a number, uniform:LOW,HIGH, gamma:SHIFT,SHAPE,SCALE or discrete:VALUE=CHANCE,VALUE=CHANCE,..."


@click.command("simulate")
@click.option("--alpha", type=float, default=5, show_default=True, help="The mass, above 0.")
@click.option("--beta", type=float, default=0.5, show_default=True, help="The discount, below 1.")
@click.option("--c", type=float, default=1, show_default=True, help="The concentration, above -beta.")
@click.option("--weights", default="1", show_default=True, metavar="LAW", help=f"One of: {LAWS}")
@click.option(
    "-n", "--n", "sizes", type=count, multiple=True, required=True, help="Units. Repeat it with --statistics."
)
@click.option("--statistics", is_flag=True, help="Write each path's statistics in place of data.")
@click.option("--replicates", type=count, default=1, show_default=True, help="Paths, with --statistics.")
@click.option("--limit", is_flag=True, help="Add the limit Z, with --statistics.")
@click.option("--seed", type=click.IntRange(0), help="By default a fresh one, which is printed.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="A CSV file; by default standard output."
)
@click.option("--force", is_flag=True, help="Replace the --out file if it exists.")
def command(
    alpha: float,
    beta: float,
    c: float,
    weights: str,
    sizes: tuple[int, ...],
    statistics: bool,
    replicates: int,
    limit: bool,
    seed: int | None,
    out: Path | None,
    force: bool,
) -> None:
    """Simulate the weighted IBP.

    Writes one path as a long table that `buffetlab fit` reads, or with --statistics a row for each
    replicate and n.
    """
    if not statistics and (len(sizes) > 1 or replicates > 1 or limit):
        raise InputError("a data file holds one path; --replicates, --limit and several -n need --statistics")
    # Data drawn with a fresh seed cannot be made again, so even an earlier run's file is the user's.
    refuse_to_replace([out] if out else [], force)
    model = WeightedIBP(alpha, beta, c, _weight_law(weights))
    seed = secrets.randbits(32) if seed is None else seed
    if statistics:
        table = model.simulate(sorted(set(sizes)), replicates, limit=limit, rng=seed)
        with _destination(out) as file:
            table.to_csv(file, index=False, lineterminator="\n")
        click.echo(f"Simulated {counted(replicates, 'path')} with --seed {seed}.", err=True)
        return
    data = model.sample(sizes[0], rng=seed)
    weighted = not (model.weights.constant and model.weights.mean == 1)
    with _destination(out) as file:
        write_long(data if weighted else replace(data, weights=None), file)
    size = f"{counted(data.units, 'unit')} and {counted(data.features, 'feature')}"
    advice = " Fit them with --weight weight." if weighted else ""
    click.echo(f"Simulated {size} with --seed {seed}.{advice}", err=True)


def _weight_law(spelling: str) -> Any:
    name, colon, arguments = spelling.lower().partition(":")
    unknown = InputError(f"--weights {spelling!r} is not understood. Give {LAWS}")
    try:
        items = [[float(x) for x in item.split("=")] for item in (arguments if colon else name).split(",")]
        columns = list(zip(*items, strict=True))
    except ValueError:
        raise unknown from None
    match name if colon else None, columns:
        case None, [[value]]:
            return value
        case "uniform", [[low, high]]:
            return Uniform(low, high)
        case "gamma", [[shift, shape, scale]]:
            return ShiftedGamma(shift, shape, scale)
        case "discrete", [values, chances]:
            return Discrete(values, chances)
    raise unknown


@contextmanager
def _destination(out: Path | None) -> Iterator[TextIO]:
    if out is None:
        yield sys.stdout
    else:
        with atomic(out) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
            yield file


# Writing a simulated incidence matrix as a long table that reads back exactly.


def write_long(data: Incidence, file: TextIO) -> None:
    """Columns unit, feature and, if there are weights, weight. An empty unit has a row with no feature.

    Units and features are written as their numbers, from 1.
    """
    matrix = data.matrix.tocsr().sorted_indices()
    labels = [f"f{j + 1}" for j in range(data.features)]
    file.write("unit,feature\n" if data.weights is None else "unit,feature,weight\n")
    with progress_bar(data.units, "writing") as bar:
        for i in range(data.units):
            features = matrix.indices[matrix.indptr[i] : matrix.indptr[i + 1]].tolist()
            start, end = f"{i + 1},", "\n" if data.weights is None else f",{float(data.weights[i])!r}\n"
            file.write(start + (end + start).join(map(labels.__getitem__, features)) + end)
            bar.update()
