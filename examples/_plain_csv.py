"""Read a plain CSV strictly: what could be misread is refused, with the reason."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

MISSING = ["", "na", "n/a", "#n/a", "nan", "null"]
YEAR_FIRST = r"\d{4}([-/.]\d{1,2}([-/.]\d{1,2})?|\d{4})([T ]\d{1,2}:\d\d(:[\d.]+)?)?"
TIME_ZONE = r"(?<=:\d\d) ?(Z|UTC|[+-]\d\d:?\d\d)$"


def read_plain_csv(
    path: Path, columns: Sequence[str], optional: Sequence[str], units: str | None
) -> pd.DataFrame:
    """Read the date and these columns of a comma-separated file whose first row names them."""
    cells = _split(path.read_text(encoding="utf-8-sig", errors="replace"))
    if "prcp_attributes" in cells:  # such as the Global Summary of the Day, with 99.99 for a gap
        raise ValueError(
            "it is a NOAA product with units and codes of its own. Use the Daily Summaries, "
            "as they were issued."
        )
    columns = [*columns, *(name for name in optional if name in cells)]
    for name in ["date", *columns]:
        count = list(cells.columns).count(name)
        if count != 1:
            raise ValueError(
                f"it needs one column named {name!r} and has {count or 'none'}. "
                f"Its columns are: {', '.join(cells.columns)}."
            )
    dates = _dates(cells["date"])
    record = pd.DataFrame({name: _metric(cells[name], units) for name in columns})
    return record.set_index(dates).sort_index()


def _split(text: str) -> pd.DataFrame:
    """Cut the text into cells, indexed by line number."""
    if "\0" in text:
        raise ValueError("it is not UTF-8 text. Save it as 'CSV UTF-8'.")
    reader = csv.reader(io.StringIO(text), skipinitialspace=True)
    rows = {line: [cell.strip() for cell in row] for line, row in enumerate(reader, 1)}
    rows = {line: row for line, row in rows.items() if any(row)}
    if len(rows) < 2:
        raise ValueError("it has no rows of data.")
    header = [name.lower() for name in rows.pop(min(rows))]
    if header[0] == "" and all(header[1:]) and "date" not in header:
        header[0] = "date"  # pandas and R leave the dates' column without a name
    if "date" not in header:
        _explain_header(header, rows)
    for line, row in rows.items():
        if len(row) != len(header):
            cause = (
                "Decimal commas? Use points." if len(row) > len(header) else "Mend or delete it."
            )
            raise ValueError(
                f"line {line} has {len(row)} cells where the header has {len(header)}: "
                f"{','.join(row)!r}. {cause}"
            )
    return pd.DataFrame(rows.values(), index=list(rows), columns=header)


def _explain_header(header: list[str], rows: dict[int, list[str]]) -> None:
    """Raise the reason why the first row does not name a date column."""
    for line, row in list(rows.items())[:50]:
        if "date" in [cell.lower() for cell in row]:
            raise ValueError(
                f"the column names are on line {line}, below a title row or notes. "
                "Delete the lines above them."
            )
    last_row = ",".join(rows[max(rows)])
    for mark, name in {";": "semicolons", "\t": "tabs", "|": "bars"}.items():
        if mark in last_row:
            raise ValueError(
                f"its cells are separated by {name}. Save it with commas between the cells "
                "and with decimal points."
            )
    raise ValueError(
        f"its first row, {','.join(header)[:80]!r}, names no 'date' column. "
        "A plain CSV starts with a row such as date,prcp,tmax,tmin."
    )


def _metric(cells: pd.Series, units: str | None) -> pd.Series:
    """Read a column; if it is rain or temperature, in mm or °C and within what weather can do."""
    values = _numbers(cells)
    code = "If it is a code for a missing value, leave the cell empty."
    if cells.name == "prcp":
        _refuse(cells, (values < 0) | values.isin([999.9, 9999]), f"is no rainfall. {code}")
        return values * 25.4 if units == "standard" else values
    if cells.name in ("tmax", "tmin"):
        values = (values - 32) / 1.8 if units == "standard" else values
        advice = f"is no air temperature. {code} If it is in °F, pass --units standard."
        _refuse(cells, (values < -95) | (values > 60), advice)
    return values


def _numbers(cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    unread = ~np.isfinite(numbers) & ~cells.str.lower().isin(MISSING)
    _refuse(cells, unread & cells.str.contains(","), "has a decimal comma. Use decimal points.")
    _refuse(cells, unread & cells.str.upper().eq("T"), "looks like a trace. Write it as 0.")
    _refuse(cells, unread, "is not a number. Leave the cell empty where a value is missing.")
    return numbers


def _dates(cells: pd.Series) -> pd.DatetimeIndex:
    local = cells.str.replace(TIME_ZONE, "", regex=True)
    _refuse(
        cells,
        ~local.str.fullmatch(YEAR_FIRST),
        "is not written YYYY-MM-DD. Day-first and month-first dates can be mistaken for each "
        "other, so put the year first.",
    )
    dates = pd.to_datetime(local, format="ISO8601", errors="coerce")
    _refuse(cells, dates.isna(), "is not a day of the calendar (YYYY-MM-DD).")
    _refuse(cells, dates.duplicated(), "comes twice. Keep one station, with a row for each date.")
    return pd.DatetimeIndex(dates, name="date").as_unit("s")


def _refuse(cells: pd.Series, wrong: pd.Series, reason: str) -> None:
    if wrong.any():
        line = wrong.idxmax()
        raise ValueError(f"{cells[line]!r} in column {cells.name!r}, line {line}, {reason}")
