import shutil
import subprocess
from base64 import b64decode
from html.parser import HTMLParser

import pandas as pd
import pytest

from buffetlab.claims.registry import CLAIMS
from buffetlab.errors import InputError
from buffetlab.study.figures import PLATES
from buffetlab.study.mathml import typeset
from buffetlab.study.readme import END, START, update_readme
from buffetlab.study.report import write_report
from buffetlab.study.results import Results
from buffetlab.study.summary import customers, summarise

AWKWARD = r"<b>5% of A&B_1 | #2 {x} ~ ^ \ </b>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def report(results, figures):
    write_report(results, figures, results / "report.html")
    return Page(results / "report.html")


def change(results, name, column, values):
    table = pd.read_csv(results / name, dtype=str, keep_default_na=False)
    table.assign(**{column: values}).to_csv(results / name, index=False)


@pytest.fixture(scope="module")
def page(every_claim, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    for name in PLATES:
        (folder / f"{name}.png").write_text(name)
    return report(shutil.copytree(every_claim, folder / "results"), folder)


@pytest.fixture
def results(tabulate, tmp_path):
    """One claim in five scenarios, with verdicts set by the test and not by the samples."""
    growth = {"simulate": "dishes", "beta": 0.5, "c": 1, "n": [10, 100], "replicates": 20, "about": AWKWARD}
    growth |= {"grid": {"alpha": [1, 2, 3, 4, 5]}, "claims": ["dishes-clt"]}
    folder = tabulate({"scenarios": {"growth": growth}}, tmp_path / "results")
    trials = [
        ("supported", "100", "", "contradicted"),
        ("supported", "50000", "", "contradicted"),
        ("slow", "", "", "undecided"),
        ("supported", "10", "β is large", "contradicted"),
        ("contradicted", "", "β is large", "contradicted"),
    ]
    change(folder, "verdicts.csv", "verdict", [word for trial in trials for word in (trial[0], trial[3])])
    change(folder, "verdicts.csv", "holds_from", [n for trial in trials for n in (trial[1], "")])
    change(folder, "verdicts.csv", "outside", [trial[2] for trial in trials for _ in range(2)])
    return folder


def test_the_summary_keeps_apart_inside_outside_and_controls(results):
    ((line,),) = summarise(Results(results)).values()
    assert line.cells == (
        "dishes-clt",
        "Theorem 5",
        "2 supported, 1 slow",
        "1 supported, 1 contradicted",
        "4 contradicted, 1 undecided",
        "100 to 5×10⁴",
    )


def test_the_summary_counts_every_verdict_and_says_whose_claim_it_is(every_claim):
    lines = {line.claim: line for part in summarise(Results(every_claim)).values() for line in part}
    counted = sum(
        sum(t.values()) for line in lines.values() for t in (line.inside, line.outside, line.controls)
    )
    assert counted == len(pd.read_csv(every_claim / "verdicts.csv"))
    for claim, word in {
        "cid": "weighted IBP paper",
        "stick-size-biased": "stick-breaking paper",
        "empty-buffet": "erratum",
        "interval-corrected": "conjecture",
        "fit-calibration": "library",
    }.items():
        assert word in lines[claim].standing


def test_the_page_needs_no_other_file_and_its_links_lead_somewhere(page):
    addresses = page.values("href") + page.values("src")
    assert all(address.startswith(("#", "data:")) for address in addresses)
    assert page.text.count("url(") == page.text.count("url(data:") == 1
    assert "script" not in dict(page.tags)
    targets = page.values("id")
    assert len(targets) == len(set(targets))
    assert {address[1:] for address in addresses if address[0] == "#"} <= set(targets)


def test_the_page_has_the_verdicts_first_then_every_claim_and_each_figure_once(page):
    assert page.values("id")[0] == "verdicts"
    assert set(CLAIMS) <= set(page.values("id"))
    assert sorted(b64decode(source.partition(",")[2]).decode() for source in page.values("src")) == sorted(
        PLATES
    )


def test_the_page_has_a_cell_for_each_row_of_evidence(page, every_claim):
    evidence = pd.read_csv(every_claim / "evidence.csv").drop_duplicates(
        ["claim", "scenario", "role", "n", "measure"]
    )
    assert sum(tag == "small" for tag, _ in page.tags) == len(evidence)
    assert all(name in page.text for name in ("KS", "Anderson-Darling", "Jarque-Bera"))


def test_no_formula_is_left_as_latex(page):
    assert "math" in dict(page.tags)
    assert "$" not in page.text and "\\" not in page.text


def test_text_beside_a_formula_is_escaped():
    assert typeset("<i> $a < b$").startswith("&lt;i&gt; <math")


def test_a_users_words_stay_text(results, tmp_path):
    assert report(results, tmp_path).text.count(AWKWARD) == 5


@pytest.mark.parametrize(("word", "role"), [("contradicted", "statement"), ("supported", "control")])
def test_a_failed_run_says_so_at_the_top(results, tmp_path, word, role):
    assert "This run fails" not in report(results, tmp_path).text
    change(results, "verdicts.csv", "verdict", word)
    top = report(results, tmp_path).text.partition("Verdicts")[0]
    assert "This run fails" in top
    assert top.count(f"the {role} of dishes-clt is {word}") == (3 if role == "statement" else 5)


def test_the_latex_table_is_escaped(results, tmp_path):
    change(results, "claims.csv", "source", AWKWARD)
    report(results, tmp_path)
    table = (results / "verdicts.tex").read_text(encoding="ascii")
    assert (
        r"5\% of A\&B\_1 \textbar{} \#2 \{x\} \textasciitilde{} \textasciicircum{} \textbackslash{}" in table
    )
    assert r"100 to 5$\times$10$^{4}$" in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_table_compiles(results, tmp_path):
    change(results, "claims.csv", "source", AWKWARD)
    report(results, tmp_path)
    paper = (
        r"\documentclass{article}\usepackage{array,longtable}\begin{document}\input{verdicts}\end{document}"
    )
    (results / "paper.tex").write_text(paper)
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=results, check=True, stdin=subprocess.DEVNULL)


def test_the_readme_changes_only_between_its_markers(results, tmp_path):
    readme = tmp_path / "README.md"
    readme.write_text(f"# Top\n\n{START}\nstale\n{END}\nThe rest, β.\n", encoding="utf-8")
    change(results, "claims.csv", "source", "a | b")
    update_readme(results, readme)
    text = readme.read_text(encoding="utf-8")
    assert text.startswith(f"# Top\n\n{START}\n") and text.endswith(f"{END}\nThe rest, β.\n")
    assert "stale" not in text
    assert r"| dishes-clt | a \| b | 2 supported, 1 slow |" in text
    update_readme(results, readme)
    assert readme.read_text(encoding="utf-8") == text


@pytest.mark.parametrize("text", ["none", f"{START} and the rest", f"{END} swapped {START}"])
def test_a_readme_without_its_markers_is_left_alone(results, tmp_path, text):
    readme = tmp_path / "README.md"
    readme.write_text(text)
    with pytest.raises(InputError, match="verdicts:end"):
        update_readme(results, readme)
    assert readme.read_text() == text


@pytest.mark.parametrize(
    ("n", "text"), [(82, "82"), (1e3, "10³"), (3e3, "3000"), (25e4, "2.5×10⁵"), (1e300, "10³⁰⁰")]
)
def test_customers(n, text):
    assert customers(n) == text
