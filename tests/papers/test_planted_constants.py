"""A slip in a closed form, far below what samples can show, is contradicted by the computed constant."""

import pytest
from studies import statements, tables_of

from buffetlab.theory import limit_theorems
from buffetlab.theory.limit_theorems import Parameters

TWO_POINT = {"equally-likely": [1, 5]}
LIMIT = Parameters.limit.fget


def verdicts(simulate, beta, weights, claims):
    entry = {"simulate": simulate, "alpha": 2, "beta": beta, "c": 1, "weights": weights, "horizon": 2}
    entry |= {"n": [10, 100], "replicates": 100, "claims": claims}
    found = statements(tables_of({"scenarios": {"case": entry}})).query("claim in @claims")
    return set(zip(found.verdict, found.route, strict=True))


def off_by(function, factor):
    return lambda *arguments: factor * function(*arguments)


CAUGHT = {("contradicted", "constants")}
weights = pytest.mark.parametrize("weights", [2, TWO_POINT], ids=["constant", "random"])
sides = pytest.mark.parametrize("side", [-1, 1])


@weights
@sides
@pytest.mark.parametrize("beta", [0, 0.1, 0.5])
def test_lambda_off_by_a_ten_thousandth(beta, side, weights, monkeypatch):
    claims = ["dishes-lln", "dishes-clt", "beta-hat"]
    assert not verdicts("dishes", beta, weights, claims) & CAUGHT
    monkeypatch.setattr(Parameters, "limit", property(off_by(LIMIT, 1 + side * 1e-4)))
    assert verdicts("dishes", beta, weights, claims) == CAUGHT


@weights
@sides
@pytest.mark.parametrize("beta", [0.1, 0.45, 0.75])
def test_the_bias_off_by_a_ten_thousandth(beta, side, weights, monkeypatch):
    claims = ["mean-clt-corrected", "prediction-clt-corrected", "interval-corrected"]
    assert not verdicts("paths", beta, weights, claims) & CAUGHT
    monkeypatch.setattr(limit_theorems, "bias", off_by(limit_theorems.bias, 1 + side * 1e-4))
    assert verdicts("paths", beta, weights, claims) == CAUGHT


@sides
@pytest.mark.parametrize("beta", [0, 0.1])
@pytest.mark.parametrize(
    ("factor", "weights", "claims"),
    [
        ("mean_variance", 1, ["mean-clt", "mean-lln", "interval-coverage"]),
        ("mean_variance", TWO_POINT, ["mean-clt", "mean-lln", "interval-coverage"]),
        ("prediction_variance", TWO_POINT, ["prediction-clt"]),
    ],
)
def test_a_variance_factor_off_by_a_hundredth(factor, weights, claims, beta, side, monkeypatch):
    assert not verdicts("paths", beta, weights, claims) & CAUGHT
    monkeypatch.setattr(limit_theorems, factor, off_by(getattr(limit_theorems, factor), 1 + side * 0.01))
    assert verdicts("paths", beta, weights, claims) == CAUGHT


@pytest.mark.parametrize("wrong", [lambda k, u: 7 * (k + 3) * u, lambda k, u: k**1.75 * u])
def test_another_formula_for_the_variance(wrong, monkeypatch):
    monkeypatch.setattr(limit_theorems, "mean_variance", wrong)
    assert verdicts("paths", 0, {"uniform": [1, 3]}, ["mean-lln", "mean-clt"]) == CAUGHT
