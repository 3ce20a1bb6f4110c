"""Replicates in blocks, run on threads that Ctrl-C can stop. No result depends on the blocks."""

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np

from buffetlab.ibp.arrays import Floats
from buffetlab.numerics import draws
from buffetlab.numerics.compiled import inlined
from buffetlab.numerics.parallel import ordered_map, progress_bar, thread_count
from buffetlab.numerics.seeds import Seed, root_sequence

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
