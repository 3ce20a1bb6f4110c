import numpy as np
import pandas as pd
import pytest

from buffetlab.report.outline import Standing


def standing(*trials):
    """Each trial is a verdict, and the columns in which it is not a plain one inside its hypotheses."""
    plain = {"claim": "a", "outside": None, "erratum": None, "route": "direct", "holds_from": np.nan}
    plain |= {"measure": "KS", "known_open": None, "n": 100, "distance": 0.01, "tolerance": 0.04}
    rows = []
    for index, (verdict, changes) in enumerate(trials):
        row = plain | {"scenario": f"s{index}", "reason": f"Reason {index}."} | changes
        rows += [row | {"role": "statement", "verdict": verdict}]
        rows += [row | {"role": "control", "verdict": changes.get("control", "unreached")}]
    return Standing.of(pd.DataFrame(rows), ["a"])


SUPPORTED = ("supported", {})
OUTSIDE = ("contradicted", {"outside": "p is large"})
NAMED = ("unreached", {"known_open": "It is too slow."})
ERRATUM = ("contradicted", {"erratum": "a sign is wrong"})


@pytest.mark.parametrize(
    ("trials", "verdict", "scope"),
    [
        ([SUPPORTED, OUTSIDE], "supported", "in 1 scenario"),
        ([SUPPORTED, SUPPORTED, ERRATUM], "supported", "in 2 scenarios; false as printed in 1"),
        ([SUPPORTED, ("undecided", {}), ("unreached", {})], "unreached", "in 1 of 3 scenarios"),
        ([("unreached", {}), ("contradicted", {})], "contradicted", "in 1 of 2 scenarios"),
        ([SUPPORTED, ("contradicted", {"claim": "another"})], "supported", "in 1 scenario"),
        ([SUPPORTED, NAMED], "supported", "in 1 scenario; open in 1"),
        ([NAMED], "unreached", "in 1 scenario"),
        ([ERRATUM, OUTSIDE], "false as printed", "in 1 scenario"),
        ([OUTSIDE], "outside its hypotheses", "in 1 scenario"),
    ],
)
def test_the_verdict_is_the_worst_inside_the_hypotheses_with_errata_apart(trials, verdict, scope):
    assert (standing(*trials).verdict, standing(*trials).scope) == (verdict, scope)


def test_a_bad_verdict_is_explained_by_its_own_scenario():
    assert standing(SUPPORTED, OUTSIDE, ("contradicted", {})).deciding(pd.DataFrame()) == "Reason 2."


def test_an_open_verdict_quotes_the_distance_that_is_furthest_past_its_tolerance():
    found = standing(("unreached", {"distance": 0.1}), ("unreached", {"distance": 0.2})).deciding(
        pd.DataFrame()
    )
    assert found == "KS off by 0.2 at $n = 100$, against a tolerance of 0.04"
    assert standing(("undecided", {})).deciding(pd.DataFrame()) == "Reason 0."


def test_controls_are_counted_as_caught():
    assert standing(SUPPORTED, OUTSIDE).controls_fail == "all 2 caught"
    assert standing(SUPPORTED, ("undecided", {"control": "undecided"})).controls_fail == "1 of 2 caught"


def test_of_use_from_spans_the_supported_scenarios_inside_the_hypotheses():
    trials = [("supported", {"holds_from": n}) for n in (5e4, 100, np.inf)]
    trials += [("supported", {"holds_from": 3, "outside": "p is large"})]
    assert standing(*trials).of_use_from == r"$100$ to past $10^{300}$ (median $5 \times 10^{4}$)"


def test_an_unknown_onset_is_not_given_as_a_number():
    assert standing(SUPPORTED).of_use_from == "unknown"
    assert standing(SUPPORTED, ("supported", {"holds_from": 100})).of_use_from == "$100$; unknown in 1"


def test_the_deciding_figure_is_that_of_the_evidence_at_the_largest_n(result):
    last = result.evidence.query("role == 'statement' and n == 1e6").set_index(["claim", "measure"]).estimate
    evidence = result.evidence.merge(result.tables.measures)
    found = {
        claim: Standing.of(result.verdicts, [claim]).deciding(evidence)
        for claim in ("clt", "interval", "slow")
    }
    assert found["clt"] == f"KS {last['clt', 'KS']:.2g} at $n = 10^{{6}}$"
    assert found["interval"].startswith(
        f"coverage {last['interval', 'coverage 0.95']:.3f} for a nominal 0.95"
    )
    assert f"standardised KS {last['slow', 'standardised KS']:.2g}" in found["slow"]
    both = Standing.of(result.verdicts, ["clt", "slow"]).deciding(evidence)
    assert both.startswith(f"KS up to {last['slow', 'KS']:.2g}")
    verdicts = result.verdicts.astype({"known_open": object})
    verdicts.loc[verdicts.claim == "slow", ["verdict", "known_open"]] = "undecided", "It is too slow."
    with_open = Standing.of(verdicts, ["clt", "slow"]).deciding(evidence)
    assert with_open == f"KS up to {last['slow', 'KS']:.2g} at $n = 10^{{6}}$"
