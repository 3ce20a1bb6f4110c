"""What people call their columns. A name only ever settles what the cells leave open."""

import re


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


UNIT = _vocabulary(
    "id unit sample site plot quadrat transect station locality document doc text basket transaction order "
    "customer user subject patient individual person respondent session row rowname index year"
)
FEATURE = _vocabulary(
    "feature species taxon taxa otu asv word term token lemma item product variant gene allele mutation "
    "tag dish"
)
COUNT = _vocabulary(
    "count n freq frequency abundance occurrence presence present value quantity qty read cover"
)
METADATA = _vocabulary(
    "weight effort order group time date year month day lat latitude lon long longitude x y elevation "
    "altitude depth area age temperature temp ph salinity replicate"
)
OCCASION = _vocabulary("date day week month visit")
TOTAL = frozenset(["total", "sum", "grand total", "all"])
SUMMARY = _vocabulary("mean average avg median stdev variance total sum minimum maximum")

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_]+")
_SUFFIXES = {"id", "name", "no", "nr", "number", "code"}


def is_named(name: str, vocabulary: frozenset[str]) -> bool:
    """Whether a heading such as "Sites", "sampleID" or "plot_no" is one of the vocabulary's words."""
    words = [word.lower() for word in _WORDS.findall(name)]
    if len(words) > 1 and words[-1] in _SUFFIXES:
        words.pop()
    phrase = " ".join(words)
    return phrase in vocabulary or phrase.removesuffix("s") in vocabulary


def is_metadata(name: str) -> bool:
    """Whether a heading such as "plot", "Depth (m)" or "sample_weight" is unlikely to name a feature."""
    words = [word.lower() for word in _WORDS.findall(name)]
    # "Long" and "x" are coordinates only when they stand alone.
    telling = METADATA - {"long", "x", "y"}
    return is_named(name, METADATA | UNIT | TOTAL) or not telling.isdisjoint(words[:1] + words[-1:])


def is_identifier(name: str) -> bool:
    """Whether the heading says that its column holds labels, even if they are numbers."""
    return (
        is_unnamed(name) or is_named(name, UNIT | FEATURE) or bool(re.search(r"[ _.]id$|ID$|[a-z]Id$", name))
    )


def is_unnamed(name: str) -> bool:
    """Row names as R and pandas write them, or read them back."""
    return bool(re.fullmatch(r"|Unnamed: \d+|\.\.\.1", name))


def roles_named(cells: list[str]) -> int:
    """How many of unit, feature and count the row has a heading for."""
    return sum(any(is_named(cell, role) for cell in cells[:10]) for role in (UNIT, FEATURE, COUNT))


def shape(label: str) -> str:
    """What labels such as s1 and s27 have in common."""
    return re.sub(r"\d+", "#", label)
