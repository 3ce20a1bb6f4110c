"""What a set of results was made from: config, seeds, package versions and a hash of the source."""

import platform
from typing import Any

from buffetlab.sources import digest
from buffetlab.study import keys
from buffetlab.study.config import Study


def manifest(study: Study) -> dict[str, Any]:
    return {
        "seed": study.seed,
        "config": settings(study),
        "versions": {"python": platform.python_version(), **keys.versions((*keys.LIBRARIES, "snakemake"))},
        "source": digest(keys.package_files()),
    }


def settings(study: Study) -> dict[str, Any]:
    """The config, less the keys that only say where and in what pieces the work is done."""
    return _without(study.as_dict(), {"outdir", "shard_size"})


def _without(value: Any, unwanted: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without(inner, unwanted) for key, inner in value.items() if key not in unwanted}
    return value
