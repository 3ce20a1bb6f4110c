"""Checks of what a call asks for, and the limits past which it is refused."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError, whole_number
from buffetlab.ibp.arrays import Floats
from buffetlab.ibp.weights import Drifting, Given, SciPyLaw, WeightLaw

EXACT_INTEGERS = 2.0**53 - 1
MAX_ROWS = 5e7
MAX_STEPS = 1e10
"""Customers or dishes that one path visits one by one."""
MAX_STORED = 1e8
"""Weights or dishes that one path holds in memory."""
MAX_TASTINGS = 1e11
MAX_LITERAL = 1e7
MAX_URN_ALPHA = 1e6
MAX_ONES = 5e8
MAX_WEIGHT_SUM = 1e306


def as_rungs(n: Any) -> tuple[Floats, NDArray[Any]]:
    """The distinct values of n in order: as floats for the kernels, and as the table shows them."""
    values = sorted({whole_number("n", value, 1) for value in np.asarray(n, dtype=object).ravel()})
    if not values:
        raise InputError("n is empty: give a number of customers, or a list of them")
    rungs = np.array(values, dtype=float)
    return rungs, np.array(values, dtype=np.int64) if values[-1] < 2**63 else rungs


def refuse_above(amount: float, limit: float, what: str, instead: str) -> None:
    if not amount <= limit:
        raise InputError(f"this request needs about {amount:.3g} {what}; the limit is {limit:.3g}. {instead}")


def require_weights(law: WeightLaw, customers: float, instead: str) -> None:
    """Refuse a path for which the weights are too few, or too many to hold."""
    if isinstance(law, Given) and law.values.size < customers:
        raise InputError(
            f"{customers:.0f} customers need as many weights, but {law.values.size} were given. {instead}"
        )
    if isinstance(law.base if isinstance(law, Drifting) else law, SciPyLaw):
        own_laws = "Uniform, Discrete and ShiftedGamma weights are drawn as needed and go further."
        refuse_above(customers, MAX_STORED, "weights from a SciPy law in memory", f"{instead} {own_laws}")
