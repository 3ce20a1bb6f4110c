"""Markov chains over partitions, run in short steps so that Ctrl-C and the progress bar get their turn."""

from collections.abc import Callable
from functools import cache
from itertools import islice
from threading import Event

import numpy as np
from numpy.typing import NDArray

from buffetlab.inference.mixture.collapsed import run_collapsed
from buffetlab.inference.mixture.conjugate import Floats, Labels, Model, clusters_of
from buffetlab.inference.mixture.masses import first_state, prior_log_masses, tilt_of
from buffetlab.inference.mixture.on_sticks import run_on_sticks
from buffetlab.inference.mixture.record import Record
from buffetlab.kingman.prior import PoissonKingman
from buffetlab.parallel import ordered_map, progress_bar
from buffetlab.streams import stream
from buffetlab.theory.gibbs import log_gibbs_weights

STARTING_CLUSTERS = (10, 1, 30, 3)
"""Chains start far apart, or R-hat would have nothing to find."""
STEP_WORK = 10**8
"""Points times clusters in one step: about a fifth of a second."""
FIRST_TABLE = 512
DEPTH = 3000.0

Advance = Callable[[Record], None]
"""Moves a chain by as many sweeps as the record has room for."""


def run_chains(
    model: Model,
    prior: PoissonKingman,
    sampler: str,
    chains: int,
    sweeps: int,
    stops: NDArray[np.int64],
    root: np.random.SeedSequence,
    workers: int | None,
    progress: bool | None,
) -> tuple[Floats, Labels]:
    """Each sweep's k and log likelihood, (chains, sweeps, 2), and the labels after each of `stops` sweeps."""
    n = model.y.size
    trace = np.empty((chains, sweeps, 2))
    kept = np.empty((chains, len(stops), n), dtype=np.int32)
    slots = np.full(sweeps, -1, dtype=np.int32)
    slots[stops - 1] = np.arange(len(stops))
    rank = np.argsort(np.argsort(model.y, kind="stable"))
    start = SAMPLERS[sampler](model, prior)
    abandoned = Event()

    def run(chain: int) -> None:
        labels = (rank * min(STARTING_CLUSTERS[chain % 4], n) // n).astype(np.int32)
        advance, done = start(labels, stream(root, "chain", chain)), 0
        while done < sweeps and not abandoned.is_set():
            # At first k can grow fast, so the steps start short.
            length = min(STEP_WORK // (n * (100 + int(labels.max()))), 8 * done) + 1
            until = min(done + length, sweeps)
            advance(Record(trace[chain, done:until], slots[done:until], kept[chain]))
            bar.update(until - done)
            done = until

    with progress_bar(chains * sweeps, "sweeps", progress) as bar:
        try:
            list(ordered_map(run, range(chains), label="chains", workers=workers, progress=False))
        finally:
            abandoned.set()
    return trace, kept


def _collapsed(model: Model, prior: PoissonKingman) -> Callable[[Labels, np.random.Generator], Advance]:
    n = model.y.size

    @cache
    def opening(length: int) -> Floats:
        ratios = np.exp(np.diff(list(islice(log_gibbs_weights(prior, n, DEPTH), length))))
        # With no other point there is no choice. With n clusters there is no split, and no table to outgrow.
        return np.concatenate([[1.0], ratios, np.ones(2 if length >= n else 0)])

    opening(FIRST_TABLE)

    def start(labels: Labels, rng: np.random.Generator) -> Advance:
        clusters, length = clusters_of(labels), FIRST_TABLE

        def advance(record: Record) -> None:
            nonlocal length
            before = labels.copy(), rng.bit_generator.state
            while not run_collapsed(model, clusters, opening(length), rng, record):
                # The same random numbers again, so the path is the one that a full table would give.
                labels[:], rng.bit_generator.state = before
                length *= 4

        return advance

    return start


def _on_sticks(model: Model, prior: PoissonKingman) -> Callable[[Labels, np.random.Generator], Advance]:
    tilt = tilt_of(prior)

    def start(labels: Labels, rng: np.random.Generator) -> Advance:
        clusters, state = clusters_of(labels), first_state(prior, labels.max() + 1, rng)
        return lambda record: run_on_sticks(
            model, clusters, tilt, state, prior_log_masses(prior, record.slots.size, rng), rng, record
        )

    return start


SAMPLERS = {"collapsed": _collapsed, "sticks": _on_sticks}
