"""Searching over β and θ = c + β: for a maximum, and for the point where a profile falls far enough."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import optimize
from threadpoolctl import ThreadpoolController

from buffetlab.inference.features.quadrature import Floats

_THREAD_POOLS = ThreadpoolController()


class Space:
    """The parameters as a point (x, y) = (log(ceiling − β), log θ), in a box whose sides stand for ±∞."""

    def __init__(self, units: int, typical: float, ceiling: float) -> None:
        """For so many units of this typical weight, and β below `ceiling`."""
        self.ceiling = ceiling
        floor = math.log(1e-7 * self.ceiling)
        self.box = ((floor, math.log(1e4)), (floor, math.log(1e6 * units * max(typical, 1))))
        self.start = np.log([self.ceiling, 3 * typical])

    def natural(self, x: float, y: float) -> tuple[float, float]:
        """β and θ."""
        return self.ceiling - math.exp(x), math.exp(y)

    def maximise(
        self, objective: Callable[[float, float], tuple[float, float, float]], start: Floats, scale: float
    ) -> tuple[Floats, float]:
        """`objective(β, θ)` gives a value, of about the size `scale`, and its two derivatives."""

        def loss(point: Floats) -> tuple[float, Floats]:
            beta, theta = self.natural(*point)
            value, in_beta, in_theta = objective(beta, theta)
            return -value / scale, np.array([in_beta * math.exp(point[0]), -in_theta * theta]) / scale

        # L-BFGS-B hands its 2 × 2 algebra to BLAS, whose threads cost milliseconds a step on a busy machine.
        with _THREAD_POOLS.limit(limits=1, user_api="blas"):
            best = optimize.minimize(
                loss,
                start,
                jac=True,
                method="L-BFGS-B",
                bounds=self.box,
                options={"ftol": 1e-13, "gtol": 1e-7},
            )
        return best.x, float(-best.fun * scale)


def crossing(positive: Callable[[float], float], start: float, edge: float, step: float) -> float | None:
    """Where `positive` first falls to 0 on the way from `start` to `edge`, if it does."""
    remembered = cache(positive)
    while start != edge:
        ahead = edge if abs(edge - start) <= step else start + math.copysign(step, edge - start)
        if remembered(ahead) <= 0:
            return float(optimize.brentq(remembered, start, ahead, xtol=1e-5))
        start, step = ahead, 2 * step
    return None


def summit(
    along: Callable[[float], tuple[float, float]], start: float, span: tuple[float, float]
) -> tuple[float, float]:
    """The place and height of the top of the hill that `start` is on; `along` gives a value and its slope."""
    remembered = cache(along)
    sign = math.copysign(1, remembered(start)[1])
    edge = span[sign > 0]
    top = crossing(lambda at: sign * remembered(at)[1], start, edge, 0.5)
    place = edge if top is None else top
    return place, remembered(place)[0]
