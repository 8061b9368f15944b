"""Runs of consecutive time steps: what a generator is fitted to, and what it is asked to fill."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import ndimage

from skcopula._calendar import Step, later, year_fraction
from skcopula._typing import Array

# The time of year of the 365 days of a common year and then the 366 of a leap year. A seasonal
# curve is evaluated here once, and looked up with `Span.day`.
DAY_FRACTIONS = year_fraction(np.arange("2003", "2005", dtype="M8[D]"))


@dataclass(frozen=True, eq=False)
class Span:
    """Consecutive steps to simulate."""

    dates: Array  # datetime64, in the step's unit
    step: Step
    year_start: int  # days from New Year to the driest time of year
    covariates: Array  # a standardised column for each, without gaps

    def __len__(self) -> int:
        return len(self.dates)

    @cached_property
    def day(self) -> Array:
        """The position of each step's day in `DAY_FRACTIONS`."""
        _, first_days, counts = split_years(self.dates, 0)
        origins = first_days[:-1] - 365 * (np.diff(first_days).astype(int) == 366)
        return (self.dates.astype("M8[D]", copy=False) - np.repeat(origins, counts)).view(np.int64)

    @cached_property
    def years(self) -> tuple[Array, Array]:
        """The years that it touches, which begin at the driest time, and their numbers of steps."""
        years, _, counts = split_years(self.dates, self.year_start)
        return years, counts

    @cached_property
    def year(self) -> Array:
        """The one of `years` that each step is in."""
        return np.repeat(*self.years)

    @cached_property
    def month(self) -> Array:
        """The month of each step, January being 0."""
        return DAY_MONTHS[self.day]

    def repeated(self, times: int) -> "Span":
        """Return the same days several times over, for a simulation that needs only their `day`."""
        covariates = np.tile(self.covariates, (times, 1))
        span = Span(np.tile(self.dates, times), self.step, self.year_start, covariates)
        vars(span)["day"] = np.tile(self.day, times)
        return span


@dataclass(frozen=True, eq=False)
class Record(Span):
    """Observations on a full calendar."""

    values: Array  # a column for each site or variable; NaN is a gap
    weights: Array  # of each step
    names: list[str]

    def columns(self, mask: Array) -> "Record":
        """Return the record of some of the columns."""
        return replace(self, values=self.values[:, mask], names=list(compress(self.names, mask)))


DAY_MONTHS = np.arange("2003", "2005", dtype="M8[D]").astype("M8[M]").astype(int) % 12


def split_years(dates: Array, year_start: int) -> tuple[Array, Array, Array]:
    """Return the years that sorted dates touch, the days that bound them, and their row counts."""
    first, last = later(dates[[0, -1]].astype("M8[D]"), -year_start).astype("M8[Y]")
    years = np.arange(first, later(last, 2))
    first_days = later(years.astype("M8[D]"), year_start)
    counts = np.diff(np.searchsorted(dates, first_days.astype(dates.dtype)))
    return years[:-1].astype(int) + 1970, first_days, counts


def add_years(date: np.datetime64, n_years: int | Array) -> Array:
    """Return the same date and time some years later; 29 February may become 1 March."""
    month = date.astype("M8[M]")
    return later(month, 12 * np.asarray(n_years)).astype(date.dtype) + (
        date - month.astype(date.dtype)
    )


def driest_day(dates: Array, rain: Array) -> int:
    """Return the days from New Year to the middle of the driest season; 0 without any rain."""
    day = (year_fraction(dates) * 365).astype(int)
    totals = np.bincount(day, np.nansum(rain, axis=1), 365)
    counts = np.bincount(day, (~np.isnan(rain)).sum(axis=1), 365)
    return int(ndimage.gaussian_filter1d(totals / np.maximum(counts, 1), 30, mode="wrap").argmin())
