"""Chao's nonparametric figures, shown beside ours. They use only singletons and doubletons."""

import math

from buffetlab.inference.features.sample import Sample


def chao2_unseen(sample: Sample) -> float:
    """Chao2 less the features seen: an estimate of a lower bound for those not seen."""
    singletons, doubletons = (int(count) for count in sample.spectrum[1:3])
    pairs = singletons**2 / doubletons if doubletons else singletons * (singletons - 1)
    return (1 - 1 / sample.units) * pairs / 2


def chao2_forecast(sample: Sample, units: int) -> float:
    """New features in `units` more units, as the R package iNEXT extrapolates."""
    unseen, singletons = chao2_unseen(sample), int(sample.spectrum[1])
    if unseen == 0:
        return 0.0
    return -unseen * math.expm1(-units * math.log1p(singletons / (sample.units * unseen)))
