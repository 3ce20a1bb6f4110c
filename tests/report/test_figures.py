import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Annotation
from report import walks
from scipy import stats

import buffetlab as bl
from buffetlab.plots.panels import panels
from buffetlab.plots.style import rendered, styled
from buffetlab.report import drawing
from buffetlab.report.contents import Contents, declared_in, draw_figures
from buffetlab.report.default_figure import LAYOUT
from buffetlab.study.config import load_study


def draw_distances(data):
    figure, (axes,) = panels(1)
    drawing.distances(axes, data)
    return figure


OWN = bl.Plot("own", ["lln"], "The errors.", lambda results: results.measured("lln", "error"), draw_distances)


def assert_nothing_cut_off(figure):
    FigureCanvasAgg(figure).draw()
    used, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.02)
    assert page.contains(*used.min) and page.contains(*used.max)


@pytest.mark.parametrize(
    ("name", "shows"),
    [
        ("clt", "quantiles, histogram, KS, scores, cells"),
        ("slow", "quantiles, standardised quantiles, histogram, KS, scores"),
        ("lln", "errors, error"),
        ("exact", "cdf gap, exact"),
        ("moments", "exact"),
        ("interval", "coverage, intervals"),
        ("both", "errors, error, parts"),
    ],
)
def test_each_kind_of_claim_gets_its_panels(saved, name, shows):
    data = pd.read_csv(saved / "results" / "figure-data" / f"{name}.csv")
    assert list(data.shows.unique()) == shows.split(", ")
    figure = bl.redraw(name, saved)
    assert len(figure.axes) == data.panel.nunique() and all(axes.has_data() for axes in figure.axes)
    assert_nothing_cut_off(figure)


def test_a_qq_panel_has_its_letter_replicates_and_the_ks_distance_of_the_samples(result):
    (scenario,) = result.scenarios
    sums = scenario.draw("walk", 0, 20_000)["S"][:, 0]
    ks = stats.kstest(sums / np.sqrt(1000), "norm").statistic
    axes = result.figures["clt"].axes[0]
    assert axes.get_title("left").splitlines()[-1] == "(a) $n = 10^{3}$"
    assert axes.texts[0].get_text() == f"KS {ks:.3f}\n20,000 replicates"


@pytest.mark.parametrize(("top", "scale"), [(1e6, "log"), (1e300, "log log")])
def test_an_axis_of_n_says_its_scale(top, scale):
    with styled():
        _, (axes,) = panels(1)
        axes.plot([10, top], [1, 2])
        drawing.n_axis(axes)
    assert axes.get_xlabel() == f"$n$ ({scale} scale)"


def test_a_figure_is_redrawn_at_a_columns_width_and_saved_with_whole_fonts(saved, tmp_path):
    figure = bl.redraw("clt", saved, width=3.4, font_size=7)
    assert figure.get_figwidth() == pytest.approx(3.4)
    assert figure.axes[0].xaxis.label.get_fontsize() == 7
    assert_nothing_cut_off(figure)
    figure.savefig(tmp_path / "mine.pdf")
    assert b"/Type3" not in (tmp_path / "mine.pdf").read_bytes()


def test_figures_come_from_their_data_files_alone_and_have_the_same_bytes_again(result, saved, tmp_path):
    (tmp_path / "results" / "figure-data").mkdir(parents=True)
    name = "results/figure-data/lln.csv"
    (tmp_path / name).write_bytes((saved / name).read_bytes())
    contents = Contents.of(result.scenarios, [])
    draw_figures(replace(contents, look=replace(contents.look, dpi=50)), tmp_path, ["lln"])
    for name in contents.figure_files(["lln"]):
        assert (tmp_path / name).read_bytes() == (saved / name).read_bytes()


@pytest.mark.parametrize("suffix", ["svg", "eps"])
def test_other_formats_hold_no_date(saved, suffix):
    with styled():
        first, second = (rendered(bl.redraw("moments", saved), suffix) for _ in range(2))
    assert first == second and b"Date" not in first and b"dc:date" not in first


def test_a_declared_figure_takes_the_place_of_the_default_one(result):
    assert {"own", "lln"} & set(result.including(OWN).figures) == {"own"}
    unwanted = replace(OWN, when=lambda s: s.parameters["step"] > 1)
    assert {"own", "lln"} & set(result.including(unwanted).figures) == {"lln"}


def test_a_figure_with_nothing_to_show_is_written_and_left_off_the_page(tmp_path):
    result = walks.verify([walks.LLN], replicates=100).including(replace(OWN, data=lambda results: None))
    result.save(tmp_path)
    assert (tmp_path / "figures" / "own.pdf").is_file()
    assert "<figure" not in (tmp_path / "results" / "report.html").read_text(encoding="utf-8")


def test_ones_own_figure_is_redrawn_from_a_folder_by_its_plot(tmp_path):
    walks.verify([walks.LLN], replicates=100).including(OWN).save(tmp_path, dpi=50)
    assert bl.redraw(OWN, tmp_path).axes[0].has_data()
    with pytest.raises(bl.InputError, match="import its Plot"):
        bl.redraw("own", tmp_path)
    with pytest.raises(bl.InputError, match="The figures are own"):
        bl.redraw("lln", tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": lambda results: results.evidence["nope"]}, "data of the figure 'own' failed: KeyError"),
        ({"data": lambda results: [1]}, "must be a DataFrame"),
        ({"draw": lambda data: None}, "'own' failed: its `draw` must return"),
    ],
)
def test_a_fault_in_a_declared_figure_is_named(result, changes, message):
    with pytest.raises(bl.InputError, match=message):
        bl.redraw(replace(OWN, **changes), result)


def test_a_config_finds_the_figures_of_its_module_without_loading_matplotlib(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import buffetlab as bl\nfrom buffetlab.report import drawing\n"
        "from report.walks import CLT, LLN, walk\n"
        "OWN = bl.Plot('own', ['lln'], '', print, print)\n"
    )
    program = (
        "import sys, pathlib\n"
        "from buffetlab.study.config import load_study\n"
        "walks = {'simulate': 'mine:walk', 'claims': ['mine:CLT', 'mine:LLN'], 'n': [9], 'replicates': 10}\n"
        f"sys.path.append({str(Path(walks.__file__).parents[1])!r})\n"
        "config = {'scenarios': {'walks': walks}, 'figures': {'formats': ['svg']}}\n"
        f"study = load_study(config, pathlib.Path({str(tmp_path)!r}))\n"
        "print(study.contents().figure_files(), 'matplotlib' in sys.modules)"
    )
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert printed == "['figures/own.svg', 'figures/clt.svg'] False\n"


def test_verify_draws_nothing():
    program = "import sys, walks; walks.verify(walks.TRUE, replicates=40); "
    program += "sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=Path(walks.__file__).parent).returncode == 0


def test_a_users_claim_does_not_get_the_figures_of_a_bundled_namesake(monkeypatch):
    monkeypatch.setattr(walks, "NAMESAKE", replace(walks.LLN, name="beta-hat"), raising=False)
    monkeypatch.setitem(sys.modules, "namesake", walks)
    scenarios = {
        "walks": {"simulate": "namesake:walk", "claims": ["namesake:NAMESAKE"]},
        "sticks": {"simulate": "sticks", "prior": "stable", "claims": ["stick-law"]},
    }
    study = load_study(
        {"scenarios": {name: each | {"n": [9], "replicates": 10} for name, each in scenarios.items()}}
    )
    plots = study.contents().plots
    assert list(plots) == ["stick-law", "beta-hat"]
    assert plots["beta-hat"].draw == LAYOUT.draw != plots["stick-law"].draw


def test_any_claim_name_gives_a_file_of_its_own_inside_the_folder():
    claims = [replace(walks.LLN, name=name) for name in ("../a b", "A/B", "β")]
    assert list(walks.verify(claims, replicates=10).figures) == ["a-b", "A-B-2", "claim"]


def heavy(n, replicates, rng):
    return {"X": rng.standard_cauchy((replicates, len(n))), "none": np.zeros((replicates, len(n)))}


ODD = [
    bl.converges_in_law("cauchy", lambda s: s["X"], stats.cauchy()),
    bl.converges_in_law("far", lambda s: s["X"] + 1e9, stats.uniform()),
    bl.converges_in_law("atom", lambda s: s["none"], stats.poisson(2)),
    bl.converges_to("zero", lambda s: s["none"], 0, almost_surely=True),
    bl.converges_to("never", lambda s: s["X"], 0, given=lambda s: s["none"] > 1),
    bl.covers("one-sided", lambda s: (s["X"], np.inf), 0, level=0.5),
    bl.has_moments("constant", lambda s: s["none"], (0, 0)),
]


@pytest.mark.parametrize(("n", "replicates"), [([1], 40), ([1, 1e300], 40), ([10, 100], 10)])
def test_odd_studies_are_drawn_and_reported(n, replicates):
    assert "undecided" in bl.verify(heavy, ODD, n, replicates, rng=1).report


def test_a_figure_that_a_module_imports_lazily_is_found(tmp_path, monkeypatch):
    (tmp_path / "lazy_plots.py").write_text(
        "import buffetlab as bl\nOWN = bl.Plot('own', ['a'], '', id, id)\n"
    )
    (tmp_path / "lazy_theorem.py").write_text("lazy import not_installed\nlazy from lazy_plots import OWN\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert [plot.name for plot in declared_in(["lazy_theorem"])] == ["own"]


@pytest.mark.parametrize("width", [3.4, 6.8])
def test_a_long_label_breaks_between_words_and_never_in_a_formula(width):
    formula = r"$S_n = X_1 + X_2 + \dots + X_n$"
    label = f"A simple symmetric random walk {formula} on the integers, " + "with no drift at all " * 4

    @bl.process(describe=lambda n: {"label": label})
    def steps(n, replicates, rng):
        return {"mean": rng.normal(0, n**-0.5, (replicates, len(n)))}

    result = bl.verify(steps, [bl.converges_to("mean", lambda s: s["mean"], 0)], [100, 10**4], 100, rng=1)
    figure = bl.redraw("mean", result, width=width)
    with styled():
        FigureCanvasAgg(figure).draw()
        lines = figure.axes[0].findobj(Annotation)
        assert all(line.get_window_extent().x1 <= figure.bbox.x1 for line in lines)
    written = [line.get_text() for line in lines]
    assert label.strip() in " ".join(written) and any(formula in line for line in written)


def test_a_combining_accent_is_set_as_a_formula():
    assert drawing.text("K\u0304 and σ\u0302² for $5") == r"$\bar{K}$ and $\hat{σ}$² for \$5"
    with styled():
        figure, (axes,) = panels(1)
        axes.set_title(drawing.text("5% {a} ^ _ \\K\u0304 x\u0304y\u0303 $5 \\"))
        assert_nothing_cut_off(figure)
