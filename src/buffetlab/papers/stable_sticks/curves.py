"""What the paper's own figures need beyond each claim's usual curves."""

from collections.abc import Iterator

import numpy as np
from scipy import special

import buffetlab as bl
from buffetlab.claims.base import Curve
from buffetlab.claims.curves import cdf_gap, histogram
from buffetlab.papers.stable_sticks.priors import prior_of, setting
from buffetlab.papers.stable_sticks.processes import PICKS, SET_MASS
from buffetlab.theory.sticks import probability_cdf, stick_log_odds_cdf

LEVELS = np.linspace(0.02, 0.98, 25)
GROUPS = 10
CLUSTERS_AMONG = 100


def against_total_mass(s: bl.Samples) -> Iterator[Curve]:
    uniform = stick_log_odds_cdf(s["log_odds_printed"], s["log_T_printed"][:, None])
    for n, values in zip(s.n, uniform.T, strict=True):
        yield {"curve": "control gap", "n": n} | cdf_gap(values)


def pitman_yor(s: bl.Samples) -> Iterator[Curve]:
    theta = setting(s.parameters["prior"], "pitman-yor")
    for n, values in zip(s.n, special.expit(s["log_odds_printed"]).T, strict=True):
        exact = special.betaincinv(0.5, theta + n / 2, LEVELS)
        yield {
            "curve": "cdf",
            "theta": theta,
            "n": n,
            "level": LEVELS,
            "stick": np.quantile(values, LEVELS),
            "exact": exact,
        }


def inverse_gaussian(s: bl.Samples) -> Iterator[Curve]:
    drawn = histogram(s["P_set"])
    below = probability_cdf(drawn["edge"].clip(0, 1), s.parameters["prior"]["inverse-gaussian"], SET_MASS)
    yield (
        {"curve": "probability"}
        | drawn
        | {"exact": np.append(np.diff(below) / np.diff(drawn["edge"]), np.nan)}
    )
    sticks = special.expit(s["log_odds_printed"][:, :2])
    if len(sticks) >= 2 * GROUPS:
        groups = np.array_split(sticks[np.argsort(sticks[:, 0], kind="stable")], GROUPS)
        first, second = np.transpose([group.mean(axis=0) for group in groups])
        errors = np.array([group[:, 1].std(ddof=1) / np.sqrt(len(group)) for group in groups])
        yield {"curve": "second stick", "first": first, "second": second, "error": errors}


def size_biased(s: bl.Samples) -> Iterator[Curve]:
    for pick in range(1, PICKS + 1):
        quantiles = {name: np.quantile(s[f"{name}_{pick}"], LEVELS) for name in ("P", "picked", "largest")}
        yield {"curve": "cdf", "pick": pick, "level": LEVELS} | quantiles


def clusters(s: bl.Samples) -> Iterator[Curve]:
    """At the last rung that is small enough for each count to get a bar of its own."""
    for rung in np.flatnonzero(s.n <= CLUSTERS_AMONG)[-1:]:
        n, shares = int(s.n[rung]), np.bincount(s["clusters"][:, rung].astype(int))[1:] / s.replicates
        exact = bl.cluster_pmf(prior_of(s.parameters["prior"]), n)[: shares.size]
        yield {
            "curve": "counts",
            "n": n,
            "clusters": np.arange(shares.size) + 1,
            "share": shares,
            "exact": exact,
        }
