"""`buffetlab mixture`: a Gaussian mixture for one column of a user's file."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from buffetlab.errors import InputError

if TYPE_CHECKING:
    from buffetlab.kingman.prior import PoissonKingman

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
PARAMETERS = {
    "stable": (),
    "pitman-yor": ("theta",),
    "inverse-gaussian": ("b",),
    "doubly-tilted": ("theta", "b"),
    "fixed-mass": ("mass",),
}


@click.command("mixture")
@click.argument("file", type=FILE)
@click.option(
    "--column", metavar="COL", help="A heading, or a position from 1. Needed if several hold numbers."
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
    "--base", type=float, nargs=4, metavar="M0 K0 A0 B0", help="By default it follows the data's scale."
)
@click.option(
    "--draws", type=click.IntRange(1), help="In each chain. By default 10000, fewer for large files."
)
@click.option("--warmup", type=click.IntRange(0), help="By default half the draws, and at most 2000.")
@click.option("--resolution", type=float, help="The step that the values were rounded to; 0 means exact.")
@click.option("--chains", type=click.IntRange(1), default=4, show_default=True)
@click.option("--sampler", type=click.Choice(["collapsed", "sticks"]), default="collapsed", show_default=True)
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="Of the band and the interval.",
)
@click.option("--seed", "rng", type=click.IntRange(0), default=0, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object in place of the text.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="A folder for tables and the plot."
)
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 1,234 is ambiguous.")
@click.option("--header/--no-header", default=None, help="Whether FILE's first row holds names.")
def command(
    file: Path,
    column: str | None,
    decimal: str | None,
    header: bool | None,
    base: tuple[float, float, float, float] | None,
    level: float,
    as_json: bool,
    out: Path | None,
    **options: Any,
) -> None:
    """Fit a Gaussian mixture to one column of numbers.

    FILE is CSV or TSV. The prior is a 1/2-stable Poisson-Kingman one: with no options, the normalised stable.
    """
    import numpy as np

    from buffetlab.inference.mixture.base import NormalInverseGamma
    from buffetlab.inference.mixture.fitting import fit_mixture
    from buffetlab.tables.columns import read_numbers

    if out is not None:
        from buffetlab.inference.mixture.saving import FILES, save_fit

        for source in filter(None, (file, options["tilt"])):
            if any((out / name).exists() and source.samefile(out / name) for name in FILES):
                raise InputError(f"--out {out} would overwrite {source}; choose another folder")

    values, name, notes, rows = read_numbers(file, column, decimal=decimal, header=header)
    choice = {key: options.pop(key) for key in ("family", "theta", "b", "mass", "expect", "tilt")}
    prior = _prior(int(np.sum(~np.isnan(values))), {key: x for key, x in choice.items() if x is not None})
    fit = fit_mixture(values, prior, None if base is None else NormalInverseGamma(*base), **options)
    fit = replace(fit, notes=(*notes, *fit.notes))
    if as_json:
        points = {"labels": fit.labels.tolist(), "rows": rows.tolist()}
        click.echo(json.dumps({"column": name, **fit.to_dict(level), **points}))
    else:
        click.echo(f"Read column {name!r}\n{fit.summary(level)}")
    if out is not None:
        save_fit(fit, out, name, level, rows)
        click.echo(f"Wrote the tables and the plot to {out}", err=True)


def _prior(n: int, given: dict[str, Any]) -> "PoissonKingman":
    from buffetlab.inference.mixture.elicitation import prior_for_clusters
    from buffetlab.kingman.prior import PoissonKingman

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


def _tabulated_prior(path: Path) -> "PoissonKingman":
    import numpy as np

    from buffetlab.kingman.prior import PoissonKingman
    from buffetlab.tables.columns import read_numbers

    t, h = (read_numbers(path, column)[0] for column in ("t", "h"))
    if t.size < 2 or not (t[0] >= 0 and (np.diff(t) > 0).all() and (h >= 0).all()):
        raise InputError(f"{path} needs two rows or more, with t ≥ 0 increasing, h ≥ 0 and no blank cell")

    def table(x: Any) -> Any:
        return np.interp(x, t, h, left=0, right=0)

    return PoissonKingman.from_tilt(table, points=t[t > 0])
