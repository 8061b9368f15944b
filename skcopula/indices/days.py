"""A user's record, laid out on the days of whole years."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._record.calendar import Calendar
from skcopula._record.daily import require_days
from skcopula._record.table import Table, as_frame, is_frame, read_table
from skcopula._record.timeline import timeline
from skcopula._record.years import DAY
from skcopula.indices.whole_years import WholeYears

Longer: TypeAlias = Literal["totals", "means"] | None  # what a step of many days holds


class Days(NamedTuple):
    """The total of each column on every day of whole years."""

    years: WholeYears
    values: Array  # a row for each column; NaN is a gap
    columns: pd.Index
    first_day: int  # with a value
    last_day: int
    calendar: Calendar  # the record's own

    def require_whole_steps(self, edges: Array, what: str) -> None:
        """Raise an error if a step would be split at one of some days, counted from the first."""
        calendar, seconds = self.calendar, DAY * (self.years.first_day + edges)
        if calendar.unit == "M" and (calendar.start_of(calendar.step_of(seconds)) != seconds).any():
            raise ValueError(
                f"The record has {calendar.spacing}, and {what} begins or ends inside a step. It "
                "must be made of whole steps."
            )


def read_days(table: Table, who: str, or_longer: Longer = None) -> Days:
    """Add up shorter steps into days.

    With `or_longer`, months and dekads are taken too. Their totals are shared among their days,
    and their means are repeated on each day.
    """
    calendar = table.calendar
    longer = or_longer and calendar.kind == "steps" and calendar.unit == "M"
    if not longer:
        require_days(calendar, who, or_finer=True)
    line = timeline(table)
    times, values = line.times, line.spread(table.values)
    if longer:
        edges = calendar.start_of(line.first + np.arange(len(line) + 1)) // DAY
        times = Calendar(system=calendar.system).at(np.arange(edges[0], edges[-1]))
        lengths = np.diff(edges)
        values = np.repeat(
            values / lengths[:, None] if or_longer == "totals" else values, lengths, 0
        )
    years = WholeYears.around(times)
    first, last = times[[0, -1]].days
    return Days(years, years.daily_sums(times, values), table.columns, first, last, calendar)


def read_columns(record: Data, columns: tuple[Any, ...], who: str) -> tuple[Table, pd.Index | None]:
    """Read some columns of a record, and leave the others unread.

    If the labels are (variable, site), the table has every site of the first variable, then of
    the next, and the sites are returned too.
    """
    if not is_frame(record):
        read_table(np.reshape(record, (len(record), -1))).require_dates(who)
    if isinstance(record, pd.Series) and record.name is None and len(columns) == 1:
        record = record.rename(columns[0])
    frame, sites = as_frame(record), None
    for column in columns:
        if column not in frame.columns:
            found = frame.columns.get_level_values(0).unique().tolist()
            raise ValueError(f"{who} needs the column {column!r}, but the record has {found}.")
    labels = list(columns)
    if isinstance(first := frame[columns[0]], pd.DataFrame):
        sites = first.columns
        labels = [(column, site) for column in columns for site in sites]
        if absent := [label for label in labels if label not in frame.columns]:
            raise ValueError(f"{who} needs the column {absent[0]!r}, which the record lacks.")
    return read_table(frame[labels]), sites
