"""`buffetlab verify`: the Snakemake study, without a checkout."""

import sys
from importlib.util import find_spec
from pathlib import Path

import click

from buffetlab.base.errors import InputError
from buffetlab.commands import options
lazy from buffetlab.study.launch import config_file, run_study


@click.command("verify", context_settings={"ignore_unknown_options": True})
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder that gets results/, figures/ and work/.",
)
@click.option(
    "--config",
    "--configfile",
    default="default",
    show_default=True,
    metavar="STUDY",
    help="A config file, or one of the studies default, quick and full.",
)
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a top-level config key.")
@click.option("--cores", type=click.IntRange(1), default=8, show_default=True, help="Jobs at once.")
@options.force
@click.argument("snakemake_options", nargs=-1, type=click.UNPROCESSED)
def command(
    out: Path,
    config: str,
    settings: tuple[str, ...],
    cores: int,
    force: bool,
    snakemake_options: tuple[str, ...],
) -> None:
    """Run the study that checks the theorems.

    An interrupted run resumes. The exit status is non-zero if a statement is contradicted inside its
    hypotheses or, with `strict`, if anything is open. Other arguments go to Snakemake, such as --dry-run
    or redraw.
    """
    if find_spec("snakemake") is None:
        raise InputError(
            "verify needs Snakemake: install buffetlab with its workflow extra, "
            "as with pip install '.[workflow]' in a checkout"
        )
    forced = ["force=True"] if force else []
    sys.exit(run_study(out, config_file(config), cores, snakemake_options, [*settings, *forced]))
