"""Logarithms of sums and differences that neither overflow nor cancel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skcopula._interface.types import Array


def capped(x: Array, limit: float) -> Array:
    """Return x itself if it stays below a limit, and else its minimum with the limit."""
    # Guards against overflow are seldom needed, and cost several times as much as this test.
    return x if np.maximum.reduce(x, axis=None, initial=-np.inf) < limit else np.minimum(x, limit)


def softplus(x: Array) -> Array:
    """Return log(1 + exp(x))."""
    low = capped(x, 700.0)
    result = np.log1p(np.exp(low))
    return result if low is x else np.maximum(result, x)


def log_add(a: Array, b: Array) -> Array:
    """Return log(exp(a) + exp(b)), several times as fast as `numpy.logaddexp`."""
    high = np.maximum(a, b)
    return high + np.log(1 + np.exp(np.minimum(a, b) - high))


def near_zero(factor: Any) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
    """Return log(1 + x) and exp(x) - 1, for results that are multiplied by up to `factor`.

    `numpy.log1p` and `numpy.expm1` take twice as long as the plain forms, whose error of 1e-16
    matters only if the factor is large.
    """
    greatest = factor if isinstance(factor, float) else factor.max(initial=0)
    if greatest < 1000:
        return lambda x: np.log(1 + x), lambda x: np.exp(x) - 1
    return np.log1p, np.expm1


def log_expm1(x: Array) -> Array:
    """Return log(exp(x) - 1)."""
    low = capped(x, 700.0)
    result = np.log(np.expm1(low))
    return result if low is x else result + (x - low)


def flip_exponent(x: Any) -> Array:
    """Return the y for which exp(-x) + exp(-y) = 1."""
    return np.log1p(1 / np.expm1(x))


def split_small(x: Array) -> tuple[Array, Any]:
    """Split x into a part whose exponential cannot underflow, and the rest, which is mostly 0."""
    if np.minimum.reduce(x, axis=None, initial=0.0) > -300:
        return x, 0.0
    floored = np.maximum(x, -300.0)
    return floored, x - floored


def without_underflow(function: Callable[[Array], Array], x: Array) -> Array:
    """Evaluate a function that passes through exp(x) and, far below 0, is x plus a constant."""
    floored, rest = split_small(x)
    return function(floored) + rest


def log_softplus(x: Array) -> Array:
    """Return log(log(1 + exp(x)))."""
    return without_underflow(lambda floored: np.log(softplus(floored)), x)


def log_exponential_cdf(log_x: Array) -> Array:
    """Return log(1 - exp(-x)) from log(x)."""
    return without_underflow(lambda s: -flip_exponent(np.exp(s)), log_x)
