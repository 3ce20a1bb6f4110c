"""The papers' figures, captions and remarks, on studies that are small and on studies that are odd."""

import re

import pytest
import yaml
from matplotlib.colors import same_color
from matplotlib.text import Text

from buffetlab import InputError
from buffetlab.engine.judging import judge
from buffetlab.engine.measuring import simulated_and_measured
from buffetlab.plots.panels import SHADE
from buffetlab.plots.style import styled
from buffetlab.report.contents import drawn, read_data, write_figure_data
from buffetlab.report.default_figure import is_default
from buffetlab.report.drawing import WITHIN
from buffetlab.report.folder import write_tables
from buffetlab.report.outline import Outline
from buffetlab.report.text import FORMULA, mathml
from buffetlab.study.config import load_study
from buffetlab.study.lookup import bundled

# A tenth of so few paths, followed at every m, would be too few for an estimate to draw.
EVERY_CLAIM = """
counts:
  {simulate: dishes, alpha: 2, c: 1, grid: {beta: [0, 0.5]}, n: [1e2, 1e3, 1e4], required_n: true,
   followed: 0.5,
   claims: [dishes-lln, dishes-clt, beta-hat, beta-hat-consistent, dishes-clt-stable, subset, finite-menu]}
far: {simulate: dishes, alpha: 2, beta: 0, c: 1, n: [1e3, 1e50, 1e200, 1e300], claims: [dishes-clt]}
exact: {simulate: dishes, alpha: 2, beta: 0, c: 1, n: [1, 10], claims: [dishes-exact, sampler-moments]}
drift:
  {simulate: dishes, alpha: 2, beta: 0.5, c: 1, weights: {drifting: {base: 2, amplitude: 1, decay: 0.1}},
   n: [10, 100], followed: 0.5, claims: [drifting-weights]}
first:
  {simulate: paths, alpha: 2, beta: 0.5, c: 1, n: [1, 2, 3],
   claims: [cid, exchangeable, moments, submartingale, exponential-moment]}
unit:
  {simulate: paths, alpha: 1, beta: 0, c: 1, n: [100, 1000], followed: 0.5,
   claims: [mean-exact, mean-mixture, independent-replicates, mean-lln, tail-averages, positive-variance]}
random:
  {simulate: paths, alpha: 2, beta: 0.25, c: 1, weights: {equally-likely: [1, 5]}, horizon: 2, n: [10, 100],
   claims: [mean-clt, prediction-clt, predictor-clt, mean-clt-stable, prediction-clt-stable, rate-bounds,
            second-moment, prediction-clt-corrected, interval-coverage, interval-corrected]}
steep:
  {simulate: paths, alpha: 2, beta: 0.75, c: 1, weights: 2, n: [100, 1000],
   claims: [mean-clt, mean-phase, mean-clt-corrected, interval-coverage, interval-corrected]}
off-centre:
  {simulate: paths, alpha: 2, beta: 0.75, c: 1, weights: {drifting: {base: 1, amplitude: 0.5, decay: 0.25}},
   horizon: 2, n: [10, 30], claims: [off-centre]}
empty:
  {simulate: paths, alpha: 1, beta: -1, c: 2, n: [100, 1000],
   claims: [empty-buffet, interval-coverage, interval-repaired]}
sticks: {simulate: sticks, prior: stable, n: [1, 2, 3], claims: [stick-pitman-yor, stick-size-biased]}
tilted:
  {simulate: sticks, prior: {inverse-gaussian: 1}, n: [1, 2, 200],
   claims: [stick-law, stick-inverse-gaussian]}
partitions: {simulate: partitions, prior: stable, n: [20, 200], claims: [partition-law]}
fits: {simulate: fits, alpha: 5, beta: 0.5, c: 5, n: [30], replicates: 40, claims: [fit-calibration]}
"""
FIGURES = """beta-hat buffet-matrix constants corrected-shape coverage-by-n coverage-map coverage-zip
dishes-clt-distance dishes-clt-shape dishes-exact dishes-paths drifting-weights empty-buffet finite-menu
first-customers fit-calibration mean-clt-distance mean-clt-shape mean-mixture mean-paths mean-phase
partition-law prediction-clt-shape rate-bounds required-n sampler-checks stability-cells
stick-inverse-gaussian stick-law stick-pitman-yor stick-size-biased strong-laws subset
beta-hat-consistent positive-variance predictor-clt second-moment tail-averages"""
DEFAULT_FIGURES = """beta-hat-consistent dishes-clt-distance dishes-exact drifting-weights finite-menu
mean-clt-distance positive-variance predictor-clt rate-bounds second-moment strong-laws subset
tail-averages"""
ODD = {
    "one rung": "{simulate: paths, alpha: 2, beta: 0.5, c: 1, n: [1], claims: [mean-clt, interval-coverage]}",
    "hardly a dish": """{simulate: paths, alpha: 0.001, beta: 0, c: 1, n: [2, 20],
        claims: [dishes-lln, beta-hat, mean-clt, prediction-clt, mean-clt-stable]}""",
    "the correction alone": """{simulate: paths, alpha: 2, beta: -1, c: 2, weights: 2, n: [10, 100],
        claims: [interval-corrected, mean-clt-corrected, interval-repaired]}""",
}


def run(scenarios, out, **config):
    study = load_study(
        {"name": "small", "scenarios": {name: {"replicates": 200} | each for name, each in scenarios.items()}}
        | config
    )
    measured = list(map(simulated_and_measured, study.scenarios()))
    contents, tables = study.contents(), judge(measured)
    write_tables(tables, out)
    write_figure_data(contents, tables, measured, out)
    return Outline(contents, out)


@pytest.fixture(scope="module")
def outline(tmp_path_factory):
    return run(yaml.safe_load(EVERY_CLAIM), tmp_path_factory.mktemp("study"))


def laid_out(picture):
    with styled():
        figure = drawn(picture.plot, picture.data)
        figure.draw_without_rendering()
    return figure


def words(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


def test_every_claim_has_its_figures(outline):
    assert set(outline.lines) == set(bundled("claims"))
    assert set(outline.pictures) == set(FIGURES.split())
    defaults = {name for name, picture in outline.pictures.items() if is_default(picture.data)}
    assert defaults == set(DEFAULT_FIGURES.split())


@pytest.mark.parametrize("name", FIGURES.split())
def test_a_figure_can_go_into_another_paper(outline, name):
    picture = outline.pictures[name]
    figure = laid_out(picture)
    text = " ".join([*words(figure), picture.caption])
    assert "paper's" not in text
    assert not [claim for claim in outline.lines if "-" in claim and claim in text]
    assert r"\$" not in text, "a formula that matplotlib cannot set"
    assert all(mathml(formula) for formula in FORMULA.findall(picture.caption))
    for letter in re.findall(r"\(([a-h])(?:, [a-h])*\) ", picture.caption):
        assert f"({letter}) " in " ".join(words(figure))
    for axes in figure.axes:
        if axes.get_xscale() == "function" and axes.get_xlabel().startswith("$n$"):
            assert "log log" in axes.get_xlabel()
        for patch in axes.patches:
            if same_color(patch.get_facecolor(), SHADE["color"]):
                assert patch.get_label() == WITHIN
                assert WITHIN in words(figure)


def test_the_estimator_is_shown_with_its_limit_law(outline):
    picture = outline.pictures["beta-hat"]
    shown = picture.data[picture.data.panel == "a"].iloc[0]
    ks = outline.results.measured("beta-hat", "the law: KS").set_index(["scenario", "n"]).estimate
    assert f"KS {ks[shown.scenario, shown.n]:.3f}\n200 replicates" in words(laid_out(picture))


def test_the_map_says_what_was_decided_and_what_is_covered(outline):
    picture = outline.pictures["coverage-map"]
    printed = {axes.get_title("left"): [t.get_text() for t in axes.texts] for axes in laid_out(picture).axes}
    assert printed["(a) Section 5.1\nequal weights\nfor $Z$"] == ["none†", "$n = 10^{3}$", "contradicted"]
    assert sum(r"for $E(Z \mid F_m)$, $m = 2n$" in title for title in printed) == 2


def test_the_erratum_is_shown_beside_its_repair(outline):
    shown = words(laid_out(outline.pictures["empty-buffet"]))
    assert {"exact chance", "coverage, all paths", "coverage, given $L_n > 0$"} <= set(shown)


def test_the_report_opens_with_the_six_answers_and_the_sticks(outline):
    answers = [answer for listed in outline.answers.values() for answer in listed]
    first = ["dishes-lln", "dishes-clt", "mean-clt", "dishes-clt-stable", "beta-hat", "interval-coverage"]
    assert [answer.claim for answer in answers] == [*first, "stick-law"]
    assert all(answer.claim in answer.picture.claims for answer in answers)


def test_the_remarks_quote_this_study(outline):
    erratum, bias = (note.text for note in outline.notes)
    printed = outline.results.measured("interval-coverage", "coverage 0.8").query("beta < 0")
    corrected = outline.results.measured("interval-corrected", "coverage 0.95").query("beta == 0.75")
    assert f"covers {printed.estimate.iloc[-1]:.3f} of all paths" in erratum
    assert f"there covers {corrected.estimate.iloc[-1]:.3f}" in bias


@pytest.mark.parametrize("replicates", [10, 100])
@pytest.mark.parametrize("scenario", ODD.values(), ids=ODD)
def test_an_odd_scenario_alone_is_drawn(scenario, replicates, tmp_path):
    outline = run({"odd": yaml.safe_load(scenario) | {"replicates": replicates}}, tmp_path)
    for name in outline.contents.names:
        with styled():
            assert drawn(outline.contents.plots[name], read_data(tmp_path, name)).axes
    assert all(picture.caption for picture in outline.pictures.values())
    assert not any("nan" in note.text for note in outline.notes)


STICKS = {
    "simulate": "sticks",
    "grid": {"prior": ["stable", {"pitman-yor": 1}, {"pitman-yor": 2}]},
    "n": [1, 2],
    "claims": ["stick-pitman-yor"],
}


@pytest.mark.parametrize(
    ("tags", "thetas"),
    [({}, [0, 1, 2]), ({"beta-sticks": {"s": {"prior": [{"pitman-yor": 2}, "stable"]}}}, [2, 0])],
)
def test_a_tag_chooses_the_scenarios_of_a_figure_and_their_order(tags, thetas, tmp_path):
    data = run({"s": STICKS}, tmp_path, tags=tags).pictures["stick-pitman-yor"].data
    assert data.drop_duplicates("panel").theta.tolist() == thetas


@pytest.mark.parametrize("part", [{"other": {}}, {"s": {"b": [1]}}, {"s": {"prior": [{"pitman-yor": 3}]}}])
def test_a_tag_of_no_scenario_is_refused(part, tmp_path):
    with pytest.raises(InputError, match=r"at tags\.beta-sticks\."):
        run({"s": STICKS}, tmp_path, tags={"beta-sticks": part})
