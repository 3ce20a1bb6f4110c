"""The one style sheet, and saving figures as files that are the same on every run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

from buffetlab.files import atomic

STYLE_SHEET = Path(__file__).with_name("journal.mplstyle")


@contextmanager
def styled() -> Iterator[None]:
    """Build and save figures inside this block; the user's own matplotlib settings play no part."""
    with matplotlib.style.context(STYLE_SHEET, after_reset=True):
        yield


def save(figure: Figure, folder: Path, name: str) -> None:
    """Write `name.pdf` and `name.png`, with no date or version in them."""
    undated: dict[str, dict[str, None]] = {
        "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
        "png": {"Software": None},
    }
    for suffix, metadata in undated.items():
        with atomic(folder / f"{name}.{suffix}") as partial:
            figure.savefig(partial, metadata=metadata)
        # The layout is solved once: it is the slow part of drawing.
        figure.set_layout_engine("none")
