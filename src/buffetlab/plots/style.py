"""The one style sheet, and saving figures as files that are the same on every run."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, TypedDict

lazy import matplotlib.style
lazy from matplotlib import rc_context
lazy from matplotlib.backends.backend_pdf import FigureCanvasPdf
lazy from matplotlib.figure import Figure

from buffetlab.base.errors import InputError, finite_number
from buffetlab.base.writing import atomic

STYLE_SHEET = Path(__file__).with_name("journal.mplstyle")
UNDATED: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
    "eps": {"Creator": "buffetlab"},
}
RANGES = {"width": (2, 20), "font_size": (4, 24), "dpi": (50, 1200)}


class LookKeywords(TypedDict, total=False):
    width: float
    font_size: float
    formats: Sequence[str]
    dpi: int


@dataclass(frozen=True)
class Look:
    """The config's `figures`."""

    width: float = 6.8
    """In inches: the text width of most two-column journals."""
    font_size: float = 9
    formats: Sequence[str] = ("pdf", "png")
    dpi: int = 170

    def __post_init__(self) -> None:
        for key, (low, high) in RANGES.items():
            if not low <= finite_number(key, getattr(self, key)) <= high:
                raise InputError(f"{key} must be from {low} to {high}, not {getattr(self, key)}")
        if not self.formats or not set(self.formats) <= UNDATED.keys():
            raise InputError(f"formats must be a list of {', '.join(UNDATED)}, not {self.formats!r}")


@contextmanager
def styled(look: Look | None = None) -> Iterator[None]:
    """Build and save figures inside this block; the user's own matplotlib settings play no part."""
    look = look or Look()
    sizes = {"figure.figsize": (look.width, 3.0), "savefig.dpi": look.dpi, "font.size": look.font_size}
    small = dict.fromkeys(("legend.fontsize", "xtick.labelsize", "ytick.labelsize"), look.font_size * 8 / 9)
    with matplotlib.style.context([STYLE_SHEET, sizes | small], after_reset=True):
        yield


def save(figure: Figure, folder: Path, name: str, formats: Sequence[str] = Look.formats) -> None:
    """Write `name.pdf` and the other formats."""
    for suffix in formats:
        with atomic(folder / f"{name}.{suffix}") as partial:
            partial.write_bytes(rendered(figure, suffix))


def rendered(figure: Figure, suffix: str) -> bytes:
    """A file's bytes, with no date or version in them."""
    # The layout is solved once, for a PDF. While a figure has a layout engine, each save draws it twice.
    with rc_context({"figure.constrained_layout.use": False}), BytesIO() as file:
        if (engine := figure.get_layout_engine()) is not None:
            FigureCanvasPdf(figure)
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(file, format=suffix, metadata=UNDATED[suffix])
        content = file.getvalue()
    return re.sub(rb"%%CreationDate: .*\n", b"", content, count=1) if suffix == "eps" else content
