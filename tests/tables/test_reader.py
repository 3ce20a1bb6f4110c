"""Every spelling of one small survey must give the matrix written out here, or say what is ambiguous."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import buffetlab as bl
from buffetlab.cli.simulate import write_long
from buffetlab.tables import records
from buffetlab.tables.reader import as_incidence

MATRIX = [[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 1, 1]]
PAIRS = "site,species\ns1,oak\ns1,silver birch\ns2,oak\ns3,\ns4,silver birch\ns4,elm\n"
COUNTS = "site,species,count\ns1,oak,2\ns1,silver birch,1\ns2,oak,7\ns3,oak,0\ns4,silver birch,1\ns4,elm,3\n"
WIDE = "site,oak,silver birch,elm\ns1,2,1,0\ns2,7,0,0\ns3,0,0,0\ns4,0,1,3\n"
GERMAN = "Ort,Art\nWald,Eiche\nWald,Birke\nMoor,Eiche\nFels,\nHang,Birke\nHang,Ulme\n"
# Four units are too few for the margins to speak where the headings do not.
AS_IT_LIES = {"transpose": False}
UNITS = (
    "site,effort,date,side\ns1,1.5,2020-04-01,a\ns2,2,2020-03-01,b\ns3,1,2020-02-01,a\ns4,4,2020-01-01,b\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text, units=None, **options):
        (tmp_path / "data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        if units is not None:
            options["units"] = tmp_path / "units.csv"
            options["units"].write_bytes(units.encode())
        return bl.read_incidence(tmp_path / "data.csv", **options)

    return read


def cells(data):
    return data.matrix.toarray().tolist()


def each_line(change):
    return lambda text: "".join(change(i, line) + "\n" for i, line in enumerate(text.splitlines()))


DIALECTS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(";1", ";0,25").replace(";0\n", ";0,0\n"),
    "excel": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n") + ",,\n",
    "title": lambda text: "Woodland survey\n" + text,
    "title with a comma": lambda text: "Woodland survey, spring 2020\n\n" + text,
    "padded title": lambda text: "Survey" + "," * text.splitlines()[0].count(",") + "\n" + text,
    "comments": lambda text: "# made by hand, twice\n" + text + "# end\n",
    "footnote": lambda text: text + "\nSource: field notes\n",
    "footnote with no gap": lambda text: text + "Source: field notes,\n",
    "spaces": lambda text: text.replace(",", " , ").replace("s1", " s1"),
    "no-break space": lambda text: text.replace("silver birch", "silver\xa0birch", 1),
    "quoted": each_line(lambda i, line: ",".join(f'"{cell}"' for cell in line.split(","))),
    "trailing commas": each_line(lambda i, line: line + ",,"),
    "trailing commas below the header": each_line(lambda i, line: line + "," * bool(i)),
    "write.csv": each_line(lambda i, line: f'"{i or ""}",{line}'),
    "write.table": each_line(lambda i, line: (f'"{i}" ' if i else "") + '"' + line.replace(",", '" "') + '"'),
    "no header": lambda text: text.partition("\n")[2],
    "header twice": lambda text: text.replace("s3", text.partition("\n")[0] + "\ns3"),
    "numeric ids": lambda text: text.replace("\ns", "\n10"),
    "other headings": lambda text: (
        text.replace("site", "Ort").replace("species", "Art").replace("count", "Zahl")
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("text", [PAIRS, COUNTS, WIDE], ids=["pairs", "counts", "wide"])
def test_a_dialect_changes_nothing(read, text, dialect):
    options = AS_IT_LIES if dialect in ("no header", "other headings") else {}
    assert cells(read(DIALECTS[dialect](text), **options)) == MATRIX


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (PAIRS + "s1,oak\n", {}),
        (GERMAN.replace(",", ", ", 1), AS_IT_LIES),
        ("Trees, Harz\n" + GERMAN.replace("Ort", "site"), {}),
        ("Bäume, Harz, Mai, Juni\n" + WIDE.replace("site", "Ort"), AS_IT_LIES),
        ("site,area,a,b,c\ns1,4 ha,2,1,0\ns2,2 ha,1,0,0\ns3,9 ha,0,0,0\ns4,1 ha,0,1,1\n", {}),
        ("site,a,b,c,remark\ns1,2,1,,wet\ns2,1,,,\ns3,,,,\ns4,,1,1,\n", {}),
        (COUNTS + "s2,ash,0\ns1,oak,0\n", {}),
        (COUNTS + "Total,,14\n", {}),
        (COUNTS.replace("oak,0", "oak,NA"), {"missing_absent": True}),
        ("n,species,site\n2,a,s1\n1,b,s1\n1,a,s2\n0,a,s3\n1,b,s4\n1,c,s4\n", {}),
        ("who,what\na,s1\nb,s1\na,s2\n,s3\nb,s4\nc,s4\n", {"transpose": True}),
        ("doc,year,thing\nd,1990,a\nd,1990,b\ne,1991,a\nf,1991,\ng,1980,b\ng,1980,c\n", {}),
        ("Titles, by date\npep,word\n1,a\n1,b\n2,a\n3,\n4,b\n4,c\n", {}),
        (PAIRS.replace("s1", "NA"), {"unit_column": "site"}),
        ("site,a,b,c\ns1,✓,✓,\ns2,✓,,\ns3,,,\ns4,,✓,✓\n", {}),
        (
            "site,species,result\ns1,a,detected\ns1,b,detected\ns2,a,detected\ns3,a,not detected\n"
            "s4,b,detected\ns4,c,detected\n",
            {"count_column": "result"},
        ),
        ("user,movie,remark\n1,7,good\n1,8,dull\n2,7,\n3,,\n4,8,long\n4,9,\n", {"layout": "long"}),
        ("501,733,502,640\n1,1,0,0\n1,0,0,0\n0,0,0,0\n0,1,1,0\n", AS_IT_LIES),
        ("user,movie\n1,7\n1,8\n2,7\n3,\n4,8\n4,9\n", {}),
        ("1,7\n1,8\n2,7\n3,\n4,8\n4,9\n", {"layout": "long", **AS_IT_LIES}),
        ("doc,word\n1,NA\n1,null\n2,NA\n3,\n4,null\n4,word\n", {}),
        ("site,NA,null,none\ns1,1,1,0\ns2,1,0,0\ns3,0,0,0\ns4,0,1,1\n", {}),
        ("a,b,c\n1,1,0\n1,0,0\n0,0,0\n0,1,1\n", AS_IT_LIES),
        ("1,1,0\n1,0,0\n0,0,0\n0,1,1\n", AS_IT_LIES),
        ("1 1 0\n1 0 0\n0 0 0\n0 1 1\n", AS_IT_LIES),
        ("0,1,2\n1,1,0\n1,0,0\n0,0,0\n0,1,1\n", AS_IT_LIES),
        (",0,1,2\n0,1,1,0\n1,1,0,0\n2,0,0,0\n3,0,1,1\n", AS_IT_LIES),
        ("site,501,502,503\ns1,1,1,0\ns2,1,0,0\ns3,0,0,0\ns4,0,1,1\n", {}),
        (",plot,a,b,c\n0,5,2,1,0\n1,6,1,0,0\n2,8,0,0,0\n3,9,0,4,2\n", {}),
        ("word,11,12,13,14\na,2,7,0,0\nword,1,0,0,1\nc,0,0,0,3\n", {"transpose": True}),
        ("Ort,2001,2002,2003\nA,1,1,0\nB,1,0,0\nC,0,0,0\nD,0,1,1\n", AS_IT_LIES),
        ("key,a,b,c\n17,1,1,0\n4,1,0,0\n92,0,0,0\n8,0,1,1\n", AS_IT_LIES),
        ("site,a,b,c\ns1,x,x,\ns2,X,,\ns3,,,\ns4,,x,x\n", {}),
        ("site,a,b,c\ns1,2,1,NA\ns2,1,-,\ns3,,,\ns4,,1,1\n", {}),
        ("site,a,b,c\ns1,TRUE,TRUE,FALSE\ns2,yes,no,no\ns3,F,F,F\ns4,false,true,true\n", {}),
        ("soil,site,a,zero,b,c\nwet,s1,1,0,1,0\nwet,s2,1,0,0,0\ndry,s3,0,0,0,0\ndry,s4,0,0,1,1\n", {}),
        ("soil,plot,a,b,c\nwet,1,1,1,0\nwet,2,1,0,0\ndry,3,0,0,0\ndry,4,0,1,1\n", {}),
        ("doc,item,value,year\nd1,1,1,0\nd2,1,0,0\nd3,0,0,0\nd4,0,1,1\n", {}),
        ("site,a,b,c,Total\ns1,2,1,0,3\ns2,7,0,0,7\ns3,0,0,0,0\ns4,0,1,3,4\nTotal,9,2,3,14\n", {}),
        ("word,d1,d2,d3,d4\na,2,7,0,0\nb,1,0,0,1\ntotal,0,0,0,3\n", {"transpose": True}),
        ("site,pH,a,b,c\ns1,6.5,1,1,0\ns2,7,1,0,0\ns3,5.1,0,0,0\ns4,6,0,1,1\n", {"ignore": "pH"}),
        ("a,b,c\n9,1,0\n4,0,0\n0,0,0\n0,1,1\n", {"keep": ["a"], **AS_IT_LIES}),
        (WIDE.replace("7,0", "7,"), {"missing_absent": True}),
    ],
)
def test_other_forms_of_the_same_survey(read, text, options):
    assert cells(read(text, **options)) == MATRIX


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("site,species\n", "header and no data"),
        (PAIRS.encode("utf-16"), "not UTF-8"),
        (PAIRS.replace("oak", "chêne").encode("cp1252"), "not UTF-8"),
        (PAIRS.replace("elm", '"elm'), "never closed"),
        (PAIRS.replace("s1,oak", 's1,"oak').replace("s2,oak", 's2,oak"'), "stray quotation mark"),
        (PAIRS.replace("s2,oak", "s2,oak, red"), "row 4: 3 cells"),
        (WIDE[:-3], "row 5: 3 cells"),
        (PAIRS.replace("s1,silver", ",silver"), "row 3: the unit .* is blank"),
        (COUNTS.replace("oak,7", "oak,-7"), "row 4: '-7'"),
        (COUNTS.replace("oak,7", "oak,"), "row 4: .*--missing-absent"),
        (WIDE.replace("7,0", "7,NA"), "row 3: 'NA' in column 'silver birch'.*--missing-absent"),
        (WIDE.replace("7", "7?"), "row 3: '7\\?' in column 'oak' is not a count"),
        (WIDE.replace("s4", "s1"), "'s1' stands twice"),
        (WIDE.replace("elm", "oak"), "'oak' heads several columns"),
        ("1,7\n1,8\n2,7\n", "--layout"),
        (
            "id,site,species,depth\n" + "".join(f"{k},s{k // 4},f{k % 4},{k % 3}\n" for k in range(12)),
            "--layout",
        ),
        ("Marsh,3,7,12,5\nWood,0,1,9,2\n", "--no-header"),
        ("Ort,Art,Zahl,Tag\nA,p,1,3\nA,q,2,3\nB,p,1,4\n", "--layout"),
        ("userId,movieId,stars,when\n1,7,3,99\n1,8,2,98\n2,7,5,97\n", "--layout"),
        ("species,count\noak,3\nelm,5\n", "holds totals"),
        ("thing,basket\na,1\nb,1\na,2\n", "--unit-column"),
        ("site,plot,species\nA,1,oak\nA,2,oak\nB,3,elm\n", "--unit-column"),
        ("site,genus,family\nA,a,p\nA,b,q\n", "--feature-column"),
        ("pep,word,cited\n1,a,0\n1,b,0\n2,a,4\n", "--count-column"),
        ("key,a,b\n17,2,0\n4,0,0\n92,0,3\n", "--unit-column 'key'.*--keep 'key'"),
        ("site,pH,a,b\ns1,6.5,1,0\ns2,7,3,0\ns3,5.1,0,1\n", "'pH' may be metadata"),
        ("site,weight,a,b\ns1,2,4,0\ns2,7,3,0\ns3,2,0,5\n", "'weight' may be metadata"),
        ("site,Depth (m),a,b\ns1,2,4,0\ns2,7,3,0\ns3,2,0,5\n", "'Depth \\(m\\)' may be metadata"),
        ("site,a,b,c\ns1,2,,1\ns2,,<1,\ns3,1,,4\n", "row 3: '<1' in column 'b' is not a count"),
        (PAIRS.replace("s2", "NA"), "row 4: 'NA'.*missing unit.*--unit-column"),
        ("id,place,species\n1,A,oak\n2,A,elm\n3,B,oak\n", "'id', 'place'.*--unit-column"),
        ("region,place,species\nN,A,oak\nN,A,elm\nN,B,oak\nS,C,oak\n", "'region', 'place'.*--unit-column"),
        ("site,species\ns1,oak; elm\ns2,oak\ns3,oak\n", "'oak; elm'.*list of features"),
        ("site,species,mass\ns1,a,2.5\ns1,b,\ns2,a,\n", "row 3: .*--missing-absent"),
        (
            "site,species,n\n" + "".join(f"{s},a,1\n{s},b,2\n{s},Total,3\n" for s in "pqr"),
            "row 4: 'Total'.*total of other rows",
        ),
        (
            "site,species,n\n" + "".join(f"{s},a,1\n{s},b,2\n{s},Summe,3\n" for s in "pqrst"),
            "row 4: 'Summe'.*total of other rows",
        ),
        (
            "site,species,n\n" + "".join(f"p,{f},1\nq,{f},2\nAlle,{f},3\n" for f in "abcde"),
            "row 4: 'Alle'.*total of other rows",
        ),
        ("site,a,b,c\ns1,2,1,\ns2,,1,r\ns3,1,,\n", "row 3: 'r' in column 'c' is not a count"),
        ("site,Höhe,a,b\nA,350,4,0\nB,420,3,0\nC,380,0,5\nD,910,1,1\nE,505,0,2\n", "'Höhe' may be metadata"),
        ("site,a,b,c\ns1,5%,1,0\ns2,0%,1,2\ns3,1%,0,0\n", "row 2: '5%' in column 'a' is not a count"),
        ("bird,date\nwren,2020-01-01\nowl,2020-01-01\nwren,2020-01-02\n", "'bird', 'date'.*--unit-column"),
        ("Baumarten, 2020\n" + GERMAN, "row 1: 'Baumarten, 2020' may be a title"),
        ("Baumarten, Harz\n" + GERMAN, "row 1: 'Baumarten, Harz' may be a title"),
        ("Baumarten, Harz, Mai\n" + GERMAN, "may be a title"),
        ("name,5,0,3,7,1,6,2,4\noak,9,0,0,1,0,2,0,0\n", "--header"),
        ("species a,species b\n1,\n,\n,1\n", "may be an empty unit"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, text, message):
    with pytest.raises(bl.InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("site,species\ns1,oak\n", [[1]]),
        ("site,oak,elm\ns1,1,4\n", [[1, 1]]),
        ("site,oak\ns1,1\ns2,0\n", [[1], [0]]),
        ("oak\n1\n0\n", [[1], [0]]),
        ("site,oak\ns1,0\n", [[]]),
    ],
)
def test_one_unit_or_one_feature(read, text, expected):
    assert cells(read(text)) == expected


def test_notes_say_the_layout_and_each_conversion(read):
    notes = " ".join(read("A survey\n" + COUNTS + "s2,ash,0\ns1,oak,1\ns1,Oak,1\n").notes)
    for part in ["Long", "'A survey'", "2 rows with a count of 0", "1 repeated pair", "reduced to presence"]:
        assert part in notes
    for part in ["1 feature that no unit has", "1 unit with no feature", "'oak', 'Oak'"]:
        assert part in notes


@pytest.mark.parametrize("text", [PAIRS.replace("s3,\n", ""), WIDE], ids=["long", "wide"])
@pytest.mark.parametrize(
    "units",
    [UNITS, UNITS.replace(",", ";").replace(".", ","), DIALECTS["write.csv"](UNITS), "Sites, 2020\n" + UNITS],
)
def test_a_units_file_keeps_empty_units_and_carries_weight_order_and_group(read, text, units):
    data = read(text, units, weight="Effort", order="date", group="side")
    assert cells(data) == MATRIX[::-1]
    assert data.weights.tolist() == [4, 1, 2, 1.5]
    assert data.groups.tolist() == ["b", "a", "b", "a"]
    assert data.unit_names.tolist() == ["s4", "s3", "s2", "s1"]


def test_row_numbers_in_a_units_file_are_not_taken_for_numeric_ids(read):
    data = read("doc,word\n1,a\n2,b\n2,c\n", ",doc,w\n1,2,20\n2,1,10\n", weight="w")
    assert dict(zip(data.unit_names, data.weights, strict=True)) == {"1": 10, "2": 20}


def test_weights_and_order_may_stand_in_the_data(read):
    long = read("doc,w,t,word\na,2,10,x1\na,2,10,x2\nb,3,9,x2\n", weight="w", order="t")
    wide = read("t,doc,w,x1,x2\n10,a,2,1,1\n9,b,3,0,1\n", weight="w", order="t")
    for data in (long, wide):
        assert (cells(data), data.weights.tolist()) == ([[0, 1], [1, 1]], [3, 2])
    with pytest.raises(bl.InputError, match="earlier row of unit 'a'"):
        read("doc,word,w\na,p,2\na,q,3\n", weight="w")


@pytest.mark.parametrize("text", ["year,word\n1990,a\n1990,b\n1980,b\n", "year,a,b\n1990,1,1\n1980,0,1\n"])
def test_the_unit_column_may_also_give_the_order(read, text):
    assert cells(read(text, order="year")) == [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("dates", "order"),
    [
        (["13/01/2020", "02/02/2020", "30/12/2019"], "cab"),
        (["1/13/2020", "2/2/2020", "12/30/2019"], "cab"),
        (["13/01/20", "02/02/20", "30/12/19"], "cab"),
        (["3 Feb 2020", "10 Jan 2020", "1 Mar 2020"], "bac"),
        (["2020-01-01T02:00+05:00", "2020-01-01T01:00Z", "2019-12-31T23:00Z"], "acb"),
        (["01.2021", "12.2020", "02.2021"], "bac"),
        (["10", "9", "100"], "bac"),
    ],
)
def test_order_by_dates_and_numbers(read, dates, order):
    units = "doc,when\n" + "".join(f"{name},{date}\n" for name, date in zip("abc", dates, strict=True))
    assert "".join(read("doc,word\na,p\n", units, order="when").unit_names) == order


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["06.01", "05.02"], "dates or decimals"),
        (["2020.9", "2020.10"], "dates or decimals"),
        (["15/01/68", "15/01/69"], "century"),
        (["20-12-05", "21-01-04"], "year first"),
        (["20/01/27", "20/02/03"], "year first"),
    ],
)
def test_dates_that_may_sort_wrongly_are_refused(read, dates, message):
    with pytest.raises(bl.InputError, match=message):
        read("doc,word\na,p\n", "doc,when\na,{}\nb,{}\n".format(*dates), order="when")


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("of_presences", [False, True])
def test_totals_are_known_by_their_sums_whatever_their_name(read, transpose, of_presences):
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.poisson(1, (9, 8))).add_prefix("sp").add_prefix("s", axis=0)
    totals = (counts > 0 if of_presences else counts).sum().to_frame("Gesamt").T
    for parts in ([counts, totals], [totals, counts]):
        table = pd.concat(parts)
        data = read((table.T if transpose else table).to_csv(), transpose=transpose)
        assert cells(data) == (counts > 0).to_numpy().tolist()
        assert data.unit_names.tolist() == counts.index.tolist()
        assert "Skipped the totals" in " ".join(data.notes)
    table = pd.concat([counts, totals, counts.max().to_frame("Largest").T])
    with pytest.raises(bl.InputError, match="holds totals"):
        read((table.T if transpose else table).to_csv(), transpose=transpose)


@pytest.mark.parametrize(
    ("units", "options", "message"),
    [
        (UNITS.replace("s2,2", "s2,0"), {"weight": "effort"}, "unit 's2' has weight 0"),
        (UNITS.replace("s2,2", "s2,-2"), {"weight": "effort"}, "unit 's2' has weight -2"),
        (UNITS.replace("s2,2", "s2,NA"), {"weight": "effort"}, "unit 's2' has a missing weight"),
        (UNITS.replace("1.5", '"1,500"'), {"weight": "effort"}, "--decimal"),
        (UNITS, {"weight": "size"}, "no column 'size' for --weight.*'effort'"),
        (UNITS.replace("s4", "s5"), {}, "lacks 1 unit of the data: 's4'"),
        (UNITS + "s1,1,2020-01-01,a\n", {}, "'s1' stands twice"),
        (UNITS, {"order": "side"}, "cannot be sorted"),
        ("site,d\ns1,01/02/20\ns2,02/01/20\ns3,03/03/20\ns4,04/04/20\n", {"order": "d"}, "day/month"),
    ],
)
def test_bad_units_files(read, units, options, message):
    with pytest.raises(bl.InputError, match=message):
        read(PAIRS, units, **options)


def test_a_row_of_metadata_in_a_transposed_table_is_not_taken_for_a_feature(read):
    text = "word,d1,d2,d3,d4\nweight,2,3,1,2\na,2,7,0,0\nb,1,0,0,1\nc,0,0,0,3\n"
    with pytest.raises(bl.InputError, match=r"'weight' may be metadata.*--ignore NAME"):
        read(text, transpose=True)
    assert cells(read(text, transpose=True, ignore="weight")) == MATRIX
    assert cells(read(text, transpose=True, keep="weight")) == [[1, *row] for row in MATRIX]


def test_a_column_that_could_be_a_measurement_or_a_common_feature_is_pointed_out(read):
    text = "site,Tiefe,a,b\nA,3,4,0\nB,4,3,0\nC,3,0,5\nD,9,1,1\nE,5,0,2\n"
    assert "Every unit has 'Tiefe'" in " ".join(read(text).notes)
    assert "Every unit" not in " ".join(read(text, keep="Tiefe").notes)


def test_common_words_are_not_metadata(read):
    counts = np.random.default_rng(0).poisson(600 / np.arange(1, 2001), (20, 2000))
    data = read(pd.DataFrame(counts).add_prefix("w").add_prefix("d", axis=0).to_csv())
    assert cells(data) == (counts[:, counts.any(axis=0)] > 0).tolist()


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(records, "MAX_BYTES", 10)
    with pytest.raises(bl.InputError, match="the limit is"):
        read(PAIRS)


def test_a_long_file_never_becomes_units_by_features(read):
    n = 100_000
    data = read("unit,feature\n" + "".join(f"u{i},f{i}\n" for i in range(n)))
    assert (data.matrix.shape, data.matrix.nnz, data.feature_names[-1]) == ((n, n), n, f"f{n - 1}")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2)), st.booleans(), st.randoms(use_true_random=False))
def test_what_is_written_reads_back_exactly(tmp_path_factory, matrix, weighted, random):
    weights = [random.choice([1.234, 2.0, random.uniform(0.1, 2000)]) for _ in matrix] if weighted else None
    data, text, path = (
        as_incidence(matrix, weights),
        io.StringIO(),
        tmp_path_factory.getbasetemp() / "back.csv",
    )
    write_long(data, text)
    path.write_text(text.getvalue())
    back = bl.read_incidence(path, weight="weight" if weighted else None)
    columns = np.argsort([int(name[1:]) for name in back.feature_names])
    assert back.matrix.toarray()[:, columns].tolist() == cells(data)
    assert (back.weights.tolist() if weighted else back.weights) == weights


def test_not_detected_is_never_read_as_present(tmp_path):
    (tmp_path / "lab.csv").write_text("sample,gene,conc\na,x1,1.5\na,x2,ND\nb,x1,2.5\n")
    with pytest.raises(bl.InputError, match=r"'ND'.*--count-column"):
        bl.read_incidence(tmp_path / "lab.csv")


@pytest.mark.parametrize(
    ("heading", "cells", "options"),
    [
        ("record_id", range(6), {}),
        ("temperature", [0, 3, 1, 0, 2, 5], {}),
        ("change", [0, -3, 1, 0, 2, 5], {}),
        ("rain", [0, 0, 4, 4, 7, 7], {}),
        ("native", ["yes", "no", "yes", "no", "no", "yes"], {}),
        ("discount", [0, 0.5, 0, 0, 0.2, 0.1], {"unit_column": "site", "feature_column": "species"}),
    ],
)
def test_a_column_that_plays_no_part_neither_blocks_nor_counts(read, heading, cells, options):
    pairs = ["s1,oak", "s1,elm", "s2,oak", "s2,ash", "s3,elm", "s3,yew"]
    lines = [f"{pair},{cell}\n" for pair, cell in zip(pairs, cells, strict=True)]
    assert read(f"site,species,{heading}\n" + "".join(lines), **options).matrix.nnz == 6


def test_zeros_under_an_unknown_heading_are_never_guessed_at(read):
    text = "site,species,thing\ns1,oak,0\ns1,elm,2\ns2,oak,1\ns3,ash,4\n"
    with pytest.raises(bl.InputError, match=r"'thing' has zeros.*--count-column.*--ignore"):
        read(text)
    assert [read(text, **{flag: "thing"}).matrix.nnz for flag in ("count_column", "ignore")] == [3, 4]
    assert read(text.replace("thing", "num_stems")).matrix.nnz == 3


def test_a_first_column_of_record_ids_is_passed_over(read):
    assert cells(read(DIALECTS["write.csv"](COUNTS).replace('""', "record_id"))) == MATRIX


def test_ignore_takes_no_row_of_a_long_table(read):
    with pytest.raises(bl.InputError, match="no column 'elm' for --ignore"):
        read(PAIRS, transpose=True, ignore="elm")


def test_columns_may_be_given_as_integers(read):
    text = "x,w,word,doc,n\n9,2,a,p,1\n9,2,b,p,0\n8,3,b,q,1\n"
    for source in (
        read,
        lambda text, **options: bl.read_incidence(pd.read_csv(io.StringIO(text)), **options),
    ):
        data = source(text, ignore=1, weight=2, feature_column=3, unit_column=np.int64(4), count_column=5)
        assert (cells(data), data.weights.tolist()) == ([[1, 0], [0, 1]], [2, 3])
