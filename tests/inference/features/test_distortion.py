"""A table that was filtered of its rare features, or has replicates, says nothing of the unseen ones."""

import numpy as np
import pandas as pd
import pytest

import buffetlab as bl
from buffetlab.inference.features.sample import Sample, distortion
from buffetlab.inference.files import fit_file


def survey(seed, units=30, beta=0.5, weights=1):
    return bl.WeightedIBP(40, beta, 2, weights).sample(units, seed).matrix.toarray() > 0


def replicated(matrix, times, seed):
    """Each replicate finds four in five of its sample's features."""
    copies = np.repeat(matrix, times, axis=0)
    return copies & (np.random.default_rng(seed).random(copies.shape) < 0.8)


@pytest.mark.parametrize("least", [2, 3, 6])
def test_a_filtered_table_gets_no_word_on_growth_and_no_forecast(least):
    whole = survey(1, units=100)
    fit = bl.fit(whole[:, whole.sum(axis=0) >= least])
    report = fit.report(forecast=10, target=1000)
    found = report.to_dict()
    assert f"exactly {least} units" in found["withheld"] and "probably filtered" in found["cautions"][0]
    assert found["growth"] == fit.growth() == "cannot tell"
    assert [found[key] for key in ("forecast", "richness", "units_needed", "chao2", "coverage")] == [None] * 5
    assert {row["kind"] for row in found["curve"]} == {"rarefied", "observed"}
    assert "Total richness" not in report.text() and "New features" not in report.text()
    for ask in (fit.forecast, fit.units_needed, fit.chao2, fit.curve):
        with pytest.raises(bl.InputError, match="filtered"):
            ask(1000)


def test_the_groups_of_a_filtered_table_are_withheld_too(tmp_path):
    whole = survey(1, units=60)
    frame = pd.DataFrame(whole[:, whole.sum(axis=0) >= 3] * 1).add_prefix("sp").assign(side=[*"ns"] * 30)
    frame.rename_axis("site").to_csv(tmp_path / "filtered.csv")
    fitted = fit_file(tmp_path / "filtered.csv", group="side", forecast=10)
    fitted.save(tmp_path / "out")
    found = fitted.to_dict()
    assert found["comparison"] is None and found["groups"].keys() == {"n", "s"}
    for group in found["groups"].values():
        assert (group["growth"], group["forecast"], group["richness"]) == ("cannot tell", None, None)
        assert (
            {row["coverage"] for row in group["curve"]} == {group["checks"]["backtest"]["passed"]} == {None}
        )


@pytest.mark.parametrize("times", [2, 3, 4])
def test_replicates_are_named_and_pooling_gives_back_their_samples(times):
    matrix = replicated(survey(2), times, 3)
    assert f"about {times} of each sample" in bl.fit(matrix).withheld
    frame = pd.DataFrame(matrix).assign(day=[f"d{row // times}" for row in range(len(matrix))])
    pooled = bl.read_incidence(frame, pool="day")
    expected = matrix.reshape(30, times, -1).any(axis=1)
    assert pooled.matrix.toarray().tolist() == expected[:, expected.any(axis=0)].tolist()
    assert bl.fit(pooled).growth() == "open"


def test_a_pool_has_the_sum_of_its_weights_the_place_of_its_first_unit_and_one_group():
    rows = {"site": [*"abc"], "oak": [1, 0, 1], "elm": [0, 1, 1], "w": [1, 2, 4], "t": [3, 2, 1]}
    frame = pd.DataFrame(rows | {"day": [*"xxy"], "side": [*"nns"]})
    data = bl.read_incidence(frame, pool="day", weight="w", order="t", group="side")
    assert [list(each) for each in (data.unit_names, data.weights, data.groups)] == [[*"yx"], [4, 3], [*"sn"]]
    with pytest.raises(bl.InputError, match="'x' has units of several groups"):
        bl.read_incidence(frame.assign(side=[*"nss"]), pool="day", weight="w", order="t", group="side")


@pytest.mark.parametrize("weights", [1, bl.Discrete([1, 20], [0.9, 0.1])])
@pytest.mark.parametrize(("units", "beta"), [(4, 0.5), (10, -2), (30, -0.5), (30, 0.8), (200, 0)])
def test_data_from_the_model_are_not_flagged(units, beta, weights):
    model = bl.WeightedIBP(100, beta, 3, weights)
    drawn = (model.sample(units, seed) for seed in range(30))
    assert not any(distortion(Sample(each.matrix, each.weights)) for each in drawn)


def test_equally_common_features_lie_on_the_bound_and_are_not_flagged():
    for chance in (0.05, 0.2, 0.6):
        assert bl.fit(np.random.default_rng(0).random((20, 3000)) < chance).withheld is None
