"""The report's files, all written from one outline: Markdown, LaTeX, and an HTML page that stands alone."""

import re
import unicodedata
from base64 import b64encode
from collections.abc import Iterable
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
from buffetlab.report.contents import PAGES, Contents, data_file, drawn
from buffetlab.report.outline import CONTROLS, USE, WORDS, Line, Outline, Picture, tally
from buffetlab.report.text import COMBINING, converted, literal, mathml, number, power_of_ten, typeset

# The verdict table and the captions as LaTeX, to be \input by a paper.

COLUMNS = {
    "Statement": 0.47,
    "Inside its hypotheses": 0.15,
    "Outside them": 0.14,
    "Controls": 0.11,
    "Of use from $n$": 0.13,
}
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)
# pdfLaTeX reads accented Latin letters as they are, and no other mathematics than ASCII.
COMMANDS = r"\leq \geq \neq \approx \equiv \sim \pm \times \cdot \to \Rightarrow \infty \in \surd \sum \int"
SIGNS = dict(zip("≤≥≠≈≡∼±×·→⇒∞∈√∑∫", COMMANDS.split(), strict=True)) | {"−": "-", "ο": "o", "ς": r"\varsigma"}
SCRIPTS = {"<super>": "^", "<sub>": "_"}
SYMBOL = re.compile(
    f"(.)([{''.join(COMBINING)}])|[⁰¹²³⁴-ⁿ]+|[₀-ₜᵢⱼ]+|[\u03b1-\u03c9ΓΔΘΛΞΠΣΦΨΩ{''.join(SIGNS)}]"
)


def latex(text: str) -> str:
    pieces = converted(
        text, lambda plain: plain.translate(ESCAPES), lambda math: mathml(math) and f"${math}$"
    )
    return SYMBOL.sub(lambda found: rf"\ensuremath{{{_symbol(found)}}}", pieces)


def _symbol(found: re.Match[str]) -> str:
    if found[2]:
        return f"{COMBINING[found[2]]}{{{SYMBOL.sub(_symbol, found[1])}}}"
    if script := SCRIPTS.get(unicodedata.decomposition(found[0][0]).partition(" ")[0]):
        return f"{{}}{script}{{{SYMBOL.sub(_symbol, unicodedata.normalize('NFKC', found[0]))}}}"
    if found[0] in SIGNS:
        return SIGNS[found[0]]
    name = unicodedata.name(found[0]).split()[-1].replace("LAMDA", "LAMBDA")
    return "\\" + (name.title() if found[0].isupper() else name.lower())


def caption(picture: Picture) -> str:
    """For one figure, ready to paste."""
    return f"\\caption{{{latex(picture.caption)}}}\n\\label{{fig:{picture.plot.name}}}\n"


def captions(outline: Outline) -> str:
    rows = [
        r"% Needs \usepackage{amsmath,amssymb}. After \input, write \caption{\figurecaption{NAME}}.",
        r"\DeclareRobustCommand{\figurecaption}[1]{\ifcsname buffetlab:#1\endcsname",
        r"  \csname buffetlab:#1\endcsname\else\GenericError{}{No figure is named #1}{}{}\fi}",
        *(
            rf"\expandafter\def\csname buffetlab:{name}\endcsname{{{latex(picture.caption)}}}"
            for name, picture in outline.pictures.items()
        ),
    ]
    return "\n".join([*rows, ""])


def verdict_table(outline: Outline) -> str:
    columns = "".join(
        rf">{{\raggedright\arraybackslash}}p{{\dimexpr {width}\linewidth - 2\tabcolsep}}"
        for width in COLUMNS.values()
    )
    words = f"Verdicts by simulation, as counts of scenarios. {CONTROLS} {USE}"
    head = rf"\hline {' & '.join(COLUMNS)} \\ \hline"
    rows = [
        r"% Needs \usepackage{amsmath,amssymb,array,longtable}.",
        r"{\footnotesize\setlength{\tabcolsep}{4pt}\setlength{\extrarowheight}{4pt}",
        r"\setlength{\LTcapwidth}{\linewidth}",
        rf"\begin{{longtable}}{{{columns}}}",
        rf"\caption[Verdicts by simulation]{{{latex(words)}}}\label{{tab:verdicts}} \\",
        rf"{head} \endfirsthead",
        rf"{head} \endhead",
    ]
    for paper, lines in outline.sections.items():
        across = rf"\multicolumn{{{len(COLUMNS)}}}{{p{{\dimexpr\linewidth - 2\tabcolsep}}}}"
        rows += [rf"{across}{{\textbf{{{latex(paper.title)}}}}} \\*", *map(_latex_row, lines), r"\hline"]
    return "\n".join([*rows, r"\end{longtable}}", ""])


def _latex_row(line: Line) -> str:
    standing, source = line.standing, f" ({latex(line.source)})" if line.source else ""
    cells = (standing.tallies, tally(standing.outside), standing.controls_fail, standing.of_use_from)
    tied = (re.sub(r"(?<=\d) (?=[a-z]{5})", "~", latex(cell)) for cell in cells)
    return " & ".join([rf"\emph{{{latex(line.title)}}}{source}. {latex(line.statement)}", *tied]) + r" \\"


# The headline rows for a README, and the full table as a page of its own.

MARKUP = re.compile(r"[\\`*_\[\]<>|$&~]")
# A bar would end a table's cell, and GitHub escapes the others twice.
IN_FORMULAS = {r"\|": r"\Vert ", "|": r"\vert ", "<": r"\lt ", ">": r"\gt "}


def markdown(text: str) -> str:
    return " ".join(converted(text, lambda plain: MARKUP.sub(r"\\\g<0>", plain), _formula).split())


def _formula(latex: str) -> str | None:
    """Between backticks, GitHub reads no Markdown into a formula."""
    spelled = re.sub(r"\\\||[|<>]", lambda found: IN_FORMULAS[found[0]], latex)
    return mathml(latex) and f"$`{spelled.strip()}`$"


def answers(outline: Outline, root: str = "") -> str:
    """`root` leads from the page to the out folder."""

    def link(picture: Picture | None) -> str:
        formats = outline.contents.look.formats
        suffix = "png" if "png" in formats else formats[0]
        return f"[figure]({root}figures/{picture.plot.name}.{suffix})" if picture else ""

    rows = _head(["Statement", "Verdict", "Decided by", "Of use from $n$", "Picture"])
    for paper, listed in outline.answers.items():
        if len(outline.answers) > 1:
            rows.append(_markdown_row([f"*{markdown(paper.title)}*", "", "", "", ""]))
        for each in listed:
            standing = each.standing
            statement = "<br>".join(filter(None, [f"**{markdown(each.title)}**", markdown(each.formula)]))
            words = map(markdown, (each.deciding, standing.of_use_from))
            rows.append(
                _markdown_row(
                    [statement, f"**{standing.verdict}** {standing.scope}", *words, link(each.picture)]
                )
            )
    notes = [
        f"**{markdown(note.title.rstrip('.'))}.** {markdown(note.text)} "
        + " ".join(markdown(f"{line.title}: {counts}.") for line, counts in note.counts)
        + (f" See the {link(note.picture)}." if note.picture else "")
        for note in outline.notes
    ]
    return "\n\n".join(["\n".join(rows), *notes, markdown(f"{outline.conclusion.line} {CONTROLS}")])


def verdict_page(outline: Outline) -> str:
    blocks = ["# Verdicts", answers(outline, "../")]
    for paper, lines in outline.sections.items():
        rows = _head(
            ["Claim", "Statement", "Inside its hypotheses", "Outside them", "Controls", "Of use from $n$"]
        )
        for line in lines:
            standing = line.standing
            names = dict.fromkeys(map(markdown, filter(None, [line.title, line.source, literal(line.claim)])))
            cells = (standing.tallies, tally(standing.outside), standing.controls_fail, standing.of_use_from)
            rows.append(_markdown_row(["<br>".join(names), *map(markdown, (line.statement, *cells))]))
        blocks += [f"## {markdown(paper.title)}", *map(markdown, paper.references), "\n".join(rows)]
    words = "\n".join(f"- **{word}.** {markdown(meaning)}" for word, meaning in WORDS.items())
    blocks += _known_open(outline)
    return "\n\n".join([*blocks, "## The words", f"Counts are of scenarios. {markdown(USE)}", words]) + "\n"


def _known_open(outline: Outline) -> list[str]:
    rows = [
        _markdown_row(map(markdown, (literal(claim), literal(", ".join(where.scenario)), str(why))))
        for (claim, why), where in outline.known_open
    ]
    return ["## Open statements", "\n".join([*_head(["Claim", "Scenarios", "Why"]), *rows])] if rows else []


def _head(headings: list[str]) -> list[str]:
    return [_markdown_row(map(markdown, headings)), "|" + "---|" * len(headings)]


def _markdown_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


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
    environment.filters |= {"anchor": _anchor, "linked": _linked, "tally": tally, "cell": _cell}
    environment.tests |= {"given": pd.notna, "failing": FAILING.__contains__}
    trials = _trials(outline)
    return environment.get_template("report.html").render(
        outline=outline,
        wording={"controls": CONTROLS, "use": USE, "words": WORDS},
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
    return Markup(power_of_ten(float(n), "×", "10<sup>{}</sup>"))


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
