"""The Clayton copula."""

from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.families.base import Family
from skcopula.families.logarithms import log_expm1, near_zero, softplus
from skcopula.families.parameters import positive
from skcopula.families.probability import Probability


class Clayton(Family):
    """C(u, v) = (u^-θ + v^-θ - 1)^(-1/θ), for θ > 0.

    It is for dependence in the lower tail only.
    """

    name = "clayton"
    parameters = (positive("theta"),)

    def logpdf(self, u: Probability, v: Probability, theta: Any) -> Array:
        high, lag, log_sum = _scaled_sum(u, v, theta)
        return np.log1p(theta) + lag - high - (2 + 1 / theta) * log_sum

    def cdf(self, u: Probability, v: Probability, theta: Any) -> Array:
        return np.minimum(u.value, v.value) * np.exp(_scaled_sum(u, v, theta)[2] * (-1 / theta))

    def conditional_cdf(self, u: Probability, v: Probability, theta: Any) -> Probability:
        growth = softplus(log_expm1(-theta * v.log) + theta * u.log)
        return Probability.from_log(-(1 + 1 / theta) * growth)

    def conditional_ppf(self, u: Probability, p: Probability, theta: Any) -> Probability:
        log_sum = softplus(log_expm1(-theta / (1 + theta) * p.log) - theta * u.log)
        return Probability.from_log(log_sum * (-1 / theta))

    def sample(
        self, n: int, rng: np.random.Generator, theta: Any
    ) -> tuple[Probability, Probability]:
        u = Probability.of(rng.random(n))
        return u, self.conditional_ppf(u, Probability.from_log(-rng.standard_exponential(n)), theta)

    def tau(self, theta: Any) -> Array:
        return theta / (theta + 2)

    def tail_dependence(self, theta: Any) -> tuple[Any, Any, Any]:
        return 2 ** (-1 / theta), 0.0, 0.0

    def starts(self, tau: float) -> list[tuple[float, ...]]:
        return [(1.6 * tau / (1 - tau),)]


def _scaled_sum(u: Probability, v: Probability, theta: Any) -> tuple[Array, Array, Array]:
    """Return log v, θ log(u / v) and log(1 + (u / v)^θ - u^θ), with u the lesser value.

    That is the sum in the formula times u^θ, which cannot overflow.
    """
    low, high = np.minimum(u.log, v.log), np.maximum(u.log, v.log)
    lag, (log1p, expm1) = theta * (low - high), near_zero(1 / theta)
    return high, lag, log1p(np.exp(lag) * -expm1(theta * high))
