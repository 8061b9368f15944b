"""Conditional distributions where the known column is known only to lie in an interval."""

import numpy as np

from skcopula._typing import Array
from skcopula.families._numerics import find_roots
from skcopula.families.likelihood import Observations, interval_loglik
from skcopula.families.probability import Probability
from skcopula.families.rotation import Copula, quietly


def interval_conditional_cdf(
    copula: Copula, lower: Array, upper: Array, other: Array, given: int = 0
) -> Array:
    """Return P(the other column <= `other` | `lower` <= column `given` <= `upper`).

    Equal bounds make a point. The parameters are the same in every row.
    """
    level = copula.conditional_cdf(lower, other, given).value
    wide = np.flatnonzero(upper > lower)
    if wide.size:
        other = other[wide]
        density = _mean_density(copula, (lower[wide], upper[wide]), (0 * other, other), given)
        level[wide] = np.minimum(other * density, 1)
    return level


@quietly
def interval_conditional_ppf(
    copula: Copula, lower: Array, upper: Array, p: Array, given: int = 0
) -> Array:
    """Return the inverse of `interval_conditional_cdf`."""

    def equation(logit: Array, lower: Array, upper: Array, p: Array) -> tuple[Array, Array]:
        other = Probability.from_logit(logit)
        level = Probability.of(interval_conditional_cdf(copula, lower, upper, other.value, given))
        density = _mean_density(copula, (lower, upper), (other.value, other.value), given)
        slope = density * other.value * other.complement / (level.value * level.complement)
        return level.logit - Probability.of(p).logit, slope

    quantile = copula.conditional_ppf((lower + upper) / 2, p, given)
    wide = np.flatnonzero(upper > lower)
    if wide.size:
        roots = find_roots(
            equation, quantile[wide].logit, lower[wide], upper[wide], p[wide], bound=700
        )
        quantile.value[wide] = Probability.from_logit(roots).value
    return quantile.value


def _mean_density(copula: Copula, known: tuple, other: tuple, given: int) -> Array:
    columns = (other, known) if given else (known, other)
    return np.exp(interval_loglik(copula, Observations(*zip(*columns, strict=True))))
