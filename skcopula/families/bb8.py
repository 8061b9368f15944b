"""The BB8 (Joe–Frank) copula."""

from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.parameters import Logit
from skcopula.families.archimedean import Archimedean
from skcopula.families.joe import JOE
from skcopula.families.logarithms import log_add, log_expm1, log_softplus
from skcopula.families.parameters import CopulaParameter, at_least_one
from skcopula.families.probability import TINY, Probability

# The likelihood changes on the scale of 1 - δ, until that is very small.
_SCALE = (lambda delta: -np.log1p(-delta / 1.001), lambda x: -1.001 * np.expm1(-x))


class BB8(Archimedean):
    """C(u, v) = (1 - (1 - g(u) g(v) / g(1))^(1/θ)) / δ, for θ ≥ 1 and 0 < δ ≤ 1.

    Here g(u) = 1 - (1 - δu)^θ. It is for dependence that is stronger among high values, but no tail
    is dependent in the limit, except at δ = 1, where it is Joe's copula. It tends to Frank's as θ
    grows with θδ fixed. The generator is φ(u) = j(δu) - j(δ), where j is Joe's.
    """

    name = "bb8"
    parameters = (
        at_least_one("theta"),
        CopulaParameter(
            "delta", 0, 1, Logit(), limits=(1e-5, 1.0), scale=_SCALE, harmless=(1e-5,), neutral=1
        ),
    )

    def generator(self, u: Probability, theta: Any, delta: Any) -> tuple[Array, Array]:
        log_rest = _log_rest(u, delta)
        log_odds = -log_expm1(-theta * log_rest)
        log_value = log_softplus(log_odds + np.log(_shortfall(u, theta, delta)))
        return log_value, log_odds - log_rest + np.log(theta * delta)

    def logpdf(self, u: Probability, v: Probability, theta: Any, delta: Any) -> Array:
        # It is δ (θ - 1 + w) w^(1/θ - 2) (AB)^(1 - 1/θ) / g(1), in the terms of `_log_inner`.
        log_u, log_v = _log_rest(u, delta), _log_rest(v, delta)
        log_w, total = _log_inner(u, theta * log_u, theta * log_v, theta, delta)
        log_factor = np.log(delta / total * (theta - 1 + np.exp(log_w)))
        return log_factor + (1 / theta - 2) * log_w + (theta - 1) * (log_u + log_v)

    def cdf(self, u: Probability, v: Probability, theta: Any, delta: Any) -> Array:
        log_a, log_b = theta * _log_rest(u, delta), theta * _log_rest(v, delta)
        log_w, total = _log_inner(u, log_a, log_b, theta, delta)
        # Near 1, w has lost the digits that 1 - w still holds. Dividing by δ would show that.
        log_w = log_w - (np.expm1(log_w) + np.expm1(log_a) * np.expm1(log_b) / total)
        return np.expm1(log_w * (1 / theta)) * (-1 / delta)

    def inverse(self, s: Array, theta: Any, delta: Any) -> Probability:
        scaled = JOE.inverse(_shift(s, theta, delta), theta)
        rest = np.maximum(scaled.complement - (1 - delta), TINY)
        return Probability(np.minimum(scaled.value / delta, 1), rest / delta)

    def log_curvature(self, s: Array, theta: Any, delta: Any) -> Array:
        return JOE.log_curvature(_shift(s, theta, delta), theta) - np.log(delta)

    def decay(self, a: Array, b: Array, theta: Any, delta: Any) -> Array:
        return JOE.decay(_shift(a, theta, delta), b, theta)

    def draw(self, a: Array, rng: np.random.Generator, theta: Any, delta: Any) -> Array:
        return JOE.draw(_shift(a, theta, delta), rng, theta)

    def tail_dependence(self, theta: Any, delta: Any) -> tuple[Any, Any, Any]:
        return 0.0, (2 - 2 ** (1 / theta)) * (delta == 1), 0.0

    def to_searched(self, theta: Any, delta: Any) -> tuple:
        # Towards Frank's copula θ grows without limit, while 1 + (θ - 1) δ stays nearly constant.
        return np.round(1 + (theta - 1) * delta, 10), delta

    def from_searched(self, strength: Any, delta: Any) -> tuple:
        return 1 + (strength - 1) / delta, delta

    def starts(self, tau: float) -> list[tuple[float, ...]]:
        odds = max(tau, 0.02) / (1 - tau)
        return [(1 + 1.7 * odds, 0.98), (2 + 10 * odds, min(0.6, 0.1 + 2 * odds))]

    def restarts(self, theta: float, delta: float) -> list[tuple[float, ...]]:
        # At θ = 1 every δ is independence, and another one may lead uphill.
        return [(1.5, 0.05), (1.02, 1.0)] if theta < 1.01 else []


def _log_rest(u: Probability, delta: Any) -> Array:
    """Return log(1 - δu)."""
    return Probability((1 - delta) + delta * u.complement, delta * u.value).log


def _log_inner(
    u: Probability, log_a: Array, log_b: Array, theta: Any, delta: Any
) -> tuple[Array, Any]:
    """Return log w and g(1), where w = 1 - g(u) g(v) / g(1).

    With A = (1 - δu)^θ, B likewise and D = (1 - δ)^θ, w = (A - D + B - AB) / (1 - D). Scaled by
    the greater of A and B, it cannot underflow.
    """
    high, total = np.maximum(log_a, log_b), -np.expm1(theta * np.log1p(-delta))
    a_less_d = np.exp(log_a - high) * _shortfall(u, theta, delta)
    return high + np.log((a_less_d - np.exp(log_b - high) * np.expm1(log_a)) / total), total


def _shortfall(u: Probability, theta: Any, delta: Any) -> Array:
    """Return 1 - ((1 - δ) / (1 - δu))^θ."""
    return -np.expm1(-theta * np.log1p(delta * u.complement / (1 - delta)))


def _shift(s: Array, theta: Any, delta: Any) -> Array:
    """Return log(t + j(δ))."""
    return log_add(s, JOE.generator(Probability(delta, 1 - delta + TINY), theta)[0])
