"""Special functions for kernels, in forms that keep their precision at huge arguments."""

import math

from buffetlab.numerics.compiled import inlined, kernel

_STIRLING_FROM = 16.0
_HALF_LOG_TAU = 0.5 * math.log(math.tau)


@kernel
def _stirling_rest(x: float) -> float:
    """log Γ(x) − (x − ½) log x + x − ½ log 2π for x ≥ 16, to within 2e-16."""
    inverse = 1.0 / x
    y = inverse * inverse
    return inverse * (1 / 12 - y * (1 / 360 - y * (1 / 1260 - y * (1 / 1680 - y * (1 / 1188)))))


@kernel
def log_gamma_ratio(x: float, shift: float) -> float:
    """log Γ(x + shift) − log Γ(x), for x > 0 and shift ≥ 0.

    The difference of two lgamma values has no digit left at x = 1e15; here Stirling's series are
    subtracted term by term.
    """
    if x < _STIRLING_FROM:
        return math.lgamma(x + shift) - math.lgamma(x)
    small_terms = (x - 0.5) * math.log1p(shift / x) - shift + _stirling_rest(x + shift) - _stirling_rest(x)
    return shift * math.log(x + shift) + small_terms


@inlined
def hazard(chance: float) -> float:
    """−log(1 − chance). The series is as precise for a small chance, and far faster."""
    if chance < 1e-3:
        return chance * (1.0 + chance * (1 / 2 + chance * (1 / 3 + chance * (1 / 4 + chance * (1 / 5)))))
    return -math.log1p(-chance)


@kernel
def log_poisson(count: float, excess: float) -> float:
    """log P(X = count) for X Poisson with mean count − excess.

    The excess is an argument because a caller may know it when count and mean round to one float.
    """
    mean = count - excess
    if count < _STIRLING_FROM:
        return count * math.log(mean) - mean - math.lgamma(count + 1.0)
    v = excess / (count + mean)
    if abs(v) < 0.01:
        # count · log(count / mean) = 2 count · artanh(v), whose first term cancels against the excess.
        y = v * v
        deviance = excess * v + 2.0 * count * v * y * (1 / 3 + y * (1 / 5 + y * (1 / 7 + y * (1 / 9))))
    else:
        deviance = count * math.log1p(excess / mean) - excess
    return -deviance - _stirling_rest(count) - 0.5 * math.log(count) - _HALF_LOG_TAU
