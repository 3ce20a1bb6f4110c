"""From a scenario's replicates to its findings, after a trial on a few.

`measure` decides how many replicates a case gets, and does not ask where they were drawn.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError, blamed_on
from buffetlab.engine.claims.claim import Claim, Curve, Samples
from buffetlab.engine.measures import DEFAULTS, RISK, Family, Finding
from buffetlab.engine.rule import Verdict, decide
from buffetlab.engine.scenario import BLOCK, Scenario, declared, is_number
from buffetlab.numerics import Columns
from buffetlab.numerics.parallel import ordered_map
from buffetlab.numerics.seeds import stream

TRIAL_REPLICATES = 16
ABOUT_A_CLAIM = ("title", "source", "statement", "paper")
# A column of rare events can repeat by chance, but not under this many other streams.
OTHER_STREAMS = 6
# Threads may add in another order each time, which moves a sum by less than this share.
REORDERED_SUMS = 1e-9
# A case cannot know how many exact tests the run has, so it draws enough for a study of twenty times ours.
MOST_TESTS = 200_000

type Draw = Callable[[str, int, int], Columns]
"""Gives a case's columns, from a first replicate on and for a count of them."""


@dataclass
class Measured:
    """One claim and its control on one case."""

    claim: dict[str, str]
    """Its row of claims.csv."""
    case: str
    statement: list[Finding]
    control: list[Finding]
    control_says: str
    outside: str | None
    erratum: str | None
    checks_sampler: bool
    asked_for: bool
    excuse: str | None
    exact_n: float | None
    curves: list[Curve]


@dataclass
class Measurements:
    """All that the later steps know of a scenario."""

    cases: list[dict[str, Any]]
    """Its rows of scenarios.csv."""
    phrases: dict[str, list[str]]
    """What each case's label is made of."""
    parameters: list[str]
    finds_required_n: bool
    measured: list[Measured] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps(
            self, default=lambda value: value.tolist() if hasattr(value, "tolist") else vars(value)
        )

    @classmethod
    def from_json(cls, text: str) -> Measurements:
        fields = json.loads(text)
        for each in fields["measured"]:
            each |= {role: list(map(Finding.from_dict, each[role])) for role in ("statement", "control")}
        return cls(**fields | {"measured": [Measured(**each) for each in fields["measured"]]})


def measure(scenario: Scenario, draw: Draw, specimen: Callable[[str], Columns]) -> Measurements:
    found = Measurements([], {}, list(next(iter(scenario.cases.values()))), scenario.finds_required_n)
    for case in scenario.cases:
        measured, drawn = _look_by_look(scenario, case, draw, specimen(case))
        row, found.phrases[case] = _described(scenario, case, drawn)
        found.cases.append(row)
        found.measured += measured
    return found


def _look_by_look(scenario: Scenario, case: str, draw: Draw, specimen: Columns) -> tuple[list[Measured], int]:
    """A claim gets more replicates while it is open for want of them, so no other claim changes its numbers.

    The checks of the sampler see all that were drawn.
    """
    waiting = claims = tried(scenario, samples(scenario, case))
    checks = [claim for claim in claims if claim.checks_sampler]
    measured: dict[Claim, Measured] = {}
    parts: list[Columns] = []
    drawn = 0
    for look in scenario.looks:
        parts, drawn = [scenario.joined(case, [*parts, draw(case, drawn, look - drawn)])], look
        for claim in dict.fromkeys([*waiting, *checks]):
            measured[claim] = _measured(
                scenario, case, claim, columns=parts[0], specimen=specimen, replicates=look
            )
        waiting = [claim for claim in waiting if look < scenario.looks[-1] and _wants_more(measured[claim])]
        if not waiting or any(_alone(measured[check].statement).word == "contradicted" for check in checks):
            break
    return list(measured.values()), drawn


def _wants_more(each: Measured) -> bool:
    statement, control = _alone(each.statement), _alone(each.control)
    wanted = statement.more_replicates > 0 or (control.word == "undecided" and control.more_replicates > 0)
    return wanted and not each.excuse


def _alone(findings: list[Finding]) -> Verdict:
    """Without the rest of the run, so that no other scenario changes how much is drawn."""
    return decide(findings, Family(MOST_TESTS, RISK / MOST_TESTS))


def simulated_and_measured(scenario: Scenario, workers: int | None = 1) -> Measurements:
    """What the pipeline's jobs do to a scenario, with one case's samples in memory at a time."""

    def draw(case: str, first: int, count: int) -> Columns:
        def block(start: int) -> Columns:
            return scenario.draw(case, start, min(BLOCK, first + count - start))

        starts = range(first, first + count, BLOCK)
        return scenario.joined(case, list(ordered_map(block, starts, label=case, workers=workers)))

    trial(scenario)
    return measure(scenario, draw, scenario.specimen)


def samples(scenario: Scenario, case: str, **loaded: Any) -> Samples:
    """With no columns, unless `columns` and `specimen` are given. Nothing written into it reaches another."""
    known: dict[str, Any] = {
        "replicates": scenario.replicates,
        "tolerances": {**DEFAULTS, **scenario.tolerances},
        "parameters": scenario.parameters_for(case),
        "risk": RISK / len(scenario.looks),
    }
    for key in ("columns", "specimen"):
        loaded[key] = {name: _read_only(values) for name, values in loaded.get(key, {}).items()}
    return Samples(
        case, _read_only(np.array(scenario.n, dtype=float)), seed=scenario.root(case), **known | loaded
    )


def _read_only(values: NDArray[Any]) -> NDArray[Any]:
    view = values.view()
    view.flags.writeable = False
    return view


def tried(scenario: Scenario, s: Samples) -> list[Claim]:
    """The scenario's claims, and those checks of its process that mean something in this case."""
    return [*scenario.claims, *(check for check in scenario.checks if not _refusal(check, s))]


def refuse_if_unfit(scenario: Scenario) -> None:
    """Everything that can be found wrong without simulating."""
    process = declared(scenario.process).name
    for claim in scenario.claims:
        if claim.processes and process not in claim.processes:
            raise InputError(
                f"the claim '{claim.name}' needs 'simulate: {claim.processes[0]}', not '{process}'"
            )
    if unknown := scenario.excused.keys() - {claim.name for claim in (*scenario.claims, *scenario.checks)}:
        raise InputError(f"'open' names the claim '{min(unknown)}', which this scenario does not try")
    for case in scenario.cases:
        scenario.described(case)
        for claim in scenario.claims:
            if need := _refusal(claim, samples(scenario, case)):
                raise InputError(f"the claim '{claim.name}' needs {need}, which {case} does not have")


def _refusal(claim: Claim, s: Samples) -> str | None:
    with blamed_on(f"the claim '{claim.name}' failed in the scenario {s.name}"):
        return claim.refuses(s) if claim.refuses else None


def trial(scenario: Scenario) -> None:
    """Try everything on a few replicates, so that a mistake is named before any long job."""
    # As many replicates as rungs would hide a transposed column.
    size = TRIAL_REPLICATES + (len(scenario.n) == TRIAL_REPLICATES)
    for case in scenario.cases:
        try:
            columns, specimen = _drawn_from_rng(scenario, case, size), scenario.specimen(case)
        except InputError as error:
            waiting = ", ".join(f"'{claim.name}'" for claim in scenario.claims)
            raise InputError(f"{error}. So nothing can be said of {waiting}") from error.__cause__
        for claim in tried(scenario, samples(scenario, case)):
            _measured(
                scenario, case, claim, columns=columns, specimen=specimen, replicates=size, is_trial=True
            )


def _drawn_from_rng(scenario: Scenario, case: str, size: int) -> Columns:
    """A block, if the process gives the same for the same stream and another for another."""

    def rng(key: int) -> np.random.Generator:
        return stream(scenario.root(case), "trial", key)

    def refused(fault: str) -> InputError:
        advice = "Draw everything from rng, and give SciPy random_state=rng"
        return InputError(f"{scenario.culprit(case)}: {fault}. {advice}")

    given, before = rng(0), repr(np.random.get_state())  # noqa: NPY002
    columns = scenario.block(case, given, size)
    if repr(np.random.get_state()) != before:  # noqa: NPY002
        raise refused("it uses NumPy's global random state, so no seed could repeat the run")
    # With rng untouched, a whole block will show whether something rare is random all the same.
    is_used = repr(given.bit_generator.state) != repr(rng(0).bit_generator.state) or _has_spawned(given)
    first = columns if is_used else scenario.block(case, rng(0), size := BLOCK)
    if changed := first.keys() - _repeated(first, scenario.block(case, rng(0), size), REORDERED_SUMS):
        raise refused(f"the same rng gave other values of {min(changed)!r}, so it ignores rng")
    least = {name: np.fmin.reduce(values) for name, values in first.items()}
    greatest = {name: np.fmax.reduce(values) for name, values in first.items()}
    stuck = first.keys() - _repeated(least, greatest, REORDERED_SUMS)
    for key in range(1, OTHER_STREAMS + 1):
        stuck &= _repeated(first, scenario.block(case, rng(key), size)) if stuck else set()
    if stuck:
        fault = "so it ignores rng or seeds itself, or that is a fixed design and no draw"
        raise refused(f"every rng gives the same values of {min(stuck)!r}, {fault}")
    return columns


def _has_spawned(rng: np.random.Generator) -> bool:
    return bool(getattr(rng.bit_generator.seed_seq, "n_children_spawned", 0))


def _repeated(first: Columns, second: Columns, slack: float = 0.0) -> set[str]:
    shared = first.keys() & second.keys()
    return {name for name in shared if np.allclose(first[name], second[name], slack, 0, equal_nan=True)}


def _measured(scenario: Scenario, case: str, claim: Claim, **loaded: Any) -> Measured:
    curves: list[Curve] = []
    s, culprit = samples(scenario, case, **loaded), f"the claim '{claim.name}' failed in the scenario {case}"
    with blamed_on(culprit), np.errstate(all="ignore"):
        statement = [part.found(s, curves) for part in claim.parts_on(s)]
        curves += claim.curves(s) if claim.curves and not s.is_trial else []
        outside, erratum = (None if each is None else each(s) for each in (claim.outside, claim.erratum))
        exact_n = claim.required_n(s) if claim.required_n and not s.is_trial else None
    s = samples(scenario, case, **loaded)
    with blamed_on(f"the control of {culprit}"), np.errstate(all="ignore"):
        says, parts = claim.control_on(s)
        control = [part.found(s, None) for part in parts]
    flags = claim.checks_sampler, claim in scenario.claims, scenario.excused.get(claim.name)
    return Measured(
        _claim_row(claim), case, statement, control, says, outside, erratum, *flags, exact_n, curves
    )


def _claim_row(claim: Claim) -> dict[str, str]:
    kind = "software" if claim.checks_sampler else claim.kind
    return {"claim": claim.name} | {key: getattr(claim, key) for key in ABOUT_A_CLAIM} | {"kind": kind}


def _described(scenario: Scenario, case: str, replicates: int) -> tuple[dict[str, Any], list[str]]:
    """The case's row of scenarios.csv, and the phrases of its label."""
    given, described = scenario.cases[case], scenario.described(case)
    written = {key: scenario.written(key, value) for key, value in given.items()}
    label = (given | described).get("label", [f"{key} = {text}" for key, text in written.items()])
    phrases = list(map(str, label if isinstance(label, list | tuple) else [label] if label else []))
    parameters = {key: _cell(value) if is_number(value) else written[key] for key, value in given.items()}
    own = {
        "n": " ".join(f"{n:g}" for n in scenario.n),
        "replicates": replicates,
        "seed": scenario.seed,
        "label": ", ".join(phrases),
        "about": scenario.about,
    }
    names = {"scenario": case, "group": scenario.name, "simulate": declared(scenario.process).name}
    # The engine's own columns win over parameters of the same name.
    return names | parameters | described | own | names, phrases


def _cell(parameter: Any) -> int | float:
    return int(parameter) if isinstance(parameter, Integral) else float(parameter)
