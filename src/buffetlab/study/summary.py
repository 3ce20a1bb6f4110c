"""The verdicts at one line a claim, as the report, the LaTeX table and the README all show them."""

from dataclasses import dataclass

import pandas as pd

from buffetlab.study.results import Results

VERDICTS = ("supported", "slow", "undecided", "contradicted")
HEADINGS = ("Claim", "Source", "Inside its hypotheses", "Outside them", "Controls", "Holds from n")
NOTE = (
    "Counts are of scenarios. The last column is the range, over the supported scenarios inside the "
    "hypotheses, of the first rung from which each stays within tolerance."
)
PARTS = {
    "buffet": "The weighted IBP paper",
    "beyond": "Past the paper",
    "sticks": "The stick-breaking paper",
    "checks": "Checks of the study and the library",
}
STANDINGS = {
    "erratum": "An erratum: the paper's statement fails as printed, and this is its repair.",
    "conjecture": "A conjecture of ours, derived and simulated but not proved.",
    "the model": "A consequence of the model's definition, which checks the samplers.",
    "the study": "A check of the study itself.",
    "the library": "A check of this library's inference.",
}
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")

Tally = dict[str, int]


@dataclass(frozen=True)
class Line:
    claim: str
    source: str
    statement: str
    part: str
    """A key of PARTS."""
    inside: Tally
    outside: Tally
    controls: Tally
    holds_from: tuple[float, ...]
    """The least and the greatest such n, over the supported scenarios inside the hypotheses."""
    exact: bool
    """Whether it is a law at every n, and no limit."""

    @property
    def standing(self) -> str:
        return STANDINGS.get(self.source, f"From {PARTS[self.part].replace('The', 'the')}: {self.source}.")

    @property
    def holds(self) -> str:
        if self.exact and self.inside.keys() == {"supported"}:
            return "every n tested"
        return "" if self.exact else " to ".join(map(customers, self.holds_from))

    @property
    def cells(self) -> tuple[str, ...]:
        """As plain text, one under each of HEADINGS."""
        tallies = (self.inside, self.outside, self.controls)
        words = (", ".join(f"{count} {word}" for word, count in tally.items()) for tally in tallies)
        return self.claim, self.source, *words, self.holds


def summarise(results: Results) -> dict[str, list[Line]]:
    """The lines under each heading of PARTS that has any."""
    limits = set(
        results.evidence.claim[(results.evidence.kind == "limit") & (results.evidence.role == "statement")]
    )
    parts: dict[str, list[Line]] = {heading: [] for heading in PARTS.values()}
    for claim, source, statement in results.table("claims")[["claim", "source", "statement"]].to_numpy():
        rows = results.verdicts[results.verdicts.claim == claim]
        statements = rows[rows.role == "statement"]
        inside, outside = statements[statements.outside.isna()], statements[statements.outside.notna()]
        starts = inside.holds_from.dropna()
        line = Line(
            claim,
            source,
            statement,
            _part(source, results.scenarios.loc[rows.scenario]),
            _tally(inside),
            _tally(outside),
            dict(reversed(_tally(rows[rows.role == "control"]).items())),
            tuple(sorted({starts.min(), starts.max()})) if len(starts) else (),
            claim not in limits,
        )
        parts[PARTS[line.part]].append(line)
    return {heading: lines for heading, lines in parts.items() if lines}


def customers(n: float) -> str:
    """50, 10⁴ or 5×10⁴."""
    if n < 10**4 and n != 1000:
        return f"{n:g}"
    mantissa, exponent = f"{n:.5e}".split("e")
    return (
        ("" if float(mantissa) == 1 else f"{float(mantissa):g}×")
        + "10"
        + str(int(exponent)).translate(SUPERSCRIPTS)
    )


def _part(source: str, scenarios: pd.DataFrame) -> str:
    if source in ("erratum", "conjecture"):
        return "beyond"
    if source in STANDINGS:
        return "checks"
    return "sticks" if scenarios.prior.notna().all() else "buffet"


def _tally(rows: pd.DataFrame) -> Tally:
    counts = rows.verdict.value_counts()
    return {word: int(counts[word]) for word in VERDICTS if word in counts}
