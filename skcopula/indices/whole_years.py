"""Whole calendar years of days, and their months and dekads."""

from functools import cached_property

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import centred, count, mean, ratio
from skcopula._record.calendar import MONTHS, Calendar, Times
from skcopula._record.daily import season_share, step_seconds
from skcopula._record.grid import DEKADS, Grid
from skcopula._record.years import DAY

DEKAD_NAMES = tuple(f"{month} {days}" for month in MONTHS for days in ("1-10", "11-20", "21-end"))
DEKADS_A_YEAR = len(DEKAD_NAMES)
LEAST_SHARE_OF_DAYS = 0.8  # for a month or a year to count
SEASONS = {
    "all year": list(range(12)),
    "Dec-Feb": [11, 0, 1],
    "Mar-May": [2, 3, 4],
    "Jun-Aug": [5, 6, 7],
    "Sep-Nov": [8, 9, 10],
}


def dekad_start(system: str | None, year: Array | int, dekad: Array | int) -> Array:
    """Return the first day of a dekad; numbers from 36 on run into the following years."""
    dekads = Grid("M", cuts=DEKADS, system=system)
    return dekads.start_of(np.asarray((year - 1970) * DEKADS_A_YEAR + dekad)) // DAY


class WholeYears:
    """Groups the days of consecutive calendar years, along the last axis.

    `season` is the share of each year that the record covers.
    """

    def __init__(
        self, system: str | None, first_year: int, n_years: int, season: float = 1.0
    ) -> None:
        self.calendar, self.years = Calendar(system=system), first_year + np.arange(n_years)
        self.season, self.days_a_year = season, int(season * self.calendar.years.shortest)
        edges = dekad_start(system, first_year, np.arange(n_years * DEKADS_A_YEAR + 1))
        self.first_day, self.n_days = int(edges[0]), int(edges[-1] - edges[0])
        self.dekad_starts = edges[:-1] - edges[0]
        self.month_starts = self.dekad_starts[::3]
        self.month_lengths = np.diff(edges[::3]).reshape(-1, 12).T

    @classmethod
    def around(cls, times: Times) -> "WholeYears":
        """Return the years that sorted times touch."""
        first, last = times.calendar.years.month_of(times.days[[0, -1]]) // 12
        return cls(
            times.calendar.system, 1970 + first, last - first + 1, season_share(times.calendar)
        )

    def times(self, n_more: int = 0) -> Times:
        """Return its days, and some after them."""
        return self.calendar.at(self.first_day + np.arange(self.n_days + n_more))

    def daily_sums(self, times: Times, values: Array) -> Array:
        """Return a row of days for each column of consecutive steps; NaN unless a day is whole."""
        size = step_seconds(times.calendar)
        if DAY % size:
            raise ValueError(
                f"The record's step, {times.calendar.step_name}, neither is a day nor divides one. "
                "Resample it to days first."
            )
        full = np.full((values.shape[1], self.n_days * DAY // size), np.nan)
        offset = (times.seconds[0] - DAY * self.first_day) // size
        full[:, offset : offset + len(values)] = values.T
        return full if size == DAY else full.reshape(len(full), self.n_days, -1).sum(axis=-1)

    def dekad_sums(self, daily: Array) -> Array:
        """Return the sum of each dekad, from 1–10 January on; NaN if a day is missing."""
        return np.add.reduceat(daily, self.dekad_starts, axis=-1)

    def by_month(self, operation: np.ufunc, daily: Array) -> Array:
        """Reduce each month's days, to an array (..., month, year)."""
        reduced = operation.reduceat(daily, self.month_starts, axis=-1, dtype=float)
        return reduced.reshape(*daily.shape[:-1], -1, 12).swapaxes(-1, -2)

    def monthly_means(self, daily: Array) -> Array:
        """Return the mean of each month that has enough days."""
        known = ~np.isnan(daily)
        n_days = self.by_month(np.add, known)
        enough = n_days >= LEAST_SHARE_OF_DAYS * self.month_lengths
        return ratio(self.by_month(np.add, np.where(known, daily, 0)), n_days * enough)

    def whole_years(self, daily: Array) -> Array:
        """Return 0 for each year that has enough days and NaN for the others, to add to a value."""
        n_days = self.by_month(np.add, ~np.isnan(daily)).sum(axis=-2)
        return np.where(n_days >= LEAST_SHARE_OF_DAYS * self.days_a_year, 0, np.nan)

    def annual_anomalies(self, monthly: Array) -> Array:
        """Return each year's mean anomaly, so that a missing wet month is not taken for drought."""
        by_year = centred(monthly).swapaxes(-1, -2)
        enough = count(by_year) >= 12 * self.season * LEAST_SHARE_OF_DAYS
        return np.where(enough, mean(by_year), np.nan)

    def annual_maxima(self, daily: Array) -> Array:
        """Return each year's largest value."""
        return np.fmax.reduceat(daily, self.month_starts[::12], axis=-1)

    @cached_property
    def season_days(self) -> dict[str, Array]:
        """The positions of the days of each of `SEASONS`."""
        month = self.spread(np.arange(12))
        return {name: np.flatnonzero(np.isin(month, own)) for name, own in SEASONS.items()}

    def spread(self, by_month: Array) -> Array:
        """Give each day the value of its month of the year."""
        lengths = self.month_lengths
        return np.repeat(np.tile(by_month, lengths.shape[1]), lengths.T.ravel(), axis=-1)
