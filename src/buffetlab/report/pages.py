"""Writing the report's files from a study's tables, figure data and figures."""

from pathlib import Path

from buffetlab.base.errors import InputError
from buffetlab.base.writing import write_text
from buffetlab.report import latex, markdown
from buffetlab.report.contents import PAGES, Contents
from buffetlab.report.outline import Outline
from buffetlab.report.web_page import web_page

START, END = "<!-- verdicts:start -->", "<!-- verdicts:end -->"


def write_pages(contents: Contents, out: Path) -> None:
    """Writes PAGES."""
    outline = Outline(contents, out)
    writers = (web_page, markdown.verdict_page, latex.verdict_table, latex.captions)
    for name, writer in zip(PAGES, writers, strict=True):
        write_text(out / name, writer(outline))


def update_readme(contents: Contents, out: Path, readme: Path) -> None:
    """Rewrite what stands between the two markers of a README in the out folder, and nothing else."""
    text = readme.read_text(encoding="utf-8")
    before, _, rest = text.partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise InputError(f"{readme} has no place for the verdict table: it needs {START} and then {END}")
    block = markdown.answers(Outline(contents, out))
    updated = f"{before}{START}\n{block} [Every claim's verdicts](results/verdicts.md).\n{END}{after}"
    if updated != text:
        write_text(readme, updated)
