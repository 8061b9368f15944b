"""From lines of text to cells, numbers and dates.

Cells are indexed by line number, so that an error can point to its line.
"""

import csv
import io
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula.datasets.digits import join_parts, read_digits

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
    header = next(csv.reader([lines[start]], delimiter=separator, skipinitialspace=True))
    names, text = [name.strip().upper() for name in header], "\n".join(lines[start:]).rstrip()
    # Categories let the work on a column be done once for each distinct cell.
    dtypes = {j: object if re.search("DAT(E|UM)", n) else "category" for j, n in enumerate(names)}
    try:
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            header=None,
            dtype=dtypes,
            skipinitialspace=True,
            skip_blank_lines=False,
            na_filter=False,
            low_memory=False,
        )
    except pd.errors.ParserError:
        _require_whole_rows(lines, start, separator, first_line)
        raise
    cells = cells.set_axis(names, axis=1).set_axis(cells.index + start + first_line)
    # No row has too many cells, so without quotes their total shows whether one has too few.
    are_whole = '"' not in text and text.count(separator) == (len(names) - 1) * len(cells)
    if not are_whole and (cells.iloc[:, -1] == "").any():
        _require_whole_rows(lines, start, separator, first_line)
    leads = [cell for cell in distinct(cells.iloc[:, 0]) if cell == header[0] or not cell.strip()]
    doubtful = cells[cells.iloc[:, 0].isin(leads)]
    odd = [list(row) == header or not "".join(row).strip() for row in doubtful.to_numpy(object)]
    cells = cells.iloc[1:] if sum(odd) == 1 else cells.drop(doubtful.index[odd])
    if cells.empty:
        raise ValueError("it has no rows of data.")
    return cells


def _require_whole_rows(lines: Sequence[str], start: int, separator: str, first_line: int) -> None:
    rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    lengths = np.fromiter(map(len, rows), int)
    for row in np.flatnonzero(lengths != lengths[0]).tolist():
        if (line := lines[start + row]).strip(f"{separator} \t"):
            raise ValueError(
                f"line {start + row + first_line} has {lengths[row]} cells where the header has "
                f"{lengths[0]}: {line[:80]!r}. Was the file cut short or edited?"
            )


def column(cells: pd.DataFrame, name: str) -> pd.Series:
    """Take a column that the format requires, without its padding."""
    if list(cells.columns).count(name) != 1:
        raise ValueError(f"it needs one column {name}, and has {', '.join(cells.columns)}.")
    text = cells[name]
    if text.dtype != object or (joined := "".join(text.tolist())).split() != [joined]:
        return text.map(str.strip)
    return text


def distinct(text: pd.Series) -> list[str]:
    """Return the different cells of a column."""
    return text.unique().tolist()


def refuse(text: pd.Series, wrong: pd.Series, reason: str) -> None:
    """Raise an error that points to the first wrong cell, if there is one."""
    if wrong.any():
        line = wrong.idxmax()
        raise ValueError(f"{text[line]!r} ({text.name}, line {line}) {reason}")


def to_numbers(text: pd.Series) -> pd.Series:
    """Convert cells to floats, an empty one or NA to NaN."""
    places, cells = pd.factorize(text)
    cells = pd.Series(np.asarray(cells, object))
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    unread = ~np.isfinite(numbers) & ~cells.isin(["", "NA", "NaN"]).to_numpy()
    advice = "is not a number. Use the file as its publisher issued it."
    refuse(text, pd.Series(unread[places], text.index), advice)
    return pd.Series(numbers[places], text.index, name=text.name)


def to_periods(text: pd.Series, layout: str) -> pd.PeriodIndex:
    """Convert cells to days, or to months if the ``strptime`` layout names no day."""
    dates = read_digits(as_bytes(text), layout)
    example = pd.Timestamp("1999-12-31").strftime(layout)
    reason = f"is not a date like {example}. Was the file saved by a spreadsheet?"
    refuse(text, pd.Series(np.isnat(dates), text.index), reason)
    return as_periods(dates, "M" if layout.endswith("%m") else "D")


def as_bytes(text: pd.Series) -> Array:
    """Return cells as byte strings, with ? for what is not ASCII."""
    cells = text.tolist()
    try:
        return np.array(cells, f"S{max(map(len, cells), default=0)}")
    except UnicodeEncodeError:
        return np.array([cell.encode("ascii", "replace") for cell in cells])


def as_periods(dates: Array, step: str) -> pd.PeriodIndex:
    """Return the days ("D") or the months ("M") of dates."""
    return pd.PeriodIndex.from_ordinals(dates.astype(f"M8[{step}]").view("i8"), freq=step)


def join_date(cells: pd.DataFrame, year: str, month: str | None, day: str | None) -> pd.PeriodIndex:
    """Read the days or months that some columns give; a day without a month is that of the year."""
    parts = {name: to_numbers(column(cells, name)) for name in (year, month, day) if name}
    dates = join_parts(parts[year], parts[month] if month else 0, parts[day] if day else 1)
    if np.isnat(dates).any():
        wrong = cells.loc[np.isnat(dates), list(parts)].head(1).astype(str).agg("-".join, axis=1)
        refuse(wrong.rename("date"), wrong.notna(), "is not a date of the calendar.")
    return as_periods(dates, "D" if day else "M")


def find_variables(cells: pd.DataFrame, variables: Mapping[str, str]) -> dict[str, str]:
    """Map our name of each variable that the file holds to the publisher's."""
    found = {ours: theirs for theirs, ours in variables.items() if theirs in cells}
    if not found:
        raise ValueError(
            "it holds no daily or monthly precipitation or air temperature "
            f"({', '.join(variables)}), only {', '.join(cells.columns)}."
        )
    return found
