"""All that the rules need of Snakemake's `workflow` object beyond its documented interface.

pyproject.toml bounds Snakemake's version for the sake of this module, and tests/test_internals.py says
which part has moved.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Invocation:
    """How Snakemake was started, and what it is about to do."""

    workflow: Any

    def is_main(self) -> bool:
        """False in the Snakemake that a cluster starts for one job."""
        return self.workflow.is_main_process

    def is_local(self) -> bool:
        return self.workflow.local_exec

    def cores(self) -> int:
        """The documented `workflow.cores` raises on a cluster that was given only --jobs."""
        return self.workflow.resource_settings.cores or 1

    def config_files(self) -> list[Path]:
        """Those of --configfile."""
        return list(self.workflow.overwrite_configfiles)

    def settings(self) -> dict[str, Any]:
        """Those of --config, apart from what the files say."""
        return dict(self.workflow.config_settings.config)

    def pending_jobs(self) -> list[tuple[str, dict[str, str]]]:
        """The rule and the wildcards of each job that will run. They are known from `onstart` on."""
        return [(job.rule.name, dict(job.wildcards.items())) for job in self.workflow.dag.needrun_jobs()]

    def limit(self, resource: str, amount: int) -> None:
        """What --resources does, for an amount that a profile cannot know."""
        self.workflow.register_resource(resource, amount)
