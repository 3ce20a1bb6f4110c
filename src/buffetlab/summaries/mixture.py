"""The text of a fitted mixture."""

import math
from typing import Any

import numpy as np

WORST_R_HAT = 1.05
FEWEST_EFFECTIVE = 100
CLUSTERS_SHOWN = 20
FIGURES = ("mean", "sd", "min", "max")

type Facts = dict[str, Any]


def mixture_summary(facts: Facts) -> str:
    """`facts` are those of `MixtureFit.to_dict`."""
    k, clusters, d = facts["n_clusters"], facts["clusters"], len(facts["columns"])
    digits = _digits(clusters)
    if d == 1:
        ends = np.ravel([[cluster["min"], cluster["max"]] for cluster in clusters])
        data = f"{facts['values']} values, from {ends.min():.{digits}g} to {ends.max():.{digits}g}"
    else:
        data = f"{facts['values']} rows of {d} columns"
    if facts["log"]:
        data += ", on the log scale" + (
            f" for {', '.join(map(repr, facts['log']))}" if len(facts["log"]) < d else ""
        )
    shown = sorted(sorted(range(len(clusters)), key=lambda c: -clusters[c]["size"])[:CLUSTERS_SHOWN])
    lines = [
        f"Gaussian mixture of {data}",
        *(f"Note: {note}" for note in facts["notes"]),
        f"Prior: {facts['prior']}",
        f"Base: {_base(facts['base'], digits)}",
        f"Sampler: {facts['sampler']}, {facts['chains']} × {facts['draws']} draws",
        "",
        f"Occupied components: mean {k['mean']:.1f}, mode {k['mode']}, "
        f"{100 * k['level']:g}% interval {k['low']} to {k['high']} (prior mean {k['prior_mean']:.1f})",
        "This counts tiny and overlapping components too. For distinct groups, see the clustering.",
        "",
        f"Point clustering: {len(clusters)} cluster{'s' * (len(clusters) > 1)}"
        + (f", of which the {len(shown)} largest" if len(shown) < len(clusters) else ""),
        *_cluster_table({label: clusters[label] for label in shown}, facts["columns"], digits),
        "",
        f"{'':<16}{'R-hat':>8}{'effective draws':>17}",
    ]
    for name, found in facts["diagnostics"].items():
        r_hat = "-" if found["r_hat"] is None else f"{found['r_hat']:.3f}"
        ess = "-" if found["ess"] is None else f"{found['ess']:.0f}"
        lines.append(f"{name:<16}{r_hat:>8}{ess:>17}")
    if not facts["converged"]:
        lines.append(
            f"Warning: the chains have not mixed (R-hat above {WORST_R_HAT}, or fewer than "
            f"{FEWEST_EFFECTIVE} effective draws). Run again with more draws."
        )
    return "\n".join(lines)


def _digits(clusters: list[Facts]) -> int:
    """Enough to tell clusters apart when the data sit far from zero."""
    largest = max(clusters, key=lambda cluster: cluster["size"])
    mean, sd = np.atleast_1d(largest["mean"], largest["sd"])
    return min(5 + int(math.log10(np.max(np.abs(mean[sd > 0]) / sd[sd > 0] / 10, initial=1))), 15)


def _base(base: Facts, digits: int) -> str:
    def written(values: Any) -> str:
        numbers = ", ".join(f"{value:.{digits}g}" for value in np.ravel(values))
        return f"({numbers})" if np.ndim(values) else numbers

    return ", ".join(
        f"diagonal of psi0 = {written(np.diagonal(value))}"
        if name == "psi0"
        else f"{name} = {written(value)}"
        for name, value in base.items()
    )


def _cluster_table(clusters: dict[int, Facts], columns: list[str], digits: int) -> list[str]:
    """A line for each cluster and column. The names come last, since they may be of any length."""
    several = len(columns) > 1
    lines = [
        f"{'cluster':>8}{'size':>8}"
        + "".join(f"{name:>{digits + 8}}" for name in FIGURES)
        + "  column" * several
    ]
    for label, cluster in clusters.items():
        for j, numbers in enumerate(np.column_stack([cluster[name] for name in FIGURES])):
            start = f"{label:>8}{cluster['size']:>8}" if j == 0 else " " * 16
            name = columns[j] if columns[j].isprintable() else repr(columns[j])
            lines.append(
                start + "".join(f"{x:>{digits + 8}.{digits}g}" for x in numbers) + f"  {name}" * several
            )
    return lines
