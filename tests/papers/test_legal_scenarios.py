"""Awkward but legal scenarios: a true statement is never contradicted, and no run fails."""

from pathlib import Path

import pytest
import yaml
from studies import statements, tables_of

import buffetlab as bl
from buffetlab.engine.judging import conclude
from buffetlab.study.config import load_study

DRIFT = {"drifting": {"base": 2, "amplitude": 1, "decay": 0.6}}
SLOW_DRIFT = {"drifting": {"base": {"uniform": [1, 3]}, "amplitude": 1, "decay": 0.1}}
HEAVY = {"pareto": [1, 1.5]}
CASES = {
    "a constant that drifts": ("paths", 2, 0.25, 1, DRIFT, [30, 300, 3000], ["prediction-clt", "mean-lln"]),
    "a slow drift": ("paths", 2, 0.75, 1, SLOW_DRIFT, [30, 300, 3000], ["prediction-clt-corrected"]),
    "a menu that fills slowly": ("dishes", 5, -0.1, 5, 1, [100, 10**4, 10**6], ["finite-menu"]),
    "c = 0": ("dishes", 2, 0.5, 0, 1, [10**4, 10**6], ["dishes-exact"]),
    "beta near 1": ("dishes", 2, 0.9, 10, 1, [10**4, 10**6, 10**8], ["dishes-lln", "dishes-clt", "beta-hat"]),
    "a CLT whose variance diverges": (
        "dishes",
        2,
        0.6,
        1,
        HEAVY,
        [10, 100, 1000],
        ["dishes-clt", "beta-hat"],
    ),
    "infinite variance": ("paths", 2, 0.25, 1, HEAVY, [3, 30], ["mean-lln", "mean-clt", "prediction-clt"]),
    "given weights": (
        "dishes",
        2,
        0.5,
        1,
        {"given": {"uniform": [1, 3]}},
        [10, 100],
        ["dishes-lln", "dishes-clt"],
    ),
    "hardly any dish": ("paths", 0.001, 0, 1, 1, [2, 20], ["mean-mixture", "mean-clt", "mean-lln"]),
    "Z on a lattice": (
        "paths",
        0.1,
        0,
        1,
        {"equally-likely": [1, 2]},
        [10, 1000],
        ["independent-replicates"],
    ),
}


def study(name):
    return yaml.safe_load((Path(__file__).with_name("studies") / f"{name}.yaml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES)
def test_the_run_does_not_fail(case):
    entry = dict(zip(("simulate", "alpha", "beta", "c", "weights", "n", "claims"), CASES[case], strict=True))
    assert conclude(tables_of({"scenarios": {"case": entry | {"replicates": 2000}}}).verdicts).failures == []


@pytest.mark.parametrize("name", ["rising", "weak-controls"])
def test_a_rising_error_or_a_weak_control_contradicts_nothing(name):
    assert "contradicted" not in set(statements(tables_of(study(name))).verdict)


def test_sticks_that_round_to_one_are_supported():
    assert set(statements(tables_of(study("rounding"))).verdict) == {"supported"}


def test_a_request_past_a_samplers_limit_is_refused_with_the_config():
    with pytest.raises(bl.InputError, match=r"scenarios\.far.*limit"):
        load_study(study("too-far"))


def test_the_printed_interval_is_an_erratum_for_negative_beta_and_the_repaired_one_holds():
    entry = {"simulate": "paths", "alpha": 1, "beta": -1, "c": 2, "n": [1e4, 1e6], "replicates": 40_000}
    tables = tables_of(
        {"scenarios": {"case": entry | {"claims": ["interval-coverage", "interval-repaired"]}}}
    )
    verdicts = statements(tables).set_index("claim").verdict
    assert (verdicts["interval-coverage"], verdicts["interval-repaired"]) == ("contradicted", "supported")
    assert conclude(tables.verdicts, strict=True).failures == []
    # With chance e^(αc/β) the interval is the point 0, and covers.
    covered = tables.evidence.query(
        "claim == 'interval-coverage' and role == 'statement' and kind == 'limit'"
    )
    assert covered[covered.target == 0.8].estimate.iloc[0] == pytest.approx(0.8 + 0.2 * 0.1353, abs=0.007)
