"""A process is one plain function. This is how it is called, and what else it may declare."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from buffetlab.base.errors import InputError, parameters_of

type Process = Callable[..., Mapping[str, Any]]
# What the engine offers to a process that names it, besides the scenario's parameters.
OFFERED = ("needs", "shared")


@dataclass(frozen=True)
class Declared:
    name: str
    describe: Callable[..., Mapping[str, Any]] | None = None
    specimen: Process | None = None


def process[Function: Process](
    name: str | None = None,
    *,
    describe: Callable[..., Mapping[str, Any]] | None = None,
    specimen: Process | None = None,
) -> Callable[[Function], Function]:
    """Declare more about a process. A plain function serves without this.

    A process is `f(n, replicates, rng, **parameters)`. It may also name `needs`, the set of all that the
    scenario's claims need, and `shared`, a seed that is the same for all replicates of a scenario.

    Parameters
    ----------
    name : str, optional
        By default the function's.
    describe : function of n and the parameters, optional
        Called when the config is read. It raises InputError to refuse a scenario before any job, and
        returns more columns for scenarios.csv. A `label` among them is shown in the report and figures.
    specimen : function of n, rng and the parameters, optional
        Draws named arrays of any shape once a scenario, which claims see as `s.specimen`, for figures.

    Examples
    --------
    >>> @process(describe=lambda n, p: {"label": f"$p = {p}$"})
    ... def coins(n, replicates, rng, p):
    ...     return {"heads": rng.binomial(np.diff(n, prepend=0), p, (replicates, len(n))).cumsum(axis=1)}
    """

    def declare(function: Function) -> Function:
        vars(function)["declared"] = Declared(name or function.__name__, describe, specimen)
        return function

    return declare


def declared(function: Process) -> Declared:
    # A functools.partial has no name of its own.
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return getattr(function, "declared", None) or Declared(name)


def with_defaults(function: Process, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that the function will see, if it takes these."""
    name = declared(function).name
    slots = list(parameters_of(function).values())
    if len(slots) < 3 and not any(slot.kind is slot.VAR_POSITIONAL for slot in slots):
        raise InputError(f"the process {name} must take (n, replicates, rng), and then its parameters")
    own = [s for s in slots[3:] if s.name not in OFFERED and s.kind not in (s.VAR_KEYWORD, s.VAR_POSITIONAL)]
    extra = parameters.keys() - {slot.name for slot in own}
    if extra and not any(slot.kind is slot.VAR_KEYWORD for slot in slots):
        known = ", ".join(slot.name for slot in own) or "none"
        raise InputError(f"'{min(extra)}' has no meaning with 'simulate: {name}'. Its parameters: {known}")
    if missing := [slot.name for slot in own if slot.default is slot.empty and slot.name not in parameters]:
        raise InputError(f"'{missing[0]}' is missing: the process {name} needs it")
    return {slot.name: slot.default for slot in own} | dict(parameters)


def call(function: Callable[..., Any], *leading: Any, parameters: Mapping[str, Any], **offered: Any) -> Any:
    named = parameters_of(function)
    return function(*leading, **parameters, **{key: value for key, value in offered.items() if key in named})


@contextmanager
def blamed_on(culprit: str) -> Iterator[None]:
    """Turn whatever a user's code raises into a message that names it and the line."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{culprit}: {error}") from error.__cause__
    except OSError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = __file__.removesuffix("study/process.py")
        theirs = [f for f in frames if not f.filename.startswith(ours) and "-packages/" not in f.filename]
        frame = ([f for f in theirs if "contextlib" not in f.filename] or frames)[-1]
        where = f"{frame.filename}, line {frame.lineno}"
        raise InputError(f"{culprit}: {type(error).__name__}: {error} ({where})") from error
