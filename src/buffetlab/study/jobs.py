"""`python -m buffetlab.study.jobs PLAN JOB [ARGUMENT ...]`: what the rules start.

Imports are lazy, so a job pays only for what it uses.
"""

import gc
import sys
from contextlib import chdir
from functools import partial
from importlib import import_module
from pathlib import Path

from buffetlab.base.errors import InputError
from buffetlab.base.writing import write_text
from buffetlab.engine import measuring
from buffetlab.engine.judging import Tables
from buffetlab.engine.measuring import Measurements
from buffetlab.numerics.parallel import in_processes
from buffetlab.report.folder import FITS, MANIFEST
from buffetlab.study.config import Study, build
from buffetlab.study.plan import Plan
from buffetlab.study.shards import Shard, load, refuse_if_edited
lazy from buffetlab.engine import judging
lazy from buffetlab.inference.files import fit_file
lazy from buffetlab.report.contents import Contents, draw_figures, write_figure_data
lazy from buffetlab.report.pages import update_readme, write_pages

# The job that measures one scenario's claims on its shards.


def measure(plan: Plan, name: str) -> None:
    planned = plan.scenarios[name]
    scenario, shards = build(planned.entry), list(map(Shard, planned.shards))
    refuse_if_edited(planned, planned.measuring_code)
    for shard in shards:
        shard.mend(scenario.sampling)
    write_text(planned.measurements, measuring.measure(scenario, partial(load, shards)).to_json())


# The jobs that write results/ and figures/. Imports are lazy: a job pays only for what it uses.


def judge(plan: Plan) -> None:
    judging.judge(_measurements(plan)).write(plan.folders.results)


def fit(plan: Plan, name: str) -> None:
    options, folder = dict(plan.study["fits"][name]), (plan.folders.out / FITS / name).absolute()
    # The path is passed as the config spells it, so no folder of this machine gets into the results.
    with chdir(plan.fit_folders[name]):
        fit_file(options.pop("file"), **options).save(folder, force=plan.force)


def figure_data(plan: Plan) -> None:
    tables = Tables.read(plan.folders.results)
    write_figure_data(_contents(plan), tables, _measurements(plan), plan.folders.out)


def draw(plan: Plan, threads: str) -> None:
    # Once, and not in each fork.
    import_module("matplotlib.figure")
    contents = _contents(plan)
    in_processes(
        partial(draw_figures, contents, plan.folders.out),
        [[name] for name in contents.names],
        int(threads),
        "fork",
    )


def write_report(plan: Plan) -> None:
    write_text(plan.folders.out / MANIFEST, plan.manifest)
    _write_pages(plan)


def redraw(plan: Plan, threads: str) -> None:
    """Figures and report from results/ as it stands."""
    if not (plan.folders.out / MANIFEST).is_file():
        raise InputError(f"there are no tables in {plan.folders.results} to draw from; run the study first")
    draw(plan, threads)
    _write_pages(plan)


def _write_pages(plan: Plan) -> None:
    contents, out = _contents(plan), plan.folders.out
    write_pages(contents, out)
    if plan.folders.is_checkout:
        update_readme(contents, out, out / "README.md")


def _contents(plan: Plan) -> Contents:
    return Contents.of(Study(**plan.study))


def _measurements(plan: Plan) -> list[Measurements]:
    found = []
    for path in (planned.measurements for planned in plan.scenarios.values()):
        try:
            found.append(Measurements.from_json(path.read_text(encoding="utf-8")))
        except ValueError, LookupError, TypeError:
            path.unlink()
            raise InputError(f"{path} was damaged and has been removed. Run again") from None
    return found


# `python -m buffetlab.pipeline PLAN JOB [ARGUMENT ...]`: what the rules start.

MODULES = {"simulate": "simulating", "measure": "measuring"}

if __name__ == "__main__":
    path, job, *arguments = sys.argv[1:]
    # Imports make a million objects and no garbage, and collecting among them is a fifth of a short job.
    gc.set_threshold(100_000)
    try:
        plan = Plan.load(Path(path))
        sys.path[:0] = plan.module_folders
        getattr(import_module(f"buffetlab.pipeline.{MODULES.get(job, 'publishing')}"), job)(plan, *arguments)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    gc.freeze()
