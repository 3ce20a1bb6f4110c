"""Array types of the samplers, and the layout of the record that they fill at each rung."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from buffetlab.numerics.compiled import inlined, kernel

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int32]

# L_n, Σ K_i, Σ K_i², Σ R_i, Σ R_i², Σ R_i K_i, Σ_x J_n(x)², J_n of the first dish, Z.
DISHES, K_SUM, K_SQ_SUM, R_SUM, R_SQ_SUM, RK_SUM, J_SQ_SUM, J_FIRST, LIMIT = range(9)
RECORD_SIZE = 9

ZERO = cast(int, np.int64(0))
"""For counters that are passed on: from a literal 0, numba would compile each callee twice."""


@inlined
def unsigned(index: int) -> np.uint64:
    """As an index, this spares the test for a negative one."""
    return np.uint64(index)


@kernel
def with_room(array: NDArray[Any], used: int, size: int) -> NDArray[Any]:
    """`array` if it holds `size` items; if not, a larger one with the same first `used` items."""
    if size <= array.size:
        return array
    larger = np.empty(max(size, 2 * array.size), array.dtype)
    for i in range(used):
        larger[i] = array[i]
    return larger
