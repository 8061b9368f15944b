"""NASA POWER: daily CSV for a point or a region, below a header that states the units."""

import re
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
from skcopula.datasets.choosing import choose_point, require_station
from skcopula.datasets.options import Options
from skcopula.datasets.values import from_standard

NAME = "NASA POWER daily CSV"

_HEADER = r'(LAT|YEAR|PARAMETER)[\s"]*,'
_LOCATION = r"(?i)latitude\s+(-?\d+\.?\d*)\s+longitude\s+(-?\d+\.?\d*)"
_VARIABLES = {
    "IMERG_PRECTOT": "prcp",
    "PRECTOT": "prcp",
    "PRECTOTCORR": "prcp",
    "T2M_MAX": "tmax",
    "T2M_MIN": "tmin",
    "T2M": "tavg",
}


def recognises(lines: Sequence[str]) -> bool:
    """Tell whether the lines are in this format."""
    return None not in (find_line(lines, "-BEGIN HEADER-"), find_line(lines, _HEADER))


def read(lines: Sequence[str], options: Options) -> pd.DataFrame:
    """Read the values of the point, or of the region's cell named "latitude,longitude"."""
    cells = split_cells(lines, _HEADER)
    if "HR" in cells or "PARAMETER" in cells:
        raise ValueError("it holds hourly or monthly values. Download POWER's daily ones.")
    if "LAT" in cells:
        lat, lon = (to_numbers(column(cells, name)) for name in ("LAT", "LON"))
        cells = choose_point(cells, lat, lon, options.station)
    elif place := re.search(_LOCATION, " ".join(lines[: find_line(lines, _HEADER)])):
        lat, lon = (pd.Series(float(degrees), [0]) for degrees in place.groups())
        choose_point(lat, lat, lon, options.station)
    else:
        require_station(None, options.station)
    if "DOY" in cells:
        days = join_date(cells, "YEAR", None, "DOY")
    else:
        days = join_date(cells, "YEAR", "MO", "DY")
    for name in _VARIABLES:
        if name not in cells and _stated_unit(lines, name):
            raise ValueError(f"its header lists {name}, but no column has that name. Restore it.")
    record = {
        ours: _convert(to_numbers(column(cells, theirs)), ours, _stated_unit(lines, theirs))
        for ours, theirs in find_variables(cells, _VARIABLES).items()
    }
    return pd.DataFrame(record).set_axis(days)


def _stated_unit(lines: Sequence[str], parameter: str) -> str:
    """Find the unit in a line such as ``T2M_MAX  Temperature at 2 Meters Maximum (C)``."""
    position = find_line(lines, rf"{parameter}\s.*\(.+\)")
    return "" if position is None else re.findall(r"\(([^()]+)\)", lines[position])[-1]


def _convert(values: pd.Series, variable: str, unit: str) -> pd.Series:
    values = values.mask(values.isin([-99, -999]))
    if re.fullmatch(r"mm([/ ]day(-1)?)?|C", unit):
        return values
    if re.fullmatch(r"in(ch|ches)?(/day)?|F", unit, re.IGNORECASE):
        return from_standard(values, variable)
    if unit == "K":
        return values - 273.15
    raise ValueError(
        f"its header gives no known unit of {values.name} ({unit!r}). Download it in metric units."
    )
