"""Scenarios that count dishes and nothing else, and so reach the largest n."""

import numpy as np

from buffetlab.ibp.model import WeightedIBP
from buffetlab.ibp.weights import Discrete, Uniform
from buffetlab.study.sampling.buffets import as_columns, build
from buffetlab.study.sampling.cases import Columns, Settings, over_cases


def simulate(spec: Settings, first: int, count: int) -> Columns:
    def draw(settings: Settings, root: np.random.SeedSequence) -> Columns:
        options = {key: settings[key] for key in ("tally", "subset") if key in settings}
        table = build(settings, root).count_dishes(
            settings["n"], count, rng=root, first=first, workers=1, **options
        )
        return as_columns(table)

    return over_cases(spec, draw)


def warm_up() -> None:
    for weights in (1, Uniform(1, 2), Discrete((1, 2), (0.5, 0.5))):
        for tally in ((), (1,)):
            WeightedIBP(1, 0, 1, weights).count_dishes([10, 10**4], tally=tally, rng=0)
