"""European Climate Assessment & Dataset: a file for each element, blended or not."""

import re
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
from skcopula.datasets.choosing import choose_station, require_station
from skcopula.datasets.options import Options

NAME = "ECA&D"

_HEADER = r'(STAID|SOUID)[\s"]*,.*DATE|DATE[\s"]*,.*\bQ_(RR|TX|TN|TG)\b'
_VARIABLES = {"RR": "prcp", "TX": "tmax", "TN": "tmin", "TG": "tavg"}


def recognises(lines: Sequence[str]) -> bool:
    """Tell whether the lines are in this format."""
    return find_line(lines, _HEADER) is not None


def read(lines: Sequence[str], options: Options) -> pd.DataFrame:
    """Read the values, which are in tenths; quality 0 is valid, 1 suspect and 9 missing."""
    cells = split_cells(lines, _HEADER)
    # SOUID is no station: it changes along a blended series.
    if "STAID" in cells:
        cells = choose_station(cells, column(cells, "STAID"), options.station)
    else:
        stated = re.search(r"STAID: *(\d+)", " ".join(lines[: find_line(lines, _HEADER)]))
        require_station(stated[1] if stated else None, options.station)
    record = {
        ours: to_numbers(column(cells, theirs)).where(to_numbers(column(cells, f"Q_{theirs}")) == 0)
        for ours, theirs in find_variables(cells, _VARIABLES).items()
    }
    return pd.DataFrame(record).set_axis(to_periods(column(cells, "DATE"), "%Y%m%d")) / 10
