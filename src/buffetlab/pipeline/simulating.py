"""The job that draws a shard. It imports the process, and no claim."""

from pathlib import Path

from buffetlab.base.errors import InputError
from buffetlab.pipeline.plan import Code, Plan, PlannedScenario
from buffetlab.study.names import resolve
from buffetlab.study.process import with_defaults
from buffetlab.study.sampling import Sampling
from buffetlab.study.shards import Shard


def simulate(plan: Plan, name: str, shard: str) -> None:
    planned = plan.scenarios[name]
    entry, process = planned.entry, resolve(planned.entry["simulate"])
    refuse_if_edited(planned, planned.sampling_code)
    cases = {case: with_defaults(process, given) for case, given in planned.cases.items()}
    Shard(Path(shard)).simulate(
        Sampling(process, tuple(entry["n"]), entry["seed"], cases, frozenset(planned.needs))
    )


def refuse_if_edited(planned: PlannedScenario, code: Code) -> None:
    """Or the new code's output would be filed under the old code's key."""
    if Code.of(*code.modules) != code:
        raise InputError(f"the code behind the scenario {planned.entry['name']} changed mid-run. Run again")
