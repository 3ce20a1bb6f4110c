"""Reading a finished study's tables, for the figures and the report. Nothing here loads a model."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

PROPERTIES = ["scenario", "simulate", "alpha", "beta", "c", "weights", "prior", "r", "constant"]
TEXT = ("scenario", "group", "model", "about", "weights", "prior", "outside", "control")


class Curve(NamedTuple):
    name: str
    n: float
    x: NDArray[np.float64]
    y: NDArray[np.float64]


@dataclass(frozen=True)
class Exhibit:
    """The curves taken from one scenario."""

    setting: Any
    """Its row of scenarios.csv."""
    curves: list[Curve]

    def all(self, name: str) -> list[Curve]:
        return [curve for curve in self.curves if curve.name == name]

    def __getitem__(self, name: str) -> Curve:
        return self.all(name)[0]


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def table(self, name: str) -> pd.DataFrame:
        """Only a blank is missing: a scenario may be called `NA`, or `1`."""
        path = self.folder / f"{name}.csv"
        return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=dict.fromkeys(TEXT, "str"))

    @cached_property
    def scenarios(self) -> pd.DataFrame:
        table = self.table("scenarios")
        table["constant"] = pd.to_numeric(table.weights, errors="coerce").notna()
        return table.set_index("scenario", drop=False).rename_axis(None)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return self.table("verdicts")

    @property
    def failures(self) -> pd.DataFrame:
        """Each statement contradicted inside its hypotheses, and each control that is supported."""
        return self.verdicts.query(
            "role == 'statement' and verdict == 'contradicted' and outside.isna()"
            " or role == 'control' and verdict == 'supported'"
        )

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """With the scenario's properties, the hypothesis that it breaks, and the distance from the target."""
        keys = ["claim", "scenario", "role"]
        table = self.table("evidence").merge(self.scenarios[PROPERTIES], on="scenario", how="left")
        table = table.merge(self.verdicts[[*keys, "outside"]], on=keys, how="left")
        return table.assign(distance=(table.estimate - table.target).abs())

    def measured(self, claim: str, measure: str = ".*", role: str = "statement") -> pd.DataFrame:
        """The evidence on a claim, for the measures whose names match a regular expression."""
        rows = self.evidence[(self.evidence.claim == claim) & (self.evidence.role == role)]
        return rows[rows.measure.str.fullmatch(measure) & rows.estimate.notna()]

    def exhibits(self, name: str) -> list[Exhibit]:
        curves, points = self._exhibits
        return [
            Exhibit(
                self.scenarios.loc[scenario],
                [Curve(row.name, row.n, *points[row.curve]) for row in rows.itertuples()],
            )
            for scenario, rows in curves[curves.exhibit == name].groupby("scenario", sort=False)
            if rows.curve.isin(points).all()
        ]

    @cached_property
    def _exhibits(self) -> tuple[pd.DataFrame, dict[int, Any]]:
        points = self.table("exhibits/points").groupby("curve")
        return self.table("exhibits/curves"), {k: rows[["x", "y"]].to_numpy(float).T for k, rows in points}
