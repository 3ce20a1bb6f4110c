"""A saved study in the order of its report, and in the words that the page, README and LaTeX table share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from buffetlab.base.errors import blamed_on, counted
from buffetlab.engine.judging import conclude, records, split
from buffetlab.engine.rule import FAILING, SEVERITY
from buffetlab.report.contents import Contents, read_data
from buffetlab.report.declarations import Headline, Paper, Plot, Remark, StudyResults
from buffetlab.report.folder import read_tables, saved_manifest
from buffetlab.report.text import at, literal, number, power_of_ten

# What the verdicts add up to, in words that the page, the README and the LaTeX table all show.

WORDS = {
    "supported": "The 99% bounds on every measure are within tolerance at rungs tenfold apart, and every gap "
    "that is seen falls. Or that holds once the statistic is standardised by exact moments, which the "
    "samples meet and which tend to the stated constants. Or every exact test passes, with power.",
    "contradicted": "An exact test rejects, or exact moments give another constant than the stated one.",
    "unreached": "Outside tolerance at the largest $n$, or with a gap that does not fall. Simulation alone "
    "cannot tell a slow limit from a false one.",
    "undecided": "Too few replicates or rungs, a gap that is not seen to fall, or a scenario that cannot "
    "tell the statement from its control.",
}
CONTROLS = (
    "Each statement is tried beside a control: a wrong version that goes through the same code, and must be "
    "caught. Simulation can support a theorem; it never proves one."
)
USE = (
    "A limit is of use from the $n$ at which it comes within tolerance. That is computed exactly, "
    "interpolated between rungs or projected from exact moments, or else it is unknown."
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
    def counted(self) -> pd.DataFrame:
        """Those inside, less the ones that the config names as open; unless there are no others."""
        others = self.inside[self.inside.known_open.isna()]
        return others if len(others) else self.inside

    @property
    def verdict(self) -> str:
        """The worst that is counted. With none inside the hypotheses, what stands in its place."""
        if len(self.inside):
            return max(self.counted.verdict, key=SEVERITY.index)
        return "false as printed" if len(self.errata) else "outside its hypotheses"

    @property
    def scope(self) -> str:
        """Where the verdict holds, and what was set apart from it."""
        rows = self.counted if len(self.inside) else self.errata if len(self.errata) else self.outside
        total, worst = rows.scenario.nunique(), rows.scenario[rows.verdict == self.verdict].nunique()
        words = f"in {f'{worst} of ' if 0 < worst < total else ''}{counted(total, 'scenario')}"
        apart = {"open": self.inside.drop(self.counted.index), "false as printed": self.errata}
        for what, others in apart.items():
            words += f"; {what} in {others.scenario.nunique()}" if len(others) and len(self.inside) else ""
        return words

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
        limits = rows.holds_from[rows.route != "exact"]
        starts, unknown = np.sort(limits.dropna().to_numpy(float)), int(limits.isna().sum())
        if not starts.size:
            return "unknown" if unknown else ""
        low, middle, high = (_rung(starts[index]) for index in (0, (starts.size - 1) // 2, -1))
        span = low if low == high else f"{low} to {high}" + (f" (median {middle})" if starts.size > 2 else "")
        span += " where supported" if len(rows) < len(self.inside) else ""
        return span + (f"; unknown in {unknown}" if unknown else "")

    def deciding(self, evidence: pd.DataFrame, measure: str | None = None) -> str:
        """The figure at the largest n of each scenario, open ones too; or the reason for a bad verdict."""
        if self.verdict != "supported":
            rows = self.inside[self.inside.verdict == self.verdict]
            if self.verdict != "contradicted" and len(rows) and (rows.distance > rows.tolerance).all():
                row = rows.iloc[(rows.distance / rows.tolerance).argmax()]
                distance, tolerance = number(row.distance, 2), number(row.tolerance)
                return f"{row.measure} off by {distance} at {at(row.n)}, against a tolerance of {tolerance}"
            return str([*rows.reason, *self.errata.reason, *self.outside.reason, ""][0])
        keys = ["claim", "scenario", "role"]
        rows = evidence.merge(self.inside[keys], on=keys).dropna(subset="estimate")
        own = _reading(rows[rows.kind.isin(["limit", "exact"])], measure)
        if not len(slow := self.inside.query("verdict == 'supported' and route == 'moments'")):
            return own
        shapes = rows[rows.kind == "shape"].merge(slow[keys], on=keys)
        shape = _reading(shapes, measure and f"standardised {measure}")
        where = counted(slow.scenario.nunique(), "slow scenario")
        by_moments = f"in {where}, exact moments tend to the stated constants"
        return f"{own}; {by_moments}" + (f", with {shape}" if shape else "")


def tally(rows: pd.DataFrame) -> str:
    counts = rows.verdict.value_counts()
    return ", ".join(f"{counts[word]} {word}" for word in SEVERITY if word in counts)


def _reading(rows: pd.DataFrame, measure: str | None) -> str:
    if rows.empty:
        return ""
    if not ((rows.name == measure) | (rows.measure == measure)).any():
        levels = rows[rows.quantity == "coverage"].sort_values("target", key=lambda level: abs(level - 0.95))
        measure = pd.concat([rows.query("quantity == 'KS' and given_cell == ''"), levels, rows]).name.iloc[0]
    rows = rows[(rows.name == measure) | (rows.measure == measure)]
    rows = rows[rows.n == rows.groupby(["claim", "scenario"]).n.transform("max")]
    rungs = at(rows.n.min()) + (f" to {_rung(rows.n.max())}" if rows.n.nunique() > 1 else "")
    if (quantity := rows.quantity.iloc[0]) == "coverage":
        shares = " to ".join(
            dict.fromkeys(f"{share:.3f}" for share in (rows.estimate.min(), rows.estimate.max()))
        )
        name = "standardised coverage" if rows.kind.iloc[0] == "shape" else "coverage"
        return f"{name} {shares} for a nominal {rows.target.iloc[0]:g}, at {rungs}"
    worst = number((rows.estimate - rows.target).abs().max(), 2)
    verb = (
        "off by " if (rows.target != 0).any() or quantity in ("mean", "exact mean", "exact variance") else ""
    )
    of = f" of the {rows.of.iloc[0]}" if pd.notna(rows.of.iloc[0]) else ""
    return f"{measure}{of} {verb}{'up to ' if len(rows) > 1 else ''}{worst} at {rungs}"


def _rung(n: float) -> str:
    return f"${power_of_ten(float(f'{n:.3g}'))}$" if np.isfinite(n) else "past $10^{300}$"


# A saved study in the order of its report: papers, their headline rows and claims, and numbered figures.


@dataclass(frozen=True)
class Picture:
    plot: Plot
    number: int
    claims: list[str]
    """It stands under the first, and the others link to it."""
    caption: str
    data: pd.DataFrame


@dataclass(frozen=True)
class Line:
    """A claim."""

    claim: str
    title: str
    source: str
    statement: str
    standing: Standing


@dataclass(frozen=True)
class Answer:
    """A headline row."""

    title: str
    formula: str
    claim: str
    standing: Standing
    deciding: str
    picture: Picture | None


@dataclass(frozen=True)
class Note:
    """A remark, with the verdicts on its claims."""

    title: str
    text: str
    counts: list[tuple[Line, str]]
    picture: Picture | None


class Outline:
    def __init__(self, contents: Contents, out: Path) -> None:
        self.contents, self.out = contents, out
        self.results = StudyResults(read_tables(out))
        self.tables = self.results.tables
        self.conclusion = conclude(self.tables.verdicts, contents.strict)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return saved_manifest(self.out)

    @cached_property
    def known_open(self) -> list[tuple[Any, pd.DataFrame]]:
        """The statements that the config names as open and that are so, by claim and reason."""
        stated = self.tables.verdicts.query("role == 'statement'")
        return list(stated.groupby(["claim", "known_open"], sort=False))

    @cached_property
    def sections(self) -> dict[Paper, list[Line]]:
        """Claims that name no declared paper are grouped by the words that they give."""
        claims, sections = self.tables.claims.fillna(""), {}
        for key in claims.paper.unique():
            title = key or ("Other claims" if claims.paper.nunique() > 1 else "Claims")
            sections[self.contents.papers.get(key) or Paper(key, title)] = [
                Line(
                    row.claim,
                    row.title or literal(row.claim),
                    row.source,
                    row.statement,
                    self._standing(row.claim),
                )
                for row in records(claims[claims.paper == key])
            ]
        return sections

    @cached_property
    def lines(self) -> dict[str, Line]:
        return {line.claim: line for lines in self.sections.values() for line in lines}

    @cached_property
    def pictures(self) -> dict[str, Picture]:
        """Those that have something to show, in the order of the page."""
        order = list(self.lines)
        placed = [
            (plot, [c for c in plot.claims if c in self.lines]) for plot in self.contents.plots.values()
        ]
        pictures: dict[str, Picture] = {}
        leading = {headline.figure for paper in self.sections for headline in paper.headlines}
        # Under a claim, its headline's figure comes first, and those that it shares with many come last.
        placed = [(plot, claims) for plot, claims in placed if claims]
        placed.sort(key=lambda pair: (order.index(pair[1][0]), pair[0].name not in leading, len(pair[1])))
        for plot, claims in placed:
            if len(data := read_data(self.out, plot.name)):
                with blamed_on(f"the caption of the figure '{plot.name}' failed"):
                    caption = plot.caption(data) if callable(plot.caption) else plot.caption
                pictures[plot.name] = Picture(plot, len(pictures) + 1, claims, caption, data)
        return pictures

    @cached_property
    def answers(self) -> dict[Paper, list[Answer]]:
        """A paper's headlines. Without any, a row for each claim; unless it is bundled and others lead."""
        declared = {
            paper: [headline for headline in paper.headlines if self._tried(headline)]
            for paper in self.sections
        }
        leads, answers = any(declared.values()), {}
        for paper, lines in self.sections.items():
            own = [line for line in lines if not (leads and line.claim in self.contents.bundled)]
            headlines = declared[paper] or [
                Headline(
                    line.title + (f" ({line.source})" if line.source else ""), line.statement, [line.claim]
                )
                for line in own
            ]
            if headlines:
                answers[paper] = list(map(self._answer, headlines))
        return answers

    @cached_property
    def notes(self) -> list[Note]:
        notes = []
        for remark in (remark for paper in self.sections for remark in paper.remarks if self._tried(remark)):
            with blamed_on(f"the remark '{remark.title}' failed"):
                text = remark.text(self.results) if callable(remark.text) else remark.text
            if text:
                counts = [
                    (self.lines[claim], _counts(self.lines[claim].standing)) for claim in self._tried(remark)
                ]
                notes.append(Note(remark.title, text, counts, self._picture(remark)))
        return notes

    def _standing(self, *claims: str) -> Standing:
        return Standing.of(self.tables.verdicts, claims)

    def _tried(self, row: Headline | Remark) -> list[str]:
        return [claim for claim in row.claims if claim in self.lines]

    def _answer(self, headline: Headline) -> Answer:
        claims = self._tried(headline)
        standing = self._standing(*claims)
        deciding = standing.deciding(self.tables.evidence.merge(self.tables.measures), headline.measure)
        return Answer(
            headline.title, headline.formula, claims[0], standing, deciding, self._picture(headline)
        )

    def _picture(self, row: Headline | Remark) -> Picture | None:
        about = (each for claim in row.claims for each in self.pictures.values() if claim in each.claims)
        return self.pictures.get(row.figure or "") or next(about, None)


def _counts(standing: Standing) -> str:
    outside = f"outside its hypotheses, {tally(standing.outside)}" if len(standing.outside) else ""
    return "; ".join(filter(None, [standing.tallies, outside]))
