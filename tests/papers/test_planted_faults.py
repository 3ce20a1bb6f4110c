"""Each fault is written into a copy of the source. It must be caught, and no theorem blamed for it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from buffetlab.base.fingerprints import HOME

HERE = Path(__file__).parent
FAULTS = {
    "weights left out of the inclusion probability": (
        (
            "models/ibp/paths.py",
            "r, r_sq = accumulate(model.c + sums[blocks.R_SUM], chunk, size)",
            "r, r_sq = accumulate(model.c + sums[blocks.R_SUM], chunk, size); chunk.weights[:size].fill(1.0)",
        ),
        "first-customers",
        {"sampler-moments"},
    ),
    "beta dropped from it": (
        ("models/ibp/rates.py", "return u * total + beta", "return u * total"),
        "first-customers",
        {"sampler-moments"},
    ),
    "dishes taken together": (
        (
            "models/ibp/tastings.py",
            "lanes.state[i] = draws.word(rng)",
            "lanes.state[i] = lanes.state[i - 1] if i % LANES else draws.word(rng)",
        ),
        "first-customers",
        {"sampler-moments"},
    ),
    "the rate from n in place of the weight sum": (
        (
            "models/ibp/births.py",
            "base_sum += draw_base_sum(rng, source, replicate, served, step, scratch)",
            "base_sum += step",
        ),
        "growth-weighted",
        {"sampler-moments"},
    ),
    "the rate 3% high": (
        ("models/ibp/rates.py", "return model.alpha * math.exp(", "return 1.03 * model.alpha * math.exp("),
        "growth",
        {"sampler-moments", "dishes-exact"},
    ),
    "the rate one customer late": (
        (
            "models/ibp/rates.py",
            "lambda j: new_dish_rates(model, model.c + r * j)",
            "lambda j: new_dish_rates(model, model.c + r * (j + 1))",
        ),
        "growth",
        {"sampler-moments", "dishes-exact"},
    ),
    "two replicates sharing a stream": (
        (
            "numerics/draws.py",
            "offset = (rng.first + np.uint64(replicate)) * _GOLDEN",
            "offset = np.uint64((np.int64(rng.first) + replicate) or 7) * _GOLDEN",
        ),
        "mean",
        {"independent-replicates"},
    ),
    "an urn with one ball too many": (
        ("models/ibp/limit.py", "max(total / r - for_it, 1e-300)", "total / r - for_it + 1.0"),
        "mean",
        {"sampler-moments"},
    ),
    "4^2 for 4^3 in Theorem 1": (
        ("models/kingman/sticks.py", "4**3", "4**2"),
        "sticks",
        {"stick-law", "stick-pitman-yor"},
    ),
    "the total mass of the wrong theta": (
        ("models/kingman/mass.py", "standard_gamma(self.theta + 0.5", "standard_gamma(self.theta + 0.6"),
        "sticks",
        {"stick-pitman-yor"},
    ),
    "2% of the births dropped": (
        ("models/ibp/tastings.py", "count += height < top", "count += height < 0.98 * top"),
        "tasted",
        {"sampler-moments"},
    ),
    "rare dishes taken 0.5% too seldom": (
        (
            "models/ibp/tastings.py",
            "is_taken(queue.clocks[k], inclusion(mass, beta, inverse))",
            "is_taken(queue.clocks[k], 0.995 * inclusion(mass, beta, inverse))",
        ),
        "steep",
        {"sampler-moments"},
    ),
    "the sum of K squared 10% high": (
        ("models/ibp/model.py", "sums[blocks.K_SQ_SUM]", "1.1 * sums[blocks.K_SQ_SUM]"),
        "tasted",
        {"sampler-moments"},
    ),
    "the sum of R squared taken for n times the squared mean": (
        ("models/ibp/model.py", "sums[blocks.R_SQ_SUM] / n", "(sums[blocks.R_SUM] / n) ** 2"),
        "tasted",
        {"sampler-moments"},
    ),
    "the same where the weights have no variance": (
        ("models/ibp/model.py", "sums[blocks.R_SQ_SUM] / n", "(sums[blocks.R_SUM] / n) ** 2"),
        "power-tail",
        {"sampler-moments"},
    ),
    "Z taken from the last rung": (
        ("models/ibp/model.py", "reach = horizon if limit else None", "reach = 1 if limit else None"),
        "tasted",
        {"sampler-moments"},
    ),
}


def contradicted(scenario, folder, **environment):
    command = [sys.executable, HERE.parent / "studies.py", HERE / "fault_study.yaml", scenario, folder]
    subprocess.run(command, check=True, env=os.environ | environment)
    table = pd.read_csv(folder / "results/verdicts.csv")
    return set(table.claim[(table.role == "statement") & (table.verdict == "contradicted")])


@pytest.mark.parametrize("scenario", sorted({scenario for _, scenario, _ in FAULTS.values()}))
def test_nothing_is_contradicted_without_a_fault(scenario, tmp_path):
    assert contradicted(scenario, tmp_path) == set()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, tmp_path):
    (file, right, wrong), scenario, catchers = FAULTS[fault]
    for folder in ("src", "config", "workflow"):
        shutil.copytree(HOME / folder, tmp_path / folder)
    source = tmp_path / "src" / "buffetlab" / file
    text = source.read_text(encoding="utf-8")
    assert text.count(right) == 1
    source.write_text(text.replace(right, wrong), encoding="utf-8")
    copy = {"PYTHONPATH": str(tmp_path / "src"), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert contradicted(scenario, tmp_path, **copy) == catchers
