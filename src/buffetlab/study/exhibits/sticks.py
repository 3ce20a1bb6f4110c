"""The exhibits of the Poisson-Kingman priors."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from buffetlab.claims.base import Case
from buffetlab.claims.sticks import FORMS, PICKS, SET_MASS, prior_setting
from buffetlab.evidence.measures import Floats
from buffetlab.study.exhibits.choice import Chooser, any_case
from buffetlab.study.exhibits.curves import Curve, cdf, histogram, spaced
from buffetlab.theory.clusters import cluster_pmf
from buffetlab.theory.inverse_gaussian import probability_cdf
from buffetlab.theory.sticks import stick_cdf

STICKS_SHOWN = 4
LEVELS = np.linspace(0, 1, 41)
GROUPS = 10
CLUSTERS_AMONG = 100


def _is_tabulated(case: Case) -> bool:
    return "tabulated" in case.settings["prior"]


def _excess(uniform: Floats) -> tuple[Floats, Floats]:
    return LEVELS, np.searchsorted(np.sort(uniform), LEVELS, side="right") / uniform.size - LEVELS


def _stick_law(choose: Chooser) -> Iterator[Curve]:
    for case in choose("stick-law", prefer=_is_tabulated):
        uniforms = {form: stick_cdf(case[f"V_{form}"], case[f"left_{form}"]) for form in FORMS}
        uniforms["control"] = stick_cdf(case["V_printed"], case["T_printed"][:, None])
        for name, values in uniforms.items():
            for rung in spaced(len(case.n), STICKS_SHOWN):
                yield Curve(case, name, *_excess(values[:, rung]), case.n[rung])


def _pitman_yor(choose: Chooser) -> Iterator[Curve]:
    def theta(case: Case) -> float:
        return prior_setting(case, "pitman-yor") or 0.0

    for case in choose(
        "stick-pitman-yor", lambda c: theta(c) < 0, lambda c: theta(c) == 0, lambda c: theta(c) > 0
    ):
        for rung in spaced(len(case.n), STICKS_SHOWN):
            index, (sticks, levels) = case.n[rung], cdf(case["V_printed"][:, rung])
            yield Curve(case, "sticks", sticks, levels, index)
            yield Curve(
                case, "exact", special.betaincinv(0.5, theta(case) + index / 2, levels), levels, index
            )


def _inverse_gaussian(choose: Chooser) -> Iterator[Curve]:
    for case in choose("stick-inverse-gaussian", any_case, any_case):
        edges, density = histogram(case["P_set"])
        below = probability_cdf(edges.clip(0, 1), case.settings["prior"]["inverse-gaussian"], SET_MASS)
        yield Curve(case, "histogram", edges, density)
        yield Curve(case, "exact", (edges[1:] + edges[:-1]) / 2, np.diff(below) / np.diff(edges))
        sticks = case["V_printed"][:, :2]
        if len(sticks) >= 2 * GROUPS:
            groups = np.array_split(sticks[np.argsort(sticks[:, 0], kind="stable")], GROUPS)
            first, second = np.transpose([group.mean(axis=0) for group in groups])
            errors = np.array([group[:, 1].std(ddof=1) / np.sqrt(len(group)) for group in groups])
            yield Curve(case, "second stick", first, second)
            yield Curve(case, "error", first, errors)


def _size_biased(choose: Chooser) -> Iterator[Curve]:
    for case in choose("stick-size-biased", prefer=lambda case: case.settings["prior"] == "stable"):
        for name, column in (("sticks", "P_first"), ("picked", "jumps_picked"), ("largest", "jumps_largest")):
            for pick in range(PICKS):
                yield Curve(case, name, *cdf(case[column][:, pick]), pick + 1)


def _clusters(choose: Chooser) -> Iterator[Curve]:
    """At the last rung that is small enough for each count to get a bar of its own."""
    for case in choose(
        "partition-law", *[lambda case: case.n[0] <= CLUSTERS_AMONG] * 4, prefer=_is_tabulated
    ):
        rung = np.flatnonzero(case.n <= CLUSTERS_AMONG)[-1]
        n, counts = int(case.n[rung]), case["clusters"][:, rung].astype(int)
        shares = np.bincount(counts)[1:] / counts.size
        k = np.arange(1.0, shares.size + 1)
        yield Curve(case, "sticks", k, shares, n)
        yield Curve(case, "exact", k, cluster_pmf(case.model, n)[: k.size], n)


EXHIBITS = {
    "stick law": _stick_law,
    "pitman-yor": _pitman_yor,
    "inverse gaussian": _inverse_gaussian,
    "size-biased": _size_biased,
    "clusters": _clusters,
}
