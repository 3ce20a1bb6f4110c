"""From the findings of all scenarios to the tables of evidence and verdicts, and what they add up to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf, isnan, log, nan
from typing import Any, NamedTuple

import pandas as pd

from buffetlab.engine.measures import Family, Finding
from buffetlab.engine.measuring import Measured, Measurements
from buffetlab.engine.rule import FAILING, Verdict, beside_control, decide
from buffetlab.engine.scenario import as_text, is_number

# A study's tables, and what they add up to.


class Conclusion(NamedTuple):
    line: str
    """Counts what was supported, open and contradicted. It says "passed" only if nothing is open."""
    failures: list[str]
    """Each verdict that fails the run."""


@dataclass(frozen=True)
class Tables:
    """Each is `results/NAME.csv`."""

    verdicts: pd.DataFrame
    evidence: pd.DataFrame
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
    """A contradiction inside the hypotheses fails a run. With `strict`, so does whatever is open."""
    counted, errata, outside, controls = split(verdicts)
    wrong, supported = counted.verdict == "contradicted", counted.verdict == "supported"
    standing = controls[~controls.verdict.isin(FAILING)]
    failing = pd.concat([counted[~supported], standing]) if strict else counted[wrong]
    failures = [
        f"the {row.role} of {row.claim} is {row.verdict} in {row.scenario}. {row.reason}"
        for row in failing.itertuples()
    ]
    still_open = len(counted) - supported.sum() - wrong.sum()
    outcome = "failed" if failures else "is not settled" if still_open or not supported.any() else "passed"
    besides = [
        f"{count} {what}"
        for what, count in (
            ("known to be false as printed", len(errata)),
            ("outside their hypotheses", len(outside)),
        )
        if count
    ]
    line = (
        f"The study {outcome}: {supported.sum()} supported, {still_open} open, {wrong.sum()} contradicted"
        f"{' (besides ' + ' and '.join(besides) + ')' if besides else ''}; "
        f"{len(controls) - len(standing)} of {len(controls)} controls fail, as they should."
    )
    return Conclusion(line, failures)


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
CONSTANT_COLUMNS = "constant scenario stated computed estimate low high uncertainty settled_at standing claim"


def judge(scenarios: Sequence[Measurements]) -> Tables:
    everything = [each for scenario in scenarios for each in scenario.measured]
    claims = {each.claim["claim"]: each.claim for each in sorted(everything, key=lambda m: not m.asked_for)}
    everything.sort(key=lambda each: list(claims).index(each.claim["claim"]))
    judged = [
        (each, pair) for each, pair in _verdicts(everything) if each.asked_for or pair[0].word != "undecided"
    ]
    shown = {each.claim["claim"] for each, _ in judged}
    constants = pd.DataFrame(_constant_rows(everything), columns=CONSTANT_COLUMNS.split())
    return Tables(
        verdicts=pd.DataFrame(
            [_verdict_row(each, *both) for each, pair in judged for both in zip(ROLES, pair, strict=True)]
        ),
        evidence=pd.DataFrame([row for each in everything for row in _evidence_rows(each)]),
        constants=constants.drop_duplicates(["constant", "scenario", "stated"], ignore_index=True),
        scenarios=_cases([row for scenario in scenarios for row in scenario.cases]),
        claims=pd.DataFrame([row for name, row in claims.items() if name in shown]),
        required_n=_required_n(scenarios, judged),
        measures=_measures(everything),
    )


def _verdicts(everything: list[Measured]) -> list[tuple[Measured, tuple[Verdict, Verdict]]]:
    # Controls are false by design, so they are corrected for among themselves.
    families = [
        Family.of(m for each in everything for finding in getattr(each, role) for m in finding.measures)
        for role in ROLES
    ]
    statements = [decide(each.statement, families[0]) for each in everything]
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
            verdict = replace(verdict, word="undecided", route="samples", reason=reason, holds_from=nan)
        pairs.append((each, beside_control(verdict, decide(each.control, families[1]), each.control_says)))
    return pairs


def _key(each: Measured, role: str) -> Row:
    return {"claim": each.claim["claim"], "scenario": each.case, "role": role}


def _verdict_row(each: Measured, role: str, verdict: Verdict) -> Row:
    measure = verdict.measure
    return _key(each, role) | {
        "n": measure.n,
        "replicates": measure.replicates,
        "measure": verdict.measure_name,
        "distance": measure.distance,
        "error": measure.error,
        "lower": measure.lower,
        "upper": measure.upper,
        "tolerance": measure.tolerance,
        "verdict": verdict.word,
        "holds_from": verdict.holds_from,
        "power": verdict.power,
        "outside": each.outside,
        "control": each.control_says if role == "control" else None,
        "route": verdict.route,
        "mode": "; ".join(dict.fromkeys(finding.mode for finding in getattr(each, role))),
        "erratum": each.erratum,
        "reason": verdict.reason,
    }


def _evidence_rows(each: Measured) -> Iterator[Row]:
    for role in ROLES:
        for finding in getattr(each, role):
            # A control's rows would triple the table, so it shows its own statistic alone.
            for m in finding.measures if role == "statement" else finding.of_kind("limit", "exact"):
                named = {"n": m.n, "measure": finding.name_of(m)}
                yield _key(each, role) | named | {key: getattr(m, key) for key in MEASURE_FIELDS}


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
