"""Counts with more zeros than their distribution gives."""

from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.parameters import Logit, Parameter
from skcopula.distributions.base import best_fit
from skcopula.distributions.counts import Counts
from skcopula.distributions.derivatives import Derivatives
from skcopula.distributions.likelihood import ConstantFit
from skcopula.distributions.moments import Moments, average

# Stands for no further zeros, which is the best fit to counts that have too few.
_NONE = 1e-12


class ZeroInflatedCounts(Counts):
    """Zero with probability ``p_zero``, and otherwise a count from ``base``, which may be zero too.

    The parameters are those of ``base``, followed by ``p_zero``.
    """

    def __init__(self, base: Counts) -> None:
        self.base = base
        self.name = f"zero_inflated_{base.name}"
        self.parameters = (*base.parameters, Parameter("p_zero", 0.0, 1.0, Logit()))
        # The chance of a zero moves the skewness, which therefore cannot be held constant.
        self.seasonal_skewness = (-np.inf, np.inf) if len(base.parameters) > 1 else None

    def _log_probability(self, k: Array, *params: Array) -> Array:
        *own, p_zero = params
        counted = np.log1p(-p_zero) + self.base._log_probability(k, *own)
        return np.where(k == 0, np.logaddexp(np.log(p_zero), counted), counted)

    def _cdf(self, y: Array, *params: Array) -> Array:
        *own, p_zero = params
        return p_zero * (y >= 0) + (1 - p_zero) * self.base._cdf(y, *own)

    def _sf(self, y: Array, *params: Array) -> Array:
        *own, p_zero = params
        return p_zero * (y < 0) + (1 - p_zero) * self.base._sf(y, *own)

    def _ppf(self, p: Array, *params: Array) -> Array:
        *own, p_zero = params
        return self.base._ppf(np.maximum(p - p_zero, 0) / (1 - p_zero), *own)

    def _mean(self, *params: Array) -> Array:
        return (1 - params[-1]) * params[0]

    def _variance(self, *params: Array) -> Array:
        *own, p_zero = params
        return (1 - p_zero) * (self.base._variance(*own) + p_zero * own[0] ** 2)

    def _sample(self, rng: np.random.Generator, size: Any, *params: Array) -> Array:
        *own, p_zero = params
        return self.base._sample(rng, size, *own) * (rng.random(size) >= p_zero)

    def _derivatives(self, y: Array, *params: Array) -> Derivatives:
        y, *own, p_zero = np.broadcast_arrays(y, *params)
        first, second = self.base._derivatives(y, *params[:-1])
        total = self._log_probability(y, *params)
        # The chance that the value came from the base, and 1 / P(0) where it is zero.
        share = np.exp(np.log1p(-p_zero) + self.base._log_probability(y, *own) - total)
        inverse = np.where(y == 0, np.exp(-total), 0.0)
        gradient = np.concatenate([share * first, [inverse - share / (1 - p_zero)]])
        hessian = np.empty((len(params), *gradient.shape))
        hessian[:-1, :-1] = share * (second + (1 - share) * first * first[:, None])
        hessian[-1, :-1] = hessian[:-1, -1] = -gradient[:-1] * inverse / (1 - p_zero)
        hessian[-1, -1] = -(gradient[-1] ** 2)
        return gradient, hessian

    def _from_moments(self, moments: Moments) -> tuple[Array, ...]:
        # Ratios of factorial moments are those of the base: mu (1 + sigma²) and mu (1 + 2 sigma²).
        mean, variance = moments.mean, moments.variance
        second = variance + mean**2 - mean
        mu = second / mean
        if len(self.base.parameters) > 1:
            third = moments.skewness * variance**1.5 + 3 * mean * variance + mean**3
            mu = np.minimum(mu, 2 * mu - (third - 3 * second - mean) / second)
        mu = np.maximum(mu, mean / (1 - _NONE))
        own = moments._replace(mean=mu, variance=(second / mean + 1 - mu) * mu)
        return *self.base.from_moments(own), 1 - mean / mu

    def _start(self, y: Array, weights: Array) -> tuple[float, ...]:
        zeros = average(y == 0, weights)
        own = self.base.start(y, weights * np.where(y == 0, 0.25, 1.0))
        expected = float(self.base.cdf(0.0, *own))
        return *own, np.clip((zeros - expected) / (1 - expected), 0.05, 0.95)

    def _fit(self, y: Array, weights: Array) -> ConstantFit:
        limit = self._scored(y, weights, (*self.base.fit(y, weights).params, _NONE))
        return best_fit(limit, super()._fit(y, weights))
