"""No table is read with its units and features swapped, and the flag that a stop names reads it rightly."""

import pandas as pd
import pytest
from scipy import io, sparse

import buffetlab as bl


def survey(seed, units=40, beta=0.3):
    """Units in rows, under names that say nothing."""
    matrix = bl.WeightedIBP(10, beta, 2).sample(units, seed).matrix.toarray().astype(int)
    return pd.DataFrame(matrix).add_prefix("q").add_prefix("k", axis=0)


def as_text(frame, layout):
    if layout == "wide":
        return frame.to_csv()
    pairs = frame.stack().loc[lambda cells: cells > 0].index.to_frame(name=["links", "rechts"])
    return pairs.to_csv(index=False)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "data.csv").write_text(text)
        data = bl.read_incidence(tmp_path / "data.csv", **options)
        return data.units, data.features

    return read


@pytest.mark.parametrize("layout", ["wide", "long"])
@pytest.mark.parametrize(("units", "beta"), [(5, 0.3), (12, -0.2), (40, 0), (40, 0.7), (300, -0.5)])
@pytest.mark.parametrize("seed", range(3))
def test_a_swapped_table_stops_with_both_readings(read, layout, units, beta, seed):
    frame = survey(seed, units, beta)
    text, counts = as_text(frame.T, layout), f"{units} units and {frame.shape[1]} features, pass --transpose"
    with pytest.raises(bl.InputError, match=f"pass --no-transpose.*{counts}"):
        read(text, layout=layout)
    assert read(text, layout=layout, transpose=True) == frame.shape
    assert read(text, layout=layout, transpose=False) == frame.shape[::-1]


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_the_margins_settle_a_table_whose_headings_say_nothing(read, layout):
    assert read(as_text(survey(0), layout)) == survey(0).shape


def test_names_settle_a_table_that_is_too_small_for_its_margins(read):
    frame = pd.DataFrame([[1, 1, 0], [1, 0, 1], [0, 1, 1], [1, 1, 0]]).add_prefix("q").add_prefix("k", axis=0)
    for named in (frame.rename_axis("Sample"), frame.add_prefix("Plot ", axis=0), frame.add_prefix("ASV_")):
        assert read(named.to_csv()) == (4, 3)
    for doubtful in (frame, frame.rename_axis("Species"), frame.add_prefix("Plot ")):
        with pytest.raises(bl.InputError, match="--transpose"):
            read(doubtful.to_csv())


def test_margins_that_deny_a_heading_a_data_frame_or_a_matrix_market_file_stop_it(read, tmp_path):
    swapped = survey(0).T
    io.mmwrite(tmp_path / "m.mtx", sparse.coo_array(swapped.to_numpy()))
    for source in (swapped, tmp_path / "m.mtx"):
        with pytest.raises(bl.InputError, match="--transpose"):
            bl.read_incidence(source)
    with pytest.raises(bl.InputError, match="--transpose"):
        read(swapped.rename_axis("site").to_csv())
