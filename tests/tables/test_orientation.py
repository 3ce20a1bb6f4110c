"""No table is read with its units and features swapped, and the flag that a stop names reads it rightly."""

import re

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


def advice(stop):
    """The keywords of each reading that it offers."""
    for flags in re.findall(r"pass (--[^.]+)", str(stop.value)):
        names = flags.split()[1::2]
        yield (
            {"unit_column": names[0], "feature_column": names[1]}
            if names
            else {"transpose": "no-" not in flags}
        )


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
    text = as_text(frame.T, layout)
    with pytest.raises(bl.InputError, match=f"{units} units and {frame.shape[1]} features, pass --") as stop:
        read(text, layout=layout)
    assert [read(text, layout=layout, **flags) for flags in advice(stop)] == [frame.shape[::-1], frame.shape]


def test_the_advice_holds_where_a_heading_has_already_turned_a_long_table(read):
    text = as_text(survey(0), "long").replace("links,rechts", "species,parasite")
    with pytest.raises(bl.InputError) as stop:
        read(text)
    assert [read(text, **flags) for flags in advice(stop)] == [survey(0).shape[::-1], survey(0).shape]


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
    with pytest.raises(bl.InputError, match=r"frame\.T"):
        bl.fit(swapped.astype(pd.SparseDtype(int, 0)))
    with pytest.raises(bl.InputError, match="--transpose"):
        read(swapped.rename_axis("site").to_csv())
