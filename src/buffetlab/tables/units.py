"""What is known of each unit: its weight, place and group, from the data's own columns or a units table."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.incidence import Incidence
from buffetlab.tables.headings import is_identifier, is_unnamed
from buffetlab.tables.options import ReadOptions
from buffetlab.tables.ordering import sort_keys
from buffetlab.tables.presence import counted, listed
from buffetlab.tables.table import Table


@dataclass(frozen=True)
class UnitRows:
    """A table whose rows describe units, and the unit that each row describes."""

    table: Table
    unit_of_row: NDArray[np.intp]


def join_units(
    counts: Incidence, units: Table, headings: tuple[str, ...]
) -> tuple[Incidence, NDArray[np.intp]]:
    """The counts with a row for each row of `units`, in that order, and where each old row went."""
    if counts.unit_names is None:
        if len(units.codes) != counts.units:
            raise units.error(
                f"{counted(len(units.codes), 'row')} for {counted(counts.units, 'unit')}, and the data "
                "name no units to match them by. Add a column of ids, or name it with --unit-column"
            )
        note = f"The data name no units, so the rows of {units.source} were matched by position."
        return replace(counts, notes=(*counts.notes, note)), np.arange(counts.units)

    column = _id_column(units, set(counts.unit_names), headings)
    names = units.distinct_labels(column, "unit", "A units file has one row for each unit")
    row_of = {name: row for row, name in enumerate(names)}
    if unknown := [name for name in counts.unit_names if name not in row_of]:
        raise units.error(
            f"{units.heading(column)} lacks {counted(len(unknown), 'unit')} of the data: {listed(unknown)}. "
            "It must list every unit, spelled the same way"
        )
    moved = np.array([row_of[name] for name in counts.unit_names])
    cells = counts.matrix.tocoo()
    matrix = sparse.csr_array(
        (cells.data, (moved[cells.row], cells.col)), shape=(len(names), counts.features)
    )
    note = (
        f"Units are the {counted(len(names), 'row')} of {units.source}, matched by {units.heading(column)}."
    )
    return replace(counts, matrix=matrix, unit_names=names, notes=(*counts.notes, note)), moved


def _id_column(units: Table, wanted: set[str], headings: tuple[str, ...]) -> int:
    """The column that holds most of the data's units. Row numbers and ranks can tie with numeric ids."""

    def merit(j: int) -> tuple[bool | int, ...]:
        name, found = units.names[j], len(wanted.intersection(units.texts(j)))
        shared = found > 0 and not is_unnamed(name) and name in headings and is_identifier(name)
        return (
            shared and units.is_distinct(j),
            found,
            not is_unnamed(name),
            name in headings,
            is_identifier(name),
        )

    return max(range(len(units.names)), key=merit)


def describe_units(counts: Incidence, sources: list[UnitRows], options: ReadOptions) -> Incidence:
    """The counts with weights and groups, sorted by the order column. The first source with a column wins."""
    notes = list(counts.notes)
    weights = groups = None
    if options.weight is not None:
        rows, column = _locate(sources, options.weight, "--weight")
        weights = _per_unit(rows, column, rows.table.numbers(column, options.decimal), counts)
        notes.append(f"Weights are {rows.table.heading(column)} of {rows.table.source}.")
    elif options.units is not None and sources[0].table.has("weight"):
        notes.append("Every weight is 1. To use the units file's weights, name their column with --weight.")
    if options.group is not None:
        rows, column = _locate(sources, options.group, "--group")
        groups = _per_unit(rows, column, rows.table.labels(column, "group"), counts)
    counts = replace(counts, weights=weights, groups=groups)
    if options.order is None:
        where = "the units file" if options.units is not None else "the data"
        return replace(counts, notes=(*notes, f"Units are in the order of {where}."))
    rows, column = _locate(sources, options.order, "--order")
    keys = _per_unit(rows, column, sort_keys(rows.table, column, options.decimal), counts)
    ties = "; ties keep their order" if len(np.unique(keys)) < len(keys) else ""
    notes.append(f"Units are sorted by {rows.table.heading(column)}{ties}.")
    return replace(take_units(counts, np.argsort(keys, kind="stable")), notes=tuple(notes))


def take_units(counts: Incidence, rows: NDArray[np.intp]) -> Incidence:
    """Those units, in that order. Features that none of them has are still there."""
    return replace(
        counts,
        matrix=counts.matrix[rows],
        weights=None if counts.weights is None else counts.weights[rows],
        unit_names=None if counts.unit_names is None else counts.unit_names[rows],
        groups=None if counts.groups is None else counts.groups[rows],
    )


def _locate(sources: list[UnitRows], name: str, option: str) -> tuple[UnitRows, int]:
    rows = next((rows for rows in sources if rows.table.has(name)), sources[0])
    return rows, rows.table.find(name, option)


def _per_unit(rows: UnitRows, column: int, values: NDArray, counts: Incidence) -> NDArray:
    if len(np.unique(rows.unit_of_row)) < counts.units:
        raise rows.table.error(
            f"{rows.table.heading(column)} says nothing of the empty units; put it in the units file"
        )
    result = np.empty(counts.units, dtype=values.dtype)
    result[rows.unit_of_row[::-1]] = values[::-1]
    first = result[rows.unit_of_row]
    differs = (first != values) & ((first == first) | (values == values))
    if differs.any() and counts.unit_names is not None:
        unit = listed([counts.unit_names[rows.unit_of_row[np.argmax(differs)]]])
        rows.table.refuse(
            differs, column, f"differs from an earlier row of unit {unit}, which can have only one"
        )
    return result
