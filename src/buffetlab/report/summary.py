"""What the verdicts add up to, in words that the page, the README and the LaTeX table all show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from buffetlab.base.errors import counted
from buffetlab.evidence.verdicts import FAILING, SEVERITY
from buffetlab.report.text import at, number, power_of_ten
from buffetlab.study.tables import split

WORDS = {
    "supported": "The 99% bounds on every measure are within tolerance at rungs tenfold apart; or the "
    "samples meet exact moments that tend to the stated constants; or every exact test passes, with power.",
    "contradicted": "An exact test rejects, or exact moments give another constant than the stated one.",
    "unreached": "Outside tolerance at the largest $n$. Simulation alone cannot tell a slow limit from a "
    "false one.",
    "undecided": "Too few replicates or rungs, or the scenario cannot tell the statement from its control.",
}
CONTROLS = (
    "Each statement is tried beside a control: a wrong version that goes through the same code, and must be "
    "caught. Simulation can support a theorem; it never proves one."
)
USE = (
    "A limit is of use from the $n$ at which it comes within tolerance; past the largest $n$ simulated, "
    "exact moments say where that is."
)


@dataclass(frozen=True)
class Standing:
    """The verdicts on one or more claims."""

    inside: pd.DataFrame
    """The statements inside their hypotheses, less the errata."""
    errata: pd.DataFrame
    outside: pd.DataFrame
    controls: pd.DataFrame

    @classmethod
    def of(cls, verdicts: pd.DataFrame, claims: Sequence[str]) -> Standing:
        return cls(*split(verdicts[verdicts.claim.isin(claims)]))

    @property
    def verdict(self) -> str:
        """The worst inside the hypotheses. With none there, what stands in its place."""
        if len(self.inside):
            return max(self.inside.verdict, key=SEVERITY.index)
        return "false as printed" if len(self.errata) else "outside its hypotheses"

    @property
    def scope(self) -> str:
        """Where the verdict holds, and what was set apart from it."""
        rows = self.inside if len(self.inside) else self.errata if len(self.errata) else self.outside
        total, worst = rows.scenario.nunique(), rows.scenario[rows.verdict == self.verdict].nunique()
        words = f"in {f'{worst} of ' if 0 < worst < total else ''}{counted(total, 'scenario')}"
        apart = self.errata.scenario.nunique() if len(self.inside) else 0
        return words + (f"; false as printed in {apart}" if apart else "")

    @property
    def tallies(self) -> str:
        errata = f"{len(self.errata)} false as printed" if len(self.errata) else ""
        return ", ".join(filter(None, [tally(self.inside), errata]))

    @property
    def controls_fail(self) -> str:
        failing, total = int(self.controls.verdict.isin(FAILING).sum()), len(self.controls)
        if failing < total:
            return f"{failing} of {total} caught"
        return "caught" if total == 1 else f"all {total} caught"

    @property
    def of_use_from(self) -> str:
        rows = self.inside[self.inside.verdict == "supported"]
        if len(rows) and len(rows) == len(self.inside) and (rows.route == "exact").all():
            return "every $n$ tried"
        starts = np.sort(rows.holds_from[rows.route != "exact"].fillna(np.inf).to_numpy(float))
        if not starts.size:
            return ""
        low, middle, high = (_rung(starts[index]) for index in (0, (starts.size - 1) // 2, -1))
        span = low if low == high else f"{low} to {high}" + (f" (median {middle})" if starts.size > 2 else "")
        return span + (" where supported" if len(rows) < len(self.inside) else "")

    def deciding(self, evidence: pd.DataFrame, measure: str | None = None) -> str:
        """The figure behind the verdict, at each scenario's largest n; or the reason for a bad one."""
        if self.verdict != "supported":
            rows = self.inside[self.inside.verdict == self.verdict]
            if self.verdict != "contradicted" and len(rows) and (rows.distance > rows.tolerance).all():
                row = rows.iloc[(rows.distance / rows.tolerance).argmax()]
                distance, tolerance = number(row.distance, 2), number(row.tolerance)
                return f"{row.measure} off by {distance} at {at(row.n)}, against a tolerance of {tolerance}"
            return str([*rows.reason, *self.errata.reason, *self.outside.reason, ""][0])
        keys = ["claim", "scenario", "role"]
        rows = evidence.merge(self.inside[[*keys, "route"]], on=keys).dropna(subset="estimate")
        slow, count = rows.route == "moments", self.inside.scenario[self.inside.route == "moments"].nunique()
        direct = _reading(rows[~slow & rows.kind.isin(["limit", "exact"])], measure)
        if not count:
            return direct
        shape = _reading(rows[slow & (rows.kind == "shape")], measure and f"standardised {measure}")
        if direct:
            return f"{direct}; {counted(count, 'slower scenario')} by exact moments"
        return "exact moments tend to the stated constants" + (f"; {shape}" if shape else "")


def tally(rows: pd.DataFrame) -> str:
    counts = rows.verdict.value_counts()
    return ", ".join(f"{counts[word]} {word}" for word in SEVERITY if word in counts)


def _reading(rows: pd.DataFrame, measure: str | None) -> str:
    if rows.empty:
        return ""
    names = rows.measure.str.rpartition(": ")[2]
    if measure is None or not ((names == measure) | (rows.measure == measure)).any():
        covers = names.str.contains("coverage")
        levels = names[covers].iloc[(rows.target[covers] - 0.95).abs().argsort()[:1]]
        measure = [*names[names.str.fullmatch("(standardised )?KS")][:1], *levels, names.iloc[0]][0]
    rows = rows[(names == measure) | (rows.measure == measure)]
    rows = rows[rows.n == rows.groupby(["claim", "scenario"]).n.transform("max")]
    rungs = at(rows.n.min()) + (f" to {_rung(rows.n.max())}" if rows.n.nunique() > 1 else "")
    if "coverage" in measure:
        shares = " to ".join(
            dict.fromkeys(f"{share:.3f}" for share in (rows.estimate.min(), rows.estimate.max()))
        )
        name = measure.rpartition(" ")[0]
        return f"{name} {shares} for a nominal {rows.target.iloc[0]:g}, at {rungs}"
    worst = number((rows.estimate - rows.target).abs().max(), 2)
    verb = "off by " if (rows.target != 0).any() or measure.endswith(("mean", "variance")) else ""
    return f"{measure} {verb}{'up to ' if len(rows) > 1 else ''}{worst} at {rungs}"


def _rung(n: float) -> str:
    return f"${power_of_ten(float(f'{n:.3g}'))}$" if np.isfinite(n) else "past $10^{300}$"
