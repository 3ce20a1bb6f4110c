"""Markov chains over partitions, run in short steps so that Ctrl-C and the progress bar get their turn."""

from collections.abc import Callable
from functools import cache
from itertools import islice
from threading import Event
from typing import NamedTuple

import numpy as np

from buffetlab.inference.mixture.conjugate import (
    Clusters,
    Labels,
    Model,
    Record,
    Sizes,
    clusters_of,
    first_state,
    prior_log_masses,
    tilt_of,
)
from buffetlab.inference.mixture.samplers import Cells, run_collapsed, run_on_sticks
from buffetlab.models.kingman.prior import PoissonKingman
from buffetlab.numerics import Floats
from buffetlab.numerics.draws import compiled_stream
from buffetlab.numerics.parallel import ordered_map, progress_bar
from buffetlab.numerics.seeds import branch, stream
from buffetlab.theory.clusters import log_gibbs_weights

STARTING_CLUSTERS = (10, 1, 30, 3)
"""Chains start far apart, or R-hat would have nothing to find."""
STEP_WORK = 10**8
"""Points times clusters times d in one step: about a fifth of a second."""
FIRST_ROOM = 128
"""For clusters. It grows when a chain needs more."""
DEPTH = 3000.0

type Advance = Callable[[Clusters, Cells, int, np.random.SeedSequence, Record], bool]
"""Moves a chain by as many sweeps as the record holds. False if the clusters outgrew the room given."""
type Start = Callable[[int, np.random.Generator], Advance]


class Draws(NamedTuple):
    trace: Floats
    """Each sweep's k and log likelihood, of shape (chains, sweeps, 2)."""
    partitions: Labels
    """The sweeps kept, chain after chain."""
    tables: Floats
    """The posterior of each cluster of each of those partitions."""


def run_chains(
    model: Model,
    cells: Cells,
    prior: PoissonKingman,
    sampler: str,
    chains: int,
    warmup: int,
    stops: Sizes,
    root: np.random.SeedSequence,
    workers: int | None,
    progress: bool | None,
) -> Draws:
    """Run each chain to the last of `stops`, and keep its partition after each of them."""
    (n, d), sweeps = cells.low.shape, int(stops[-1])
    trace = np.empty((chains, sweeps, 2))
    kept = np.empty((chains, len(stops), n), dtype=np.int32)
    slots = np.full(sweeps, -1, dtype=np.int32)
    slots[stops - 1] = np.arange(len(stops))
    start = SAMPLERS[sampler](model, prior)
    abandoned = Event()

    def run(chain: int) -> list[Floats]:
        rng = stream(root, "chain", chain)
        x = rng.uniform(cells.low, cells.high)
        labels = around_seeds(x, STARTING_CLUSTERS[chain % 4], rng)
        seeded = int(labels.max()) + 1
        advance, done, tables = start(seeded, rng), 0, []
        room = max(FIRST_ROOM, seeded + 1)
        clusters = clusters_of(model, x, labels, room)
        while done < sweeps and not abandoned.is_set():
            # At first k can grow fast, so the steps start short.
            length = min(STEP_WORK // (n * d * (100 + int(labels.max()))), 8 * done) + 1
            # Rounded values stay put at first, or they would huddle into the starting clusters.
            moving, end = (cells._replace(rate=0.0), warmup // 2) if done < warmup // 2 else (cells, sweeps)
            until = min(done + length, end)
            keeping = slots[done:until] >= 0
            before = x.copy(), labels.copy()
            while True:
                spare = np.empty((keeping.sum() * room, d, d + 1))
                record = Record(trace[chain, done:until], slots[done:until], kept[chain], spare)
                if advance(clusters, moving, room, branch(root, "chain", chain, done), record):
                    break
                # The same random numbers again, so the path is the one that endless room would give.
                x[:], labels[:] = before
                room *= 4
                clusters = clusters_of(model, x, labels, room)
            tables.append(spare[: int(trace[chain, done:until, 0] @ keeping)].copy())
            bar.update(until - done)
            done = until
        return tables

    with progress_bar(chains * sweeps, "sweeps", progress) as bar:
        try:
            tables = list(ordered_map(run, range(chains), label="chains", workers=workers, progress=False))
        finally:
            abandoned.set()
    return Draws(trace, kept.reshape(-1, n), np.concatenate([part for chain in tables for part in chain]))


def around_seeds(x: Floats, count: int, rng: np.random.Generator) -> Labels:
    """Each point goes to the nearest of `count` random points."""
    labels, nearest = np.zeros(len(x), dtype=np.int32), np.full(len(x), np.inf)
    for j, seed in enumerate(rng.choice(x, count)):
        squares = np.square(x - seed).sum(axis=1)
        labels[squares < nearest] = j
        np.minimum(nearest, squares, out=nearest)
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


def _collapsed(model: Model, prior: PoissonKingman) -> Start:
    n = len(model.by_size) - 1

    @cache
    def opening(room: int) -> Floats:
        ratios = np.exp(np.diff(list(islice(log_gibbs_weights(prior, n, DEPTH), room))))
        # With no other point there is no choice. With n clusters there is no split.
        return np.concatenate([[1.0], ratios, np.ones(room - 1 - ratios.size)])

    def advance(
        clusters: Clusters, cells: Cells, room: int, seed: np.random.SeedSequence, record: Record
    ) -> bool:
        return run_collapsed(model, clusters, cells, opening(room), compiled_stream(seed), record)

    opening(FIRST_ROOM)
    return lambda k, rng: advance


def _on_sticks(model: Model, prior: PoissonKingman) -> Start:
    tilt = tilt_of(prior)

    def start(k: int, rng: np.random.Generator) -> Advance:
        state = first_state(prior, k, rng)

        def advance(
            clusters: Clusters, cells: Cells, room: int, seed: np.random.SeedSequence, record: Record
        ) -> bool:
            moved, offers = state.copy(), prior_log_masses(prior, record.slots.size, stream(seed, "offers"))
            if not run_on_sticks(
                model, clusters, cells, room, tilt, moved, offers, compiled_stream(seed), record
            ):
                return False
            state[:] = moved
            return True

        return advance

    return start


SAMPLERS = {"collapsed": _collapsed, "sticks": _on_sticks}
