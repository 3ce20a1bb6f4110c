"""Convergence in law, and stable convergence given early events."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, nan, sqrt
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray
from scipy import special

from buffetlab.base.errors import InputError
from buffetlab.engine.claims.by_moments import ByMoments, Constants, ExactMoments, limits_of, ratio
from buffetlab.engine.claims.claim import (
    Claim,
    Curve,
    Keywords,
    Part,
    Samples,
    Values,
    evaluated,
    histogram,
    normal_quantiles,
    of_part,
)
from buffetlab.engine.gaps import LEGENDRE_ORDERS, Comparison, Gap, legendre_components
from buffetlab.engine.measures import (
    DEFAULTS,
    Finding,
    Measure,
    average,
    marked,
    normality,
    uniformity,
    variance,
)
from buffetlab.numerics import Floats
from buffetlab.numerics.laws import Law, SciPyLaw

# Convergence in law speaks only of bounded functions, so scores are cut. That costs 1e-4 of variance.
LARGEST_SCORE = 4.0
CUT_SCORES = f"scores cut at ±{LARGEST_SCORE:g}"
# In the control of stability, one cell's scores are lower by about this many sds: three tolerances of KS.
CONTROL_DEPENDENCE = 1.25
THIRDS = ("low", "middle", "high")
type Cells = dict[tuple[str, str], NDArray[np.bool_]]
"""The paths in each cell, by its variable and its own name."""


def converges_in_law(
    name: str,
    statistic: Values,
    limit: SciPyLaw | Callable[[Samples], SciPyLaw],
    *,
    stable_given: Mapping[str, Values] | Callable[[Samples], Mapping[str, Values]] | None = None,
    moments: ExactMoments | None = None,
    constants: Constants = (),
    given: Values | None = None,
    **keywords: Unpack[Keywords],
) -> Claim:
    """The claim that a statistic converges in law.

    Parameters
    ----------
    name : str
    statistic : function of s
        Gives an array of shape (replicates, rungs).
    limit : frozen SciPy law, or a function of s that gives one
        Continuous or discrete, with or without moments. For a random limit, its parameters are arrays with
        a row for each replicate.
    stable_given : dict of functions of s, optional
        Early events (boolean) or variables (cut into terciles), one value for each replicate. The limit
        must then hold within each cell, which is what stable convergence says.
    moments : function of n, optional
        The statistic's exact (mean, variance), or `Moments`, for any n up to 1e300. With them a slow limit
        can be supported and a false one contradicted.
    constants : list of Constant, optional
        What the moments must tend to. By default, the limit's mean and variance.
    given : function of s, optional
        The event that the statement is conditional on.
    **keywords
        `statement`, `source`, `control`, `tolerances` and the other fields of `Claim`.

    Examples
    --------
    >>> from scipy import stats
    >>> converges_in_law("walk-clt", lambda s: s["S"] / np.sqrt(s.n), stats.norm()).name
    'walk-clt'
    """
    return of_part(name, InLaw(statistic, limit, stable_given, moments, constants, given=given), keywords)


@dataclass(frozen=True)
class InLaw(Part):
    statistic: Any
    limit: Any
    stable_given: Any
    moments: Any
    constants: Constants
    wrong: bool = False

    def control(self) -> tuple[str, Part]:
        says = "the limit shifted by about three tolerances"
        if self.stable_given is not None:
            says = "the same values, dealt out again so that they depend on an early event"
        return says, replace(self, wrong=True, constants=())

    def measure(self, s: Samples, curves: list[Curve] | None) -> Finding:
        law, kept = Law(evaluated(self.limit, s)), self.kept(s)
        values, cells = s.along_n(self.statistic, kept), self._cells(s)
        if law.normal and not law.shape and law.normal[1] == 0:
            raise InputError("its limit is a single point; state that with converges_to")
        shift: Any = 0.0
        if self.wrong and not cells:
            shift = s.table(law.plain_shift, "its limit") if law.shape else float(law.plain_shift)
            # Under wider tolerances than the default ones the slip grows too, or it could not fail.
            shift = shift * ceil(max(s.tolerances[key] / DEFAULTS[key] for key in ("ks", "mean")))
            values = values - shift
        scores = s.defined(_scores(s, law, values), kept, "its limit's cdf")
        if self.wrong and cells:
            scores = _dealt_again(s, scores, kept, next(iter(cells.values())))
        mode = "stably, given " + ", ".join(evaluated(self.stable_given, s)) if cells else "in law"
        finding = Finding(mode + (", to a random limit" if law.shape[:1] == (s.replicates,) else ""), [])
        for rung, n, column in s.by_rung(scores, kept):
            finding.measures += marked(_distances(s, column, cells, kept[:, rung]), n=n)
            if curves is not None:
                finding.measures += marked(_notes(column, law), n=n, kind="note")
                curves += _curves("statistic", n, column)
        finding.constants, finding.gaps = limits_of(self.constants, s), _gaps(s, scores, cells, kept)
        if law.spacing and not law.shape and (rungs := Comparison(s.n, kept, s.risk)):
            # The scores take a value that is close to an atom for the atom itself.
            finding.gaps += rungs.gap(
                "distance from the limit's atoms", law.off_lattice(rungs.at_ends(values)), 1
            )
        if self.moments is not None and not (self.wrong and (cells or law.shape)):
            self._add_moments(ByMoments(s, finding, values, kept, self.moments, shift), law, cells, curves)
        return finding

    def _add_moments(self, route: ByMoments, law: Law, cells: Cells, curves: list[Curve] | None) -> None:
        s = route.s
        centres, variances = (s.table(each, "its limit") for each in law.mean_and_variance)
        if not (np.isfinite(variances).all() and np.ptp(centres) == 0):
            return
        centre = float(centres[0, 0])
        route.tend_to(centre, None if law.shape else float(variances[0, 0]))

        def scored(z: Floats) -> Floats:
            return z if law.normal else law.scores(centre + sqrt(variances[0, 0]) * z, s.noise("shape"))

        def compare(gaps: Floats, scale: Floats, kept: NDArray[np.bool_], n: float | None) -> list[Measure]:
            scores = scored(ratio(gaps, scale))
            if curves is not None and n is not None:
                curves.extend(_curves("standardised", n, scores))
            return _distances(s, scores, cells, kept)

        # An affine change moves a lattice, and only a normal law can take a variance that differs by path.
        if not law.spacing and (law.normal or not law.shape):
            z = route.standardise(centre, variances, compare, project=curves is not None)
            route.finding.gaps += [
                gap._replace(kind="shape") for gap in _gaps(s, scored(z), cells, ~np.isnan(z))
            ]

    def _cells(self, s: Samples) -> Cells:
        """Ties are broken at random, so that the terciles are equally large."""
        cells: Cells = {}
        early = {} if self.stable_given is None else evaluated(self.stable_given, s)
        if not isinstance(early, Mapping):
            raise InputError("stable_given must be a dict from names to early events or variables")
        for name, source in early.items():
            values = np.asarray(evaluated(source, s))
            if values.shape != (s.replicates,) or np.isnan(values).any():
                raise InputError(
                    f"stable_given[{name!r}] must give one number for each replicate, and no NaN"
                )
            if values.dtype == bool:
                cells |= {(name, name): values, (name, f"not {name}"): ~values}
            else:
                order = np.lexsort((s.noise("ties", name).random(values.size), values))
                tercile = np.argsort(order) * 3 // values.size
                cells |= {(name, f"{name} {third}"): tercile == index for index, third in enumerate(THIRDS)}
        return cells


def _scores(s: Samples, law: Law, values: Floats) -> Floats:
    s.table(np.zeros(law.shape), "a parameter of its limit")
    # At an atom of the limit, convergence in law allows the statistic to be merely close.
    scores = partial(law.scores, rng=s.noise("atoms"), blur=s.tolerances["ks"])
    return scores(values.T).T if law.shape == (s.replicates,) else scores(values)


def _dealt_again(s: Samples, scores: Floats, kept: NDArray[np.bool_], cell: NDArray[np.bool_]) -> Floats:
    """Each rung's own scores, so that their law stays, with the lower ones more often in the cell."""
    lead = CONTROL_DEPENDENCE * ceil(s.tolerances["cell_ks"] / DEFAULTS["cell_ks"])
    order, dealt = np.argsort(s.noise("control").normal(-lead * cell)), scores.copy()
    for rung, _, column in s.by_rung(scores, kept):
        dealt[order[kept[order, rung]], rung] = np.sort(column)
    return dealt


def _gaps(s: Samples, scores: Floats, cells: Cells, kept: NDArray[np.bool_]) -> list[Gap]:
    found: list[Gap] = []
    if rungs := Comparison(s.n, kept, s.risk):
        count = len(LEGENDRE_ORDERS)
        for order, values in legendre_components(special.ndtr(rungs.at_ends(scores))):
            name = f"Legendre component {order}"
            found += rungs.gap(name, values, count, sd=1.0)
            for (_, cell), paths in cells.items():
                found += rungs.gap(f"{name} | {cell}", values, count * len(cells), paths=paths, sd=1.0)
    return found


def _distances(s: Samples, scores: Floats, cells: Cells, kept: NDArray[np.bool_]) -> list[Measure]:
    """KS alone is nearly blind to scale, so the variance and mean of the normal scores must pass too."""
    tolerances, uniform, cut = s.tolerances, special.ndtr(scores), scores.clip(-LARGEST_SCORE, LARGEST_SCORE)
    measures = [
        uniformity(uniform, tolerances["ks"]),
        variance(cut, tolerances["variance"])._replace(of=CUT_SCORES),
        average(cut, tolerances["mean"], "mean")._replace(of=CUT_SCORES),
    ]
    for (variable, cell), paths in cells.items():
        within = paths[kept]
        conditional = [
            uniformity(uniform[within], tolerances["cell_ks"]),
            variance(cut[within], tolerances["cell_variance"])._replace(of=CUT_SCORES),
            average(cut[within], nan, "mean")._replace(kind="note", of=CUT_SCORES),
        ]
        measures += marked(conditional, variable=variable, cell=cell)
    return measures


def _notes(scores: Floats, law: Law) -> list[Measure]:
    finite = scores[np.isfinite(scores)]
    uncut = [average(finite, nan, "uncut mean"), variance(finite, nan, "uncut variance")]
    return [*marked(uncut if law.normal else [], of="scores"), *normality(finite)]


def _curves(scale: str, n: float, scores: Floats) -> list[Curve]:
    shared = {"scale": scale, "n": n}
    return [
        {"curve": "quantiles"} | shared | normal_quantiles(scores),
        {"curve": "histogram"} | shared | histogram(scores),
    ]
