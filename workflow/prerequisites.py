"""What `make` checks before it sets up .venv. Any Python 3 must be able to run this file."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path


def lacking() -> str:
    """A sentence that says what to do, or nothing if set-up can go ahead."""
    wanted = Path(".python-version").read_text().strip()
    if sys.version_info[:2] < tuple(map(int, wanted.split("."))):
        return f"Python {wanted} is needed: install it, or name it with make PYTHON=/path/to/python{wanted}"
    if Path(".venv").exists() and not Path(".venv/lib", f"python{sysconfig.get_python_version()}").exists():
        return ".venv was made with another Python: remove that folder and run make again"
    # These are what setuptools will look for when it builds immutables, which has no wheel.
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))[0]
    if shutil.which(compiler) is None:
        return f"Snakemake needs a C compiler, and {compiler} was not found: install gcc, or name yours in CC"
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        return f"Snakemake needs Python's C headers: install python{wanted}-dev (python3-devel on Fedora)"
    return ""


if __name__ == "__main__":
    sys.exit(lacking() or None)
