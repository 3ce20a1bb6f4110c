"""Files as other programs write them. Expected values are units, features and ones, counted from the text."""

import gzip
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io, sparse

import buffetlab as bl
from buffetlab.tables import records

FILES = Path(__file__).with_name("files")
NAMED = {"unit_column": "eventID", "feature_column": "scientificName"}
BASKETS = {"layout": "baskets"}
MAF = (
    "#version 2.4\nHugo_Symbol\tChromosome\tStart_Position\tTumor_Sample_Barcode\tt_alt_count\n"
    "TP53\t17\t100\tA\t0\nTP53\t17\t250\tA\t9\nKRAS\t12\t7\tB\t\nTP53\t17\t100\tB\t3\nNRAS\t1\t7\tC\t5\n"
)
OTU = "# Constructed from biom file\n#OTU ID\t101\t102\t103\n7\t1.0\t0.0\t2.0\n9\t0.0\t0.0\t5.0\n"


def size(data):
    return data.units, data.features, data.matrix.nnz


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "data.txt").write_text(text, encoding="utf-8")
        return bl.read_incidence(tmp_path / "data.txt", **options)

    return read


@pytest.mark.parametrize(
    ("name", "options", "expected", "opening"),
    [
        ("roary.csv", {}, (4, 7, 16), "Roary"),
        ("panaroo.csv", {}, (4, 7, 16), "Panaroo"),
        ("roary.csv", {"ignore": ["gD", "fam0"]}, (3, 5, 10), "Roary"),
        ("genes.Rtab", {}, (4, 7, 16), "Rtab"),
        ("genes.Rtab", {"transpose": True}, (4, 7, 16), "Rtab"),
        ("genes.Rtab", {"layout": "wide"}, (4, 7, 16), "Rtab"),
        ("genes.Rtab", {"transpose": False}, (7, 4, 16), "a row for each unit"),
        ("genes.Rtab", {"unit_column": "Gene"}, (7, 4, 16), "a row for each unit"),
        ("otu_num.tsv", {}, (4, 7, 13), "QIIME"),
        ("otu_num.tsv", {"transpose": True}, (4, 7, 13), "QIIME"),
        ("otu_num.tsv", {"feature_column": "Taxonomy"}, (4, 7, 13), "'Taxonomy'"),
        ("species_rows.csv", {"transpose": False}, (7, 4, 16), "Wide"),
        ("species_rows.csv", {"feature_column": 1}, (4, 7, 16), "a row for each feature"),
        ("mothur.shared", {}, (4, 4, 7), "mothur"),
        ("mothur.shared", {"ignore": "label"}, (4, 4, 7), "mothur"),
        ("dwc_numeric_id.tsv", {}, (5, 4, 7), "Darwin Core"),
        ("dwc_numeric_id.tsv", NAMED, (5, 4, 7), "Darwin Core"),
        ("dwc_status.tsv", {}, (5, 4, 7), "Darwin Core"),
        ("dwc_status.tsv", NAMED, (5, 4, 7), "Darwin Core"),
        ("dwc_status.tsv", {"ignore": "occurrenceStatus"}, (5, 6, 11), "Darwin Core"),
        ("dwc_text_id.tsv", NAMED, (4, 4, 7), "Darwin Core"),
        ("tsv_stray_quotes.tsv", NAMED, (5, 4, 8), "Darwin Core"),
        ("short_rows.csv", {"unit_column": 1, "feature_column": 2}, (4, 3, 6), "Long"),
        ("basket_ragged.csv", BASKETS, (5, 6, 12), "Baskets"),
        ("basket_padded.csv", BASKETS, (5, 6, 12), "Baskets"),
        ("basket_id_items.csv", BASKETS | {"unit_column": "id"}, (5, 6, 12), "Baskets"),
        ("basket_id_items.csv", BASKETS | {"unit_column": 1}, (5, 6, 12), "below a header"),
        ("fimi_ragged.dat", BASKETS, (5, 7, 12), "Baskets"),
        ("fimi_fixed.dat", BASKETS, (6, 12, 24), "Baskets"),
        ("sparse.mtx", {}, (6, 4, 7), "Matrix Market"),
        ("sparse.mtx", {"transpose": True}, (4, 4, 7), "a row for each feature"),
        ("long.csv.gz", {}, (4, 4, 7), "Long"),
        ("book.xlsx", {}, (3, 3, 4), "layout"),
        ("cp1252.csv", {"encoding": "cp1252"}, (4, 4, 7), "Long"),
        ("utf16.txt", {"encoding": "utf-16"}, (4, 4, 7), "Long"),
        ("two_keys.csv", {"unit_column": ["member", "date"], "feature_column": "item"}, (6, 4, 7), "Long"),
        ("two_keys.csv", {"unit_column": [1, 2]}, (6, 4, 7), "'member / date'"),
    ],
)
def test_exports(name, options, expected, opening):
    data = bl.read_incidence(FILES / name, **options)
    assert size(data) == expected
    assert opening in data.notes[0]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cp1252.csv", {}, "--encoding cp1252"),
        ("utf16.txt", {}, "--encoding utf-16"),
        ("cp1252.csv", {"encoding": "klingon"}, "'klingon' is not known"),
        ("calls.vcf", {"transpose": True}, "VCF.*Give a MAF"),
        ("table.biom", {}, "BIOM.*biom convert"),
        ("incidence_freq.csv", {}, "incidence_freq.*give the table"),
        *((path.name, {}, "--layout baskets") for path in sorted(FILES.glob("[bf][ai][sm]*_*"))),
        ("basket_id_items.csv", BASKETS, "--unit-column 1"),
        ("basket_ragged.csv", BASKETS | {"transpose": True}, "--transpose has no meaning"),
        ("short_rows.csv", {"layout": "long"}, "row 3: 3 cells.*--unit-column and --feature-column"),
        ("short_rows.csv", {"unit_column": 1, "feature_column": 4}, "row 3: 3 cells"),
        ("sparse.mtx", {"ignore": 1}, "--ignore has no meaning"),
        ("sparse.mtx", {"weight": "w"}, "--units"),
        ("roary.csv", {"sheet": 1}, "--sheet"),
        ("two_keys.csv", {"unit_column": 1, "feature_column": 1}, "both"),
    ],
)
def test_what_cannot_be_read_is_named(name, options, message):
    with pytest.raises(bl.InputError, match=message):
        bl.read_incidence(FILES / name, **options)


def test_the_first_notes_show_a_swap():
    notes = bl.read_incidence(FILES / "species_rows.csv", transpose=False).notes
    assert notes[1].startswith("Units: 'Alba prima', ") and notes[2].startswith("Features: 'P1', ")
    assert "and 4 more, then " in notes[1]


def test_roary_and_its_rtab_agree_cell_by_cell():
    names, binary = (bl.read_incidence(FILES / name) for name in ("roary.csv", "genes.Rtab"))
    expected = pd.read_csv(FILES / "genes.Rtab", sep="\t", index_col=0).T
    for data in (names, binary, bl.read_incidence(pd.read_csv(FILES / "roary.csv"))):
        assert data.matrix.toarray().tolist() == expected.to_numpy().tolist()
        assert (list(data.unit_names), list(data.feature_names)) == (list(expected.index), list(expected))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (MAF, {}, (3, 3, 4)),
        (MAF, {"transpose": True}, (3, 3, 4)),
        (MAF, {"feature_column": ["Chromosome", "Start_Position"]}, (3, 4, 5)),
        (OTU, {}, (3, 2, 3)),
        (OTU.replace("103\n", "103\ttaxonomy\n").replace("2.0", "2.0\tk__A; p__B"), {}, (3, 2, 3)),
        (
            "label\tGroup\tnumOtus\tO1\tO2\tO3\nu\ta\t3\t1\t1\t0\nu\tb\t3\t0\t1\t2\n.1\ta\t1\t2\n.1\tb\t1\t3\n",
            {},
            (2, 3, 4),
        ),
        ("OTU ID,sample,reads\no1,a,3\no2,a,0\no1,b,2\no3,c,1\n", {}, (3, 2, 3)),
        ("Gene,Sample\ng1,a\ng2,a\ng1,b\n", {"transpose": True}, (2, 2, 3)),
        ("#OTU ID,a,b,c,taxonomy\n" + "".join(f"o{k},1,0,{k},k__A; p__B\n" for k in range(5)), {}, (3, 5, 9)),
        (",#OTU ID,a,b,c\n0,o1,1,0,4\n1,o2,0,0,3\n", {}, (3, 2, 3)),
        (
            "strain,gene,a,b,c\ns1,g1,1,0,1\ns2,g2,0,1,1\n",
            {"layout": "wide", "unit_column": "strain"},
            (2, 3, 4),
        ),
        ("Gene,No. isolates,A,B,kind\ng1,2,a1,b1,core\ng2,1,a2,,core\ng3,1,,b3,core\n", {}, (2, 3, 4)),
        ("Gene,a,b,c\ng1,5,0,0\ng2,0,7,1\n", {"transpose": False}, (2, 3, 3)),
        (
            "eventID,scientificName,individualCount,organismQuantity\ne,a,,0\ne,b,,many\nf,a,2,\nf,c,,\n",
            {},
            (2, 3, 3),
        ),
        ("site,scientificName,occurrenceStatus\ns,a,present\ns,b,absent\nt,a,\n", {}, (2, 1, 2)),
        ('site\tspecies\tremark\ns\ta\t"open\nt\ta\t\nt\tb\t\n', {}, (2, 2, 3)),
        ('site,species,remark\ns,a,"wet, cold,\nand dark, too"\nt,a,\nt,b,\n', {}, (2, 2, 3)),
        ("Till receipts, May\n\ntea,jam\ntea\nbun,jam\n", BASKETS, (3, 3, 5)),
        ("whole milk\n\ntea,jam\nwhole milk,jam\n", BASKETS, (3, 3, 5)),
        ("a,b,NA\nb,NA,NA\nc,a,d\n", BASKETS, (3, 4, 6)),
        ("item1,item2\nitem3\nitem1,item3,item3\n", BASKETS, (3, 3, 5)),
        ("0,1,2\ntea,jam,\ntea,,\nbun,jam,figs\n", BASKETS, (3, 4, 6)),
        ("whole milk;jam, plum\nwhole milk\ntea;whole milk\n", BASKETS, (3, 3, 5)),
        ('"tea,jam"\n"tea"\n"bun,jam"\n', BASKETS, (3, 3, 5)),
        (
            "order,items\n1,\"['tea', 'jam']\"\n2,[]\n3,['tea']\n",
            BASKETS | {"unit_column": "order"},
            (3, 2, 3),
        ),
        ("Item(s),Item 1,Item 2\n2,a,b\n1,a,\n1,c,\n2,b,c\n", BASKETS | {"ignore": 1}, (4, 3, 6)),
    ],
)
def test_variations(read, text, options, expected):
    assert size(read(text, **options)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gbifID\teventID\tscientificName\tlocality\n1\t\ta\tp\n2\t\tb\tp\n", "no eventID.*--unit-column"),
        ("eventID,scientificName,occurrenceStatus\ne,a,present\ne,b,ausente\n", "row 3: 'ausente'"),
        ('site,species,remark\ns,a,"open\nt,a,\nt,b,12"\nu,a,\n', "line 2.*stray quotation mark"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n", "not a usable Matrix Market"),
        ("%%MatrixMarket matrix coordinate real general\n9000000000 2 1\n1 1 1\n", "at most"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 -1\n", "value -1"),
    ],
)
def test_faults_in_known_formats(read, text, message):
    with pytest.raises(bl.InputError, match=message):
        read(text)


def test_baskets_and_keys_take_weights_and_order(read):
    data = read(
        "id,w,item1,item2\np,2,tea,jam\nq,3,,\nr,1,tea\n", **BASKETS, unit_column="id", weight="w", order="w"
    )
    assert (data.unit_names.tolist(), data.weights.tolist()) == (["r", "p", "q"], [1, 2, 3])
    assert data.matrix.toarray().tolist() == [[1, 0], [1, 1], [0, 0]]
    units = pd.DataFrame({"day": [2, 1, 1], "site": ["a", "a", "b"], "w": [5, 6, 7]})
    data = read("site,day,oak,elm\na,1,1,0\na,2,0,1\n", unit_column=["site", "day"], units=units, weight="w")
    assert dict(zip(data.unit_names, data.weights, strict=True)) == {"a / 2": 5, "a / 1": 6, "b / 1": 7}
    assert data.matrix.toarray().tolist() == [[0, 1], [1, 0], [0, 0]]


def test_gzipped_matrix_market_with_a_units_table(tmp_path):
    matrix = sparse.random_array((30, 8), density=0.4, rng=0)
    with gzip.open(tmp_path / "m.mtx.gz", "wb") as file:
        io.mmwrite(file, matrix)
    data = bl.read_incidence(tmp_path / "m.mtx.gz", units=pd.DataFrame({"t": -np.arange(30)}), order="t")
    assert data.matrix.toarray().tolist() == (matrix.toarray() > 0)[::-1].tolist()


def test_damaged_and_oversized_archives(tmp_path, monkeypatch):
    packed = gzip.compress(b"site,species\n" + b"a,b\n" * 1000)
    for name, content, message in [
        ("a.gz", packed[:-9], "whole gzip"),
        ("a.xlsx", packed, "not an xlsx"),
        ("a.zip", packed, "Unpack"),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(bl.InputError, match=message):
            bl.read_incidence(tmp_path / name)
    monkeypatch.setattr(records, "MAX_BYTES", 1000)
    (tmp_path / "a.gz").write_bytes(packed)
    with pytest.raises(bl.InputError, match="the limit is"):
        bl.read_incidence(tmp_path / "a.gz")


def workbook(path, *sheets, far=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell in far:
        sheet[cell] = "x"
    book.save(path / "b.xlsx")
    return path / "b.xlsx"


def rewritten(path, old, new):
    """The workbook with other bytes in its first sheet."""
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    sheet = parts["xl/worksheets/sheet1.xml"]
    parts["xl/worksheets/sheet1.xml"], count = re.subn(old, new, sheet)
    assert count
    with zipfile.ZipFile(path, "w") as book:
        for name, content in parts.items():
            book.writestr(name, content)
    return path


SITES = [["site", "oak", "elm"], ["a", 1, 0], ["b", 2, 1], ["c", 1, 0]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*SITES, ["d", "#REF!", 1]], "row 5: '#REF!' in column 'oak'"),
        ([["site", "oak", "elm"], ["a", 1, "#DIV/0!"], ["b", 0, "#DIV/0!"]], "row 2: '#DIV/0!'"),
        ([*SITES, ["#REF!", 1, 1]], "row 5: '#REF!' in column 'site'"),
        ([["site", "oak", "#NAME?"], *SITES[1:]], "heading '#NAME"),
        ([["site", "species"], ["a", "oak"], ["a", "#N/A"], ["b", "#N/A"]], "row 3: '#N/A'"),
        ([*SITES, ["d", 1, "=B2"]], "cell C5: its formula has never been computed"),
    ],
)
def test_a_failed_formula_is_named(tmp_path, rows, message):
    with pytest.raises(bl.InputError, match=message):
        bl.read_incidence(workbook(tmp_path, rows))


@pytest.mark.parametrize(
    ("stored", "ones"), [(b'<c r="C2"><f>B2</f><v>1</v>', 2), (b'<c r="C2" t="str"><f>B2</f><v/>', 1)]
)
def test_a_formula_counts_by_its_stored_value(tmp_path, stored, ones):
    path = rewritten(workbook(tmp_path, [SITES[0], ["a", 1, "=B2"]]), rb'<c r="C2".*?(?=</c>)', stored)
    assert bl.read_incidence(path).matrix.nnz == ones


def test_a_sheets_position_is_that_of_its_tab(tmp_path):
    assert size(bl.read_incidence(workbook(tmp_path, [], SITES, SITES[:2]), sheet=2)) == (3, 2, 4)
    units = workbook(tmp_path, [], [["site"], ["a"], ["b"]])
    assert bl.read_incidence(pd.DataFrame({"site": ["a"], "species": ["oak"]}), units=units).units == 2


def test_a_damaged_sheet_and_one_that_is_nearly_all_blank_are_refused(tmp_path):
    with pytest.raises(bl.InputError, match="is damaged"):
        bl.read_incidence(rewritten(workbook(tmp_path, SITES), b"</sheetData>.*", b""))
    with pytest.raises(bl.InputError, match="stray far"):
        bl.read_incidence(workbook(tmp_path, SITES, far=[f"XFD{row}" for row in range(1, 500)]))
    assert size(bl.read_incidence(rewritten(workbook(tmp_path, SITES), b"A1:C4", b"A1:XFD1048576"))) == (
        3,
        2,
        4,
    )


def test_matrix_market_with_no_last_line_break_or_far_more_rows_than_entries(read):
    opening = "%%MatrixMarket matrix coordinate real general\n"
    assert size(read(opening + "3 2 2\n1 1 2\n3 2 1 ")) == (3, 2, 2)
    with pytest.raises(bl.InputError, match="so few entries"):
        read(opening + "100000000 2 1\n1 1 2\n")


def test_the_types_of_qiime_metadata_are_no_unit(read, tmp_path):
    (tmp_path / "units.tsv").write_text(
        "sample-id\tsite\n#q2:types\tcategorical\n101\tgut\n102\tgut\n103\tskin\n"
    )
    assert read(OTU, units=tmp_path / "units.tsv").units == 3


def test_events_of_two_data_sets_merge_only_if_told_to(read):
    text = "datasetKey,eventID,scientificName\nd1,1,oak\nd1,2,elm\nd2,1,ash\nd2,3,oak\n"
    with pytest.raises(bl.InputError, match="--unit-column datasetKey --unit-column eventID"):
        read(text)
    assert [read(text, unit_column=key).units for key in (["datasetKey", "eventID"], "eventID")] == [4, 3]
    assert read(text.replace("d2,1", "d2,4")).units == 4


def test_a_workbook_with_a_title_dates_and_several_sheets(tmp_path):
    days = pd.DataFrame({"day": pd.to_datetime(["2020-01-02", "2020-01-01"]), "NA": [1, 0], "elm": [0, 2]})
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="notes", header=False, index=False)
        days.assign(w=[1.234, 2]).to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
        book.sheets["data"]["A1"] = "Woodland survey"
    with pytest.raises(bl.InputError, match=r"'notes', 'data'.*--sheet"):
        bl.read_incidence(tmp_path / "b.xlsx")
    for sheet in ("data", 2):
        data = bl.read_incidence(tmp_path / "b.xlsx", sheet=sheet, weight="w", order="day")
        assert (list(data.unit_names), list(data.weights)) == (["2020-01-01", "2020-01-02"], [2, 1.234])
        assert (list(data.feature_names), data.matrix.toarray().tolist()) == (["NA", "elm"], [[0, 1], [1, 0]])
