"""`python -m buffetlab.study`: the jobs that the rules start, and the tools for a finished study."""

import json
import sys
from pathlib import Path

import click

from buffetlab.command_group import Commands
from buffetlab.errors import InputError
from buffetlab.files import write_text
from buffetlab.study import steps, timing
from buffetlab.study.folders import Folders

PATH = click.Path(path_type=Path)


@click.group(cls=Commands)
def main() -> None:
    """Tools for a finished study. To run one, use `snakemake` or `buffetlab verify`."""


@main.command("timing")
@click.argument("out", type=PATH, default=".")
def show_timing(out: Path) -> None:
    """Print where the CPU time of the study in OUT went, and each job's peak memory."""
    click.echo(timing.summary(Folders(out).work))


@main.command()
@click.argument("out", type=PATH, default=".")
@click.option("--config", default="default", show_default=True, help="A config file, or a study's name.")
@click.option("--cores", type=click.IntRange(1), default=8, show_default=True)
def reproduce(out: Path, config: str, cores: int) -> None:
    """Run a study from nothing and compare it with the results and figures in OUT."""
    from buffetlab.study.launch import config_file
    from buffetlab.study.reproduce import reproduce

    sys.exit(0 if reproduce(out, config_file(config), cores) else 1)


@main.command()
@click.argument("committed", type=PATH)
@click.argument("fresh", type=PATH)
def compare(committed: Path, fresh: Path) -> None:
    """Compare the results and figures in two out folders, as `reproduce` does."""
    from buffetlab.study.reproduce import matches

    sys.exit(0 if matches(committed, fresh) else 1)


@main.command(hidden=True)
@click.argument("module")
@click.argument("stamp", type=PATH)
def warm_up(module: str, stamp: Path) -> None:
    clock = timing.Clock()
    steps.warm_up(clock, module)
    clock.save(stamp, f"warm_up {module}")
    write_text(stamp, "")


@main.command(hidden=True)
@click.argument("scenario")
@click.argument("first", type=int)
@click.argument("count", type=int)
@click.argument("shard", type=PATH)
def simulate(scenario: str, first: int, count: int, shard: Path) -> None:
    """Reads the scenario's sampling order from standard input."""
    clock = timing.Clock()
    steps.simulate(clock, json.load(sys.stdin), shard, first, count)
    clock.save(shard, f"simulate {scenario} {shard.stem}")


@main.command(hidden=True)
@click.argument("name")
@click.argument("stamp", type=PATH)
def step(name: str, stamp: Path) -> None:
    """Reads the config from standard input. The stamp lists the verdicts that must fail the run."""
    from buffetlab.study.plan import Plan

    clock, plan = timing.Clock(), Plan(json.load(sys.stdin))
    failures = []
    match name.split("/"):
        case ["judge"]:
            failures = steps.judge(clock, plan)
        case ["fit", fit]:
            steps.fit(clock, plan, fit)
        case ["manifest"]:
            steps.write_manifest(plan)
        case ["draw"]:
            steps.draw(clock, plan)
        case ["report"]:
            steps.report(clock, plan)
        case _:
            raise click.BadParameter(name)
    clock.save(stamp, name)
    write_text(stamp, "\n".join(failures))


@main.command(hidden=True)
def redraw() -> None:
    """Reads the config from standard input."""
    from buffetlab.study.plan import Plan

    steps.redraw(Plan(json.load(sys.stdin)))


@main.command(hidden=True)
@click.argument("judged", type=PATH)
@click.argument("out", type=PATH)
def conclude(judged: Path, out: Path) -> None:
    written = f"Tables and the report are in {Folders(out).results}, figures in {Folders(out).figures}."
    if failures := judged.read_text("utf-8"):
        raise InputError(f"the study ran to its end, and these verdicts fail it:\n{failures}\n{written}")
    click.echo(f"The study passed. {written}")


if __name__ == "__main__":
    main()
