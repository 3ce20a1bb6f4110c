"""All that was measured on one part of a claim in one scenario: what the rule decides from."""

from dataclasses import dataclass, field, replace
from math import nan
from typing import Any

from buffetlab.evidence.constants import Limit
from buffetlab.evidence.measures import Measure

# Two rungs speak for a limit only if they are at least this far apart.
RUNG_RATIO = 10


@dataclass
class Finding:
    mode: str
    """The mode of convergence, or the kind of finite-n statement, that was really tested."""
    measures: list[Measure]
    constants: list[Limit] = field(default_factory=list)
    by_moments: bool = False
    """Whether exact moments, their constants and the `shape` measures together imply the statement."""
    at_each_n: bool = False
    """Whether the statement is about each rung as it stands, and not about a limit."""
    looks_ahead: bool = False
    """Whether each rung is judged by those after it, so that the last one is not."""
    projected_n: float = nan
    """From the exact moments: where past the last rung the statement comes within tolerance."""
    part: str = ""

    def of_kind(self, *kinds: str) -> list[Measure]:
        return [measure for measure in self.measures if measure.kind in kinds]

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Finding:
        """The inverse of `vars`, after a trip through JSON."""
        measures, constants = (
            [Measure(*m) for m in fields["measures"]],
            [Limit(*c) for c in fields["constants"]],
        )
        return replace(cls(**fields), measures=measures, constants=constants)


def judged_rungs(rungs: list[float]) -> list[float]:
    """The largest rung and all down to the first that is a tenth of it or less. Empty if none is."""
    # The allowance is for rungs such as 1e23 and 1e24, whose floats are not exactly tenfold apart.
    low = [n for n in rungs if RUNG_RATIO * n <= max(rungs) * (1 + 1e-12)]
    return [n for n in rungs if n >= max(low)] if low else []
