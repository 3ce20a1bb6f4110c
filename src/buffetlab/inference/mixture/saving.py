"""Writing a fitted mixture to a folder."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from buffetlab.files import write_text
from buffetlab.inference.mixture.result import MixtureFit
from buffetlab.plots.style import save, styled

FILES = (
    *(f"mixture.{suffix}" for suffix in ("txt", "json", "pdf", "png")),
    *(f"mixture-{table}.csv" for table in ("density", "labels", "components")),
)


def save_fit(fit: MixtureFit, folder: Path, name: str, level: float, rows: NDArray[np.intp]) -> None:
    """Write each of FILES. `name` labels the axis of values, and `rows` are their places in the input."""
    density = fit.density(level=level)
    given = np.full(fit.observed.size, np.nan)
    given[fit.observed] = fit.y
    laws = pd.DataFrame(
        {"k": np.arange(1, fit.y.size + 1), "prior": fit.prior_pmf, "posterior": fit.posterior_pmf}
    )
    tables = {
        "density": pd.DataFrame({part: getattr(density, part) for part in ("x", "mean", "low", "high")}),
        "labels": pd.DataFrame(
            {"value": given, "cluster": pd.Series(fit.labels, dtype="Int64").where(fit.observed), "row": rows}
        ),
        "components": laws[laws["prior"] + laws["posterior"] > 1e-12],
    }
    for title, table in tables.items():
        write_text(folder / f"mixture-{title}.csv", table.to_csv(index=False, lineterminator="\n"))
    write_text(folder / "mixture.txt", fit.summary(level) + "\n")
    write_text(folder / "mixture.json", json.dumps(fit.to_dict(level), indent=2) + "\n")
    with styled():
        save(fit.plot(name, level), folder, "mixture")
