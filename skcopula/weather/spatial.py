"""From gauges to other points: fitted parameters, and correlations that fall with distance."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, special

from skcopula._interface.types import Array
from skcopula.weather.sites import EARTH_RADIUS, Sites

_LOCAL_KM = 1.0  # the reach of what is peculiar to a site, such as its exposure

# The models that `carry` averages. Variances are relative to that of the residuals.
_RANGES = (0.15, 0.5, 1.5)  # as shares of the network's width
_LOCAL_SHARES = (0.05, 0.4, 0.9)
_HEIGHT_VARIANCES = (0.0, 1.0, 10.0, 100.0, 1000.0)  # of the effect of 1 km of height
_POSITION_VARIANCES = (0.0, 3.0)  # of the effect of the network's width


def carry(values: Array, gauges: Sites, points: Sites, together: bool = False) -> Array:
    """Return at some points the parameters that were fitted at gauges.

    `values` has a row for each gauge and any further axes, with NaN where a gauge lacks a value.
    Each parameter is a regression on height and position plus kriged residuals, so a gauge's own
    place gets its own value. Models with stronger and weaker slopes are averaged by their
    likelihood, which shrinks the slopes when the gauges are few or show none. With `together` all
    parameters get the same weights on the gauges, which keeps linear relations among them.

    A result may lie beyond the gauges' values: carry logs of what must stay positive.
    """
    values = np.asarray(values, dtype=float)
    flat = values.reshape(len(gauges), -1)
    result = np.full((len(points), flat.shape[1]), np.nan)
    patterns, which = np.unique(~np.isnan(flat), axis=1, return_inverse=True)
    for number, known in enumerate(patterns.T):
        columns = which.ravel() == number
        if known.any():
            result[:, columns] = _krige(flat[known][:, columns], gauges[known], points, together)
    return result.reshape(len(points), *values.shape[1:])


def _krige(values: Array, gauges: Sites, points: Sites, together: bool) -> Array:
    centre, n = values.mean(axis=0), len(gauges)
    if n == 1:
        return np.tile(centre, (len(points), 1))
    values, among = values - centre, _kernels(gauges, gauges)
    models = np.array(
        [
            [height, position, local, *((1 - local) * (np.arange(len(_RANGES)) == k))]
            for height, position, local, k in product(
                _HEIGHT_VARIANCES, _POSITION_VARIANCES, _LOCAL_SHARES, range(len(_RANGES))
            )
        ]
    )
    means, loads, logliks = [], [], []
    for model in models:
        factor = linalg.cho_factor(np.tensordot(model, among, 1) + 1e-10 * np.eye(n))
        of_ones = linalg.cho_solve(factor, np.ones(n))
        means.append(of_ones @ values / of_ones.sum())
        loads.append(linalg.cho_solve(factor, values - means[-1]))
        squares = np.maximum(((values - means[-1]) * loads[-1]).sum(axis=0), 1e-300)
        # The likelihood with the mean and the scale integrated out.
        log_size = np.log(factor[0].diagonal()).sum() + np.log(of_ones.sum()) / 2
        logliks.append(-log_size - (n - 1) / 2 * np.log(squares))
    evidence = np.array(logliks)
    if together and (varies := np.ptp(values, axis=0) > 0).any():
        # Related parameters repeat one another's evidence, so it is averaged and not summed.
        evidence[:] = evidence[:, varies].mean(axis=1, keepdims=True)
    weights = special.softmax(evidence, axis=0)
    by_kernel = np.tensordot(models.T, weights[:, None] * np.array(loads), 1)
    mean = centre + (weights * means).sum(axis=0)
    return mean + sum(map(np.matmul, _kernels(points, gauges), by_kernel))


def _kernels(points: Sites, gauges: Sites) -> Array:
    """Return the covariances with the gauges that are due to each part of the model."""
    distances, width = points.distances(gauges), max(gauges.distances().max(), _LOCAL_KM)
    here, there = (
        (sites._directions() - gauges._directions().mean(axis=0)) * EARTH_RADIUS / width
        for sites in (points, gauges)
    )
    height = np.zeros_like(distances)
    if points.elevation is not None and gauges.elevation is not None:
        middle = gauges.elevation.mean()
        height = np.outer(points.elevation - middle, gauges.elevation - middle) / 1e6
    apart = np.hypot(distances, _rises(points, gauges))
    reaches = (_LOCAL_KM, *(share * width for share in _RANGES))
    return np.array([height, here @ there.T, *(np.exp(-apart / reach) for reach in reaches)])


def _rises(first: Sites, second: Sites) -> Array:
    """Return the differences in height, in km."""
    if first.elevation is None or second.elevation is None:
        return np.zeros((len(first), len(second)))
    return np.abs(first.elevation[:, None] - second.elevation) / 1000


class DistanceCorrelation(NamedTuple):
    """A correlation of ``exp(-(d / reach) ** power)`` at a distance d, less a local share.

    It is 1 at no distance, and loses the local share within a few km. A km of height counts as
    `height_factor` km of distance. Save it as a plain tuple.
    """

    reach: float
    power: float
    local_share: float
    height_factor: float

    @classmethod
    def fit(
        cls, correlations: Array, sites: Sites, counts: Array | None = None
    ) -> "DistanceCorrelation":
        """Fit to a matrix with NaN for unknown pairs; `counts` are the days that pairs share."""
        counts = np.ones_like(correlations) if counts is None else counts
        pairs = np.triu(~np.isnan(correlations) & (counts > 0), 1)
        if not pairs.any():
            raise ValueError(
                "No two sites have values on the same days, so nothing shows how their "
                "correlation falls with distance. Add a site that overlaps another."
            )
        distances, rises = sites.distances()[pairs], _rises(sites, sites)[pairs]
        found = correlations[pairs].clip(-0.999, 0.999)
        weights = np.sqrt(counts[pairs] / counts[pairs].max())
        typical = max(np.median(distances), _LOCAL_KM) / -np.log(max(np.median(found), 0.01))
        # A weak pull to these values decides what a few pairs leave open.
        usual, pull = np.array([np.log(typical), 0.8, 0.0, 0.0]), [0.001, 0.05, 0.1, 0.0005]

        def misses(x: Array) -> Array:
            fitted = cls(np.exp(x[0]), *x[1:])._of(distances, rises)
            return np.append(weights * (np.arctanh(0.99 * fitted) - target), pull * (x - usual))

        target, start = np.arctanh(0.99 * found), usual + np.array([0, 0, 0.01, 10])
        bounds = [usual[0] - 10, 0.2, 0, 0], [usual[0] + 15, 1.6, 0.9, 500]
        x = optimize.least_squares(misses, start, bounds=bounds, x_scale=[1, 0.3, 0.1, 30]).x
        return cls(float(np.exp(x[0])), *x[1:].tolist())

    def between(self, first: Sites, second: Sites | None = None) -> Array:
        """Return the correlation of each of some points with each of others, or with each other."""
        second = first if second is None else second
        return self._of(first.distances(second), _rises(first, second))

    def _of(self, distances: Array, rises: Array) -> Array:
        apart = np.hypot(distances, self.height_factor * rises)
        kept = 1 + self.local_share * np.expm1(-np.hypot(distances, rises) / _LOCAL_KM)
        return kept * np.exp(-((apart / self.reach) ** self.power))
