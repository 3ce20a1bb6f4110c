"""What a chain writes down after each sweep."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from buffetlab.inference.mixture.conjugate import Clusters, Labels, Model, log_evidence
from buffetlab.inference.mixture.normals import Floats, copy_table, dimension
from buffetlab.numerics.compiled import lean_kernel


class Record(NamedTuple):
    """Room for a run of sweeps. Kernels fill it, since each return to Python holds up the other chains."""

    trace: Floats
    """Each sweep's number of clusters and log likelihood."""
    slots: NDArray[np.int32]
    """For each sweep, the row of `kept` that takes its labels, or −1."""
    kept: Labels
    tables: Floats
    """Takes the posteriors of the clusters of the sweeps kept, one after another."""


@lean_kernel
def write_sweep(record: Record, sweep: int, written: int, model: Model, clusters: Clusters, k: int) -> int:
    """`written` counts the tables taken so far. Returns the new count."""
    log_likelihood = 0.0
    for j in range(k):
        log_likelihood += log_evidence(model, clusters.posteriors, j, clusters.size[j])
    record.trace[sweep, 0], record.trace[sweep, 1] = k, log_likelihood
    slot = record.slots[sweep]
    if slot < 0:
        return written
    for i in range(clusters.labels.size):
        record.kept[slot, i] = clusters.labels[i]
    for j in range(k):
        copy_table(clusters.posteriors.tables, j, record.tables, written + j, dimension(clusters.posteriors))
    return written + k
