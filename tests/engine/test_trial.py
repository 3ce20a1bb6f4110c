"""A process must draw from `rng`, and no claim or process can harm the next one or the caller."""

import random
import threading
from contextlib import suppress

import numpy as np
import pytest
from scipy import stats

import buffetlab as bl

RUNGS = [10, 100]
MEAN = bl.has_moments("mean", lambda s: s["X"], 0)


def from_draws(draw):
    return lambda n, replicates, rng: {"X": draw(rng, (replicates, len(n)))}


def seeded_globally(rng, shape):
    np.random.seed(rng.integers(2**32))  # noqa: NPY002
    return np.random.normal(size=shape)  # noqa: NPY002


UNSOUND = {
    "a seed of its own": (lambda rng, shape: np.random.default_rng(3).normal(size=shape), "seeds itself"),
    "the same for a rare event": (
        lambda rng, shape: np.random.default_rng(3).random(shape) < 0.003,
        "seeds itself",
    ),
    "the same after using rng": (
        lambda rng, shape: 0 * rng.random() + np.random.default_rng(3).normal(size=shape),
        "seeds itself",
    ),
    "fresh entropy": (lambda rng, shape: np.random.default_rng().normal(size=shape), "ignores rng"),
    "the same for a rarer event": (
        lambda rng, shape: np.random.default_rng().random(shape) < 0.01,
        "ignores rng",
    ),
    "Python's generator": (lambda rng, shape: rng.normal(size=shape) + random.random(), "ignores rng"),
    "SciPy's default": (lambda rng, shape: stats.norm.rvs(size=shape), "global random state"),
    "the global state seeded from rng": (seeded_globally, "global random state"),
}


@pytest.mark.parametrize("case", UNSOUND)
def test_a_process_that_does_not_draw_from_rng_is_refused(case):
    draw, cause = UNSOUND[case]
    with pytest.raises(bl.InputError, match=cause):
        bl.verify(from_draws(draw), [MEAN], RUNGS, 100, rng=1)


SOUND = {
    "no randomness": lambda rng, shape: np.zeros(shape),
    "a rare event": lambda rng, shape: rng.random(shape) < 1 / 32,
    "a tiny spread": lambda rng, shape: 1 + 1e-12 * rng.random(shape),
    "a child of rng": lambda rng, shape: rng.spawn(1)[0].normal(size=shape),
    "a seed drawn from rng": lambda rng, shape: np.random.default_rng(rng.integers(2**63)).normal(size=shape),
}


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_process_is_never_refused(case):
    results = [bl.verify(from_draws(SOUND[case]), [MEAN], RUNGS, 40, rng=seed) for seed in range(10)]
    assert {result.verdicts.replicates[0] for result in results} == {40}


def walk(n, replicates, rng, steps, lock=None):
    return {"X": steps["sd"][0] * rng.normal(size=(replicates, len(n)))}


def careless_walk(n, replicates, rng, steps, lock=None):
    columns = walk(n, replicates, rng, steps)
    steps["sd"] *= 2
    n *= 2
    return columns


def careless(s):
    s.parameters["steps"]["sd"] *= 2
    s.tolerances.clear()
    for array in (s.n, s["X"], s.columns["X"]):
        with suppress(ValueError):
            array *= 2
    return s["X"]


def test_writing_harms_neither_the_next_claim_nor_the_caller():
    def evidence(process, *claims):
        exact = bl.has_moments("exact", lambda s: s["X"], lambda n, steps: (0, steps["sd"][0] ** 2))
        parameters = {"steps": steps, "lock": threading.Lock()}
        table = bl.verify(
            process, [*claims, exact], RUNGS, 2500, rng=1, parameters=parameters, name="walk"
        ).evidence
        return table[table.claim == "exact"].reset_index(drop=True)

    steps = {"sd": np.array([3.0])}
    writing = bl.Claim("writing", MEAN.parts, curves=lambda s: [{"first": careless(s)[0, 0]}])
    assert evidence(careless_walk, writing).equals(evidence(walk))
    assert steps["sd"].tolist() == [3.0]
