"""Correlations between gauges, also of pairs that have too few days in common."""

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.correlation import pairwise_correlation
from skcopula.weather.requirements import overlaps
from skcopula.weather.sites import Sites
from skcopula.weather.span import Record
from skcopula.weather.spatial import DistanceCorrelation

# The widest range in which a third gauge may leave a pair's correlation of wet days.
_MOST_DOUBT = 0.2
# Pairs that show how correlation falls with distance: how many, and how far they may be from
# showing the distance in question.
_FEWEST_PAIRS, _MOST_RATIO = 3, 10.0


class Pairs:
    """The pairs of a record's gauges.

    A pair that never overlaps takes the correlation of its distance. Without the gauges' places,
    some third gauge must be so close to both that it settles theirs; otherwise it is refused.
    """

    def __init__(self, record: Record, excess: Array, sites: Sites | None) -> None:
        self.weights, self.sites = record.weights, sites
        self.shared, enough = overlaps(record)
        self.unknown = ~(enough | enough.T)
        if not self.unknown.any():
            return
        wet = self._seen(np.sign(excess))
        if sites is not None and self._distances_suffice(sites, wet):
            return
        doubtful = self.unknown & ~(_through_third(wet)[1] <= _MOST_DOUBT)
        if doubtful.any():
            first, second = np.argwhere(doubtful)[0]
            remedy = (
                "Pass sites=, so that distance can join them"
                if sites is None
                else "Too few gauges at such a distance overlap to stand in for them. Add some"
            )
            raise ValueError(
                f"Columns {record.names[first]!r} and {record.names[second]!r} overlap on only "
                f"{self.shared[first, second]:.0f} days, so their correlation is unknown. "
                f"{remedy}, or leave one of the two out."
            )
        self.sites = None

    def correlation(self, values: Array) -> Array:
        """Return the correlation of each pair of columns."""
        return self.completed(self._seen(values))

    def with_yesterday(self, values: Array) -> tuple[Array, Array]:
        """Return the columns' correlations on one day, and with each other's day before.

        In the second, rows are today and columns yesterday.
        """
        n, both = values.shape[1], np.hstack([values[1:], values[:-1]])
        seen = pairwise_correlation(both, self.weights[1:])
        same, lagged = self.completed(seen[:n, :n]), seen[:n, n:]
        own = np.sqrt(np.fmax(lagged.diagonal(), 0))
        return same, np.where(self.unknown | np.isnan(lagged), same * np.outer(own, own), lagged)

    def completed(self, matrix: Array) -> Array:
        """Return correlations in which those of the unknown pairs are filled in."""
        matrix = np.where(self.unknown, np.nan, matrix)
        if not np.isnan(matrix).any():
            return matrix
        if self.sites is None:
            guess = np.nan_to_num(_through_third(matrix)[0])
        else:
            guess = DistanceCorrelation.fit(matrix, self.sites, self.shared).between(self.sites)
        return np.where(np.isnan(matrix), guess, matrix)

    def _seen(self, values: Array) -> Array:
        return np.where(self.unknown, np.nan, pairwise_correlation(values, self.weights))

    def _distances_suffice(self, sites: Sites, wet: Array) -> bool:
        distances, known = sites.distances(), np.triu(~np.isnan(wet), 1)
        if np.count_nonzero(known) < _FEWEST_PAIRS:
            return False
        # Gauges that are much closer than any known pair need that pair to go well together.
        shown = distances[self.unknown].min() * _MOST_RATIO >= distances[known].min()
        return bool(shown or wet[known].max() > 0.3)


def _through_third(matrix: Array) -> tuple[Array, Array]:
    """Return the middle and the width of the range that the best link leaves to each pair.

    What the third gauge does not explain at the two may correlate by anything from 0 to 1.
    """
    middle, width = np.full((2, *matrix.shape), np.nan)
    for link in matrix:
        left = np.sqrt(np.maximum(1 - link**2, 0))
        room = np.outer(left, left)
        better = room < np.nan_to_num(width, nan=np.inf)
        middle[better], width[better] = (np.outer(link, link) + room / 2)[better], room[better]
    return middle, width
