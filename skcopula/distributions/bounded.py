"""A distribution kept between bounds, and a mass on the upper one."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcopula._interface.types import Array
from skcopula._numerics.differences import finite_differences
from skcopula._numerics.parameters import Logit, Parameter
from skcopula.distributions.base import Distribution, IntegratedMoments
from skcopula.distributions.derivatives import Derivatives
from skcopula.distributions.zero_mass import ZeroInflated

# A search that leaves less of a distribution between the bounds is running away, as a truncated
# normal's does on values with an exponential tail.
_LEAST_KEPT = 0.01
# If less of a fit than this lies beyond the bounds, refitting it truncated would hardly change it.
SLIGHT_TRUNCATION = 1e-3


class Truncated(IntegratedMoments):
    """The part of ``base`` between two bounds, scaled up to a probability of 1."""

    def __init__(self, base: Distribution, lower: float, upper: float) -> None:
        self.base, self.name, self.parameters = base, base.name, base.parameters
        self.support = (max(lower, base.support[0]), min(upper, base.support[1]))
        self.has_mass = base.has_mass and lower <= 0
        self.discrete = base.discrete

    def has_mean(self, *params: ArrayLike) -> bool:
        return bool(np.isfinite(self.support).all()) or self.base.has_mean(*params)

    def contains(self, y: Array) -> Array:
        return self.base.contains(y) & (y >= self.support[0]) & (y <= self.support[1])

    def _below_and_kept(self, *params: Array) -> tuple[Array | float, Array | float]:
        """Return the probabilities of ``base`` below the bounds, and between them."""
        (lower, upper), (least, most) = self.support, self.base.support
        below = self.base.cdf(lower, *params) if lower > least else 0.0
        return below, (self.base.cdf(upper, *params) if upper < most else 1.0) - below

    def cut_off(self, *params: Any) -> Array:
        """Return the probability of ``base`` beyond the bounds."""
        return 1 - np.asarray(self._below_and_kept(*params)[1])

    def _log_kept(self, *params: Array) -> Array:
        return np.log(self._below_and_kept(*params)[1])

    def _logpdf(self, y: Array, *params: Array) -> Array:
        return self.base._logpdf(y, *params) - self._log_kept(*params)

    def _cdf(self, y: Array, *params: Array) -> Array:
        below, kept = self._below_and_kept(*params)
        return (self.base.cdf(y, *params) - below) / kept

    def _sf(self, y: Array, *params: Array) -> Array:
        above = self.base.sf(self.support[1], *params) if self.support[1] < np.inf else 0.0
        return (self.base.sf(y, *params) - above) / self._below_and_kept(*params)[1]

    def _ppf(self, p: Array, *params: Array) -> Array:
        below, kept = self._below_and_kept(*params)
        level = np.minimum(below + p * kept, np.where(p < 1, 1 - 2.0**-53, 1))
        return self.base.ppf(level, *params).clip(*self.support)

    def _derivatives(self, y: Array, *params: Array) -> Derivatives:
        at = np.broadcast_arrays(*map(np.atleast_1d, params))
        log_kept = self._log_kept(*at)
        if (log_kept < np.log(_LEAST_KEPT)).any():  # this turns a search back
            shape = len(params), *np.broadcast_shapes(np.shape(y), log_kept.shape)
            return np.full(shape, np.nan), np.full((len(params), *shape), np.nan)
        gradient, hessian = self.base._derivatives(y, *params)
        slope, bend = finite_differences(
            self._log_kept, at, self._ranges(*at), log_kept, in_one_call=log_kept.size == 1
        )
        return gradient - slope, hessian - bend

    def _start(self, y: Array, weights: Array) -> tuple[float, ...]:
        return self.base.start(y, weights)

    def _clip(self, y: ArrayLike) -> ArrayLike:
        return np.clip(y, self.support[0] - self.has_mass, self.support[1])


class MassAtTop(IntegratedMoments):
    """The upper bound ``at`` with a probability of its own, and otherwise drawn from ``base``.

    The parameters are those of ``base``, followed by ``p_upper``.
    """

    has_mass = True

    def __init__(self, base: Distribution, at: float) -> None:
        self.base, self.name, self.at = base, base.name, at
        self.parameters = (*base.parameters, Parameter("p_upper", 0.0, 1.0, Logit()))
        self.support = (base.support[0], max(at, base.support[1]))

    def interval(self, y: ArrayLike, *params: ArrayLike) -> tuple[Array, Array]:
        y, p = np.asarray(y), np.asarray(params[-1])
        below, up_to = self.base.interval(y, *params[:-1])
        return (1 - p) * below + p * (y > self.at), (1 - p) * up_to + p * (y >= self.at)

    def _logpdf(self, y: Array, *params: Array) -> Array:
        *rest, p = params
        return np.where(y == self.at, np.log(p), np.log1p(-p) + self.base.logpdf(y, *rest))

    def _cdf(self, y: Array, *params: Array) -> Array:
        return self.interval(y, *params)[1]

    def _sf(self, y: Array, *params: Array) -> Array:
        *rest, p = params
        return (1 - p) * self.base.sf(y, *rest) + p * (y < self.at)

    def _ppf(self, level: Array, *params: Array) -> Array:
        *rest, p = params
        share = level / (1 - p)
        on_bound = share >= 1
        return np.where(on_bound, self.at, self.base.ppf(np.where(on_bound, 0.5, share), *rest))

    def _clip(self, y: ArrayLike) -> ArrayLike:
        return y


def within(distribution: Distribution, lower: float, upper: float) -> Distribution:
    """Return a distribution truncated at the bounds, or itself if it does not reach beyond them.

    Parameters
    ----------
    distribution : Distribution
    lower : float
    upper : float

    Returns
    -------
    Distribution
    """
    if lower <= distribution.support[0] and distribution.support[1] <= upper:
        return distribution
    if isinstance(distribution, ZeroInflated):
        return ZeroInflated(Truncated(distribution.base, lower, upper))
    return Truncated(distribution, lower, upper)
