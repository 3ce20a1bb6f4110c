"""Features that are named by their lineages, such as `k__Bacteria|p__Firmicutes`, counted at one rank."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from buffetlab.base.errors import InputError, counted
from buffetlab.base.incidence import Incidence

RANKS = {
    "domain": "d",
    "kingdom": "k",
    "phylum": "p",
    "class": "c",
    "order": "o",
    "family": "f",
    "genus": "g",
    "species": "s",
    "strain": "t",
}
_LAST_STEP = re.compile(r" ?[|;] ?[a-z]__[^|;]+$")
_NAMES_READ = 2000


def has_nested_ranks(counts: Incidence) -> bool:
    """Whether most of the lineages stand beside their own parents, as a profiler's table has them."""
    names = set(() if counts.feature_names is None else counts.feature_names[:_NAMES_READ])
    parents = [name[: step.start()] for name in names if (step := _LAST_STEP.search(name))]
    return 2 * sum(parent in names for parent in parents) > len(parents)


def of_one_rank(counts: Incidence, rank: str | None) -> Incidence:
    """Each lineage cut at that rank, and merged with its like. One that does not reach it is left out."""
    if rank is None:
        if has_nested_ranks(counts):
            cure = "Choose one, as with --rank species; or count each name as it is with --rank all"
            raise InputError(f"the features are taxa of several ranks. {cure}")
        return counts
    if rank == "all":
        return counts
    if rank not in RANKS:
        raise InputError(f"the rank is one of {', '.join(RANKS)} and all, not {rank!r}")
    lineages = pd.Series(counts.feature_names, dtype=object)
    taxon, names = pd.factorize(lineages.str.extract(rf"^((?:.*[|;] ?)?{RANKS[rank]}__[^|;]+)")[0])
    if not (kept := np.flatnonzero(taxon >= 0)).size:
        raise InputError(
            f"no feature has a lineage with {RANKS[rank]}__ in it. If a column has the lineages, "
            "name it with --feature-column"
        )
    merging = sparse.csr_array((np.ones(kept.size), (kept, taxon[kept])), shape=(len(taxon), len(names)))
    note = (
        f"Features are of the rank {rank}. Left out: {counted(len(taxon) - kept.size, 'higher taxon name')}."
    )
    return replace(
        counts,
        matrix=counts.matrix @ merging,
        feature_names=names.to_numpy(object),
        notes=(*counts.notes, note),
    )
