"""From a scenario's replicates to its findings. Nothing is simulated here, but for the trial."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from buffetlab.base.errors import InputError, blamed_on
from buffetlab.engine.claims.claim import Claim, Curve, Samples
from buffetlab.engine.measures import Finding
from buffetlab.engine.scenario import Scenario, as_text, declared, refusal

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
    cases = scenario.sampling.cases
    rows = [_case_row(scenario, case) for case in cases]
    found = Measurements(rows, list(next(iter(cases.values()))), scenario.finds_required_n)
    for case in cases:
        columns, specimen = load(case)
        found.measured += _measure_case(scenario, scenario.samples(case, columns=columns, specimen=specimen))
    return found


def trial(scenario: Scenario) -> None:
    """Try everything on a few replicates, so that a mistake is named before any long job."""
    sampling = scenario.sampling
    # As many replicates as rungs would hide a transposed column.
    size = TRIAL_REPLICATES + (len(sampling.n) == TRIAL_REPLICATES)
    for case in sampling.cases:
        try:
            columns, specimen = sampling.block(case, "trial", size), sampling.specimen(case)
        except InputError as error:
            waiting = ", ".join(f"'{claim.name}'" for claim in scenario.claims)
            raise InputError(f"{error}. So nothing can be said of {waiting}") from error.__cause__
        s = scenario.samples(case, columns=columns, specimen=specimen, replicates=size, is_trial=True)
        list(_measure_case(replace(scenario, finds_required_n=False), s))


def _measure_case(scenario: Scenario, s: Samples) -> Iterator[Measured]:
    for claim in (*scenario.claims, *(check for check in scenario.checks if not refusal(check, s))):
        curves: list[Curve] = []
        culprit = f"the claim '{claim.name}' failed in the scenario {s.name}"
        with blamed_on(culprit), np.errstate(all="ignore"):
            statement = [part.found(s, curves) for part in claim.parts_on(s)]
            curves += claim.curves(s) if claim.curves and not s.is_trial else []
            outside, erratum = (None if each is None else each(s) for each in (claim.outside, claim.erratum))
            exact_n = claim.required_n(s) if claim.required_n and scenario.finds_required_n else None
        with blamed_on(f"the control of {culprit}"), np.errstate(all="ignore"):
            says, parts = claim.control_on(s)
            control = [part.found(s, None) for part in parts]
        flags = claim.checks_sampler, claim in scenario.claims
        yield Measured(
            _claim_row(claim), s.name, statement, control, says, outside, erratum, *flags, exact_n, curves
        )


def _claim_row(claim: Claim) -> dict[str, str]:
    return {"claim": claim.name} | {key: getattr(claim, key) for key in ABOUT_A_CLAIM}


def _case_row(scenario: Scenario, case: str) -> dict[str, Any]:
    sampling = scenario.sampling
    parameters = {key: as_text(value) for key, value in sampling.cases[case].items()}
    own = {
        "n": " ".join(f"{n:g}" for n in sampling.n),
        "replicates": scenario.replicates,
        "seed": sampling.seed,
        "about": scenario.about,
    }
    label = ", ".join(f"{key} = {text}" for key, text in parameters.items())
    names = {"scenario": case, "group": scenario.name, "simulate": declared(sampling.process).name}
    # The engine's own columns win over parameters of the same name.
    return names | {"label": label} | parameters | sampling.described(case) | own | names
