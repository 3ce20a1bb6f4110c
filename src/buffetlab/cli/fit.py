"""`buffetlab fit`: the weighted IBP on a user's file."""

from pathlib import Path
from typing import Any

import click

from buffetlab.cli.options import FILE, count, force, reading_options
lazy from buffetlab.inference.files import fit_file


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
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="Of every interval.",
)
@click.option("--seed", "rng", type=click.IntRange(0), default=0, show_default=True, help="For simulations.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object in place of the text.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write the report, its JSON, tables and plots to this folder.",
)
@force
@reading_options
def command(file: Path, as_json: bool, out: Path | None, force: bool, **options: Any) -> None:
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
