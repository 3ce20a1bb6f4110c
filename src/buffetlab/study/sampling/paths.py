"""Scenarios that follow whole paths, with what each customer tastes."""

import numpy as np

from buffetlab.ibp.model import WeightedIBP
from buffetlab.ibp.weights import Discrete, ShiftedGamma, Uniform
from buffetlab.study.sampling.buffets import as_columns, build
from buffetlab.study.sampling.cases import Columns, Settings, over_cases

EARLY = {"K_first": ("K_mean", 1), "R_first": ("R_mean", 1), "L_ten": ("L", 10)}


def simulate(spec: Settings, first: int, count: int) -> Columns:
    def draw(settings: Settings, root: np.random.SeedSequence) -> Columns:
        options = {key: settings[key] for key in ("limit", "horizon", "details") if key in settings}
        rungs = sorted({*settings["n"], *(n for _, n in EARLY.values())})
        table = build(settings, root).simulate(rungs, count, rng=root, first=first, workers=1, **options)
        whole = as_columns(table)
        asked = [rungs.index(n) for n in settings["n"]]
        early = {name: whole[column][:, rungs.index(n)].copy() for name, (column, n) in EARLY.items()}
        return {name: values[:, asked] for name, values in whole.items()} | early

    return over_cases(spec, draw)


def warm_up() -> None:
    for weights in (1, Uniform(1, 2), Discrete((1, 2), (0.5, 0.5)), ShiftedGamma(1, 1, 1)):
        for n in (10, 10**4):
            WeightedIBP(1, 0, 1, weights).simulate(n, limit=True, rng=0)
    WeightedIBP(1, 0, 1).sample(10, rng=0)
