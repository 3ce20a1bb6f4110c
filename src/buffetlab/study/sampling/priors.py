"""The Poisson-Kingman prior that a case of the config describes."""

import numpy as np

from buffetlab.errors import InputError
from buffetlab.kingman.prior import PoissonKingman
from buffetlab.study.sampling.cases import Settings


def build(settings: Settings, root: np.random.SeedSequence) -> PoissonKingman:
    if settings["prior"] == "stable":
        return PoissonKingman.stable()
    ((family, values),) = settings["prior"].items()
    if family == "tabulated":
        t, h = values["t"], values["h"]
        if len(t) != len(h) or sorted(set(t)) != t:
            raise InputError("a tabulated h needs increasing values of t, and one h for each")
        return PoissonKingman.from_tilt(lambda mass: np.interp(np.log(mass), np.log(t), h), points=t)
    return getattr(PoissonKingman, family.replace("-", "_"))(*np.atleast_1d(values).tolist())
