import json
import os
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

# A checkout runs its own code, whichever copy of the package the environment has installed.
SOURCES = Path(workflow.basedir, "src")
if SOURCES.is_dir():
    sys.path.insert(0, str(SOURCES))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(SOURCES), os.environ.get("PYTHONPATH")]))

from buffetlab.errors import InputError
from buffetlab.study.lock import claim
from buffetlab.study.plan import Plan
from buffetlab.study.timing import Clock


@contextmanager
def plain_errors():
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def claim_folder():
    global held_lock
    with plain_errors():
        held_lock = claim(plan.folders)


def tidy_up():
    # A study that its verdicts fail is complete too; one that was cut short has superseded nothing.
    if plan.report.stamp.exists():
        plan.prune()
        Clock().save(WORK / "snakemake", "snakemake")


def config_json(wildcards):
    return json.dumps(config)


with plain_errors():
    plan = Plan(config)
    if workflow.is_main_process:
        for ledger in plan.ledgers:
            ledger.revoke_if_stale()

WORK = plan.folders.work
STUDY = f"{shlex.quote(sys.executable)} -P -m buffetlab.study"


wildcard_constraints:
    key="[0-9a-f]+",
    first=r"\d+",
    replicates=r"\d+",
