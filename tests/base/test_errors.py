import numpy as np
import pytest

from buffetlab import InputError
from buffetlab.base.errors import finite_number, positive_number, whole_number


@pytest.mark.parametrize("check", [finite_number, positive_number, whole_number])
@pytest.mark.parametrize("value", ["3", None, True, np.True_, np.nan, np.inf, 10**400, 1j, [3]], ids=repr)
def test_every_check_refuses_what_is_no_finite_number(check, value):
    with pytest.raises(InputError, match="size must be"):
        check("size", value)


@pytest.mark.parametrize("value", [3, 3.0, np.int8(3), np.float32(3)])
def test_numbers_come_back_as_plain_ones(value):
    results = finite_number("x", value), positive_number("x", value), whole_number("x", value, 0)
    assert results == (3, 3, 3) and tuple(map(type, results)) == (float, float, int)


def test_whole_numbers_keep_every_digit():
    assert whole_number("n", 2**70 + 1, 1) == 2**70 + 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: whole_number("n", 2.5, 1), "whole number of at least 1, not 2.5"),
        (lambda: whole_number("n", 11, 0, 10), "from 0 to 10, not 11"),
        (lambda: finite_number("x", 2, 0, 1), "between 0 and 1, not 2"),
        (lambda: positive_number("x", 0), "positive, not 0"),
    ],
)
def test_bounds_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
