"""Incidence data from a file, a DataFrame or a matrix: the way into this folder.

A file becomes records and then a table; a DataFrame becomes a table at once. Its layout is settled, its
counts are read, and `presence` checks them. A matrix goes straight to that last step, and loads no pandas.
"""

import io
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
lazy import pandas as pd
lazy from scipy.io import mminfo, mmread

from buffetlab.base.errors import InputError, listed
from buffetlab.base.incidence import Incidence
from buffetlab.tables.presence import compressed, examples, presence
lazy from buffetlab.tables.delimited import table_of
lazy from buffetlab.tables.layout import (
    ReadOptions,
    Side,
    both_readings,
    lie,
    make_plan,
    without_closing_total,
)
lazy from buffetlab.tables.lineages import has_nested_ranks, of_one_rank
lazy from buffetlab.tables.long import read_baskets, read_long, refuse_unflagged_baskets
lazy from buffetlab.tables.records import FIRST_SHEET, is_workbook, read_text, split
lazy from buffetlab.tables.table import BLANK, NUMBER, Lexicon, Table, UnitRows, interpret, spelled, tidy
lazy from buffetlab.tables.units import describe_units
lazy from buffetlab.tables.wide import read_wide

# A DataFrame as a table, so that it is read by the same rules as a file. Its numbers stay numbers.


def labels_of(index: Any) -> NDArray[np.object_]:
    return np.array([tidy(spelled(label)) for label in index], dtype=object)


def frame_table(frame: Any) -> Table:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a file's path or a pandas DataFrame, not {type(frame).__name__}")
    if not len(frame):
        raise InputError("the DataFrame has no rows")
    index, levels = frame.index, []
    # Unnamed integers in the index are only what filtering or joining left behind.
    if any(name is not None for name in index.names) or index.dtype.kind not in "iu":
        # A series of counts indexed by unit and feature is a long table; other levels make one name.
        split = index.nlevels == 2 and frame.shape[1] <= 1
        levels = [index.get_level_values(j) for j in range(2)] if split else [index.to_flat_index()]
    names = labels_of(["" if level.name is None else level.name for level in levels] + list(frame.columns))
    # Columns of one type are coded together: a call for each would dominate on a wide frame.
    by_type: dict[Any, list[int]] = {}
    for j, dtype in enumerate(frame.dtypes):
        by_type.setdefault(dtype, []).append(j)
    blocks: list[tuple[list[int], pd.Index | pd.DataFrame]] = [([j], level) for j, level in enumerate(levels)]
    blocks += [([j + len(levels) for j in same], frame.iloc[:, same]) for same in by_type.values()]

    codes = np.empty((len(frame), len(names)), dtype=np.int32, order="F")
    lexicon, _ = interpret([])
    for columns, block in blocks:
        try:
            found, distinct = pd.factorize(block.to_numpy().ravel("F"))
        except TypeError as error:
            raise InputError(
                f"the DataFrame has a list or set in a cell; explode it first ({error})"
            ) from error
        if distinct.dtype.kind in "biuf":
            kinds = np.full(len(distinct), NUMBER, np.uint8)
            added = Lexicon(distinct.astype(object), kinds, distinct.astype(float))
            recode = np.arange(len(kinds), dtype=np.int32) + len(lexicon.cells)
        else:
            added, recode = interpret(list(map(spelled, pd.Index(distinct, tupleize_cols=False))))
            recode = np.where(recode == BLANK, BLANK, recode + len(lexicon.cells))
        codes[:, columns] = np.append(recode, BLANK).astype(np.int32)[found].reshape(-1, len(frame)).T
        lexicon = lexicon.joined(added)
    rows, widths = np.arange(len(frame)), np.full(len(frame), len(names))
    return without_closing_total(
        Table("the DataFrame", tuple(names), codes, lexicon, rows, widths, indexed=bool(levels))
    )


# Incidence data from a file or DataFrame, in whichever layout it has.

# A Matrix Market file may declare this many rows or columns, and this many more for each entry.
_FREE_SIDE, _SIDE_PER_ENTRY = 10**6, 100


type Source = str | PathLike[str] | pd.DataFrame
type Column = str | int
type Matrix = ArrayLike | sparse.sparray | sparse.spmatrix | pd.DataFrame


class Reading(TypedDict, total=False):
    """The keywords of `read_incidence`."""

    layout: Literal["long", "wide", "baskets"] | None
    transpose: bool | None
    units: Source | None
    weight: Column | None
    order: Column | None
    group: Column | None
    pool: Column | None
    unit_column: Column | Sequence[Column]
    feature_column: Column | Sequence[Column]
    count_column: Column | None
    counts: Column | Sequence[Column]
    text_present: bool
    rank: str | None
    ignore: Column | Sequence[Column]
    keep: Column | Sequence[Column]
    missing_absent: bool
    decimal: Literal[".", ","] | None
    header: bool | None
    encoding: str | None
    sheet: Column | None


def read_incidence(path: Source, **options: Unpack[Reading]) -> Incidence:
    """Read which units have which features. The result's `notes` say how it was read.

    Whatever is ambiguous raises an InputError that names the option which settles it.

    Parameters
    ----------
    path : path or DataFrame
        A CSV, TSV, xlsx or Matrix Market file. Text may be gzipped.
    **options
        The flags of `buffetlab fit`: layout, transpose, units, weight, order, group, pool, unit_column,
        feature_column, count_column, counts, text_present, rank, ignore, keep, missing_absent, decimal,
        header, encoding and sheet. A column is a heading or a position from 1, and a flag that may be
        repeated takes a list.

    Examples
    --------
    >>> import pandas as pd
    >>> data = read_incidence(pd.DataFrame({"site": ["a", "a", "b"], "species": ["oak", "elm", "oak"]}))
    >>> data.units, data.features
    (2, 2)
    """
    settings, units = ReadOptions(**cast(Any, options)), None
    if isinstance(settings.units, str | PathLike):
        file = Path(settings.units)
        text = read_text(file, settings.encoding, FIRST_SHEET if is_workbook(file) else None)
        units = table_of(split(text, str(file)))
    elif settings.units is not None:
        units = frame_table(settings.units)
    counts, rows = _read(path, units, settings)
    counts = of_one_rank(counts, settings.rank)
    layout, *notes = *counts.notes, *(units.notes if units else []), *_near_twins(counts)
    data = presence(describe_units(replace(counts, notes=tuple(notes)), rows, units, settings))
    return replace(data, notes=(layout, *examples(data), *data.notes))


def _read(source: Any, units: Table | None, options: ReadOptions) -> tuple[Incidence, UnitRows | None]:
    """The counts, and the rows that may describe their units."""
    if isinstance(source, str | PathLike):
        text = read_text(Path(source), options.encoding, options.sheet)
        if text[:14].lower() == "%%matrixmarket":
            return _read_matrix_market(text, str(source), options), None
        records = split(text, str(source), ragged=options.layout == "baskets")
        del text
        if options.layout == "baskets":
            return read_baskets(records, units, options)
        if not (options.layout or options.feature_column):
            refuse_unflagged_baskets(records)
        table = table_of(records, options.header)
        del records
    elif options.layout == "baskets":
        raise InputError("baskets are read from a file; make a DataFrame long with melt or explode")
    else:
        table = frame_table(source)
    plan = make_plan(table, units, options)
    counts, rows = read_long(plan) if plan.long else read_wide(plan)
    if plan.form:
        table.notes[0] = f"Recognised {plan.form.name}. {table.notes[0]}"
        if plan.form.rank and options.rank is None and has_nested_ranks(counts):
            options.rank = plan.form.rank
    return replace(counts, notes=tuple(table.notes)), rows


def _read_matrix_market(text: str, source: str, options: ReadOptions) -> Incidence:
    fields = "counts text_present layout unit_column feature_column count_column ignore keep"
    options.refuse(fields, "a Matrix Market file")
    # SciPy reads past the end of a last line that has no line break.
    content = f"{text}\n".encode()
    try:
        rows, columns, entries, _, field, _ = mminfo(io.BytesIO(content))
        if entries > len(text) or field == "complex":
            raise ValueError("it needs real entries, as many as it declares")
        if max(rows, columns) > (longest := _FREE_SIDE + _SIDE_PER_ENTRY * entries):
            raise ValueError(f"so few entries may have at most {longest:,} rows and columns")
        # Any: it stays in coordinates until `presence` has seen each repeated entry.
        matrix: Any = sparse.coo_array(mmread(io.BytesIO(content), spmatrix=False))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{source} is not a usable Matrix Market file: {error}") from error
    roles = ("feature", "unit") if options.transpose else ("unit", "feature")
    note = "Recognised a Matrix Market file: a row for each {}, and a column for each {}.".format(*roles)
    if options.transpose is None:
        _refuse_if_turned(matrix, source, "--no-transpose", "--transpose")
    return Incidence(matrix.T if options.transpose else matrix, notes=(note,))


def _refuse_if_turned(matrix: Any, source: str, as_it_is: str, turned: str) -> None:
    if lie(matrix) < 0:
        readings = both_readings(matrix.shape, Side("its rows", as_it_is), Side("its columns", turned))
        raise InputError(f"{source}: {readings}")


def _near_twins(counts: Incidence) -> Iterator[str]:
    """Case tells genes and tokens apart, so such names are pointed out and never merged."""
    for role, names in [("units", counts.unit_names), ("features", counts.feature_names)]:
        joined = "" if names is None else "\0".join(names) + "\0"
        if names is not None and (folded := joined.casefold().replace(".\0", "\0")) != joined:
            keys = pd.Index(folded.split("\0")[:-1], dtype=object)
            if not keys.is_unique:
                twins = names[keys == keys[keys.duplicated()][0]][:2]
                yield f"Names as close as {listed(twins)} count as different {role}; mend any typos."


# Incidence data that is already in memory: matrices and DataFrames.


def as_incidence(data: Any, weights: Any = None) -> Incidence:
    """A checked copy of an Incidence, a DataFrame, or a dense or sparse matrix of units by features.

    `weights` is one number, one for each unit, or the name of a DataFrame's column. A Series is aligned by
    its index where the units have names.
    """
    if isinstance(data, Incidence):
        counts = data
    elif _is_pandas(data, "DataFrame"):
        counts = _from_frame(data, weights)
        weights = None if isinstance(weights, str) else weights
    else:
        counts = _from_matrix(data)
    if _is_pandas(weights, "Series"):
        weights = _aligned(weights, counts, data)
    return presence(counts if weights is None else replace(counts, weights=weights))


def _is_pandas(value: Any, kind: str) -> bool:
    # Whoever holds a pandas object has imported pandas; nobody else should wait for it.
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def _from_frame(frame: Any, weights: Any) -> Incidence:
    weight = weights if isinstance(weights, str) else None
    # Weights make units uneven, and say that the rows are the units.
    is_told = weight is not None or np.ndim(weights) > 0
    fills = {str(getattr(dtype, "fill_value", None)) for dtype in set(frame.dtypes)}
    if weight is not None or not frame.size or not fills <= {"0", "0.0", "False", "nan"}:
        return read_incidence(frame, weight=weight, transpose=False if is_told else None)
    # Sparse columns throughout: a table of their cells would take units × features. pandas' own to_coo
    # refuses a fill of NaN.
    columns = [column.array for _, column in frame.items()]
    rows = [column.sp_index.to_int_index().indices for column in columns]
    values = np.concatenate([column.sp_values for column in columns], dtype=np.float64)
    matrix = sparse.csc_array((values, np.concatenate(rows), np.cumsum([0, *map(len, rows)])), frame.shape)
    if not is_told:
        _refuse_if_turned(matrix, "the DataFrame", "frame.sparse.to_coo()", "frame.T")
    return Incidence(matrix, None, labels_of(frame.index), labels_of(frame.columns))


def _aligned(weights: Any, counts: Incidence, data: Any) -> Any:
    values = weights.astype(object).to_numpy(na_value=np.nan)
    wide = _is_pandas(data, "DataFrame") and len(data) == counts.units
    candidates = [] if counts.unit_names is None else [counts.unit_names]
    candidates += [labels_of(data.index)] if wide else []
    if not candidates or (wide and weights.index.equals(data.index)):
        return values
    labels = labels_of(weights.index)
    position = {label: index for index, label in enumerate(labels)}
    if len(position) < len(labels):
        raise InputError("the index of the weights repeats a label; give each unit one weight")
    names = max(candidates, key=lambda names: all(name in position for name in names))
    if unknown := [name for name in names if name not in position]:
        raise InputError(
            f"the index of the weights lacks the units {listed(unknown)}. Index the weights by unit, "
            "or pass weights.to_numpy() if they are already in the units' order"
        )
    if len(labels) > len(names) and not wide:
        raise InputError(
            f"there are weights for {listed(sorted(set(labels) - set(names)))}, which are not in the data. "
            "Drop them or, if they are empty units, use read_incidence(data, units=table, weight=column)"
        )
    return values[[position[name] for name in names]]


def _from_matrix(data: Any) -> Incidence:
    if not sparse.issparse(data):
        try:
            data = np.ma.asarray(data)
            if data.dtype.kind == "O" or data.dtype == np.float16 or np.ma.is_masked(data):
                data = data.astype(np.float64).filled(np.nan)
            data = np.asarray(data)
        except (TypeError, ValueError) as error:
            raise InputError(f"the data must be a rectangular matrix of numbers ({error})") from error
    if data.ndim != 2 or data.dtype.kind not in "biuf":
        raise InputError(
            f"the data must be a matrix of numbers, units by features, not {data.ndim}-dimensional "
            f"{data.dtype.name}. Pass names in a DataFrame, and read a file with read_incidence"
        )
    if sparse.issparse(data):
        return Incidence(cast(Any, data))
    if data.dtype.kind == "f" and np.isnan(data).any() and data.all():
        note = "Missing values were read as absent, since the matrix has no zeros."
        return Incidence(compressed(np.where(np.isnan(data), 0, data)), notes=(note,))
    return Incidence(compressed(data))
