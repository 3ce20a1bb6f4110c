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


def test_lineages_may_stand_in_a_column_of_their_own():
    lineages = ["k__B; g__a; s__x", "k__B; g__a; s__x", "k__B; g__b", "k__B; g__"]
    frame = pd.DataFrame({"#OTU ID": [*"pqrs"], "S1": [1, 0, 0, 4], "S2": [0, 2, 3, 0], "taxonomy": lineages})
    with pytest.raises(bl.InputError, match="--feature-column"):
        bl.read_incidence(frame, rank="genus")
    data = bl.read_incidence(frame, rank="genus", feature_column="taxonomy")
    assert (list(data.feature_names), spectrum(data)) == (["k__B; g__a", "k__B; g__b"], (2, [1, 2]))


@pytest.mark.parametrize("rows", ["S1,1,r,\nS2,+,,2\nS3,,2,r\nS4,,+,1", "S1,F,R,\nS2,D,,F\nS3,,A,O\nS4,,F,N"])
def test_every_mark_on_a_scale_of_cover_is_a_presence(tmp_path, rows):
    (tmp_path / "cover.csv").write_text(f"site,Poa annua,Carex nigra,Bellis perennis\n{rows}\n")
    assert spectrum(bl.read_incidence(tmp_path / "cover.csv", text_present=True)) == (4, [2, 3, 3])


def test_neither_a_pattern_nor_a_format_takes_a_total_or_a_remark_for_a_unit():
    frame = pd.read_csv(SURVEY / "orthogroup_counts.tsv", sep="\t")
    assert bl.read_incidence(frame.assign(Annotation=frame.Orthogroup + " protein")).units == 12
    renamed = frame.rename(columns={"Orthogroup": "x", "Total": "Sum"})
    assert bl.read_incidence(renamed, counts="S*", transpose=True).units == 12


def test_a_column_that_describes_the_sites_is_no_rival_for_the_features():
    frame = pd.DataFrame({"site": [*"aabb"], "species": [*"pqpr"], "cluster": [*"xxyy"]})
    assert spectrum(bl.read_incidence(frame)) == (2, [1, 1, 2])
