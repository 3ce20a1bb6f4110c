"""The report as one HTML page that needs no other file, and the writing of it beside the exports."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cache
from math import ceil
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from buffetlab.base.errors import InputError, counted
from buffetlab.base.writing import write_text
from buffetlab.engine.judging import records
from buffetlab.engine.rule import FAILING
from buffetlab.plots.style import rendered, styled
from buffetlab.report import outline as summary
from buffetlab.report.contents import PAGES, Contents, data_file, drawn
from buffetlab.report.exports import answers, caption, captions, verdict_page, verdict_table
from buffetlab.report.outline import Outline, Picture
from buffetlab.report.text import number, power_of_ten, typeset

# The report as one HTML page that needs no other file, no script and no network.

TEMPLATES = Path(__file__).with_name("templates")
# As many as fit across a phone. A longer ladder goes on in another table, so nothing scrolls or is cut off.
MOST_RUNGS = 5
ADDRESS = re.compile(r"https://[^\s<>\"&]*[^\s<>\"&.,;)]")


@dataclass
class Version:
    """A statement or its control in one scenario."""

    verdict: Any
    """Its row of verdicts.csv."""
    measures: dict[str, dict[float, Any]] = field(default_factory=dict)
    """Rows of evidence.csv by measure and n."""

    @property
    def ladders(self) -> list[list[float]]:
        rungs = sorted({n for by_n in self.measures.values() for n in by_n})
        size = ceil(len(rungs) / ceil(len(rungs) / MOST_RUNGS)) if rungs else 1
        return [rungs[start : start + size] for start in range(0, len(rungs), size)]


def web_page(outline: Outline) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"typeset": typeset, "rung": _rung, "number": number, "counted": counted}
    environment.filters |= {"anchor": _anchor, "linked": _linked, "tally": summary.tally, "cell": _cell}
    environment.tests |= {"given": pd.notna, "failing": FAILING.__contains__}
    trials = _trials(outline)
    return environment.get_template("report.html").render(
        outline=outline,
        summary=summary,
        font=_address("font/woff", (TEMPLATES / "math.woff").read_bytes()),
        scenarios={row.scenario: row for row in outline.results.scenarios.itertuples()},
        trials=trials,
        tried=outline.tables.verdicts.query("role == 'statement'").groupby("scenario", sort=False),
        constants=outline.tables.constants.groupby("constant", sort=False),
        files={name: _files(outline, picture) for name, picture in outline.pictures.items()},
    )


def _trials(outline: Outline) -> dict[str, dict[str, dict[str, Version]]]:
    """By claim, scenario and role."""
    trials: dict[str, dict[str, dict[str, Version]]] = {}
    for row in records(outline.tables.verdicts):
        trials.setdefault(row.claim, {}).setdefault(row.scenario, {})[row.role] = Version(row)
    for row in records(outline.tables.evidence):
        if both := trials.get(row.claim, {}).get(row.scenario):
            both[row.role].measures.setdefault(row.measure, {})[row.n] = row
    return trials


def _files(outline: Outline, picture: Picture) -> dict[str, str]:
    name, files = picture.plot.name, {}
    for suffix, kind in (("png", "image/png"), ("pdf", "application/pdf")):
        if suffix in outline.contents.look.formats:
            content = (outline.out / "figures" / f"{name}.{suffix}").read_bytes()
        else:
            with styled(outline.contents.look):
                content = rendered(drawn(picture.plot, picture.data), suffix)
        files[suffix] = _address(kind, content)
    return files | {
        "csv": _address("text/csv;charset=utf-8", (outline.out / data_file(name)).read_bytes()),
        "tex": _address("application/x-tex;charset=utf-8", caption(picture).encode()),
    }


def _address(kind: str, content: bytes) -> Markup:
    return Markup(f"data:{kind};base64,{b64encode(content).decode()}")


def _anchor(name: str) -> str:
    """Any name as part of an id. No two names give the same, and none has the colon that joins them."""
    return quote(name, safe="=").replace("~", "%7E").replace("%", "~")


def _linked(text: str) -> Markup:
    return Markup(ADDRESS.sub(r'<a href="\g<0>">\g<0></a>', str(typeset(text))))


@cache
def _rung(n: float | str) -> Markup:
    return Markup(re.sub(r"\^\{(\d+)\}", r"<sup>\1</sup>", power_of_ten(float(n))).replace(r" \times ", "×"))


def _cell(row: Any) -> Markup:
    """A row of evidence.csv. A study has tens of thousands, which a template would be slow over."""
    small = [f"±{number(row.error, 2)}"] if row.error > 0 else []
    if row.p_value >= 0:
        small.append("p&lt;1e−16" if row.p_value < 1e-16 else f"p={number(row.p_value, 2)}")
    return Markup(f"{number(row.estimate, 4 if row.target else 3)} <small>{' '.join(small)}</small>")


# Writing the report's files from a study's tables, figure data and figures.

START, END = "<!-- verdicts:start -->", "<!-- verdicts:end -->"


def write_pages(contents: Contents, out: Path) -> None:
    """Writes PAGES."""
    outline = Outline(contents, out)
    writers = (web_page, verdict_page, verdict_table, captions)
    for name, writer in zip(PAGES, writers, strict=True):
        write_text(out / name, writer(outline))


def update_readme(contents: Contents, out: Path, readme: Path) -> None:
    """Rewrite what stands between the two markers of a README in the out folder, and nothing else."""
    text = readme.read_text(encoding="utf-8")
    before, _, rest = text.partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise InputError(f"{readme} has no place for the verdict table: it needs {START} and then {END}")
    block = answers(Outline(contents, out))
    updated = f"{before}{START}\n{block} [Every claim's verdicts](results/verdicts.md).\n{END}{after}"
    if updated != text:
        write_text(readme, updated)
