"""What a set of results was made from: seed, command, config, package versions and a hash of the source."""

import json
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from buffetlab import __version__
from buffetlab.base.fingerprints import PACKAGE, digest

LIBRARIES = ("numba", "numpy", "scipy", "matplotlib", "pandas", "statsmodels")


def manifest(seed: int, command: str, config: Mapping[str, Any], libraries: Iterable[str] = LIBRARIES) -> str:
    """The text of results/manifest.json. It holds no date and no path."""
    fields = {
        "seed": seed,
        "command": command,
        "config": config,
        "versions": {"buffetlab": __version__, "python": platform.python_version(), **versions(libraries)},
        "source": digest(package_files()),
    }
    return json.dumps(fields, indent=1, ensure_ascii=False, default=str) + "\n"


def versions(libraries: Iterable[str]) -> dict[str, str]:
    return {name: version(name) for name in libraries}


def package_files() -> list[Path]:
    """The package's code and data, the same list in a checkout and in an installed wheel."""
    return [
        path
        for path in PACKAGE.rglob("*")
        if path.is_file()
        and not any(
            part in ("__pycache__", "bundled") or part[0] == "." for part in path.relative_to(PACKAGE).parts
        )
    ]
