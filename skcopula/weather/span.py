"""Consecutive time steps: what a generator is fitted to, and what it is asked to fill."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula.weather.seasons import DAY_MONTHS, day_positions, split_years


@dataclass(frozen=True, eq=False)
class TimeSpan:
    """Consecutive steps to simulate."""

    times: Times
    year_start: int  # days from New Year to the driest time of year
    covariates: Array  # a standardised column for each, without gaps

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice) -> Self:
        return replace(self, times=self.times[rows], covariates=self.covariates[rows])

    @cached_property
    def day(self) -> Array:
        """The position of each step's day in `DAY_FRACTIONS`."""
        return day_positions(self.times)

    @cached_property
    def years(self) -> tuple[Array, Array]:
        """The years that it touches, which begin at the driest time, and their numbers of steps."""
        years, _, counts = split_years(self.times, self.year_start)
        return years, counts

    @cached_property
    def year(self) -> Array:
        """The one of `years` that each step is in."""
        return np.repeat(*self.years)

    @cached_property
    def month(self) -> Array:
        """The month of each step, January being 0."""
        return DAY_MONTHS[self.day]

    def repeated(self, n_runs: int, covariates: Array | None = None) -> "TimeSpan":
        """Return the same days several times over, for a simulation that needs only their `day`."""
        covariates = np.tile(self.covariates, (n_runs, 1)) if covariates is None else covariates
        times = Times(self.times.calendar, np.tile(self.times.seconds, n_runs))
        span = TimeSpan(times, self.year_start, covariates)
        vars(span)["day"] = np.tile(self.day, n_runs)
        return span

    def later(self, shift: int, n_steps: int | None = None) -> "TimeSpan":
        """Return as many steps, or `n_steps`, some steps later; its last covariates hold."""
        if (shift, n_steps) not in self._later:
            rows = shift + np.arange(len(self) if n_steps is None else n_steps)
            times = self.times.calendar.at(self.times.steps[0] + rows)
            covariates = self.covariates.take(rows, axis=0, mode="clip")
            self._later[shift, n_steps] = TimeSpan(times, self.year_start, covariates)
        return self._later[shift, n_steps]

    @cached_property
    def _later(self) -> dict[tuple[int, int | None], "TimeSpan"]:
        """The results of `later`, which every path of a forecast asks for again."""
        return {}

    def lead_in(self, n_steps: int, n_own: int = 0) -> "TimeSpan":
        """Return some earlier steps and its own first ones, all under its first covariates."""
        times = self.times.calendar.at(self.times.steps[0] + np.arange(-n_steps, n_own))
        return TimeSpan(times, self.year_start, self.covariates[np.zeros(len(times), int)])


@dataclass(frozen=True, eq=False)
class Record(TimeSpan):
    """Observations at every step from the first to the last."""

    values: Array  # a column for each site or variable; NaN is a gap
    weights: Array  # of each step
    names: list[str]

    def __getitem__(self, rows: Any) -> Self:
        part = super().__getitem__(rows)
        return replace(part, values=self.values[rows], weights=self.weights[rows])

    def reweighted(self, year_weights: Array) -> "Record":
        """Return the record with its weights multiplied by one for each of its `years`."""
        other = replace(self, weights=self.weights * np.repeat(year_weights, self.years[1]))
        vars(other).update(day=self.day, years=self.years, year=self.year, month=self.month)
        return other

    def columns(self, mask: Array) -> "Record":
        """Return the record of some of the columns."""
        return replace(self, values=self.values[:, mask], names=list(compress(self.names, mask)))
