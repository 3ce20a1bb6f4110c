"""`verify`: a user's claims on a user's process, in this interpreter and with no Snakemake."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from buffetlab.base.errors import whole_number
from buffetlab.claims.base import Claim
from buffetlab.evidence.tolerances import DEFAULTS, checked
from buffetlab.numerics import Columns
from buffetlab.numerics.parallel import ordered_map
from buffetlab.numerics.seeds import Seed, root_sequence
from buffetlab.report.result import Result
from buffetlab.study.judge import judge
from buffetlab.study.measuring import Measurements, measure, trial
from buffetlab.study.process import Process, declared
from buffetlab.study.sampling import BLOCK
from buffetlab.study.scenario import FEWEST_REPLICATES, MOST_REPLICATES, Scenario, as_claims, sampling_of


def verify(
    process: Process,
    claims: Claim | Sequence[Claim],
    n: ArrayLike,
    replicates: int = 20_000,
    *,
    rng: Seed = None,
    parameters: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    tolerances: Mapping[str, float] | None = None,
    name: str | None = None,
    workers: int | None = 1,
    required_n: bool = False,
) -> Result:
    """Simulate a process at increasing n, and give each claim and its control a verdict.

    Parameters
    ----------
    process : function of (n, replicates, rng, **parameters)
        Returns named columns of shape (replicates, rungs) or (replicates,), all drawn from `rng`.
    claims : list of claims
    n : list of int
        The increasing rungs. A limit needs two that are at least tenfold apart.
    replicates : int
        A CLT needs about 12,000, and an interval at 95% about 10,000.
    rng : int or Generator, optional
        By default a fresh seed, which the result records.
    parameters : dict, optional
        Keywords for the process.
    grid : dict of lists, optional
        More keywords. Each combination is a scenario with its own verdicts.
    tolerances : dict, optional
        In place of the default ones, by key.
    name : str, optional
        The scenario's name, by default the process's. A config with the same name and seed draws the same.
    workers : int, optional
        Threads that call the process at once; None is one a core. The numbers do not depend on it.
    required_n : bool
        Also fill `result.tables.required_n`: for each limit, the n from which it is within tolerance.

    Examples
    --------
    >>> import buffetlab as bl
    >>> def heads(n, replicates, rng):
    ...     return {"H": rng.binomial(np.diff(n, prepend=0), 0.5, (replicates, len(n))).cumsum(axis=1)}
    >>> half = bl.converges_to("half", lambda s: s["H"] / s.n, 0.5)
    >>> verify(heads, [half], n=[1000, 10000], replicates=1000, rng=1).verdicts.verdict.tolist()
    ['supported', 'unreached']
    """
    listed, root = as_claims(claims), root_sequence(rng)
    seed = int(rng) if isinstance(rng, int | np.integer) else int(root.generate_state(1)[0])
    name = name or declared(process).name
    replicates = whole_number("replicates", replicates, FEWEST_REPLICATES, MOST_REPLICATES)
    sampling = sampling_of(name, process, listed, n, seed, parameters or {}, grid or {})
    scenario = Scenario(
        name, sampling, replicates, listed, (), DEFAULTS | checked(tolerances), finds_required_n=required_n
    )
    scenario.refuse_if_unfit()
    measurements = simulated_and_measured(scenario, workers)
    return Result(judge([measurements]), [measurements], [scenario], seed)


def simulated_and_measured(scenario: Scenario, workers: int | None = 1) -> Measurements:
    """What the pipeline's jobs do to a scenario, with one case's samples in memory at a time."""
    sampling, replicates = scenario.sampling, scenario.replicates

    def load(case: str) -> tuple[Columns, Columns]:
        def block(first: int) -> Columns:
            return sampling.draw(case, first, min(BLOCK, replicates - first))

        blocks = list(ordered_map(block, range(0, replicates, BLOCK), label=case, workers=workers))
        return sampling.joined(case, blocks), sampling.specimen(case)

    trial(scenario)
    return measure(scenario, load)
