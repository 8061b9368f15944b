"""The Joe copula, and the steps that BB6 and BB7 share with it."""

from typing import Any

import numpy as np

from skcopula._typing import Array
from skcopula.families._numerics import (
    flip_exponent,
    log_exponential_cdf,
    softplus,
    without_underflow,
)
from skcopula.families.archimedean import Archimedean
from skcopula.families.parameters import (
    at_least_one,
)
from skcopula.families.probability import Probability


class Joe(Archimedean):
    """φ(u) = -log(1 - (1 - u)^θ) and ψ(t) = 1 - (1 - exp(-t))^(1/θ), for θ ≥ 1.

    The upper tail is dependent, and the lower one is close to independence.
    """

    name = "joe"
    parameters = (at_least_one("theta", limit=2e3),)

    def generator(self, u: Probability, theta: Any) -> tuple[Array, Array]:
        log_power = theta * u.flipped.log
        a = without_underflow(lambda x: np.log(flip_exponent(-x)), log_power)
        return a, np.exp(a) + (theta - 1) * u.flipped.log + np.log(theta)

    def inverse(self, s: Array, theta: Any) -> Probability:
        return Probability.from_log(log_exponential_cdf(s) / theta).flipped

    def log_curvature(self, s: Array, theta: Any, bend: Any = 0.0) -> Array:
        """Return log(ψ'' - bend ψ'), the curvature of ψ(r(t)) over r'², if bend = -r'' / r'²."""
        floored = np.maximum(s, -300.0)
        t = np.exp(floored)
        rest = -np.expm1(-t)
        factor = rest * ((1 / theta + bend) / theta) + (theta - 1) / theta**2
        return (1 / theta - 2) * (np.log(rest) + (s - floored)) + np.log(factor) - t

    def decay(self, a: Array, b: Array, theta: Any) -> Array:
        log_growth = log_exponential_cdf(b) - log_exponential_cdf(a) - np.exp(a)
        return np.exp(b) + (1 - 1 / theta) * softplus(log_growth)

    def tail_dependence(self, theta: Any) -> tuple[Any, Any, Any]:
        return 0.0, 2 - 2 ** (1 / theta), 0.0

    def starts(self, tau: float) -> list[tuple[float, ...]]:
        return [(1 + 1.4 * tau / (1 - tau),)]


JOE = Joe()
