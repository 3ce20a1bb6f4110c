"""Text with formulas between dollar signs: numbers written for it, and its setting as HTML with MathML."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from html import escape, unescape
from math import isinf, isnan
from xml.etree.ElementTree import Element

from markupsafe import Markup
lazy from latex2mathml.converter import convert_to_element

# Whatever is no formula stays text.

# Pandoc's rule, by which "$5 or $6" is no formula. A backslash makes a dollar sign plain.
FORMULA = re.compile(r"(?<!\\)\$(?!\s)((?:\\.|[^\\$])+?)(?<!\s)\$(?!\d)", re.DOTALL)
COMBINING = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar"}


def literal(text: object) -> str:
    """A name, or other plain text, as text in which nothing is a formula."""
    return str(text).replace("$", r"\$")


def converted(text: str, plain: Callable[[str], str], formula: Callable[[str], str | None]) -> str:
    """Each piece through its function. A formula for which that gives None is shown as it was typed."""
    return "".join(
        formula(piece) or plain(f"${piece}$") if index % 2 else plain(piece.replace(r"\$", "$"))
        for index, piece in enumerate(FORMULA.split(text))
    )


def power_of_ten(value: float, times: str = r" \times ", power: str = "10^{{{}}}") -> str:
    """A rung, by default in LaTeX: 50, 10^{4} or 5 \\times 10^{4}."""
    if isinf(value):
        return r"\infty"
    if value < 10**4 and value != 1000:
        return f"{value:.4g}"
    mantissa, exponent = f"{value:.2e}".split("e")
    return ("" if float(mantissa) == 1 else f"{float(mantissa):g}{times}") + power.format(int(exponent))


def at(n: float) -> str:
    return f"$n = {power_of_ten(n)}$"


def number(value: float, digits: int = 3) -> str:
    """As plain text with a true minus sign."""
    if isnan(value):
        return "–"
    whole = 10**digits <= abs(value) + 0.5 < 10**7
    text = f"{value:,.0f}" if whole else re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{digits}g}")
    return text.replace("inf", "∞").replace("-", "−")


# Text with LaTeX formulas as HTML with MathML, which browsers typeset with no script.

# A formula may set how it is spaced, and no link or style.
ATTRIBUTES = re.compile(r"accent\w*|mathvariant|stretchy|fence|form|[lr]space|width|m..size|linethickness")
OPERATORS = {"~": "∼", "±": "±", "∓": "∓"}
UNSPACED = {"lspace": "0", "rspace": "0"}
BREAKS = "=≤≥<>→⇒∼≈+−±"
LONGEST_UNBROKEN = 40
ORDINARY = {"∞", "/", "|"}
ACCENTS = {"^": "ˆ", "¯": "¯", "―": "¯", "~": "˜", "˜": "˜", "˙": "˙", "¨": "¨", "ˇ": "ˇ"}


def typeset(text: object) -> Markup:
    # Inside the formula's span, a comma cannot start a line.
    return Markup(re.sub(r"</span>([.,;:)]+)", r"\1</span>", converted(str(text), escape, mathml)))


@cache
def mathml(latex: str) -> str | None:
    """None if it is malformed or has an unknown command. LaTeX and Markdown then show it as text too."""
    bare = re.sub(r"\\.", "", latex)
    if (
        bare.count("{") != bare.count("}")
        or re.search(r"[%#`]|\^\^", bare)
        or ("&" in bare and r"\begin" not in latex)
    ):
        return None
    try:
        root = convert_to_element(latex)
    except Exception:  # latex2mathml's errors have no common base.
        return None
    if any("\\" in (each.text or "") or "href" in each.attrib for each in root.iter()):
        return None
    for parent in list(root.iter()):
        _repair(parent)
    if len(latex) <= LONGEST_UNBROKEN:
        return f'<span class="tied">{_serialised(root)}</span>'
    # What still does not fit on a line scrolls.
    return "<wbr>".join(f'<span class="formula"><math>{piece}</math></span>' for piece in _pieces(root[0]))


def _pieces(row: Element) -> Iterator[str]:
    """A browser breaks no line inside <math>, so cut after each outermost relation or sign, as TeX may."""
    depth, piece = 0, ""
    for child in row:
        sign = unescape(child.text or "") if child.tag == "mo" else ""
        inner = unescape("".join(each.text or "" for each in child.iter("mo")))
        depth += sum(map(inner.count, "([{")) - sum(map(inner.count, ")]}"))
        cut = bool(piece) and not depth and sign in tuple(BREAKS) and child.get("form") != "prefix"
        if cut:
            child.set("form", "infix")
        piece += _serialised(child)
        if cut:
            yield piece
            piece = ""
    if piece:
        yield piece


def _repair(parent: Element) -> None:
    """Where a browser would set latex2mathml's output otherwise than TeX."""
    texts = [unescape(child.text or "") for child in parent]
    if parent.tag == "mover" and texts[-1] in ACCENTS:
        parent.set("accent", "true")
        parent[-1].text, parent[-1].attrib = ACCENTS[texts[-1]], {"stretchy": "false"}
        if ACCENTS[texts[-1]] == "¯":
            parent.tag, parent.attrib = "mrow", {"bar": ""}
            parent.remove(parent[-1])
        return
    if parent.tag in ("msub", "msup", "msubsup"):
        for sign in (each for script in parent[1:] for each in script.iter("mo")):
            sign.attrib |= UNSPACED
    for index, (child, text) in reversed(list(enumerate(zip(parent, texts, strict=True)))):
        if child.tag == "mi" and text in OPERATORS:
            child.tag, child.text = "mo", OPERATORS[text]
        elif child.tag == "mo" and text in ORDINARY and child.get("stretchy") != "true":
            child.tag = "mi"
        elif child.tag == "mo" and text in tuple("()[]{}"):
            child.attrib |= UNSPACED
        elif text == "−" and index and parent[index - 1].tag == "mo" and texts[index - 1] not in ")]}":
            child.set("form", "prefix")
        elif child.tag == "mi" and re.fullmatch("[Α-Ω]", text):
            child.set("mathvariant", "normal")
        elif child.tag in ("mi", "mo") and re.fullmatch("[A-Za-z]{2,}", text):
            child.tag = "mi"
            for place, beside in ((index + 1, index + 1), (index, index - 1)) if parent.tag == "mrow" else ():
                if (
                    0 <= beside < len(texts)
                    and parent[beside].tag not in ("mo", "mspace")
                    and texts[beside] != "/"
                ):
                    parent.insert(place, Element("mspace", width="0.17em"))


def _serialised(element: Element) -> str:
    """latex2mathml's own writer lets the text of \\text{...} through as markup."""
    kept = {key: value for key, value in element.attrib.items() if ATTRIBUTES.fullmatch(key)}
    kept |= {"class": "bar"} if "bar" in element.attrib else {}
    attributes = "".join(f' {key}="{escape(value)}"' for key, value in kept.items())
    inner = escape(unescape(element.text or "")) + "".join(map(_serialised, element))
    return f"<{element.tag}{attributes}>{inner}</{element.tag}>"
