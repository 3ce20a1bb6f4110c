"""A figure as rows of panels. The default figures and the papers' are all made so.

A `Panel` says what to draw, and a `Layout` places panels and gives their headings, legends and caption.
`composed` makes a whole `Plot` of panels that fetch their own rows, most often through a `Choice` of
scenarios. A panel for which the study has nothing is left out, with its sentence of the caption.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D
lazy from matplotlib.transforms import ScaledTranslation

from buffetlab.engine.claims.claim import Samples
from buffetlab.plots import panels
from buffetlab.report import drawing
from buffetlab.report.declarations import Plot, StudyResults
from buffetlab.report.text import FORMULA, at

type Rows = Callable[[StudyResults], pd.DataFrame]
type Filter = Callable[[pd.DataFrame], Any]
type Drawing = Callable[[Axes, pd.DataFrame], None]

EVIDENCE = ["scenario", "label", "claim", "role", "part", "kind", "quantity", "given_variable", "given_cell"]
EVIDENCE += ["n", "replicates", "estimate", "error", "target", "distance", "lower", "upper", "tolerance"]
# In inches: the least width of a panel, a row without its heading, a line of text, and a letter.
NARROWEST, ROW, LINE, LETTER = 1.5, 1.75, 0.165, 0.058
WORD = re.compile(rf"(?:{FORMULA.pattern}|\S)+", FORMULA.flags)
STANDARDISED, NOISE = "standardised by exact moments", "99% noise level"
COMMON_KEYS = (drawing.WITHIN, STANDARDISED, NOISE)
# The legend's entry for a scenario that has a panel to itself. The heading describes it, so none is shown.
ALONE = "alone"


def as_stated(rows: pd.DataFrame) -> pd.Series:
    """The statement's own measures: not its control's, not standardised, and on all paths."""
    return (rows.role == "statement") & (rows.kind != "shape") & (rows.given_cell == "")


@dataclass(frozen=True)
class Choice:
    """The scenarios of a claim that a panel shows. They are never chosen by their verdicts."""

    claim: str
    tag: str = ""
    """The config's tag that names them. Failing that they are the first, inside the hypotheses if any is."""
    where: Filter = lambda table: table.index
    """Which rows of `StudyResults.verdicts` the panel is about. They also say if they are `inside`."""
    most: int = 1
    skip: int = 0
    """How many to pass over, since the panels before this one take them."""

    def scenarios(self, results: StudyResults) -> list[str]:
        judged = results.verdicts.query("role == 'statement'")
        table = judged[judged.claim == self.claim].assign(inside=judged.outside.isna())
        if len(table):
            table = table.loc[self.where(with_numbers(table))]
        if tagged := [name for name in results.tags.get(self.tag, ()) if name in set(table.scenario)]:
            return tagged[: self.most]
        table = table[table.inside] if table.inside.any() else table
        names = table.drop_duplicates("label").scenario.tolist()[self.skip :]
        return spaced(names, self.most)

    def evidence(
        self, quantity: str, part: str | None = None, claim: str = "", keep: Filter = as_stated
    ) -> Rows:
        """`claim` is by default the choice's own."""

        def read(results: StudyResults, chosen: list[str]) -> pd.DataFrame:
            rows = results.evidence[results.evidence.claim == (claim or self.claim)]
            rows = rows.loc[rows.scenario.isin(chosen) & rows.estimate.notna(), EVIDENCE]
            return rows[(rows.quantity == quantity) & (part is None or rows.part == part) & keep(rows)]

        return self._rows(read)

    def curves(self, *names: str, part: str | None = None, claim: str = "") -> Rows:
        def read(results: StudyResults, chosen: list[str]) -> pd.DataFrame:
            rows = pd.concat([results.curves(claim or self.claim, name, chosen, part) for name in names])
            settings = {*results.scenarios.columns, "rungs"} - {"scenario", "label", "n", "replicates"}
            return rows.drop(columns=list(settings))

        return self._rows(read)

    def quantiles(self, scale: str, part: str | None = None) -> Rows:
        def read(results: StudyResults, chosen: list[str]) -> pd.DataFrame:
            rows = results.quantiles(self.claim, chosen, part)
            return rows.loc[rows.scale == scale, drawing.QQ_COLUMNS] if len(rows) else rows

        return self._rows(read)

    def _rows(self, read: Callable[[StudyResults, list[str]], pd.DataFrame]) -> Rows:
        def in_order(results: StudyResults) -> pd.DataFrame:
            if not (chosen := self.scenarios(results)):
                return pd.DataFrame()
            rows = read(results, chosen)
            return rows.sort_values("scenario", key=lambda names: names.map(chosen.index), kind="stable")

        return in_order


def then(source: Rows, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Rows:
    return lambda results: change(rows) if len(rows := source(results)) else rows


def joined(*sources: Rows) -> Rows:
    return lambda results: pd.concat([source(results) for source in sources], ignore_index=True)


def at_rungs(source: Rows, count: int = 1) -> Rows:
    """At each scenario's largest n, and for a larger `count` at as many from its smallest on."""

    def kept(n: pd.Series) -> pd.Series:
        return n.isin(spaced(sorted(set(n), reverse=True), count))

    return then(source, lambda rows: rows[rows.groupby("scenario").n.transform(kept).to_numpy(bool)])


def with_numbers(rows: pd.DataFrame) -> pd.DataFrame:
    """A parameter is text in all scenarios if one process of the study gives that name to text."""
    names: pd.Index = rows.select_dtypes("str").columns.difference(["scenario", "label"])
    numbers = {name: pd.to_numeric(rows[name], errors="coerce") for name in names}
    return rows.assign(**{name: each for name, each in numbers.items() if each.count() == rows[name].count()})


def spaced(values: Iterable[Any], most: int) -> list[Any]:
    listed = list(values)
    return [listed[round(k)] for k in np.linspace(0, len(listed) - 1, min(most, len(listed)))]


@dataclass(frozen=True)
class Panel:
    title: str
    """In it, {n} stands for the panel's largest n."""
    rows: Rows
    draw: Drawing
    says: str = ""
    """Its sentence of the caption."""
    each: str = ""
    """A column. Each of its values gets a panel."""


def composed(
    name: str,
    claims: Sequence[str],
    lead: str,
    *grid: Sequence[Panel],
    closing: str = "",
    when: Callable[[Samples], bool] | None = None,
    draw: Callable[[pd.DataFrame], Figure] | None = None,
    height: float = ROW,
) -> Plot:
    """The caption is `lead`, the panels' sentences and `closing`. `height` is that of a row."""
    placed = [(row, panel) for row, listed in enumerate(grid) for panel in listed]
    layout = Layout(dict(enumerate(placed)), height)

    def data(results: StudyResults) -> pd.DataFrame | None:
        return lettered(
            (shows, described(some, results))
            for shows, (_, panel) in enumerate(placed)
            if len(rows := panel.rows(results))
            for some in ([each for _, each in rows.groupby(panel.each, sort=False)] if panel.each else [rows])
        )

    return Plot(
        name, claims, lambda data: layout.caption(data, lead, closing), data, draw or layout.draw, when
    )


def described(rows: pd.DataFrame, results: StudyResults) -> pd.DataFrame:
    """With a heading of what the scenarios' labels share, and as `legend` what tells each apart.

    A column `also` adds a phrase to the heading.
    """
    phrases = {name: results.phrases[name] for name in rows.scenario.unique()}
    shared = [each for each in next(iter(phrases.values())) if all(each in own for own in phrases.values())]

    def entries(count: int | None) -> dict[str, str]:
        return {
            name: ", ".join(p for p in own[:count] if p not in shared) or ALONE
            for name, own in phrases.items()
        }

    # What only some labels have is named only if nothing else differs.
    short, whole = entries(min(map(len, phrases.values()))), entries(None)
    legend = short if len(set(short.values())) == len(set(whole.values())) else whole
    also = rows.pop("also").iloc[:1].tolist() if "also" in rows else []
    return headed(rows.assign(legend=rows.scenario.map(legend)), [*shared, *also])


def headed(rows: pd.DataFrame, phrases: Sequence[str]) -> pd.DataFrame:
    """The first row gets a column for each phrase of the panel's heading, which may break between them."""
    blanks: list[Any] = [None] * (len(rows) - 1)
    return rows.assign(**{f"heading_{k}": [each, *blanks] for k, each in enumerate(phrases, 1)})


def lettered(shown: Iterable[tuple[int | str, pd.DataFrame]]) -> pd.DataFrame | None:
    """A figure's data. A row names its `panel` by letter, and what that `shows` by its key in the layout."""
    tables = [rows.assign(panel=ascii_lowercase[k], shows=shows) for k, (shows, rows) in enumerate(shown)]
    if not tables:
        return None
    data, first = pd.concat(tables, ignore_index=True), ["panel", "shows", "scenario", "label"]
    return data[[*first, *data.columns.drop(first)]]


@dataclass(frozen=True)
class Layout:
    placed: Mapping[Any, tuple[int, Panel]]
    """By key, each panel that the figure can have, after the number of its row."""
    height: float = ROW

    def caption(self, data: pd.DataFrame, lead: str, closing: str) -> str:
        letters: dict[str, list[str]] = {}
        for letter, shows in data.groupby("panel").shows.first().items():
            letters.setdefault(self.placed[shows][1].says, []).append(str(letter))
        count = data.panel.nunique()
        sentences = [
            says if len(some) == count else f"({', '.join(some)}) {says}"
            for says, some in letters.items()
            if says
        ]
        sizes = data.get("replicates", pd.Series()).dropna()
        span = " to ".join(dict.fromkeys(f"{size:,.0f}" for size in (sizes.min(), sizes.max())))
        return " ".join(
            filter(None, [lead, *sentences, closing, f"{span} replicates." if len(sizes) else ""])
        )

    def draw(self, data: pd.DataFrame) -> Figure:
        lines = list(self._lines(data))
        columns = max(map(len, lines))
        figure, every = panels.panels(columns, len(lines))
        shown = [list(zip(every[columns * k :], line, strict=False)) for k, line in enumerate(lines)]
        for spare in set(every) - {axes for line in shown for axes, _ in line}:
            spare.remove()
        text_lines, width = 0, figure.get_figwidth() / panels.font_scale()
        above: list[list[str]] = []
        for line in shown:
            for axes, rows in line:
                panel = self.placed[rows.shows.iloc[0]][1]
                panel.draw(axes, rows)
                drawing.title(axes, panel.title.replace("{n}", at(rows.n.max()) if "n" in rows else ""))
                if axes.get_xscale() == "function":
                    _unclip_marks(axes)
            row = [axes for axes, _ in line]
            shared = [rows.filter(like="heading_").iloc[0].dropna().tolist() for _, rows in line]
            bare = [len(figure.axes) > 1 and not self.placed[rows.shows.iloc[0]][1].title for _, rows in line]
            text_lines += _head(
                row, [[]] * len(row) if shared == above else shared, bare, width - 0.5, columns
            )
            _share_scales(row)
            above = shared
        text_lines += _legends(figure, [[axes for axes, _ in line] for line in shown])
        figure.set_figheight((self.height * len(lines) + LINE * text_lines) * panels.font_scale())
        return figure

    def _lines(self, data: pd.DataFrame) -> Iterator[list[pd.DataFrame]]:
        """Each line's panels. A row that is too long for the page is broken."""
        fitting = max(1, int(panels.page_width() / NARROWEST))
        for _, row in groupby(
            (rows for _, rows in data.groupby("panel")), lambda rows: self.placed[rows.shows.iloc[0]][0]
        ):
            tables = list(row)
            size = ceil(len(tables) / ceil(len(tables) / fitting))
            yield from (tables[start : start + size] for start in range(0, len(tables), size))


def _head(line: list[Axes], shared: list[list[str]], bare: list[bool], width: float, columns: int) -> int:
    """Each panel's setting under its title, or once above all if they share it. Counts the lines of text."""
    titles = [axes.get_title("left") for axes in line]
    if all(own == shared[0] for own in shared):
        above = _wrapped(shared[0], width)
        if above and not titles[0]:
            titles[0] = above.pop()
        line[0].set_title(" \n" * len(above) + titles[0], loc="left", y=1.0, linespacing=1.5)
        _write(line[0], above, len(above))
        return 1 + len(above)
    headings = [[title, *_wrapped(own, width / columns)] for title, own in zip(titles, shared, strict=True)]
    # A bare letter needs no line of its own.
    headings = [
        ["".join(each[:2]), *each[2:]] if is_bare else each
        for each, is_bare in zip(headings, bare, strict=True)
    ]
    count = max(map(len, headings))
    for axes, (title, *below) in zip(line, headings, strict=True):
        axes.set_title(title, loc="left", y=1.0, pad=_above_axes(count - 1))
        _write(axes, below, count - 2)
    return count


def _unclip_marks(axes: Axes) -> None:
    """A log log axis cannot reach much past 1e300, so a mark there would be cut in half."""
    for line in (line for line in axes.lines if line.get_marker() != "None"):
        line.set(clip_on=False, in_layout=False)


def _write(axes: Axes, lines: list[str], highest: int) -> None:
    """One by one, since the lines of a single text are spaced by their formulas and would not align."""
    for index, line in enumerate(lines):
        place = (0, 1), (0, _above_axes(highest - index)), "axes fraction", "offset points"
        axes.annotate(line, *place, in_layout=False)


def _above_axes(lines: int) -> float:
    """In points."""
    return 6 + 72 * LINE * lines * panels.font_scale()


def _wrapped(phrases: list[str], width: float) -> list[str]:
    """Between phrases. One that is wider than a line breaks between words, but never inside a formula."""
    lines = []
    for line in _filled(phrases, ", ", width):
        lines += _filled([word[0] for word in WORD.finditer(line)], " ", width)
    return [drawing.text(line) for line in lines]


def _filled(pieces: list[str], joint: str, width: float) -> list[str]:
    lines: list[str] = []
    for piece in pieces:
        longer = f"{lines[-1]}{joint}{piece}" if lines else ""
        letters = len(re.sub(r"\\mathrm|[${}_^]", "", re.sub(r"\\(?!mathrm)[a-z]+", "x", longer)))
        lines = [*lines[:-1], longer] if 0 < letters * LETTER < width else [*lines, piece]
    return lines


def _share_scales(line: list[Axes]) -> None:
    """Neighbours that show one quantity get one scale, which is labelled once."""
    for (name, scale), group in groupby(line, lambda axes: (axes.get_ylabel(), axes.get_yscale())):
        if name and len(alike := list(group)) > 1:
            ends = [end for axes in alike for end in axes.get_ylim()]
            for axes in alike:
                if scale == "log":
                    for band in (each for each in axes.patches if each.get_label() == drawing.WITHIN):
                        _extend_down(band, axes.get_ylim()[0])
                    panels.log_axis(axes, "y", spanning=(min(ends), max(ends)))
                axes.set_ylim(min(ends), max(ends))
            for axes in alike[1:]:
                axes.set_ylabel("")
                axes.tick_params(labelleft=False)


def _extend_down(band: Any, edge: float) -> None:
    if band.get_y() < edge:
        band.set(y=0, height=band.get_y() + band.get_height())


def _legends(figure: Figure, lines: list[list[Axes]]) -> int:
    """One for the figure, unless a style has two meanings or a label two styles. Counts its lines."""
    own = {
        axes: {
            label: handle
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
            if label not in COMMON_KEYS and isinstance(handle, Line2D)
        }
        for axes in figure.axes
    }
    pairs = {
        (label, (each.get_color(), each.get_marker(), each.get_linestyle(), each.get_markerfacecolor()))
        for keys in own.values()
        for label, each in keys.items()
    }
    for keys in (keys for keys in own.values() if ALONE in keys):
        keys.pop(ALONE).set_label("_")
    count = 0
    if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
        for axes, keys in (pair for pair in own.items() if pair[1]):
            below = axes.transAxes + ScaledTranslation(0, -0.46 * panels.font_scale(), figure.dpi_scale_trans)
            place = {"bbox_to_anchor": (0, 0), "bbox_transform": below, "borderaxespad": 0, "borderpad": 0}
            axes.legend(keys.values(), keys, loc="upper left", labelspacing=0.2, **place)
            for handle in keys.values():
                handle.set_label("_")
        count = sum(max(len(own[axes]) for axes in line) for line in lines)
    panels.shared_legend(figure, 8)
    return count + 2 * len(figure.legends)
