"""A figure as rows of panels."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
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

import buffetlab as bl
from buffetlab.plots import panels
from buffetlab.report import drawing
from buffetlab.report.text import at

# Which scenarios a panel shows. They are chosen by their parameters, never by name or verdict.

type Rows = Callable[[bl.StudyResults], pd.DataFrame]
EVIDENCE = ["scenario", "label", "claim", "role", "part", "name", "n", "replicates", "estimate"]
EVIDENCE += ["error", "target", "distance", "lower", "upper", "tolerance"]


@dataclass(frozen=True)
class Choice:
    """Conditions are pandas queries on scenarios.csv, with `inside`, `rungs` and the largest rung `top`."""

    claim: str
    where: str = ""
    prefer: Sequence[str] = ()
    """Each is applied in turn, unless it would leave none."""
    beside: str = ""
    """Scenarios that try this claim too are preferred."""
    unlike: Choice | None = None
    alike: Sequence[str] = ()
    """Only those with the commonest values of these columns."""
    per: Sequence[str] = ()
    """One for each value of these columns, evenly thinned to `most`. Without any, one in all."""
    most: int = 4
    best: str = "rungs"
    """Among equals, this is made largest."""

    def scenarios(self, results: bl.StudyResults) -> list[str]:
        table = _tried(results, self.claim)
        if self.unlike:
            table = table[~table.scenario.isin(self.unlike.scenarios(results))]
        if (table := table.query(self.where) if self.where and len(table) else table).empty:
            return []
        verdicts = results.tables.verdicts
        table = table.assign(beside=table.scenario.isin(verdicts.scenario[verdicts.claim == self.beside]))
        for condition in ("beside", *self.prefer):
            table = kept if len(kept := table.query(condition)) else table
        table = commonest(table, *self.alike).assign(merit=lambda rows: np.asarray(rows.eval(self.best)))
        ranked = table.sort_values(["merit", "top", "replicates"], ascending=False, kind="stable")
        if not self.per:
            return [ranked.scenario.iloc[0]]
        return spaced(ranked.drop_duplicates(list(self.per)).sort_values(list(self.per)).scenario, self.most)

    def evidence(self, measure: str, part: str = ".*", roles: str = "statement", claim: str = "") -> Rows:
        """`measure`, `part` and `roles` are regular expressions. `claim` is by default the choice's own."""

        def read(results: bl.StudyResults, chosen: list[str]) -> pd.DataFrame:
            rows = results.evidence[results.evidence.claim == (claim or self.claim)]
            rows = rows.loc[rows.scenario.isin(chosen) & rows.estimate.notna(), EVIDENCE]
            for column, pattern in {"name": measure, "part": part, "role": roles}.items():
                rows = rows[rows[column].str.fullmatch(pattern)]
            return rows

        return self._rows(read)

    def curves(self, *names: str, part: str | None = None, claim: str = "") -> Rows:
        def read(results: bl.StudyResults, chosen: list[str]) -> pd.DataFrame:
            rows = pd.concat([results.curves(claim or self.claim, name, chosen, part) for name in names])
            settings = {*results.scenarios.columns, "rungs"} - {"scenario", "label", "n", "replicates"}
            return rows.drop(columns=list(settings))

        return self._rows(read)

    def quantiles(self, scale: str, part: str | None = None) -> Rows:
        def read(results: bl.StudyResults, chosen: list[str]) -> pd.DataFrame:
            rows = results.quantiles(self.claim, chosen, part)
            return rows.loc[rows.scale == scale, drawing.QQ_COLUMNS] if len(rows) else rows

        return self._rows(read)

    def _rows(self, read: Callable[[bl.StudyResults, list[str]], pd.DataFrame]) -> Rows:
        def in_order(results: bl.StudyResults) -> pd.DataFrame:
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


def commonest(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """The scenarios that share the most usual values of `keys`."""
    if rows.empty or not keys:
        return rows
    groups = (group for _, group in rows.groupby(list(keys), sort=False, dropna=False))
    return max(groups, key=lambda group: group.scenario.nunique())


def with_numbers(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """A process's parameters are text until the tables have been saved and read back."""
    numbers = {name: pd.to_numeric(rows[name], errors="coerce") for name in columns}
    return rows.assign(**{name: each for name, each in numbers.items() if each.count() == rows[name].count()})


def spaced(values: Iterable[Any], most: int) -> list[Any]:
    listed = list(values)
    return [listed[round(k)] for k in np.linspace(0, len(listed) - 1, min(most, len(listed)))]


def _tried(results: bl.StudyResults, claim: str) -> pd.DataFrame:
    verdicts = results.tables.verdicts
    judged = verdicts[(verdicts.claim == claim) & (verdicts.role == "statement")]
    table = results.scenarios[results.scenarios.scenario.isin(judged.scenario)]
    table = with_numbers(table, *table.columns.drop(["scenario", "label", "n", "constant"], errors="ignore"))
    ladders = [str(rungs).split() for rungs in table.n]
    return table.assign(
        inside=table.scenario.isin(judged.scenario[judged.outside.isna()]),
        rungs=[len(ladder) for ladder in ladders],
        top=[float(ladder[-1]) for ladder in ladders],
    )


# A figure as rows of panels. Its data, layout, headings, legends and caption all follow from them.
#
# A panel for which the study has nothing is left out, with its sentence of the caption.

# In inches: the least width of a panel, a row without its heading, a line of text, and a letter.
NARROWEST, ROW, LINE, LETTER = 1.5, 1.75, 0.165, 0.058
STANDARDISED, NOISE = "standardised by exact moments", "99% noise level"
COMMON_KEYS = (drawing.WITHIN, STANDARDISED, NOISE)
# The label of a scenario that has a panel to itself. The heading describes it, so no legend does.
ALONE = "alone"

# Written out in the dataclass, this would load matplotlib when a study is only planned.
type Drawing = Callable[[Axes, pd.DataFrame], None]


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
    when: Callable[[bl.Samples], bool] | None = None,
    draw: Callable[[pd.DataFrame], Figure] | None = None,
    height: float = ROW,
) -> bl.Plot:
    """The caption is `lead`, the panels' sentences and `closing`. `height` is that of a row."""
    placed = [(row, panel) for row, listed in enumerate(grid) for panel in listed]
    caption, layout = partial(_caption, placed, lead, closing), partial(_draw, placed, height)
    return bl.Plot(name, claims, caption, partial(_data, placed), draw or layout, when)


def settings(rows: pd.DataFrame) -> tuple[list[str], dict[str, str]]:
    """The pieces that all the scenarios' labels share, and for each label those that tell it apart."""
    pieces = {label: re.split(r"(?<=\$), ", label) for label in rows.label.unique()}
    shared = [piece for piece in next(iter(pieces.values())) if all(piece in own for own in pieces.values())]
    return shared, {
        label: ", ".join([piece for piece in own if piece not in shared]) or ALONE
        for label, own in pieces.items()
    }


def _data(placed: list[tuple[int, Panel]], results: bl.StudyResults) -> pd.DataFrame | None:
    """`panel` is the letter, and `slot` its place among those that the figure can have."""
    tables = [
        (slot, some)
        for slot, (_, panel) in enumerate(placed)
        if len(rows := panel.rows(results))
        for some in ([group for _, group in rows.groupby(panel.each, sort=False)] if panel.each else [rows])
    ]
    if not tables:
        return None
    lettered = [rows.assign(panel=ascii_lowercase[k], slot=slot) for k, (slot, rows) in enumerate(tables)]
    data, first = pd.concat(lettered, ignore_index=True), ["panel", "slot", "scenario", "label"]
    return data[[*first, *data.columns.drop(first)]]


def _caption(placed: list[tuple[int, Panel]], lead: str, closing: str, data: pd.DataFrame) -> str:
    letters: dict[str, list[str]] = {}
    for letter, slot in data.groupby("panel").slot.first().items():
        letters.setdefault(placed[slot][1].says, []).append(str(letter))
    count = data.panel.nunique()
    sentences = [
        says if len(some) == count else f"({', '.join(some)}) {says}"
        for says, some in letters.items()
        if says
    ]
    sizes = data.get("replicates", pd.Series()).dropna()
    span = " to ".join(dict.fromkeys(f"{size:,.0f}" for size in (sizes.min(), sizes.max())))
    return " ".join(filter(None, [lead, *sentences, closing, f"{span} replicates." if len(sizes) else ""]))


def _lines(placed: list[tuple[int, Panel]], data: pd.DataFrame) -> Iterator[list[pd.DataFrame]]:
    """Each line's panels. A row that is too long for the page is broken."""
    fitting = max(1, int(panels.page_width() / NARROWEST))
    for _, row in groupby(
        (rows for _, rows in data.groupby("panel")), lambda rows: placed[rows.slot.iloc[0]][0]
    ):
        tables = list(row)
        size = ceil(len(tables) / ceil(len(tables) / fitting))
        yield from (tables[start : start + size] for start in range(0, len(tables), size))


def _draw(placed: list[tuple[int, Panel]], height: float, data: pd.DataFrame) -> Figure:
    lines = list(_lines(placed, data))
    columns = max(map(len, lines))
    figure, every = panels.panels(columns, len(lines))
    shown = [list(zip(every[columns * k :], line, strict=False)) for k, line in enumerate(lines)]
    for spare in set(every) - {axes for line in shown for axes, _ in line}:
        spare.remove()
    text_lines, width = 0, figure.get_figwidth() / panels.font_scale()
    above: list[list[str]] = []
    for line in shown:
        for axes, rows in line:
            panel = placed[rows.slot.iloc[0]][1]
            panel.draw(axes, rows)
            drawing.title(axes, panel.title.replace("{n}", at(rows.n.max()) if "n" in rows else ""))
            if axes.get_xscale() == "function":
                _unclip_marks(axes)
        row, shared = [axes for axes, _ in line], [settings(rows)[0] for _, rows in line]
        text_lines += _head(row, [[]] * len(row) if shared == above else shared, width - 0.5, columns)
        _share_scales(row)
        above = shared
    text_lines += _legends(figure, [[axes for axes, _ in line] for line in shown])
    figure.set_figheight((height * len(lines) + LINE * text_lines) * panels.font_scale())
    return figure


def _unclip_marks(axes: Axes) -> None:
    """A log log axis cannot reach much past 1e300, so a mark there would be cut in half."""
    for line in (line for line in axes.lines if line.get_marker() != "None"):
        line.set(clip_on=False, in_layout=False)


def _head(line: list[Axes], shared: list[list[str]], width: float, columns: int) -> int:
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
    headings = [["".join(each[:2]), *each[2:]] if each[0].endswith(" ") else each for each in headings]
    count = max(map(len, headings))
    for axes, (title, *below) in zip(line, headings, strict=True):
        axes.set_title(title, loc="left", y=1.0, pad=_above_axes(count - 1))
        _write(axes, below, count - 2)
    return count


def _write(axes: Axes, lines: list[str], highest: int) -> None:
    """One by one, since the lines of a single text are spaced by their formulas and would not align."""
    for index, line in enumerate(lines):
        place = (0, 1), (0, _above_axes(highest - index)), "axes fraction", "offset points"
        axes.annotate(line, *place, in_layout=False)


def _above_axes(lines: int) -> float:
    """In points."""
    return 6 + 72 * LINE * lines * panels.font_scale()


def _wrapped(pieces: list[str], width: float) -> list[str]:
    lines: list[str] = []
    for piece in pieces:
        longer = f"{lines[-1]}, {piece}" if lines else ""
        letters = len(re.sub(r"\\mathrm|[${}_^]", "", re.sub(r"\\(?!mathrm)[a-z]+", "x", longer)))
        lines = [*lines[:-1], longer] if 0 < letters * LETTER < width else [*lines, piece]
    return [drawing.text(line) for line in lines]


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
