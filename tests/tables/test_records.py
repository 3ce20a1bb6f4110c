"""Splitting text, against the standard library's csv module."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from buffetlab.tables import records


def rows_of(text):
    split = records.split(text, "text", ragged=True)
    return [split.lexicon.texts(split.row(i)) for i in range(len(split.widths))]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.lists(st.text('aé1 ,"', max_size=4), min_size=1, max_size=4), max_size=6),
    st.sampled_from(",;|"),
)
def test_cells_are_those_that_csv_wrote(rows, delimiter):
    rows, text = [["x", "y"]] * 7 + rows, io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    tidied = [[" ".join(cell.split()) for cell in row] for row in rows]
    assert rows_of(text.getvalue()) == [row for row in tidied if any(row)]


@pytest.mark.parametrize("late", ["1234567", "12345678", "é" * 8, "x" * 30, "y" * 500, ""])
def test_a_late_long_cell_is_never_cut(monkeypatch, late):
    monkeypatch.setattr(records, "_CHUNK", 1000)
    rows = [[str(k), "", f"f{k % 7}"] for k in range(4000)]
    rows[3000:3002] = [late + "a", late, "b"], [late + "b", late, late + "c"]
    assert rows_of("\n".join(map(",".join, rows))) == rows


def test_many_blank_lines_and_cells():
    split = records.split("a,b\n" + "\n" * 300_000 + "," * 300_000 + "\nc,d\n", "text")
    assert split.row_numbers.tolist() == [1, 300_003]


def test_cells_that_share_a_half_are_not_merged():
    cells = np.array([b"12345678 first", b"12345678 second", b"87654321 first", b"12345678 first"], "S16")
    codes, distinct = records._factorize(cells)
    assert codes.tolist() == [0, 1, 2, 0] and distinct.tolist() == cells[:3].tolist()


@pytest.mark.parametrize("length", [*range(1667, 1672), 3000])
def test_cells_and_quotations_span_chunks(monkeypatch, length):
    monkeypatch.setattr(records, "_CHUNK", 101)
    rows = [[f"site number {k % 300}", "é, ß" * (k % 2), f"f{k % 7}"] for k in range(length)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    assert rows_of(text.getvalue()) == rows
