"""The pairs of thresholds that share a probability, and the density along them.

Both columns are turned so that high is hazardous. An "and" line then has a fixed probability above
it in both columns, and an "or" or Kendall line a fixed probability below it in both.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special, stats

from skcopula._interface.types import Array
from skcopula._numerics.roots import find_roots
from skcopula._record.flow import Flow
from skcopula._record.support import Support
from skcopula.margins.base import EDGE
from skcopula.pipeline.kendall import beyond_layer
from skcopula.pipeline.measures import Exact
from skcopula.stats import empirical_copula

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class ExactLine:
    """The line of a model of two columns without seasons or memory.

    `low` tells, for each of the model's columns, whether it is hazardous when low.
    """

    measure: Exact
    low: Array
    kind: str
    level: float  # the probability of the corner that the line cuts off

    @classmethod
    def of(cls, measure: Exact, low: Array, kind: str, chance: float) -> "ExactLine":
        """Return the line of the events with some chance."""
        level = chance if kind == "and" else 1 - chance
        if kind == "kendall":
            level = _kendall_level(measure, low, chance)
        return cls(measure, low, kind, level)

    def at(self, places: Array) -> tuple[Array, Array]:
        """Return the points at places between 0 and 1 along the line, and their log-densities."""
        high = ~self.low if self.kind == "and" else self.low  # the ends that the corner is at
        chain, times = self.measure.chain, self.measure.times
        rays = np.log(self.level) * np.minimum(2 * np.column_stack([places, 1 - places]), 1)
        points = self._crossing(0 * rays, rays, high)
        # A whole number or a mass stands for a range of probabilities, and as a threshold for one
        # end of that range. So it is held there, and the other column is solved again.
        for j, support in enumerate(chain.form.supports):
            rows = np.flatnonzero(_is_tied(points[:, j], support))
            if len(rows):
                thresholds, sizes = self._within_reach(points[rows], j, high)
                own = np.arange(2) == j
                rays = np.where(own, 0.0, np.full((len(rows), 2), np.log(self.level)))
                points[rows] = self._crossing(np.log(sizes)[:, None] * own, rays, high)
                points[rows, j] = thresholds
        return points, chain.log_density(Flow(points[None], times.tiled(len(points))))

    def _crossing(self, starts: Array, rays: Array, high: Array) -> Array:
        """Return the points where rays cross the line.

        A ray runs through the logarithms of the corner's two sides. The logarithm of the corner's
        probability is almost straight along it.
        """

        def excess(x: Array, *ends: Array) -> tuple[Array, Array]:
            reach = (np.array([x, x - 1e-6]) + 1) / 2
            sides = np.column_stack(ends[:2]) + reach[..., None] * np.column_stack(ends[2:])
            logs = np.log(np.maximum(self.measure.corner(np.exp(sides), high), _TINY))
            return np.log(self.level) - logs[0], np.maximum((logs[1] - logs[0]) / 1e-6, 1e-9)

        reach = (find_roots(excess, np.full(len(rays), 0.5), *starts.T, *rays.T, bound=1.0) + 1) / 2
        sizes = np.exp(starts + reach[:, None] * rays)
        U = np.where(high, 1 - sizes, sizes).clip(EDGE, 1 - EDGE)
        return self.measure.chain.ascend(U[:, None], self.measure.times)[0][:, 0]

    def _within_reach(self, points: Array, j: int, high: Array) -> tuple[Array, Array]:
        """Return a tied column's thresholds, and the sides of the corner that they give.

        One that is passed too seldom to be on the line gives way to the value before it.
        """

        def sides() -> Array:
            below = self.measure.cdf(points, np.nan)[:, 0, j]
            return 1 - below if high[j] else below

        support, far = self.measure.chain.form.supports[j], sides() < self.level
        points[far, j] -= 1 if support.whole or support.levels else 1e-9 * np.ptp(support.recorded)
        return points[:, j], sides()


def _is_tied(values: Array, support: Support) -> Array:
    return np.isin(values, support.masses) | bool(support.whole or support.levels)


def _kendall_level(measure: Exact, low: Array, chance: float) -> float:
    """Return the joint distribution function on the layer that rows pass with some chance."""
    if measure.chain.copula is None:
        return float(np.exp(-special.gammaincinv(2, chance)))
    # The logarithm of the chance is nearly straight in that of 1 - level, so a few rounds do.
    logs = np.log(chance) * np.linspace(1, 0.02, 6)
    for width in (0.05, 1e-3, 0):
        found = np.log(np.maximum(beyond_layer(measure, -np.expm1(logs), low), _TINY))
        best = np.interp(np.log(chance), found, logs)
        logs = best * (1 + width * np.array([1, 0, -1]))
    return float(-np.expm1(best))


class SimulatedLine:
    """The line among simulated rows of two columns, which needs some hundred beyond it."""

    def __init__(self, rows: Array, low: Array, kind: str, chance: float) -> None:
        # In these signs, the corner that the line cuts off is always above it.
        self.signs = np.where(low if kind == "and" else ~low, -1.0, 1.0)
        self.rows, level = rows * self.signs, chance if kind == "and" else 1 - chance
        if kind == "kendall":
            ranks = stats.rankdata(-self.rows, axis=0, method="ordinal") / len(rows)
            level = np.quantile(empirical_copula(ranks, ranks), 1 - chance)
        self.level, self.count = level, max(round(level * len(rows)), 1)
        self.sorted = np.sort(self.rows, axis=0)

    def at(self, places: Array) -> tuple[Array, Array]:
        """Return the points at places between 0 and 1 along the line, and their log-densities."""
        points, n = np.empty((len(places), 2)), len(self.rows)
        for point, place in zip(points, places, strict=True):
            # Hold the column that is less extreme here, and count along the other.
            held, share = (
                int(place > 0.5),
                self.level ** (self._meeting * 2 * min(place, 1 - place)),
            )
            point[held] = self.sorted[min(round((1 - share) * n), n - self.count), held]
            self._solve(point, held)
            other, value = self.sorted[:, 1 - held], point[1 - held]
            if other.searchsorted(value, "right") - other.searchsorted(value) > 1:
                self._solve(point, 1 - held)  # a count along tied values is too coarse
        return points * self.signs, self._log_density(points)

    def _solve(self, point: Array, held: int) -> None:
        """Move a point's other column to where the corner has the right number of rows."""
        column, ordered = self.rows[:, held], self.sorted[:, held]
        if self.signs[held] < 0:
            inside = column >= point[held]
        else:  # "above" leaves out the threshold itself, which must leave enough rows
            before = ordered.searchsorted(ordered[-self.count]) - 1
            last = ordered[before] if before >= 0 else np.nextafter(ordered[0], -np.inf)
            point[held] = min(point[held], last)
            inside = column > point[held]
        point[1 - held] = np.partition(self.rows[inside, 1 - held], -self.count)[-self.count]

    @cached_property
    def _meeting(self) -> float:
        """The power of the level that each column alone has, where they are equally extreme."""
        ranks = stats.rankdata(-self.rows, axis=0, method="ordinal").max(axis=1)
        share = np.partition(ranks, self.count - 1)[self.count - 1] / len(ranks)
        return float(np.log(share) / np.log(self.level))

    def _log_density(self, points: Array) -> Array:
        """Return a kernel density, with kernels as wide as the spread of rows near the line."""
        widths = np.ptp(points, axis=0) / 12 + 1e-9 * self.rows.std(axis=0)
        lower, upper = points.min(axis=0) - 4 * widths, points.max(axis=0) + 4 * widths
        edges = [np.linspace(*ends, 101) for ends in zip(lower, upper, strict=True)]
        counts = np.histogramdd(self.rows, edges)[0]
        kernels = [
            stats.norm.pdf(points[:, [j]], (edges[j][1:] + edges[j][:-1]) / 2, widths[j])
            for j in (0, 1)
        ]
        return np.log(
            np.maximum(
                np.einsum("pi,ij,pj->p", kernels[0], counts, kernels[1]) / len(self.rows), _TINY
            )
        )


def likeliest(line: Any, n_places: int = 33, refine: bool = True) -> Array:
    """Return the point of a line with the highest density."""
    places = (np.arange(n_places) + 0.5) / n_places
    points, log_density = line.at(places)
    for _ in range(3 * (refine and isinstance(line, ExactLine))):
        best, step = places[np.argmax(log_density)], places[1] - places[0]
        places = np.linspace(max(best - step, 1e-6), min(best + step, 1 - 1e-6), 13)
        points, log_density = line.at(places)
    k = int(np.argmax(log_density))
    if refine or not 0 < k < len(places) - 1:
        return points[k]
    # The top of a parabola through three neighbours spares a second search.
    before, at, after = log_density[k - 1 : k + 2]
    shift = np.nan_to_num((after - before) / (2 * (2 * at - before - after) + _TINY))
    return points[k] + abs(shift) * (points[k + (1 if shift > 0 else -1)] - points[k])
