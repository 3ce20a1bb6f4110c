"""Incidence data from a file or DataFrame, in whichever layout it has."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from buffetlab.errors import InputError
from buffetlab.incidence import Incidence
from buffetlab.tables.delimited import read_table
from buffetlab.tables.headings import UNIT, is_named
from buffetlab.tables.layout import detect_layout
from buffetlab.tables.long import read_long
from buffetlab.tables.options import ReadOptions
from buffetlab.tables.presence import listed, presence
from buffetlab.tables.table import Table
from buffetlab.tables.units import UnitRows, describe_units, join_units
from buffetlab.tables.wide import read_wide


def read_incidence(path: Any, **options: Any) -> Incidence:
    """Read a long or wide CSV or TSV file, or a DataFrame. The result's `notes` say how it was read.

    The options are the flags of `buffetlab fit`, and the fields of `ReadOptions`: layout, transpose, units,
    weight, order, group, unit_column, feature_column, count_column, ignore, keep, missing_absent, decimal
    and header. Whatever is ambiguous raises an InputError that names the option which settles it.
    """
    settings = ReadOptions(**options)
    table = _load(path, settings.header)
    units = None if settings.units is None else _load(settings.units, None)
    if settings.transpose and settings.ignore:
        table, settings = _without_ignored_rows(table, settings)
    columns = _unclaimed_columns(table, units, settings)

    if detect_layout(table, columns, settings) == "long":
        counts, unit_of_row = read_long(table, columns, settings)
        sources = [UnitRows(table, unit_of_row)]
    else:
        counts, table = read_wide(table, columns, settings)
        sources = [] if settings.transpose else [UnitRows(table, np.arange(counts.units))]
    _refuse_run_on_names(table, counts)
    notes = [*counts.notes, *table.notes, *(units.notes if units else ()), *_near_twins(counts)]
    counts = replace(counts, notes=tuple(notes))
    if units is not None:
        counts, moved = join_units(counts, units, table.names)
        sources = [UnitRows(rows.table, moved[rows.unit_of_row]) for rows in sources]
        sources.insert(0, UnitRows(units, np.arange(counts.units)))
    if not sources and (settings.weight or settings.order or settings.group):
        raise table.error(
            "the units of a transposed table are its columns; describe them in a file for --units"
        )
    return presence(describe_units(counts, sources, settings))


def _load(source: Any, header: bool | None) -> Table:
    if isinstance(source, str | PathLike):
        return read_table(Path(source), header)
    from buffetlab.tables.frames import frame_table

    if not hasattr(source, "columns"):
        raise InputError(f"expected a file's path or a pandas DataFrame, not {type(source).__name__}")
    return frame_table(source)


def _without_ignored_rows(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """The table less the rows that --ignore names, and the options with only its columns left."""
    rows = table.rows_named(options.ignore)
    if not rows:
        return table, options
    rest = table.take(np.delete(np.arange(len(table.codes)), list(rows.values())))
    notes = (*table.notes, f"Rows not used: {listed(list(rows))}.")
    columns = [name for name in options.ignore if name not in rows]
    return replace(rest, notes=notes), replace(options, ignore=columns)


def _unclaimed_columns(table: Table, units: Table | None, options: ReadOptions) -> list[int]:
    """The columns left for units, features and counts once the options have taken theirs."""
    claimed = {table.find(name, "--ignore") for name in options.ignore}
    for option, name in [
        ("--weight", options.weight),
        ("--order", options.order),
        ("--group", options.group),
    ]:
        # A heading in both tables belongs to the units table: in a wide table it may be a real feature.
        if name is not None and (units is None or (table.has(name) and not units.has(name))):
            column = table.find(name, option)
            if not _may_name_units(table, column, option):
                claimed.add(column)
    return [j for j in range(len(table.names)) if j not in claimed]


def _may_name_units(table: Table, column: int, option: str) -> bool:
    """A first column of years or dates can both name the units and order them."""
    return option == "--order" and column == 0 and not any(is_named(name, UNIT) for name in table.names[1:2])


def _near_twins(counts: Incidence) -> Iterator[str]:
    """Case tells genes and tokens apart, so such names are pointed out and never merged."""
    for role, names in [("units", counts.unit_names), ("features", counts.feature_names)]:
        first: dict[str, str] = {}
        for name in () if names is None else names:
            twin = first.setdefault(name.casefold().removesuffix("."), name)
            if twin != name:
                yield f"Names as close as {listed([twin, name])} count as different {role}; mend any typos."
                break


def _refuse_run_on_names(table: Table, counts: Incidence) -> None:
    for names in (counts.unit_names, counts.feature_names):
        if table.delimiter and names is not None:
            run_on = [name for name in names if "\n" in name and table.delimiter in name.partition("\n")[2]]
            if run_on:
                raise table.error(
                    f"the name {listed(run_on[:1])} runs over rows; look for a stray quotation mark"
                )
