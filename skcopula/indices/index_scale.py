"""The map between totals and a standardised index, also beyond the totals that were fitted.

A fitted distribution often ends just beyond its sample, where the normal score runs to infinity.
So the distribution alone is believed only within a *reach* on each side. Further out, the index is
the milder of the distribution's score and a straight line, which passes through the totals at an
index of 0 and at the reach. A tail is then never thinner than a normal one.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.distributions import Distribution

_LEAST_REACH = 3.09  # a probability of 1 in 1,000
_ON_BOUND = 6  # a fitted total with such a score has pulled the distribution's bound onto itself
_FAR = 4  # the score from which the probability of more is the exact one
_CHANCES = 1e-300, 1 - 2.0**-53  # the probabilities that can be told from 0 and 1


class IndexScale(NamedTuple):
    """The scale of each month, with `params` (months, k), `dry` (months,) and `reach` (2, months).

    `dry` is the probability of a total of zero, and `reach` the lowest and the highest index that
    the distribution alone decides.
    """

    distribution: Distribution
    params: Array
    dry: Array
    reach: Array

    def at(self, months: Array) -> Self:
        """Return the scales of some of the months, which may repeat."""
        return type(self)(
            self.distribution, self.params[months], self.dry[months], self.reach[:, months]
        )

    def scores(self, totals: Array) -> Array:
        """Return the index of totals, whose last axis is that of the months."""
        scores = _normal_scores(self.distribution, self.params, self.dry, totals)
        if (far := self._is_beyond(scores)).any():
            plain = scores[far]
            median, slope = self.at(np.nonzero(far)[-1])._line(plain)
            line = (totals[far] - median) / slope
            scores[far] = np.where(np.abs(line) < np.abs(plain), line, plain)
        return scores

    def totals(self, scores: Array) -> Array:
        """Return the total that has an index, for one index in each month."""
        totals = self._quantiles(scores)
        if (far := self._is_beyond(scores)).any():
            median, slope = self.at(far)._line(scores[far])
            line, plain = median + slope * scores[far], totals[far]
            totals[far] = np.where(scores[far] > 0, np.fmax(line, plain), np.fmin(line, plain))
        return totals

    def _is_beyond(self, scores: Array) -> Array:
        return (scores < self.reach[0]) | (scores > self.reach[1])

    def _line(self, scores: Array) -> tuple[Array, Array]:
        """Return the total at 0 and its change for a unit of the index, on each score's side."""
        reach = np.where(scores < 0, self.reach[0], self.reach[1])
        median = self._quantiles(0 * reach)
        return median, (self._quantiles(reach) - median) / reach

    def _quantiles(self, scores: Array) -> Array:
        chance = special.ndtr(scores).clip(*_CHANCES)
        totals, wet = 0 * chance, (chance > self.dry * (1 + 1e-9)) | (self.dry == 0)
        share = (chance - self.dry)[wet] / (1 - self.dry[wet])
        totals[wet] = self.distribution.ppf(share, *self.params[wet].T)
        return totals


def reaches(distribution: Distribution, params: Array, dry: Array, samples: Array) -> Array:
    """Return the reach of fits, as (2, ...), given their samples along the last axis."""
    ends = np.array([np.fmin.reduce(samples, axis=-1), np.fmax.reduce(samples, axis=-1)])
    scores = _normal_scores(distribution, params, dry, ends)
    scores[~(np.abs(scores) < _ON_BOUND)] = 0
    lowest = np.where(dry > 0, -np.inf, np.minimum(scores[0], -_LEAST_REACH))
    return np.array([lowest, np.maximum(scores[1], _LEAST_REACH)])


def _normal_scores(distribution: Distribution, params: Array, dry: Array, totals: Array) -> Array:
    each = np.moveaxis(params, -1, 0)
    scores = special.ndtri(dry + (1 - dry) * distribution.cdf(totals, *each))
    if (high := scores > _FAR).any():
        wet, *own = (np.broadcast_to(part, high.shape)[high] for part in (1 - dry, *each))
        scores[high] = -special.ndtri(wet * distribution.sf(totals[high], *own))
    return scores
