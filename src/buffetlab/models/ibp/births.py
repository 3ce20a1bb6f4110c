"""Counting dishes without drawing a tasting: the two samplers of births, and the choice between them."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from buffetlab.models.ibp import blocks
from buffetlab.models.ibp.blocks import Batch, Block, refuse_above, should_stop
from buffetlab.models.ibp.rates import Parameters, expected_dishes, new_dish_rate, typical_weight
from buffetlab.models.ibp.weight_draws import (
    GAMMA,
    Source,
    base_sum_ceiling,
    draw_base_sum,
    drift_sum,
    has_direct_sums,
    weight_source,
)
from buffetlab.models.weights import WeightLaw
from buffetlab.numerics import Floats, draws
from buffetlab.numerics.compiled import lean_kernel
from buffetlab.numerics.draws import Stream, binomial, poisson

# L_n alone. New dishes depend on the weights only, so no tasting is drawn.

# The record of a rung: L_n, those of its dishes that lie in the subset, then one column per tally.
ALL, IN_SUBSET, TALLIES = range(3)


@lean_kernel
def poisson_paths(rng: Stream, means: Floats, share: float, out: Floats) -> None:
    """Constant weights: L grows by an independent Poisson variable from rung to rung."""
    for replicate in range(out.shape[0]):
        draws.start_replicate(rng, replicate)
        dishes = 0.0
        for rung in range(means.size):
            dishes += poisson(rng, means[rung])
            out[replicate, rung, ALL] = dishes
        _mark_subset(rng, share, out[replicate])


@lean_kernel
def thinned_paths(
    rng: Stream,
    model: Parameters,
    source: Source,
    rungs: Floats,
    tally: Floats,
    share: float,
    scratch: Floats,
    signal: Floats,
    out: Floats,
) -> None:
    """Λ decreases, so candidates come at its last known value, and D is drawn only where they fall.

    The births under a floor that Λ cannot reach within a stage need no D, and are one Poisson draw.
    """
    longest = np.inf if source.kind <= GAMMA else float(scratch.size)
    for replicate in range(out.shape[0]):
        draws.start_replicate(rng, replicate)
        # `within` is the part of customer served + 1 that the process has passed; `own` counts their dishes.
        served = base_sum = dishes = within = own = stage_end = floor = 0.0
        rate = new_dish_rate(model, model.c)
        for rung in range(rungs.size):
            for k in range(tally.size if rung else 0):
                out[replicate, rung, TALLIES + k] = out[replicate, rung - 1, TALLIES + k]
            while served < rungs[rung]:
                if served >= stage_end and (tally.size or source.kind > GAMMA):
                    stage_end = rungs[rung]
                elif served >= stage_end:
                    stage_end, floor = _next_stage(model, source, served, base_sum, rate, rungs[rung])
                    dishes += poisson(rng, floor * (stage_end - served))
                reach, top = min(stage_end - served, longest), max(rate - floor, 0.0)
                position = within + draws.exponential(rng) / top
                candidate = position < reach
                step = np.floor(position) if candidate else reach
                within = position - step if candidate else 0.0
                if should_stop(signal, replicate + served / rungs[-1]):
                    return
                if step > 0.0:
                    base_sum += draw_base_sum(rng, source, replicate, served, step, scratch)
                    served = stage_end if step == stage_end - served else served + step
                    rate = new_dish_rate(model, model.c + base_sum + drift_sum(source, served))
                    own = 0.0
                if candidate and draws.uniform(rng) * top < rate - floor:
                    dishes += 1.0
                    own += 1.0
                    for k in range(tally.size):
                        out[replicate, rung, TALLIES + k] += own == tally[k]
            out[replicate, rung, ALL] = dishes
        _mark_subset(rng, share, out[replicate])


@lean_kernel
def _next_stage(
    model: Parameters, source: Source, served: float, base_sum: float, rate: float, rung: float
) -> tuple[float, float]:
    """Where a stage ends, and a floor under Λ until then. About two candidates fall above the floor."""
    size = 2.0 * np.sqrt(served + 1.0) / np.sqrt(rate)
    if size > served + 1.0:
        return min(16.0 * (served + 1.0), rung), 0.0
    end = min(served + np.ceil(size), rung)
    largest = base_sum + base_sum_ceiling(source, end - served - 1.0) + drift_sum(source, end - 1.0)
    return end, new_dish_rate(model, model.c + largest)


@lean_kernel
def _mark_subset(rng: Stream, share: float, records: Floats) -> None:
    """Labels are i.i.d. from the base measure, so each dish falls in the subset by a coin of its own."""
    dishes = inside = 0.0
    for rung in range(records.shape[0]):
        inside += binomial(rng, records[rung, ALL] - dishes, share, 1.0 - share)
        dishes, records[rung, IN_SUBSET] = records[rung, ALL], inside


# `count_dishes`: choose between the two births-only samplers and run it.


def count_dishes(
    model: Parameters, law: WeightLaw, rungs: Floats, batch: Batch, tally: list[int], subset: float | None
) -> dict[str, Any]:
    """Columns of shape (replicates, rungs)."""
    r, n, share = typical_weight(law), float(rungs[-1]), subset or 0.0
    blocks.require_weights(law, n, "Lower n.")
    refuse_above(r * n, blocks.MAX_WEIGHT_SUM, "as the sum of the weights", "Lower n.")
    dishes = expected_dishes(model, r, 0.0, n)
    refuse_above(dishes, blocks.EXACT_INTEGERS / 2, "dishes, to be counted exactly", "Lower n.")
    if law.constant and not tally:
        means = np.array([expected_dishes(model, r, *span) for span in pairwise([0.0, *rungs.tolist()])])
        seconds = 1e-7 * rungs.size

        def fill(block: Block, out: Floats) -> None:
            poisson_paths(block.stream(), means, share, out)

    else:
        steps = dishes if tally or not has_direct_sums(law) else min(dishes, 20 * dishes**0.5)
        instead = "Lower n. Constant, Discrete and ShiftedGamma weights without a tally go further."
        refuse_above(steps, blocks.MAX_STEPS, "dishes a path, drawn one by one", instead)
        seconds = 1e-7 * (steps + rungs.size + math.log(n))
        if not has_direct_sums(law):
            instead = (
                "Lower n, or use constant, Discrete or ShiftedGamma weights, whose sums are drawn whole."
            )
            refuse_above(n, blocks.MAX_STEPS, "weights a path, drawn one by one", instead)
            seconds += 5e-9 * n
        levels = np.array(tally, dtype=float)

        def fill(block: Block, out: Floats) -> None:
            source = weight_source(law, block, int(n))
            thinned_paths(
                block.stream(), model, source, rungs, levels, share, np.empty(4096), block.signal, out
            )

    records = batch.run(fill, (rungs.size, TALLIES + len(tally)), seconds, "Counting dishes")
    counts = np.moveaxis(records.astype(np.int64), 2, 0)
    columns = {"L": counts[ALL]}
    columns |= {f"N_at_least_{k}": column for k, column in zip(tally, counts[TALLIES:], strict=True)}
    return columns if subset is None else columns | {"L_subset": counts[IN_SUBSET]}
