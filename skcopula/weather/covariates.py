"""Outside covariates: reading them, and supplying them for the days of a simulation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._record.calendar import Calendar, Times
from skcopula._record.reading import read_calendar
from skcopula._record.table import Table, as_frame, read_table
from skcopula._record.timeline import timeline
from skcopula._record.years import DAY, Years
from skcopula.weather.schedule import Schedule
from skcopula.weather.seasons import same_dates, split_years

# Gives a row of covariates for each of some consecutive times.
Source: TypeAlias = Callable[[Times], Array]

_LEAST_KNOWN = 0.7  # of a year that is resampled; the rest is interpolated
_FARTHEST = 10  # recorded ranges by which a covariate may be extrapolated


@dataclass(frozen=True, eq=False)
class DatedCovariates:
    """A table with steps of a day or longer, in which each value holds for its whole step."""

    calendar: Calendar
    first: int  # the number of the first row's step
    values: Array
    names: list[str]

    def on(self, times: Times) -> Array:
        """Return the values at some times, of any kind of year, with NaN where there are none."""
        days = same_dates(times.days, times.calendar.years, self.calendar.years)
        rows = self.calendar.step_of(DAY * days) - self.first
        inside = (rows >= 0) & (rows < len(self.values))
        return np.where(inside[:, None], self.values.take(rows, axis=0, mode="clip"), np.nan)

    def days(self, years: Years) -> list[int]:
        """Return its first day and the one after its last, in some kind of year."""
        ends = self.calendar.start_of(self.first + np.array([0, len(self.values)])) // DAY
        return same_dates(ends, self.calendar.years, years).tolist()

    def over(self, other: "DatedCovariates") -> "DatedCovariates":
        """Return daily values, which are those of another table where this one has none."""
        calendar = Calendar(system=self.calendar.system)
        ends = self.days(calendar.years) + other.days(calendar.years)
        days = calendar.at(np.arange(min(ends), max(ends)))
        own = self.on(days)
        values = np.where(np.isnan(own), other.on(days), own)
        return DatedCovariates(calendar, min(ends), values, self.names)

    def source(self, schedule: Schedule, recorded: Array) -> Source:
        """Supply a period, which must be covered; days of warming up take its first values."""
        size, date = schedule.size(schedule.n_years), schedule.calendar.text
        # A year beyond the table is enough to find a day that it lacks.
        reach = max(self.days(schedule.calendar.years)[1] - schedule.first, 0) + 366
        times = schedule.times(0, min(size, reach))
        values = self.on(times)
        reject_far_values(values, self.names, recorded)
        missing = np.isnan(values) & times.covered[:, None]
        if missing.any():
            row, column = np.argwhere(missing)[0]
            raise ValueError(
                f"Covariate {self.names[column]!r} has no value for {date(times.seconds[row])}, "
                f"but the simulation runs from {date(times.seconds[0])} to "
                f"{date(schedule.times(size - 1, size).seconds[0])}. Cover that period, change "
                "start or n_years, or pass covariates=None to resample the recorded years."
            )
        values = np.where(np.isnan(values), np.nanmean(recorded, axis=0), values)  # the off-season
        return lambda times: values.take(times.steps - schedule.first, axis=0, mode="clip")


def read_covariates(covariates: Data, names: list[str] | None = None) -> DatedCovariates:
    """Return the named columns of a dated table, or all of them."""
    if isinstance(covariates, DatedCovariates):
        names = names or covariates.names
        require_names(names, covariates.names)
        columns = [covariates.names.index(name) for name in names]
        return replace(covariates, values=covariates.values[:, columns], names=names)
    frame = as_frame(covariates)
    labels = Table(np.empty((0, frame.shape[1])), frame.columns).names
    if names is not None and len(names) == 1 and labels == ["x0"]:
        labels = names  # a Series without a name
    names = names or labels
    require_names(names, labels)
    table = read_table(frame.iloc[:, [labels.index(name) for name in names]])
    table.require_dates("A table of covariates")
    # A value holds for its whole step, so an empty row must not lengthen the steps around it.
    calendar = read_calendar(table.dates)
    if calendar.kind != "steps" or calendar.unit == "s":
        raise ValueError(
            f"Covariates must be daily or coarser, but these have {calendar.spacing}. "
            "Resample them first."
        )
    if calendar.unit == "M" and calendar.count > 12:  # years, of which some are absent
        calendar = replace(calendar, count=12, origin=calendar.origin % 12)
    line = timeline(table, calendar)
    return DatedCovariates(calendar, line.first, line.spread(table.values), names)


def require_names(needed: list[str], given: list[str]) -> None:
    """Raise an error that names a covariate of the fit that is now absent."""
    for name in needed:
        if name not in given:
            raise ValueError(
                f"The model was fitted with the covariate {name!r}, which is absent from the "
                f"covariates given ({given}). Pass it in covariates=."
            )


def are_names(covariates: Data) -> bool:
    """Tell whether covariates are given as names of the record's own columns."""
    return isinstance(covariates, str | list | tuple) and all(
        isinstance(c, str) for c in covariates
    )


def split_columns(record: Data, names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a record without the named columns, and those columns."""
    frame = as_frame(record)
    require_names(names, list(frame.columns))
    return frame.drop(columns=names), frame[names]


def held_values(covariates: Mapping[str, float], names: list[str], recorded: Array) -> Array:
    """Return the value at which each covariate is held, NaN for those left to be resampled."""
    for name, value in covariates.items():
        if name not in names:
            raise ValueError(f"{name!r} is not among the model's covariates, {names}.")
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise ValueError(
                f"Covariate {name!r} can only be held at a finite number. Pass changing values "
                "as a dated DataFrame."
            )
    held = np.array([covariates.get(name, np.nan) for name in names], dtype=float)
    reject_far_values(held[None], names, recorded)
    return held


def whole_years(times: Times, year_start: int, recorded: Array) -> Array:
    """Return the first row and the length of each whole year with most of every covariate."""
    _, first_days, counts = split_years(times, year_start)
    first_rows = np.cumsum(counts) - counts
    known = np.add.reduceat(~np.isnan(recorded), first_rows, dtype=int).min(axis=1)
    in_season = np.add.reduceat(times.covered, first_rows, dtype=int)
    whole = (counts == np.diff(first_days)) & (known >= _LEAST_KNOWN * in_season)
    return np.column_stack([first_rows, counts])[whole]


def resampled_source(
    recorded: Array,
    held: Array,
    candidates: Array,
    weights: Array,
    year_start: int,
    covered: range,
    rng: np.random.Generator,
) -> Source:
    """Supply the `held` values, and for the others one of the `whole_years` in each year."""
    if not np.isnan(held).any():
        return lambda times: np.tile(held, (len(times), 1))
    if not weights.any():
        raise ValueError("The record has no whole year of covariates to resample. Pass some.")
    picks = rng.choice(candidates, len(covered), p=weights / weights.sum())
    bridged = pd.DataFrame(recorded).interpolate(limit_direction="both")
    values = np.where(np.isnan(held), bridged, held)

    def source(times: Times) -> Array:
        years, first_days, counts = split_years(times, year_start)
        first_rows, lengths = np.repeat(picks[years - covered.start], counts, axis=0).T
        elapsed = times.days - np.repeat(first_days[:-1], counts)
        return values[first_rows + np.minimum(elapsed, lengths - 1)]

    return source


def reject_far_values(values: Array, names: list[str], recorded: Array) -> None:
    """Raise an error that names a covariate which lies far beyond its recorded range."""
    low, high = np.nanmin(recorded, axis=0), np.nanmax(recorded, axis=0)
    far = np.maximum(low - values, values - high) > _FARTHEST * (high - low)
    if far.any():
        row, j = np.argwhere(far)[0]
        raise ValueError(
            f"Covariate {names[j]!r} is {values[row, j]:g}, but ran only from {low[j]:g} to "
            f"{high[j]:g} in the record; its effect is unknown so far out. Check its units, or "
            "hold it at a nearer value."
        )
