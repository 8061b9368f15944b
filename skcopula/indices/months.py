"""A user's record, added up into the months of whole years."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula._record.calendar import Calendar
from skcopula._record.table import Table
from skcopula._record.timeline import timeline
from skcopula.indices.base import scale_for_gaps
from skcopula.indices.days import read_days
from skcopula.indices.sequences import padded


class Months(NamedTuple):
    """A value of each column in every month of whole years."""

    values: Array  # a row for each column; NaN is a gap
    recorded: Array  # the months from the first value to the last, counted from January 1970

    @property
    def years(self) -> Array:
        """The numbers of the years."""
        return 1970 + np.arange(self.recorded[0] // 12, self.recorded[-1] // 12 + 1)

    def as_frame(self, values: Array, table: Table) -> pd.DataFrame:
        """Return new values on the rows of a monthly record, or else at the start of each month."""
        rows, own = values[:, self.recorded[0] % 12 :][:, : len(self.recorded)].T, table.calendar
        if _is_monthly(table):
            return table.wrap(timeline(table).gather(rows))
        months = Calendar("M", system=own.system, zone=own.zone, period=own.period and "M")
        return pd.DataFrame(rows, months.at(self.recorded).index, table.columns)


def read_months(table: Table, who: str, max_missing: float) -> Months:
    """Return each month's totals. Up to a share `max_missing` of its days count as average ones."""
    if _is_monthly(table):
        line = timeline(table)
        first, last = line.first, line.first + len(line) - 1
        totals = padded(line.spread(table.values).T, first % 12, 11 - last % 12)
        return Months(totals, np.arange(first, last + 1))
    days = read_days(table, who, or_longer="totals")
    years, known = days.years, ~np.isnan(days.values)
    days.require_whole_steps(years.month_starts, "a month")
    sums = years.by_month(np.add, np.where(known, days.values, 0))
    sums *= scale_for_gaps(years.by_month(np.add, known), years.month_lengths, max_missing)
    first, last = years.calendar.years.month_of(np.array([days.first_day, days.last_day]))
    return Months(sums.swapaxes(1, 2).reshape(len(sums), -1), np.arange(first, last + 1))


def _is_monthly(table: Table) -> bool:
    return table.calendar.kind == "steps" and table.calendar.step_name == "1 month"
