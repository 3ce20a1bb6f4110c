"""What is known of each unit: its weight, place and group, from the data's own columns or a units table."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.base.errors import InputError
from buffetlab.base.incidence import Incidence
from buffetlab.tables.headings import is_identifier, is_unnamed
from buffetlab.tables.options import ReadOptions
from buffetlab.tables.ordering import sort_keys
from buffetlab.tables.presence import counted, listed
from buffetlab.tables.table import Rows, Table, UnitRows


def describe_units(
    counts: Incidence, own: UnitRows | None, units: Table | None, options: ReadOptions
) -> Incidence:
    """The counts with a row for each of `units`, with weights and groups, sorted by the order column."""
    sources = [own] if own else []
    if units is not None:
        counts, moved = _joined(counts, units, own[0].names if own else (), options)
        sources = [(units, np.arange(counts.units)), *((table, moved[unit]) for table, unit in sources)]

    def locate(name: str, option: str) -> tuple[Table, Rows, int]:
        if not sources:
            raise InputError(f"{option} needs a file for --units, as no column describes the units")
        table, unit_of_row = next((rows for rows in sources if rows[0].has(name)), sources[0])
        table.require(column := table.find(name, option))
        return table, unit_of_row, column

    notes = list(counts.notes)
    if options.weight is not None:
        table, unit_of_row, column = locate(options.weight, "--weight")
        weights = table.numbers(column, options.decimal)
        counts = replace(counts, weights=_per_unit(table, unit_of_row, column, weights, counts))
        notes.append(f"Weights are {table.heading(column)} of {table.source}.")
    elif units is not None and units.has("weight"):
        notes.append("Every weight is 1. To use the units file's weights, name their column with --weight.")
    if options.group is not None:
        table, unit_of_row, column = locate(options.group, "--group")
        rank, groups = table.labels(column, "group")
        counts = replace(counts, groups=groups[_per_unit(table, unit_of_row, column, rank, counts)])
    if options.order is None:
        where = "the units file" if units else "the data"
        return replace(counts, notes=(*notes, f"Units are in the order of {where}."))
    table, unit_of_row, column = locate(options.order, "--order")
    keys = _per_unit(table, unit_of_row, column, sort_keys(table, column, options.decimal), counts)
    ties = "; ties keep their order" if len(np.unique(keys)) < len(keys) else ""
    notes.append(f"Units are sorted by {table.heading(column)}{ties}.")
    return replace(take_units(counts, np.argsort(keys, kind="stable")), notes=tuple(notes))


def take_units(counts: Incidence, rows: Rows) -> Incidence:
    """Those units, in that order. Features that none of them has are still there."""
    described = {field: getattr(counts, field) for field in ("weights", "unit_names", "groups")}
    taken = {field: values[rows] for field, values in described.items() if values is not None}
    return replace(counts, matrix=sparse.csr_array(counts.matrix)[rows], **taken)


def _joined(
    counts: Incidence, units: Table, headings: tuple[str, ...], options: ReadOptions
) -> tuple[Incidence, Rows]:
    """The counts with a row for each row of `units`, in that order, and where each old row went."""
    if counts.unit_names is None:
        if len(units.codes) != counts.units:
            raise units.error(
                f"{counted(len(units.codes), 'row')} for {counted(counts.units, 'unit')}, and the data "
                "name no units to match them by. Add a column of ids, or name it with --unit-column"
            )
        note = f"The data name no units, so the rows of {units.source} were matched by position."
        return replace(counts, notes=(*counts.notes, note)), np.arange(counts.units)
    wanted = set(counts.unit_names)

    def merit(j: int) -> tuple[bool | int, ...]:
        """Most of the data's units, but row numbers and ranks can tie with numeric ids."""
        name, found = units.names[j], len(wanted.intersection(units.texts(j)))
        known = not is_unnamed(name), name in headings, is_identifier(name)
        return found > 0 and all(known) and units.is_distinct(j), found, *known

    # A key of several columns is the last column of the data, headed by its parts.
    parts = headings[-1].split(" / ") if len(options.unit_column) > 1 and headings else []
    if parts and all(map(units.has, parts)):
        units, column = units.keyed([units.find(part, "--unit-column") for part in parts], "unit")
    else:
        column = max(range(len(units.names)), key=merit)
    _, names = units.labels(column, "unit", "A units file has one row for each unit")
    moved = pd.Index(names, dtype=object).get_indexer(pd.Index(counts.unit_names, dtype=object))
    if len(unknown := counts.unit_names[moved < 0]):
        raise units.error(
            f"{units.heading(column)} lacks {counted(len(unknown), 'unit')} of the data: {listed(unknown)}. "
            "It must list every unit, spelled the same way"
        )
    cells, shape = counts.matrix.tocoo(), (len(names), counts.features)
    matrix = sparse.csr_array((cells.data, (moved[cells.row], cells.col)), shape=shape)
    note = (
        f"Units are the {counted(len(names), 'row')} of {units.source}, matched by {units.heading(column)}."
    )
    return replace(counts, matrix=matrix, unit_names=names, notes=(*counts.notes, note)), moved


def _per_unit(table: Table, unit_of_row: Rows, column: int, values: NDArray, counts: Incidence) -> NDArray:
    if not np.bincount(unit_of_row, minlength=counts.units).all():
        raise table.error(
            f"{table.heading(column)} says nothing of the empty units; put it in the units file"
        )
    result = np.empty(counts.units, dtype=values.dtype)
    result[unit_of_row[::-1]] = values[::-1]
    first = result[unit_of_row]
    differs = (first != values) & ((first == first) | (values == values))
    if differs.any() and counts.unit_names is not None:
        unit = listed([counts.unit_names[unit_of_row[np.argmax(differs)]]])
        table.refuse(differs, column, f"differs from an earlier row of unit {unit}, which can have only one")
    return result
