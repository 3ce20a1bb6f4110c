import shutil

import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from buffetlab.claims.registry import CLAIMS
from buffetlab.plots.style import styled
from buffetlab.study.figures import PLATES, draw_all, labels
from buffetlab.study.results import Results

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BUFFET = {"simulate": "paths", "alpha": 2, "beta": 0.25, "c": 1, "n": [10, 100], "replicates": 10}
ON_THE_MEAN = ["mean-clt", "prediction-clt", "interval-coverage", "interval-corrected", "mean-clt-stable"]


def drawn(results):
    tables = Results(results)
    with styled():
        return {name: figure for name, plate in PLATES.items() if (figure := plate.draw(tables))}


@pytest.mark.parametrize("name", PLATES)
def test_each_figure_is_drawn_with_nothing_cut_off(every_claim, name):
    with styled():
        figure = PLATES[name].draw(Results(every_claim))
        FigureCanvasAgg(figure)
        figure.get_layout_engine().execute(figure)
        used, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    assert all(axes.has_data() for axes in figure.axes)
    assert page.contains(*used.min) and page.contains(*used.max)


def test_figures_name_real_claims():
    assert {claim for plate in PLATES.values() for claim in plate.claims} <= set(CLAIMS)


def test_the_map_prints_each_coverage_in_its_own_cell(every_claim):
    evidence = pd.read_csv(every_claim / "evidence.csv").query("role == 'statement' and n == 10000")
    evidence = evidence[evidence.measure == "coverage 0.95"].set_index(["claim", "scenario"])
    with styled():
        figure = PLATES["coverage-map"].draw(Results(every_claim))
    for axes, claim in zip(figure.axes, ("interval-coverage", "interval-corrected"), strict=True):
        for x, beta in enumerate((0.5, 0.75)):
            for y, r in enumerate((0.8, 2)):
                row = evidence.loc[claim, f"map[beta={beta} weights={r}]"]
                cell = [t.get_text() for t in axes.texts if tuple(map(round, t.get_position())) == (x, y)]
                dagger = "†" if claim == "interval-coverage" else ""
                assert cell == [f"{row.estimate:.3f}{dagger}", f"±{row.error:.3f}"]


def test_no_figure_depends_on_a_scenario_name(every_claim, tmp_path):
    renamed = shutil.copytree(every_claim, tmp_path / "renamed")
    names = {name: f"${k}" for k, name in enumerate(pd.read_csv(renamed / "scenarios.csv").scenario)}
    for path in renamed.rglob("*.csv"):
        table = pd.read_csv(path, dtype=str)
        table.replace({"scenario": names, "model": names}).to_csv(path, index=False)
    assert drawn(renamed).keys() == PLATES.keys()


def test_a_study_gets_only_its_own_figures_and_the_same_bytes_twice(tabulate, tmp_path):
    sticks = {"simulate": "sticks", "prior": "stable", "n": [1], "replicates": 10}
    results = tabulate({"scenarios": {"one": sticks | {"claims": ["stick-pitman-yor"]}}}, tmp_path)
    written = []
    for folder in (tmp_path / "first", tmp_path / "second"):
        draw_all(results, folder)
        written.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert written[0].keys() == {"stick-pitman-yor.pdf", "stick-pitman-yor.png"}
    assert written[0] == written[1]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"n": [50], "claims": ON_THE_MEAN}, "coverage-map"),
        (
            {"alpha": 500, "weights": {"given": {"uniform": [1, 3]}}, "claims": ["dishes-clt"]},
            "buffet-matrix",
        ),
        ({"simulate": "dishes", "beta": 0, "n": [10, 1e300], "claims": ["dishes-lln"]}, "dishes-paths"),
        ({"alpha": 1e-6, "beta": -1, "c": 2, "claims": [*ON_THE_MEAN, "empty-buffet"]}, "mean-paths"),
    ],
    ids=["one rung", "given weights and many dishes", "the largest n", "no dish at all"],
)
def test_odd_studies_are_drawn(tabulate, tmp_path, changes, expected):
    figures = drawn(tabulate({"scenarios": {"odd": BUFFET | changes}}, tmp_path))
    with styled():
        figures[expected].savefig(tmp_path / "odd.png", dpi=50)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("0.8", r"R \equiv 0.8"),
        ("equally-likely(1 2 3 4 5)", r"R \in \{1, \ldots, 5\}"),
        ("given(uniform(1e-05 3))", r"\mathrm{given}\ R \sim U(1e-05, 3)"),
        ("drifting(-0.3 equally-likely(1 3) 0.6)", r"R \in \{1, 3\} - 0.3\,i^{-0.6}"),
        ("drifting(1 2 0.6)", r"R \equiv 2 + i^{-0.6}"),
    ],
)
def test_weights_as_labels(text, label):
    assert labels.weights(text) == label
