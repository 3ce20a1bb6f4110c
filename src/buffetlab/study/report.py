"""The report: one page that needs no other file, and the verdict table as LaTeX beside it."""

from base64 import b64encode
from dataclasses import dataclass
from math import inf, isnan
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from buffetlab.files import write_text
from buffetlab.study.figures import PLATES
from buffetlab.study.figures.plate import Plate
from buffetlab.study.latex import verdict_table
from buffetlab.study.mathml import typeset
from buffetlab.study.results import Results
from buffetlab.study.summary import HEADINGS, NOTE, customers, summarise

TEMPLATES = Path(__file__).with_name("templates")
LATEX = "verdicts.tex"
SYMBOLS = {"alpha": "α", "beta": "β", "c": "c"}


@dataclass(frozen=True)
class Version:
    """A statement or its control in one scenario."""

    verdict: Any
    """Its row of verdicts.csv."""
    rungs: list[float]
    measures: dict[str, dict[float, Any]]
    """Rows of evidence.csv by measure and n."""


@dataclass(frozen=True)
class Trial:
    scenario: Any
    statement: Version
    control: Version


@dataclass(frozen=True)
class Picture:
    plate: Plate
    number: int
    home: str | None
    """The claim that it stands under. The others that it illustrates link to it."""
    png: str


def write_report(results: Path, figures: Path, page: Path) -> None:
    tables = Results(results)
    parts = summarise(tables)
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "typeset": typeset,
        "customers": customers,
        "number": _number,
        "setting": _setting,
    }
    environment.tests["given"] = pd.notna
    html = environment.get_template("report.html").render(
        font=_embedded(TEMPLATES / "math.woff"),
        headings=HEADINGS,
        note=NOTE,
        parts=parts,
        trials=_trials(tables),
        failures=list(tables.failures.itertuples()),
        scenarios=tables.scenarios,
        pictures=_pictures(figures, [line.claim for lines in parts.values() for line in lines]),
    )
    write_text(page, html)
    write_text(page.with_name(LATEX), verdict_table(parts))


def _trials(results: Results) -> dict[str, list[Trial]]:
    measured: dict[tuple[Any, ...], dict[str, dict[float, Any]]] = {}
    for row in results.evidence.itertuples():
        measured.setdefault((row.claim, row.scenario, row.role), {}).setdefault(row.measure, {})[row.n] = row
    versions: dict[tuple[Any, ...], dict[str, Version]] = {}
    for row in results.verdicts.itertuples():
        measures = measured.get((row.claim, row.scenario, row.role), {})
        rungs = sorted({n for by_n in measures.values() for n in by_n})
        versions.setdefault((row.claim, row.scenario), {})[row.role] = Version(row, rungs, measures)
    trials: dict[str, list[Trial]] = {}
    for (claim, scenario), both in versions.items():
        trials.setdefault(claim, []).append(Trial(results.scenarios.loc[scenario], **both))
    return trials


def _pictures(figures: Path, claims: list[str]) -> list[Picture]:
    """Numbered in the order of the page."""
    homes = [
        (plate, next((claim for claim in plate.claims if claim in claims and not plate.overview), None))
        for plate in PLATES.values()
        if (figures / f"{plate.name}.png").is_file()
    ]
    homes.sort(key=lambda placed: [None, *claims].index(placed[1]))
    return [
        Picture(plate, number, home, _embedded(figures / f"{plate.name}.png"))
        for number, (plate, home) in enumerate(homes, 1)
    ]


def _embedded(path: Path) -> str:
    return b64encode(path.read_bytes()).decode()


def _number(value: float, digits: int = 3) -> str:
    if isnan(value) or value == inf:
        return "–" if isnan(value) else "∞"
    text = f"{value:,.0f}" if 10**digits <= abs(value) + 0.5 < 10**6 else f"{value:.{digits}g}"
    return text.replace("-", "−")


def _setting(scenario: Any) -> str:
    numbers = [f"{symbol} = {_number(scenario[key], 6)}" for key, symbol in SYMBOLS.items()]
    if pd.notna(scenario.prior):
        return str(scenario.prior)
    horizon = [f"horizon {scenario.horizon:g} n"] if pd.notna(scenario.horizon) else []
    return ", ".join([*numbers, f"R {'≡' if scenario.constant else '∼'} {scenario.weights}", *horizon])
