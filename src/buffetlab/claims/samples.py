"""The replicates of one scenario, as a claim's functions see them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError, parameters_of
from buffetlab.evidence.tolerances import DEFAULTS
from buffetlab.numerics import Floats
from buffetlab.numerics.seeds import branch, stream


@dataclass(frozen=True, eq=False)
class Samples:
    """The `s` that a claim's functions take.

    `s["X"]` is a column that the process returned, of shape (replicates, rungs) or (replicates,), as floats
    unless it is boolean. `s.n` holds the rungs as floats, and `s.parameters` the process's parameters.
    """

    name: str
    n: Floats
    replicates: int
    seed: np.random.SeedSequence
    parameters: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    specimen: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """What the process drew once, for a figure."""
    tolerances: Mapping[str, float] = field(default_factory=DEFAULTS.copy)
    is_trial: bool = False
    """A few replicates, measured only to find mistakes early."""

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self.columns:
            known = ", ".join(map(repr, self.columns))
            raise InputError(f"it reads the column {column!r}, but the process returns only {known}")
        values = self.columns[column]
        values = values.view() if values.dtype in (bool, float) else values.astype(float)
        # One claim must not change the samples of the next.
        values.flags.writeable = False
        return values

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    @property
    def shared(self) -> np.random.SeedSequence:
        """The seed that a process gets as `shared`."""
        return branch(self.seed, "shared")

    def noise(self, *purpose: str | int) -> np.random.Generator:
        """Random numbers for randomised tests, independent of the samples."""
        return stream(self.seed, "noise", *purpose)

    def table(self, source: Any, what: str, dtype: type = float) -> NDArray[Any]:
        """A number, an array or a function of s, spread over (replicates, rungs)."""
        values: NDArray[Any] = np.asarray(source(self) if callable(source) else source, dtype=dtype)
        shape = (self.replicates, len(self.n))
        if values.shape == shape[:1]:
            values = values[:, None]
        if values.shape not in ((), shape[1:], shape, (1, shape[1]), (shape[0], 1)):
            raise InputError(f"{what} has shape {values.shape}, not (replicates, rungs) = {shape}")
        return np.broadcast_to(values, shape)

    def statistic(self, source: Any, kept: NDArray[np.bool_], what: str = "its statistic") -> Floats:
        """The same for what must vary between replicates, and be defined wherever it is `kept`."""
        values = source(self) if callable(source) else source
        if np.shape(values)[:1] != (self.replicates,):
            shape = (self.replicates, len(self.n))
            raise InputError(f"{what} has shape {np.shape(values)}, not (replicates, rungs) = {shape}")
        return self.defined(self.table(values, what), kept, what)

    def along_n(self, source: Any, kept: NDArray[np.bool_]) -> Floats:
        """The statistic of a limit theorem, which needs a column for each rung."""
        values = source(self) if callable(source) else source
        if np.shape(values)[1:] != self.n.shape and len(self.n) > 1:
            shape = (self.replicates, len(self.n))
            raise InputError(f"its statistic has shape {np.shape(values)}, not (replicates, rungs) = {shape}")
        return self.statistic(values, kept)

    def defined(self, values: Floats, kept: NDArray[np.bool_], what: str) -> Floats:
        for n, count in zip(self.n, (np.isnan(values) & kept).sum(axis=0), strict=True):
            if count:
                raise InputError(
                    f"{what} is NaN in {count} of {self.replicates} replicates at n = {n:g}. "
                    "If it is defined only on an event, say which with given="
                )
        return values

    def by_rung(self, values: Floats, kept: NDArray[np.bool_]) -> Iterator[tuple[int, float, Floats]]:
        """Each rung's index, its n and its kept values. A rung that keeps none is no part of the claim."""
        for rung, n in enumerate(self.n):
            if kept[:, rung].any() or (rung == len(self.n) - 1 and not kept.any()):
                yield rung, float(n), values[:, rung][kept[:, rung]]

    def at(self, function: Any, n: float) -> Any:
        """`function(n)`, which also gets `s` and any of the process's parameters that it names."""
        if not callable(function) or hasattr(function, "cdf"):
            return function
        offered = {**self.parameters, "s": self}
        wanted = list(parameters_of(function))[1:]
        return function(n, **{name: offered[name] for name in wanted if name in offered})


type OfSamples = Callable[[Samples], Any]
