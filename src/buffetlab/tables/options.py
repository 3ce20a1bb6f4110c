"""What a user may say about a table of incidence data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from buffetlab.errors import InputError


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the flag of `buffetlab fit` with that name. A column is a heading or a position."""

    layout: str | None = None
    """Either "long" or "wide"; None decides from the cells."""
    transpose: bool = False
    """The rows of a wide table, or the first column of a long one, are the features."""
    units: Any = None
    """A file or DataFrame with a row for each unit."""
    weight: str | None = None
    order: str | None = None
    group: str | None = None
    unit_column: str | None = None
    feature_column: str | None = None
    count_column: str | None = None
    ignore: Sequence[str] = ()
    """Columns to leave out, or rows of a transposed table."""
    keep: Sequence[str] = ()
    """Columns, or transposed rows, that hold counts, however much they look like ids or metadata."""
    missing_absent: bool = False
    """Blank and NA cells mean absent, even though other cells say 0."""
    decimal: str | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, "long", "wide"):
            raise InputError(f"the layout is 'long' or 'wide', not {self.layout!r}")
        for field in ("ignore", "keep"):
            if isinstance(getattr(self, field), str):
                object.__setattr__(self, field, [getattr(self, field)])
