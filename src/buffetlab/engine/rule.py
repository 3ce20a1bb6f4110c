"""The rule that turns findings into one verdict with its reason. docs/method.md states it in words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite, isnan, log, nan
from typing import Literal

from buffetlab.engine.measures import (
    FEWEST_VALUES,
    LEAST_POWER,
    RUNG_RATIO,
    Family,
    Finding,
    Limit,
    Measure,
    judged_rungs,
)

type Word = Literal["supported", "undecided", "unreached", "contradicted"]
type Route = Literal["exact", "direct", "moments", "constants", "samples"]
# The worst part decides a claim: by its word first, and then by its route.
SEVERITY = ("supported", "undecided", "unreached", "contradicted")
ROUTES = ("exact", "direct", "moments", "constants", "samples")
FAILING = ("unreached", "contradicted")


@dataclass(frozen=True)
class Verdict:
    word: Word
    route: Route
    reason: str
    measure: Measure
    """The one that decided, or the worst where a constant did."""
    holds_from: float = nan
    """For a supported statement, the n from which its own statistic is within tolerance."""
    power: float = nan
    measure_name: str = ""


def decide(findings: Sequence[Finding], family: Family) -> Verdict:
    """The verdict on a claim from its parts."""
    verdicts = [_decide_part(finding, family) for finding in findings]
    finding, worst = max(
        zip(findings, verdicts, strict=True),
        key=lambda pair: (
            SEVERITY.index(pair[1].word),
            ROUTES.index(pair[1].route),
            _excess(pair[1].measure),
        ),
    )
    reason = f"For {finding.part}, {worst.reason}" if finding.part else worst.reason
    power = min((each.power for each in verdicts if not isnan(each.power)), default=nan)
    starts = [each.holds_from for each in verdicts]
    holds_from = max(starts) if worst.word == "supported" and not any(map(isnan, starts)) else nan
    if worst.word == "supported" and worst.route != "exact" and not finding.at_each_n:
        beyond = "1e300" if holds_from == inf else short(max(m.n for m in finding.measures))
        start = f"from n = {short(holds_from)}" if isfinite(holds_from) else f"only past n = {beyond}"
        reason += f"; the limit is of use {start}"
    reason, name = f"{reason[0].upper()}{reason[1:]}.", finding.name_of(worst.measure)
    return replace(worst, reason=reason, holds_from=holds_from, power=power, measure_name=name)


def beside_control(statement: Verdict, control: Verdict, says: str) -> tuple[Verdict, Verdict]:
    """Both verdicts, given that a scenario supports nothing unless it fails the wrong version."""
    if control.word in FAILING:
        return statement, control
    blind = f"This scenario cannot tell the statement from its control ({says})"
    if control.word == "supported":
        reason = f"{blind}: both are within tolerance, so only other parameters can part them."
        control = replace(control, word="undecided", reason=reason, holds_from=nan)
    else:
        reason = f"{blind}. The control: {control.reason}"
    if statement.word == "supported":
        statement = replace(statement, word="undecided", reason=reason, holds_from=nan)
    return statement, control


def short(number: float) -> str:
    """Three digits, with 1e6 for a million."""
    rounded = float(f"{number:.3g}")
    return f"{rounded:.5g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def _decide_part(finding: Finding, family: Family) -> Verdict:
    exact, limits = finding.of_kind("exact"), finding.of_kind("limit")
    if rejected := [m for m in finding.of_kind("samples") if family.rejects(m)]:
        worst = min(rejected, key=lambda m: (m.p_value, -_excess(m)))
        cause = "so one of the two is at fault, unless paths too rare to be drawn need a `jump`"
        reason = f"the sampler misses the exact moments: {_rejection(worst)}, {cause}"
        return Verdict("contradicted", "samples", reason, worst)
    if rejected := [m for m in exact if family.rejects(m)]:
        worst = min(rejected, key=lambda m: (m.p_value, -_excess(m)))
        return Verdict("contradicted", "exact", f"an exact test rejects: {_rejection(worst)}", worst)
    own = _by_bounds(limits, finding) if limits else _by_power(exact, family)
    top = [m for m in finding.of_kind("samples") if m.n == max(each.n for each in finding.measures)]
    borne_out = len(top) > 1 and all(_excess(m) <= 1 for m in top)
    if differing := sorted(
        (c for c in finding.constants if c.standing == "differs"), key=lambda c: c.implied
    ):
        reason = _difference(differing[0])
        if borne_out or not differing[0].implied:
            return Verdict("contradicted", "constants", reason, own.measure)
        reason += (
            "; that refutes the limit only if no rare paths carry the moments, which more replicates may show"
        )
        return replace(own, word="unreached" if own.word == "unreached" else "undecided", reason=reason)
    if own.word == "supported" or not finding.by_moments:
        return own
    if unsettled := [limit for limit in finding.constants if limit.standing == "unsettled"]:
        limit = unsettled[0]
        ending = (
            "is not given"
            if isnan(limit.n)
            else f"has not settled by n = {short(limit.n)}, where its range ends"
        )
        return replace(own, reason=f"{own.reason}; in the exact moments, {limit.constant} {ending}")
    reason = "the samples meet the exact moments, and these tend to the stated constants"
    shape = replace(own, word="supported", reason="")
    if shapes := finding.of_kind("shape"):
        shape = _by_bounds(shapes, finding)
        reason += f"; {shape.reason}"
    elif len(judged_rungs(sorted({m.n for m in limits}))) < 2:
        return own
    elif not borne_out:
        doubt = (
            "the samples do not pin down the exact mean and variance at the last rung; more replicates may"
        )
        return replace(own, reason=f"{own.reason}; {doubt}")
    reached = _first_within(limits, "upper")
    reached = reached if reached < inf else _first_within(limits, "distance")
    return Verdict(
        shape.word, "moments", reason, shape.measure, reached if reached < inf else finding.projected_n
    )


def _by_power(tests: list[Measure], family: Family) -> Verdict:
    weakest, top = min(tests, key=family.power), max(m.n for m in tests)
    power = family.power(weakest)
    if power < LEAST_POWER:
        needed = max(family.replicates_needed(m) for m in tests)
        advice = f"about {short(needed)} replicates would do" if needed < inf else _MORE
        reason = f"no exact test rejects, but {_at(weakest)} has power {power:.2f} only; {advice}"
        return Verdict("undecided", "exact", reason, weakest, power=power)
    reason = (
        f"none of {len(tests)} exact tests rejects, and each has power {int(100 * power) / 100:g} or more "
        "against a departure of one tolerance"
    )
    worst = max((m for m in tests if m.n == top), key=_excess)
    return Verdict("supported", "exact", reason, worst, min(m.n for m in tests), power)


_MORE = f"it needs at least {FEWEST_VALUES} values that vary, so more replicates or a commoner event"


def _by_bounds(measures: list[Measure], finding: Finding) -> Verdict:
    rungs, at_each_n = sorted({m.n for m in measures}), finding.at_each_n
    judged = rungs if at_each_n else judged_rungs(rungs)
    last = [m for m in measures if at_each_n or m.n == rungs[-1]]
    if outside := [m for m in last if m.lower > m.tolerance]:
        worst = max(outside, key=_excess)
        why = "the statement is about this very n" if at_each_n else _trend(worst, measures)
        return Verdict("unreached", "direct", f"{_reading(worst)}; {why}", worst)
    worst = max([m for m in measures if m.n in judged] or last, key=_excess)
    larger = f"a rung at n = {short(RUNG_RATIO * rungs[-1])}"
    larger += " and one past it, since the last is not judged," if finding.looks_ahead else ""
    if not judged:
        reason = f"a limit needs two rungs at least tenfold apart; {larger} would do"
    elif _excess(worst) <= 1:
        shown = max(last, key=_excess)
        where = " and ".join(dict.fromkeys(map(short, (judged[0], judged[-1]))))
        reason = f"every measure is surely within tolerance at n = {where}, and at worst {_reading(shown)}"
        return Verdict("supported", "direct", reason, shown, _first_within(measures, "upper"))
    elif isnan(worst.estimate):
        reason = f"{_at(worst)} has {worst.replicates} values; {_MORE}"
    elif worst.distance >= worst.tolerance:
        reason = f"{_reading(worst)}; {larger} would settle it if that is a transient"
    else:
        # Twice what would just do, since the estimate moves too.
        needed = (
            2 * worst.replicates * ((worst.upper - worst.distance) / (worst.tolerance - worst.distance)) ** 2
        )
        advice = f"about {short(needed)} replicates would do"
        reason = f"{_reading(worst)}, but it may be off by {short(worst.upper)}; {advice}"
    return Verdict("undecided", "direct", reason, worst)


def _first_within(measures: list[Measure], field: str) -> float:
    failing = max((m.n for m in measures if not getattr(m, field) <= m.tolerance), default=-inf)
    return min((m.n for m in measures if m.n > failing), default=inf)


def _trend(last: Measure, measures: list[Measure]) -> str:
    """A description only: no trend in a simulated distance can refute or support a limit."""
    earlier = [m for m in measures if m.name == last.name and m.n < last.n]
    if not earlier or not earlier[-1].lower > last.upper:
        return "it is not measurably falling, and a far larger n, or exact moments that settle, would say why"
    before = earlier[-1]
    decades = (
        log(last.n / before.n, 10)
        * log(last.distance / last.tolerance)
        / log(before.distance / last.distance)
    )
    guess = f"about n = 1e{log(last.n, 10) + decades + 1:.0f}"
    was = f"it was off by {short(before.distance)} at n = {short(before.n)}"
    return f"{was}, and at that rate {guess} would settle it"


def _excess(measure: Measure) -> float:
    ratio = measure.upper / measure.tolerance
    return inf if isnan(ratio) else ratio


def _at(measure: Measure) -> str:
    return f"the {measure.name} at n = {short(measure.n)}"


def _reading(measure: Measure) -> str:
    target = f"{short(measure.target)} ± " if measure.target else "a tolerance of "
    return f"{_at(measure)} is {short(measure.estimate)}, against {target}{short(measure.tolerance)}"


def _rejection(measure: Measure) -> str:
    p_value = f"p = {measure.p_value:.0e}" if measure.p_value > 1e-300 else "p < 1e-300"
    return f"{_at(measure)} is off by {short(measure.distance)} ({p_value})"


def _difference(limit: Limit) -> str:
    found = f"tends to {limit.computed:.6g}" if isfinite(limit.computed) else "grows without bound"
    return f"computed from the exact moments, {limit.constant} {found}, against a stated {limit.stated:.6g}"
