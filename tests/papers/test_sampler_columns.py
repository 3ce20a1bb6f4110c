"""Every column that a sampler returns is held to an exact moment."""

import pytest

import buffetlab as bl
from buffetlab.papers.weighted_ibp.claims.checks import SAMPLER_MOMENTS
from buffetlab.papers.weighted_ibp.processes import dishes, paths

PARAMETERS = {"alpha": 2, "beta": 0.25, "c": 1, "weights": {"equally-likely": [1, 3]}, "horizon": 2}
MODEL = bl.WeightedIBP(2, 0.25, 1, bl.Discrete([1, 3], [0.5, 0.5]))
COLUMNS = [
    *((paths, name) for name in MODEL.simulate(2, 1, limit=True, details=True, rng=0).columns[2:]),
    *((dishes, name) for name in MODEL.count_dishes(2, 1, tally=[1, 2], subset=0.3, rng=0).columns[2:]),
]


def verdict(sampler, spoilt):
    def process(n, replicates, rng, shared, **parameters):
        needs = frozenset({"Z", "details", "bursts", "subset"})
        columns = sampler(n, replicates, rng, needs=needs, shared=shared, **parameters)
        return {name: values * (1.15 if name == spoilt else 1) for name, values in columns.items()}

    claim = bl.Claim("moments", SAMPLER_MOMENTS.parts)
    return bl.verify(process, [claim], [3, 30], 12_000, parameters=PARAMETERS, rng=1).verdicts.verdict[0]


@pytest.mark.parametrize("sampler", [paths, dishes])
def test_sound_columns_are_supported(sampler):
    assert verdict(sampler, None) == "supported"


@pytest.mark.parametrize(("sampler", "column"), COLUMNS)
def test_a_column_that_is_15_percent_high_is_caught(sampler, column):
    assert verdict(sampler, column) == "contradicted"
