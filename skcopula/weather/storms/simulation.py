"""The storms over some points, carried from one stretch of time to the next."""

from typing import NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula._record.daily import step_seconds
from skcopula._record.years import DAY, Years
from skcopula.weather.storms.moments import StormProcess

# How long before a simulation its first storms, and its first cells, may have begun.
_STORMS_LEAD, _CELLS_LEAD = 365 * DAY, 30 * DAY


class UnderWay(NamedTuple):
    """What has begun and not ended. Times are in hours from now."""

    storms: Array  # start, end, η, intensity, month, centre (2), radius², least share of a point
    pulses: Array  # of a cell at a point: start, end, intensity, the point's column


CLEAR = UnderWay(np.empty((0, 9)), np.empty((0, 4)))


class Stretch(NamedTuple):
    """The storms of a simulated time, and the pulses that outlast each of its equal parts."""

    storms: Array
    pulses: Array  # with the number of the part, from 1, in a last column
    part_hours: float

    def after(self, part: int) -> UnderWay:
        """Return what is under way at the end of a part."""
        now = part * self.part_hours
        storms = self.storms[(self.storms[:, 0] < now) & (self.storms[:, 1] > now)]
        storms[:, :2] -= now
        return UnderWay(storms, self.pulses[self.pulses[:, 4] == part, :4].copy())


class Sky(NamedTuple):
    """The parameters and the points, in tables with an entry for each month.

    A row of `places` is a point: its km along and across the storms' path, its share of the
    storms, the hours that they take to reach it, a factor on its rain, and its column. The rows
    are sorted across the path.
    """

    coef: Array  # (12, 9): a StormProcess
    space: Array  # (12, 3): the storms' radius, the cells' radius, the cells' elongation
    places: Array  # (12, points, 6)

    @classmethod
    def at_a_point(cls, coef: Array) -> "Sky":
        """Return the process at a single point, where sizes and motion make no difference."""
        places = np.tile([0.0, 0.0, 1.0, 0.0, 1.0, 0.0], (len(coef), 1, 1))
        return cls(np.ascontiguousarray(coef), np.ones((len(coef), 3)), places)

    def rain(
        self,
        state: UnderWay,
        n_steps: int,
        hours: float,
        months: Array,
        edges: Array,
        rng: np.random.Generator,
        storms_rng: np.random.Generator | None = None,
        n_parts: int = 1,
    ) -> tuple[Array, Stretch]:
        """Return the depths (step, point), with new storms of the months between the edges."""
        from skcopula.weather.storms.kernels import add_rain, draw_storms

        new = draw_storms(*self, months, edges, storms_rng or rng)
        storms = np.concatenate([state.storms, new])
        rain = np.zeros((n_steps, self.places.shape[1]))
        pulses = add_rain(rain, hours, n_parts, *self, storms, state.pulses, rng)
        return rain, Stretch(storms, pulses, n_steps * hours / n_parts)

    def steady_rain(
        self,
        month: int,
        state: UnderWay | None,
        n_steps: int,
        hours: float,
        rng: np.random.Generator,
        n_parts: int = 1,
    ) -> tuple[Array, Stretch]:
        """Return the depths in a month that never ends."""
        months = np.array([month])
        if state is None:
            edges = np.array([-_STORMS_LEAD, _CELLS_LEAD]) / 3600
            state = self.rain(CLEAR, 1, edges[1], months, edges, rng)[1].after(1)
        edges = np.array([0.0, n_steps * hours])
        return self.rain(state, n_steps, hours, months, edges, rng, n_parts=n_parts)

    def dated_rain(
        self, times: Times, state: UnderWay | None, rng: np.random.Generator
    ) -> tuple[Array, UnderWay]:
        """Return the depths in consecutive steps. A storm follows the month in which it begins."""
        years, size, now = times.calendar.years, step_seconds(times.calendar), int(times.seconds[0])
        if size % DAY == 0:  # a day belongs to its date, at whatever time it is read
            now -= now % DAY
        if state is None:
            months, edges = _months(years, now - _CELLS_LEAD, -_STORMS_LEAD, _CELLS_LEAD)
            state = self.rain(CLEAR, 1, _CELLS_LEAD / 3600, months, edges, rng)[1].after(1)
        hours, (months, edges) = size / 3600, _months(years, now, 0, size * len(times))
        # With a stream for the storms, a seed starts with the same rain at any step and length.
        storms_rng = np.random.default_rng(rng.integers(2**63))
        rain, stretch = self.rain(state, len(times), hours, months, edges, rng, storms_rng)
        for i in np.flatnonzero(self.coef[months, 0] == 0):  # no storm enters a rainless month
            rain[int(np.ceil(edges[i] / hours - 1e-6)) : int(edges[i + 1] / hours + 1e-6)] = 0
        return rain, stretch.after(1)


def with_crossings(coef: Array) -> Array:
    """Return a year's parameters, with rates that allow for the storms that cross a month's end.

    Each month then has the mean of its own process, whatever it lends and borrows.
    """
    process, length = StormProcess(*coef.T[..., None]), 24 * 365.25 / 12
    delayed = process.rain_delayed(length * np.arange(13)) / length
    shares = -np.diff(np.diff(delayed), prepend=1.0)  # of a month's rain, 0, 1, ... months later
    shares /= shares.sum(axis=1, keepdims=True)
    lent = np.column_stack([np.roll(row, month) for month, row in enumerate(shares)])
    means = process.mean(np.ones(()))[:, 0]
    wet, coef = means > 0, coef.copy()
    own = np.linalg.solve(lent[np.ix_(wet, wet)], means[wet])
    coef[wet, 0] *= np.maximum(own / means[wet], 0.05)
    return coef


def _months(years: Years, now: int, first: int, end: int) -> tuple[Array, Array]:
    """Return the months between two times in seconds from now, and their edges in hours."""
    opening, closing = years.month_of((now + np.array([first, end - 1])) // DAY)
    months = np.arange(opening, closing + 2)
    return months[:-1] % 12, (DAY * years.month_start(months) - now).clip(first, end) / 3600


def through_gauges(rain: Array, resolution: float, buckets: Array) -> tuple[Array, Array]:
    """Turn rain (step, point) into whole tips, in place; return it, and what the buckets hold."""
    from skcopula.weather.storms.kernels import tip

    if resolution:
        tip(rain, resolution, buckets := buckets.copy())
    return rain, buckets
