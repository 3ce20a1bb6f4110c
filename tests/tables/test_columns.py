import numpy as np
import pytest

from buffetlab import InputError
from buffetlab.tables.delimited import read_columns, read_numbers


@pytest.fixture
def read(tmp_path):
    def read(text, *column, **options):
        (tmp_path / "y.csv").write_bytes(text.encode())
        return read_numbers(tmp_path / "y.csv", *column, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "9.5\n-2\n1200.25\n",
        "speed\n9.5\n-2\n1200.25\n",
        "y\n9.5\n-2\n1200.25\n",
        "x\n9.5\n-2\n1200.25\n",
        "\ufeffspeed in km/s\r\n 9.5\r\n\r\n−2 \r\n1.20025e3\r\n",
        "Galaxy survey\nspeed\n9.5\n-2\n1200.25\n",
        "Galaxy survey, 1986\n\nspeed\n9.5\n-2\n1200.25\n",
        "# speed\n9.5\n-2\n1200.25\n",
        "speed\n9,5\n-2\n1200,25\n",
        'speed\n9.5\n-2\n"1,200.25"\n',
        "name;speed\na;9,5\nb;-2\nc;1.200,25\n",
        "a;9,5\nb;-2\nc;1 200,25\n",
        "id\tspeed\n7\t9.5\n3\t-2\n9\t1200.25\n",
        '"","x"\n"1",9.5\n"2",-2\n"3",1200.25\n',
        ",0\n0,9.5\n1,-2\n2,1200.25\n",
        "oak,9.5\nelm,-2\nash,1200.25\n",
    ],
)
def test_spellings_of_three_numbers(read, text):
    assert read(text)[0].tolist() == [9.5, -2, 1200.25]


def test_missing_cells_are_nan_and_the_column_is_named(read):
    values, name, *_ = read("a,b\n1,5\n2,NA\n3,\n4,8\n", "b")
    np.testing.assert_array_equal(values, [5, np.nan, np.nan, 8])
    assert name == "b"
    np.testing.assert_array_equal(read("NA\n3\n3\n")[0], [np.nan, 3, 3])
    assert read("1.5,5\n2.5,6\n", "2")[0].tolist() == [5, 6]


def test_each_value_knows_its_row_though_blank_rows_are_skipped(read):
    assert read('v\n1.5\n""\n\n2.5\n')[3].tolist() == [2, 5]


def test_the_decimal_option_settles_thousands(read):
    assert read("v\n9,172\n9,350\n", decimal=",")[0].tolist() == [9.172, 9.35]
    assert read("v\n9,172\n9,350\n", decimal=".")[0].tolist() == [9172, 9350]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1.5,2\n3,4\n", "'a', 'b'.*--column"),
        ("9,5\n3,25\n", "--column.*decimal marks"),
        ("v\n9,172\n9,350\n", "--decimal"),
        ("n;v\na;9.172\nb;350\n", "--decimal"),
        ("v\n1.5\n2,5\n3.5\n", "row 3: '2,5'"),
        ("v\n1\n<2\n3\n", "row 3: '<2' in column 'v' is not a number"),
        ("group,length\n1,12 mm\n1,13 mm\n2,15 mm\n", "'group', 'length'.*--column"),
        ("0\n170.5\n168.2\n181.9\n175.1\n166.4\n", "pandas.*--header"),
        ("<0.5\n1.5\n2.5\n", "'<0.5'.*--header"),
        ("bird,length\na,1.5\nb,2.5\nMean,2.0\n", "row 4: 'Mean'.*summary"),
        ("a,b\nred,oak\n", "no column of measurements"),
    ],
)
def test_errors_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_several_columns_come_in_the_order_given(tmp_path):
    (tmp_path / "y.csv").write_text("bird;Länge;mass\na;1,5;20\nb;;22\n", encoding="cp1252")
    values, names, _, rows = read_columns(tmp_path / "y.csv", [3, "länge"], encoding="cp1252")
    np.testing.assert_array_equal(values, [[20, 1.5], [22, np.nan]])
    assert (names, rows.tolist()) == (("mass", "Länge"), [2, 3])
    with pytest.raises(InputError, match="'mass' twice"):
        read_columns(tmp_path / "y.csv", ["mass", 3], encoding="cp1252")
