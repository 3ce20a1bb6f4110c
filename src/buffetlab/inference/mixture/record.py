"""What a chain writes down after each sweep."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from buffetlab.compiled import kernel
from buffetlab.inference.mixture.conjugate import Clusters, Floats, Labels, Model, log_likelihood


class Record(NamedTuple):
    """Room for a run of sweeps. Kernels fill it, since each return to Python holds up the other chains."""

    trace: Floats
    """Each sweep's number of clusters and log likelihood."""
    slots: NDArray[np.int32]
    """For each sweep, the row of `kept` that takes its labels, or −1."""
    kept: Labels


@kernel
def write_sweep(record: Record, sweep: int, model: Model, clusters: Clusters, k: int) -> None:
    record.trace[sweep, 0], record.trace[sweep, 1] = k, log_likelihood(model, clusters, k)
    slot = record.slots[sweep]
    if slot >= 0:
        for i in range(clusters.labels.size):
            record.kept[slot, i] = clusters.labels[i]
