"""Running the Snakemake workflow from Python, in a checkout or from an installed package."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from buffetlab.base.errors import InputError
from buffetlab.base.fingerprints import PACKAGE

# A wheel carries the workflow inside the package; a checkout has it at its root.
HOME = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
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
    _require_cache()
    # Unless the profile is named, Snakemake takes any `default` or `profiles/default` of the caller's.
    profile = HOME / "profiles" / "default" / "config.yaml"
    command = [
        *(sys.executable, "-P", "-m", "snakemake", "--workflow-profile", str(profile), *options),
        *("--snakefile", str(HOME / "Snakefile"), "--directory", str(out.resolve())),
        *("--cores", str(cores), "--configfile", str(config), "--config", *settings, "outdir=."),
    ]
    snakemake = subprocess.Popen(command, env={**env, CALLER_FOLDER: os.getcwd()})
    # Ctrl-C reaches Snakemake too, which needs a moment to stop its jobs.
    with suppress(KeyboardInterrupt):
        snakemake.wait()
    return snakemake.wait()


def _require_cache() -> None:
    folder = user_cache_path("snakemake")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Snakemake cannot write to its cache folder {folder} ({error.strerror}). "
            "Set XDG_CACHE_HOME to a folder that you can write to"
        ) from None
