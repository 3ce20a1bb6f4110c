"""How far from its target each measure may be. docs/method.md says what each one means."""

from collections.abc import Mapping

from buffetlab.base.errors import InputError, finite_number

DEFAULTS = {
    "ks": 0.04,
    "variance": 0.08,
    "mean": 0.1,  # standard deviations: the shift that makes a KS distance of 0.04
    "coverage": 0.015,
    "relative": 0.05,
    "exceptions": 0.05,
    "cell_ks": 0.07,  # a cell has a third of the replicates, so √3 times the above
    "cell_variance": 0.14,
    "effect": 0.05,
    "exact_variance": 0.15,
    "calibration": 0.02,
}


def checked(tolerances: Mapping[str, float] | None) -> dict[str, float]:
    """The given tolerances, if each has a known key and a positive value."""
    if not isinstance(tolerances, Mapping | None):
        raise InputError(f"tolerances must be a mapping such as {{'ks': 0.02}}, not {tolerances!r}")
    for key, value in (tolerances or {}).items():
        if key not in DEFAULTS:
            raise InputError(f"tolerances has no key {key!r}. Known keys: {', '.join(DEFAULTS)}")
        if finite_number(f"tolerances.{key}", value) <= 0:
            raise InputError(f"tolerances.{key} must be positive, not {value}")
    return dict(tolerances or {})
