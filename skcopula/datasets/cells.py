"""From lines of text to cells, numbers and dates.

Cells are indexed by line number, so that an error can point to its line.
"""

import csv
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

# No format has more lines of notes than this above its data.
_LONGEST_PREAMBLE = 200


def find_line(lines: Sequence[str], pattern: str) -> int | None:
    """Position of the first line near the top that starts with the pattern, in any case."""
    start = re.compile(rf'[\s"]*(?:{pattern})', re.IGNORECASE)
    filled = (position for position, line in enumerate(lines) if line.strip())
    top = (position for _, position in zip(range(_LONGEST_PREAMBLE), filled, strict=False))
    return next((position for position in top if start.match(lines[position])), None)


def split_cells(
    lines: Sequence[str], header_pattern: str, separator: str = ",", first_line: int = 1
) -> pd.DataFrame:
    """Cut the header and the lines below it into cells, under names in upper case."""
    start = find_line(lines, header_pattern)
    if start is None:
        raise ValueError("the row of column names is missing. Download the file again.")
    header, *rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    numbered = enumerate(rows, start + first_line + 1)
    kept = {line: row for line, row in numbered if row != header and any(map(str.strip, row))}
    for line, row in kept.items():
        if len(row) != len(header):
            raise ValueError(
                f"line {line} has {len(row)} cells where the header has {len(header)}: "
                f"{lines[line - first_line][:80]!r}. Was the file cut short or edited?"
            )
    if not kept:
        raise ValueError("it has no rows of data.")
    names = [name.strip().upper() for name in header]
    return pd.DataFrame(list(kept.values()), index=list(kept), columns=names, dtype=object)


def column(cells: pd.DataFrame, name: str) -> pd.Series:
    """Take a column that the format requires, without its padding."""
    if list(cells.columns).count(name) != 1:
        raise ValueError(f"it needs one column {name}, and has {', '.join(cells.columns)}.")
    return cells[name].map(str.strip)


def refuse(text: pd.Series, wrong: pd.Series, reason: str) -> None:
    """Raise an error that points to the first wrong cell, if there is one."""
    if wrong.any():
        line = wrong.idxmax()
        raise ValueError(f"{text[line]!r} ({text.name}, line {line}) {reason}")


def to_numbers(text: pd.Series) -> pd.Series:
    """Convert cells to floats, an empty one or NA to NaN."""
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    unread = ~np.isfinite(numbers) & ~text.isin(["", "NA", "NaN"])
    refuse(text, unread, "is not a number. Use the file as its publisher issued it.")
    return numbers


def to_periods(text: pd.Series, layout: str) -> pd.PeriodIndex:
    """Convert cells to days, or to months if the ``strptime`` layout names no day."""
    dates = pd.to_datetime(text, format=layout, errors="coerce")
    # strptime also takes 1946111, which could be 11 January or 1 November.
    unread = dates.isna() | (text.map(len) != 8 if layout == "%Y%m%d" else False)
    example = pd.Timestamp("1999-12-31").strftime(layout)
    refuse(text, unread, f"is not a date like {example}. Was the file saved by a spreadsheet?")
    return pd.DatetimeIndex(dates).to_period("M" if layout.endswith("%m") else "D")


def join_date(cells: pd.DataFrame, *names: str) -> pd.Series:
    """Join the columns that hold the parts of a date with hyphens."""
    first, *others = (column(cells, name) for name in names)
    return first.str.cat(others, sep="-").rename("date")


def find_variables(cells: pd.DataFrame, variables: Mapping[str, str]) -> dict[str, str]:
    """Map our name of each variable that the file holds to the publisher's."""
    found = {ours: theirs for theirs, ours in variables.items() if theirs in cells}
    if not found:
        raise ValueError(
            "it holds no daily or monthly precipitation or air temperature "
            f"({', '.join(variables)}), only {', '.join(cells.columns)}."
        )
    return found


def choose_station(
    cells: pd.DataFrame, ids: pd.Series, station: str | None, names: pd.Series | None = None
) -> pd.DataFrame:
    """Keep the rows of the station with this identifier or name, or of the only one."""
    refuse(ids, ids == "", "is an empty identifier. Delete the line if it holds no data.")
    known = dict(zip(ids, ids if names is None else names, strict=True))
    chosen = [
        key
        for key, name in known.items()
        if station is None or _plain(station) in (_plain(key), _plain(name))
    ]
    if len(chosen) == 1:
        return cells[ids == chosen[0]]
    labels = [key if key == name else f"{key} ({name})" for key, name in known.items()]
    listed = ", ".join(labels[:20]) + (", ..." if len(labels) > 20 else "")
    problem = f"{len(chosen)} stations" if chosen else f"no station {station!r}"
    raise ValueError(
        f"it holds {problem}. Its stations are {listed}. "
        f"Choose one, as in station={next(iter(known))!r}."
    )


def choose_point(
    cells: pd.DataFrame, lat: pd.Series, lon: pd.Series, station: str | None
) -> pd.DataFrame:
    """Keep the rows of the point named "latitude,longitude", however its numbers are written."""
    ids = (lat.round(4) + 0).astype(str) + "," + (lon.round(4) + 0).astype(str)
    if point := read_point(station):
        station = ",".join(str(round(degrees, 4) + 0) for degrees in point)
    return choose_station(cells, ids, station)


def read_point(station: str | None) -> tuple[float, float] | None:
    """Return the numbers of a station that is written "latitude,longitude"."""
    number = r"\s*([-+]?\d+\.?\d*(?:e[-+]?\d+)?)\s*"
    match = re.fullmatch(rf"\(?{number},{number}\)?", station or "")
    return (float(match[1]), float(match[2])) if match else None


def require_station(own: str | None, station: str | None, name: str | None = None) -> None:
    """Raise an error if a station was asked for, and a file of one is not known to hold it."""
    if station is not None:
        if own is None:
            raise ValueError("it holds one station, and does not say which. Leave out station=.")
        ids = pd.Series([own])
        choose_station(ids, ids, station, pd.Series([name or own]))


def _plain(station: str) -> str:
    return station.strip().upper().removeprefix("GHCND:").lstrip("0")
