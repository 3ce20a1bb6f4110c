"""From the findings of all scenarios to the tables of evidence and verdicts, and what they add up to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf, isnan, log, nan
from typing import Any, NamedTuple

import pandas as pd

from buffetlab.engine.gaps import Gap
from buffetlab.engine.measures import Family, Finding
from buffetlab.engine.measuring import Measured, Measurements
from buffetlab.engine.rule import FAILING, Verdict, beside_control, decide, judged_in, short
from buffetlab.engine.scenario import as_text, is_number

# A study's tables, and what they add up to.

KINDS = {"paper": "Papers' statements", "own": "Own results", "software": "Checks of the software"}


class Conclusion(NamedTuple):
    line: str
    """Counts what was supported, open and contradicted. It says "passed" only if nothing is open unnamed."""
    failures: list[str]
    """Each verdict that fails the run."""


@dataclass(frozen=True)
class Tables:
    """Each is `results/NAME.csv`."""

    verdicts: pd.DataFrame
    evidence: pd.DataFrame
    gaps: pd.DataFrame
    constants: pd.DataFrame
    scenarios: pd.DataFrame
    claims: pd.DataFrame
    required_n: pd.DataFrame
    measures: pd.DataFrame
    """What the name of each measure in `evidence` is made of."""


def records(table: pd.DataFrame) -> Iterator[Any]:
    """The rows, as named tuples. pandas' stubs would take each field for any kind of scalar at once."""
    return iter(table.itertuples())


def split(verdicts: pd.DataFrame) -> list[pd.DataFrame]:
    """The statements inside their hypotheses less the errata, the errata, those outside, and the controls."""
    stated, outside = verdicts.role == "statement", verdicts.outside.notna()
    errata = verdicts.erratum.notna() & (verdicts.verdict == "contradicted")
    groups = (stated & ~outside & ~errata, stated & ~outside & errata, stated & outside, ~stated)
    return [verdicts[group] for group in groups]


def conclude(verdicts: pd.DataFrame, strict: bool = False) -> Conclusion:
    """A contradiction inside the hypotheses fails a run. With `strict`, so does an unnamed open verdict."""
    counted, errata, outside, controls = split(verdicts)
    wrong, supported = counted.verdict == "contradicted", counted.verdict == "supported"
    still_open, caught = counted[~wrong & ~supported], controls[controls.verdict.isin(FAILING)]
    unexcused = pd.concat([still_open, controls.drop(caught.index)]).loc[lambda rows: rows.known_open.isna()]
    failures = [
        f"the {row.role} of {row.claim} is {row.verdict} in {row.scenario}. {row.reason}"
        for row in pd.concat([counted[wrong], unexcused if strict else None]).itertuples()
    ]
    known = int(still_open.known_open.notna().sum())
    outcome = "passed" if len(still_open) == known and supported.any() else "is not settled"
    besides = [
        f"{count} {what}"
        for what, count in (
            ("known to be false as printed", len(errata)),
            ("outside their hypotheses", len(outside)),
        )
        if count
    ]
    sentences = [
        f"The study {'failed' if failures else outcome}: {_tally(counted)}"
        + (f" (besides {' and '.join(besides)})" if besides else "")
        + f"; {len(caught)} of {len(controls)} controls fail, as they should."
    ]
    if counted.kind.nunique() > 1:
        kinds = [kind for kind in KINDS if (counted.kind == kind).any()]
        sentences += [f"{KINDS[kind]}: {_tally(counted[counted.kind == kind])}." for kind in kinds]
    if known:
        sentences.append(f"The config names {known} of the open ones, each with its reason.")
    if by_constants := int((caught.fails_on == "constants").sum()):
        on_samples = len(caught) - by_constants
        sentences.append(
            f"Of the controls, {on_samples} fail on the samples and {by_constants} on constants alone."
        )
    return Conclusion(" ".join(sentences), failures)


def _tally(rows: pd.DataFrame) -> str:
    supported, wrong = ((rows.verdict == word).sum() for word in ("supported", "contradicted"))
    return f"{supported} supported, {len(rows) - supported - wrong} open, {wrong} contradicted"


# Making the tables.

type Row = dict[str, Any]
ROLES = ("statement", "control")
MEASURE_FIELDS = (
    "kind",
    "replicates",
    "estimate",
    "target",
    "error",
    "lower",
    "upper",
    "tolerance",
    "p_value",
)
ONSETS = {
    "exact": ", by an exact computation",
    "simulated": ", interpolated between two rungs",
    "projected": ", projected from the exact moments",
    "at most": " or earlier",
}
CONSTANT_COLUMNS = "constant scenario stated computed estimate low high uncertainty settled_at standing claim"


def judge(scenarios: Sequence[Measurements]) -> Tables:
    everything = [each for scenario in scenarios for each in scenario.measured]
    claims = {each.claim["claim"]: each.claim for each in sorted(everything, key=lambda m: not m.asked_for)}
    everything.sort(key=lambda each: list(claims).index(each.claim["claim"]))
    # Controls are false by design, so they are corrected for among themselves.
    families = [
        Family.of(m for each in everything for finding in getattr(each, role) for m in finding.measures)
        for role in ROLES
    ]
    judged = _verdicts(everything, *families)
    by_role = [(each, *both) for each, pair in judged for both in zip(ROLES, pair, strict=True)]
    constants = pd.DataFrame(_constant_rows(everything), columns=CONSTANT_COLUMNS.split())
    return Tables(
        verdicts=pd.DataFrame([_verdict_row(*row, families[1]) for row in by_role]),
        evidence=pd.DataFrame([evidence for row in by_role for evidence in _evidence_rows(*row)]),
        gaps=pd.DataFrame(_gap_rows(everything), columns=["claim", "scenario", "part", *Gap._fields]),
        constants=constants.drop_duplicates(["constant", "scenario", "stated"], ignore_index=True),
        scenarios=_cases([row for scenario in scenarios for row in scenario.cases]),
        claims=pd.DataFrame(list(claims.values())),
        required_n=_required_n(scenarios, judged),
        measures=_measures(everything),
    )


def _verdicts(
    everything: list[Measured], of_statements: Family, of_controls: Family
) -> list[tuple[Measured, tuple[Verdict, Verdict]]]:
    statements = [decide(each.statement, of_statements) for each in everything]
    faulty = {
        each.case: each.claim["claim"]
        for each, verdict in zip(everything, statements, strict=True)
        if each.checks_sampler and verdict.word == "contradicted"
    }
    pairs = []
    for each, verdict in zip(everything, statements, strict=True):
        if each.checks_sampler and verdict.word == "contradicted":
            verdict = replace(verdict, route="samples", reason=f"The sampler is at fault. {verdict.reason}")
        elif each.case in faulty and verdict.route != "constants":
            reason = f"The sampler fails {faulty[each.case]} here, so its samples can say nothing of this."
            verdict = Verdict("undecided", "samples", reason, verdict.measure, part=verdict.part)
        pairs.append((each, beside_control(verdict, decide(each.control, of_controls), each.control_says)))
    return pairs


def _key(each: Measured, role: str) -> Row:
    return {"claim": each.claim["claim"], "scenario": each.case, "role": role}


def _verdict_row(each: Measured, role: str, verdict: Verdict, of_controls: Family) -> Row:
    findings, measure = getattr(each, role), verdict.measure
    gap, may_remain = _remaining(findings, verdict)
    holds_from, method, of_use = _onset(each, verdict) if role == "statement" else (nan, None, "")
    is_open = verdict.word not in (("supported", "contradicted") if role == "statement" else FAILING)
    return _key(each, role) | {
        "n": measure.n,
        "replicates": measure.replicates,
        "measure": findings[verdict.part].name_of(measure),
        "distance": measure.distance,
        "error": measure.error,
        "lower": measure.lower,
        "upper": measure.upper,
        "tolerance": measure.tolerance,
        "verdict": verdict.word,
        "holds_from": holds_from,
        "power": verdict.power,
        "outside": each.outside,
        "control": each.control_says if role == "control" else None,
        "route": verdict.route,
        "mode": "; ".join(dict.fromkeys(finding.mode for finding in findings)),
        "erratum": each.erratum,
        "reason": " ".join(filter(None, [verdict.reason, may_remain, of_use])),
        "kind": each.claim["kind"],
        "gap": gap,
        "holds_from_method": method,
        "more_replicates": verdict.more_replicates,
        "larger_n": verdict.larger_n,
        "known_open": each.excuse if is_open else None,
        "fails_on": _fails_on(each, verdict, of_controls) if role == "control" and not is_open else None,
    }


def _remaining(findings: list[Finding], verdict: Verdict) -> tuple[float, str]:
    """A bound on how far the statistic itself is from its limit at the largest n, and its sentence."""
    candidates = (finding for finding in (findings[verdict.part], *findings) if not finding.at_each_n)
    finding = next((finding for finding in candidates if finding.of_kind("limit")), None)
    if finding is None or verdict.route == "samples":
        return nan, ""
    own = [m for m in finding.of_kind("limit") if not m.cell]
    widest = max((m for m in own if (m.quantity, m.n) == (own[0].quantity, own[-1].n)), key=lambda m: m.upper)
    if widest.upper == inf:
        return inf, ""
    bound, subject = short(widest.upper), f" for {finding.part}" * bool(finding.part)
    gap = {
        "KS": f"a KS distance of up to {bound}",
        "coverage": f"a coverage that is off by up to {bound}",
    }.get(
        widest.quantity, f"a mean {widest.quantity} of up to {bound} times the scale {short(finding.scale)}"
    )
    return widest.upper, f"At n = {short(widest.n)}, {gap} may remain{subject}."


def _onset(each: Measured, verdict: Verdict) -> tuple[float, str | None, str]:
    """For a supported statement: the n from which it is of use, how that is known, and a sentence."""
    if verdict.word != "supported":
        return nan, None, ""
    if all(finding.at_each_n or not finding.of_kind("limit") for finding in each.statement):
        return min(m.n for finding in each.statement for m in finding.measures), "at most", ""
    n, method = required_n(each, verdict)
    if isnan(n):
        return n, method, "From which n the limit is of use is unknown."
    start = f"from n = {short(n)}" + ONSETS[method] if n < inf else "only past n = 1e300"
    return n, method, f"The limit is of use {start}."


def _fails_on(each: Measured, control: Verdict, family: Family) -> str:
    """Samples that are too far from the limit to pass the statement either have told nothing apart."""

    def fails_bare(findings: list[Finding]) -> bool:
        return decide([replace(f, constants=[], by_moments=False) for f in findings], family).word in FAILING

    tells_apart = control.route != "constants" or (
        fails_bare(each.control) and not fails_bare(each.statement)
    )
    return "samples" if tells_apart else "constants"


def _evidence_rows(each: Measured, role: str, verdict: Verdict) -> Iterator[Row]:
    for finding in getattr(each, role):
        bounded = "shape" if verdict.route == "moments" and finding.by_moments else "limit"
        judged = judged_in(finding, finding.of_kind(bounded))
        # A control's rows would triple the table, so it shows its own statistic alone.
        for m in finding.measures if role == "statement" else finding.of_kind("limit", "exact"):
            decides = m.kind in ("exact", "samples") or (m.kind == bounded and m.n in judged)
            named = {"n": m.n, "measure": finding.name_of(m)} | {
                key: getattr(m, key) for key in MEASURE_FIELDS
            }
            yield (
                _key(each, role)
                | named
                | {"of": m.of or None, "decides": decides and verdict.route != "constants"}
            )


def _gap_rows(everything: list[Measured]) -> Iterator[tuple[Any, ...]]:
    for each in everything:
        for finding in each.statement:
            yield from ((each.claim["claim"], each.case, finding.part or None, *gap) for gap in finding.gaps)


def _constant_rows(everything: list[Measured]) -> Iterator[Row]:
    for each in everything:
        for limit in (limit for finding in each.statement for limit in finding.constants):
            yield limit._asdict() | _key(each, "statement") | {"settled_at": limit.n}


def _measures(everything: list[Measured]) -> pd.DataFrame:
    rows = {
        finding.name_of(m): (finding.part, m.name, m.quantity, m.variable, m.cell)
        for each in everything
        for finding in (*each.statement, *each.control)
        for m in finding.measures
    }
    columns = ["measure", "part", "name", "quantity", "given_variable", "given_cell"]
    return pd.DataFrame([(name, *row) for name, row in rows.items()], columns=columns)


def _cases(rows: list[Row]) -> pd.DataFrame:
    """A parameter that is a number in some cases only is text in all."""
    cases, last = pd.DataFrame(rows), ["n", "replicates", "seed", "label", "about"]
    for name in cases.columns[cases.dtypes == "object"]:
        if any(map(is_number, cases[name].dropna())):
            cases[name] = cases[name].map(as_text, na_action="ignore")
    return cases[[*cases.columns.drop(last), *last]]


def _required_n(scenarios: Sequence[Measurements], judged: list[tuple[Measured, Any]]) -> pd.DataFrame:
    asked = [scenario for scenario in scenarios if scenario.finds_required_n]
    cases = {row["scenario"]: row for scenario in asked for row in scenario.cases}
    parameters = list(dict.fromkeys(name for scenario in asked for name in scenario.parameters))
    parameters = [name for name in parameters if name not in ("model", "claim", "n", "method")]
    given = {
        case: [as_text(row[name]) if row.get(name) is not None else None for name in parameters]
        for case, row in cases.items()
    }
    rows = [
        [each.case, *given[each.case], each.claim["claim"], *required_n(each, verdict)]
        for each, (verdict, _) in judged
        if each.case in cases and any(finding.of_kind("limit") for finding in each.statement)
    ]
    return pd.DataFrame(rows, columns=["model", *parameters, "claim", "n", "method"])


def required_n(each: Measured, verdict: Verdict) -> tuple[float, str]:
    """The n from which the estimates, and not their bounds, are within tolerance, and how that is known."""
    if each.exact_n is not None:
        return float(f"{each.exact_n:.2g}"), "exact"
    if verdict.word == "contradicted":
        return inf, "never"
    found = [_crossing(finding) for finding in each.statement if finding.of_kind("limit")]
    n, method = max(found, key=lambda pair: (isnan(pair[0]), pair[0]))
    return float(f"{n:.2g}"), method


def _crossing(finding: Finding) -> tuple[float, str]:
    if not finding.has_unit:
        return nan, "unknown"
    excess: dict[float, float] = {}
    for m in finding.of_kind("limit"):
        excess[m.n] = max(excess.get(m.n, 0.0), inf if isnan(m.distance) else m.distance / m.tolerance)
    low = max((n for n in excess if excess[n] > 1), default=None)
    if low is None:
        return min(excess), "at most"
    if low == max(excess):
        return finding.projected_n, "unknown" if isnan(finding.projected_n) else "projected"
    high = min(n for n in excess if n > low)
    share = log(excess[low]) / log(excess[low] / excess[high]) if excess[low] < inf and excess[high] else 1.0
    return low * (high / low) ** share, "simulated"
