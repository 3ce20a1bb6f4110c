"""How often the verdict rule says each word on synthetic samples whose law is known.

python checks/error_rates.py --runs 2000
"""

from collections import Counter
from collections.abc import Callable

import click
import numpy as np
from scipy import special

from buffetlab.evidence.measures import Measure, exactly_uniform, proportion, standard_normal
from buffetlab.evidence.verdicts import ExactFamily, Ladder, decide
from buffetlab.study.config import load_study

REPLICATES = 10_000
RUNGS = (1e2, 1e4)
WORDS = ("supported", "slow", "undecided", "contradicted")
Draw = Callable[[np.random.Generator], Ladder]


def pace(n: float) -> float:
    return float(n**-0.25)


def normal(shifts: tuple[float, float], variance: float = 1.0) -> Draw:
    return lambda rng: [
        (n, standard_normal(rng.normal(shift, variance**0.5, REPLICATES)))
        for n, shift in zip(RUNGS, shifts, strict=True)
    ]


def interval(coverage: float) -> Draw:
    return lambda rng: [(n, [proportion(rng.random(REPLICATES) < coverage, "coverage", 0.95)]) for n in RUNGS]


def exact(shift: float) -> Draw:
    def measures(rng: np.random.Generator) -> list[Measure]:
        return exactly_uniform(special.ndtr(rng.normal(shift, 1, REPLICATES)))

    return lambda rng: [(n, measures(rng)) for n in RUNGS]


LAWS: dict[str, tuple[Draw, str]] = {
    "The limit itself": (normal((0, 0)), "contradicted"),
    "Off by 0.3 sd, closing at the pace": (normal((0.3 * 10**0.5, 0.3)), "contradicted"),
    "Off by 0.3 sd, closing as slowly as still counts": (normal((0.45, 0.3)), "contradicted"),
    "Off by 3 sd, KS saturated, closing at the pace": (normal((3 * 10**0.5, 3)), "contradicted"),
    "Stuck just inside tolerance (0.099 sd)": (normal((0.099, 0.099)), "contradicted"),
    "Stuck just outside tolerance (0.101 sd)": (normal((0.101, 0.101)), "supported"),
    "Stuck at 0.3 sd": (normal((0.3, 0.3)), "supported"),
    "Variance stuck 8.1% high": (normal((0, 0), 1.081), "supported"),
    "Variance stuck 17% high": (normal((0, 0), 1.17), "supported"),
    "Coverage 0.95": (interval(0.95), "contradicted"),
    "Coverage stuck at 0.9349": (interval(0.9349), "supported"),
    "An exact law": (exact(0), "contradicted"),
    "An exact law, off by 0.1 sd": (exact(0.1), "supported"),
}


@click.command()
@click.option("--runs", default=2000, help="Samples of each law.")
def main(runs: int) -> None:
    tolerances = load_study({}).tolerances
    print(f"| True law | {' | '.join(WORDS)} | The error would be |\n|---|{'--:|' * len(WORDS)}---|")
    for index, (name, (draw, wrong)) in enumerate(LAWS.items()):
        rng = np.random.default_rng(index)
        ladders = (draw(rng) for _ in range(runs))
        counts = Counter(decide(each, pace, tolerances, ExactFamily.of([each])).word for each in ladders)
        print(f"| {name} | {' | '.join(str(counts[word]) for word in WORDS)} | {wrong} |", flush=True)


if __name__ == "__main__":
    main()
