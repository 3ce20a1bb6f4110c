"""A saved study in the order of its report: papers, their headline rows and claims, and numbered figures."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from buffetlab.report.contents import Contents
from buffetlab.report.declarations import Headline, Paper, Plot, Remark
from buffetlab.report.figures import read_data
from buffetlab.report.study_results import StudyResults
from buffetlab.report.summary import Standing, tally
from buffetlab.report.text import literal
from buffetlab.study.folders import MANIFEST
from buffetlab.study.process import blamed_on
from buffetlab.study.tables import Tables, conclude, records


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
        self.results = StudyResults(Tables.read(out / "results"))
        self.tables = self.results.tables
        self.conclusion = conclude(self.tables.verdicts, contents.strict)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return dict(json.loads((self.out / MANIFEST).read_bytes()))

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
        deciding = standing.deciding(self.tables.evidence, headline.measure)
        return Answer(
            headline.title, headline.formula, claims[0], standing, deciding, self._picture(headline)
        )

    def _picture(self, row: Headline | Remark) -> Picture | None:
        about = (each for claim in row.claims for each in self.pictures.values() if claim in each.claims)
        return self.pictures.get(row.figure or "") or next(about, None)


def _counts(standing: Standing) -> str:
    outside = f"outside its hypotheses, {tally(standing.outside)}" if len(standing.outside) else ""
    return "; ".join(filter(None, [standing.tallies, outside]))
