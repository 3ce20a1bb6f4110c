"""The buffet that a scenario's parameters describe, and its label."""

import json
from functools import cache
from math import floor
from typing import Any

import numpy as np
lazy from scipy.stats import pareto

import buffetlab as bl
from buffetlab.base.errors import finite_number
from buffetlab.models.weights import WeightLaw, as_law
from buffetlab.papers import MORE, Form, family_of

# What a claim may need: L_m, or the means, at every m between the rungs.
COUNTS, MEANS = "every count", "every mean"
SUBSET_MASS = 0.3
FAMILIES: dict[str, Form] = {
    "uniform": ["low", "high"],
    "equally-likely": ["value", MORE],
    "discrete": ("values", "probabilities"),
    "gamma": ["shift", "shape", "scale"],
    "pareto": ["least value", "tail index"],
    "drifting": ("base", "amplitude", "decay"),
    "given": "another law",
}


def buffet(
    n: Any, shared: np.random.SeedSequence, alpha: float, beta: float, c: float, weights: Any
) -> bl.WeightedIBP:
    if not isinstance(weights, dict):
        return bl.WeightedIBP(alpha, beta, c, weights if isinstance(weights, WeightLaw) else _law(weights))
    key = json.dumps(weights)
    if "given" in weights:
        drawn = _given(key, beta, c, int(n[-1]), shared.entropy, shared.spawn_key)
        return bl.WeightedIBP(alpha, beta, c, drawn)
    return bl.WeightedIBP(alpha, beta, c, _cached_law(key))


def described(model: bl.WeightedIBP, weights: Any) -> dict[str, Any]:
    law = model.weights
    parameters = [rf"$\alpha = {model.alpha:g}$", rf"$\beta = {model.beta:g}$", f"$c = {model.c:g}$"]
    written = weights_label(weights)
    return {
        "r": law.mean,
        "q": law.second_moment,
        "constant": law.constant,
        "weights_label": written,
        "label": [*parameters, written],
    }


def weights_label(spec: Any) -> str:
    if isinstance(spec, WeightLaw):
        return str(spec)
    if not isinstance(spec, dict):
        return rf"$R \equiv {spec:g}$"
    ((family, values),) = spec.items()
    if family == "given":
        return f"one draw of {weights_label(values)}"
    if family != "drifting":
        return rf"$R \sim {_law_label(family, values)}$"
    base, drift = values["base"], f"{values['amplitude']:+g}\\,i^{{-{values['decay']:g}}}"
    if isinstance(base, dict):
        return rf"$R_i \sim {_law_label(*next(iter(base.items())))} {drift}$"
    return f"$R_i = {base:g} {drift}$"


def _law_label(family: str, values: Any) -> str:
    if family == "discrete":
        atoms = zip(values["probabilities"], values["values"], strict=True)
        return " + ".join(rf"{chance:g}\,\delta_{{{value:g}}}" for chance, value in atoms)
    listed = ", ".join(f"{value:g}" for value in values[family == "gamma" :])
    if family == "equally-likely":
        return rf"\mathrm{{U}}\{{{listed}\}}"
    name = {"uniform": r"\mathrm{U}", "pareto": r"\mathrm{Pareto}"}.get(family, rf"{values[0]:g} + \Gamma")
    return f"{name}({listed})"


@cache
def _cached_law(key: str) -> WeightLaw:
    """The same object each time, since exact moments are cached by it."""
    return _law(json.loads(key))


@cache
def _given(key: str, beta: float, c: float, n: int, entropy: int, spawn_key: tuple[int, ...]) -> WeightLaw:
    # Hardly any dish is tasted in this path: only its weights are wanted.
    carrier = bl.WeightedIBP(1e-9, beta, c, _law(family_of("weights", json.loads(key), FAMILIES)[1]))
    drawn = carrier.sample(n, np.random.SeedSequence(entropy, spawn_key=spawn_key), progress=False).weights
    return as_law(np.ones(n) if drawn is None else drawn)


def _law(spec: Any) -> WeightLaw:
    if not isinstance(spec, dict):
        return as_law(finite_number("weights", spec))
    family, values = family_of("weights", spec, FAMILIES)
    if family == "given":
        raise bl.InputError("`given` weights cannot be part of another law")
    if family == "drifting":
        return bl.Drifting(_law(values["base"]), values["amplitude"], values["decay"])
    if family == "pareto":
        return as_law(pareto(values[1], scale=values[0]))
    if family == "equally-likely":
        return bl.Discrete(values, (1 / len(values),) * len(values))
    if family == "discrete":
        return bl.Discrete(**values)
    return bl.Uniform(*values) if family == "uniform" else bl.ShiftedGamma(*values)


def burst_size(beta: float) -> int:
    """The least whole number above 1/(1 − β)."""
    return floor(1 / (1 - beta) + 1e-9) + 1


def tallied(beta: float) -> list[int]:
    """The sizes of bursts that are counted: that one, and for its control the one below."""
    return [max(burst_size(beta) - 1, 1), burst_size(beta)]
