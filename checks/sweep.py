"""True statements on legal scenarios picked blind: how often is one contradicted?

    python checks/sweep.py --scenarios 300

Each scenario is a run of its own, so its exact tests may raise a false alarm once in a hundred.
"""

from collections import Counter
from typing import Any

import click
import numpy as np

from buffetlab.engine.judging import judge
from buffetlab.engine.measuring import simulated_and_measured
from buffetlab.study.config import load_study

BETAS = (-2, -0.5, -0.01, 0, 0.001, 0.02, 0.1, 0.25, 0.4, 0.45, 0.49, 0.499, 0.5, 0.51, 0.75, 0.95)
WORDS = ("supported", "undecided", "unreached", "contradicted")
MEANS = ["mean-lln", "mean-clt", "prediction-clt", "predictor-clt", "interval-coverage", "mean-clt-stable"]
CORRECTED = ["mean-clt-corrected", "prediction-clt-corrected", "interval-corrected"]
GROWTH = ["dishes-lln", "dishes-clt", "beta-hat", "beta-hat-consistent"]
FIRST = ["cid", "exchangeable", "moments", "submartingale"]


def pick(rng: np.random.Generator, *choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


def weights(rng: np.random.Generator, beta: float) -> Any:
    low = max(beta, 0) + pick(rng, 0.01, 0.1, 0.5, 2)
    two_point = {"equally-likely": [low, low * pick(rng, 1.5, 5, 20)]}
    drifting = {"drifting": {"base": two_point, "amplitude": pick(rng, 0.5, 3), "decay": pick(rng, 0.6, 1.5)}}
    return pick(rng, 1, low, low, {"uniform": [low, low + 2]}, two_point, {"gamma": [low, 1, 2]}, drifting)


def scenario(rng: np.random.Generator) -> dict[str, Any]:
    kind = pick(rng, "dishes", "dishes", "paths", "paths", "paths", "first", "sticks", "partitions")
    entry: dict[str, Any] = {"simulate": kind, "replicates": pick(rng, 200, 2000, 5000)}
    if kind in ("sticks", "partitions"):
        entry["prior"] = {"pitman-yor": pick(rng, -0.499, -0.45, -0.3, 0, 5, 200)}
        if kind == "sticks":
            return entry | {"n": [1, 2, 20], "claims": ["stick-law", "stick-pitman-yor"]}
        return entry | {"n": [pick(rng, 2, 10), 100, 1000], "claims": ["partition-law"]}
    beta, first = pick(rng, *BETAS), pick(rng, 2, 5, 10)
    entry |= {"alpha": pick(rng, 0.1, 0.5, 2, 10), "beta": beta, "weights": weights(rng, beta)}
    entry["c"] = pick(rng, 0.01, 0.2, 1, 10, 200) - beta
    if kind == "first":
        return entry | {"simulate": "paths", "n": [1, 2, 3, 4], "claims": FIRST}
    if kind == "dishes":
        n = [first, 10 * first, pick(rng, 100, 1000) * first]
        return entry | {"n": n, "claims": ["finite-menu", *(GROWTH if beta >= 0 else [])]}
    others = ["positive-variance", "dishes-clt"] if beta >= 0 else ["empty-buffet", "interval-repaired"]
    n = [first, 10 * first, 30 * first]
    return entry | {"n": n, "horizon": pick(rng, 2, 5), "claims": MEANS + CORRECTED + others}


@click.command()
@click.option("--scenarios", default=300, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(scenarios: int, seed: int) -> None:
    words: Counter[str] = Counter()
    alarms = 0
    for index in range(scenarios):
        entry = scenario(np.random.default_rng([seed, index]))
        (chosen,) = load_study({"seed": seed, "scenarios": {f"s{index}": entry}}).scenarios()
        verdicts = judge([simulated_and_measured(chosen)]).verdicts
        true = verdicts[(verdicts.role == "statement") & verdicts.outside.isna() & verdicts.erratum.isna()]
        words.update(true.verdict)
        wrong = true[true.verdict == "contradicted"]
        alarms += not wrong.empty
        for row in wrong.itertuples():
            click.echo(f"{index} {row.claim}: {row.reason}\n    {entry}")
    click.echo(", ".join(f"{words[word]} {word}" for word in WORDS))
    click.echo(f"{alarms} of {scenarios} scenarios contradicted a true statement.")


if __name__ == "__main__":
    main()
