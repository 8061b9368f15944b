"""The BB7 (Joe–Clayton) copula."""

from typing import Any

import numpy as np

from skcopula._typing import Array
from skcopula.families._numerics import (
    log_expm1,
    log_softplus,
)
from skcopula.families.archimedean import Archimedean
from skcopula.families.joe import JOE
from skcopula.families.parameters import (
    at_least_one,
    positive,
)
from skcopula.families.probability import Probability


class BB7(Archimedean):
    """φ(u) = exp(δ j(u)) - 1, where j is Joe's generator, for θ ≥ 1 and δ > 0.

    θ alone sets the upper tail and δ the lower. It is Clayton's copula at θ = 1, and Joe's as δ
    falls to 0.
    """

    name = "bb7"
    parameters = (at_least_one("theta"), positive("delta"))

    def generator(self, u: Probability, theta: Any, delta: Any) -> tuple[Array, Array]:
        base, slope = JOE.generator(u, theta)
        floored = np.maximum(base, -300.0)
        exponent = delta * np.exp(floored)
        return log_expm1(exponent) + (base - floored), slope + exponent + np.log(delta)

    def inverse(self, s: Array, theta: Any, delta: Any) -> Probability:
        return JOE.inverse(log_softplus(s) - np.log(delta), theta)

    def log_curvature(self, s: Array, theta: Any, delta: Any) -> Array:
        base = log_softplus(s) - np.log(delta)
        return JOE.log_curvature(base, theta, delta) - 2 * (delta * np.exp(base) + np.log(delta))

    def decay(self, a: Array, b: Array, theta: Any, delta: Any) -> Array:
        start = log_softplus(a)
        growth = log_softplus(b - np.exp(start))
        return JOE.decay(start - np.log(delta), growth - np.log(delta), theta) + np.exp(growth)

    def tail_dependence(self, theta: Any, delta: Any) -> tuple[Any, Any, Any]:
        return 2 ** (-1 / delta), 2 - 2 ** (1 / theta), 0.0

    def starts(self, tau: float) -> list[tuple[float, ...]]:
        odds = tau / (1 - tau)
        return [(1 + 0.9 * odds, 1.1 * odds)]
