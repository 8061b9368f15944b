"""The Joe copula, and the steps that BB6 and BB7 share with it."""

from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.families.archimedean import Archimedean
from skcopula.families.logarithms import (
    flip_exponent,
    log_expm1,
    log_exponential_cdf,
    softplus,
    split_small,
    without_underflow,
)
from skcopula.families.parameters import at_least_one
from skcopula.families.probability import TINY, Probability


class Joe(Archimedean):
    """C(u, v) = 1 - (a + b - ab)^(1/θ), where a = (1 - u)^θ and b = (1 - v)^θ, for θ ≥ 1.

    It is for dependence in the upper tail only; low values are closer to independence than in
    Gumbel's copula. The generator is φ(u) = -log(1 - (1 - u)^θ).
    """

    name = "joe"
    parameters = (at_least_one("theta", limit=2e3),)

    def generator(self, u: Probability, theta: Any) -> tuple[Array, Array]:
        value, log_scale, slope = joe_generator(u, theta)
        return np.log(value) + log_scale, slope

    def inverse(self, s: Array, theta: Any) -> Probability:
        return Probability.from_log(log_exponential_cdf(s) / theta).flipped

    def log_curvature(self, s: Array, theta: Any) -> Array:
        floored, log_scale = split_small(s)
        return joe_curvature(np.exp(floored), log_scale, theta)

    def decay(self, a: Array, b: Array, theta: Any) -> Array:
        log_growth = log_exponential_cdf(b) - log_exponential_cdf(a) - np.exp(a)
        return np.exp(b) + (1 - 1 / theta) * softplus(log_growth)

    def draw(self, a: Array, rng: np.random.Generator, theta: Any) -> Array:
        first, second = rng.standard_exponential((2, *a.shape))
        log_odds = without_underflow(lambda x: log_expm1(np.exp(x)), a)
        log_cdf = log_expm1(second / (1 - 1 / theta)) + log_odds
        floored, log_scale = split_small(np.minimum(log_cdf, -TINY))
        return np.minimum(np.log(first), np.log(flip_exponent(-floored)) + log_scale)

    def logpdf(self, u: Probability, v: Probability, theta: Any) -> Array:
        # Dividing a + b - ab by the larger of a and b avoids underflow.
        low, high = ordered_log_complements(u, v)
        lag, larger = theta * (low - high), np.exp(theta * high)
        ratio = 1 + np.exp(lag) * (1 - larger)
        return np.log(larger * ratio + (theta - 1)) + lag - low + (1 / theta - 2) * np.log(ratio)

    def cdf(self, u: Probability, v: Probability, theta: Any) -> Array:
        low, high = ordered_log_complements(u, v)
        log_ratio = np.log1p(np.exp(theta * (low - high)) * -np.expm1(theta * high))
        return -np.expm1(high + log_ratio * (1 / theta))

    def sample(
        self, n: int, rng: np.random.Generator, theta: Any
    ) -> tuple[Probability, Probability]:
        # This is `draw` solved for log b, which saves the way to the generator and back.
        u, (first, second) = Probability.of(rng.random(n)), rng.standard_exponential((2, n))
        log_a = theta * u.flipped.log
        by_second = np.log(np.expm1(second / (1 - 1 / theta)) / -np.expm1(log_a)) + log_a
        log_b = np.minimum(np.log(-np.expm1(-first)), by_second)
        return u, Probability.from_log(log_b * (1 / theta)).flipped

    def tail_dependence(self, theta: Any) -> tuple[Any, Any, Any]:
        return 0.0, 2 - 2 ** (1 / theta), 0.0

    def starts(self, tau: float) -> list[tuple[float, ...]]:
        return [(1 + 1.4 * tau / (1 - tau),)]


JOE = Joe()


def ordered_log_complements(u: Probability, v: Probability) -> tuple[Array, Array]:
    """Return the lesser and the greater of log(1 - u) and log(1 - v)."""
    return np.minimum(u.flipped.log, v.flipped.log), np.maximum(u.flipped.log, v.flipped.log)


def joe_generator(u: Probability, theta: Any) -> tuple[Array, Array, Array]:
    """Return φ(u) as a value and the log of a scale, and log(-φ'(u))."""
    floored, log_scale = split_small(theta * u.flipped.log)
    value = flip_exponent(-floored)
    return value, log_scale, value + (theta - 1) * u.flipped.log + np.log(theta)


def joe_curvature(t: Array, log_scale: Array, theta: Any, bend: Any = 0.0) -> Array:
    """Return log(ψ'' - bend ψ') at t exp(log_scale).

    With bend = -r'' / r'², that is the second derivative of ψ(r), divided by r'².
    """
    rest = -np.expm1(-t)
    factor = rest * ((1 / theta + bend) / theta) + (theta - 1) / theta**2
    return (1 / theta - 2) * (np.log(rest) + log_scale) + np.log(factor) - t
