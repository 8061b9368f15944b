"""Bureau of Meteorology, Climate Data Online: a CSV for each variable, daily or monthly."""

from collections.abc import Sequence

import pandas as pd

from skcopula.datasets.cells import (
    column,
    find_line,
    find_variables,
    join_date,
    split_cells,
    to_numbers,
)
from skcopula.datasets.choosing import choose_station
from skcopula.datasets.options import Options
from skcopula.datasets.values import drop_accumulated

NAME = "Bureau of Meteorology CSV"

_HEADER = r'Product code[\s"]*,.*station number'
_VARIABLES = {
    "RAINFALL AMOUNT": "prcp",
    "MAXIMUM TEMPERATURE": "tmax",
    "MINIMUM TEMPERATURE": "tmin",
    "MONTHLY PRECIPITATION TOTAL": "prcp",
    "MEAN MAXIMUM TEMPERATURE": "tmax",
    "MEAN MINIMUM TEMPERATURE": "tmin",
}
_N_DAYS = "^(PERIOD OVER WHICH|DAYS OF ACCUMULATION)"
# Wrong, suspect and inconsistent. N says only that the checks are not finished.
_FAILED = ["W", "S", "I"]


def recognises(lines: Sequence[str]) -> bool:
    """Tell whether the lines are in this format."""
    return find_line(lines, _HEADER) is not None


def read(lines: Sequence[str], options: Options) -> pd.DataFrame:
    """Read the values, without the days of readings that span several."""
    cells = split_cells(lines, _HEADER)
    cells.columns = cells.columns.str.replace(r"^BUREAU OF METEOROLOGY | *\(.*", "", regex=True)
    if "JAN" in cells:
        raise ValueError("it has a row for each year. Read the Data1.csv that came with it.")
    cells = choose_station(cells, column(cells, "STATION NUMBER"), options.station)
    dates = join_date(cells, "YEAR", "MONTH", "DAY" if "DAY" in cells else None)
    variables = find_variables(cells, _VARIABLES)
    record = pd.DataFrame({ours: to_numbers(column(cells, it)) for ours, it in variables.items()})
    record = record.mask(column(cells, "QUALITY").isin(_FAILED), axis=0).set_axis(dates)
    for name in cells.filter(regex=_N_DAYS):
        n_days = to_numbers(column(cells, name)).set_axis(dates)
        record = record.apply(drop_accumulated, n_days=n_days)
    return record
