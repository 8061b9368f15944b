"""NOAA Climate Data Online: GHCN-Daily as CSV, with the columns and flags that were ordered.

The old layout has identifiers such as ``GHCND:USW00024233``, dates such as 20140101 and a column
for each flag. The current one has ISO dates and ``PRCP_ATTRIBUTES``. Neither states its units.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from skcopula.datasets.cells import (
    as_bytes,
    as_periods,
    column,
    distinct,
    find_line,
    find_variables,
    split_cells,
    to_numbers,
)
from skcopula.datasets.choosing import choose_station
from skcopula.datasets.formats import ghcn
from skcopula.datasets.options import Options
from skcopula.datasets.plain.dates import read_dates, read_quickly
from skcopula.datasets.values import from_standard

NAME = "NOAA Climate Data Online CSV"

_CELL = r'(.*,[\s"]*)?{}[\s"]*(,|$)'
_HEADER = _CELL.format("STATION")
_STATION_ID = r"(?-i:[A-Z]{2}[01CEMNPRSW](?=[\w-]*\d)[\w-]{8})"  # country, network and number
_BULK_COLUMNS = ["STATION", "DATE", "LATITUDE", "LONGITUDE", "ELEVATION", "NAME"]
_MANY_WET_DAYS = 20  # so many amounts in mm or inches are never all whole numbers
_ALL_NINES = [9999, 999.9, 99.99]


def recognises(lines: Sequence[str]) -> bool:
    """Tell whether the lines are in this format."""
    header = find_line(lines, _HEADER)
    if header is None:
        return False
    # Capitals and GHCN's identifiers tell it from somebody's own table of stations.
    prefix = "(GHCND:)?" if "STATION" in lines[header] else "GHCND:"
    return find_line(lines, _CELL.format(prefix + _STATION_ID)) is not None


def read(lines: Sequence[str], options: Options) -> pd.DataFrame:
    """Read one station's values, in the units that the user gives or the layout proves."""
    cells = split_cells(lines, _HEADER)
    names = next((column(cells, name) for name in ("NAME", "STATION_NAME") if name in cells), None)
    cells = choose_station(cells, column(cells, "STATION"), options.station, names)
    variables = find_variables(cells, ghcn.VARIABLES)
    dates = column(cells, "DATE")
    if re.fullmatch(r"\d{4}(-\d\d)?", dates.iloc[0]):
        raise ValueError("it holds monthly or yearly values. Order the Daily Summaries.")
    stamps = read_quickly(as_bytes(dates), options)
    days = as_periods(
        read_dates(dates, options).to_numpy() if np.isnat(stamps).any() else stamps, "D"
    )
    values = {name: _element(cells, name).set_axis(days) for name in ghcn.ELEMENTS if name in cells}
    record = pd.DataFrame({ours: ghcn.daily(values, theirs) for ours, theirs in variables.items()})
    as_issued = '"STATION"' in lines[find_line(lines, _HEADER) or 0]
    text = {
        ours: ",".join(distinct(cells[theirs][record[ours].notna().to_numpy()]))
        for ours, theirs in variables.items()
    }
    if isinstance(options.units, Mapping):
        raise ValueError("its columns share their units. Pass units='standard' or units='metric'.")
    if _are_tenths(cells, record, text, options.units):
        return record / 10
    return _convert(record, text if as_issued else {}, options.units)


def _element(cells: pd.DataFrame, name: str) -> pd.Series:
    text = column(cells, name)
    values = to_numbers(text.map(lambda cell: "0" if cell == "T" else cell))
    values = values.mask(values.abs().isin(_ALL_NINES))
    if f"{name}_ATTRIBUTES" in cells:
        flags = column(cells, f"{name}_ATTRIBUTES")
        measurement = flags.map(lambda cell: cell.split(",")[0])
        return ghcn.apply_flags(
            values, measurement, flags.map(lambda cell: f"{cell},".split(",")[1])
        )
    after = cells.columns.get_loc(name) + 1
    flags = cells.iloc[:, after : after + 2]
    if list(flags.columns) == ["MEASUREMENT FLAG", "QUALITY FLAG"]:
        return ghcn.apply_flags(values, *(column(flags, flag) for flag in flags))
    return values


def _are_tenths(
    cells: pd.DataFrame, record: pd.DataFrame, text: dict[str, str], units: str | None
) -> bool:
    """Tell whether the file holds GHCN's own whole numbers of tenths, also if saved as "25.0".

    The old layout did, and so do NCEI's bulk files, whose second column is the date. In the
    current layout, values that were not converted keep their padding, as in ``"   25"``.
    """
    if (record % 1 > 0).any(axis=None):
        if units == "tenths":
            raise ValueError("its values have decimals, so they are not tenths.")
        return False
    written = ",".join(text.values())
    old_layout = cells["STATION"].iloc[0].strip().startswith("GHCND:")
    bare = "." not in written  # inches and mm are written with decimals
    n_wet = (record.filter(["prcp"]) > 0).sum().sum()
    proven = (
        list(cells.columns[:6]) == _BULK_COLUMNS
        or (bare and "  " in written)
        or n_wet >= (1 if bare and (old_layout or cells.columns[1] == "DATE") else _MANY_WET_DAYS)
        or (record.drop(columns="prcp", errors="ignore") > 150).sum().sum() > 0.02 * len(record)
    )
    if proven and units == "standard":
        raise ValueError("its values are tenths of a mm and of a °C. Leave out units='standard'.")
    return proven or units == "tenths" or (old_layout and bare and units == "metric")


def _convert(record: pd.DataFrame, issued: dict[str, str], units: str | None) -> pd.DataFrame:
    """Convert from the units that the user gives, unless the file contradicts them."""
    signs = _signs_of_units(record, issued)
    whole = not (record % 1 > 0).any(axis=None)
    tenths = " If they are GHCN's own tenths of a mm and of a °C, pass units='tenths'." * whole
    if units is None:
        raise ValueError(
            "Climate Data Online does not state its units. Pass units='standard' (inches and °F; "
            "rain has two decimals) or units='metric' (mm and °C; one decimal), as it was "
            f"ordered.{tenths}"
        )
    other = "metric" if units == "standard" else "standard"
    if other in signs:
        advice = f"Pass units={other!r}.{tenths}"
        if units in signs:
            advice = f"But {signs[units]}. Download it again."
        raise ValueError(f"{signs[other]}. {advice}")
    if units == "metric":
        return record
    return record.apply(lambda values: from_standard(values, values.name))


def _signs_of_units(record: pd.DataFrame, issued: dict[str, str]) -> dict[str, str]:
    """Return what speaks for each system. `issued` is the text, if no program has rewritten it."""
    signs = {}
    for name, values in record.items():
        written = issued.get(name, "")
        if name == "prcp":
            if (values.round(1) - values).abs().max() > 1e-6 or re.search(r"\.\d\d", written):
                signs["standard"] = "its rain has two decimals, so it is in inches"
            elif "." in written:
                signs["metric"] = "its rain has one decimal, so it is in mm"
            continue
        many = min(0.02 * values.count() + 1, values.count() / 2)
        if (values > 60).sum() > many:
            signs["standard"] = "many temperatures exceed 60, so they are not °C but °F"
        elif (values % 1 > 0).sum() > many or "." in written:
            signs["metric"] = "its temperatures have decimals, so they are °C"
        elif re.search(r"\d", written):
            signs["standard"] = "its temperatures have no decimals, so they are °F"
    return signs
