"""What each rule does. Imports are late: a job pays only for the libraries that it uses."""

import json
from contextlib import chdir
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from buffetlab.errors import InputError
from buffetlab.files import write_text
from buffetlab.study.folders import FITS, MANIFEST, REPORT
from buffetlab.study.keys import sampler_key
from buffetlab.study.shards import Samples, Shard
from buffetlab.study.timing import Clock

if TYPE_CHECKING:
    from buffetlab.study.plan import Plan
    from buffetlab.study.scenario import Scenario


def warm_up(clock: Clock, module: str) -> None:
    sampler = import_module(module)
    with clock.phase("compiling"):
        sampler.warm_up()


def simulate(clock: Clock, order: dict[str, Any], path: Path, first: int, count: int) -> None:
    import_module(order["module"])
    if sampler_key(order["module"]) != order["code"]:
        raise InputError(f"the code behind {order['module']} changed mid-run. Run again")
    with clock.phase("sampling"):
        Shard(path, order["module"], order["spec"], first, count).simulate()


def judge(clock: Clock, plan: "Plan") -> list[str]:
    """Write the tables. Returns the verdicts that must fail the run."""
    from buffetlab.study.exhibits import extract
    from buffetlab.study.judge import failures, judge

    @cache
    def samples(name: str) -> Samples:
        return Samples(plan.shards[name])

    def load(scenario: "Scenario") -> Samples:
        return samples(scenario.name)

    with plan.judge.publishing() as draft, clock.phase("statistics"):
        judge(plan.study, load, draft.results)
        extract(plan.study, load, draft.results)
        return failures(draft.results)


def fit(clock: Clock, plan: "Plan", name: str) -> None:
    from buffetlab.inference.files import fit_file

    options = dict(plan.study.fits[name])
    with plan.fits[name].publishing() as draft:
        # The path is passed as the config spells it, so no folder of this machine gets into the results.
        with chdir(plan.fit_folder(name)), clock.phase("statistics"):
            fitted = fit_file(options.pop("file"), **options)
        with clock.phase("drawing"):
            fitted.save(draft.out / FITS / name)


def write_manifest(plan: "Plan") -> None:
    from buffetlab.study.manifest import manifest

    with plan.manifest.publishing() as draft:
        write_text(
            draft.out / MANIFEST, json.dumps(manifest(plan.study), indent=1, ensure_ascii=False) + "\n"
        )


def draw(clock: Clock, plan: "Plan") -> None:
    from buffetlab.study.figures import draw_all

    with plan.draw.publishing() as draft, clock.phase("drawing"):
        draw_all(plan.folders.results, draft.figures)


def report(clock: Clock, plan: "Plan") -> None:
    from buffetlab.study.readme import update_readme
    from buffetlab.study.report import write_report

    folders = plan.folders
    with plan.report.publishing() as draft, clock.phase("drawing"):
        write_report(folders.results, folders.figures, draft.out / REPORT)
    if folders.is_checkout:
        update_readme(folders.results, folders.out / "README.md")


def redraw(plan: "Plan") -> None:
    """Figures and report from the tables as they stand."""
    if not (plan.folders.results / "verdicts.csv").is_file():
        raise InputError(f"there are no tables in {plan.folders.results} to draw from; run the study first")
    draw(Clock(), plan)
    report(Clock(), plan)
