"""What a user may say about a table of incidence data."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from buffetlab.base.errors import InputError


@dataclass(kw_only=True)
class ReadOptions:
    """The keywords of `read_incidence`, with each column's heading or position as text."""

    layout: str | None = None
    transpose: bool | None = None
    units: Any = None
    weight: str | None = None
    order: str | None = None
    group: str | None = None
    unit_column: tuple[str, ...] = ()
    feature_column: tuple[str, ...] = ()
    count_column: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    missing_absent: bool = False
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, "long", "wide", "baskets"):
            raise InputError(f"the layout is 'long', 'wide' or 'baskets', not {self.layout!r}")
        for field in ("unit_column", "feature_column", "ignore", "keep"):
            given = getattr(self, field)
            several = isinstance(given, Iterable) and not isinstance(given, str)
            setattr(self, field, tuple(map(str, given if several else [] if given is None else [given])))
        for field in ("weight", "order", "group", "count_column", "sheet"):
            setattr(self, field, None if (given := getattr(self, field)) is None else str(given))

    @property
    def says_long(self) -> bool:
        return self.count_column is not None or bool(self.unit_column and self.feature_column)

    def descriptions(self) -> dict[str, str]:
        """The columns that describe the units, by flag."""
        flags = {"--weight": self.weight, "--order": self.order, "--group": self.group}
        return {flag: name for flag, name in flags.items() if name is not None}

    def refuse(self, fields: str, what: str) -> None:
        """No flag is dropped in silence."""
        for field in fields.split():
            if getattr(self, field):
                raise InputError(f"--{field.replace('_', '-')} has no meaning for {what}")
