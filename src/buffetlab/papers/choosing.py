"""Which scenarios a panel shows. They are chosen by their parameters, never by name or verdict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import buffetlab as bl
from buffetlab.report import drawing

type Rows = Callable[[bl.StudyResults], pd.DataFrame]
EVIDENCE = ["scenario", "label", "claim", "role", "part", "name", "n", "replicates", "estimate"]
EVIDENCE += ["error", "target", "distance", "lower", "upper", "tolerance"]


@dataclass(frozen=True)
class Choice:
    """Conditions are pandas queries on scenarios.csv, with `inside`, `rungs` and the largest rung `top`."""

    claim: str
    where: str = ""
    prefer: Sequence[str] = ()
    """Each is applied in turn, unless it would leave none."""
    beside: str = ""
    """Scenarios that try this claim too are preferred."""
    unlike: Choice | None = None
    alike: Sequence[str] = ()
    """Only those with the commonest values of these columns."""
    per: Sequence[str] = ()
    """One for each value of these columns, evenly thinned to `most`. Without any, one in all."""
    most: int = 4
    best: str = "rungs"
    """Among equals, this is made largest."""

    def scenarios(self, results: bl.StudyResults) -> list[str]:
        table = _tried(results, self.claim)
        if self.unlike:
            table = table[~table.scenario.isin(self.unlike.scenarios(results))]
        if (table := table.query(self.where) if self.where and len(table) else table).empty:
            return []
        verdicts = results.tables.verdicts
        table = table.assign(beside=table.scenario.isin(verdicts.scenario[verdicts.claim == self.beside]))
        for condition in ("beside", *self.prefer):
            table = kept if len(kept := table.query(condition)) else table
        table = commonest(table, *self.alike).assign(merit=lambda rows: np.asarray(rows.eval(self.best)))
        ranked = table.sort_values(["merit", "top", "replicates"], ascending=False, kind="stable")
        if not self.per:
            return [ranked.scenario.iloc[0]]
        return spaced(ranked.drop_duplicates(list(self.per)).sort_values(list(self.per)).scenario, self.most)

    def evidence(self, measure: str, part: str = ".*", roles: str = "statement", claim: str = "") -> Rows:
        """`measure`, `part` and `roles` are regular expressions. `claim` is by default the choice's own."""

        def read(results: bl.StudyResults, chosen: list[str]) -> pd.DataFrame:
            rows = results.evidence[results.evidence.claim == (claim or self.claim)]
            rows = rows.loc[rows.scenario.isin(chosen) & rows.estimate.notna(), EVIDENCE]
            for column, pattern in {"name": measure, "part": part, "role": roles}.items():
                rows = rows[rows[column].str.fullmatch(pattern)]
            return rows

        return self._rows(read)

    def curves(self, *names: str, part: str | None = None, claim: str = "") -> Rows:
        def read(results: bl.StudyResults, chosen: list[str]) -> pd.DataFrame:
            rows = pd.concat([results.curves(claim or self.claim, name, chosen, part) for name in names])
            settings = {*results.scenarios.columns, "rungs"} - {"scenario", "label", "n", "replicates"}
            return rows.drop(columns=list(settings))

        return self._rows(read)

    def quantiles(self, scale: str, part: str | None = None) -> Rows:
        def read(results: bl.StudyResults, chosen: list[str]) -> pd.DataFrame:
            rows = results.quantiles(self.claim, chosen, part)
            return rows.loc[rows.scale == scale, drawing.QQ_COLUMNS] if len(rows) else rows

        return self._rows(read)

    def _rows(self, read: Callable[[bl.StudyResults, list[str]], pd.DataFrame]) -> Rows:
        def in_order(results: bl.StudyResults) -> pd.DataFrame:
            if not (chosen := self.scenarios(results)):
                return pd.DataFrame()
            rows = read(results, chosen)
            return rows.sort_values("scenario", key=lambda names: names.map(chosen.index), kind="stable")

        return in_order


def then(source: Rows, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Rows:
    return lambda results: change(rows) if len(rows := source(results)) else rows


def joined(*sources: Rows) -> Rows:
    return lambda results: pd.concat([source(results) for source in sources], ignore_index=True)


def at_rungs(source: Rows, count: int = 1) -> Rows:
    """At each scenario's largest n, and for a larger `count` at as many from its smallest on."""

    def kept(n: pd.Series) -> pd.Series:
        return n.isin(spaced(sorted(set(n), reverse=True), count))

    return then(source, lambda rows: rows[rows.groupby("scenario").n.transform(kept).to_numpy(bool)])


def commonest(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """The scenarios that share the most usual values of `keys`."""
    if rows.empty or not keys:
        return rows
    groups = (group for _, group in rows.groupby(list(keys), sort=False, dropna=False))
    return max(groups, key=lambda group: group.scenario.nunique())


def with_numbers(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """A process's parameters are text until the tables have been saved and read back."""
    numbers = {name: pd.to_numeric(rows[name], errors="coerce") for name in columns}
    return rows.assign(**{name: each for name, each in numbers.items() if each.count() == rows[name].count()})


def spaced(values: Iterable[Any], most: int) -> list[Any]:
    listed = list(values)
    return [listed[round(k)] for k in np.linspace(0, len(listed) - 1, min(most, len(listed)))]


def _tried(results: bl.StudyResults, claim: str) -> pd.DataFrame:
    verdicts = results.tables.verdicts
    judged = verdicts[(verdicts.claim == claim) & (verdicts.role == "statement")]
    table = results.scenarios[results.scenarios.scenario.isin(judged.scenario)]
    table = with_numbers(table, *table.columns.drop(["scenario", "label", "n", "constant"], errors="ignore"))
    ladders = [str(rungs).split() for rungs in table.n]
    return table.assign(
        inside=table.scenario.isin(judged.scenario[judged.outside.isna()]),
        rungs=[len(ladder) for ladder in ladders],
        top=[float(ladder[-1]) for ladder in ladders],
    )
