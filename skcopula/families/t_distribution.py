"""Student's t distribution, fast where many values share their degrees of freedom.

SciPy's functions cost up to a microsecond a value. For one ν, each is a simple leading term times
a smooth correction, which a polynomial through SciPy's values at a few nodes gives to about 1e-12.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.families.logarithms import capped, near_zero
from skcopula.families.polynomials import NODES, evaluate, interpolate
from skcopula.families.probability import Probability

_SCORE_REACH = 4.0
_NODE_SCORES = _SCORE_REACH * np.sqrt((NODES + 1) / 2)
_NODE_TAILS = special.ndtr(-_NODE_SCORES)


def t_quantile(p: Probability, nu: Any) -> Array:
    """Return the quantiles of p."""
    if np.ndim(nu) == 0 and nu == 2:
        return (p.value - p.complement) / np.sqrt(2 * p.value * p.complement + 1e-290)
    if np.ndim(p.value) != 1 or not _is_shared(nu, p.value):
        return np.copysign(_exact_quantile(p.tail, nu), p.value - p.complement)
    score = p.normal_score
    position = score**2 * (2 / _SCORE_REACH**2) - 1
    distinct, copies = _distinct(nu)
    quantile = score * np.exp(_polynomial(_quantile_correction, distinct, position))
    far = np.flatnonzero(position > 1)
    if far.size:
        quantile[..., far] = np.copysign(_exact_quantile(p[far].tail, distinct), score[far])
    return quantile[copies]


def t_cdf(t: Array, nu: Any) -> Probability:
    """Return the distribution function at t."""
    if not _is_shared(nu, t):
        return Probability.from_tail(special.stdtr(nu, -np.abs(t)), t > 0)
    size = capped(np.abs(t), 1e150)
    square = size**2 * (1 / nu)
    root = np.sqrt(1 + square)
    nearness = root / (root + size * _stretch(nu))
    farthest = 1 / (1 + np.sqrt(nu) * _stretch(nu))
    position = (nearness - (1 + farthest) / 2) * (2 / (1 - farthest))
    leading = nearness * np.exp(-nu / 2 * near_zero(nu / 2)[0](square))
    return Probability.from_tail(leading * _polynomial(_tail_correction, nu, position), t > 0)


def _is_shared(nu: Any, values: Array) -> bool:
    """Tell whether each ν serves a whole row of values, and is one that the polynomials suit."""
    shape = np.shape(nu)
    along_rows = shape == () or shape[1:] == (1,)
    if not along_rows or np.ndim(values) not in (1, 2) or np.size(values) <= 64:
        return False
    return all(1 <= value <= 1001 for value in np.ravel(nu).tolist())


def _distinct(nu: Any) -> tuple[Any, Any]:
    """Return the different values in a column of ν, and the index that restores the column."""
    if np.ndim(nu) == 0:
        return nu, ...
    values = nu.ravel().tolist()
    distinct = list(dict.fromkeys(values))
    return np.array(distinct)[:, None], [distinct.index(value) for value in values]


def _polynomial(correction: Callable[[float], Array], nu: Any, position: Array) -> Array:
    """Evaluate the polynomial that `correction` gives for each ν."""
    coefficients = np.array([correction(value) for value in np.ravel(nu).tolist()])
    return evaluate(coefficients if np.ndim(nu) else coefficients[0], position)


@lru_cache(maxsize=32)
def _quantile_correction(nu: float) -> Array:
    """Interpolate log(quantile / normal score) in the square of the score."""
    return interpolate(np.log(_exact_quantile(_NODE_TAILS, nu) / _NODE_SCORES))


def _stretch(nu: Any) -> Any:
    return 0.25 + 0.5 / nu


@lru_cache(maxsize=32)
def _tail_correction(nu: float) -> Array:
    """Interpolate the ratio of the tail to the leading term in `t_cdf`."""
    farthest = 1 / (1 + np.sqrt(nu) * _stretch(nu))
    nearness = (1 + farthest) / 2 + (1 - farthest) / 2 * NODES
    share = ((1 / nearness - 1) / _stretch(nu)) ** 2 / nu  # t² / (ν + t²)
    size = np.sqrt(nu * share / (1 - share))
    # The tail underflows at the outer nodes when ν is large; the hypergeometric form does not.
    power = np.exp(nu / 2 * np.log1p(-share))
    ratio = special.stdtr(nu, -size) / power
    far = power < 1e-100
    series = special.hyp2f1(nu / 2, 0.5, nu / 2 + 1, 1 - share[far])
    ratio[far] = series / (nu * special.beta(nu / 2, 0.5))
    return interpolate(ratio / nearness)


def _exact_quantile(tail: Array, nu: Any) -> Array:
    """Return the size of the quantiles; `stdtrit` has only eight digits in older SciPy."""
    central = tail > 0.25
    a, b = np.where(central, 0.5, nu / 2), np.where(central, nu / 2, 0.5)
    share = special.betaincinv(a, b, np.where(central, 1 - 2 * tail, 2 * tail))
    odds = share / (1 - share)
    return np.sqrt(np.minimum(nu * np.where(central, odds, 1 / odds), 1e290))
