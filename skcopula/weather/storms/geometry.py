"""The sizes and the motion of storms: what they make of pairs of sites, and their fit.

A storm covers a disc, and a cell an ellipse that is drawn out along the storm's path. Both are
crossed at the storm's velocity, so that two points see the same storm with a delay.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, least_squares
from scipy.special import erfc

from skcopula._interface.types import Array
from skcopula._numerics.differences import jacobian
from skcopula._record.daily import step_seconds
from skcopula._record.years import harmonic_basis
from skcopula.indices.sequences import moving_totals
from skcopula.weather.sites import EARTH_RADIUS, Sites
from skcopula.weather.span import Record
from skcopula.weather.storms.moments import StormProcess

MOST_GAUGES = 100  # a larger network is taken for a grid, such as radar's

_MOST_PAIRS = 200
_SLOW_STORM = 20.0  # km an hour
_BASIS = harmonic_basis((np.arange(12) + 0.5) / 12, 1)
# The search is over the logs of the first four parameters, and the direction in radians.
_USUAL = np.append(np.log([150.0, 10.0, 1.5, 40.0]), np.pi / 2)
_LOWER = np.append(np.log([1.0, 0.05, 0.5, 3.0]), -np.inf)
_UPPER = np.append(np.log([1e4, 2e3, 20.0, 300.0]), np.inf)
# The misfit is a root mean square, so these are the changes of correlation that a step is worth.
_PULL = np.array([0.0005, 0.0005, 0.002, 0.001, 0.0001])
_SEASONAL_PULL = np.array([0.003, 0.003, 0.01, 0.005, 0.005])
_CLOCK_PULL = 0.01


class Geometry(NamedTuple):
    """The parameters in space. They broadcast against each other and against pairs of sites."""

    storm_radius: Array  # km, the root mean square
    cell_radius: Array  # km, across the path
    elongation: Array  # of a cell's track along the path
    speed: Array  # km an hour
    direction: Array  # degrees clockwise from north, towards which storms move

    def turned(self, east: Array, north: Array) -> tuple[Array, Array]:
        """Return distances along and across the storms' path."""
        sine, cosine = np.sin(np.radians(self.direction)), np.cos(np.radians(self.direction))
        return east * sine + north * cosine, north * sine - east * cosine

    def correlation(self, process: StormProcess, apart: Array, hours: Array, lag: Array) -> Array:
        """Return the correlation with rain `lag` hours later, `apart` (east, north) km away."""
        along, across = self.turned(*apart)
        # This is the share of discs over one point that cover another, if areas are exponential.
        storms = erfc(np.hypot(along, across) / (2 * self.storm_radius))
        cells = erfc(np.hypot(along / self.elongation, across) / (2 * self.cell_radius))
        shared = process.covariance(hours, lag - along / self.speed, cells)
        return storms * shared / process.covariance(hours, 0.0)


def on_plane(points: Sites, gauges: Sites) -> Array:
    """Return the km (east, north) of points from the middle of some gauges."""
    middle = gauges._directions().mean(axis=0)
    middle /= np.linalg.norm(middle)
    lon = np.arctan2(middle[1], middle[0])
    east = np.array([-np.sin(lon), np.cos(lon), 0.0])
    directions = points._directions().T
    # The stereographic projection keeps discs round.
    flat = np.array([east, np.cross(middle, east)]) @ directions
    return 2 * EARTH_RADIUS * flat / (1 + middle @ directions)


def shared_storms(first: Array, second: Array) -> Array:
    """Return the factor on the correlation of two sites that have some shares of the storms."""
    return np.minimum(first, second) / np.sqrt(first * second)


class Pairs(NamedTuple):
    """Recorded correlations of pairs of sites, by month and by kind: a length and a lag."""

    first: Array  # (pairs,)
    second: Array
    hours: Array  # (kinds,)
    lags: Array
    values: Array  # (12, kinds, pairs); 0 where it is unknown
    weights: Array  # the same shape; they add up to 1

    @classmethod
    def of(cls, record: Record, sites: Sites, scales: Array) -> "Pairs":
        """Measure them at each scale, and at lags of the shortest that storms may take to pass."""
        (first, second), plane = _choose_pairs(sites), on_plane(sites, sites)
        distances = np.hypot(*(plane[:, first] - plane[:, second]))
        step = step_seconds(record.times.calendar) / 3600
        longest = max(np.quantile(distances, 0.9) / _SLOW_STORM, 2 * scales[0] * (scales[0] < 24))
        steps = np.unique(np.round(np.geomspace(1, max(longest / scales[0], 1), 3)))
        lags = np.concatenate([0 * scales, scales[0] * steps, -scales[0] * steps])
        hours = np.append(scales, np.full(2 * len(steps), scales[0]))
        used, places = np.unique([first, second], return_inverse=True)
        pairs, rain = places.reshape(2, -1), np.ascontiguousarray(record.values.T[used])
        values, counts = np.zeros((2, 12, len(hours), len(first)))
        for length in scales:
            width = round(length / step)
            totals = moving_totals(rain, width)
            for kind in np.flatnonzero(hours == length):
                shift = round(lags[kind] / step)
                # Blocks that overlap by three quarters hold nearly all that there is to know.
                rows = np.arange(max(-shift, 0), len(record) - max(shift, 0), max(width // 4, 1))
                for month in range(12):
                    at = rows[record.month[rows] == month]
                    found = _correlations(totals, at, shift, pairs, record.weights[at])
                    values[month, kind], counts[month, kind] = found
        counts *= ~np.isnan(values)
        # The shortest totals at no lag count as much as the other kinds together. Within a kind,
        # a correlation counts by the wet steps behind it.
        weights = counts / np.maximum(counts.sum(axis=(0, 2), keepdims=True), 1e-300) / 2
        weights[:, 1:] /= len(hours) - 1
        return cls(first, second, hours, lags, np.nan_to_num(values), weights)

    def misfit(self, model: Array) -> Array:
        """Return weighted differences from a model's correlations."""
        misses = np.sqrt(self.weights) * (np.nan_to_num(model) - self.values)
        ahead, behind = misses[:, self.lags > 0], misses[:, self.lags < 0]
        # Only motion makes a lead differ from a lag, and most of their noise is common to both.
        # Between days, so do the gauges' clocks.
        misses[:, self.lags > 0] = (2.0 if self.hours[0] < 24 else 0.7) * (ahead - behind)
        misses[:, self.lags < 0] = (ahead + behind) / 2
        return misses


def _choose_pairs(sites: Sites) -> tuple[Array, Array]:
    """Return all pairs of a small network, and of a large one some at all distances."""
    n, rng = len(sites), np.random.default_rng(0)
    if n * (n - 1) // 2 <= _MOST_PAIRS:
        first, second = np.triu_indices(n, 1)
        return first, second
    centres = rng.choice(n, min(n, 10), replace=False)
    distances = sites[centres].distances(sites)
    # Ranks are drawn evenly in their log, because near pairs show the cells.
    ranks = (n ** rng.random((len(centres), _MOST_PAIRS // len(centres)))).astype(int)
    others = np.take_along_axis(distances.argsort(axis=1), ranks, axis=1)
    pairs = np.array([centres.repeat(ranks.shape[1]), others.ravel()])
    if n <= MOST_GAUGES:  # each is compared with its three nearest
        nearest = sites.distances().argsort(axis=1)[:, 1:4]
        pairs = np.hstack([pairs, [np.arange(n).repeat(3), nearest.ravel()]])
    first, second = np.unique(pairs, axis=1)
    return first, second


@np.errstate(all="ignore")
def _correlations(
    totals: Array, steps: Array, shift: int, pairs: Array, weights: Array
) -> tuple[Array, Array]:
    """Return each pair's correlation on the steps that both have, and its number of wet ones."""
    firsts, row = np.unique(pairs[0], return_inverse=True)
    x, y = totals[firsts[:, None], steps], totals.take(steps + shift, axis=1)
    has_x, has_y = weights * ~np.isnan(x), 1.0 * ~np.isnan(y)
    x, y = np.fmax(x, 0.0), np.fmax(y, 0.0)

    def total(a: Array, b: Array) -> Array:
        return (a @ b.T)[row, pairs[1]]

    n, sum_x, sum_y = total(has_x, has_y), total(weights * x, has_y), total(has_x, y)
    squares_x = total(weights * x**2, has_y) - sum_x**2 / n
    squares = squares_x * (total(has_x, y**2) - sum_y**2 / n)
    found = (total(weights * x, y) - sum_x * sum_y / n) / np.sqrt(squares)
    return np.where(squares > 0, found, np.nan), total(weights * (x > 0), has_y)


def _geometry(point: Array) -> Geometry:
    return Geometry._make([*np.exp(point[:4]), np.degrees(point[4]) % 360])


@dataclass(frozen=True)
class GeometrySearch:
    """Least squares on pairs' correlations, with a weak pull towards usual values.

    The unknowns are the mean and one harmonic of each free parameter, and then the hours by which
    each gauge's day ends early.
    """

    pairs: Pairs
    process: StormProcess  # of shape (12, 1, 1)
    apart: Array
    factors: Array  # on the correlations
    velocity: Array | None  # a speed and a direction to hold
    n_clocks: int  # the number of gauges, or 0 if they are read together

    def run(self) -> tuple[Array, Array, bool]:
        """Return each month's `Geometry` (12, 5), the gauges' hours, and whether it converged."""
        start = self._centre
        if self.velocity is None:  # the misfit has many hollows in the direction and the speed
            starts = np.tile(start, (16, 1))
            starts[:, :2] = self._descend(start, 4).x[:2]
            starts[:, 3] = np.log([15.0, 50.0]).repeat(8)
            starts[:, 4] += np.tile(np.arange(-4, 4) * np.pi / 4, 2)
            start = min(starts, key=lambda x: np.sum(self._residuals(x) ** 2))
        best = self._descend(start, 200)
        points, clocks = self._unpack(best.x)
        return np.column_stack(_geometry(points.T)), clocks, bool(best.success)

    @property
    def _n_free(self) -> int:
        return 5 if self.velocity is None else 3

    @property
    def _centre(self) -> Array:
        return np.append(_USUAL[: self._n_free], np.zeros(2 * self._n_free + self.n_clocks))

    def _descend(self, start: Array, most: int) -> OptimizeResult:
        n = self._n_free
        swing = np.append(np.full(2 * n, 1.5), np.full(self.n_clocks, 30.0))
        bounds = np.append(_LOWER[:n], -swing), np.append(_UPPER[:n], swing)
        options = {"x_scale": np.append(np.ones(n), swing), "gtol": 1e-10, "max_nfev": most}
        return least_squares(self._residuals, start, self._slopes, bounds, ftol=1e-4, **options)

    def _unpack(self, x: Array) -> tuple[Array, Array]:
        points, n = np.empty((12, 5)), self._n_free
        points[:, :n] = _BASIS @ x[: 3 * n].reshape(3, n)
        if self.velocity is not None:
            points[:, 3:] = np.log(self.velocity[0]), np.radians(self.velocity[1])
        return points, x[3 * n :]

    @np.errstate(all="ignore")  # months without rain have no weight
    def _misfit(self, points: Array, clocks: Array, nudge: float = 0.0) -> Array:
        pairs, geometry = self.pairs, _geometry(points.T[..., None, None])
        lags = pairs.lags[:, None] + nudge
        if self.n_clocks:
            lags = lags + clocks[pairs.first] - clocks[pairs.second]
        model = geometry.correlation(self.process, self.apart, pairs.hours[:, None], lags)
        return pairs.misfit(self.factors * model)

    def _pull(self, x: Array) -> Array:
        n, moved = self._n_free, x - self._centre
        own, clocks = np.split(moved, [3 * n], axis=-1)
        # Squared, the pull on a clock grows as its size does: most agree, and a few are far out.
        on_clocks = _CLOCK_PULL * clocks / (self.n_clocks**2 * (1 + clocks**2)) ** 0.25
        return np.concatenate(
            [np.r_[_PULL[:n], np.tile(_SEASONAL_PULL[:n], 2)] * own, on_clocks], -1
        )

    def _residuals(self, x: Array) -> Array:
        return np.append(self._misfit(*self._unpack(x)), self._pull(x))

    def _slopes(self, x: Array) -> Array:
        """Move each parameter in all months at once, and all the lags at once."""
        (points, clocks), step = self._unpack(x), 1e-5
        centre = self._misfit(points, clocks)
        moved = [self._misfit(points + step * axis, clocks) for axis in np.eye(self._n_free, 5)]
        rows = np.einsum("pmkr,mh->mkrhp", (moved - centre) / step, _BASIS).reshape(centre.size, -1)
        if self.n_clocks:
            by_lag, each = (
                (self._misfit(points, clocks, step) - centre) / step,
                np.eye(self.n_clocks),
            )
            by_clock = by_lag[..., None] * (each[self.pairs.first] - each[self.pairs.second])
            rows = np.hstack([rows, by_clock.reshape(centre.size, -1)])
        return np.vstack([rows, jacobian(self._pull, x, step)])
