"""The verdict table as LaTeX, to be \\input by a paper."""

import re
from collections.abc import Iterable

from buffetlab.study.summary import HEADINGS, NOTE, SUPERSCRIPTS, Line

WIDTHS = (0.18, 0.14, 0.165, 0.175, 0.19, 0.15)
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "×": r"$\times$"}
)
DIGITS = {raised: digit for digit, raised in SUPERSCRIPTS.items()}
RAISED = re.compile(f"[{''.join(map(chr, DIGITS))}]+")


def verdict_table(parts: dict[str, list[Line]]) -> str:
    columns = "".join(
        rf">{{\raggedright\arraybackslash}}p{{\dimexpr {width}\linewidth - 2\tabcolsep}}" for width in WIDTHS
    )
    rows = [
        r"% Needs \usepackage{array,longtable}.",
        r"{\scriptsize\setlength{\tabcolsep}{2pt}\setlength{\extrarowheight}{2pt}",
        rf"\begin{{longtable}}{{{columns}}}",
        r"\hline",
        _row(HEADINGS),
        r"\hline\endhead",
    ]
    for part, lines in parts.items():
        rows += [rf"\multicolumn{{{len(WIDTHS)}}}{{l}}{{\emph{{{part}}}}} \\*"]
        rows += [*(_row(line.cells) for line in lines), r"\hline"]
    return "\n".join([*rows, r"\end{longtable}", rf"\noindent {NOTE}\par}}", ""])


def _row(cells: Iterable[str]) -> str:
    text = " & ".join(cell.translate(ESCAPES) for cell in cells)
    text = re.sub(
        r"(?<= )n(?= |$)", "$n$", RAISED.sub(lambda raised: f"$^{{{raised[0].translate(DIGITS)}}}$", text)
    )
    text = re.sub(r"(?<=\d) (?=[a-z]{4})", "~", text)
    # The empty group keeps a leading bracket from being read as an argument of the row before.
    return rf"{{}}{text} \\"
