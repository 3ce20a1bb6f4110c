"""Curves and comparisons of groups, against iNEXT's published values, enumeration and known communities."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag

import buffetlab as bl
from buffetlab.inference.files import fit_file

# The soil ciliates of Foissner, Agatha and Berger (2002), as the vignette of iNEXT 3.0.2 prints them: units,
# ones, species and the species in 1 to 10 units; then units, richness and coverage on the rarefied curve.
# It does not print the few commoner species' counts, which those figures cannot feel beyond their sum.
CILIATES = {
    "Etosha": (19, 516, 216, [107, 44, 26, 14, 6, 5, 4, 3, 2, 2]),
    "Central": (17, 379, 130, [63, 28, 13, 4, 3, 7, 1, 2, 1, 0]),
    "Southern": (15, 358, 150, [82, 28, 14, 8, 6, 1, 1, 2, 2, 1]),
}
PUBLISHED = {
    "Etosha": (27.158, 10, 153.260, 0.6799226, 0.8017),
    "Central": (22.294, 10, 98.993, 0.7635124, 0.8425),
    "Southern": (23.867, 9, 112.485, 0.6993084, 0.7816),
}


def ciliates(site):
    units, ones, species, spectrum = CILIATES[site]
    rare = np.repeat(np.arange(1, 11), spectrum)
    common = np.diff(np.linspace(0, ones - rare.sum(), species - len(rare) + 1).round())
    counts = np.append(rare, common)
    return (np.arange(units)[:, None] + np.arange(species)) % units < counts


@pytest.mark.parametrize("site", CILIATES)
def test_rarefied_richness_and_coverage_against_the_inext_vignette(site):
    first, units, richness, coverage, final = PUBLISHED[site]
    fit = bl.fit(ciliates(site))
    curve = fit.curve().set_index("units")
    assert curve.loc[[1, units], "features"].tolist() == pytest.approx([first, richness], abs=1e-3)
    # iNEXT finds these rows by a numerical search, which leaves the seventh digit unsure.
    assert curve.loc[units, "coverage"] == pytest.approx(coverage, abs=1e-6)
    assert curve.loc[fit.units, "coverage"] == pytest.approx(final, abs=1e-4)
    there = fit.compare_groups([site] * fit.units, coverage=coverage).richness.iloc[1]
    assert (there["units"], there["features"]) == pytest.approx((units, richness), abs=1e-3)


def test_rarefaction_against_every_subset():
    table = np.random.default_rng(0).random((7, 40)) < 0.3
    curve = bl.fit(table).curve(0).set_index("units")
    for size in range(1, 7):
        subsets = [list(rows) for rows in combinations(range(7), size)]
        seen = [table[rows].any(axis=0) for rows in subsets]
        old = [
            np.delete(table, rows, axis=0)[:, found].sum() for rows, found in zip(subsets, seen, strict=True)
        ]
        assert curve.loc[size, "features"] == pytest.approx(np.sum(seen) / len(seen))
        assert curve.loc[size, "coverage"] == pytest.approx(np.mean(old) / (7 - size) / (table.sum() / 7))
        assert curve.loc[size, "in_order"] == table[:size].any(axis=0).sum()


def test_the_curve_runs_on_as_the_forecast():
    fit = bl.fit(bl.WeightedIBP(20, 0.4, 2).sample(500, rng=0))
    curve, forecast = fit.curve(3000), fit.forecast(3000)
    assert curve.iloc[-1][["units", "features", "low", "high"]].tolist() == pytest.approx(
        [3500, *(fit.features + new for new in (forecast.mean, forecast.low, forecast.high))]
    )
    assert curve.query("kind == 'observed'")[["units", "features"]].to_numpy().tolist() == [
        [500, fit.features]
    ]
    assert (curve[["units", "features"]].diff().dropna() > 0).all(axis=None)
    assert curve["model"].dropna().iloc[-1] == pytest.approx(fit.features)
    assert (curve["coverage"].diff().dropna() > -1e-3).all()


@pytest.mark.parametrize("shape", [1e6, 2])
def test_the_intervals_cover_the_communities_own_differences(shape):
    """Efforts are Gamma with this shape, so a feature's chance and both curves have closed forms."""
    rng, hits = np.random.default_rng(0), []
    communities = {"a": 6 / np.arange(1, 601), "b": 1 / np.arange(1, 301) ** 0.6}
    sizes = np.arange(1, 200)[:, None]

    def truth(intensity):
        chance = 1 - (1 + intensity / shape) ** -shape
        missed = (1 - chance) ** sizes
        richness, coverage = (1 - missed).sum(axis=1), 1 - missed @ chance / chance.sum()
        return np.array([richness[19], np.interp(0.65, coverage, richness)])

    expected = truth(communities["a"]) - truth(communities["b"])
    for _ in range(200):
        a, b = (
            rng.exponential(size=(40, 600))
            < rng.gamma(shape, 1 / shape, (40, 1)) * np.pad(own, (0, 600 - len(own)))
            for own in communities.values()
        )
        compared = bl.fit(np.vstack([a, b])).compare_groups(np.repeat(["a", "b"], 40), 0.8, 20, 0.65)
        hits.append((compared.differences["low"] <= expected) & (expected <= compared.differences["high"]))
    assert np.mean(hits, axis=0) == pytest.approx(0.82, abs=0.09)


def test_by_default_groups_meet_where_the_least_sampled_one_ends():
    # Only each site's own frequencies are known. Species lined up by rank would look like replicates.
    table = block_diag(*map(ciliates, CILIATES))
    fit = bl.fit(np.vstack([table, table[:1]]))
    labels = [*np.repeat(list(CILIATES), [19, 17, 15]), "lonely"]
    compared = fit.compare_groups(labels)
    assert (compared.effort, compared.coverage) == pytest.approx((15, 0.7816), abs=1e-4)
    assert compared.richness.query("group == 'Southern'")["features"].tolist() == pytest.approx([150, 150])
    assert len(compared.differences) == 6
    assert "'lonely' is left out" in compared.text()
    assert "'Southern' is left out: it has 15 units" in fit.compare_groups(labels, effort=16).text()


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (lambda fit: fit.compare_groups(), "no groups"),
        (lambda fit: fit.compare_groups(["a", "b"]), "each of the 19 units"),
        (lambda fit: fit.compare_groups(["a"] * 18 + [None]), "no label"),
        (lambda fit: fit.compare_groups(["a"] * 19, coverage=95), "between 0 and 1"),
        (lambda fit: fit.compare_groups(["a"] * 19, effort=0), "whole number"),
        (lambda fit: fit.curve(units=[0]), "whole number"),
        (lambda fit: fit.curve(5, units=[3]), "not both"),
    ],
)
def test_a_bad_request_names_its_cause(request_, cause):
    with pytest.raises(bl.InputError, match=cause):
        request_(bl.fit(ciliates("Etosha")))


def test_a_series_of_labels_is_matched_by_unit_name():
    table = pd.DataFrame(ciliates("Etosha").astype(int), index=[f"u{k}" for k in range(19)]).add_prefix("s")
    labels, fit = pd.Series(["a"] * 8 + ["b"] * 11, index=table.index), bl.fit(table)
    richness = [
        fit.compare_groups(own).richness.sort_values(["basis", "group"]) for own in (labels, labels[::-1])
    ]
    assert richness[0].to_numpy().tolist() == richness[1].to_numpy().tolist()


def test_the_saved_tables_are_the_json_and_names_stay_text(tmp_path):
    names, path, out = ["=SUM(A1)", r"$\oops{$", "_森"], tmp_path / "data.csv", tmp_path / "out"
    rows = [(f"u{i}", f"f{j}", names[i % 3]) for i, j in np.argwhere(ciliates("Etosha"))]
    pd.DataFrame(rows, columns=["unit", "feature", "site"]).to_csv(path, index=False)
    fitted = fit_file(path, group="site", forecast=30)
    fitted.save(out)
    stored = json.loads((out / "report.json").read_text())
    assert stored["curve"][-1]["units"] == 49
    for name, rows in [
        ("curve", stored["curve"]),
        ("group-richness", stored["comparison"]["richness"]),
        ("group-differences", stored["comparison"]["differences"]),
        ("group-curves", [row for group in stored["groups"].values() for row in group["curve"]]),
    ]:
        assert pd.read_csv(out / f"{name}.csv")["high"].tolist() == pytest.approx(
            [row["high"] for row in rows]
        )
    assert "'=SUM(A1)" in (out / "group-curves.csv").read_text(encoding="utf-8")
    assert (out / "groups.png").exists() and "equal coverage" in fitted.text()

    (out / "group-curves.csv").write_text("precious")
    with pytest.raises(bl.InputError, match=r"group-curves\.csv would be lost"):
        fit_file(path, group="site", out=out)
    fit_file(path, ignore=["site"]).save(out)
    assert sorted(path.name for path in out.glob("group*")) == ["group-curves.csv"]
