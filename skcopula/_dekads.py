"""Dekads: days 1–10, 11–20 and 21 to the end of each month, numbered 0–35 through the year."""

import numpy as np

from skcopula._calendar import later
from skcopula._typing import Array

PER_YEAR = 36
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
NAMES = tuple(f"{month} {days}" for month in MONTHS for days in ("1-10", "11-20", "21-end"))


def dekad_start(year: Array | int, dekad: Array | int) -> Array:
    """Return the first day of a dekad; numbers from 36 on run into the following years."""
    months = np.asarray((year - 1970) * 12 + dekad // 3)
    return later(months.astype("M8[M]").astype("M8[D]"), dekad % 3 * 10)


def year_of(day: np.datetime64) -> int:
    """Return the calendar year of a date, however far in the future."""
    return int(day.astype("M8[Y]").astype(np.int64)) + 1970


def dekad_sums(rain: Array, first_day: np.datetime64) -> Array:
    """Sum consecutive days, along the last axis, over each dekad of the years that they touch.

    The result starts with 1–10 January. A dekad with a day missing or outside the record is NaN.
    """
    first_day, n_days = first_day.astype("M8[D]"), rain.shape[-1]
    first_year = year_of(first_day)
    n_dekads = (year_of(later(first_day, n_days - 1)) - first_year + 1) * PER_YEAR
    edges = (dekad_start(first_year, np.arange(n_dekads + 1)) - first_day).astype(np.int64)
    first, last = np.searchsorted(edges, 0), np.searchsorted(edges, n_days, side="right") - 1
    sums = np.full((*rain.shape[:-1], n_dekads), np.nan)
    if first < last:
        sums[..., first:last] = np.add.reduceat(rain[..., : edges[last]], edges[first:last], -1)
    return sums
