"""What a claim is: its words, the parts that can be measured, and a wrong version that must fail."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError
from buffetlab.claims.samples import OfSamples, Samples
from buffetlab.evidence import tolerances as tolerance_keys
from buffetlab.evidence.findings import Finding

type Curve = dict[str, Any]
"""Named columns for a figure: arrays of one length, and numbers or text that hold for all of its rows."""


@dataclass(frozen=True, kw_only=True)
class Part(ABC):
    """One statement of one kind."""

    given: Any = None
    """The event that the statement is conditional on: a function of s, or its values."""
    tolerances: Mapping[str, float] = field(default_factory=dict)
    label: str = ""

    @abstractmethod
    def measure(self, s: Samples, curves: list[Curve] | None) -> Finding:
        """Also appends its figure's numbers to `curves`. A control has None, and takes no notes."""

    @abstractmethod
    def control(self) -> tuple[str, Part]:
        """The default wrong version, and what it says."""

    def kept(self, s: Samples) -> NDArray[np.bool_]:
        return s.table(True if self.given is None else self.given, "its event `given`", bool)

    def found(self, s: Samples, curves: list[Curve] | None) -> Finding:
        own: list[Curve] | None = None if curves is None else []
        finding = self.measure(replace(s, tolerances={**s.tolerances, **self.tolerances}), own)
        if curves is not None and own:
            curves += [{"part": self.label} | curve for curve in own]
        kept = self.kept(s)
        if kept.any() and (count := int(kept[:, kept.any(axis=0)][:, -1].sum())) < s.replicates:
            finding.mode += f", on {count} of {s.replicates} paths"
        return replace(finding, part=self.label)


class Keywords(TypedDict, total=False):
    """The keywords that every kind of claim takes. `Claim` describes them."""

    title: str
    statement: str
    source: str
    paper: str
    control: Claim | Callable[[Samples], Claim] | None
    tolerances: Mapping[str, float]
    outside: Callable[[Samples], str | None] | None
    erratum: Callable[[Samples], str | None] | None
    refuses: Callable[[Samples], str | None] | None
    needs: Sequence[str]
    processes: Sequence[str]
    checks_sampler: bool
    curves: Callable[[Samples], Iterable[Curve]] | None
    required_n: Callable[[Samples], float | None] | None


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement about a process. `converges_in_law` and the functions beside it make one."""

    name: str
    parts: Callable[[Samples], Sequence[Part]] = field(repr=False)
    title: str = ""
    """A few plain words, for headings."""
    statement: str = ""
    """Text, with formulas in LaTeX between dollar signs."""
    source: str = ""
    paper: str = ""
    """The heading under which the report groups it."""
    control: Claim | Callable[[Samples], Claim] | None = None
    """A wrong version in place of the default one. Its name says what is wrong with it."""
    tolerances: Mapping[str, float] = field(default_factory=dict)
    outside: Callable[[Samples], str | None] | None = None
    """The hypothesis that a scenario breaks. A contradiction there is a finding, and fails no run."""
    erratum: Callable[[Samples], str | None] | None = None
    """Why the statement is known to be false as printed in a scenario. That fails no run either."""
    refuses: Callable[[Samples], str | None] | None = None
    """What a scenario lacks for the claim to mean anything. It sees no column."""
    needs: Sequence[str] = ()
    """Passed on to a process that takes `needs`, so that it can leave out costly columns."""
    processes: Sequence[str] = ()
    """The names of the only processes that it can be tried on; by default any."""
    checks_sampler: bool = False
    """If it is contradicted, the sampler is at fault and the scenario says nothing of other claims."""
    curves: Callable[[Samples], Iterable[Curve]] | None = None
    """More numbers for a figure of your own."""
    required_n: Callable[[Samples], float | None] | None = None
    """The n from which it is within tolerance, in scenarios where that is known exactly."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"a claim's first argument is its name, not {self.name!r:.60}")
        tolerance_keys.checked(self.tolerances)
        if not (self.control is None or isinstance(self.control, Claim) or _is_function(self.control)):
            raise InputError(f"the control of {self.name!r} must be another claim, not {self.control!r:.60}")

    def parts_on(self, s: Samples) -> list[Part]:
        return [replace(part, tolerances={**self.tolerances, **part.tolerances}) for part in self.parts(s)]

    def control_on(self, s: Samples) -> tuple[str, list[Part]]:
        if self.control is None:
            says, part = self.parts_on(s)[0].control()
            return says, [part]
        wrong = self.control if isinstance(self.control, Claim) else self.control(s)
        return wrong.name, replace(wrong, tolerances={**self.tolerances, **wrong.tolerances}).parts_on(s)


def all_of(
    name: str, claims: Sequence[Claim] | Callable[[Samples], Iterable[Claim]], **keywords: Unpack[Keywords]
) -> Claim:
    """Several statements with one verdict: that of the worst.

    Parameters
    ----------
    name : str
    claims : list of claims, or a function of s that gives them
        A function can choose them by the scenario's parameters. Their names label the measures.
    **keywords
        Those of `Claim`. By default the control is the first statement's, and a list's hypotheses carry over.

    Examples
    --------
    >>> import buffetlab as bl
    >>> lln = bl.converges_to("lln", lambda s: s["S"] / s.n, 0)
    >>> moments = bl.has_moments("moments", lambda s: s["S"], lambda n: (0, n))
    >>> bl.all_of("walk-laws", [lln, moments], source="Feller").name
    'walk-laws'
    """

    def first(field: str) -> Callable[[Samples], str | None]:
        functions = [function for claim in members if (function := getattr(claim, field))]
        return lambda s: next(filter(None, (function(s) for function in functions)), None)

    members = [] if callable(claims) else list(claims)
    inherited: Keywords = {
        "outside": first("outside"),
        "erratum": first("erratum"),
        "refuses": first("refuses"),
        "needs": [need for claim in members for need in claim.needs],
        "control": members[0].control if members else None,
    }

    def parts(s: Samples) -> list[Part]:
        chosen = list(claims(s) if callable(claims) else claims)
        if not chosen:
            raise InputError("all_of was given no claim")
        return [
            replace(part, label=", ".join(filter(None, [claim.name, part.label])))
            if len(chosen) > 1
            else part
            for claim in chosen
            for part in claim.parts_on(s)
        ]

    return Claim(name, parts, **(inherited | keywords))


def of_part(name: str, part: Part, keywords: Keywords) -> Claim:
    return Claim(name, lambda s: [part], **keywords)


def evaluated(source: Any | OfSamples, s: Samples) -> Any:
    return source(s) if _is_function(source) else source


def _is_function(value: Any) -> bool:
    """SciPy's families of laws can be called too."""
    return callable(value) and not hasattr(value, "cdf")
