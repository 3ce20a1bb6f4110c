"""The base measure: the prior of one cluster's mean and variance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from buffetlab.errors import InputError
from buffetlab.kingman.checks import positive, real


@dataclass(frozen=True)
class NormalInverseGamma:
    """variance ~ InvGamma(a0, scale b0), and mean ~ N(m0, variance / k0)."""

    m0: float
    k0: float
    a0: float
    b0: float

    def __post_init__(self) -> None:
        real("m0", self.m0)
        positive("k0", self.k0, 1e-12, 1e12)
        positive("a0", self.a0, 1e-6, 1e9)
        positive("b0", self.b0)

    @classmethod
    def for_data(cls, y: NDArray[np.float64]) -> Self:
        """The default. It moves and stretches with the data, so their unit does not matter."""
        if np.ptp(y) == 0:
            found = "there is only one value" if y.size == 1 else f"all {y.size} values equal {y[0]:g}"
            raise InputError(
                f"{found}, so the data have no scale for the default base measure to follow. "
                "Give one: base=NormalInverseGamma(m0, k0, a0, b0), or --base on the command line"
            )
        low, median, high = np.quantile(y, [0.25, 0.5, 0.75])
        # The cap keeps one wild value from blurring all the rest.
        spread = min(y.std(), 3 * (high - low)) if high > low else y.std()
        if spread < 1e-140:
            raise InputError("the values differ by less than 1e-140; express them in a smaller unit")
        # A vague variance: a firmer one cuts a small sample from one normal law into many narrow clusters.
        return cls(m0=float(median), k0=0.01, a0=0.5, b0=float(spread**2 / 100))
