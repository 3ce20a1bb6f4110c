import os
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

# A checkout runs its own code, whichever copy of the package the environment has installed.
SOURCES = Path(workflow.basedir, "src")
if SOURCES.is_dir():
    sys.path.insert(0, str(SOURCES))
    os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, [str(SOURCES), os.getenv("PYTHONPATH")])))

from buffetlab.base.errors import InputError
from buffetlab.numerics.parallel import thread_count
from buffetlab.study.plan import PLAN_VARIABLE, Plan, make_plan
from buffetlab.study.snakemake_internals import Invocation

lazy from buffetlab.study.run import Run

invocation = Invocation(workflow)


@contextmanager
def plain_errors():
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def start():
    jobs = invocation.pending_jobs()
    scenarios = {wildcards.get("scenario") for _, wildcards in jobs}
    with plain_errors():
        run.start({name for name, _ in jobs}, scenarios, invocation.cores())


def command(arguments):
    words = shlex.join([sys.executable, "-P", "-m", "buffetlab.study.jobs", str(plan.path)])
    return f"{words.replace('{', '{{').replace('}', '}}')} {arguments} 2>&1 | tee -- {{log:q}}"


def local_cpus(wildcards):
    """More jobs at once than this machine has CPUs would cost a fifth more time. A cluster has its own."""
    return int(invocation.is_local())


def measuring_memory(wildcards, input):
    """A job holds one case's columns, and the statistics made of them, at its last look."""
    entry = plan.study.entries[wildcards.scenario]
    growth = entry["most_replicates"] / entry["replicates"]
    return 1000 + round(4 * growth * input.size_mb / plan.scenarios[wildcards.scenario].cases)


def published(files, category):
    """`update` keeps the old files until the job has succeeded."""
    return [update(report(str(file), category=category)) for file in files]


if invocation.is_main():
    # A dry run leaves not even a __pycache__ beside a user's module.
    sys.dont_write_bytecode = True

    with plain_errors():
        plan = make_plan(config, invocation.config_files(), invocation.settings())
        run = Run(plan)
    os.environ.update({PLAN_VARIABLE: str(plan.path.absolute())})
else:
    plan = Plan.load(Path(os.getenv(PLAN_VARIABLE)))

invocation.limit("local_cpus", thread_count(None))
WORK = plan.folders.work
ENVIRONMENT = str(Path(workflow.basedir, "workflow/envs/environment.yml"))
MEASUREMENTS = [scenario.measurements for scenario in plan.scenarios.values()]
JUDGE, DATA, DRAW, REPORT = map(plan.steps.get, ("judge", "figure_data", "draw", "write_report"))
FITS = {name: plan.steps[f"fit_{name}"] for name in plan.fit_inputs}


envvars:
    PLAN_VARIABLE,


wildcard_constraints:
    scenario="[^/]+",
    key="[0-9a-f-]+",
    first=r"\d+",
    size=r"\d+",
