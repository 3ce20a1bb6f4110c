"""`python -m buffetlab.study.jobs PLAN JOB [ARGUMENT ...]`: what the rules start.

Each job is one step of what `verify` and `Result.save` do in memory, with files between the steps. Imports
are lazy, so a job pays only for what it uses.
"""

import gc
import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, chdir, nullcontext
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from buffetlab.base.errors import InputError
from buffetlab.base.writing import write_text
from buffetlab.report.folder import FIGURES, FITS, MANIFEST, read_tables, saved_manifest, write_tables
from buffetlab.study import reads
from buffetlab.study.lookup import scenario_of
from buffetlab.study.plan import Plan
from buffetlab.study.shards import load, specimen
lazy from buffetlab.engine import judging, measuring
lazy from buffetlab.inference.files import fit_file
lazy from buffetlab.numerics.parallel import in_processes
lazy from buffetlab.report.contents import draw_figures, write_figure_data
lazy from buffetlab.report.pages import update_readme, write_pages


def simulate(plan: Plan, name: str, first: str, count: str) -> None:
    work = plan.scenarios[name]
    shard = replace(work.shards[0], first=int(first), count=int(count))
    with _watched(plan, shard.path):
        scenario = scenario_of(plan.study.entries[name], work.needs)
        work.sampling_code.refuse_if_edited(name)
        shard.simulate(scenario)


def measure(plan: Plan, name: str) -> None:
    work, shards = plan.scenarios[name], plan.scenarios[name].shards
    # The measurements must go stale with their shards, even once those are deleted.
    with _watched(plan, work.measurements, shards[0].folder.glob(f"*{reads.SUFFIX}")):
        scenario = scenario_of(plan.study.entries[name])
        work.measuring_code.refuse_if_edited(name)
        for shard in shards:
            shard.mend(scenario)
        found = measuring.measure(scenario, partial(load, scenario, shards), partial(specimen, shards))
    write_text(work.measurements, found.to_json())


def judge(plan: Plan) -> None:
    write_tables(judging.judge(_measurements(plan)), plan.folders.out)


def fit(plan: Plan, name: str) -> None:
    options, folder = dict(plan.study.fits[name]), plan.folders.out / FITS / name
    # The path is passed as the config spells it, so no folder of this machine gets into the results.
    with chdir(plan.fit_folders[name]):
        fit_file(options.pop("file"), **options).save(folder, force=plan.force)


def figure_data(plan: Plan) -> None:
    out = plan.folders.out
    write_figure_data(plan.study.contents(), read_tables(out), _measurements(plan), out)


def draw(plan: Plan, threads: str) -> None:
    # Once, and not in each fork.
    import_module("matplotlib.figure")
    contents = plan.study.contents()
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
    saved_manifest(plan.folders.out)
    draw(plan, threads)
    _write_pages(plan)


def _write_pages(plan: Plan) -> None:
    contents, out = plan.study.contents(), plan.folders.out
    write_pages(contents, out)
    if plan.folders.is_checkout:
        update_readme(contents, out, out / "README.md")


def _watched(plan: Plan, output: Path, inherited: Iterable[Path] = ()) -> AbstractContextManager[None]:
    if not (modules := plan.study.users_modules):
        return nullcontext()
    ours = plan.folders.work, plan.folders.results, plan.folders.out / FIGURES
    return reads.logged(output.with_suffix(reads.SUFFIX), modules, ours, inherited)


def _measurements(plan: Plan) -> list[measuring.Measurements]:
    found = []
    for path in (work.measurements for work in plan.scenarios.values()):
        try:
            found.append(measuring.Measurements.from_json(path.read_text(encoding="utf-8")))
        except ValueError, LookupError, TypeError:
            path.unlink()
            raise InputError(f"{path} was damaged and has been removed. Run again") from None
    return found


if __name__ == "__main__":
    path, job, *arguments = sys.argv[1:]
    # Imports make a million objects and no garbage, and collecting among them is a fifth of a short job.
    gc.set_threshold(100_000)
    try:
        plan = Plan.load(Path(path)).anchored()
        sys.path[:0] = plan.module_folders
        os.chdir(plan.home)
        watching = _watched(plan, plan.steps[job].benchmark) if job in plan.steps else nullcontext()
        with watching, plan.outputs().recording(plan.names):
            globals()[job](plan, *arguments)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    gc.freeze()
