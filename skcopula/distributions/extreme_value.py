"""The distributions of extremes: GEV and generalised logistic for maxima, Pareto for excesses.

All are simple in the reduced value h = log(1 + xi z) / xi of the standardised value z.
"""

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import optimize, special

from skcopula._interface.types import Array
from skcopula._numerics.parameters import Log, Logit, Parameter
from skcopula._numerics.roots import bisect
from skcopula.distributions.base import LOCATION, POSITIVE, SCALE, Distribution, best_fit
from skcopula.distributions.derivatives import Derivatives, location_scale
from skcopula.distributions.likelihood import ConstantFit
from skcopula.distributions.lmoments import LMoments, sample_lmoments, solve_ratio
from skcopula.distributions.moments import Moments, average, mean_and_sd, require_between

# Below −1 the likelihood has no maximum: it grows without limit as the end nears the largest value.
_XI = Parameter("xi", -1.0, np.inf, Log(-1.0), edge_prior=4.0, regular_above=-0.5)
# Keeps the largest value inside the support of a fit with xi = −1, despite rounding.
_MARGIN = 1e-12
# The first step and the limits of the search in `_pareto_peak`.
_PARETO_STEP, _PARETO_RANGE = 0.2, (-25.0, 200.0)


class GEV(Distribution):
    """Generalised extreme value: F = exp(−(1 + xi z)^(−1/xi)), z = (y − mu) / sigma.

    A positive ``xi`` is a heavy upper tail; SciPy's ``genextreme`` has c = −xi.
    """

    name = "gev"
    parameters = (LOCATION, SCALE, _XI)
    seasonal_skewness = (-0.9, np.inf)

    def _logpdf(self, y: Array, mu: Array, sigma: Array, xi: Array) -> Array:
        h = _reduce((y - mu) / sigma, xi)
        return np.where(np.isinf(h), -np.inf, -(1 + xi) * h - np.exp(-h) - np.log(sigma))

    def _cdf(self, y: Array, mu: Array, sigma: Array, xi: Array) -> Array:
        return np.exp(-np.exp(-_reduce((y - mu) / sigma, xi)))

    def _sf(self, y: Array, mu: Array, sigma: Array, xi: Array) -> Array:
        return -np.expm1(-np.exp(-_reduce((y - mu) / sigma, xi)))

    def _ppf(self, p: Array, mu: Array, sigma: Array, xi: Array) -> Array:
        return mu + sigma * _expand(-np.log(-np.log(p)), xi)

    def _mean(self, mu: Array, sigma: Array, xi: Array) -> Array:
        return np.where(xi >= 1, np.inf, mu + sigma * _gev_moments(xi)[0])

    def _variance(self, mu: Array, sigma: Array, xi: Array) -> Array:
        return np.where(xi >= 0.5, np.inf, sigma**2 * _gev_moments(xi)[1])

    def _derivatives(self, y: Array, mu: Array, sigma: Array, xi: Array) -> Derivatives:
        z = (y - mu) / sigma
        h = _reduce(z, xi)
        return _differentiate(z, h, sigma, xi, *[np.exp(-h)] * 2)

    def _from_lmoments(self, moments: LMoments) -> tuple[float, ...]:
        def growth(base: int, xi: float) -> float:
            """Return (base ** xi − 1) / xi."""
            return np.log(base) * special.exprel(xi * np.log(base))

        xi = solve_ratio(
            lambda xi: 2 * growth(3, xi) / growth(2, xi) - 3, moments.skewness, -20, 1, self.name
        )
        sigma = moments.scale / (growth(2, xi) * special.gamma(1 - xi))
        return moments.mean - sigma * float(_gev_moments(np.asarray(xi))[0]), sigma, xi

    def _from_moments(self, moments: Moments) -> tuple[Array, ...]:
        require_between(moments.skewness, -2, np.inf, "a skewness", self.name)
        xi = bisect(lambda xi: _gev_moments(xi)[2] - moments.skewness, -1.0, 1 / 3)
        mean, variance, _ = _gev_moments(xi)
        sigma = np.sqrt(moments.variance / variance)
        return moments.mean - sigma * mean, sigma, xi

    def _start(self, y: Array, weights: Array) -> tuple[float, ...]:
        # Three quantiles whose reduced values are a unit apart give xi in closed form.
        levels = np.exp(-np.exp([1.0, 0.0, -1.0]))
        low, mu, high = np.quantile(y, levels, weights=weights, method="inverted_cdf")
        mean, sd = mean_and_sd(y, weights)
        gumbel = (mean - 0.45 * sd, max(0.78 * sd, (mean - y.min()) / 4), 0.0)
        if not low < mu < high:
            return gumbel
        xi = np.clip(np.log((high - mu) / (mu - low)), -0.8, 3.0)
        sigma = max((high - mu) / special.exprel(xi), 1.1 * np.max(xi * (mu - y)))
        fits = [self._scored(y, weights, start) for start in (gumbel, (mu, sigma, xi))]
        return best_fit(*fits).params

    def _fit(self, y: Array, weights: Array) -> ConstantFit:
        mu, end = average(y, weights), y.max()
        limit = self._scored(y, weights, (mu, (end - mu) * (1 + _MARGIN), -1.0))
        return best_fit(limit, super()._fit(y, weights))


class GeneralisedPareto(Distribution):
    """Generalised Pareto from zero: F = 1 − (1 + xi y / sigma)^(−1/xi)."""

    name = "generalised_pareto"
    parameters = (SCALE, _XI)
    support = POSITIVE

    def contains(self, y: Array) -> Array:
        return (y >= 0) & (y < np.inf)

    def _logpdf(self, y: Array, sigma: Array, xi: Array) -> Array:
        h = _reduce(y / sigma, xi)
        return np.where(np.isinf(h), -np.inf, -(1 + xi) * h - np.log(sigma))

    def _cdf(self, y: Array, sigma: Array, xi: Array) -> Array:
        return -np.expm1(-_reduce(y / sigma, xi))

    def _sf(self, y: Array, sigma: Array, xi: Array) -> Array:
        return np.exp(-_reduce(y / sigma, xi))

    def _ppf(self, p: Array, sigma: Array, xi: Array) -> Array:
        return sigma * _expand(-np.log1p(-p), xi)

    def _mean(self, sigma: Array, xi: Array) -> Array:
        return sigma / np.maximum(1 - xi, 0)

    def _variance(self, sigma: Array, xi: Array) -> Array:
        return self._mean(sigma, xi) ** 2 / np.maximum(1 - 2 * xi, 0)

    def _derivatives(self, y: Array, sigma: Array, xi: Array) -> Derivatives:
        z = y / sigma
        gradient, hessian = _differentiate(z, _reduce(z, xi), sigma, xi, 0.0, 0.0)
        return gradient[1:], hessian[1:, 1:]

    def _from_moments(self, moments: Moments) -> tuple[Array, ...]:
        cv = np.sqrt(moments.variance) / moments.mean
        require_between(cv, 3**-0.5, np.inf, "a coefficient of variation", self.name)
        xi = (1 - cv**-2) / 2
        return moments.mean * (1 - xi), xi

    def _from_lmoments(self, moments: LMoments) -> tuple[float, ...]:
        xi = 2 - moments.mean / moments.scale
        return moments.mean * (1 - xi), xi

    def _start(self, y: Array, weights: Array) -> tuple[float, ...]:
        mean, sd = mean_and_sd(y, weights)
        # The last bound keeps the end of the support clear of the largest value.
        xi = max((1 - (mean / sd) ** 2) / 2, -0.8, mean / (mean - 1.1 * y.max()))
        return mean * (1 - xi), xi

    def _fit(self, y: Array, weights: Array) -> ConstantFit:
        top, (sigma, xi) = y.max(), self._start(y, weights)
        uniform = self._scored(y, weights, (top * (1 + _MARGIN), -1.0))
        sigma, xi, converged = _pareto_peak(y / top, weights / weights.sum(), top * xi / sigma)
        if not xi > -1:
            return uniform
        fit = self._scored(y, weights, (top * sigma, xi))
        return best_fit(uniform, fit._replace(converged=converged))


class GeneralisedLogistic(Distribution):
    """Generalised logistic: F = 1 / (1 + (1 + xi z)^(−1/xi)), z = (y − mu) / sigma.

    ``mu`` is the median and ``xi`` the L-skewness; Hosking's k is −xi. SciPy's ``genlogistic`` is
    another distribution.
    """

    name = "generalised_logistic"
    parameters = (LOCATION, SCALE, Parameter("xi", -1.0, 1.0, Logit(-1.0, 1.0), edge_prior=1.0))
    in_auto = False

    def _logpdf(self, y: Array, mu: Array, sigma: Array, xi: Array) -> Array:
        h = _reduce((y - mu) / sigma, xi)
        density = 2 * special.log_expit(h) - (1 + xi) * h - np.log(sigma)
        return np.where(np.isinf(h), -np.inf, density)

    def _cdf(self, y: Array, mu: Array, sigma: Array, xi: Array) -> Array:
        return special.expit(_reduce((y - mu) / sigma, xi))

    def _sf(self, y: Array, mu: Array, sigma: Array, xi: Array) -> Array:
        return special.expit(-_reduce((y - mu) / sigma, xi))

    def _ppf(self, p: Array, mu: Array, sigma: Array, xi: Array) -> Array:
        return mu + sigma * _expand(special.logit(p), xi)

    def _mean(self, mu: Array, sigma: Array, xi: Array) -> Array:
        return np.where(np.abs(xi) < 1, mu + sigma * xi * _logistic_excess(xi), xi * np.inf)

    def _variance(self, mu: Array, sigma: Array, xi: Array) -> Array:
        once, twice = _logistic_excess(xi), _logistic_excess(2 * xi)
        variance = sigma**2 * (4 * twice - 2 * once - (xi * once) ** 2)
        return np.where(np.abs(xi) < 0.5, variance, np.inf)

    def _derivatives(self, y: Array, mu: Array, sigma: Array, xi: Array) -> Derivatives:
        z = (y - mu) / sigma
        h = _reduce(z, xi)
        above = special.expit(-h)
        return _differentiate(z, h, sigma, xi, 2 * above, 2 * above * (1 - above))

    def _from_moments(self, moments: Moments) -> tuple[Array, ...]:
        def skewness(xi: Array) -> Array:
            first, second, third = (k * k * _logistic_excess(k * xi) for k in (1, 2, 3))
            cubes = (third - 3 * second + 3 * first) / _nonzero(xi)
            cubes += xi * first * (2 * (xi * first) ** 2 - 3 * (second - 2 * first))
            return (
                np.where(np.abs(xi) < 1e-6, 0, cubes) / self._variance(xi, np.ones(()), xi) ** 1.5
            )

        xi = bisect(lambda xi: skewness(xi) - moments.skewness, -1 / 3, 1 / 3)
        sigma = np.sqrt(moments.variance / self._variance(xi, np.ones(()), xi))
        return moments.mean - sigma * xi * _logistic_excess(xi), sigma, xi

    def _from_lmoments(self, moments: LMoments) -> tuple[float, ...]:
        xi = moments.skewness
        sigma = moments.scale * float(np.sinc(xi))
        return moments.mean - sigma * xi * float(_logistic_excess(np.asarray(xi))), sigma, xi

    def _start(self, y: Array, weights: Array) -> tuple[float, ...]:
        moments = sample_lmoments(y, weights * len(y) / weights.sum())
        skewness = np.clip(np.nan_to_num(moments.skewness), -0.8, 0.8)
        mu, sigma, xi = self._from_lmoments(moments._replace(skewness=skewness))
        return mu, max(sigma, 1.1 * np.max(xi * (mu - y))), xi


def _pareto_peak(z: Array, shares: Array, ratio: float) -> tuple[float, float, bool]:
    """Climb the Pareto likelihood of values up to 1, from a guess at the ratio xi / sigma.

    At a given ratio the likeliest xi is the mean of log(1 + ratio z), so only the ratio is searched
    for, as t = log(1 + ratio). Returns sigma, xi and whether the climb ended on a peak.
    """

    def params_at(t: float) -> tuple[float, float, Array]:
        ratio = float(np.expm1(t)) or 1e-100
        scaled = ratio * z
        xi = float(shares @ np.log1p(scaled))
        return xi / ratio, xi, scaled

    def slope(t: float) -> float:
        """Return a positive multiple of the likelihood's slope."""
        t = t if abs(t) > 1e-8 else 1e-8  # nearer to 0, the difference below is lost in rounding
        _, xi, scaled = params_at(t)
        return float(xi - (1 + xi) * (shares @ (scaled / (1 + scaled)))) / xi**2

    t = float(np.log1p(ratio))
    step = np.copysign(_PARETO_STEP, slope(t))
    while _PARETO_RANGE[0] < t < _PARETO_RANGE[1]:
        if step * slope(t + step) <= 0:
            return *params_at(optimize.brentq(slope, t, t + step, xtol=1e-10))[:2], True
        t, step = t + step, step * 1.3
    return *params_at(np.clip(t, *_PARETO_RANGE))[:2], False


def _logistic_excess(xi: Array) -> Array:
    """Return (π xi / sin(π xi) − 1) / xi², also at small xi."""
    series = np.pi**2 * polyval((np.pi * xi) ** 2, [1 / 6, 7 / 360, 31 / 15120, 127 / 604800])
    return np.where(np.abs(xi) < 0.01, series, (1 / np.sinc(xi) - 1) / xi**2)


def _nonzero(xi: Array) -> Array:
    """Replace 0 by a number so small that the general formulas give their limits exactly."""
    return np.where(np.abs(xi) < 1e-100, 1e-100, xi)


def _reduce(z: Array, xi: Array) -> Array:
    """Return h, which is infinite beyond the ends of the support."""
    return np.log1p(np.maximum(_nonzero(xi) * z, -1.0)) / _nonzero(xi)


def _expand(h: Array, xi: Array) -> Array:
    """Return z, inverting `_reduce`."""
    return np.where(xi == 0, h, np.expm1(xi * h) / xi)


def _differentiate(
    z: Array, h: Array, sigma: Array, xi: Array, fall: Array | float, bend: Array | float
) -> Derivatives:
    """Differentiate −(1 + xi) h − T(h), given how T falls (−T′) and bends (T″)."""
    t = xi * z
    h_z = 1 / (1 + t)
    z_h_z = z * h_z
    h_xi = np.asarray((z_h_z - h) / xi)
    h_xi_xi = np.asarray(-(z_h_z**2 + 2 * h_xi) / xi)
    # The closed forms cancel at small t, where their series do not.
    small = np.abs(t) < 1e-3
    near_t, near_z = t[small], np.broadcast_to(z, t.shape)[small]
    h_xi[small] = near_z**2 * polyval(near_t, [-1 / 2, 2 / 3, -3 / 4, 4 / 5])
    h_xi_xi[small] = near_z**2 * near_z * polyval(near_t, [2 / 3, -3 / 2, 12 / 5, -10 / 3])
    slope = fall - 1 - xi
    return location_scale(
        z,
        sigma,
        [slope * h_z, slope * h_xi - h],
        [
            [-(bend + slope * xi) * h_z**2],
            [
                -(bend * h_xi + slope * z_h_z + 1) * h_z,
                slope * h_xi_xi - (bend * h_xi + 2) * h_xi,
            ],
        ],
    )


def _gev_moments(xi: Array) -> tuple[Array, Array, Array]:
    """Return the mean, variance and skewness of the standard GEV."""
    xi = np.where(np.abs(xi) < 1e-30, 1e-30, xi)
    # log Γ(1 − t) − γ t = Σ ζ(k) t^k / k, from k = 2, avoids the cancellation near xi = 0.
    orders = np.arange(2, 16)
    terms, near = special.zeta(orders) / orders, np.abs(xi) < 0.02

    def combine(*multiples: int) -> Array:
        """Return Σ multiples[j − 1] log Γ(1 − j xi), without its linear part."""
        pairs = list(enumerate(multiples, start=1))
        series = xi**2 * polyval(xi, terms * sum(m * j**orders for j, m in pairs))
        exact = sum(m * (special.gammaln(1 - j * xi) - np.euler_gamma * j * xi) for j, m in pairs)
        return np.where(near, series, exact)

    first = combine(1) + np.euler_gamma * xi
    second = np.expm1(combine(-2, 1))
    third = second**2 * (3 + second) + (1 + second) ** 3 * np.expm1(combine(3, -3, 1))
    return (
        np.expm1(first) / xi,
        np.exp(2 * first) * second / xi**2,
        np.sign(xi) * third / second**1.5,
    )
