"""Whether the intervals and the test that `fit` reports have their stated rates on data from the model."""

from buffetlab.claims.base import Case, Claim, Control, Rungs, unmet
from buffetlab.evidence.measures import as_kind, proportion

LEVEL = 0.95
AHEAD = 4
FALSE_GAP = 0.5
INTERVALS = {
    "beta_covered": "coverage of β",
    "z_covered": "coverage of Z",
    "forecast_covered": "coverage of the forecast",
}


def _test(case: Case) -> Rungs:
    for rung, n in enumerate(case.n):
        rates = [
            proportion(case[column][:, rung] == 1, name, LEVEL, "calibration")
            for column, name in INTERVALS.items()
        ]
        size = proportion(case["p_true"][:, rung] < 1 - LEVEL, "size of the β test", 1 - LEVEL, "calibration")
        power = proportion(case["p_false"][:, rung] < 1 - LEVEL, f"power against β − {FALSE_GAP}", 1.0)
        yield float(n), [*rates, size, *as_kind("note", [power])]


def _control(case: Case) -> Control:
    rungs = (
        (n, [proportion(p_values < 1 - LEVEL, "size of the β test", 1 - LEVEL, "calibration")])
        for n, p_values in case.by_rung(case["p_false"])
    )
    return Control(f"the test has its size at β − {FALSE_GAP} too", rungs)


FIT_CALIBRATION = Claim(
    "fit-calibration",
    "the library",
    r"On data from the model, with $\alpha$, $\beta$ and $c$ all estimated, the 95% intervals for "
    rf"$\beta$, for $Z$ and for the new features in ${AHEAD}n$ more units cover at that rate, and the "
    r"likelihood-ratio test of $\beta$ has size 0.05.",
    ("fits",),
    test=_test,
    control=_control,
    pace=None,
    refuses=lambda case: unmet((case.n[0] >= 10, "every n at least 10")),
    options=lambda case: {"ahead": AHEAD, "false_gap": FALSE_GAP},
)
