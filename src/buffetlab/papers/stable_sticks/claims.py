"""The stick-breaking theorem and the law of its partition, each with the curves that its figure needs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import special, stats

import buffetlab as bl
from buffetlab.engine.claims.claim import Curve, cdf_gap, histogram
from buffetlab.papers.stable_sticks.processes import FORMS, PICKS, SET_MASS, prior_of, setting
from buffetlab.theory.sticks import (
    first_stick_moments,
    pitman_yor_log_odds_cdf,
    probability_cdf,
    stick_log_odds_cdf,
)

# What the paper's own figures need beyond each claim's usual curves.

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


# The stick-breaking theorem, and the law of the partition that the sticks give.

PAPER = "stable-sticks"
EXACT_UP_TO = 10_000


def _of_family(s: bl.Samples, family: str) -> float | None:
    return setting(s.parameters["prior"], family)


def _independent_uniforms(s: bl.Samples, transform: Callable[[str], Any]) -> list[bl.Claim]:
    claims = []
    for form in FORMS:
        uniform = transform(form)
        claims.append(bl.has_law(f"the {form} form", uniform, stats.uniform()))
        if len(s.n) > 1:
            product = (uniform - 0.5) * np.roll(uniform - 0.5, 1, axis=1)
            claims.append(
                bl.has_moments(
                    f"the correlation with the rung before, {form}", product, 0.0, given=s.n > s.n[0]
                )
            )
    return claims


def _lemma_1(s: bl.Samples, mass: str) -> list[bl.Claim]:
    return _independent_uniforms(
        s,
        lambda form: stick_log_odds_cdf(s[f"log_odds_{form}"], s[f"{mass}_{form}"].reshape(s.replicates, -1)),
    )


STICK_LAW = bl.all_of(
    "stick-law",
    lambda s: _lemma_1(s, "log_left"),
    title="The stick-breaking theorem",
    statement=r"Given the mass left $s$, Theorem 1's $V_i = \sqrt{X} / (\sqrt{X} + \sqrt{Y})$ has "
    r"$P(V_i \le v) = \mathrm{erf}\sqrt{v / (4s(1 - v))}$, at $i = 1$ and deep in the sequence. "
    r"So has the one-normal form $V_i / (1 - V_i) = 2sN_i^2$.",
    source="Theorem 1, Lemma 1",
    paper=PAPER,
    kind="paper",
    processes=["sticks"],
    control=lambda s: bl.all_of("the total mass in place of the mass left", _lemma_1(s, "log_T")),
    curves=against_total_mass,
)


def _beta_sticks(s: bl.Samples, shift: int) -> list[bl.Claim]:
    theta = _of_family(s, "pitman-yor") or 0.0
    return _independent_uniforms(
        s, lambda form: pitman_yor_log_odds_cdf(s[f"log_odds_{form}"], theta, s.n + shift)
    )


STICK_PITMAN_YOR = bl.all_of(
    "stick-pitman-yor",
    lambda s: _beta_sticks(s, 0),
    title="The Pitman-Yor sticks",
    statement=r"For $h(t) \propto t^{-\theta}$ the $V_i$ are independent $\mathrm{Beta}(1/2, \theta + i/2)$.",
    source="Theorem 1",
    paper=PAPER,
    kind="paper",
    processes=["sticks"],
    control=lambda s: bl.all_of("the stick's index off by one", _beta_sticks(s, 1)),
    refuses=lambda s: "a pitman-yor or stable prior" if _of_family(s, "pitman-yor") is None else None,
    curves=pitman_yor,
)


def _first_two(s: bl.Samples, independent: bool) -> list[bl.Claim]:
    first, second, joint = first_stick_moments(s.parameters["prior"]["inverse-gaussian"])
    covariance = 0.0 if independent else joint - first * second
    products = {
        form: (special.expit(s[f"log_odds_{form}"][:, :2]) - (first, second)).prod(axis=1) for form in FORMS
    }
    return [
        bl.has_moments(f"the covariance of V_1 and V_2, {form}", values, covariance, given=s.n == 2)
        for form, values in products.items()
    ]


def _inverse_gaussian(s: bl.Samples) -> list[bl.Claim]:
    uniform = probability_cdf(s["P_set"], s.parameters["prior"]["inverse-gaussian"], SET_MASS)
    return [
        *_first_two(s, independent=False),
        bl.has_law("P(A)", uniform, stats.uniform(), given=s.n == s.n[-1]),
    ]


def _lacks_for_inverse_gaussian(s: bl.Samples) -> str | None:
    if not _of_family(s, "inverse-gaussian"):
        return "an inverse-gaussian prior"
    return None if s.n[:2].tolist() == [1, 2] and s.n[-1] >= 200 else "n: [1, 2, …] up to 200 or more"


STICK_INVERSE_GAUSSIAN = bl.all_of(
    "stick-inverse-gaussian",
    _inverse_gaussian,
    title="The normalised inverse Gaussian sticks",
    statement=r"For $h(t) = e^{b - b^2 t}$ the $V_i$ are dependent, with the covariance that Lemma 1 "
    r"implies, and "
    rf"$P(A)$ has the normalised inverse Gaussian law. Here $A$ has base measure {SET_MASS}.",
    source="Theorem 1",
    paper=PAPER,
    kind="paper",
    processes=["sticks"],
    needs=["set"],
    control=lambda s: bl.all_of("the V_i are independent", _first_two(s, independent=True)),
    refuses=_lacks_for_inverse_gaussian,
    curves=inverse_gaussian,
)


def _against_jumps(s: bl.Samples, jumps: str) -> list[bl.Claim]:
    def first(name: str, count: int) -> Any:
        return sum(s[f"{name}_{pick + 1}"] for pick in range(count))

    picks = range(1, PICKS + 1)
    pairs = {f"P_{pick}": (s[f"P_{pick}"], s[f"{jumps}_{pick}"]) for pick in picks}
    pairs |= {
        f"the sum of the first {count}": (first("P", count), first(jumps, count)) for count in picks[1:]
    }
    return [bl.has_law(name, *pair, given=s.n == s.n[-1]) for name, pair in pairs.items()]


def _lacks_for_jumps(s: bl.Samples) -> str | None:
    if _of_family(s, "inverse-gaussian") is None:
        return "a stable or inverse-gaussian prior"
    return None if s.n[-1] >= PICKS else f"n up to {PICKS} or more"


STICK_SIZE_BIASED = bl.all_of(
    "stick-size-biased",
    lambda s: _against_jumps(s, "picked"),
    title="The sticks are the jumps in size-biased order",
    statement=r"The sticks are a size-biased order of the normalised jumps of the measure with Lévy density "
    r"$s^{-3/2} e^{-b^2 s} / (2\sqrt{\pi})$, built independently from its Poisson process ($b = 0$ is "
    r"the stable prior).",
    source="Lemma 1",
    paper=PAPER,
    kind="paper",
    processes=["sticks"],
    needs=["jumps"],
    control=lambda s: bl.all_of("the jumps in decreasing order", _against_jumps(s, "largest")),
    refuses=_lacks_for_jumps,
    curves=size_biased,
)


def _cluster_law(s: bl.Samples, name: str, prior: bl.PoissonKingman) -> bl.Claim:
    """Through its probability transform, with each count spread over its own step of the cdf."""
    uniform = s.noise("clusters").random(s["clusters"].shape)
    for rung in np.flatnonzero(s.n <= (s.n[0] if s.is_trial else EXACT_UP_TO)):
        chances, counts = bl.cluster_pmf(prior, int(s.n[rung])), s["clusters"][:, rung].astype(int) - 1
        uniform[:, rung] = np.cumsum(chances)[counts] - uniform[:, rung] * chances[counts]
    return bl.has_law(name, uniform, stats.uniform(), given=s.n <= EXACT_UP_TO)


def _partition(s: bl.Samples) -> list[bl.Claim]:
    """Errors are relative to each path's own limit, since that has no mean when T is small too often."""
    root = np.sqrt(s["T"].clip(max=1e300))[:, None]
    bounds = s["low"] * root, s["high"] * root
    limit = bl.converges_to("the limit", s["clusters"] * root / np.sqrt(s.n), 1, almost_surely=bounds)
    return [
        _cluster_law(s, "the exact law", prior_of(s.parameters["prior"])),
        *([limit] if len(s.n) > 1 else []),
    ]


def _partition_control(s: bl.Samples) -> bl.Claim:
    if (theta := _of_family(s, "pitman-yor")) is None:
        return _cluster_law(s, "the stable prior's law, whatever h", bl.PoissonKingman.stable())
    return _cluster_law(s, "θ off by 1/2", bl.PoissonKingman.pitman_yor(theta + 0.5))


PARTITION_LAW = bl.all_of(
    "partition-law",
    _partition,
    title="The number of clusters",
    statement=r"The number $K_n$ of clusters among $n$ draws from the sticks has the exact law of the "
    r"Poisson-Kingman partition (tested up to $n = 10^4$), and $K_n / \sqrt{n} \to T^{-1/2}$ almost surely.",
    source="Pitman (2003); Gnedin and Pitman (2006)",
    paper="partitions",
    processes=["partitions"],
    control=_partition_control,
    refuses=lambda s: None if 2 <= s.n[0] <= EXACT_UP_TO else f"a first n from 2 to {EXACT_UP_TO}",
    curves=clusters,
)
