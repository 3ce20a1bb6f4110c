"""What the samplers share: the record that they fill, the limits on a request, and blocks of replicates."""

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError, whole_number
from buffetlab.models.weights import Drifting, Given, SciPyLaw, WeightLaw
from buffetlab.numerics import Floats, draws
from buffetlab.numerics.compiled import inlined, kernel
from buffetlab.numerics.parallel import ordered_map, progress_bar, thread_count
from buffetlab.numerics.seeds import Seed, root_sequence

# The layout of the record that the samplers fill at each rung.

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


# Checks of what a call asks for, and the limits past which it is refused.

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


# Replicates in blocks, run on threads that Ctrl-C can stop. No result depends on the blocks.

_BLOCK_SECONDS = 0.005
_BRIEF_SECONDS = 0.05
_POLL_SECONDS = 0.1


@inlined
def is_cancelled(signal: Floats) -> bool:
    return signal[0] != 0.0


@inlined
def should_stop(signal: Floats, done: float) -> bool:
    """Report how many of the block's replicates are done, and learn whether the caller has given up."""
    signal[1] = done
    return is_cancelled(signal)


class Signals:
    """The line between a waiting caller and the kernels at work: progress comes up, a stop goes down."""

    def __init__(self) -> None:
        self._stopped = False
        self._finished: list[float] = []
        self._live: dict[int, Floats] = {}

    def run[Result](self, work: Callable[[Floats], Result], replicates: int) -> Result:
        signal = np.zeros(2)
        self._live[id(signal)] = signal
        if self._stopped:
            raise CancelledError
        result = work(signal)
        if self._stopped:
            raise CancelledError
        del self._live[id(signal)]
        self._finished.append(replicates)
        return result

    def done(self) -> float:
        return sum(self._finished) + sum(signal[1] for signal in self._live.copy().values())

    def stop(self) -> None:
        self._stopped = True
        for signal in self._live.copy().values():
            signal[0] = 1.0


def supervised[Result](
    job: Callable[[Signals], Result], replicates: int, seconds: float, label: str, progress: bool | None
) -> Result:
    """Run a job of about `seconds`. A long one gets a thread, since only Python code can see Ctrl-C."""
    signals = Signals()
    if seconds < _BRIEF_SECONDS:
        return job(signals)
    pool = ThreadPoolExecutor(1)
    try:
        future = pool.submit(job, signals)
        with progress_bar(100 * replicates, label, progress) as bar:
            bar.bar_format = "{l_bar}{bar}| {elapsed}<{remaining}"
            while wait([future], timeout=_POLL_SECONDS).not_done:
                bar.update(max(int(100 * signals.done()) - bar.n, 0))
        return future.result()
    finally:
        signals.stop()
        pool.shutdown(wait=False)


@dataclass(frozen=True)
class Block:
    """The replicates that one call of a kernel draws."""

    root: np.random.SeedSequence
    replicates: range
    signal: Floats

    def stream(self) -> draws.Stream:
        return draws.compiled_stream(self.root, self.replicates.start)


type Fill = Callable[[Block, Floats], None]


@dataclass(frozen=True)
class Batch:
    """The replicates first, first + 1, … that a call asks for, and how to run them."""

    replicates: int
    first: int
    rng: Seed
    workers: int | None
    progress: bool | None

    def run(self, fill: Fill, shape: tuple[int, int], seconds: float, label: str) -> Floats:
        """An array (replicates, *shape), from calls of fill(block, out). `seconds` guesses at one's cost."""
        root, threads = root_sequence(self.rng), thread_count(self.workers)
        size = max(int(_BLOCK_SECONDS / seconds), 1)
        numbers, out = range(self.first, self.first + self.replicates), np.zeros((self.replicates, *shape))

        def job(signals: Signals) -> None:
            def block(start: int) -> None:
                part = slice(start, start + size)
                signals.run(
                    lambda signal: fill(Block(root, numbers[part], signal), out[part]), len(out[part])
                )

            for _ in ordered_map(block, range(0, len(out), size), label="", workers=threads, progress=False):
                pass

        if self.replicates:
            supervised(job, len(out), len(out) * seconds, label, self.progress)
        return out
