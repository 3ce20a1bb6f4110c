"""What a set of results was made from: config, seeds, package versions and a hash of the source."""

import platform
from typing import Any

from buffetlab.sources import digest
from buffetlab.study import keys
from buffetlab.study.config import Study


def manifest(study: Study) -> dict[str, Any]:
    return {
        "seed": study.seed,
        "config": study.as_dict(),
        "versions": {"python": platform.python_version(), **keys.versions((*keys.LIBRARIES, "snakemake"))},
        "source": digest(keys.package_files()),
    }
