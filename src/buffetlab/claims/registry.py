"""Every claim by name, in the order of the report. A Claim declared in one of these modules is found here."""

from buffetlab.claims import (
    calibration,
    corrected,
    dishes,
    estimator,
    first_customers,
    independence,
    mean,
    mean_shape,
    menu,
    partitions,
    stability,
    sticks,
)
from buffetlab.claims.base import Claim

_MODULES = (
    dishes,
    estimator,
    mean,
    mean_shape,
    stability,
    first_customers,
    menu,
    corrected,
    sticks,
    partitions,
    calibration,
    independence,
)

CLAIMS = {
    claim.name: claim for module in _MODULES for claim in vars(module).values() if isinstance(claim, Claim)
}
