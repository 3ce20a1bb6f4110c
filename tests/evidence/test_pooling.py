import numpy as np
import pytest

from buffetlab.evidence.measures import average, proportion, same_law, standard_normal
from buffetlab.evidence.pooling import pooled


def ladder(values):
    shares = 1 / (1 + np.exp(5 * values))
    measures = [
        *standard_normal(values[0]),
        proportion(values[0] > 1, "share", 0.15),
        average(values[0], "ceiling", "", 1.0, at_most=True),
        same_law(shares[0], shares[1], "two samples"),
    ]
    return [(1.0, [measure for measure in measures if measure.kind != "note"])]


def test_pooled_blocks_against_the_whole_sample():
    values = np.random.default_rng(0).normal([[0.1], [0]], 1.1, (2, 60_000))
    blocks = np.split(values, [10_000, 40_000], axis=1)
    for joined, whole in zip(pooled(map(ladder, blocks))[0][1], ladder(values)[0][1], strict=True):
        assert (joined.name, joined.replicates) == (whole.name, whole.replicates)
        assert joined.distance == pytest.approx(whole.distance, abs=3e-4)
        assert joined.error == pytest.approx(whole.error, rel=1e-3)
        assert whole.upper - 3e-4 <= joined.upper <= whole.upper + 0.002
