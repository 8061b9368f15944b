"""The BB1 (Clayton–Gumbel) copula."""

from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.families.archimedean import Archimedean
from skcopula.families.logarithms import log_expm1, near_zero, softplus
from skcopula.families.parameters import at_least_one, positive
from skcopula.families.probability import Probability


class BB1(Archimedean):
    """C(u, v) = (1 + ((u^-θ - 1)^δ + (v^-θ - 1)^δ)^(1/δ))^(-1/θ), for θ > 0 and δ ≥ 1.

    It is for dependence in both tails. It is Clayton's copula at δ = 1, and Gumbel's as θ falls
    to 0. The generator is φ(u) = (u^-θ - 1)^δ.
    """

    name = "bb1"
    parameters = (positive("theta"), at_least_one("delta"))

    def generator(self, u: Probability, theta: Any, delta: Any) -> tuple[Array, Array]:
        base = log_expm1(-theta * u.log)
        return delta * base, (delta - 1) * base - (theta + 1) * u.log + np.log(theta * delta)

    def inverse(self, s: Array, theta: Any, delta: Any) -> Probability:
        return Probability.from_log(softplus(s / delta) * (-1 / theta))

    def log_curvature(self, s: Array, theta: Any, delta: Any) -> Array:
        log_root = s * (1 / delta)
        log_sum, scale = softplus(log_root), (theta * delta) ** -2
        factor = theta * (delta - 1) * scale + (theta + 1) * scale * np.exp(log_root - log_sum)
        return np.log(factor) - (1 / theta + 1) * log_sum + (1 / delta - 2) * s

    def decay(self, a: Array, b: Array, theta: Any, delta: Any) -> Array:
        growth = softplus(b - a) / delta
        relative = np.expm1(growth) / (1 + np.exp(a * (-1 / delta)))
        return (1 + 1 / theta) * np.log1p(relative) + (delta - 1) * growth

    def draw(self, a: Array, rng: np.random.Generator, theta: Any, delta: Any) -> Array:
        first, second = rng.standard_exponential((2, *a.shape))
        relative = np.expm1(first / (1 + 1 / theta)) * (1 + np.exp(a * (-1 / delta)))
        return a + log_expm1(delta * np.minimum(np.log1p(relative), second / (delta - 1)))

    def logpdf(self, u: Probability, v: Probability, theta: Any, delta: Any) -> Array:
        # Scaled by the larger generator, nothing overflows and the large terms cancel exactly.
        low, high = np.minimum(u.log, v.log), np.maximum(u.log, v.log)
        lag, drop = theta * (low - high), np.expm1(theta * low)
        log_ratio = np.log(np.expm1(theta * high) / drop) + lag
        log_sum = np.log(1 + np.exp(delta * log_ratio))
        powers = (1 / delta - 2) * log_sum + (delta - 1) * log_ratio + lag - high
        growth, log1p = np.exp(log_sum * (1 / delta)) - 1, near_zero(1 / theta)[0]
        del lag, log_ratio, log_sum  # a fit is faster with fewer arrays alive at once
        powers -= (1 / theta + 2) * log1p(-drop * growth)
        factor = (theta * delta + 1) * growth + (theta + 1) - theta * (delta - 1) / drop
        return np.log(factor) + powers

    def tau(self, theta: Any, delta: Any) -> Array:
        return 1 - 2 / (delta * (theta + 2))

    def tail_dependence(self, theta: Any, delta: Any) -> tuple[Any, Any, Any]:
        return 2 ** (-1 / (theta * delta)), 2 - 2 ** (1 / delta), 0.0

    def starts(self, tau: float) -> list[tuple[float, ...]]:
        delta = (1 - tau) ** -0.6
        return [(2 / (delta * (1 - tau)) - 2, delta)]
