"""What is known of each unit: its weight, its place in the order of arrival, and its group."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.base.errors import InputError, counted, listed
from buffetlab.base.incidence import Incidence
from buffetlab.tables.headings import is_identifier, is_unnamed
from buffetlab.tables.layout import ReadOptions
from buffetlab.tables.presence import presence
from buffetlab.tables.table import MISSING, Rows, Table, UnitRows

# Sorting units by a column of numbers or dates.

_DAYS = [
    *["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y %m", "%m %Y"],
    *["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %Y", "%B %Y"],
]
_SHORT_YEAR_FIRST = "%y %m %d"
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
_DOTTED_MONTH = re.compile(r"(0?[1-9]|1[0-2])\.(19|20)\d\d")
_HALF_CENTURY = 50 * 365 * 86400


def sort_keys(table: Table, column: int, decimal: str | None) -> NDArray[np.float64]:
    """A number for each row that sorts as the column does."""
    table.refuse(table.kinds(column) == MISSING, column, "is missing, and --order needs every unit's place")
    codes, rank = np.unique(table.codes[:, column], return_inverse=True)
    texts = table.lexicon.texts(codes)
    if table.numeric[column] and not all(map(_DOTTED_MONTH.fullmatch, texts)):
        if decimal is None and _may_be_dotted_dates(texts):
            raise table.error(
                f"{table.heading(column)} may hold dates or decimals. Write dates as 2024-01-31, or pass "
                "--decimal . for numbers"
            )
        return table.numbers(column, decimal)
    readings, shortest = [], np.inf
    for spelling in [None, *map("".join, product([*_DAYS, _SHORT_YEAR_FIRST], _TIMES))]:
        try:
            seconds = list(map(partial(_seconds, spelling), texts))
        except ValueError:
            continue
        # Year first is rare except with dashes. It is a rival only if it gathers the dates closer together.
        if (
            (spelling or "").startswith(_SHORT_YEAR_FIRST)
            and "-" not in texts[0]
            and np.ptp(seconds) >= shortest
        ):
            continue
        shortest = min(shortest, np.ptp(seconds))
        # strptime takes 68 for 2068 and 69 for 1969.
        if "%y" in (spelling or "") and np.ptp(seconds) > _HALF_CENTURY:
            raise table.error(f"{table.heading(column)} leaves the century open; write dates as 2024-01-31")
        readings.append(np.unique(seconds, return_inverse=True)[1])
        if spelling is None:
            break
    if not readings:
        iso = np.array([bool(re.match(r"\d{4}-\d\d-\d\d", text)) for text in texts])
        cure = "--order needs numbers, or dates all written one way, such as 2024-01-31"
        table.refuse(~iso[rank] | iso.all(), column, f"cannot be sorted: {cure}")
    for other in readings[1:]:
        table.refuse(
            (other != readings[0])[rank],
            column,
            "may be day/month, month/day or year first; write dates as 2024-01-31",
        )
    return readings[0][rank].astype(np.float64)


def _may_be_dotted_dates(texts: list[str]) -> bool:
    """Days such as 05.01, or months such as 2020.10, which as numbers would sort wrongly."""
    days = all(re.fullmatch(r"[0-3]\d\.[0-3]\d", text) for text in texts)
    months = all(re.fullmatch(r"(19|20)\d\d\.([1-9]|1[0-2])", text) for text in texts)
    return (days and any(text[0] == "0" for text in texts)) or (months and len(set(map(len, texts))) > 1)


def _seconds(spelling: str | None, text: str) -> float:
    when = (
        datetime.strptime(re.sub(r"[-/.,\s]+", " ", text), spelling)
        if spelling
        else datetime.fromisoformat(text)
    )
    return when.replace(tzinfo=when.tzinfo or UTC).timestamp()


# What is known of each unit: its weight, place and group, from the data's own columns or a units table.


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

    def labels(name: str, role: str) -> NDArray[np.object_]:
        table, unit_of_row, column = locate(name, f"--{role}")
        rank, names = table.labels(column, role)
        return names[_per_unit(table, unit_of_row, column, rank, counts)]

    notes = list(counts.notes)
    if options.weight is not None:
        table, unit_of_row, column = locate(options.weight, "--weight")
        weights = table.numbers(column, options.decimal)
        counts = replace(counts, weights=_per_unit(table, unit_of_row, column, weights, counts))
        notes.append(f"Weights are {table.heading(column)} of {table.source}.")
    elif units is not None and units.has("weight"):
        notes.append("Every weight is 1. To use the units file's weights, name their column with --weight.")
    if options.group is not None:
        counts = replace(counts, groups=labels(options.group, "group"))
    pools = None if options.pool is None else labels(options.pool, "pool")
    if options.order is None:
        notes.append(f"Units are in the order of {'the units file' if units else 'the data'}.")
    else:
        table, unit_of_row, column = locate(options.order, "--order")
        keys = _per_unit(table, unit_of_row, column, sort_keys(table, column, options.decimal), counts)
        ties = "; ties keep their order" if len(np.unique(keys)) < len(keys) else ""
        notes.append(f"Units are sorted by {table.heading(column)}{ties}.")
        order = np.argsort(keys, kind="stable")
        counts, pools = take_units(counts, order), None if pools is None else pools[order]
    counts = replace(counts, notes=tuple(notes))
    return counts if pools is None else _pooled(presence(counts), pools, str(options.pool))


def _pooled(counts: Incidence, pools: NDArray[np.object_], column: str) -> Incidence:
    """A pool arrives with its first unit, and has the sum of their weights."""
    pool, names = pd.factorize(pools)
    members = sparse.csr_array((np.ones(len(pool)), (pool, np.arange(len(pool)))))
    groups = None if counts.groups is None else counts.groups[np.unique(pool, return_index=True)[1]]
    if groups is not None and (mixed := groups[pool] != counts.groups).any():
        raise InputError(
            f"the pool {listed(pools[mixed][:1])} has units of several groups; it can be in one only"
        )
    note = f"Pooled {counted(len(pool), 'unit')} into {len(names):,}, by {listed([column])}."
    return replace(
        counts,
        matrix=(members @ counts.matrix).sign(),
        weights=None if counts.weights is None else members @ counts.weights,
        unit_names=names,
        groups=groups,
        notes=(*counts.notes, note),
    )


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
