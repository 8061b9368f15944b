"""The rain in a gauge's gaps, and at points without a gauge, given what the gauges recorded."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal

from skcopula._interface.types import Array
from skcopula.weather.glm.latent import MARGIN_DAYS, LatentField, Margin
from skcopula.weather.glm.points import Points

_AVERAGED_SWEEPS = 24
_CELLS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Imputer:
    """The gauges' latent field. Rain has the shape (days, sites), for consecutive days."""

    margins: list[Margin]
    correlations: tuple[Array, Array]

    def field(self, day: Array, excess: Array) -> LatentField:
        """Return the field on some days."""
        return LatentField(self.margins, self.correlations, day, excess)

    def drawn_gaps(self, day: Array, excess: Array, rng: np.random.Generator) -> Array:
        """Return the rain above the threshold, with a draw in each gap."""
        filled, rows = excess.copy(), _near_gaps(excess)
        scores = self.field(day[rows], excess[rows]).draw(rng)
        filled[rows] = self.with_scores(day[rows], excess[rows], scores)
        return filled

    def with_scores(self, day: Array, excess: Array, scores: Array) -> Array:
        """Return the rain above the threshold, with that of these scores in its gaps."""
        filled = excess.copy()
        for margin, column, own in zip(self.margins, filled.T, scores, strict=True):
            gaps = np.isnan(column)
            column[gaps] = margin.rain(day[gaps], own[gaps])
        return filled

    def mean_gaps(
        self, day: Array, excess: Array, threshold: float, rng: np.random.Generator
    ) -> Array:
        """Return the mean of all rain in each gap, and NaN elsewhere."""
        means, rows = np.full(excess.shape, np.nan), _near_gaps(excess)
        field, gaps = self.field(day[rows], excess[rows]), np.isnan(excess[rows].T)
        draws = np.array([field.centres(z)[gaps] for z in field.sweeps(_AVERAGED_SWEEPS, rng)])
        for j, centres in enumerate(np.split(draws, gaps.sum(axis=1).cumsum()[:-1], axis=1)):
            if len(at := rows[gaps[j]]):
                means[at, j] = self.margins[j].mean_rain(
                    day[at], centres, field.spread[j], threshold
                )
        return means

    def drawn_at(
        self, points: Points, day: Array, scores: Array, rng: np.random.Generator
    ) -> Array:
        """Return a draw of the points' rain above the threshold, given the gauges' scores.

        What the gauges cannot show lasts from day to day as their own scores do.
        """
        field, rain = points.latent_field, np.empty((len(points), len(day)))
        memory = self.correlations[1].diagonal().mean()
        carried, step = memory * field.residual(1, rng), _CELLS_AT_ONCE // len(points) + 1
        for days in (slice(first, first + step) for first in range(0, len(day), step)):
            fresh = field.residual(len(day[days]), rng)
            lasting, carried = signal.lfilter(
                [np.sqrt(1 - memory**2)], [1, -memory], fresh, zi=carried
            )
            rain[:, days] = field.mean(scores[:, days]) + lasting
        for row, margin in zip(rain, points.margins(self.margins), strict=True):
            row[:] = margin.rain(day, row)
        return rain.T

    def mean_at(
        self, points: Points, day: Array, excess: Array, threshold: float, rng: np.random.Generator
    ) -> Array:
        """Return the mean of all rain at the points."""
        gauged, field = self.field(day, excess), points.latent_field
        sweeps = gauged.sweeps(_AVERAGED_SWEEPS, rng)
        draws = np.stack([z[:, gauged.inner].astype(np.float32) for z in sweeps], axis=1)
        rain, margins = np.empty((len(points), len(day))), points.margins(self.margins)
        step = _CELLS_AT_ONCE // draws[0].size + 1
        for first in range(0, len(points), step):
            centres = np.tensordot(field.weights[first : first + step], draws, 1)
            for j, own in enumerate(centres, first):
                rain[j] = next(margins).mean_rain(day, own, field.variance[j, 0] ** 0.5, threshold)
        return rain.T


def _near_gaps(excess: Array) -> Array:
    """Return the days that can tell something about a gap."""
    gappy = np.isnan(excess).any(axis=1)
    return np.flatnonzero(ndimage.binary_dilation(gappy, iterations=MARGIN_DAYS // 2))
