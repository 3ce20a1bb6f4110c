"""How often the verdict rule says each word on synthetic samples whose law is known.

python checks/error_rates.py --runs 1000
"""

from collections import Counter
from typing import Any

import click
import numpy as np
from scipy import stats

import buffetlab as bl

REPLICATES = 12_000
RUNGS = (100, 10_000)
WORDS = ("supported", "undecided", "unreached", "contradicted")


def normals(n: Any, replicates: int, rng: np.random.Generator) -> dict[str, Any]:
    return {"X": rng.normal(size=(replicates, len(n)))}


def in_law(shift: float, variance: float = 1.0, exactly: bool = False) -> bl.Claim:
    moments = (shift, variance) if exactly else None
    return bl.converges_in_law("x", lambda s: shift + variance**0.5 * s["X"], stats.norm(), moments=moments)


def interval(coverage: float) -> bl.Claim:
    width = stats.norm.ppf((1 + coverage) / 2)
    return bl.covers("x", lambda s: (s["X"] - width, s["X"] + width), 0)


SLOW = bl.converges_in_law(
    "x", lambda s: s["X"] + 3 * s.n**-0.05, stats.norm(), moments=lambda n: (3 * n**-0.05, 1)
)
LOGNORMAL = bl.has_moments("x", lambda s: np.exp(s["X"]), (np.e**0.5, np.e**2 - np.e))
LAWS = {
    "The limit itself": (in_law(0), "contradicted"),
    "The same, with its exact moments": (in_law(0, exactly=True), "contradicted"),
    "Off by 1.9 sd and hardly falling, with moments": (SLOW, "contradicted"),
    "Stuck just outside tolerance (0.101 sd)": (in_law(0.101), "supported"),
    "Stuck at 0.3 sd": (in_law(0.3), "supported"),
    "Variance stuck 8.1% high": (in_law(0, 1.081), "supported"),
    "Variance stuck 1% high, with moments": (in_law(0, 1.01, exactly=True), "supported"),
    "Coverage 0.95": (interval(0.95), "contradicted"),
    "Coverage stuck at 0.9349": (interval(0.9349), "supported"),
    "An exact law": (bl.has_law("x", lambda s: s["X"], stats.norm()), "contradicted"),
    "An exact law, off by 0.1 sd": (bl.has_law("x", lambda s: s["X"], stats.norm(0.1)), "supported"),
    "The exact moments of a lognormal variable": (LOGNORMAL, "contradicted"),
}


@click.command()
@click.option("--runs", default=1000, help="Samples of each law.")
def main(runs: int) -> None:
    print(f"| True law | {' | '.join(WORDS)} | The error would be |\n|---|{'--:|' * len(WORDS)}---|")
    for index, (name, (claim, wrong)) in enumerate(LAWS.items()):
        seeds = range(index * runs, (index + 1) * runs)
        counts = Counter(
            bl.verify(normals, claim, RUNGS, REPLICATES, rng=seed).verdicts.verdict[0] for seed in seeds
        )
        print(f"| {name} | {' | '.join(str(counts[word]) for word in WORDS)} | {wrong} |", flush=True)


if __name__ == "__main__":
    main()
