"""Running the Snakemake workflow from Python, in a checkout or from an installed package."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from buffetlab.errors import InputError
from buffetlab.study.config import HOME

# Snakemake is moved into the out folder; this variable says where the user's relative paths start.
CALLER_FOLDER = "BUFFETLAB_CALLER_FOLDER"


def config_file(name: str) -> Path:
    """The file `name`, or else the study of that name that ships with the package."""
    for path in (Path(name), HOME / "config" / f"{name}.yaml"):
        if path.is_file():
            return path.resolve()
    shipped = ", ".join(sorted(path.stem for path in (HOME / "config").glob("*.yaml")))
    raise InputError(f"{name} is neither a config file nor one of the studies {shipped}")


def run_study(
    out: Path,
    config: Path,
    cores: int,
    options: Sequence[str] = (),
    settings: Sequence[str] = (),
    env: Mapping[str, str] = os.environ,
) -> int:
    """Run the study of `config`, with KEY=VALUE `settings` over it, in `out`. Returns the exit status."""
    command = [
        *(sys.executable, "-m", "snakemake", *options),
        *("--snakefile", str(HOME / "Snakefile"), "--directory", str(out.resolve())),
        *("--cores", str(cores), "--configfile", str(config), "--config", *settings, "outdir=."),
    ]
    return subprocess.call(command, env={**env, CALLER_FOLDER: os.getcwd()})
