"""The report's parts for other documents: Markdown for a README, and LaTeX for a paper."""

import re
import unicodedata
from collections.abc import Iterable

from buffetlab.report.outline import CONTROLS, USE, WORDS, Line, Outline, Picture, tally
from buffetlab.report.text import converted, literal, mathml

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
ACCENTS = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar"}
SCRIPTS = {"<super>": "^", "<sub>": "_"}
SYMBOL = re.compile(
    f"(.)([{''.join(ACCENTS)}])|[⁰¹²³⁴-ⁿ]+|[₀-ₜᵢⱼ]+|[\u03b1-\u03c9ΓΔΘΛΞΠΣΦΨΩ{''.join(SIGNS)}]"
)


def latex(text: str) -> str:
    pieces = converted(
        text, lambda plain: plain.translate(ESCAPES), lambda math: mathml(math) and f"${math}$"
    )
    return SYMBOL.sub(lambda found: rf"\ensuremath{{{_symbol(found)}}}", pieces)


def _symbol(found: re.Match[str]) -> str:
    if found[2]:
        return f"{ACCENTS[found[2]]}{{{SYMBOL.sub(_symbol, found[1])}}}"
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
    return "\n\n".join([*blocks, "## The words", f"Counts are of scenarios. {markdown(USE)}", words]) + "\n"


def _head(headings: list[str]) -> list[str]:
    return [_markdown_row(map(markdown, headings)), "|" + "---|" * len(headings)]


def _markdown_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"
