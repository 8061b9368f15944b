"""Deutscher Wetterdienst: the ``produkt_*.txt`` of a climate station or a rain gauge."""

from collections.abc import Sequence

import pandas as pd

from skcopula.datasets.cells import (
    column,
    find_line,
    find_variables,
    split_cells,
    to_numbers,
    to_periods,
)
from skcopula.datasets.choosing import choose_station
from skcopula.datasets.options import Options

NAME = "DWD produkt_*.txt"

_HEADER = r'STATIONS_ID[\s"]*;'
_OLD_NAMES = {
    "NIEDERSCHLAGSHOEHE": "prcp",
    "LUFTTEMPERATUR_MAXIMUM": "tmax",
    "LUFTTEMPERATUR_MINIMUM": "tmin",
    "LUFTTEMPERATUR": "tavg",
}
_DAILY = {"RSK": "prcp", "RS": "prcp", "TXK": "tmax", "TNK": "tmin", "TMK": "tavg", **_OLD_NAMES}
_MONTHLY = {"MO_RR": "prcp", "MO_TX": "tmax", "MO_TN": "tmin", "MO_TT": "tavg", **_OLD_NAMES}


def recognises(lines: Sequence[str]) -> bool:
    """Tell whether the lines are in this format."""
    return find_line(lines, _HEADER) is not None


def read(lines: Sequence[str], options: Options) -> pd.DataFrame:
    """Read the values. The QN columns say which checks were run, never that one failed."""
    cells = split_cells(lines, _HEADER, separator=";")
    cells = choose_station(cells, column(cells, "STATIONS_ID"), options.station)
    daily = "MESS_DATUM" in cells
    variables = find_variables(cells, _DAILY if daily else _MONTHLY)
    days = to_periods(column(cells, "MESS_DATUM" if daily else "MESS_DATUM_BEGINN"), "%Y%m%d")
    if not daily and "MESS_DATUM_ENDE" in cells:
        ends = to_periods(column(cells, "MESS_DATUM_ENDE"), "%Y%m%d")
        if (ends.asi8 - days.asi8 > 31).any():
            raise ValueError("it holds yearly values. Download the daily or monthly ones.")
    record = {ours: to_numbers(column(cells, theirs)) for ours, theirs in variables.items()}
    return pd.DataFrame(record).set_axis(days if daily else days.asfreq("M"))
