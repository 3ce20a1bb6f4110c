"""How often the verdict rule says each word on synthetic samples whose law is known.

python checks/error_rates.py --runs 300 --replicates 12000
python checks/error_rates.py --runs 50
"""

from collections import Counter
from typing import Any

import click
import numpy as np
from scipy import stats

import buffetlab as bl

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
FALLING = bl.converges_in_law("x", lambda s: s["X"] + 0.06 * (s.n / 100) ** -0.125, stats.norm())
LOGISTIC = bl.converges_in_law("x", lambda s: s["X"], stats.logistic(0, 3**0.5 / np.pi))
# X + a (X² − 1) has a skewness of about 6a, here that of Tracy and Widom's law.
SKEWED = bl.converges_in_law("x", lambda s: s["X"] + 0.037 * (s["X"] ** 2 - 1), stats.norm())
TO_ZERO = bl.converges_to("x", lambda s: s["X"] / s.n**0.5, 0)
NOT_TO_ZERO = bl.converges_to("x", lambda s: 0.001 + s["X"] / s.n**0.5, 0)
RARE = bl.has_moments("x", lambda s: s["X"] > stats.norm.isf(0.001), 0.0006, at_most=True)
LOGNORMAL = bl.has_moments("x", lambda s: np.exp(s["X"]), (np.e**0.5, np.e**2 - np.e))
THINNING = bl.converges_to(
    "x",
    lambda s: np.sign(s["X"]) * np.log(s.n) ** 0.5 * (abs(s["X"]) > stats.norm.isf(0.5 / np.log(s.n))),
    0,
    moments=(0, 1),
)
LAWS = {
    "The limit itself": (in_law(0), "contradicted"),
    "The same, with its exact moments": (in_law(0, exactly=True), "contradicted"),
    "Off by 1.9 sd and hardly falling, with moments": (SLOW, "contradicted"),
    "Off by 0.06 sd and then by 0.034": (FALLING, "contradicted"),
    "Normal, called logistic": (LOGISTIC, "supported"),
    "Skewness 0.22, called normal": (SKEWED, "supported"),
    "Stuck at 0.05 sd": (in_law(0.05), "supported"),
    "Scale stuck 3% high": (in_law(0, 1.03**2), "supported"),
    "Stuck just outside tolerance (0.101 sd)": (in_law(0.101), "supported"),
    "Stuck at 0.3 sd": (in_law(0.3), "supported"),
    "Variance stuck 1% high, with moments": (in_law(0, 1.01, exactly=True), "supported"),
    "An error that tends to 0": (TO_ZERO, "contradicted"),
    "One stuck at a tenth of its last sd": (NOT_TO_ZERO, "supported"),
    "Coverage 0.95": (interval(0.95), "contradicted"),
    "Coverage stuck at 0.94": (interval(0.94), "supported"),
    "Coverage stuck at 0.9349": (interval(0.9349), "supported"),
    "An exact law": (bl.has_law("x", lambda s: s["X"], stats.norm()), "contradicted"),
    "An exact law, off by 0.1 sd": (bl.has_law("x", lambda s: s["X"], stats.norm(0.1)), "supported"),
    "A chance of 0.001, called at most 0.0006": (RARE, "supported"),
    "The exact moments of a lognormal variable": (LOGNORMAL, "contradicted"),
    "Variance stuck 8.1% high": (in_law(0, 1.081), "supported"),
    "A variance carried by one path in log n": (THINNING, "contradicted"),
}


@click.command()
@click.option("--runs", default=1000, help="Samples of each law.")
@click.option("--replicates", type=int, help="A fixed number, in place of auto.")
def main(runs: int, replicates: int | None) -> None:
    print(f"| True law | {' | '.join(WORDS)} | The error would be |\n|---|{'--:|' * len(WORDS)}---|")
    for index, (name, (claim, wrong)) in enumerate(LAWS.items()):
        seeds = range(index * runs, (index + 1) * runs)
        counts = Counter(
            bl.verify(normals, claim, RUNGS, replicates or "auto", rng=seed).verdicts.verdict[0]
            for seed in seeds
        )
        print(f"| {name} | {' | '.join(str(counts[word]) for word in WORDS)} | {wrong} |", flush=True)


if __name__ == "__main__":
    main()
