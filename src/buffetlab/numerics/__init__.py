"""Compiling, random numbers, threads, special functions and SciPy's laws. Nothing here knows a model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Columns = dict[str, NDArray[Any]]
