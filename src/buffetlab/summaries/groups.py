"""The text of a comparison of groups, from what `GroupComparison.to_dict` gives."""

from collections.abc import Iterator

from buffetlab.base.errors import counted, listed
from buffetlab.summaries.fit import Results, sections

RICHNESS_COLUMNS = ("basis", "group", "units", "coverage", "features", "low", "high")
DIFFERENCE_COLUMNS = ("basis", "group", "other", "difference", "low", "high")


def titled(title: str, body: str) -> str:
    return f"{title}\n{'=' * len(title)}\n{body}"


def text(results: Results) -> str:
    contents = {}
    if results["effort"] is not None and results["coverage"] is not None:
        intervals = f"with {100 * results['level']:g}% intervals"
        contents = {
            f"Features at equal effort, {counted(results['effort'], 'unit')}, {intervals}": _lines(
                results, "effort"
            ),
            f"Features at equal coverage, {results['coverage']:.2%}, {intervals}": _lines(
                results, "coverage"
            ),
        }
    return sections(contents | {"Not compared": _left_out(results, "both")})


def _lines(results: Results, basis: str) -> Iterator[str]:
    rows = [row for row in results["richness"] if row["basis"] == basis]
    names = {row["group"]: listed([row["group"]]) for row in rows}
    width = max(map(len, names.values()), default=0)
    for row in rows:
        there = f"coverage {row['coverage']:.1%}" if basis == "effort" else f"{row['units']:,.1f} units"
        yield f"{names[row['group']]:{width}}{row['features']:12,.1f}   {_ends(row)}, at {there}"
    for row in results["differences"]:
        if row["basis"] == basis:
            verdict = "richer" if row["low"] > 0 else "poorer" if row["high"] < 0 else "no clear difference"
            pair = f"{names[row['group']]} less {names[row['other']]}"
            yield f"{pair}: {row['difference']:+,.1f} {_ends(row)}, {verdict}."
    yield from _left_out(results, basis)


def _left_out(results: Results, basis: str) -> Iterator[str]:
    for row in results["left_out"]:
        if row["basis"] == basis:
            yield f"{listed([row['group']])} is left out: {row['reason']}."


def _ends(row: Results) -> str:
    return f"({row['low']:,.1f} to {row['high']:,.1f})"
