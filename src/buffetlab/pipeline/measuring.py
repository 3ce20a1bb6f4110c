"""The job that measures one scenario's claims on its shards."""

from functools import partial

from buffetlab.base.writing import write_text
from buffetlab.pipeline.plan import Plan
from buffetlab.pipeline.simulating import refuse_if_edited
from buffetlab.study import measuring
from buffetlab.study.config import build
from buffetlab.study.shards import Shard, load


def measure(plan: Plan, name: str) -> None:
    planned = plan.scenarios[name]
    scenario, shards = build(planned.entry), list(map(Shard, planned.shards))
    refuse_if_edited(planned, planned.measuring_code)
    for shard in shards:
        shard.mend(scenario.sampling)
    write_text(planned.measurements, measuring.measure(scenario, partial(load, shards)).to_json())
