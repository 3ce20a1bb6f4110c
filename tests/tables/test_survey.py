"""One made-up survey as twelve programs and people would write it, and the flags that can state a reading."""

import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import buffetlab as bl
from buffetlab.cli import main

SURVEY = Path(__file__).with_name("files") / "survey"
ADVICE = {
    "asv_rows.tsv": "--transpose",
    "species_rows.csv": "--transpose",
    "names_in_cells.csv": "--transpose --text-present",
    "gene_org_cluster.tsv": "--feature-column cluster",
}


def fitted(path, *flags):
    return CliRunner().invoke(main, ["fit", str(path), "--json", *flags])


def spectrum(data):
    return data.units, sorted(data.matrix.sum(axis=0).tolist())


@pytest.mark.parametrize("path", sorted(SURVEY.iterdir()), ids=lambda path: path.name)
def test_it_is_read_rightly_at_once_or_after_one_piece_of_advice(path):
    flags = ADVICE.get(path.name, "").split()
    if flags:
        stop = fitted(path)
        assert stop.exit_code == 1 and all(flag in stop.stderr for flag in flags)
    report = json.loads(fitted(path, *flags).stdout)
    assert [report[key] for key in ("units", "features", "singletons")] == [12, 36, 10]
    assert report["beta"] == pytest.approx(0.0707, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("bracken_combined.tsv", {"counts": "*_num"}),
        ("bracken_combined.tsv", {"ignore": ["*_frac", "2..3"]}),
        ("pirate_families.tsv", {"counts": "S01..S12", "text_present": True}),
        ("metaphlan_merged.txt", {"ignore": 2, "rank": "species"}),
    ],
)
def test_flags_alone_give_what_a_format_presets(name, flags):
    frame = pd.read_csv(SURVEY / name, sep="\t", comment="#")
    unknown = frame.rename(columns=lambda heading: heading if heading[0] == "S" else f"x{heading[::-1]}")
    data = bl.read_incidence(unknown, feature_column=1, **flags)
    assert "Recognised" not in data.notes[0]
    assert spectrum(data) == spectrum(bl.read_incidence(SURVEY / name))


def test_lineages_of_several_ranks_need_one_and_any_can_be_cut_at_it():
    frame = pd.read_csv(SURVEY / "metaphlan_merged.txt", sep="\t", comment="#", index_col=0).iloc[:, 1:].T
    with pytest.raises(bl.InputError, match="--rank species"):
        bl.fit(frame)
    assert bl.read_incidence(frame, rank="all").features == frame.shape[1]
    genera = frame.filter(regex=r"g__[^|]*$")
    for table in (frame, frame.filter(like="s__")):
        data = bl.read_incidence(table, rank="genus")
        found = pd.DataFrame(data.matrix.toarray(), genera.index, data.feature_names)
        assert (found[genera.columns] == (genera > 0)).all(axis=None) and found.shape == genera.shape
    for rank, message in (("tribe", "one of domain"), ("order", "no feature has a lineage with o__")):
        with pytest.raises(bl.InputError, match=message):
            bl.read_incidence(frame, rank=rank)
