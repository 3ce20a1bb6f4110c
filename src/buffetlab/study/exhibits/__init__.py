"""What the figures need beyond the evidence, boiled down from the replicates to a few thousand points.

exhibits/curves.csv says what each curve is, and exhibits/points.csv holds its x and y.
"""

from pathlib import Path

import pandas as pd

from buffetlab.study.config import Study
from buffetlab.study.exhibits import buffets, sticks
from buffetlab.study.exhibits.choice import Chooser
from buffetlab.study.judge import Loader
from buffetlab.study.tables import write_table

EXHIBITS = buffets.EXHIBITS | sticks.EXHIBITS


def extract(study: Study, load: Loader, results: Path) -> None:
    choose = Chooser(study, load)
    curves, points = [], []
    drawn = ((exhibit, curve) for exhibit, make in EXHIBITS.items() for curve in make(choose))
    for number, (exhibit, curve) in enumerate(drawn):
        curves.append((number, exhibit, curve.case.name, curve.name, curve.n))
        points += [(number, float(x), float(y)) for x, y in zip(curve.x, curve.y, strict=True)]
    tables = {
        "curves.csv": pd.DataFrame(curves, columns=["curve", "exhibit", "scenario", "name", "n"]),
        "points.csv": pd.DataFrame(points, columns=["curve", "x", "y"]),
    }
    for name, table in tables.items():
        write_table(table, results / "exhibits" / name)
