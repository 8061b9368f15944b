"""The Frank copula."""

from typing import Any

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.families.base import Family
from skcopula.families.logarithms import near_zero, softplus
from skcopula.families.parameters import CopulaParameter
from skcopula.families.probability import Probability

_SCALE = (lambda theta: np.arcsinh(theta / 5), lambda x: 5 * np.sinh(x))


class Frank(Family):
    """C(u, v) = -log(1 + (exp(-θu) - 1)(exp(-θv) - 1) / (exp(-θ) - 1)) / θ, for any θ.

    No tail is dependent, and θ = 0 is independence. Changing the sign of θ reflects u, so the
    formulas use t = |θ| and cannot overflow.
    """

    name = "frank"
    parameters = (CopulaParameter("theta", limits=(-4e3, 4e3), scale=_SCALE),)
    signed = symmetric = True

    def logpdf(self, u: Probability, v: Probability, theta: Any) -> Array:
        t, u = _unsigned(u, theta)
        distance = t * np.abs(u.value - v.value)
        return np.log(-t * np.expm1(-t) / _divisor(u, v, t, distance) ** 2) - distance

    def cdf(self, u: Probability, v: Probability, theta: Any) -> Array:
        def concordant() -> Array:
            divisor = _divisor(u, v, t, t * np.abs(u.value - v.value))
            return np.log(product / divisor) + t * np.minimum(u.value, v.value)

        def discordant() -> Array:
            return np.log(product / -np.expm1(-t)) + t * (u.value - v.complement)

        t, negative = _unsigned(u, theta)[0], np.less(theta, 0)
        product = np.expm1(-t * u.value) * np.expm1(-t * v.value)
        if negative.ndim:
            return softplus(np.where(negative, discordant(), concordant())) / t
        return softplus(discordant() if negative else concordant()) / t

    def conditional_cdf(self, u: Probability, v: Probability, theta: Any) -> Probability:
        t, u = _unsigned(u, theta)
        lead = t * (v.value - u.value)
        decay = np.exp(-np.abs(lead))  # it applies to one side only; the other's factor is 1
        below = np.expm1(-t * v.value) * np.maximum(decay, lead > 0)
        above = np.expm1(-t * v.complement) * np.maximum(decay, lead < 0)
        return Probability(below / (below + above), above / (below + above))

    def conditional_ppf(self, u: Probability, p: Probability, theta: Any) -> Probability:
        # The copula is the same when both columns are reflected, so one formula gives either tail.
        (t, u), logit = _unsigned(u, theta), p.logit
        lower, upper = t * u.value + logit, t * u.complement - logit
        lesser = np.minimum(lower, upper)
        tail = softplus(lesser + np.log(-np.expm1(-t) / (1 + np.exp(lesser - t)))) / t
        return Probability.from_tail(tail, upper < lower)

    def tau(self, theta: Any) -> Array:
        t = np.abs(theta)
        debye = special.spence(np.exp(-t)) / t
        series = t / 9 - t**3 / 900 + t**5 / 52920
        return np.sign(theta) * np.where(t < 0.1, series, 1 - 4 * (1 - debye) / t)

    def starts(self, tau: float) -> list[tuple[float, ...]]:
        return [(tau * (5 + 4 / (1 - abs(tau))),)]


def _unsigned(u: Probability, theta: Any) -> tuple[Any, Probability]:
    negative = np.less(theta, 0)
    if negative.all():
        u = u.flipped
    elif negative.any():
        u = Probability(
            np.where(negative, u.complement, u.value), np.where(negative, u.value, u.complement)
        )
    return np.maximum(np.abs(theta), 1e-20), u


def _divisor(u: Probability, v: Probability, t: Any, distance: Array) -> Array:
    """Return 1 - exp(-tw) + exp(-distance) (1 - exp(-t (1 - w))), where w is the greater value."""
    greater, expm1 = t * np.maximum(u.value, v.value), near_zero(1 / t)[1]
    return -expm1(-greater) - np.exp(-distance) * expm1(greater - t)
