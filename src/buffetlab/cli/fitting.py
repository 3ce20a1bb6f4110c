"""`buffetlab fit` and `buffetlab mixture`: the two models on a user's file."""

from functools import partial
from pathlib import Path
from typing import Any
lazy import json
lazy from dataclasses import replace

import click
lazy import numpy as np
lazy import pandas as pd
lazy from numpy.typing import NDArray

from buffetlab.base.errors import InputError
from buffetlab.cli.options import FILE, FILE_KEYWORDS, count, file_options, force, reading_options
lazy from buffetlab.base.writing import Outputs, csv_text, write_text
lazy from buffetlab.inference.files import fit_file
lazy from buffetlab.inference.mixture.fitting import fit_mixture, prior_for_clusters
lazy from buffetlab.inference.mixture.normals import NormalInverseGamma
lazy from buffetlab.inference.mixture.result import MixtureFit
lazy from buffetlab.models.kingman.prior import PoissonKingman
lazy from buffetlab.plots.style import save, styled
lazy from buffetlab.tables.delimited import read_columns, read_numbers

LEVEL = click.FloatRange(0, 1, min_open=True, max_open=True)
level_option = partial(click.option, "--level", type=LEVEL, default=0.95, show_default=True)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object in place of the text."
)

# `buffetlab fit`: the weighted IBP on a user's file.


@click.command("fit")
@click.argument("file", type=FILE)
@click.option("--forecast", type=count, metavar="M", help="Forecast new features in M more units.")
@click.option("--target", type=count, metavar="K", help="Units needed to reach K features in all.")
@click.option("--future-weight", type=float, metavar="W", help="The weight of each future unit.")
@click.option("--beta0", type=float, metavar="B", help="Test beta = B.")
@click.option("--core/--no-core", default=True, help="Fit a clear core of features as a part of its own.")
@click.option("--robust/--no-robust", default=True, help="Let the intervals allow for uneven units.")
@click.option("--effort", type=count, metavar="N", help="Compare the groups at N units.")
@click.option("--coverage", type=click.FloatRange(0, 1), metavar="C", help="Compare them at coverage C.")
@level_option(help="Of every interval.")
@click.option("--seed", "rng", type=click.IntRange(0), default=0, show_default=True, help="For simulations.")
@json_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write the report, its JSON, tables and plots to this folder.",
)
@force
@reading_options
def fit(file: Path, as_json: bool, out: Path | None, force: bool, **options: Any) -> None:
    """Fit the weighted IBP to a table of units and features.

    FILE is a CSV, TSV, xlsx or Matrix Market file, which may be gzipped. A long table has a row for each
    unit and feature, and a wide one a row for each unit and a column for each feature. The tables of Roary,
    Panaroo, QIIME, BIOM and mothur, Darwin Core and MAF are known by their headings. COL is a column's
    heading or its position from 1.
    """
    fitted = fit_file(file, out=out, force=force, **options)
    click.echo(fitted.json() if as_json else fitted.text())
    if out is not None:
        fitted.save(out, force=force)
        click.echo(f"Wrote the report and plots to {out}", err=True)


# `buffetlab mixture`: a Gaussian mixture for columns of a user's file.

PARAMETERS = {
    "stable": (),
    "pitman-yor": ("theta",),
    "inverse-gaussian": ("b",),
    "doubly-tilted": ("theta", "b"),
    "fixed-mass": ("mass",),
}


def step(text: str) -> float | str:
    return text if text == "auto" else float(text)


@click.command("mixture")
@click.argument("file", type=FILE)
@click.option(
    "--column",
    "chosen",
    metavar="COL",
    multiple=True,
    help="A heading, or a position from 1. Repeat it to fit several. Needed if several hold numbers.",
)
@click.option("--log", is_flag=True, help="Fit the logs of all the columns.")
@click.option(
    "--log-column",
    "log_columns",
    metavar="COL",
    multiple=True,
    help="Fit this column's logs. May be repeated.",
)
@click.option(
    "--prior",
    "family",
    type=click.Choice(list(PARAMETERS)),
    help="By default, the one that fits the options given.",
)
@click.option("--theta", type=float, help="Of pitman-yor (above -1/2) and doubly-tilted.")
@click.option("--b", type=float, help="Of inverse-gaussian and doubly-tilted.")
@click.option("--mass", type=float, help="Of fixed-mass.")
@click.option(
    "--expect", type=float, metavar="K", help="Set the prior's parameter so that it expects K clusters."
)
@click.option("--tilt", type=FILE, help="Any other prior: columns t and h, joined by lines and 0 outside.")
@click.option(
    "--base",
    type=float,
    nargs=4,
    metavar="M0 K0 A0 B0",
    help="For one column. By default it follows the data.",
)
@click.option(
    "--draws", type=click.IntRange(1), help="In each chain. By default 10000, fewer for large files."
)
@click.option("--warmup", type=click.IntRange(0), help="By default half the draws, and at most 2000.")
@click.option(
    "--resolution",
    type=step,
    multiple=True,
    help="The step of the rounding, once or for each column. 0 means exact, and auto reads the ties.",
)
@click.option("--chains", type=click.IntRange(1), default=4, show_default=True)
@click.option("--sampler", type=click.Choice(["collapsed", "sticks"]), default="collapsed", show_default=True)
@level_option(help="Of the band and the interval.")
@click.option("--seed", "rng", type=click.IntRange(0), default=0, show_default=True)
@json_option
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="A folder for tables and the plot."
)
@force
@file_options
def mixture(
    file: Path,
    chosen: tuple[str, ...],
    log: bool,
    log_columns: tuple[str, ...],
    resolution: tuple[float | str, ...],
    base: tuple[float, float, float, float] | None,
    level: float,
    as_json: bool,
    out: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Fit a Gaussian mixture to one or several columns of numbers.

    FILE is a table. The prior is a 1/2-stable Poisson-Kingman one: with no options, the normalised stable.
    """
    if base is not None and len(chosen) > 1:
        raise InputError(
            "--base is for one column. For several, give fit_mixture a NormalInverseWishart in Python"
        )
    outputs = None if out is None else checked_outputs(out, force, [file, *filter(None, [options["tilt"]])])
    values, names, notes, rows = read_columns(
        file, chosen, **{key: options.pop(key) for key in FILE_KEYWORDS}
    )
    table = pd.DataFrame(values, columns=list(names))
    choice = {key: options.pop(key) for key in ("family", "theta", "b", "mass", "expect", "tilt")}
    fit = fit_mixture(
        table,
        _prior(len(table.dropna()), {key: x for key, x in choice.items() if x is not None}),
        None if base is None else NormalInverseGamma(*base),
        log=log or _logged(log_columns, chosen, names),
        resolution=resolution or None,  # type: ignore[arg-type]
        **options,
    )
    fit = replace(fit, notes=(*notes, *fit.notes))
    if as_json:
        points = {"labels": fit.labels.tolist(), "rows": rows.tolist()}
        click.echo(
            json.dumps({**({"column": names[0]} if len(names) == 1 else {}), **fit.to_dict(level), **points})
        )
    else:
        click.echo(f"Read column{'s' * (len(names) > 1)} {', '.join(map(repr, names))}\n{fit.summary(level)}")
    if outputs is not None:
        save_fit(fit, outputs, values, rows, level)
        click.echo(f"Wrote the tables and the plot to {out}", err=True)


def _logged(wanted: tuple[str, ...], chosen: tuple[str, ...], names: tuple[str, ...]) -> list[str]:
    known = dict(zip(chosen, names, strict=False)) | {name: name for name in names}
    if unknown := [column for column in wanted if column not in known]:
        raise InputError(f"--log-column {unknown[0]!r} is not a column fitted; give it with --column too")
    return [known[column] for column in wanted]


def _prior(n: int, given: dict[str, Any]) -> PoissonKingman:
    if "tilt" in given:
        if len(given) > 1:
            raise InputError("--tilt is a whole prior; leave out the other options that choose one")
        return _tabulated_prior(given["tilt"])
    expect, family = given.pop("expect", None), given.pop("family", None)
    # --expect stands in for a family's last parameter.
    wanted = {
        name: keys[:-1] if expect is not None else keys
        for name, keys in PARAMETERS.items()
        if keys or expect is None
    }
    matching = [name for name, keys in wanted.items() if set(keys) == set(given) and family in (None, name)]
    if not matching:
        raise InputError(
            "these options make no prior. stable takes none; pitman-yor takes --theta; inverse-gaussian --b; "
            "fixed-mass --mass; doubly-tilted --theta and --b. --expect can replace a prior's last option"
        )
    family = matching[0].replace("-", "_")
    if expect is not None:
        return prior_for_clusters(expect, n, family, **given)
    return getattr(PoissonKingman, family)(*(given[key] for key in wanted[matching[0]]))


def _tabulated_prior(path: Path) -> PoissonKingman:
    t, h = (read_numbers(path, column)[0] for column in ("t", "h"))
    if t.size < 2 or not (t[0] >= 0 and (np.diff(t) > 0).all() and (h >= 0).all()):
        raise InputError(f"{path} needs two rows or more, with t ≥ 0 increasing, h ≥ 0 and no blank cell")

    def table(x: Any) -> Any:
        return np.interp(x, t, h, left=0, right=0)

    return PoissonKingman.from_tilt(table, points=t[t > 0])


# The folder that `buffetlab mixture --out` writes.

FILES = (
    *(f"mixture.{suffix}" for suffix in ("txt", "json", "pdf", "png")),
    *(f"mixture-{table}.csv" for table in ("density", "labels", "components")),
)
DENSITY_ROWS = 1000
"""Several columns have no grid, so their density is given at this many of the rows at most."""


def checked_outputs(folder: Path, force: bool, inputs: list[Path]) -> Outputs:
    outputs = Outputs(folder, "mixture", force, inputs)
    outputs.check(FILES)
    return outputs


def save_fit(
    fit: MixtureFit, outputs: Outputs, given: NDArray[np.float64], rows: NDArray[np.intp], level: float
) -> None:
    """Write each of FILES. `given` are the values read, as (n, d), and `rows` their places in the input."""
    n, several = len(fit.y), fit.y.ndim > 1
    some = slice(None, None, -(-n // DENSITY_ROWS))
    density = fit.density(fit.y[some] if several else None, level)
    band = {part: getattr(density, part) for part in ("mean", "low", "high")}
    labels = {"cluster": pd.Series(fit.labels, dtype="Int64").where(fit.observed), "row": rows}
    laws = pd.DataFrame({"k": np.arange(1, n + 1), "prior": fit.prior_pmf, "posterior": fit.posterior_pmf})
    tables = {
        "density": _beside(density.x, fit.columns if several else ("x",), band),
        "labels": _beside(given, fit.columns if several else ("value",), labels),
        "components": laws[laws["prior"] + laws["posterior"] > 1e-12],
    }
    with outputs.writing() as scratch:
        for title, table in tables.items():
            write_text(scratch / f"mixture-{title}.csv", csv_text(table))
        write_text(scratch / "mixture.txt", fit.summary(level) + "\n")
        write_text(scratch / "mixture.json", json.dumps(fit.to_dict(level), indent=2) + "\n")
        with styled():
            save(fit.plot(level=level), scratch, "mixture")


def _beside(values: NDArray[np.float64], names: tuple[str, ...], results: dict[str, Any]) -> pd.DataFrame:
    headings = [f"{name} (value)" if name in results else name for name in names]
    return pd.DataFrame(values, columns=headings).assign(**results)
