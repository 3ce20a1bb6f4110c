"""What `make reproduce` lets pass, and what it names."""

import json
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from buffetlab.plots.style import save, styled
from buffetlab.study.compare import differences, provenance_changes

TABLE = "claim,n,distance,verdict\ndishes-clt,1000000000000,0.0123456,supported\nmean-clt,1000,,slow\n"
FIT = {"units": 1000000, "beta": 0.25, "interval": [0.125, 0.375], "c": float("nan"), "boundary": False}
MANIFEST = {"seed": 1, "source": "abc", "versions": {"numpy": "2.4.6"}}


def draw(folder, height, title="n = 10"):
    with styled():
        figure = Figure(figsize=(2, 2))
        figure.add_subplot(ylim=(0, 2), title=title).plot([0, 1, 2], [0, height, 0])
        save(figure, folder, "peak")


@pytest.fixture(scope="module")
def committed(tmp_path_factory):
    out = tmp_path_factory.mktemp("committed")
    files = {
        "verdicts.csv": TABLE,
        "verdicts.tex": "dishes-clt & 0.0123456 \\\\\n",
        "figure-data/paths.csv": TABLE,
        "fits/birds/fit.json": json.dumps(FIT),
        "manifest.json": json.dumps(MANIFEST),
    }
    for name, text in files.items():
        (out / "results" / name).parent.mkdir(parents=True, exist_ok=True)
        (out / "results" / name).write_text(text)
    draw(out / "figures", 1.0)
    return out


@pytest.fixture
def fresh(committed, tmp_path):
    return shutil.copytree(committed, tmp_path / "fresh")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        ("verdicts.csv", "supported", "slow", "line 2 (dishes-clt"),
        ("verdicts.csv", "1000000000000", "1000000000001", ", n:"),
        ("verdicts.csv", "0.0123456", "0.0123466", "distance"),
        ("verdicts.csv", ",,", ",0,", "line 3"),
        ("verdicts.csv", "distance", "upper", "columns"),
        ("verdicts.csv", "mean-clt,1000,,slow\n", "", "rows"),
        ("verdicts.csv", ",slow", "", "cannot be read"),
        ("verdicts.tex", "0.0123456", "0.02", "line 1"),
        ("figure-data/paths.csv", "0.0123456", "-0.0123456", "distance"),
        ("fits/birds/fit.json", "0.375", "0.376", "/interval/1"),
        ("fits/birds/fit.json", "1000000", "1000001", "/units"),
        ("fits/birds/fit.json", "NaN", "1.5", "/c"),
        ("fits/birds/fit.json", "false", "0", "/boundary"),
        ("fits/birds/fit.json", "beta", "alpha", "alpha, beta"),
        ("manifest.json", '"seed": 1', '"seed": 2', "seed"),
    ],
)
def test_a_change_is_named(committed, fresh, name, old, new, named):
    edit(fresh / "results" / name, old, new)
    (line,) = differences(committed, fresh)
    assert line.startswith(f"results/{name}: ")
    assert named in line


def test_last_digit_rounding_passes(committed, fresh):
    edit(fresh / "results/verdicts.csv", "0.0123456", "0.0123457")
    edit(fresh / "results/verdicts.tex", "0.0123456", "0.0123457")
    edit(fresh / "results/fits/birds/fit.json", "0.25", "0.2500000001")
    draw(fresh / "figures", 1.000001)
    assert (fresh / "figures/peak.pdf").read_bytes() != (committed / "figures/peak.pdf").read_bytes()
    assert differences(committed, fresh) == []


def test_other_versions_and_sources_are_noted_but_pass(committed, fresh):
    edit(fresh / "results/manifest.json", "2.4.6", "2.5.0")
    edit(fresh / "results/manifest.json", "abc", "def")
    assert differences(committed, fresh) == []
    assert [line.split(":")[0] for line in provenance_changes(committed, fresh)] == [
        "/source",
        "/versions/numpy",
    ]


def test_missing_and_extra_files_are_named_but_not_the_report(committed, fresh):
    (fresh / "results/figure-data/paths.csv").rename(fresh / "results/figure-data/other.csv")
    (fresh / "results/report.html").write_text("not committed")
    assert differences(committed, fresh) == [
        "results/figure-data/paths.csv: committed, but the study does not write it",
        "results/figure-data/other.csv: written by the study, but not committed",
    ]


def test_a_png_is_compared_by_pixels_not_bytes(committed, fresh):
    path = fresh / "figures/peak.png"
    pixels = np.array(Image.open(path))
    Image.fromarray(pixels).save(path, compress_level=1)
    assert differences(committed, fresh) == []
    pixels[0, :2, :3] = 0
    Image.fromarray(pixels).save(path)
    assert differences(committed, fresh) == ["figures/peak.png: 2 pixels differ"]


def test_a_moved_curve_is_found_in_both_formats(committed, fresh):
    draw(fresh / "figures", 1.01)
    assert [line.split(":")[0] for line in differences(committed, fresh)] == [
        "figures/peak.pdf",
        "figures/peak.png",
    ]


def test_changed_text_is_found_in_a_pdf(committed, fresh):
    draw(fresh / "figures", 1.0, title="n = 11")
    assert "figures/peak.pdf: the drawing differs" in differences(committed, fresh)
