"""From replicates to the tables of evidence and verdicts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from buffetlab.claims.base import Case, Claim
from buffetlab.claims.registry import CLAIMS
from buffetlab.evidence.pooling import pooled
from buffetlab.evidence.verdicts import ExactFamily, Ladder, Verdict, decide
from buffetlab.study.config import Study
from buffetlab.study.required import thresholds
from buffetlab.study.results import Results
from buffetlab.study.scenario import BUFFET_KEYS, PRIOR_KINDS, Scenario, describe
from buffetlab.study.tables import write_table

Loader = Callable[[Scenario], Mapping[str, Any]]
Row = dict[str, Any]

TABLES = ("verdicts.csv", "evidence.csv", "scenarios.csv", "claims.csv", "required_n.csv")


@dataclass(frozen=True)
class Trial:
    """One version of one claim on one case."""

    claim: Claim
    case: Case
    role: str
    ladder: Ladder
    control: str = ""

    @property
    def key(self) -> Row:
        return {"claim": self.claim.name, "scenario": self.case.name, "role": self.role}


def judge(study: Study, load: Loader, results: Path) -> None:
    trials = [trial for scenario in study.scenarios.values() for trial in _trials(scenario, load(scenario))]
    trials.sort(key=lambda trial: list(CLAIMS).index(trial.claim.name))
    family = ExactFamily.of(trial.ladder for trial in trials)
    verdicts = [
        _verdict_row(t, decide(t.ladder, t.claim.pace_on(t.case), study.tolerances, family), study)
        for t in trials
    ]
    claims = {
        t.claim.name: {"claim": t.claim.name, "source": t.claim.source, "statement": t.claim.statement}
        for t in trials
    }
    tables = {
        "verdicts.csv": verdicts,
        "evidence.csv": [row for trial in trials for row in _evidence_rows(trial, study)],
        "scenarios.csv": [_case_row(s, case) for s in study.scenarios.values() for case in s.cases],
        "claims.csv": list(claims.values()),
    }
    for name, rows in tables.items():
        write_table(pd.DataFrame(rows), results / name)
    write_table(_required_n(study, load), results / "required_n.csv")


def failures(results: Path) -> list[str]:
    return [
        f"the {row.role} of {row.claim} is {row.verdict} in {row.scenario} ({row.measure} at n = {row.n:g})"
        for row in Results(results).failures.itertuples()
    ]


def _trials(scenario: Scenario, samples: Mapping[str, Any]) -> Iterator[Trial]:
    for blocks in zip(
        *(scenario.with_samples(samples, block) for block in range(scenario.blocks)), strict=True
    ):
        for claim in scenario.claims:
            yield Trial(claim, blocks[0], "statement", pooled(list(claim.test(block)) for block in blocks))
            first = claim.control(blocks[0])
            controls = chain([first], map(claim.control, blocks[1:]))
            yield Trial(
                claim, blocks[0], "control", pooled(list(each.rungs) for each in controls), first.says
            )


def _required_n(study: Study, load: Loader) -> pd.DataFrame:
    rows = [
        {"model": case.name} | {key: describe(case.settings[key]) for key in BUFFET_KEYS} | threshold
        for scenario in study.scenarios.values()
        if scenario.finds_required_n
        for case in scenario.with_samples(load(scenario))
        for threshold in thresholds(case, study.tolerances)
    ]
    table = pd.DataFrame(rows, columns=["model", *BUFFET_KEYS, "claim", "n", "method"])
    return table.drop_duplicates([*BUFFET_KEYS, "claim"])


def _verdict_row(trial: Trial, verdict: Verdict, study: Study) -> Row:
    measure = verdict.measure
    return trial.key | {
        "n": verdict.n,
        "replicates": measure.replicates,
        "measure": measure.name,
        "distance": measure.distance,
        "error": measure.error,
        "lower": measure.lower,
        "upper": measure.upper,
        "tolerance": study.tolerances[measure.tolerance],
        "verdict": verdict.word,
        "holds_from": verdict.holds_from,
        "power": verdict.power,
        "outside": trial.claim.outside(trial.case),
        "control": trial.control,
    }


def _evidence_rows(trial: Trial, study: Study) -> Iterator[Row]:
    for n, measures in trial.ladder:
        for m in measures:
            if m.kind != "note" or trial.role == "statement":
                tolerance = None if m.kind == "note" else study.tolerances[m.tolerance]
                yield trial.key | {
                    "n": n,
                    "measure": m.name,
                    "kind": m.kind,
                    "replicates": m.replicates,
                    "estimate": m.estimate,
                    "target": m.target,
                    "error": m.error,
                    "lower": m.lower,
                    "upper": m.upper,
                    "tolerance": tolerance,
                    "p_value": m.p_value,
                }


def _case_row(scenario: Scenario, case: Case) -> Row:
    settings = case.settings
    row: Row = {"scenario": case.name, "group": scenario.name, "simulate": scenario.kind}
    row |= {key: describe(settings[key]) if key in settings else None for key in (*BUFFET_KEYS, "prior")}
    buffet = scenario.kind not in PRIOR_KINDS
    runs_on = buffet and settings.get("limit") and not case.model.weights.constant
    return row | {
        "r": case.theory.r if buffet else None,
        "q": case.theory.q if buffet else None,
        "horizon": settings.get("horizon", 50) if runs_on else None,
        "n": " ".join(f"{n:g}" for n in case.n),
        "replicates": scenario.replicates,
        "seed": scenario.seed,
        "about": scenario.about,
    }
