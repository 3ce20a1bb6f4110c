"""From a scenario's replicates to its findings. `measure` does not ask where the replicates were drawn."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from buffetlab.base.errors import InputError, blamed_on
from buffetlab.engine.claims.claim import Claim, Curve, Samples
from buffetlab.engine.measures import DEFAULTS, Finding
from buffetlab.engine.scenario import BLOCK, Scenario, as_text, declared, is_number
from buffetlab.numerics import Columns
from buffetlab.numerics.parallel import ordered_map

TRIAL_REPLICATES = 16
ABOUT_A_CLAIM = ("title", "source", "statement", "paper")
type Load = Callable[[str], tuple[Mapping[str, Any], Mapping[str, Any]]]
"""Gives a case's columns and its specimen."""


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


def measure(scenario: Scenario, load: Load) -> Measurements:
    rows, phrases = zip(*(_described(scenario, case) for case in scenario.cases), strict=True)
    names, labels = list(next(iter(scenario.cases.values()))), dict(zip(scenario.cases, phrases, strict=True))
    found = Measurements(list(rows), labels, names, scenario.finds_required_n)
    for case in scenario.cases:
        columns, specimen = load(case)
        found.measured += _measure_case(scenario, samples(scenario, case, columns=columns, specimen=specimen))
    return found


def simulated_and_measured(scenario: Scenario, workers: int | None = 1) -> Measurements:
    """What the pipeline's jobs do to a scenario, with one case's samples in memory at a time."""
    replicates = scenario.replicates

    def load(case: str) -> tuple[Columns, Columns]:
        def block(first: int) -> Columns:
            return scenario.draw(case, first, min(BLOCK, replicates - first))

        blocks = list(ordered_map(block, range(0, replicates, BLOCK), label=case, workers=workers))
        return scenario.joined(case, blocks), scenario.specimen(case)

    trial(scenario)
    return measure(scenario, load)


def samples(scenario: Scenario, case: str, **loaded: Any) -> Samples:
    """With no columns, unless `columns` and `specimen` are given."""
    rungs, root = np.array(scenario.n, dtype=float), scenario.root(case)
    known: dict[str, Any] = {
        "replicates": scenario.replicates,
        "tolerances": {**DEFAULTS, **scenario.tolerances},
    }
    return Samples(case, rungs, seed=root, parameters=scenario.cases[case], **known | loaded)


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
            columns, specimen = scenario.block(case, "trial", size), scenario.specimen(case)
        except InputError as error:
            waiting = ", ".join(f"'{claim.name}'" for claim in scenario.claims)
            raise InputError(f"{error}. So nothing can be said of {waiting}") from error.__cause__
        s = samples(scenario, case, columns=columns, specimen=specimen, replicates=size, is_trial=True)
        list(_measure_case(scenario, s))


def _measure_case(scenario: Scenario, s: Samples) -> Iterator[Measured]:
    for claim in tried(scenario, s):
        curves: list[Curve] = []
        culprit = f"the claim '{claim.name}' failed in the scenario {s.name}"
        with blamed_on(culprit), np.errstate(all="ignore"):
            statement = [part.found(s, curves) for part in claim.parts_on(s)]
            curves += claim.curves(s) if claim.curves and not s.is_trial else []
            outside, erratum = (None if each is None else each(s) for each in (claim.outside, claim.erratum))
            is_wanted = scenario.finds_required_n and not s.is_trial
            exact_n = claim.required_n(s) if claim.required_n and is_wanted else None
        with blamed_on(f"the control of {culprit}"), np.errstate(all="ignore"):
            says, parts = claim.control_on(s)
            control = [part.found(s, None) for part in parts]
        flags = claim.checks_sampler, claim in scenario.claims
        yield Measured(
            _claim_row(claim), s.name, statement, control, says, outside, erratum, *flags, exact_n, curves
        )


def _claim_row(claim: Claim) -> dict[str, str]:
    return {"claim": claim.name} | {key: getattr(claim, key) for key in ABOUT_A_CLAIM}


def _described(scenario: Scenario, case: str) -> tuple[dict[str, Any], list[str]]:
    """The case's row of scenarios.csv, and the phrases of its label."""
    given, described = scenario.cases[case], scenario.described(case)
    label = (given | described).get("label", [f"{key} = {as_text(value)}" for key, value in given.items()])
    phrases = list(map(str, label if isinstance(label, list | tuple) else [label] if label else []))
    parameters = {key: _cell(value) for key, value in given.items()}
    own = {
        "n": " ".join(f"{n:g}" for n in scenario.n),
        "replicates": scenario.replicates,
        "seed": scenario.seed,
        "label": ", ".join(phrases),
        "about": scenario.about,
    }
    names = {"scenario": case, "group": scenario.name, "simulate": declared(scenario.process).name}
    # The engine's own columns win over parameters of the same name.
    return names | parameters | described | own | names, phrases


def _cell(parameter: Any) -> int | float | str:
    if not is_number(parameter):
        return as_text(parameter)
    return int(parameter) if isinstance(parameter, Integral) else float(parameter)
