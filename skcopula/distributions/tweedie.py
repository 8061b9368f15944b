"""The Tweedie distribution: a Poisson number of gamma amounts, added up.

Its density and its distribution function are series over that number, of which only the terms
around the largest matter.
"""

from typing import Any

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula._numerics.parameters import Log, Logit, Parameter
from skcopula._numerics.roots import find_roots
from skcopula.distributions.base import POSITIVE, POSITIVE_MEAN, Distribution
from skcopula.distributions.derivatives import Derivatives, pack
from skcopula.distributions.moments import Moments, average, mean_and_sd
from skcopula.distributions.special import polygammas

# At 1 the density falls apart into spikes, and at 2 the mass at zero is gone.
_POWERS = (1.01, 1.99)
_DEPTH = 32.0  # terms are left out whose logarithm is this far below the largest
_BLOCK = 4096  # values whose series are held in memory at once


class Tweedie(Distribution):
    """Zero or positive, with mean ``mu`` and variance phi mu^power, for a power from 1 to 2."""

    name = "tweedie"
    parameters = (
        POSITIVE_MEAN,
        Parameter("phi", 0.0, np.inf, Log(), role="spread"),
        Parameter("power", *_POWERS, Logit(*_POWERS), edge_prior=0.1),
    )
    support = POSITIVE
    has_mass = True

    def contains(self, y: Array) -> Array:
        return (y >= 0) & (y < np.inf)

    def _logpdf(self, y: Array, mu: Array, phi: Array, power: Array) -> Array:
        rate, _, scale = _compound(mu, phi, power)
        series = _where_positive(_log_series, 1, y, phi, power)[0]
        return np.where(y == 0, 0.0, series - y / scale - np.log(y)) - rate

    def _cdf(self, y: Array, *params: Array) -> Array:
        return _tails(y, *params)[0]

    def _sf(self, y: Array, *params: Array) -> Array:
        return _tails(y, *params)[1]

    def _ppf(self, p: Array, mu: Array, phi: Array, power: Array) -> Array:
        p, mu, phi, power = np.broadcast_arrays(p, mu, phi, power)
        rate = _compound(mu, phi, power)[0]
        values = np.where(p == 1, np.inf, 0 * p * rate)
        wet = (p > np.exp(-rate)) & (p < 1)
        p, mu, phi, power, rate = (each[wet] for each in (p, mu, phi, power, rate))
        # The search starts from the gamma with the moments of the positive values.
        chance = -np.expm1(-rate)
        spread = chance * (1 + phi * mu ** (power - 2)) - 1
        rough = special.gammainccinv(1 / spread, (1 - p) / chance) * spread * mu / chance
        start = np.log(np.maximum(rough, 1e-300))
        roots = find_roots(self._misfit, start, special.logit(p), mu, phi, power, bound=700)
        values[wet] = np.exp(roots)
        return values

    def _misfit(self, log_y: Array, logit: Array, *params: Array) -> tuple[Array, Array]:
        """Return by how much the logit of P(Y ≤ y) is too high, and its slope in log y."""
        y = np.exp(log_y)
        below, above = np.log(np.maximum(_tails(y, *params), 1e-320))
        return below - above - logit, np.exp(log_y + self._logpdf(y, *params) - below - above)

    def _variance(self, mu: Array, phi: Array, power: Array) -> Array:
        return phi * mu**power

    def _sample(self, rng: np.random.Generator, size: Any, *params: Array) -> Array:
        rate, shape, scale = _compound(*params)
        return scale * rng.standard_gamma(shape * rng.poisson(rate, size))

    def _derivatives(self, y: Array, mu: Array, phi: Array, power: Array) -> Derivatives:
        rate, _, scale = _compound(mu, phi, power)
        by_phi, by_power, *bends = _where_positive(_series_derivatives, 5, y, phi, power)
        gradient, hessian = pack(
            [0 * mu, by_phi, by_power], [[0.0], [0.0, bends[0]], [0.0, bends[1], bends[2]]]
        )
        # The rest is −y / scale − rate. Each is a multiple of mu^exponent / (phi |exponent|).
        for size, exponent in ((y / scale, 1 - power), (rate, 2 - power)):
            first, second = pack(
                [exponent / mu, -1 / phi, 1 / exponent - np.log(mu) + 0 * y],
                [[-exponent / mu**2], [0.0, phi**-2], [-1 / mu, 0.0, exponent**-2]],
            )
            gradient -= size * first
            hessian -= size * (second + first * first[:, None])
        return gradient, hessian

    def _from_moments(self, moments: Moments) -> tuple[Array, ...]:
        # The power is the skewness over the coefficient of variation, as far as it can reach.
        power = np.clip(moments.skewness * moments.mean / np.sqrt(moments.variance), *_POWERS)
        return moments.mean, moments.variance / moments.mean**power, power

    def _start(self, y: Array, weights: Array) -> tuple[float, ...]:
        (mean, sd), zeros = mean_and_sd(y, weights), average(y == 0, weights)
        power = np.clip(2 + (mean / sd) ** 2 / np.log(zeros), 1.3, 1.8)
        return mean, sd**2 / mean**power, power

    def _clip(self, y: Any) -> Any:
        return y


def _compound(mu: Array, phi: Array, power: Array) -> tuple[Array, Array, Array]:
    """Return the Poisson's mean, and the shape and scale of each gamma amount."""
    rate = mu ** (2 - power) / (phi * (2 - power))
    return rate, (2 - power) / (power - 1), phi * (power - 1) * mu ** (power - 1)


def _where_positive(function: Any, n_results: int, y: Array, *params: Array) -> Array:
    """Apply a function of flat arrays to the finite, positive values; the others get zeros."""
    y, *params = np.broadcast_arrays(y, *params)  # type: ignore[assignment]
    results = np.zeros((n_results, y.size))
    rows = np.flatnonzero((y > 0) & np.isfinite(y + sum(params)))
    columns = [each.ravel() for each in (y, *params)]
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        results[:, block] = function(*(column[block] for column in columns))
    return results.reshape(n_results, *y.shape)


class _Series:
    """The numbers of amounts that matter for each value, end to end in one array.

    Terms fall from their peak like a Poisson's probabilities to the power `sharpness`. Where the
    peak is wide, every few terms give the sum to rounding error, as in the trapezoidal rule.
    """

    def __init__(self, y: Array, phi: Array, power: Array, sharpness: Array | float):
        peak = np.clip(y ** (2 - power) / (phi * (2 - power)), 1, 1e25)
        depth = _DEPTH / sharpness
        reach = np.sqrt(2 * depth * peak)
        first = np.maximum(np.floor(peak - reach), 1)
        sd = np.sqrt(peak * (power - 1))
        self.stride = np.where(first > 1, np.maximum(np.floor(sd / 1.4), 1), 1)
        length = np.minimum(reach + 1, peak - 1) + depth / 3 + np.hypot(reach, depth / 3)
        self.sizes = (length / self.stride).astype(int) + 2
        self.starts = np.cumsum(self.sizes) - self.sizes
        steps = np.arange(self.sizes.sum()) - self.each(self.starts)
        self.counts = self.each(first) + steps * self.each(self.stride)

    def each(self, values: Array) -> Array:
        """Repeat each value's number for all its terms."""
        return np.repeat(values, self.sizes)

    def total(self, terms: Array) -> Array:
        """Add up each value's terms."""
        return np.add.reduceat(terms, self.starts)

    def at_counts(self, function: Any, factor: Array) -> Array:
        """Return a function of count × factor, from a table if the factor is constant."""
        top = self.counts.max()
        if np.ptp(factor) == 0 and top < len(self.counts):
            table = np.asarray(function(np.arange(1, top + 1) * factor[0]))
            return table.take(self.counts.astype(int) - 1, axis=-1)
        return np.asarray(function(self.counts * self.each(factor)))

    @property
    def log_factorials(self) -> Array:
        """The logarithm of each count's factorial."""
        return self.at_counts(lambda count: special.gammaln(count + 1), np.ones_like(self.stride))


def _density_terms(y: Array, phi: Array, power: Array) -> tuple[_Series, Array, Array]:
    """Return the density's series, the share of each term in its sum, and the log of that sum."""
    series, shape = _Series(y, phi, power, 1 / (power - 1)), (2 - power) / (power - 1)
    growth = shape * np.log(y / (phi * (power - 1))) - np.log(phi * (2 - power))
    logs = series.counts * series.each(growth) - series.log_factorials
    logs -= series.at_counts(special.gammaln, shape)
    largest = np.maximum.reduceat(logs, series.starts)
    terms = np.exp(logs - series.each(largest))
    total = series.total(terms)
    return series, terms / series.each(total), largest + np.log(total * series.stride)


def _log_series(y: Array, phi: Array, power: Array) -> Array:
    return _density_terms(y, phi, power)[2]


def _series_derivatives(y: Array, phi: Array, power: Array) -> list[Array]:
    """Differentiate `_log_series` by phi, by power, and then by (phi, phi), both, (power, power).

    They are the means and covariances, over the terms, of the derivatives of each term's logarithm.
    """
    series, shares, _ = _density_terms(y, phi, power)
    low, high, counts = power - 1, 2 - power, series.counts
    digamma, trigamma = series.at_counts(polygammas, high / low)
    excess = series.each(np.log(y / (phi * low))) - digamma
    slopes = counts * (series.each(1 / high - high / low**2) - excess / series.each(low**2))
    count, slope = series.total(shares * counts), series.total(shares * slopes)
    more, steeper = counts - series.each(count), slopes - series.each(slope)
    bend = count * ((2 + high) / low**3 + high**-2)
    bend += 2 * series.total(shares * counts * excess) / low**3
    bend -= series.total(shares * counts**2 * trigamma) / low**4
    by_phi = -1 / (low * phi)
    return [
        by_phi * count,
        slope,
        by_phi * (by_phi * series.total(shares * more**2) - count / phi),
        by_phi * (series.total(shares * more * steeper) - count / low),
        bend + series.total(shares * steeper**2),
    ]


def _tails(y: Array, mu: Array, phi: Array, power: Array) -> tuple[Array, Array]:
    """Return P(Y ≤ y) and P(Y > y). The smaller one is summed, to keep its precision."""
    rate = _compound(mu, phi, power)[0]
    upper = (y > mu) | (rate < 0.5)
    tail = _where_positive(_tail_of_amounts, 1, y, mu, phi, power, upper)[0] + 0 * rate
    tail = np.where(upper, np.where(y == 0, -np.expm1(-rate), tail), tail + np.exp(-rate))
    tail = np.where(y < 0, upper, np.minimum(tail, 1)) + 0 * np.sign(y)
    return np.where(upper, 1 - tail, tail), np.where(upper, tail, 1 - tail)


def _tail_of_amounts(y: Array, mu: Array, phi: Array, power: Array, upper: Array) -> Array:
    """Return P(Y > y) where `upper`, and P(0 < Y ≤ y) elsewhere."""
    series, (rate, shape, scale) = _Series(y, phi, power, 1.0), _compound(mu, phi, power)
    logs = series.counts * series.each(np.log(rate)) - series.each(rate) - series.log_factorials
    shapes, x, above = series.counts * series.each(shape), *map(series.each, (y / scale, upper))
    terms = np.exp(logs)
    terms[above] *= special.gammaincc(shapes[above], x[above])
    terms[~above] *= special.gammainc(shapes[~above], x[~above])
    return series.total(terms) * series.stride
