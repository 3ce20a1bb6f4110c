import json
import re
import shutil
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser

import pandas as pd
import pytest
from report import walks
from scipy import stats

import buffetlab as bl
from buffetlab.report.contents import PAGES, Contents
from buffetlab.report.folder import read_tables, table_files, write_tables
from buffetlab.report.pages import END, START, update_readme, write_pages


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def page_in(out):
    return Page((out / "results" / "report.html").read_text(encoding="utf-8"))


@pytest.fixture
def copy(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "copy")


@pytest.fixture
def contents(result):
    return Contents.of(result.scenarios, [walks.paper()])


def test_save_writes_the_files_that_were_planned_and_the_tables(result, saved, contents):
    written = {path.relative_to(saved).as_posix() for path in saved.rglob("[!.]*") if path.is_file()}
    tables = {*map(str, table_files()), "results/manifest.json"}
    assert written == {*tables, *PAGES, *contents.data_files, *contents.figure_files()}
    assert read_tables(saved).verdicts.verdict.tolist() == result.verdicts.verdict.tolist()


def test_save_replaces_only_its_own_files(tmp_path):
    walks.verify([walks.LLN], replicates=40).save(tmp_path, dpi=50)
    second = walks.verify([walks.MOMENTS], replicates=40)
    second.save(tmp_path, dpi=50)
    assert not (tmp_path / "figures" / "lln.pdf").exists()
    (tmp_path / "figures" / "moments.pdf").write_text("mine")
    with pytest.raises(bl.InputError, match=r"moments\.pdf would be lost"):
        second.save(tmp_path)
    assert (tmp_path / "figures" / "moments.pdf").read_text() == "mine"
    second.save(tmp_path, force=True, dpi=50)
    assert (tmp_path / "figures" / "moments.pdf").read_bytes().startswith(b"%PDF")


def test_save_leaves_a_checkouts_results_alone(result, tmp_path):
    (tmp_path / "src" / "buffetlab").mkdir(parents=True)
    with pytest.raises(bl.InputError, match="committed results"):
        result.save(tmp_path, force=True)


def test_the_page_needs_no_other_file_and_its_links_lead_somewhere(saved):
    page = page_in(saved)
    addresses, targets = page.values("href") + page.values("src"), page.values("id")
    assert all(address.startswith(("#", "data:")) for address in addresses)
    assert page.text.count("url(") == page.text.count("url(data:") == 1
    assert "script" not in dict(page.tags)
    assert len(targets) == len(set(targets)) and targets[0] == "answers"
    assert {address[1:] for address in addresses if address[0] == "#"} <= set(targets)
    assert "$" not in page.text and "\\" not in page.text


def test_each_figure_can_be_saved_from_the_page_with_its_numbers_and_caption(saved):
    links = [attributes for _, attributes in page_in(saved).tags if "download" in attributes]
    files = {each["download"]: b64decode(each["href"].partition(",")[2]) for each in links}
    for claim in walks.TRUE:
        assert files[f"{claim.name}.pdf"] == (saved / f"figures/{claim.name}.pdf").read_bytes()
        assert files[f"{claim.name}.csv"] == (saved / f"results/figure-data/{claim.name}.csv").read_bytes()
    assert walks.CLT.statement in files["clt.tex"].decode()


def test_the_page_has_its_pictures_whatever_the_formats(tmp_path):
    walks.verify([walks.MOMENTS], replicates=40).save(tmp_path, formats=["svg"], dpi=50)
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["moments.svg"]
    assert b64decode(page_in(tmp_path).values("src")[0].partition(",")[2]).startswith(b"\x89PNG")


def test_the_page_has_a_cell_for_each_row_of_evidence(result, saved):
    html = (saved / "results" / "report.html").read_text(encoding="utf-8")
    evidence = html.partition('id="paper:')[2].partition('id="constants"')[0]
    assert len(re.findall(r"<td(?: class=.decides.)?>[^<\s]", evidence)) == len(result.evidence)


def test_the_recorded_command_gives_the_same_evidence(tmp_path):
    keywords = {
        "parameters": {"size": 3},
        "grid": {"note": ["a"], "step": [2, 1]},
        "tolerances": {"relative": 0.1},
    }
    result = walks.verify([walks.LLN], replicates=40, name="mine", **keywords)
    result.save(tmp_path, dpi=50)
    command = json.loads((tmp_path / "results" / "manifest.json").read_bytes())["command"]
    again = eval(command, {"bl": bl, "walk": walks.walk, "lln": walks.LLN})
    pd.testing.assert_frame_equal(again.evidence, result.evidence)
    assert command in page_in(tmp_path).text and f"buffetlab {bl.__version__}" in page_in(tmp_path).text


def test_a_papers_headlines_lead_and_follow_the_verdicts(copy, contents):
    def top():
        write_pages(contents, copy)
        return " ".join(
            page_in(copy).text.partition("Verdicts by simulation")[2].partition("All verdicts")[0].split()
        )

    assert "Both limits" in top() and "supported in 1 scenario" in top() and "of 20,000" in top()
    assert "This run fails" not in top() and "interval:" in top()
    assert "https://doi.org/10.1000/1" in page_in(copy).values("href") and "steps taken" in page_in(copy).text
    tables = read_tables(copy)
    tables.verdicts.loc[tables.verdicts.claim == "lln", "verdict"] = "contradicted"
    write_tables(tables, copy)
    assert "contradicted in 1 scenario" in top() and top().startswith("This run fails")


def test_no_two_scenarios_share_a_label(result):
    table = pd.DataFrame({"scenario": list("abcde"), "label": ["x", "x", "x", "y", None]})
    table["n"] = ["1 10", "1 10", "1 100", "1", "1"]
    labels = bl.StudyResults(replace(result.tables, scenarios=table)).scenarios.unique_label
    assert labels.tolist() == ["x (a)", "x (b)", "x, up to $n = 100$", "y", "e"]


def test_a_users_words_stay_text_on_the_page():
    page = Page(walks.awkward().report)
    assert page.text.count(walks.AWKWARD) > 5
    assert "5% of" not in "".join(page.values("id"))
    assert {address[1:] for address in page.values("href") if address[0] == "#"} <= set(page.values("id"))


def test_the_readme_changes_only_between_its_markers(copy, contents):
    readme = copy / "README.md"
    readme.write_text(f"# Top\n\n{START}\nstale\n{END}\nThe rest, β.\n", encoding="utf-8")
    update_readme(contents, copy, readme)
    text = readme.read_text(encoding="utf-8")
    assert text.startswith(f"# Top\n\n{START}\n") and text.endswith(f"{END}\nThe rest, β.\n")
    assert "stale" not in text and "| **supported** in 1 scenario | KS 0.00" in text
    assert "(figures/clt.png)" in text and "(results/verdicts.md)" in text
    update_readme(contents, copy, readme)
    assert readme.read_text(encoding="utf-8") == text


@pytest.mark.parametrize("text", ["none", f"{START} and the rest", f"{END} swapped {START}"])
def test_a_readme_without_its_markers_is_left_alone(saved, contents, tmp_path, text):
    readme = tmp_path / "README.md"
    readme.write_text(text)
    with pytest.raises(bl.InputError, match="verdicts:end"):
        update_readme(contents, saved, readme)
    assert readme.read_text() == text


def test_a_folder_of_another_release_is_never_redrawn(copy):
    manifest = copy / "results/manifest.json"
    manifest.write_text(manifest.read_text().replace(f'"{bl.__version__}"', '"0.2.0"', 1))
    with pytest.raises(bl.InputError, match=r"written by buffetlab 0\.2\.0.*run it again"):
        bl.redraw("clt", copy)


def test_a_saved_folder_takes_each_measure_apart_whatever_its_name_holds(tmp_path):
    early = {"a | b: c": lambda s: s["early"] < 0.5}
    stable = bl.converges_in_law("1: KS | x", walks.z, stats.norm(), stable_given=early)
    walks.verify([bl.all_of("two", [stable, walks.LLN])], replicates=100).save(tmp_path, dpi=50)
    evidence = bl.StudyResults(read_tables(tmp_path)).evidence
    rows = evidence[evidence.measure == "1: KS | x: variance | not a | b: c"]
    assert rows[["part", "quantity", "given_variable", "given_cell"]].drop_duplicates().values.tolist() == [
        ["1: KS | x", "variance", "a | b: c", "not a | b: c"]
    ]
