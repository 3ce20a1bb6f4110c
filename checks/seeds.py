"""The default study's conclusion under other seeds: the pipeline's numbers, without its files and figures.

python checks/seeds.py 2 3 4 5 6
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import click

from buffetlab.engine.judging import conclude, judge
from buffetlab.engine.measuring import Measurements, simulated_and_measured
from buffetlab.study.config import load_study
from buffetlab.study.lookup import Entry, scenario_of


def measured(entry: Entry) -> Measurements:
    return simulated_and_measured(scenario_of(entry))


@click.command(help=__doc__)
@click.argument("seeds", nargs=-1, required=True, type=click.IntRange(0))
def main(seeds: tuple[int, ...]) -> None:
    failed = False
    with ProcessPoolExecutor() as pool:
        runs = {seed: pool.map(measured, load_study({"seed": seed}).entries.values()) for seed in seeds}
        for seed, run in runs.items():
            line, failures = conclude(judge(list(run)).verdicts, strict=True)
            click.echo("\n    ".join([f"Seed {seed}. {line}", *failures]))
            failed |= bool(failures)
    sys.exit(failed)


if __name__ == "__main__":
    main()
