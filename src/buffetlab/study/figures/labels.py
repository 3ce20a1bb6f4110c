"""A scenario's settings as a label. Only numbers and the schema's own words get into one."""

import re
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from buffetlab.plots.panels import power_of_ten

BUFFET = ("alpha", "beta", "c", "weights")
NUMBER = re.compile(r"-?\d[\d.]*(?:e[+-]\d+)?")
LAWS = {
    "equally-likely": r"R \in \{{{all}\}}",
    "uniform": r"R \sim U({all})",
    "gamma": r"R \sim {0} + \Gamma({1}, {2})",
    "pareto": r"R \sim \mathrm{{Pareto}}({all})",
}
PRIORS = {
    "stable": "stable",
    "pitman-yor": r"Pitman-Yor, $\theta = {0}$",
    "inverse-gaussian": "inverse Gaussian, $b = {0}$",
    "tabulated": "tabulated $h$",
}


def weights(text: str) -> str:
    """In LaTeX, from the way that scenarios.csv spells them."""
    family, numbers = text.partition("(")[0], NUMBER.findall(text)
    if family == "drifting":
        amplitude, *base, decay = text.removeprefix("drifting(").removesuffix(")").split()
        sign, size = "-" if amplitude[0] == "-" else "+", amplitude.lstrip("-")
        factor = "" if size == "1" else rf"{size}\,"
        return f"{weights(' '.join(base))} {sign} {factor}i^{{-{decay}}}"
    if family == "given":
        return r"\mathrm{given}\ " + weights(text.removeprefix("given("))
    listed = ", ".join(numbers if len(numbers) <= 4 else [numbers[0], r"\ldots", numbers[-1]])
    return LAWS.get(family, r"R \equiv {0}").format(*numbers, all=listed)


def prior(setting: Any) -> str:
    family, numbers = setting.prior.partition("(")[0], NUMBER.findall(setting.prior)
    return PRIORS.get(family, family + " ({all})").format(*numbers, all=", ".join(numbers))


def buffet(setting: Any, keys: tuple[str, ...] = BUFFET) -> str:
    symbols = {"alpha": r"\alpha", "beta": r"\beta", "c": "c"}
    parts = (
        weights(setting[key]) if key == "weights" else f"{symbols[key]} = {setting[key]:g}" for key in keys
    )
    return ", ".join(f"${part}$" for part in parts)


def stacked(setting: Any, n: float | None = None) -> str:
    """On two lines, for a narrow panel."""
    second = buffet(setting, ("weights",)) + ("" if n is None else f", {at(n)}")
    return f"{buffet(setting, BUFFET[:3])}\n{second}"


def at(n: float) -> str:
    return f"$n = {power_of_ten(n)}$"


def varying(rows: pd.DataFrame) -> tuple[str, ...]:
    """The settings that tell these rows' scenarios apart; β, if there is only one."""
    return tuple(key for key in BUFFET if rows[key].nunique() > 1) or ("beta",)


def shared(rows: pd.DataFrame) -> str:
    return buffet(rows.iloc[0], tuple(key for key in BUFFET if key not in varying(rows)))


def name_rows(axes: Axes, rows: pd.DataFrame) -> None:
    """For a figure with one scenario at each of y = 0, 1, …, from the top down."""
    names = [buffet(setting, varying(rows)) for _, setting in rows.drop_duplicates("scenario").iterrows()]
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.figure.suptitle(shared(rows))
