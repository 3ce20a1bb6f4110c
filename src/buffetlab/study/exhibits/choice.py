"""Choosing the case that shows a claim best, by its properties and never by its name or its verdict."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from buffetlab.claims.base import Case
from buffetlab.study.config import Study
from buffetlab.study.judge import Loader

Wish = Callable[[Case], Any]


@dataclass(frozen=True)
class Chooser:
    study: Study
    load: Loader

    def __call__(
        self, claims: str | Iterable[str], *needs: Wish, prefer: Wish = lambda case: 0
    ) -> list[Case]:
        """For each need, the best case not yet chosen that meets it and is tried on one of `claims`.

        The best has the greatest `prefer`, then the most rungs, then the most replicates.
        """
        names = {claims} if isinstance(claims, str) else set(claims)
        candidates = [
            (scenario, index, case)
            for scenario in self.study.scenarios.values()
            if any(claim.name in names for claim in scenario.claims)
            for index, case in enumerate(scenario.cases)
        ]
        candidates.sort(
            key=lambda found: (prefer(found[2]), len(found[2].n), found[0].replicates), reverse=True
        )
        chosen: dict[str, Case] = {}
        for need in needs or (any_case,):
            for scenario, index, case in candidates:
                if case.name not in chosen and need(case):
                    chosen[case.name] = scenario.with_samples(self.load(scenario))[index]
                    break
        return list(chosen.values())


def any_case(case: Case) -> bool:
    return True
