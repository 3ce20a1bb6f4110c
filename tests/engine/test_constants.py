"""Limits that are known by hand, some made to fool a rule that reads a trend."""

from math import exp, inf, log, sqrt

import pytest

from buffetlab.engine.settling import settle

STANDINGS = {
    "a fast transient": (lambda n: 1 + 5 / n, "agrees"),
    "a slow one": (lambda n: 1 + 3 * n**-0.05, "agrees"),
    "one that rises until 1e8": (lambda n: 1 + n**0.2 / (1 + (n / 1e8) ** 0.4), "agrees"),
    "a long pause at another value": (lambda n: 1 + 1 / (1 + n / 1e13), "agrees"),
    "rounding that takes over at last": (lambda n: 1 + n**-0.5 + 1e-16 * sqrt(n), "agrees"),
    "off by 0.01%": (lambda n: 1.0001 + 5 / n, "differs"),
    "off by 0.01%, behind a transient that cancels it": (lambda n: 0.9999 + n**-0.1, "differs"),
    "growth like a power": (lambda n: 1 + n**0.1 / 100, "differs"),
    "growth like a logarithm": (lambda n: log(n), "differs"),
    "a transient too slow to end": (lambda n: 1 + n**-0.001, "unsettled"),
    "one that hardly moves": (lambda n: 1 + n**-1e-9, "unsettled"),
    "a slow one, and then rounding": (lambda n: 1 + n**-0.05 + 1e-16 * sqrt(n), "unsettled"),
    "a logarithmic rate": (lambda n: 1 + 2 / sqrt(log(n)) + 5 / log(n), "agrees"),
    "the same, 1% off": (lambda n: 1.01 + 2 / sqrt(log(n)), "unsettled"),
    "a variance that cancels to 0": (lambda n: n * n * (n / (n + 2) - (n / (n + 1)) ** 2), "unsettled"),
    "a mean that rounding blows up": (
        lambda n: 1 + (n * (1 - 1 / n) ** n - n / exp(1)) / sqrt(n),
        "unsettled",
    ),
    "a function that stops early": (lambda n: 2.0 if n < 1e4 else None, "unsettled"),
    "one that overflows": (lambda n: exp(n / 1e3), "unsettled"),
}


@pytest.mark.parametrize("case", STANDINGS)
def test_the_standing_of_a_limit_of_one(case):
    along, standing = STANDINGS[case]
    assert settle("c", 1.0, along, 1e-5).standing == standing


def test_the_computed_value_and_its_uncertainty():
    limit = settle("c", 3.0, lambda n: 2 + 7 / sqrt(n), 1e-5)
    assert abs(limit.computed - 2) <= limit.uncertainty + 1e-15 < 1e-5
    assert settle("c", 0.0, lambda n: (-(n**0.25), 0.0), 1e-5).computed == -inf


def test_a_stated_error_keeps_a_constant_from_being_called_wrong():
    assert settle("c", 1.0, lambda n: (1.0001, 0.001), 1e-5).standing == "unsettled"
