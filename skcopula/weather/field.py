"""Gaussian fields on many points, in time and memory that grow only as the number of points.

Each point is drawn given its nearest among the points before it in a fixed random order, which is
Vecchia's approximation. Arrays have a row for each point and a column for each independent draw.
"""

import numpy as np
from scipy import linalg, spatial

from skcopula._interface.types import Array
from skcopula.weather.sites import EARTH_RADIUS, Sites
from skcopula.weather.spatial import DistanceCorrelation

_NEIGHBOURS = 20
_JITTER = 1e-10  # keeps points at one place from making a matrix singular
_POINTS_AT_ONCE = 2048


class DistanceField:
    """Standard normal scores whose correlation falls with distance.

    The first `n_first` sites keep their place in the order, and the others follow.
    """

    def __init__(self, decay: DistanceCorrelation, sites: Sites, n_first: int = 0) -> None:
        n = len(sites)
        shuffled = n_first + np.random.default_rng(0).permutation(n - n_first)
        self.order = np.append(np.arange(n_first), shuffled)
        heights = np.zeros(n) if sites.elevation is None else sites.elevation / 1000
        places = np.column_stack([EARTH_RADIUS * sites._directions(), heights])[self.order]
        earlier = _nearest_earlier(places * [1, 1, 1, decay.height_factor])
        self.neighbours = self.order[earlier]
        self.weights, self.spread = np.empty(earlier.shape, np.float32), np.empty(n, np.float32)
        for first in range(0, n, _POINTS_AT_ONCE):
            rows = np.arange(first, min(first + _POINTS_AT_ONCE, n))
            self.weights[rows], self.spread[rows] = _regress(decay, places, rows, earlier[rows])

    def draw(self, n_draws: int, rng: np.random.Generator) -> Array:
        """Return scores of shape (points, draws)."""
        from skcopula.weather.kernels import add_neighbours

        scores = rng.standard_normal((len(self.order), n_draws), np.float32)
        add_neighbours(scores, self.order, self.neighbours, self.weights, self.spread)
        return scores


class UngaugedField:
    """The scores at some points, given the scores at gauges.

    They are the gauges' scores, kriged, plus the part of a field that the gauges cannot show. The
    gauges may have a `correlation` of their own, rather than that of their distances; each point
    has a variance of 1 all the same.
    """

    def __init__(
        self, decay: DistanceCorrelation, gauges: Sites, points: Sites, correlation: Array
    ) -> None:
        across = decay.between(points, gauges)
        among = decay.between(gauges) + _JITTER * np.eye(len(gauges))
        weights = linalg.solve(among, across.T, assume_a="pos").T
        hidden = np.maximum(1 - (weights * across).sum(axis=1), 0)
        self._scale = ((weights @ correlation * weights).sum(axis=1) + hidden)[:, None] ** -0.5
        self.weights = (self._scale * weights).astype(np.float32)
        self.variance = self._scale**2 * hidden[:, None]  # of the residual
        self._field = DistanceField(decay, gauges._joined(points), len(gauges))

    def mean(self, gauged: Array) -> Array:
        """Return the points' mean scores, given scores of shape (gauges, draws)."""
        return self.weights @ gauged.astype(np.float32)

    def residual(self, n_draws: int, rng: np.random.Generator) -> Array:
        """Return departures from the `mean`, of shape (points, draws)."""
        at_gauges, at_points = np.split(self._field.draw(n_draws, rng), [self.weights.shape[1]])
        at_points *= self._scale.astype(np.float32)
        at_points -= self.mean(at_gauges)
        return at_points

    def draw(self, gauged: Array, rng: np.random.Generator) -> Array:
        """Return the points' scores, given scores of shape (gauges, draws)."""
        return self.mean(gauged) + self.residual(gauged.shape[1], rng)


def _nearest_earlier(places: Array) -> Array:
    """Return the nearest earlier rows of each row; where they are too few, later rows fill up."""
    found, first = np.zeros((len(places), min(_NEIGHBOURS, len(places))), np.int64), 0
    while first < len(places):
        # At least half of this tree lies before each of the rows, so a few candidates suffice.
        end = min(max(2 * first, 4 * _NEIGHBOURS), len(places))
        ranks = range(1, min(4 * _NEIGHBOURS, end) + 1)
        near = spatial.KDTree(places[:end]).query(places[first:end], list(ranks))[1]
        picks = np.argsort(near >= np.arange(first, end)[:, None], axis=1, kind="stable")
        found[first:end] = np.take_along_axis(near, picks[:, : found.shape[1]], axis=1)
        first = end
    return found


def _regress(
    decay: DistanceCorrelation, places: Array, rows: Array, neighbours: Array
) -> tuple[Array, Array]:
    """Return the weights of some rows on their earlier neighbours, and the sd that is left."""
    group = places[np.column_stack([rows, neighbours])]
    steps = group[:, :, None] - group[:, None]
    correlation = decay._of(np.linalg.norm(steps[..., :3], axis=-1), np.abs(steps[..., 3]))
    earlier = neighbours < rows[:, None]
    own = correlation[:, 0, 1:] * earlier
    among = correlation[:, 1:, 1:] * earlier[:, None] * earlier[:, :, None]
    among += np.eye(earlier.shape[1]) * (_JITTER + ~earlier[:, None])
    weights = np.linalg.solve(among, own[..., None])[..., 0]
    return weights, np.sqrt(np.maximum(1 - (weights * own).sum(axis=1), 0))
