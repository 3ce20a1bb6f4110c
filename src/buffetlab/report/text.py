"""Text with formulas between dollar signs, and numbers written for it. Whatever is no formula stays text."""

import re
from collections.abc import Callable
from math import isinf, isnan

# Pandoc's rule, by which "$5 or $6" is no formula. A backslash makes a dollar sign plain.
FORMULA = re.compile(r"(?<!\\)\$(?!\s)((?:\\.|[^\\$])+?)(?<!\s)\$(?!\d)", re.DOTALL)


def literal(text: object) -> str:
    """A name, or other plain text, as text in which nothing is a formula."""
    return str(text).replace("$", r"\$")


def converted(text: str, plain: Callable[[str], str], formula: Callable[[str], str | None]) -> str:
    """Each piece through its function. A formula for which that gives None is shown as it was typed."""
    return "".join(
        formula(piece) or plain(f"${piece}$") if index % 2 else plain(piece.replace(r"\$", "$"))
        for index, piece in enumerate(FORMULA.split(text))
    )


def power_of_ten(value: float) -> str:
    """A rung in LaTeX: 50, 10^{4} or 5 \\times 10^{4}."""
    if isinf(value):
        return r"\infty"
    if value < 10**4 and value != 1000:
        return f"{value:.4g}"
    mantissa, exponent = f"{value:.2e}".split("e")
    return ("" if float(mantissa) == 1 else rf"{float(mantissa):g} \times ") + f"10^{{{int(exponent)}}}"


def at(n: float) -> str:
    return f"$n = {power_of_ten(n)}$"


def number(value: float, digits: int = 3) -> str:
    """As plain text with a true minus sign."""
    if isnan(value):
        return "–"
    whole = 10**digits <= abs(value) + 0.5 < 10**7
    text = f"{value:,.0f}" if whole else re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{digits}g}")
    return text.replace("inf", "∞").replace("-", "−")
