"""Scenarios that count the clusters among draws from a Poisson-Kingman prior."""

import numpy as np

from buffetlab.kingman.prior import PoissonKingman
from buffetlab.study.sampling.cases import Columns, Settings, in_blocks, over_cases
from buffetlab.study.sampling.priors import build

BLOCK = 500


def simulate(spec: Settings, first: int, count: int) -> Columns:
    def draw(settings: Settings, root: np.random.SeedSequence) -> Columns:
        prior = build(settings, root)

        def block(seed: np.random.SeedSequence) -> Columns:
            drawn = prior.cluster_counts(settings["n"], BLOCK, seed, workers=1)
            return {"clusters": drawn.counts, "T": drawn.total_mass}

        return in_blocks(block, root, BLOCK, first, count)

    return over_cases(spec, draw)


def warm_up() -> None:
    PoissonKingman.stable().cluster_counts([10], 1, 0)
