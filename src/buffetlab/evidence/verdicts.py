"""The rule that turns measures along a ladder of n into one verdict. docs/method.md states it in words."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import exp, hypot, inf, isnan, log, nan, sqrt
from typing import Literal

from statsmodels.stats.multitest import multipletests

from buffetlab.evidence.measures import RISK, Z_BOUND, Measure

Ladder = Sequence[tuple[float, Sequence[Measure]]]
"""The measures at each n, in increasing order of n."""
Pace = Callable[[float], float]
"""The order of the distance at n if the statement is true; only its ratios matter.

A claim about each n as it stands, and not about a limit, has None.
"""
Word = Literal["supported", "slow", "contradicted", "undecided"]

LEAST_POWER = 0.9
SHARE_OF_PACE = 1 / 2
AMPLE_FALL = 2 / 3


@dataclass(frozen=True)
class ExactFamily:
    """Holm's correction over every exact test of a run."""

    size: int
    rejects_up_to: float

    @classmethod
    def of(cls, ladders: Iterable[Ladder]) -> "ExactFamily":
        p_values = [m.p_value for ladder in ladders for _, m in _of_kind(ladder, "exact") if m.p_value >= 0]
        if not p_values:
            return cls(1, -1.0)
        rejected = multipletests(p_values, RISK, "holm")[0]
        return cls(
            len(p_values), max((p for p, out in zip(p_values, rejected, strict=True) if out), default=-1)
        )

    def power(self, measure: Measure, departure: float) -> float:
        """A floor on the chance of rejecting at that true distance, by a tail bound that DKW shares."""
        if measure.error == 0:
            return 1.0
        margin = departure / measure.error - sqrt(2 * log(2 * self.size / RISK))
        return max(1 - 2 * exp(-(margin**2) / 2), 0.0) if margin > 0 else 0.0


@dataclass(frozen=True)
class Verdict:
    word: Word
    n: float
    measure: Measure
    """The one that decided: the worst at its largest n, or the one that contradicts."""
    power: float = nan
    holds_from: float = nan
    """The first n from which every upper bound stays within tolerance."""


def decide(
    ladder: Ladder, pace: Pace | None, tolerances: Mapping[str, float], family: ExactFamily
) -> Verdict:
    exact, limits = _of_kind(ladder, "exact"), _of_kind(ladder, "limit")
    power = min((family.power(m, tolerances[m.tolerance]) for _, m in exact), default=nan)

    def excess(entry: tuple[float, Measure]) -> float:
        ratio = entry[1].upper / tolerances[entry[1].tolerance]
        return inf if isnan(ratio) else ratio

    if rejected := [(n, m) for n, m in exact if m.p_value <= family.rejects_up_to]:
        return Verdict("contradicted", *max(rejected, key=excess), power)

    last = list({m.name: (n, m) for n, m in limits}.values())
    worst = max(last + exact, key=excess)
    if excess(worst) <= 1:
        if power < LEAST_POWER:
            return Verdict("undecided", *worst, power)
        failing = max((entry[0] for entry in limits if excess(entry) > 1), default=-inf)
        start = min((n for n, _ in limits or exact if n > failing), default=nan)
        top = last or [entry for entry in exact if entry[0] == exact[-1][0]]
        return Verdict("supported", *max(top, key=excess), power, start)

    outside = [(n, m) for n, m in last if m.distance > tolerances[m.tolerance]]
    trends = {m.name: _trend(ladder, n, m.name, pace) for n, m in outside}
    surely_outside = [(n, m) for n, m in outside if m.lower > tolerances[m.tolerance]]
    if stalled := [(n, m) for n, m in surely_outside if trends[m.name] == "stalled"]:
        return Verdict("contradicted", *max(stalled, key=excess), power)
    if outside and all(trends[m.name] == "closing" for _, m in surely_outside or outside):
        return Verdict("slow", *max(outside, key=excess), power)
    return Verdict("undecided", *worst, power)


def _trend(
    ladder: Ladder, n: float, name: str, pace: Pace | None
) -> Literal["closing", "stalled", "unclear"]:
    """Only the last step can show a stall. If it shows nothing, a longer one may still show a fall."""
    if pace is None:
        return "stalled"
    measures = {(rung, m.name): m for rung, at_rung in ladder for m in at_rung}
    earlier_rungs = sorted((rung for rung, each in measures if each == name and rung < n), reverse=True)
    for before in earlier_rungs:
        centre = measures.get((before, "mean"))
        # The mean speaks for a saturated measure only if it is the cause: a whole sd off.
        off_centre = centre is not None and centre.lower > centre.error * sqrt(centre.replicates)
        witness = "mean" if measures[before, name].saturated and off_centre else name
        earlier, latest = measures[before, witness], measures[n, witness]
        factor = max(min(pace(n) / pace(before), 1) ** SHARE_OF_PACE, AMPLE_FALL)
        shortfall = latest.distance - factor * earlier.distance
        # Rungs of one path are correlated positively, if at all, so this overstates the noise.
        noise = Z_BOUND * hypot(latest.error, factor * earlier.error)
        if shortfall < -noise:
            return "closing"
        if shortfall > noise and before == earlier_rungs[0]:
            return "stalled"
        if factor == AMPLE_FALL:
            break
    return "unclear"


def _of_kind(ladder: Ladder, kind: str) -> list[tuple[float, Measure]]:
    return [(n, measure) for n, measures in ladder for measure in measures if measure.kind == kind]
