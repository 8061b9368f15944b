"""Met Office historic station data: monthly values in columns of text, with notes among them."""

import re
from collections.abc import Sequence

import pandas as pd

from skcopula.datasets.cells import find_line, join_date, refuse, to_numbers
from skcopula.datasets.choosing import require_station
from skcopula.datasets.options import Options

NAME = "Met Office historic station text"

_HEADER = r"yyyy\s+mm\s+tmax\s+tmin\s+af\s+rain"
# Marks such as * (estimated) and $ (another site) follow a value; sunshine and remarks end the row.
_MARKS = r"(?: ?[*#$|]+)?"
_NUMBER = r"-?\d+(?:\.\d+)?|-{2,}"
_ROW = re.compile(
    rf"^(?P<year>\d{{4}})\s+(?P<month>\d\d?)\s+(?P<tmax>{_NUMBER}){_MARKS}"
    rf"\s+(?P<tmin>{_NUMBER}){_MARKS}\s+(?:\d+|-{{2,}}){_MARKS}"
    rf"\s+(?P<prcp>{_NUMBER})(?![\d.,])"
)


def recognises(lines: Sequence[str]) -> bool:
    """Tell whether the lines are in this format."""
    return find_line(lines, _HEADER) is not None


def read(lines: Sequence[str], options: Options) -> pd.DataFrame:
    """Read the months' total rain and their means of daily maximum and minimum."""
    text = pd.Series(lines, index=range(1, len(lines) + 1), name="row", dtype=object).str.strip()
    require_station(re.split(r"[/(,]|  ", text[text != ""].iloc[0])[0].strip(), options.station)
    text = text.iloc[find_line(lines, _HEADER) :]
    text = text[text.str.match(r"\d")]
    if text.empty:
        raise ValueError("it has no rows of data.")
    cells = text.str.extract(_ROW)
    refuse(text, cells["year"].isna(), "is not a row of yyyy, mm, tmax, tmin, af and rain.")
    values = cells[["prcp", "tmax", "tmin"]].replace(r"-{2,}", "", regex=True).apply(to_numbers)
    return values.set_axis(join_date(cells, "year", "month", None))
