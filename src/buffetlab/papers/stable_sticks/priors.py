"""The Poisson-Kingman prior that a scenario's `prior` describes, and its label."""

import json
from functools import cache
from typing import Any

import numpy as np

import buffetlab as bl
from buffetlab.papers.families import family_of, numbers

FAMILIES = {
    "pitman-yor": "theta",
    "inverse-gaussian": "b",
    "doubly-tilted": "[theta, b]",
    "fixed-mass": "t",
    "tabulated": "{t, h}",
}
LABELS = {
    "pitman-yor": r"Pitman-Yor, $\theta = {:g}$",
    "inverse-gaussian": "inverse Gaussian, $b = {:g}$",
    "doubly-tilted": r"doubly tilted, $\theta = {:g}$, $b = {:g}$",
    "fixed-mass": "stable given $T = {:g}$",
}


def prior_of(spec: Any) -> bl.PoissonKingman:
    return _cached(json.dumps(spec))


def setting(spec: Any, family: str) -> float | None:
    """The prior's parameter if it is of that family. The stable prior is both θ = 0 and b = 0."""
    return 0.0 if spec == "stable" else spec.get(family)


def label(spec: Any) -> str:
    if spec == "stable":
        return "normalised stable"
    ((family, values),) = spec.items()
    if family == "tabulated":
        return f"$h$ tabulated at {len(values['t'])} points"
    return LABELS[family].format(*np.atleast_1d(values))


@cache
def _cached(key: str) -> bl.PoissonKingman:
    if (spec := json.loads(key)) == "stable":
        return bl.PoissonKingman.stable()
    family, values = family_of("prior, unless it is stable,", spec, FAMILIES)
    if family != "tabulated":
        return getattr(bl.PoissonKingman, family.replace("-", "_"))(
            *(values if family == "doubly-tilted" else [values])
        )
    t, h = numbers("prior.tabulated.t", values["t"]), numbers("prior.tabulated.h", values["h"])
    if len(t) != len(h) or sorted(set(t)) != t or t[0] <= 0:
        raise bl.InputError("a tabulated h needs positive, increasing values of t, and one h for each")
    return bl.PoissonKingman.from_tilt(lambda mass: np.interp(np.log(mass), np.log(t), h), points=t)
