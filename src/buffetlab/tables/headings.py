"""What headings say: the names that people give their columns, and the tables of well-known programs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

# What people call their columns. A name only ever settles what the cells leave open.


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


UNIT = _vocabulary(
    "id unit sample site plot quadrat transect station locality document doc text basket transaction order "
    "customer user subject patient individual person respondent session row rowname index year trap"
)
FEATURE = _vocabulary(
    "feature species taxon taxa otu asv word term token lemma item product variant gene allele mutation "
    "tag dish cluster orthogroup"
)
COUNT = _vocabulary(
    "count n freq frequency abundance occurrence presence present value quantity qty read cover"
)
AMOUNT = COUNT | _vocabulary(
    "num number amount total individuals stem tree biomass density catch detected observed seen found "
    "abund pa tf rating conc concentration zahl anzahl nombre cantidad"
)
"""Words that are too loose to make a column the count, unless it also has zeros."""
METADATA = _vocabulary(
    "weight effort order group time date year month day lat latitude lon long longitude x y elevation "
    "altitude depth area age temperature temp ph salinity replicate"
)
REMARK = _vocabulary("remark comment note description")
OCCASION = _vocabulary("date day week month visit")
TOTAL = frozenset(["total", "sum", "grand total", "all"])
SUMMARY = _vocabulary("mean average avg median stdev variance total sum minimum maximum")

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_]+")
_SUFFIXES = {"id", "name", "no", "nr", "number", "code"}


def is_named(name: str, vocabulary: frozenset[str]) -> bool:
    """Whether a heading such as "Sites", "sampleID" or "plot_no" is one of the vocabulary's words."""
    words = [word.lower() for word in _WORDS.findall(name)]
    # A site's id names the site, but an occurrence's id counts nothing.
    if len(words) > 1 and words[-1] in _SUFFIXES and vocabulary is not COUNT:
        words.pop()
    phrase = " ".join(words)
    return phrase in vocabulary or phrase.removesuffix("s") in vocabulary


def mentions(name: str, vocabulary: frozenset[str]) -> bool:
    """Whether a heading such as "Depth (m)" or "sample_weight" starts or ends with one of the words."""
    words = _WORDS.findall(name)
    return any(is_named(word, vocabulary) for word in words[:1] + words[-1:])


def is_metadata(name: str) -> bool:
    # "Long" and "x" are coordinates only when they stand alone.
    return is_named(name, METADATA | UNIT | TOTAL) or mentions(name, METADATA - {"long", "x", "y"})


def is_identifier(name: str) -> bool:
    """Whether the heading says that its column holds labels, even if they are numbers."""
    return (
        is_unnamed(name) or is_named(name, UNIT | FEATURE) or bool(re.search(r"[ _.]id$|ID$|[a-z]Id$", name))
    )


def is_unnamed(name: str) -> bool:
    """Row names as R and pandas write them, or read them back."""
    return bool(re.fullmatch(r"|Unnamed: \d+|\.\.\.1", name))


def roles_named(cells: Sequence[str]) -> int:
    """How many of unit, feature and count the row has a heading for."""
    return sum(any(is_named(cell, role) for cell in cells[:10]) for role in (UNIT, FEATURE, COUNT))


def shape(label: str) -> str:
    """What labels such as s1 and s27 have in common."""
    return re.sub(r"\d+", "#", label)


# The tables that well-known programs write, each known by its headings.
#
# Patterns are matched whole against a heading in lower case, with all but its letters, digits and # removed.


@dataclass(frozen=True)
class Format:
    name: str
    layout: str
    marks: tuple[str, ...]
    """Each matches some heading."""
    unit: str = ""
    feature: str = ""
    """A wide table has only one of `unit` and `feature`: the column that names its rows."""
    unused: str = ""
    """Columns of a wide table that hold no counts."""
    counts: str = ""
    """Or the only ones that do, as for --counts."""
    cells: str = "counts"
    """Or "binary", without which it is not this format; or "names", each of which is a presence."""
    rank: str = ""
    """The one to count if its lineages are of several."""
    block: str = ""
    """A column whose every label starts the table anew."""
    scope: str = ""
    """Columns within each of whose labels, and no further, a unit's name is its own."""
    status: tuple[str, ...] = ()
    """A row is an absence if the first of these columns that it fills says 0 or "absent"."""


_PANGENOME = (
    "nonuniquegenename|annotation|no(isolates|sequences)|avgsequencesperisolate|(genome|accessory)fragment|"
    "orderwithinfragment|accessoryorderwith(in)?fragment|qc|(min|max|avg)groupsizenuc|inference"
)
_TAXONOMY = (
    r"taxonomy\d*|taxon|(consensus)?lineage|confidence|consensus|sequence|"
    "domain|kingdom|phylum|class|order|family|genus|species"
)
_PIRATE = (
    "allelename|consensus(genename|product)|threshold|allelesatmaximumthreshold|numbergenomes|"
    "(average|min|max)(dose|lengthbp)|genomescontaining.*|number.*loci|noloci|products|genenames|"
    "cluster(order)?"
)
_OTU = "#(otu|asv|feature)(ids?|num|name)?|(otu|asv|feature)id"
_OTUS = "num(otu|asv|phylo)s"
_OCCURRENCE = "eventid|occurrenceid|occurrencestatus|basisofrecord|individualcount|gbifid"

# fmt: off
FORMATS = (
    Format("a Roary table", "wide", ("gene", "noisolates"), feature="gene", unused=_PANGENOME, cells="names"),
    Format("a Panaroo table", "wide", ("gene", "nonuniquegenename"), feature="gene", unused=_PANGENOME,
           cells="names"),
    Format("a PIRATE table", "wide", ("genefamily", "numbergenomes"), feature="genefamily", unused=_PIRATE,
           cells="names"),
    Format("OrthoFinder's gene lists", "wide", ("orthogroup",), feature="orthogroup", cells="names"),
    Format("OrthoFinder's gene counts", "wide", ("orthogroup",), feature="orthogroup", unused="total"),
    Format("an anvi'o summary", "long", ("geneclusterid", "genomename"), "genomename", "geneclusterid"),
    Format("a MetaPhlAn table", "wide", ("#?cladename",), feature="#?cladename", unused="(ncbi|clade)taxid",
           rank="species"),
    Format("a Bracken table", "wide", ("name", "taxonomylvl", ".+frac"), feature="name", counts="*_num"),
    Format("a QIIME 2 table of taxa", "wide", ("index", "[dk](bacteria|archaea|fungi|eukaryota).*"), "index",
           counts="*__*"),
    Format("an Rtab table", "wide", ("gene",), feature="gene", cells="binary"),
    Format("a QIIME or BIOM table", "wide", (_OTU,), feature=_OTU, unused=_TAXONOMY),
    Format("a mothur shared file", "wide", ("label", "group", _OTUS), unit="group", unused=f"label|{_OTUS}",
           block="label"),
    Format("Darwin Core occurrences", "long", ("scientificname", _OCCURRENCE), "eventid", "scientificname",
           scope="dataset(key|id|name)", status=("occurrencestatus", "individualcount", "organismquantity")),
    Format("a MAF file", "long", ("hugosymbol", "tumorsamplebarcode"), "tumorsamplebarcode", "hugosymbol"),
)
# fmt: on


def matching(pattern: str, headings: Sequence[str]) -> list[int]:
    """The columns whose headings match."""
    keys = re.sub(r"dwc:|[^a-z0-9#\0]", "", "\0".join(headings).lower()).split("\0")
    return [j for j, found in enumerate(map(re.compile(pattern).fullmatch, keys)) if found] if pattern else []


def headed_like(headings: Sequence[str]) -> list[Format]:
    """The formats whose marks these headings have."""
    return [form for form in FORMATS if all(matching(mark, headings[:300]) for mark in form.marks)]
