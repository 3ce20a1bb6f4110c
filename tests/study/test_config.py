import pytest
import yaml
from studies import tables_of

from buffetlab import InputError
from buffetlab.base.fingerprints import HOME
from buffetlab.engine.judging import conclude
from buffetlab.study.config import load_study
from buffetlab.study.lookup import bundled

SCENARIO = {
    "simulate": "dishes",
    "alpha": 2,
    "beta": 0.5,
    "c": 1,
    "n": [10, "1e3"],
    "replicates": "1e2",
    "claims": ["dishes-clt"],
}


def study_with(**changes):
    entry = {key: value for key, value in (SCENARIO | changes).items() if value is not None}
    return load_study({"scenarios": {"mine": entry}})


@pytest.mark.parametrize("name", ["default", "quick", "full"])
def test_each_shipped_study_tries_every_claim(name):
    study = load_study(yaml.safe_load((HOME / "config" / f"{name}.yaml").read_text(encoding="utf-8")))
    tried = {claim.name for each in study.scenarios() for claim in (*each.claims, *each.checks)}
    assert tried == set(bundled("claims"))
    assert study.is_default == (name == "default")


def test_a_changed_default_is_not_the_default():
    assert load_study({"shard_size": 7, "outdir": "x"}).is_default
    assert not load_study({"seed": 2}).is_default
    assert not load_study({"tolerances": {"ks": 0.5}}).is_default


def test_only_the_default_study_and_its_variants_are_strict():
    assert load_study({"seed": 2}).strict
    assert not study_with().strict


def test_powers_of_ten_are_exact_numbers():
    (scenario,) = study_with(n=["1e3", "1e29"]).scenarios()
    assert (scenario.replicates, scenario.n) == (100, [1000, 10**29])


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"replicates": None, "replicats": 100}, "replicats"),
        ({"weights": {"unifrom": [1, 3]}}, "'unifrom'"),
        ({"grid": {"betta": [0]}}, "'betta'"),
        ({"grid": {"beta": [0]}}, "'beta' is given both"),
        ({"claims": ["dishes-ctl"]}, "'dishes-ctl'"),
        ({"claims": ["mean-clt"]}, "simulate: paths"),
        ({"claims": ["dishes-exact"], "weights": {"uniform": [1, 3]}}, "`given` weights"),
        ({"alpha": None}, "'alpha' is missing"),
        ({"alpha": "two"}, "scenarios.mine.*alpha must be"),
        ({"beta": 1}, "beta < 1"),
        ({"weights": {"uniform": [0.5, 3]}}, "above max"),
        ({"n": [100, 10]}, "'n' must increase"),
        ({"weights": {"uniform": [1]}}, r"\[low, high\]"),
        ({"simulate": "nowhere:walk"}, "no module nowhere"),
        ({"claims": ["json:CLT"]}, "json has no 'CLT'"),
        ({"claims": ["json:loads"]}, "not a claim"),
        ({"prior": "stable"}, "'prior' has no meaning"),
    ],
)
def test_a_mistake_is_named(changes, named):
    with pytest.raises(InputError, match=named):
        study_with(**changes)


def test_a_top_level_typo_is_named():
    with pytest.raises(InputError, match="'sead'"):
        load_study({"sead": 2})


@pytest.mark.parametrize(
    ("replicates", "looks"),
    [(None, [12_000, 24_000, 48_000, 96_000, 192_000]), ([500, "3e3"], [500, 1000, 2000, 3000]), (70, [70])],
)
def test_replicates_are_automatic_unless_they_are_given(replicates, looks):
    assert study_with(replicates=replicates).scenarios()[0].looks == looks


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        ({"other": {"dishes-clt": "Slow."}}, "no such scenario"),
        ({"mine": {"mean-clt": "Slow."}}, "does not try"),
    ],
)
def test_an_open_statement_must_be_one_that_is_tried(named, cause):
    with pytest.raises(InputError, match=cause):
        load_study({"scenarios": {"mine": SCENARIO}, "open": named})


def test_strict_passes_the_open_statements_that_are_named_and_no_other():
    def concluded(*claims):
        config = {"scenarios": {"mine": SCENARIO}, "open": {"mine": dict.fromkeys(claims, "Too few paths.")}}
        verdicts = tables_of(config).verdicts
        assert set(verdicts.claim) == {"dishes-clt", "sampler-moments", "dishes-exact"}
        return conclude(verdicts, strict=True)

    assert all("dishes-exact" in failure for failure in concluded("dishes-clt", "sampler-moments").failures)
    assert concluded("dishes-clt", "sampler-moments").failures
    line, failures = concluded("dishes-clt", "sampler-moments", "dishes-exact")
    assert not failures
    assert "Papers' statements: 0 supported, 1 open" in line and "software: 0 supported, 2 open" in line
