"""The rule that turns findings into one verdict with its reason. docs/method.md states it in words.

An open verdict also carries its advice: the replicates, or else the larger n, that would settle it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, inf, isfinite, isnan, log, log10, nan
from typing import Literal

from buffetlab.engine.gaps import RUNG_RATIO, Gap, critical, judged_rungs
from buffetlab.engine.measures import FEWEST_VALUES, LEAST_POWER, UNEXPLAINED, Family, Finding, Measure
from buffetlab.engine.scenario import MOST_REPLICATES
from buffetlab.engine.settling import EXPONENTS, Limit

type Word = Literal["supported", "undecided", "unreached", "contradicted"]
type Route = Literal["exact", "direct", "moments", "constants", "samples"]
# The worst part decides a claim: by its word first, and then by its route.
SEVERITY = ("supported", "undecided", "unreached", "contradicted")
ROUTES = ("exact", "direct", "moments", "constants", "samples")
FAILING = ("unreached", "contradicted")
# Advice for a figure that cannot be computed: this many times the replicates, which halves every error.
MORE = 4


@dataclass(frozen=True)
class Verdict:
    word: Word
    route: Route
    reason: str
    measure: Measure
    """The one that decided, or the worst where a constant did."""
    power: float = nan
    more_replicates: float = nan
    """How many to draw in all, if it is open for want of them."""
    larger_n: float = nan
    """The rung to add, if it is open for want of that."""
    part: int = 0
    """The index of the finding that decided."""


def decide(findings: Sequence[Finding], family: Family) -> Verdict:
    """The verdict on a claim from its parts."""
    verdicts = [replace(_decide_part(each, family), part=index) for index, each in enumerate(findings)]
    worst = max(
        verdicts,
        # A part that no replicates can settle is worse than one that waits for them.
        key=lambda v: (
            SEVERITY.index(v.word),
            isnan(v.more_replicates),
            ROUTES.index(v.route),
            _excess(v.measure),
        ),
    )
    part = findings[worst.part].part
    reason = f"For {part}, {worst.reason}" if part else worst.reason
    if not isnan(worst.more_replicates):
        more = min(
            _round_up(max(v.more_replicates for v in verdicts if v.more_replicates > 0)), MOST_REPLICATES
        )
        is_allowed = more > findings[0].replicates
        worst = replace(worst, more_replicates=more if is_allowed else nan)
        reason += f"; {'or ' * (worst.larger_n > 0)}try about {short(more)} replicates" * is_allowed
    power = min((each.power for each in verdicts if not isnan(each.power)), default=nan)
    return replace(worst, reason=f"{reason[0].upper()}{reason[1:]}.", power=power)


def beside_control(statement: Verdict, control: Verdict, says: str) -> tuple[Verdict, Verdict]:
    """Both verdicts, given that a scenario supports nothing unless it fails the wrong version."""
    if control.word in FAILING:
        return statement, control
    blind = f"This scenario cannot tell the statement from its control ({says})"
    if control.word == "supported":
        reason = f"{blind}: both are within tolerance, so only other parameters can part them."
        control = replace(control, word="undecided", reason=reason)
    else:
        reason = f"{blind}. The control: {control.reason}"
    if statement.word == "supported":
        more, larger = control.more_replicates, control.larger_n
        statement = replace(statement, word="undecided", reason=reason, more_replicates=more, larger_n=larger)
    return statement, control


def judged_in(finding: Finding, measures: Sequence[Measure]) -> list[float]:
    """The rungs at which these must be within tolerance."""
    rungs = sorted({m.n for m in measures})
    return rungs if finding.at_each_n else judged_rungs(rungs)[0 if finding.has_unit else -1 :]


def short(number: float) -> str:
    """Three digits, with 1e6 for a million."""
    rounded = float(f"{number:.3g}")
    return f"{rounded:.5g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def _decide_part(finding: Finding, family: Family) -> Verdict:
    exact, limits, shapes = (finding.of_kind(kind) for kind in ("exact", "limit", "shape"))
    if rejected := [m for m in finding.of_kind("samples") if family.rejects(m)]:
        worst = min(rejected, key=lambda m: (m.p_value, -_excess(m)))
        cause = "so one of the two is at fault, unless paths too rare to be drawn need a `jump`"
        reason = f"the sampler misses the exact moments: {_rejection(worst)}, {cause}"
        return Verdict("contradicted", "samples", reason, worst)
    if rejected := [m for m in exact if family.rejects(m)]:
        worst = min(rejected, key=lambda m: (m.p_value, -_excess(m)))
        return Verdict("contradicted", "exact", f"an exact test rejects: {_rejection(worst)}", worst)
    if unexplained := [m for m in finding.of_kind("note") if m.quantity == UNEXPLAINED]:
        worst = max(unexplained, key=lambda m: m.estimate)
        reason = f"{_at(worst)} is {short(worst.estimate)}. {_MAY_BE_ROUNDING}"
        return Verdict("undecided", "exact", reason, worst)
    agree = finding.by_moments and all(limit.standing == "agrees" for limit in finding.constants)
    # A gap that the moments explain needs no fall, so then it is that of the shape which must.
    gaps = [gap for gap in finding.gaps if gap.kind == ("shape" if agree and shapes else "limit")]
    own = _by_bounds(limits, gaps, finding) if limits else _by_power(exact, family, finding)
    if not isnan(finding.lost_at):
        lost = f"the exact moments lose their precision by n = {short(finding.lost_at)}, so they go untested"
        if limits:
            return replace(own, reason=f"{own.reason}; {lost}")
        return Verdict("undecided", "exact", f"{lost}; write them without cancellation", own.measure)
    top = [m for m in finding.of_kind("samples") if m.n == max(each.n for each in finding.measures)]
    borne_out = len(top) > 1 and all(_excess(m) <= 1 for m in top)
    more = MORE * finding.replicates if len(top) > 1 else nan
    if differing := [c for c in finding.constants if c.standing == "differs"]:
        limit = min(differing, key=lambda c: c.rare_paths_may_carry)
        reason = _difference(limit)
        if not limit.rare_paths_may_carry:
            return Verdict("contradicted", "constants", reason, own.measure)
        reason += "; that refutes the limit unless rare paths carry the moments"
        if len(top) < 2:
            reason += ", which the exact variance would tell"
        elif finding.has_rare_paths:
            reason, more = f"{reason}, and there are signs that they do", nan
        elif borne_out:
            return Verdict("contradicted", "constants", f"{reason}, and the samples show none", own.measure)
        if own.word == "unreached":
            return replace(own, reason=reason)
        return Verdict("undecided", own.route, reason, own.measure, more_replicates=more)
    if unsettled := [
        c for c in finding.constants if c.standing == "unsettled" and (c.lost or own.word != "supported")
    ]:
        return replace(own, reason=f"{own.reason}; {_unsettled(unsettled[0])}")
    if own.word == "supported" or not agree:
        return own
    reason = "the samples meet the exact moments, and these tend to the stated constants"
    if shapes:
        shape = _by_bounds(shapes, gaps, finding)
        return replace(shape, route="moments", reason=f"{reason}; {shape.reason}")
    if not judged_rungs(sorted({m.n for m in limits})):
        return own
    if borne_out:
        return Verdict("supported", "moments", reason, own.measure)
    doubt = "the samples do not yet pin down the exact mean and variance at the largest n"
    more = own.more_replicates if isnan(more) else more
    return replace(own, reason=f"{own.reason}; {doubt}", more_replicates=more)


def _by_power(tests: list[Measure], family: Family, finding: Finding) -> Verdict:
    weakest, top = min(tests, key=family.power), max(m.n for m in tests)
    power = family.power(weakest)
    if power >= LEAST_POWER:
        reason = (
            f"none of {len(tests)} exact tests rejects, and each has power {int(100 * power) / 100:g} "
            "or more against a departure of one tolerance"
        )
        return Verdict(
            "supported", "exact", reason, max((m for m in tests if m.n == top), key=_excess), power
        )
    reason = f"no exact test rejects, but {_at(weakest)} has power {power:.2f} only"
    factor = max(family.replicates_needed(m) / max(m.replicates, 1) for m in tests)
    if factor == inf:
        reason, factor = f"{reason}: {_TOO_FEW}", MORE**2
    # A little over what would just do, since the estimate of the variance moves too.
    return Verdict("undecided", "exact", reason, weakest, power, 1.25 * factor * finding.replicates)


_MAY_BE_ROUNDING = (
    "The identity is false unless that is rounding. If it is, give Moments(mean, 0, mean_error=…) "
    "with a bound above it; if not, with 0"
)
_TOO_FEW = f"it needs at least {FEWEST_VALUES} values that vary, so more replicates or a commoner event"


def _by_bounds(measures: list[Measure], gaps: list[Gap], finding: Finding) -> Verdict:
    top, judged = max(m.n for m in measures), judged_in(finding, measures)
    last = [m for m in measures if finding.at_each_n or m.n == top]
    deciding = [m for m in measures if m.n in judged] or last
    worst = max(deciding, key=_excess)
    rung, larger = _next_rung(top, finding.looks_ahead)
    if outside := [m for m in last if m.lower > m.tolerance]:
        worst = max(outside, key=_excess)
        why, n = (
            ("the statement is about this very n", nan)
            if finding.at_each_n
            else _trend(worst, measures, finding.has_unit)
        )
        return Verdict("unreached", "direct", f"{_reading(worst)}; {why}", worst, larger_n=n)
    if not judged:
        reason = f"a limit needs two rungs at least tenfold apart; {rung} would do"
        return Verdict("undecided", "direct", reason, worst, larger_n=larger)
    if standing := [gap for gap in gaps if gap.standing == "stands"]:
        why, n = _too_slow(max(standing, key=lambda gap: gap.plainness), finding.has_unit)
        return Verdict("unreached", "direct", f"{_gap(standing)}, {why}", worst, larger_n=n)
    if outside := [m for m in deciding if m.lower > m.tolerance]:
        worst = max(outside, key=_excess)
        reason = f"{_reading(worst)}; {rung} would settle it if that is a transient"
        return Verdict("undecided", "direct", reason, worst, larger_n=larger)
    if isnan(worst.estimate):
        reason = f"{_at(worst)} has {worst.replicates} values; {_TOO_FEW}"
        return Verdict("undecided", "direct", reason, worst, more_replicates=MORE**2 * finding.replicates)
    if _excess(worst) > 1:
        reason = f"{_reading(worst)}, but it may be off by {short(worst.upper)}"
        more = finding.replicates * max(_shortfall(m) for m in deciding if _excess(m) > 1)
        if finding.at_each_n or isnan(larger) or _likely_distance(worst) < worst.tolerance / 2:
            return Verdict("undecided", "direct", reason, worst, more_replicates=more)
        reason += f"; {rung} is the likeliest to settle it"
        return Verdict("undecided", "direct", reason, worst, more_replicates=more, larger_n=larger)
    if unsure := [gap for gap in gaps if gap.standing == "unsure"]:
        reason = f"{_gap(unsure)}, so it is not seen to fall, and the limit may be false"
        factor = max(_shortfall_of_gap(gap, worst.risk) for gap in unsure)
        return Verdict("undecided", "direct", reason, worst, more_replicates=factor * finding.replicates)
    return Verdict("supported", "direct", _support(finding, judged, gaps, worst), max(last, key=_excess))


def _next_rung(top: float, looks_ahead: bool) -> tuple[str, float]:
    if (n := RUNG_RATIO * top) > 10.0 ** EXPONENTS[-1]:
        return "a larger n, if there were one within reach,", nan
    return f"a rung at n = {short(n)}" + " and one past it, since the last is not judged," * looks_ahead, n


def _support(finding: Finding, judged: list[float], gaps: list[Gap], worst: Measure) -> str:
    where = " and ".join(dict.fromkeys(map(short, (judged[0], judged[-1]))))
    if not finding.has_unit:
        return f"the claim has no scale, and by n = {where} its error has surely fallen"
    subject = " of the standardised statistic" * (worst.kind == "shape")
    seen = "the gaps that are seen fall" if any(gap.standing == "falls" for gap in gaps) else "no gap is seen"
    return f"every measure{subject} is surely within tolerance at n = {where}" + f", and {seen}" * bool(gaps)


def _likely_distance(measure: Measure) -> float:
    """An estimate that cannot be told from its target, or is vaguer than its tolerance, is mostly noise."""
    is_telling = measure.lower > 0 and measure.upper - measure.distance < measure.tolerance
    return (measure.lower + min(measure.distance, measure.tolerance)) / 2 if is_telling else 0.0


def _shortfall(measure: Measure) -> float:
    """The factor on the replicates with which a measure that may be within tolerance is surely so."""
    room = max(measure.tolerance - _likely_distance(measure), measure.tolerance / 8)
    # The room must hold the bound's radius, and as much again for the new estimate's own error.
    return max(2.0, 1.25 * (2 * (measure.upper - measure.distance) / room) ** 2)


def _shortfall_of_gap(gap: Gap, risk: float) -> float:
    margin = gap.margin(gap.share)
    return max(2.0, ((critical(risk) + 1) / margin) ** 2) if margin > 1 else MORE


def _round_up(number: float) -> float:
    """To two digits."""
    step = 10.0 ** (floor(log10(number)) - 1)
    return ceil(number / step) * step


def _trend(last: Measure, measures: list[Measure], has_unit: bool) -> tuple[str, float]:
    """A description, and the n that it points to. No trend in a simulated distance can refute a limit."""
    earlier = [m for m in measures if m.name == last.name and m.n < last.n]
    if not earlier or not earlier[-1].lower > last.upper:
        return "it is not measurably falling, and a far larger n, or exact moments, would say why", nan
    before = earlier[-1]
    # To half the tolerance, which leaves the other half for the bounds.
    n = _extrapolated(before.n, last.n, last.distance / before.distance, last.tolerance / last.distance / 2)
    was = f"it was off by {short(before.distance)} at n = {short(before.n)}, and at that rate"
    if isnan(n):
        return f"{was} no n within reach would settle it", n
    return f"{was} a rung at n = {short(n)}{' and one at ten times that' * has_unit} would settle it", n


def _too_slow(gap: Gap, has_unit: bool) -> tuple[str, float]:
    n = (
        nan
        if has_unit or gap.margin(1.0) < 3
        else _extrapolated(gap.n_before, gap.n, abs(gap.estimate / gap.before), 0.5)
    )
    if isnan(n):
        return "which is no fall to speak of: the limit is false, or needs a far larger n", n
    return (
        f"and with no scale it must fall by a quarter; at that rate a rung at n = {short(n)} would do",
        n,
    )


def _extrapolated(before: float, last: float, left: float, wanted: float) -> float:
    """The power of ten at which a share `wanted` is left, if `left` was from one n to the other; or NaN."""
    exponent = ceil(log10(last) + log10(last / before) * log(wanted) / log(left))
    return 10.0**exponent if exponent < EXPONENTS[-1] else nan


def _excess(measure: Measure) -> float:
    ratio = measure.upper / measure.tolerance
    return inf if isnan(ratio) else ratio


def _at(measure: Measure) -> str:
    return f"the {measure.name}{f' of the {measure.of}' * bool(measure.of)} at n = {short(measure.n)}"


def _reading(measure: Measure) -> str:
    target = f"{short(measure.target)} ± " if measure.target else "a tolerance of "
    return f"{_at(measure)} is {short(measure.estimate)}, against {target}{short(measure.tolerance)}"


def _gap(gaps: list[Gap]) -> str:
    gap = max(gaps, key=lambda each: each.plainness)
    name = "standardised statistic's " * (gap.kind == "shape") + gap.name
    now = f"{short(gap.estimate)} ± {float(f'{gap.error:.2g}'):g} at n = {short(gap.n)}"
    before = f"{short(gap.before)} at n = {short(gap.n_before)}"
    return f"a gap is seen: the {name} should tend to 0, and is {now} after {before}"


def _rejection(measure: Measure) -> str:
    p_value = f"p = {measure.p_value:.0e}" if measure.p_value > 1e-300 else "p < 1e-300"
    return f"{_at(measure)} is off by {short(measure.distance)} ({p_value})"


def _difference(limit: Limit) -> str:
    digits = 6 if f"{limit.computed:.6g}" != f"{limit.stated:.6g}" else 13
    computed, stated = (f"{each:.{digits}g}" for each in (limit.computed, limit.stated))
    found = f"tends to {computed}" if isfinite(limit.computed) else "grows without bound"
    return f"computed from the exact moments, {limit.constant} {found}, against a stated {stated}"


def _unsettled(limit: Limit) -> str:
    if isnan(limit.n):
        return f"in the exact moments, {limit.constant} is not given"
    end = "past which its formula loses its precision" if limit.lost else "where its range ends"
    return f"in the exact moments, {limit.constant} has not settled by n = {short(limit.n)}, {end}"
