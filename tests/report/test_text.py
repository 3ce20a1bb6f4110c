import re

import pytest
from report.walks import AWKWARD

from buffetlab.report import drawing
from buffetlab.report.pages import latex, markdown
from buffetlab.report.text import number, power_of_ten, typeset


def test_plain_text_stays_text_in_each_format():
    assert typeset(AWKWARD).unescape() == AWKWARD and "<" not in typeset(AWKWARD)
    assert drawing.text(AWKWARD) == AWKWARD.replace("$", r"\$").replace("β\u0302", r"$\hat{β}$")
    assert markdown("a | *b* <i> $5 or $6") == r"a \| \*b\* \<i\> \$5 or \$6"
    assert latex(r"5% A&B_1 | #2 {x} ~ \ $5") == (
        r"5\% A\&B\_1 \textbar{} \#2 \{x\} \textasciitilde{} \textbackslash{} \$5"
    )


def test_a_formula_is_set_in_each_format():
    text = r"if $|x| < 1$ costs \$2"
    assert re.fullmatch(r"if <span.*<math>.*</math></span> costs \$2", typeset(text))
    assert drawing.text(text) == text
    assert markdown(text) == r"if $`\vert x\vert \lt 1`$ costs \$2"
    assert latex(text) == text


@pytest.mark.parametrize("text", [r"$\input{x}$", r"$\frac{1$", "$5%$", r"$\href{#x}{y}$", "$a^$"])
def test_what_is_no_formula_is_shown_as_typed(text):
    assert typeset(text).unescape() == text
    assert (
        latex(text).startswith(r"\$") and markdown(text).startswith(r"\$") and drawing.text(text)[0] == "\\"
    )


def test_a_long_formula_may_break_at_its_outermost_signs_only():
    assert typeset(r"$B = (a + b + c + d + e)^2 (f - g - h - i) + \sqrt{j + k}$").count("<wbr>") == 2


def test_words_in_a_formula_are_no_markup():
    assert "<b>" not in typeset(r"$\text{<b>x</b>}$")


def test_unicode_mathematics_reaches_latex_as_ascii():
    assert latex("β̂² ≥ Λ₁") == (
        r"\ensuremath{\hat{\beta}}\ensuremath{{}^{2}} \ensuremath{\geq} "
        r"\ensuremath{\Lambda}\ensuremath{{}_{1}}"
    )


@pytest.mark.parametrize(
    ("n", "text"),
    [(82, "82"), (1e3, "10^{3}"), (3e3, "3000"), (25e4, r"2.5 \times 10^{5}"), (1e300, "10^{300}")],
)
def test_rungs(n, text):
    assert power_of_ten(n) == text


@pytest.mark.parametrize(("value", "text"), [(-1.5e-7, "−1.5e−7"), (20000, "20,000"), (float("inf"), "∞")])
def test_numbers(value, text):
    assert number(value) == text
