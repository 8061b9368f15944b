"""The steps of a simulation, and their division into blocks and chunks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula._record.calendar import Calendar, Times
from skcopula._record.daily import step_seconds
from skcopula._record.dates import zone_of
from skcopula._record.years import DAY
from skcopula._running.parallel import with_progress

_BLOCK_STEPS, _BLOCK_VALUES, _FEWEST_BLOCK_STEPS = 2**16, 2**21, 128


@dataclass(frozen=True)
class Schedule:
    """Whole years of a calendar's steps, the off-season included."""

    calendar: Calendar
    first: int  # the number of the first step
    n_years: int

    def size(self, n_years: int) -> int:
        """Return the number of steps that begin in the first years."""
        end = self.calendar.years.add_months(self._start, 12 * n_years)
        return -int((self._start - end) // step_seconds(self.calendar))

    def times(self, first: int, end: int) -> Times:
        """Return the times of some of its steps, counted from its first."""
        return self.calendar.at(np.arange(self.first + first, self.first + end))

    def many_times(self, first: int, end: int) -> Times:
        """Return the same as `times`, with little memory beyond that of the result."""
        seconds = np.empty(end - first, np.int64)
        for at in range(0, len(seconds), _BLOCK_STEPS):
            block = seconds[at : at + _BLOCK_STEPS]
            block[:] = self.times(first + at, first + at + len(block)).seconds
        return Times(self.calendar, seconds)

    @cached_property
    def _start(self) -> int:
        return int(self.times(0, 1).seconds[0])

    def years(self, margin: int) -> range:
        """Return the numbers of the years that it touches, and of some before them."""
        first = int(self.calendar.years.month_of(self._start // DAY)) // 12 + 1970
        return range(first - margin, first + self.n_years + 1)

    def chunk_sizes(self, chunk_years: int) -> Iterator[int]:
        """Yield the number of steps in each chunk of whole years."""
        for year in range(0, self.n_years, chunk_years):
            yield self.size(min(year + chunk_years, self.n_years)) - self.size(year)

    def blocks(self, verbose: bool, n_columns: int = 1) -> Iterator[Times]:
        """Yield the times in blocks of a fixed size, so that draws do not depend on the chunks."""
        total = self.size(self.n_years)
        size, step, lead = block_steps(n_columns), step_seconds(self.calendar), 0
        if DAY % step == 0 and size * step >= DAY:  # end at midnight, as a scenario's blocks must
            size, lead = size - size % (DAY // step), self._start % DAY // step
        for first in with_progress(range(-lead, total, size), verbose):
            yield self.times(max(first, 0), min(first + size, total))


def block_steps(n_columns: int) -> int:
    """Return how many steps of some columns to work on at once, so that memory stays bounded."""
    return min(max(_BLOCK_VALUES // n_columns, _FEWEST_BLOCK_STEPS), _BLOCK_STEPS)


def regroup(blocks: Iterator[Array], sizes: Iterable[int]) -> Iterator[Array]:
    """Yield the rows of the blocks in arrays of the given sizes."""
    rest = next(blocks)
    for size in sizes:
        chunk, filled = np.empty((size, rest.shape[1])), 0
        while filled < size:
            taken = min(len(rest), size - filled)
            chunk[filled : filled + taken] = rest[:taken]
            filled += taken
            rest = rest[taken:] if taken < len(rest) else next(blocks, rest[:0])
        yield chunk


def at_step(calendar: Calendar, seconds: int, start: int) -> Calendar:
    """Return a calendar with steps of another length, one of which begins at the time `start`."""
    unit, size = ("s", 1) if seconds % DAY else ("D", DAY)
    count, zone, utc_offset = seconds // size, calendar.zone, None
    if unit == "s" and zone is not None:
        utc_offset = zone_of(pd.DatetimeIndex(["2020"], tz=zone))[1]
    season = {cycle: places for cycle, places in calendar.skipped.items() if cycle == "year"}
    other = Calendar(unit, count, start // size % count, system=calendar.system, skipped=season)
    return replace(other, zone=zone, utc_offset=utc_offset)


def read_step(step: Any) -> int:
    """Return the seconds of a duration such as "15min", "h" or "1D"."""
    try:
        text = isinstance(step, str) and step[:1].isalpha()
        seconds = pd.Timedelta(f"1{step}" if text else step).total_seconds()
    except ValueError:
        seconds = 0
    if isinstance(step, Real) or not seconds >= 1 or seconds % 1:
        raise ValueError(f"step must be whole seconds, such as '15min' or '1D'; got {step!r}.")
    return int(seconds)
