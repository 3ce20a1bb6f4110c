"""The folder that `buffetlab mixture --out` writes."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from buffetlab.base.writing import Outputs, csv_text, write_text
from buffetlab.inference.mixture.result import MixtureFit
from buffetlab.plots.style import save, styled

FILES = (
    *(f"mixture.{suffix}" for suffix in ("txt", "json", "pdf", "png")),
    *(f"mixture-{table}.csv" for table in ("density", "labels", "components")),
)
DENSITY_ROWS = 1000
"""Several columns have no grid, so their density is given at this many of the rows at most."""


def checked_outputs(folder: Path, force: bool, inputs: list[Path]) -> Outputs:
    outputs = Outputs(folder, "mixture", force, inputs)
    outputs.check(FILES)
    return outputs


def save_fit(
    fit: MixtureFit, outputs: Outputs, given: NDArray[np.float64], rows: NDArray[np.intp], level: float
) -> None:
    """Write each of FILES. `given` are the values read, as (n, d), and `rows` their places in the input."""
    n, several = len(fit.y), fit.y.ndim > 1
    some = slice(None, None, -(-n // DENSITY_ROWS))
    density = fit.density(fit.y[some] if several else None, level)
    band = {part: getattr(density, part) for part in ("mean", "low", "high")}
    labels = {"cluster": pd.Series(fit.labels, dtype="Int64").where(fit.observed), "row": rows}
    laws = pd.DataFrame({"k": np.arange(1, n + 1), "prior": fit.prior_pmf, "posterior": fit.posterior_pmf})
    tables = {
        "density": _beside(density.x, fit.columns if several else ("x",), band),
        "labels": _beside(given, fit.columns if several else ("value",), labels),
        "components": laws[laws["prior"] + laws["posterior"] > 1e-12],
    }
    with outputs.writing() as scratch:
        for title, table in tables.items():
            write_text(scratch / f"mixture-{title}.csv", csv_text(table))
        write_text(scratch / "mixture.txt", fit.summary(level) + "\n")
        write_text(scratch / "mixture.json", json.dumps(fit.to_dict(level), indent=2) + "\n")
        with styled():
            save(fit.plot(level=level), scratch, "mixture")


def _beside(values: NDArray[np.float64], names: tuple[str, ...], results: dict[str, Any]) -> pd.DataFrame:
    headings = [f"{name} (value)" if name in results else name for name in names]
    return pd.DataFrame(values, columns=headings).assign(**results)
