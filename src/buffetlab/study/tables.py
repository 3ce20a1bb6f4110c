"""A study's tables: writing them, reading them back, and what they add up to."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from buffetlab.base.writing import csv_text, write_text
from buffetlab.evidence.verdicts import FAILING

TEXT = "claim scenario group model about label outside control erratum constant title source statement paper"

# A constant is compared to five digits or more, and a parameter is kept as it was given.
DIGITS = {"constants": 9, "scenarios": 12}


class Conclusion(NamedTuple):
    line: str
    """Counts what was supported, open and contradicted. It says "passed" only if nothing is open."""
    failures: list[str]
    """Each verdict that fails the run."""


@dataclass(frozen=True)
class Tables:
    """Each is `results/NAME.csv`."""

    verdicts: pd.DataFrame
    evidence: pd.DataFrame
    constants: pd.DataFrame
    scenarios: pd.DataFrame
    claims: pd.DataFrame
    required_n: pd.DataFrame

    @classmethod
    def files(cls) -> list[str]:
        return [f"{each.name}.csv" for each in fields(cls)]

    @classmethod
    def read(cls, folder: Path) -> Tables:
        return cls(*(read_table(folder / name) for name in cls.files()))

    def write(self, folder: Path) -> None:
        for each in fields(self):
            write_table(getattr(self, each.name), folder / f"{each.name}.csv", DIGITS.get(each.name, 6))


def write_table(table: pd.DataFrame, path: Path, digits: int = 6) -> None:
    """Six digits are far finer than any Monte Carlo error here, and hide a machine's last bits."""
    write_text(path, csv_text(table, float_format=f"%.{digits}g"))


def read_table(path: Path) -> pd.DataFrame:
    """Only a blank is missing: a scenario may be called `NA`, or `1`."""
    table = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=dict.fromkeys(TEXT.split(), "str"))
    # The apostrophe was put there to keep a spreadsheet from running the text.
    return table.replace(r"^'(?=\s*[=+\-@])", "", regex=True)


def records(table: pd.DataFrame) -> Iterator[Any]:
    """The rows, as named tuples. pandas' stubs would take each field for any kind of scalar at once."""
    return iter(table.itertuples())


def split(verdicts: pd.DataFrame) -> list[pd.DataFrame]:
    """The statements inside their hypotheses less the errata, the errata, those outside, and the controls."""
    stated, outside = verdicts.role == "statement", verdicts.outside.notna()
    errata = verdicts.erratum.notna() & (verdicts.verdict == "contradicted")
    groups = (stated & ~outside & ~errata, stated & ~outside & errata, stated & outside, ~stated)
    return [verdicts[group] for group in groups]


def conclude(verdicts: pd.DataFrame, strict: bool = False) -> Conclusion:
    """A contradiction inside the hypotheses fails a run. With `strict`, so does whatever is open."""
    counted, errata, outside, controls = split(verdicts)
    wrong, supported = counted.verdict == "contradicted", counted.verdict == "supported"
    standing = controls[~controls.verdict.isin(FAILING)]
    failing = pd.concat([counted[~supported], standing]) if strict else counted[wrong]
    failures = [
        f"the {row.role} of {row.claim} is {row.verdict} in {row.scenario}. {row.reason}"
        for row in failing.itertuples()
    ]
    still_open = len(counted) - supported.sum() - wrong.sum()
    outcome = "failed" if failures else "is not settled" if still_open or not supported.any() else "passed"
    besides = [
        f"{count} {what}"
        for what, count in (
            ("known to be false as printed", len(errata)),
            ("outside their hypotheses", len(outside)),
        )
        if count
    ]
    line = (
        f"The study {outcome}: {supported.sum()} supported, {still_open} open, {wrong.sum()} contradicted"
        f"{' (besides ' + ' and '.join(besides) + ')' if besides else ''}; "
        f"{len(controls) - len(standing)} of {len(controls)} controls fail, as they should."
    )
    return Conclusion(line, failures)
