"""Distributions of counts: Poisson, negative binomial and binomial."""

from typing import Any

import numpy as np
from scipy import special, stats

from skcopula._interface.types import Array
from skcopula._numerics.parameters import Logit, Parameter
from skcopula.distributions.base import POSITIVE, POSITIVE_MEAN, SCALE, Distribution, best_fit
from skcopula.distributions.derivatives import Derivatives, pack
from skcopula.distributions.likelihood import ConstantFit
from skcopula.distributions.moments import Moments, average, mean_and_sd
from skcopula.distributions.special import stirling_remainder, stirling_slopes

# Stands for the Poisson limit, which is the best fit to counts that vary no more than their mean.
_POISSON_SIGMA = 1e-5
_LONGEST_TABLE = 100_000


class Counts(Distribution):
    """A distribution on 0, 1, 2, ... A subclass's formulas need only be right at those."""

    support = POSITIVE
    has_mass = discrete = True
    twin: Any  # SciPy's family, for its quantiles

    def contains(self, y: Array) -> Array:
        return (y >= 0) & (y == np.rint(y)) & (y < np.inf)

    def _log_probability(self, k: Array, /, *params: Any, **_: Any) -> Array:
        raise NotImplementedError

    def _twin_params(self, *params: Any, **_: Any) -> tuple[Array, ...]:
        return params

    def _logpdf(self, y: Array, *params: Array) -> Array:
        return np.where(np.abs(y - np.rint(y)) > 0, -np.inf, self._log_probability(y, *params))

    def _cdf(self, y: Array, /, *params: Any, **_: Any) -> Array:
        return self.twin.cdf(np.floor(y), *self._twin_params(*params))

    def _sf(self, y: Array, /, *params: Any, **_: Any) -> Array:
        return self.twin.sf(np.floor(y), *self._twin_params(*params))

    def _ppf(self, p: Array, *params: Array) -> Array:
        own = self._twin_params(*params)
        if p.size > 100 and not any(value.ndim for value in params):
            # Looking up a table is far quicker than SciPy's search for each value.
            top = self.twin.ppf(np.fmax.reduce(p, axis=None), *own)
            if 0 <= top < _LONGEST_TABLE:
                return np.searchsorted(self._cdf(np.arange(top), *params), p) + 0 * p
        return np.maximum(self.twin.ppf(p, *own), 0.0)

    def _sample(self, rng: np.random.Generator, size: Any, *params: Array) -> Array:
        return 1.0 * self.twin.rvs(*self._twin_params(*params), size=size, random_state=rng)

    def _clip(self, y: Any) -> Any:
        return y


class Poisson(Counts):
    """Poisson with mean ``mu``."""

    name = "poisson"
    parameters = (POSITIVE_MEAN,)
    twin = stats.poisson

    def _log_probability(self, k: Array, mu: Array) -> Array:
        return special.xlogy(k, mu) - mu - special.gammaln(k + 1)

    def _cdf(self, y: Array, mu: Array) -> Array:
        return _at_ends(y, special.gammaincc(np.floor(y) + 1, mu), 0.0)

    def _sf(self, y: Array, mu: Array) -> Array:
        return _at_ends(y, special.gammainc(np.floor(y) + 1, mu), 1.0)

    def _variance(self, mu: Array) -> Array:
        return mu

    def _derivatives(self, y: Array, mu: Array) -> Derivatives:
        return pack([y / mu - 1], [[-y / mu**2]])

    def _from_moments(self, moments: Moments) -> tuple[Array, ...]:
        return (moments.mean,)

    def _fit(self, y: Array, weights: Array) -> ConstantFit:
        return self._scored(y, weights, [average(y, weights)])


class NegativeBinomial(Counts):
    """Negative binomial with mean ``mu`` and variance mu + (sigma mu)².

    It is a Poisson whose rate has a gamma distribution with the coefficient of variation ``sigma``.
    """

    name = "negative_binomial"
    parameters = (POSITIVE_MEAN, SCALE)
    twin = stats.nbinom

    def _twin_params(self, mu: Array, sigma: Array) -> tuple[Array, ...]:
        # Nearer to the Poisson limit, SciPy's second parameter would round to 1.
        spread = np.maximum(sigma**2, 1e-9 / mu)
        return 1 / spread, 1 / (1 + mu * spread)

    def _cdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        values = np.asarray(1 - self._sf(y, mu, sigma))
        if (low := (values < 0.01) & (y >= 0)).any():
            y, mu, sigma = (np.broadcast_to(each, low.shape)[low] for each in (y, mu, sigma))
            values[low] = special.betaincc(np.floor(y) + 1, sigma**-2, mu / (mu + sigma**-2))
        return values

    def _sf(self, y: Array, mu: Array, sigma: Array) -> Array:
        size = sigma**-2
        return _at_ends(y, special.betainc(np.floor(y) + 1, size, mu / (mu + size)), 1.0)

    def _log_probability(self, k: Array, mu: Array, sigma: Array) -> Array:
        # Written as the Poisson's and a correction, which does not cancel near that limit.
        size = sigma**-2
        correction = stirling_remainder(k + size) - stirling_remainder(size) - k
        correction += (k + size) * np.log1p((k - mu) / (mu + size))
        return special.xlogy(k, mu) - special.gammaln(k + 1) + correction

    def _variance(self, mu: Array, sigma: Array) -> Array:
        return mu + (mu * sigma) ** 2

    def _derivatives(self, y: Array, mu: Array, sigma: Array) -> Derivatives:
        size = sigma**-2
        excess = (y - mu) / (mu + size)
        upper, lower = stirling_slopes(y + size), stirling_slopes(size)
        by_size = upper[0] - lower[0] + np.log1p(excess) - excess
        by_size_twice = upper[1] - lower[1] + excess**2 / (y + size)
        slope = -2 * size / sigma
        return pack(
            [size * excess / mu, slope * by_size],
            [
                [(y + size) / (mu + size) ** 2 - y / mu**2],
                [slope * excess / (mu + size), slope**2 * by_size_twice + 6 * size**2 * by_size],
            ],
        )

    def _from_moments(self, moments: Moments) -> tuple[Array, ...]:
        extra = (moments.variance - moments.mean) / moments.mean**2
        return moments.mean, np.sqrt(np.maximum(extra, _POISSON_SIGMA**2))

    def _start(self, y: Array, weights: Array) -> tuple[float, ...]:
        mean, sd = mean_and_sd(y, weights)
        return mean, np.sqrt(max(sd**2 - mean, 0.05 * mean)) / mean

    def _fit(self, y: Array, weights: Array) -> ConstantFit:
        mean, sd = mean_and_sd(y, weights)
        limit = self._scored(y, weights, (mean, _POISSON_SIGMA))
        return limit if sd**2 <= mean else best_fit(limit, super()._fit(y, weights))


class Binomial(Counts):
    """The successes in ``n`` trials, each with the chance ``p``.

    A fit takes ``n`` to be `trials` if that is finite, and otherwise estimates it.
    """

    name = "binomial"
    parameters = (Parameter("p", 0.0, 1.0, Logit()), Parameter("n", 0.0, regular_above=np.inf))
    twin = stats.binom

    def __init__(self, trials: float = np.inf) -> None:
        self.trials, self.support = trials, (0.0, trials)
        self.n_fixed = int(trials < np.inf)

    def _twin_params(self, p: Array, n: Array) -> tuple[Array, ...]:
        return np.nan_to_num(n).astype(int), p + 0 * n

    def _log_probability(self, k: Array, p: Array, n: Array) -> Array:
        return self.twin.logpmf(k, n, p)

    def _derivatives(self, y: Array, p: Array, n: Array) -> Derivatives:
        # The trials are a whole number, which no gradient moves.
        hits, misses = y / p, (n - y) / (1 - p)
        return pack([hits - misses, 0.0], [[-hits / p - misses / (1 - p)], [0.0, 0.0]])

    def _mean(self, p: Array, n: Array) -> Array:
        return n * p

    def _variance(self, p: Array, n: Array) -> Array:
        return n * p * (1 - p)

    def fit_moments(self, y: Array, weights: Array | None = None) -> ConstantFit:
        weights = np.ones_like(y) if weights is None else weights
        (mean, sd), n = mean_and_sd(y, weights), self.trials
        if n == np.inf:
            if sd**2 >= mean:
                raise ValueError("The counts vary more than a binomial's can. Use 'poisson'.")
            n = max(np.rint(mean**2 / (mean - sd**2)), y.max())
        return self._scored(y, weights, (mean / n, n))

    def _start(self, y: Array, weights: Array) -> tuple[float, ...]:
        return self._fit(y, weights).params

    def _fit(self, y: Array, weights: Array) -> ConstantFit:
        mean, n = average(y, weights), self.trials
        if n == np.inf:
            y, codes = np.unique(y, return_inverse=True)
            weights = np.bincount(codes, weights)
            # The likelihood has one peak in n, which is flat if it is far from the highest count.
            tried = y.max() + np.unique(np.rint(np.geomspace(1, 1e6, 400)))[:, None] - 1
            n = tried[np.argmax(self._log_probability(y, mean / tried, tried) @ weights), 0]
        return self._scored(y, weights, (mean / n, n))

    def errors(self, n_obs: float, p: float, n: float) -> list[float]:
        """Return the standard errors, for a known number of trials."""
        return [(p * (1 - p) / (n * n_obs)) ** 0.5 if self.n_fixed else np.nan, np.nan]


def _at_ends(y: Array, values: Array, below_zero: float) -> Array:
    """Complete a tail probability, whose formula holds only for finite y from 0."""
    return np.where(y < 0, below_zero, np.where(y == np.inf, 1 - below_zero, values))
