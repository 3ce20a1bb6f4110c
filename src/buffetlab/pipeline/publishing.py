"""The jobs that write results/ and figures/. Imports are lazy: a job pays only for what it uses."""

from contextlib import chdir
from functools import partial
from importlib import import_module

from buffetlab.base.errors import InputError
from buffetlab.base.writing import write_text
from buffetlab.numerics.parallel import in_processes
from buffetlab.pipeline.plan import Plan
from buffetlab.study.folders import FITS, MANIFEST
from buffetlab.study.measuring import Measurements
from buffetlab.study.tables import Tables
lazy from buffetlab.inference.files import fit_file
lazy from buffetlab.report.contents import Contents
lazy from buffetlab.report.figures import draw_figures, write_figure_data
lazy from buffetlab.report.pages import update_readme, write_pages
lazy from buffetlab.study import judge as judging
lazy from buffetlab.study.config import Study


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
