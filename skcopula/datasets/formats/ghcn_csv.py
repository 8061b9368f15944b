"""GHCN-Daily ``by_station`` and ``by_year`` CSV: a row for each station, day and element."""

from collections.abc import Sequence

import pandas as pd

from skcopula.datasets.cells import (
    distinct,
    find_line,
    find_variables,
    refuse,
    split_cells,
    to_numbers,
    to_periods,
)
from skcopula.datasets.choosing import choose_station
from skcopula.datasets.formats import ghcn
from skcopula.datasets.options import Options

NAME = "GHCN-Daily by_station CSV"

_ROW = r'[A-Z]{2}[\w-]{9}"?,"?\d{8}"?,"?[A-Z][\w*]{3}"?,'
_HEADER = "ID,DATE,ELEMENT,VALUE,MFLAG,QFLAG,SFLAG,TIME"


def recognises(lines: Sequence[str]) -> bool:
    """Tell whether the lines are in this format."""
    return find_line(lines[:5], _ROW) is not None


def read(lines: Sequence[str], options: Options) -> pd.DataFrame:
    """Read the values, which are in tenths. NCEI's files have no header, and some copies do."""
    start = find_line(lines, _ROW) or 0
    cells = split_cells([_HEADER, *lines[start:]], _HEADER, first_line=start)
    cells = choose_station(cells, cells["ID"], options.station)
    variables = find_variables(pd.DataFrame(columns=distinct(cells["ELEMENT"])), ghcn.VARIABLES)
    values = {}
    for name, rows in cells[cells["ELEMENT"].isin(ghcn.ELEMENTS)].groupby("ELEMENT", observed=True):
        days = to_periods(rows["DATE"], "%Y%m%d")
        if not days.is_unique:
            days, rows = days[~rows.duplicated()], rows.drop_duplicates()
            refuse(rows["DATE"], rows["DATE"].duplicated(), f"comes twice, with two {name} values.")
        numbers = ghcn.apply_flags(to_numbers(rows["VALUE"]), rows["MFLAG"], rows["QFLAG"])
        values[name] = numbers.set_axis(days)
    return pd.DataFrame({ours: ghcn.daily(values, it) / 10 for ours, it in variables.items()})
