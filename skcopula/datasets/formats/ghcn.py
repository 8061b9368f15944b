"""GHCN-Daily ``.dly``: a fixed-width line for each station, month and element."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from skcopula.datasets.cells import find_line, find_variables, refuse, to_periods
from skcopula.datasets.choosing import choose_station
from skcopula.datasets.options import Options
from skcopula.datasets.values import drop_accumulated

NAME = "GHCN-Daily .dly"
VARIABLES = {"PRCP": "prcp", "TMAX": "tmax", "TMIN": "tmin", "TAVG": "tavg"}
# A reading over several days is an element of its own, and its length in days another.
MULTIDAY = {"PRCP": ("MDPR", "DAPR"), "TMAX": ("MDTX", "DATX"), "TMIN": ("MDTN", "DATN")}
ELEMENTS = [*VARIABLES, *(element for pair in MULTIDAY.values() for element in pair)]

_LINE_START = r"[A-Z]{2}[\w-]{9}\d{6}[\w*]{4}"
_VALUE = r"(?: {4}| {3}[-\d]| {2}[-\d]\d| [-\d]\d{2}|[-\d]\d{3})\d"  # right-aligned in five places
_LINE = rf"{_LINE_START}(?:{_VALUE}...){{0,30}}{_VALUE}.{{0,3}}"


def recognises(lines: Sequence[str]) -> bool:
    """Tell whether the lines are in this format."""
    return find_line(lines, _LINE_START + _VALUE) is not None


def read(lines: Sequence[str], options: Options) -> pd.DataFrame:
    """Read the values, which are in tenths of a mm or of a degree."""
    text = pd.Series(lines, index=range(1, len(lines) + 1), name="row", dtype=object).str.strip()
    text = text[text != ""]
    refuse(text, ~text.str.fullmatch(_LINE), "is not a row of GHCN-Daily. Was it cut or edited?")
    text = choose_station(text, text.str[:11], options.station)
    element = text.str[17:21]
    variables = find_variables(pd.DataFrame(columns=element.unique()), VARIABLES)
    values = {name: _unpack(text[element == name]) for name in ELEMENTS if (element == name).any()}
    return pd.DataFrame({ours: daily(values, theirs) / 10 for ours, theirs in variables.items()})


def apply_flags(values: pd.Series, measurement: pd.Series, quality: pd.Series) -> pd.Series:
    """Apply GHCN's flags: T is a trace, A an accumulation, and any quality flag a failed check.

    A zero flagged P, "presumed", stays. Many observers wrote down only the wet days, and
    without their blanks it would seem always to rain.
    """
    values = values.mask(values == -9999).mask(measurement == "T", 0.0)
    return values.mask((measurement == "A") | ~quality.isin(["", " "]))


def daily(values: dict[str, pd.Series], element: str) -> pd.Series:
    """Take an element without the days that a reading of several days covers."""
    total, length = MULTIDAY.get(element, (None, None))
    series = values[element]
    if length in values:
        series = drop_accumulated(series, values[length])
    if total in values:
        series = series.mask(series.index.isin(values[total].dropna().index))
    return series


def _unpack(text: pd.Series) -> pd.Series:
    """Spread the lines of one element over their days: five digits and three flags for each."""
    text = text.drop_duplicates()
    month = text.str[11:17].rename("month")
    refuse(month, month.duplicated(), "comes twice for one element, with different values.")
    months = to_periods(month, "%Y%m")
    slots = np.array(text.str[21:].str.ljust(31 * 8), dtype="U248").view("U8").reshape(-1, 31)
    row, day = np.nonzero(np.arange(31) < months.days_in_month.to_numpy()[:, None])
    characters = slots[row, day].view("U1").reshape(-1, 8)
    digits = characters[:, :5].copy().view("U5")[:, 0]
    values = pd.Series(np.where(digits == "     ", "nan", digits).astype(float))
    values = apply_flags(values, pd.Series(characters[:, 5]), pd.Series(characters[:, 6]))
    return values.set_axis(months.asfreq("D", "start")[row] + day)
