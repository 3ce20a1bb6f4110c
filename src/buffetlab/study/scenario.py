"""A scenario of the config, expanded into its cases."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from buffetlab.claims.base import Case, Claim
from buffetlab.claims.registry import CLAIMS
from buffetlab.errors import InputError
from buffetlab.streams import branch
from buffetlab.study.sampling import buffets, priors
from buffetlab.study.sampling.cases import case_root

BLOCK_REPLICATES = 200_000
"""The most that are held in memory at once for judging."""
BUFFET_KEYS = ("alpha", "beta", "c", "weights")
PRIOR_KINDS = ("sticks", "partitions")
BOOKKEEPING = ("simulate", "claims", "replicates", "grid", "seed", "about", "required_n", "shard_size")


@dataclass(frozen=True)
class Scenario:
    name: str
    kind: str
    seed: int
    replicates: int
    shard_size: int
    claims: tuple[Claim, ...]
    cases: tuple[Case, ...]
    about: str
    finds_required_n: bool

    @classmethod
    def from_config(cls, name: str, config: Mapping[str, Any]) -> "Scenario":
        entry = config["scenarios"][name]
        shard_size = min(config["shard_size"], entry.get("shard_size", config["shard_size"]))
        kind, seed = entry["simulate"], entry.get("seed", config["seed"])
        claims = tuple(_claim(claim, kind) for claim in entry["claims"])
        shared = {key: value for key, value in entry.items() if key not in BOOKKEEPING}
        grid = entry.get("grid", {})
        if both := shared.keys() & grid.keys():
            raise InputError(f"'{min(both)}' is given both by itself and under 'grid'")
        cases = []
        for values in product(*grid.values()):
            cell = dict(zip(grid, values, strict=True))
            label = name + (
                f"[{' '.join(f'{key}={describe(value)}' for key, value in cell.items())}]" if cell else ""
            )
            cases.append(_case(label, kind, shared | cell, seed, claims))
        scaled = round(entry["replicates"] * config.get("replicate_factor", 1))
        replicates = max(scaled, config.get("least_replicates", 10))
        about, finds_required_n = entry.get("about", ""), entry.get("required_n", False)
        if finds_required_n and (kind not in ("dishes", "paths") or len(entry["n"]) < 3 or entry["n"][0] < 2):
            raise InputError("'required_n' needs 'simulate: dishes' or 'paths' and three rungs of n above 1")
        return cls(name, kind, seed, replicates, shard_size, claims, tuple(cases), about, finds_required_n)

    @property
    def module(self) -> str:
        return f"buffetlab.study.sampling.{self.kind}"

    @property
    def spec(self) -> dict[str, Any]:
        """All that the samples depend on, besides the code."""
        return {"seed": self.seed, "cases": {case.name: dict(case.settings) for case in self.cases}}

    @property
    def blocks(self) -> int:
        return math.ceil(self.replicates / BLOCK_REPLICATES)

    def with_samples(self, samples: Mapping[str, Any], block: int = 0) -> list[Case]:
        """The cases on one block of the replicates. `samples` maps names to whatever can be sliced by row."""
        rows = slice(*(self.replicates * edge // self.blocks for edge in (block, block + 1)))

        def loaded(case: Case) -> Case:
            root = branch(case.root, "judged", block) if block else case.root
            return replace(case, root=root, load=lambda column: samples[f"{case.name}/{column}"][rows])

        return [loaded(case) for case in self.cases]


def describe(value: Any) -> str:
    """A setting as short text, such as `uniform(1 3)`."""
    if isinstance(value, dict):
        if len(value) > 1:
            return " ".join(describe(value[key]) for key in sorted(value))
        ((family, arguments),) = value.items()
        return f"{family}({describe(arguments)})"
    if isinstance(value, list):
        return " ".join(map(describe, value))
    return value if isinstance(value, str) else f"{value:.12g}"


def _claim(name: str, kind: str) -> Claim:
    if name not in CLAIMS:
        raise InputError(f"'claims' lists '{name}', which is none of: {', '.join(CLAIMS)}")
    if kind not in CLAIMS[name].simulations:
        raise InputError(f"the claim '{name}' needs 'simulate: {CLAIMS[name].simulations[0]}', not '{kind}'")
    return CLAIMS[name]


def _case(label: str, kind: str, settings: dict[str, Any], seed: int, claims: tuple[Claim, ...]) -> Case:
    if kind in PRIOR_KINDS:
        needed, allowed = {"prior", "n"}, {"prior", "n"}
    else:
        needed, allowed = {*BUFFET_KEYS, "n"}, {*BUFFET_KEYS, "n", "horizon"}
        settings = {"weights": 1} | settings
    if missing := needed - settings.keys():
        raise InputError(f"'{min(missing)}' is missing")
    if extra := settings.keys() - allowed:
        raise InputError(f"'{min(extra)}' has no meaning with 'simulate: {kind}'")
    if sorted(set(settings["n"])) != settings["n"]:
        raise InputError("'n' must increase")
    root = case_root(seed, label)
    case = Case(label, (priors if kind in PRIOR_KINDS else buffets).build(settings, root), settings, root)
    for claim in claims:
        if need := claim.refuses(case):
            raise InputError(f"the claim '{claim.name}' needs {need}, which {label} does not have")
        settings.update(claim.options(case))
    return case
