"""What the paper's own figures need beyond each claim's usual curves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from buffetlab.engine.claims.claim import Curve, histogram
from buffetlab.numerics import Floats
from buffetlab.papers.weighted_ibp.claims.errors_of_mean import Error, mean_error
from buffetlab.papers.weighted_ibp.claims.setting import Setting

MIXING_DRAWS = 400
FALSE_NULLS = (0.001, 0.01)
CRITICAL = float(special.ndtri(0.975))


def counts_and_corner(s: Setting) -> Iterator[Curve]:
    drawn = s.specimen
    for path, counts in enumerate(drawn["counts"]):
        yield {
            "curve": "path",
            "path": path,
            "n": drawn["count_n"],
            "ratio": counts / s.theory.norming(drawn["count_n"]),
        }
    low, high = np.quantile(s["L"] / s.theory.norming(s.n), [0.05, 0.95], axis=0)
    yield {"curve": "band", "n": s.n, "low": low, "high": high, "limit": s.theory.limit}
    if "corner" in drawn:
        customers, dishes = np.nonzero(drawn["corner"])
        yield {"curve": "tastings", "customer": customers + 1, "dish": dishes + 1}
        yield {
            "curve": "weights",
            "customer": np.arange(len(drawn["weights"])) + 1,
            "weight": drawn["weights"],
        }


def mean_paths(s: Setting) -> Iterator[Curve]:
    drawn = s.specimen
    for path, (means, limit) in enumerate(zip(drawn["means"], drawn["Z"], strict=True)):
        yield {"curve": "path", "path": path, "n": drawn["mean_n"], "mean": means, "limit": limit}


def estimates(s: Setting) -> Iterator[Curve]:
    """β̂'s mean beside its centre, and how often the test rejects β + gap beside what the law predicts."""
    truth = s.theory.limit * s.theory.norming(s.n)
    logs = np.ma.log(s["L"])
    means = logs.mean(axis=0).filled(np.nan)
    yield {"curve": "estimate", "n": s.n, "mean": means / np.log(s.n), "centre": np.log(truth) / np.log(s.n)}
    for gap in (gap for gap in FALSE_NULLS if s.beta + gap < 1):
        wrong = replace(s.theory, beta=s.beta + gap)
        null = wrong.limit * wrong.norming(s.n)
        power = (np.abs(np.sqrt(null) * (logs - np.log(null))) > CRITICAL).mean(axis=0).filled(np.nan)
        shift, sd = np.sqrt(null) * np.log(truth / null), np.sqrt(null / truth)
        predicted = special.ndtr((shift - CRITICAL) / sd) + special.ndtr((-shift - CRITICAL) / sd)
        yield {"curve": "power", "gap": gap, "n": s.n, "power": power, "predicted": predicted}


def mixture_cdf(values: Floats, variances: Floats) -> Floats:
    """The cdf of N(0, σ²) mixed over evenly spaced quantiles of `variances`, from a fine table."""
    scales = np.sqrt(np.quantile(variances, (np.arange(MIXING_DRAWS) + 0.5) / MIXING_DRAWS)).clip(min=1e-150)
    sizes = np.geomspace(1e-8, 10, 1000) * scales.max()
    points = np.r_[-sizes[::-1], sizes]
    return np.asarray(np.interp(values, points, special.ndtr(points[:, None] / scales).mean(axis=1)))


def mixture(s: Setting) -> Iterator[Curve]:
    error, n = mean_error(s), s.n[-1]
    variances, drawn = error.variance[:, -1], histogram(error.values[:, -1])
    laws = {"mixture": variances, "one_normal": variances.mean(keepdims=True)}
    densities = {
        name: np.diff(mixture_cdf(drawn["edge"], each)) / np.diff(drawn["edge"])
        for name, each in laws.items()
    }
    yield (
        {"curve": "unstudentised", "n": n}
        | drawn
        | {name: np.append(each, np.nan) for name, each in densities.items()}
    )
    yield {"curve": "studentised", "n": n} | histogram(_studentised(error))


def uncorrected(error: Error) -> Iterator[Curve]:
    if error.variance.any():
        yield {"curve": "uncorrected", "n": error.s.n[-1]} | histogram(_studentised(error))


def empty_buffet(s: Setting) -> Iterator[Curve]:
    studentised = np.nan_to_num(_studentised(mean_error(s)), posinf=0.0, neginf=0.0)
    shares, exact = (s["L"] == 0).mean(axis=0), [s.exact.empty(float(n)).value for n in s.n]
    yield {"curve": "empty", "n": s.n, "share": shares, "exact": exact}
    yield {"curve": "all paths", "n": s.n[-1]} | histogram(studentised)


def _studentised(error: Error) -> Floats:
    return np.asarray(error.values[:, -1] / np.sqrt(error.variance[:, -1]))
