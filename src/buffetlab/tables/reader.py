"""Incidence data from a file or DataFrame, in whichever layout it has."""

import io
from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse
lazy from scipy.io import mminfo, mmread

from buffetlab.base.errors import InputError
from buffetlab.base.incidence import Incidence
from buffetlab.tables.baskets import read_baskets, refuse_unflagged_baskets
from buffetlab.tables.delimited import table_of
from buffetlab.tables.frames import frame_table
from buffetlab.tables.layout import make_plan
from buffetlab.tables.long import read_long
from buffetlab.tables.options import ReadOptions
from buffetlab.tables.presence import examples, listed, presence
from buffetlab.tables.records import split
from buffetlab.tables.sources import is_workbook, read_text
from buffetlab.tables.table import Table, UnitRows
from buffetlab.tables.units import describe_units
from buffetlab.tables.wide import read_wide

_LONGEST_SIDE = 10**8


def read_incidence(path: Any, **options: Any) -> Incidence:
    """Read which units have which features. The result's `notes` say how it was read.

    Whatever is ambiguous raises an InputError that names the option which settles it.

    Parameters
    ----------
    path : path or DataFrame
        A CSV, TSV, xlsx or Matrix Market file. Text may be gzipped.
    **options
        The flags of `buffetlab fit`: layout, transpose, units, weight, order, group, unit_column,
        feature_column, count_column, ignore, keep, missing_absent, decimal, header, encoding and sheet. A
        column is a heading or a position from 1, and a flag that may be repeated takes a list.

    Examples
    --------
    >>> import pandas as pd
    >>> data = read_incidence(pd.DataFrame({"site": ["a", "a", "b"], "species": ["oak", "elm", "oak"]}))
    >>> data.units, data.features
    (2, 2)
    """
    settings, units = ReadOptions(**options), None
    if isinstance(settings.units, str | PathLike):
        file = Path(settings.units)
        text = read_text(file, settings.encoding, "1" if is_workbook(file) else None)
        units = table_of(split(text, str(file)))
    elif settings.units is not None:
        units = frame_table(settings.units)
    counts, rows = _read(path, units, settings)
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
    return replace(counts, notes=tuple(table.notes)), rows


def _read_matrix_market(text: str, source: str, options: ReadOptions) -> Incidence:
    options.refuse("layout unit_column feature_column count_column ignore keep", "a Matrix Market file")
    content = text.encode()
    try:
        rows, columns, entries, _, field, _ = mminfo(io.BytesIO(content))
        if max(rows, columns) > _LONGEST_SIDE or entries > len(text) or field == "complex":
            raise ValueError(
                f"it needs real entries, as declared, and at most {_LONGEST_SIDE:,} rows and columns"
            )
        # Any: it stays in coordinates until `presence` has seen each repeated entry.
        matrix: Any = sparse.coo_array(mmread(io.BytesIO(content), spmatrix=False))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{source} is not a usable Matrix Market file: {error}") from error
    roles = ("feature", "unit") if options.transpose else ("unit", "feature")
    note = "Recognised a Matrix Market file: a row for each {}, and a column for each {}.".format(*roles)
    return Incidence(matrix.T if options.transpose else matrix, notes=(note,))


def _near_twins(counts: Incidence) -> Iterator[str]:
    """Case tells genes and tokens apart, so such names are pointed out and never merged."""
    for role, names in [("units", counts.unit_names), ("features", counts.feature_names)]:
        joined = "" if names is None else "\0".join(names) + "\0"
        if names is not None and (folded := joined.casefold().replace(".\0", "\0")) != joined:
            keys = pd.Index(folded.split("\0")[:-1], dtype=object)
            if not keys.is_unique:
                twins = names[keys == keys[keys.duplicated()][0]][:2]
                yield f"Names as close as {listed(twins)} count as different {role}; mend any typos."
