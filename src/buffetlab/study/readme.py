"""The verdict table in the README."""

import re
from collections.abc import Iterable
from pathlib import Path

from buffetlab.errors import InputError
from buffetlab.files import write_text
from buffetlab.study.results import Results
from buffetlab.study.summary import HEADINGS, NOTE, summarise

START, END = "<!-- verdicts:start -->", "<!-- verdicts:end -->"
MARKUP = re.compile(r"[\\`*_\[\]<>|$&~]")


def update_readme(results: Path, readme: Path) -> None:
    """Rewrite what stands between the two markers, and nothing else."""
    text = readme.read_text(encoding="utf-8")
    before, _, rest = text.partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise InputError(f"{readme} has no place for the verdict table: it needs {START} and then {END}")
    rows = [_row(HEADINGS), "|" + "---|" * len(HEADINGS)]
    for part, lines in summarise(Results(results)).items():
        rows += [f"| **{part}** |" + " |" * (len(HEADINGS) - 1), *(_row(line.cells) for line in lines)]
    updated = "\n".join([before + START, *rows, "", NOTE, END + after])
    if updated != text:
        write_text(readme, updated)


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(MARKUP.sub(r"\\\g<0>", cell) for cell in cells) + " |"
