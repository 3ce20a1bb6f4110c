"""The weighted IBP that a case of the config describes."""

from typing import Any

import numpy as np
import pandas as pd

from buffetlab.ibp.model import WeightedIBP
from buffetlab.ibp.weights import Discrete, Drifting, ShiftedGamma, Uniform
from buffetlab.streams import branch
from buffetlab.study.sampling.cases import Columns, Settings


def build(settings: Settings, root: np.random.SeedSequence) -> WeightedIBP:
    alpha, beta, c, weights = (settings[key] for key in ("alpha", "beta", "c", "weights"))
    if isinstance(weights, dict) and "given" in weights:
        # Hardly any dish is tasted in this path: only its weights are wanted.
        carrier = WeightedIBP(1e-9, beta, c, _law(weights["given"]))
        return WeightedIBP(alpha, beta, c, carrier.sample(settings["n"][-1], branch(root, "given")).weights)
    return WeightedIBP(alpha, beta, c, _law(weights))


def as_columns(table: pd.DataFrame) -> Columns:
    """Each statistic of a simulated table as (replicates, rungs)."""
    replicates = table.replicate.iloc[-1] - table.replicate.iloc[0] + 1
    names = table.columns.drop(["replicate", "n"])
    return {name: table[name].to_numpy().reshape(replicates, -1) for name in names}


def _law(spec: Any) -> Any:
    if not isinstance(spec, dict):
        return spec
    ((family, values),) = spec.items()
    if family == "drifting":
        return Drifting(_law(values["base"]), values["amplitude"], values["decay"])
    if family == "pareto":
        from scipy.stats import pareto

        return pareto(values[1], scale=values[0])
    if family == "equally-likely":
        return Discrete(values, (1 / len(values),) * len(values))
    return {"uniform": Uniform, "gamma": ShiftedGamma}[family](*values)
