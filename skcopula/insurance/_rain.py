"""The daily rain that a contract is settled on."""

import numpy as np

from skcopula._calendar import DAILY, on_full_calendar
from skcopula._input import Table, read_table
from skcopula._typing import Data


def read_rain(data: Data, column: str = "prcp") -> Table:
    """Return daily rain on a full calendar: `column` if the data has it, else every column."""
    table = read_table(data)
    table.require_dates("A contract")
    if column in table.names and table.columns is not None:
        position = [table.names.index(column)]
        table = Table(table.values[:, position], table.columns[position], table.index)
    if np.fmin.reduce(table.values, axis=None) < 0:
        row, site = np.argwhere(table.values < 0)[0]
        raise ValueError(
            f"Column {table.names[site]!r} is {table.values[row, site]:g} {table.where(row)}, but "
            "rain is never negative. Replace a code for a missing value with NaN, and leave out "
            "columns that are not rain."
        )
    return on_full_calendar(table, "A contract", DAILY)[0]
