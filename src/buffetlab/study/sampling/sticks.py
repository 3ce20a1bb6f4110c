"""Scenarios that break sticks, both as Theorem 1 prints it and from one normal each."""

from functools import partial

import numpy as np

from buffetlab.kingman.prior import PoissonKingman
from buffetlab.streams import branch, stream
from buffetlab.study.sampling.cases import Columns, Settings, in_blocks, over_cases
from buffetlab.study.sampling.jumps import normalised_jumps
from buffetlab.study.sampling.priors import build

BLOCK = 500


def simulate(spec: Settings, first: int, count: int) -> Columns:
    def draw(settings: Settings, root: np.random.SeedSequence) -> Columns:
        return in_blocks(partial(_block, build(settings, root), settings), root, BLOCK, first, count)

    return over_cases(spec, draw)


def _block(prior: PoissonKingman, settings: Settings, root: np.random.SeedSequence) -> Columns:
    index = np.array(settings["n"]) - 1
    forms = {
        form: prior.break_sticks(settings["n"][-1], BLOCK, branch(root, form), form, workers=1)
        for form in ("printed", "normal")
    }
    columns = {}
    for form, sticks in forms.items():
        share_before = np.where(index > 0, sticks.left[:, index - 1], 1.0)
        columns[f"T_{form}"] = sticks.total_mass
        columns[f"V_{form}"] = sticks.fractions[:, index]
        columns[f"left_{form}"] = sticks.total_mass[:, None] * share_before
    printed = forms["printed"]
    if set_mass := settings.get("set_mass"):
        inside = stream(root, "atoms").random(printed.weights.shape) < set_mass
        # What is left after k sticks is shared out at its mean, which is off by O(k^(−3/2)).
        columns["P_set"] = (printed.weights * inside).sum(axis=1) + set_mass * printed.left[:, -1]
    if picks := settings.get("picks"):
        b = 0.0 if settings["prior"] == "stable" else settings["prior"]["inverse-gaussian"]
        columns["P_first"] = printed.weights[:, :picks].copy()
        columns["jumps_picked"], columns["jumps_largest"] = normalised_jumps(
            b, picks, BLOCK, stream(root, "jumps")
        )
    return columns


def warm_up() -> None:
    _block(PoissonKingman.stable(), {"n": [1, 2]}, np.random.SeedSequence(0))
