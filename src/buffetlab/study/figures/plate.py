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
    """The report shows it under the first of these that the study has, and links to it from the rest."""
    caption: str
    """Text, with formulas in LaTeX between dollar signs."""
    draw: Drawing
    """Returns None if the study has nothing to show."""
    overview: bool = False
    """Whether it stands right after the verdict table instead."""


def plate(
    name: str, claims: tuple[str, ...], caption: str, overview: bool = False
) -> Callable[[Drawing], Plate]:
    return lambda draw: Plate(name, claims, caption, draw, overview)
