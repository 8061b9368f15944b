"""The BB7 (Joe–Clayton) copula."""

from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.families.archimedean import Archimedean
from skcopula.families.joe import JOE, joe_curvature, joe_generator, ordered_log_complements
from skcopula.families.logarithms import (
    capped,
    log_expm1,
    log_softplus,
    softplus,
    split_small,
    without_underflow,
)
from skcopula.families.parameters import at_least_one, positive
from skcopula.families.probability import Probability


class BB7(Archimedean):
    """C(u, v) = 1 - (1 - (1 + φ(u) + φ(v))^(-1/δ))^(1/θ), for θ ≥ 1 and δ > 0.

    The generator is φ(u) = (1 - (1 - u)^θ)^-δ - 1. It is for dependence in both tails: θ alone sets
    the upper and δ the lower. It is Clayton's copula at θ = 1, and Joe's as δ falls to 0.
    """

    name = "bb7"
    parameters = (at_least_one("theta"), positive("delta"))

    def generator(self, u: Probability, theta: Any, delta: Any) -> tuple[Array, Array]:
        value, log_scale, slope = joe_generator(u, theta)
        exponent = delta * value
        return log_expm1(exponent) + log_scale, slope + exponent + np.log(delta)

    def inverse(self, s: Array, theta: Any, delta: Any) -> Probability:
        return JOE.inverse(log_softplus(s) - np.log(delta), theta)

    def log_curvature(self, s: Array, theta: Any, delta: Any) -> Array:
        floored, log_scale = split_small(s)
        exponent = softplus(floored)
        curvature = joe_curvature(exponent / delta, log_scale, theta, bend=delta)
        return curvature - 2 * (exponent + np.log(delta))

    def decay(self, a: Array, b: Array, theta: Any, delta: Any) -> Array:
        start = log_softplus(a)
        growth = log_softplus(b - np.exp(start))
        return JOE.decay(start - np.log(delta), growth - np.log(delta), theta) + np.exp(growth)

    def draw(self, a: Array, rng: np.random.Generator, theta: Any, delta: Any) -> Array:
        start = log_softplus(a)
        growth = JOE.draw(start - np.log(delta), rng, theta) + np.log(delta)
        growth = np.minimum(growth, np.log(rng.standard_exponential(a.shape)))
        return np.exp(start) + without_underflow(lambda x: log_expm1(np.exp(x)), growth)

    def logpdf(self, u: Probability, v: Probability, theta: Any, delta: Any) -> Array:
        low, high = ordered_log_complements(u, v)
        floored, log_scale = split_small(theta * high)
        a, b = _from_log_rest(floored), _from_log_rest(theta * low - log_scale)
        lag, log_sum, rest = _inner(a, b, delta)
        powers = (theta - 1) * (low + high) + lag - b.log - (2 + 1 / delta) * log_sum
        del low, high, floored, a, b, lag, log_sum  # a fit is faster with fewer arrays alive
        factor = np.log((theta * delta + 1) * rest + (theta - 1))
        return (1 / theta - 2) * (np.log(rest) + log_scale) + factor + powers

    def cdf(self, u: Probability, v: Probability, theta: Any, delta: Any) -> Array:
        low, high = ordered_log_complements(u, v)
        floored, log_scale = split_small(theta * high)
        # Near 0 this loses digits of A and B, but only those that are below 1e-16 in the result.
        a, b = (Probability.of(np.exp(x)).flipped for x in (floored, theta * low - log_scale))
        return 1 - np.exp((np.log(_inner(a, b, delta)[2]) + log_scale) * (1 / theta))

    def tail_dependence(self, theta: Any, delta: Any) -> tuple[Any, Any, Any]:
        return 2 ** (-1 / delta), 2 - 2 ** (1 / theta), 0.0

    def starts(self, tau: float) -> list[tuple[float, ...]]:
        odds = tau / (1 - tau)
        return [(1 + 0.9 * odds, 1.1 * odds)]

    def restarts(self, theta: float, delta: float) -> list[tuple[float, ...]]:
        # Under strong dependence, Clayton's copula can be a lesser peak than one led by θ.
        return [(1 + 2 * delta, delta / 2)] if theta < 1.2 and delta > 2 else []


def _from_log_rest(log: Array) -> Probability:
    """Return 1 - exp(log), with both sides from one exponential."""
    odds = np.expm1(capped(-log, 700.0))
    total = 1 + odds
    return Probability(odds / total, 1 / total)


def _inner(a: Probability, b: Probability, delta: Any) -> tuple[Array, Array, Array]:
    """Return the parts of Clayton's copula w at A ≤ B, the values of 1 - (1 - u)^θ.

    They are δ log(A / B), log(1 + (A / B)^δ - A^δ), and 1 - w, which is precise near 0.
    """
    lag = delta * (a.log - b.log)
    excess = np.exp(lag) * np.expm1(delta * b.log)
    log_sum = Probability(1 - excess, excess).log
    return lag, log_sum, a.complement - a.value * np.expm1(log_sum * (-1 / delta))
