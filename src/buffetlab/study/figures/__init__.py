"""The study's figures, from its tables alone. A Plate declared in one of these modules is found here."""

from pathlib import Path

from buffetlab.plots.style import save, styled
from buffetlab.study.figures import coverage, distances, paths, shapes, sticks, tests, thresholds
from buffetlab.study.figures.plate import Plate
from buffetlab.study.results import Results

_MODULES = (paths, shapes, distances, tests, coverage, thresholds, sticks)

PLATES = {
    plate.name: plate for module in _MODULES for plate in vars(module).values() if isinstance(plate, Plate)
}


def draw_all(results: Path, figures: Path) -> None:
    """Each figure as PDF and PNG, less those for which the study has nothing."""
    tables = Results(results)
    with styled():
        for plate in PLATES.values():
            if figure := plate.draw(tables):
                save(figure, figures, plate.name)
