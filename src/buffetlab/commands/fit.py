"""`buffetlab fit`: the weighted IBP on a user's file."""

from pathlib import Path
from typing import Any

import click

from buffetlab.commands.simulate import count

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("fit")
@click.argument("file", type=FILE)
@click.option("--layout", type=click.Choice(["long", "wide"]), help="By default, decided from the cells.")
@click.option("--transpose", is_flag=True, help="The rows are features and the columns units.")
@click.option("--units", type=FILE, help="A table with a row for each unit, empty ones too.")
@click.option("--weight", metavar="COL", help="The units' weights. By default every weight is 1.")
@click.option("--order", metavar="COL", help="Numbers or dates by which the units arrive.")
@click.option("--group", metavar="COL", help="Also fit each group of units on its own.")
@click.option("--forecast", type=count, metavar="M", help="Forecast new features in M more units.")
@click.option("--target", type=count, metavar="K", help="Units needed to reach K features in all.")
@click.option("--future-weight", type=float, metavar="W", help="The weight of each future unit.")
@click.option("--beta0", type=float, metavar="B", help="Test beta = B.")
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
    help="Also write the report, its JSON and plots to this folder.",
)
@click.option("--unit-column", metavar="COL", help="The column that names the units.")
@click.option("--feature-column", metavar="COL", help="The column that names the features.")
@click.option("--count-column", metavar="COL", help="The counts of a long table; 0 means absent.")
@click.option("--ignore", metavar="COL", multiple=True, help="Leave this column out. May be repeated.")
@click.option("--keep", metavar="COL", multiple=True, help="This column holds counts. May be repeated.")
@click.option("--missing-absent", is_flag=True, help="Blank and NA counts mean absent.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 1,234 is ambiguous.")
@click.option("--header/--no-header", default=None, help="Whether FILE's first row holds names.")
def command(file: Path, as_json: bool, out: Path | None, **options: Any) -> None:
    """Fit the weighted IBP to a table of units and features.

    FILE is CSV or TSV: long, with a row for each unit and feature, or wide, with a row for each unit and a
    column for each feature. COL is a column's heading or its position from 1. With --transpose, --ignore
    and --keep also take the name of a row.
    """
    from buffetlab.inference.files import fit_file

    fitted = fit_file(file, **options)
    click.echo(fitted.json() if as_json else fitted.text())
    if out is not None:
        fitted.save(out)
        click.echo(f"Wrote the report and plots to {out}", err=True)
