"""What a figure declares."""

from collections.abc import Callable
from dataclasses import dataclass

from matplotlib.figure import Figure

from buffetlab.study.results import Results

Drawing = Callable[[Results], Figure | None]


@dataclass(frozen=True)
class Plate:
    name: str
    claims: tuple[str, ...]
    """The report shows it under the first of these that the study has; under none, it opens the report."""
    caption: str
    """Text, with formulas in LaTeX between dollar signs."""
    draw: Drawing
    """Returns None if the study has nothing to show."""


def plate(name: str, claims: tuple[str, ...], caption: str) -> Callable[[Drawing], Plate]:
    return lambda draw: Plate(name, claims, caption, draw)
