import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from buffetlab import Incidence, InputError
from buffetlab.tables.reader import as_incidence

MATRIX = [[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 1, 1]]
COUNTS = np.array([[2, 1, 0, 0], [7, 0, 0, 0], [0, 0, 0, 0], [0, 1, 0, 3]])
SITES = ["p", "q", "r", "s"]
WIDE = pd.DataFrame(COUNTS, index=SITES, columns=list("abcd"))
LONG = pd.DataFrame({"site": list("ppqrss"), "species": ["a", "b", "a", None, "b", "d"]})


@pytest.mark.parametrize(
    "data",
    [
        COUNTS,
        COUNTS.tolist(),
        np.asfortranarray(COUNTS),
        np.repeat(COUNTS, 2, axis=1)[:, ::2],
        COUNTS > 0,
        COUNTS.astype(np.float16),
        np.where(COUNTS, COUNTS, np.nan),
        *(sparse.coo_array(COUNTS).asformat(form) for form in ["csr", "csc", "coo", "lil", "dok", "dia"]),
        sparse.csr_matrix(COUNTS),
        Incidence(sparse.csr_array(COUNTS)),
        pd.DataFrame(COUNTS),
        WIDE,
        WIDE > 0,
        WIDE.astype("Int64"),
        WIDE.where(WIDE > 0),
        WIDE.astype(pd.SparseDtype(int, 0)),
        WIDE.astype(pd.SparseDtype(float, 0)),
        WIDE.where(WIDE > 0).astype(pd.SparseDtype(float)),
        WIDE.astype(pd.SparseDtype(int, 1)),
        WIDE.reset_index(),
        WIDE.reset_index(drop=True).rename_axis("plot").reset_index(),
        WIDE.assign(soil=["wet", "wet", "dry", "dry"]),
        WIDE.stack().to_frame("count"),
        LONG,
        LONG.astype("category"),
        LONG.set_index("site"),
    ],
)
def test_every_container_gives_the_same_matrix(data):
    assert as_incidence(data).matrix.toarray().tolist() == MATRIX


def test_stored_zeros_and_repeats_are_resolved_in_a_copy():
    data, indices = np.array([128, 0, 128, 1], np.uint8), np.array([2, 1, 2, 0])
    given = sparse.csr_array((data.copy(), indices.copy(), [0, 3, 4]), shape=(2, 3))
    for form in (given, sparse.coo_array((data, ([0, 0, 0, 1], indices)))):
        assert as_incidence(form).matrix.toarray().tolist() == [[0, 1], [1, 0]]
    assert (given.data.tolist(), given.indices.tolist()) == (data.tolist(), indices.tolist())


@pytest.mark.parametrize(
    ("data", "weights", "message"),
    [
        ([[1, 0], [0, -1]], None, "unit at index 1 has the value -1"),
        ([[1, 0], [np.nan, 1]], None, "put 0 where"),
        (sparse.csr_array([[np.inf, 1]]), None, "value inf"),
        ([1, 0], None, "units by features"),
        ("data.csv", None, "read_incidence"),
        ([[1], [1, 0]], None, "rectangular"),
        (np.zeros((0, 3)), None, "no units"),
        (COUNTS, [1, 2], "each of the 4 units"),
        (WIDE, [1, 1, 0, 1], "unit 'r' has weight 0"),
        (WIDE, pd.Series([1, 2, 3, 4]), "lacks the units 'p'"),
        (LONG, pd.Series(1, index=[*SITES, "t"]), "'t', which are not in the data"),
        (LONG.assign(species=["a", None, *"aabd"]), None, "keep_default_na"),
    ],
)
def test_errors_name_the_cause(data, weights, message):
    with pytest.raises(InputError, match=message):
        as_incidence(data, weights)


@pytest.mark.parametrize("data", [WIDE, WIDE.reset_index(), LONG])
def test_a_series_of_weights_is_aligned_by_unit(data):
    assert as_incidence(data, pd.Series([4, 2, 1, 3], index=list("sqpr"))).weights.tolist() == [1, 2, 3, 4]


def test_weights_from_the_frame_itself():
    frame = WIDE.reset_index().assign(effort=[1, 2, 3, 4]).iloc[::-1]
    by_name = as_incidence(frame, "effort")
    by_index = as_incidence(frame.drop(columns="effort"), frame["effort"].sort_index())
    for data in (by_name, by_index):
        assert (data.weights.tolist(), data.features) == ([4, 3, 2, 1], 3)


def test_a_sparse_matrix_does_not_import_pandas():
    code = (
        "import sys, scipy.sparse as s; from buffetlab.tables.reader import as_incidence;"
        "as_incidence(s.eye_array(3), [1, 2, 3]); sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("index", [None, [f"d{i}" for i in range(12)]])
def test_every_word_of_a_document_term_frame_is_a_feature(index):
    counts = np.random.default_rng(0).poisson(0.5, (12, 30))
    counts[:, 0], counts[:, -1] = np.random.default_rng(1).permutation(12) + 50, 2
    frame = pd.DataFrame(counts, index, ["the", *(f"w{j}" for j in range(28)), "year"])
    data = as_incidence(frame)
    assert data.matrix.toarray().tolist() == (counts[:, counts.any(axis=0)] > 0).tolist()
    assert "'the', 'year' may be metadata" in " ".join(data.notes)


def test_a_frame_of_numeric_pairs_is_not_fitted_as_two_features():
    pairs = pd.DataFrame({"Ort": np.repeat([3, 5, 8], 4), "Art": [*range(11, 17)] * 2})
    with pytest.raises(InputError, match="--layout long"):
        as_incidence(pairs)


def test_a_frames_numbers_are_never_spelled_and_parsed(monkeypatch):
    monkeypatch.setattr("buffetlab.tables.table.number", None)
    frame = pd.DataFrame({"site": [2**60, 2**60 + 1], "w": [1.234, 1e-7], "oak": [1e-300, 0], "elm": [0, 1]})
    data = as_incidence(frame, "w")
    assert (data.weights.tolist(), data.matrix.nnz) == ([1.234, 1e-7], 2)
    assert data.unit_names.tolist() == [str(2**60), str(2**60 + 1)]


@pytest.mark.parametrize("dtype", [int, "Int64", "uint8", "Float64"])
def test_weights_of_any_numeric_type(dtype):
    weights = pd.Series([1, 2, 3, 4], index=SITES, dtype=dtype)
    assert as_incidence(WIDE, weights).weights.tolist() == [1, 2, 3, 4]
