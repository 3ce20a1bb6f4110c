"""Awkward but legal scenarios: a true statement is never contradicted, nor a control supported."""

from importlib import import_module

import pandas as pd
import pytest

from buffetlab.study.config import load_study
from buffetlab.study.judge import failures, judge

DRIFT = {"drifting": {"base": 2, "amplitude": 1, "decay": 0.6}}
SLOW_DRIFT = {"drifting": {"base": {"uniform": [1, 3]}, "amplitude": 1, "decay": 0.1}}
CASES = {
    "a constant that drifts": ("paths", 2, 0.25, 1, DRIFT, [30, 300, 3000], ["prediction-clt", "mean-lln"]),
    "a slow drift": ("paths", 2, 0.75, 1, SLOW_DRIFT, [30, 300, 3000], ["prediction-clt-corrected"]),
    "a menu that fills slowly": ("dishes", 5, -0.1, 5, 1, [100, 10**4, 10**6], ["finite-menu"]),
    "c = 0": ("dishes", 2, 0.5, 0, 1, [10**4, 10**6], ["dishes-exact"]),
    "beta near 1": ("dishes", 2, 0.9, 10, 1, [10**4, 10**6, 10**8], ["dishes-lln", "dishes-clt", "beta-hat"]),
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


@pytest.mark.parametrize("case", CASES)
def test_the_run_does_not_fail(case, tmp_path):
    keys = ("simulate", "alpha", "beta", "c", "weights", "n", "claims")
    entry = dict(zip(keys, CASES[case], strict=True))
    entry["replicates"] = 20_000 if entry["simulate"] == "dishes" else 3000
    study = load_study({"scenarios": {"case": entry}})
    judge(study, lambda each: import_module(each.module).simulate(each.spec, 0, each.replicates), tmp_path)
    assert failures(tmp_path) == []


def test_judging_in_blocks_against_judging_at_once(tmp_path, monkeypatch):
    entry = {
        "simulate": "dishes",
        "alpha": 2,
        "beta": 0.5,
        "c": 1,
        "n": [100, 10**4, 10**8],
        "replicates": 40_000,
    }
    study = load_study({"scenarios": {"case": entry | {"claims": ["dishes-lln", "dishes-clt", "beta-hat"]}}})
    samples = import_module(study.scenarios["case"].module).simulate(study.scenarios["case"].spec, 0, 40_000)
    judge(study, lambda each: samples, tmp_path / "whole")
    monkeypatch.setattr("buffetlab.study.scenario.BLOCK_REPLICATES", 15_000)
    judge(study, lambda each: samples, tmp_path / "blocks")
    whole, blocks = (pd.read_csv(tmp_path / name / "verdicts.csv") for name in ("whole", "blocks"))
    assert blocks[["verdict", "replicates"]].equals(whole[["verdict", "replicates"]])
    assert blocks.distance.tolist() == pytest.approx(whole.distance.tolist(), abs=1e-3)
