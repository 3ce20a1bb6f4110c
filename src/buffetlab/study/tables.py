"""How the study's tables are written."""

from pathlib import Path

import pandas as pd

from buffetlab.files import write_text


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Six digits are far finer than any Monte Carlo error here, and hide a machine's last bits."""
    write_text(path, table.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
