"""Ordered classes, as intervals of a hidden logistic variable."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from skcopula._interface.types import Array
from skcopula._numerics.parameters import Log, Parameter
from skcopula.distributions.base import LOCATION, Distribution
from skcopula.distributions.derivatives import Derivatives
from skcopula.distributions.ordinal import Ordinal


class OrderedLogit(Distribution):
    """The distributions of `Ordinal`, with parameters that can follow covariates.

    A logistic variable with the location ``mu`` falls into one interval for each of the rising
    `levels`. The first interval ends at 0, and the next ones have the widths ``gap_1``, ``gap_2``,
    ... With constant gaps, this is the model of proportional odds.
    """

    name = "ordinal"
    has_mass = discrete = True

    def __init__(self, levels: Sequence[float]) -> None:
        self.classes = Ordinal(levels)
        self.levels, self.support = self.classes.levels, self.classes.support
        gaps = (Parameter(f"gap_{k}", 0.0, np.inf, Log()) for k in range(1, len(levels) - 1))
        self.parameters = (LOCATION, *gaps)

    def contains(self, y: Array) -> Array:
        return self.classes.contains(y)

    def interval(self, y: ArrayLike, *params: ArrayLike) -> tuple[Array, Array]:
        return self.cdf(np.nextafter(y, -np.inf), *params), self.cdf(y, *params)

    def _cut(self, count: Array, mu: Array, *gaps: Array) -> Array:
        """Return the logit of the probability of so many of the lowest classes."""
        inner = sum((gap * (count > k) for k, gap in enumerate(gaps, 1)), 0.0)
        ends = np.where(count == 0, -np.inf, np.where(count == len(self.levels), np.inf, 0.0))
        return inner + ends - mu

    def _logit(self, y: Array, *params: Array) -> Array:
        logit = self._cut(np.searchsorted(self.levels, y, "right"), *params)
        return np.where(np.isnan(y), np.nan, logit)

    def _ends(self, y: Array, mu: Array, *gaps: Array) -> tuple[Array, Array, Array, Array]:
        """Return the position of each value's class, the ends of its interval, and its width."""
        position = np.searchsorted(self.levels[:-1], y)
        width = np.asarray(np.inf)
        for k, gap in enumerate(gaps, 1):
            width = np.where(position == k, gap, width)
        return position, self._cut(position, mu, *gaps), self._cut(position + 1, mu, *gaps), width

    def _logpdf(self, y: Array, *params: Array) -> Array:
        _, low, high, width = self._ends(y, *params)
        # The difference of two logistic probabilities, as a product that never cancels.
        values = special.log_expit(high) + special.log_expit(-low) + np.log(-np.expm1(-width))
        return np.where(self.contains(y), values, -np.inf) + 0 * np.sign(y)

    def _cdf(self, y: Array, *params: Array) -> Array:
        return special.expit(self._logit(y, *params))

    def _sf(self, y: Array, *params: Array) -> Array:
        return special.expit(-self._logit(y, *params))

    def _ppf(self, p: Array, *params: Array) -> Array:
        passed = sum(p > self._cdf(level, *params) for level in self.levels[:-1])
        return self.levels[passed] + 0 * (p + sum(params))

    def _chances(self, *params: Array) -> list[Array]:
        return [np.exp(self._logpdf(level, *params)) for level in self.levels]

    def _mean(self, *params: Array) -> Array:
        return self.classes.mean(*self._chances(*params))

    def _variance(self, *params: Array) -> Array:
        return self.classes.variance(*self._chances(*params))

    def _derivatives(self, y: Array, *params: Array) -> Derivatives:
        position, low, high, width = self._ends(y, *params)
        below, above, inverse = special.expit(low), special.expit(-high), 1 / np.expm1(width)
        order = np.arange(len(params)).reshape(-1, *[1] * np.ndim(low))
        # How each parameter moves the lower end, the upper end and the width of the interval.
        lower, upper = (np.where(order, order < position + end, -1.0) for end in (0, 1))
        wider = upper - lower
        gradient = above * upper - below * lower + inverse * wider
        hessian = -above * (1 - above) * upper * upper[:, None]
        hessian -= below * (1 - below) * lower * lower[:, None]
        hessian -= inverse * (1 + inverse) * wider * wider[:, None]
        return gradient, hessian

    def _start(self, y: Array, weights: Array) -> tuple[float, ...]:
        cuts = special.logit(np.cumsum(self.classes.start(y, weights))[:-1])
        return -cuts[0], *np.diff(cuts)

    def _clip(self, y: ArrayLike) -> ArrayLike:
        return y
