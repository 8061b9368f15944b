"""Read a plain table into a dated frame."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from skcopula._record.units import VARIABLES, read_variable, words
from skcopula.datasets.cells import refuse
from skcopula.datasets.choosing import choose_station
from skcopula.datasets.digits import join_parts
from skcopula.datasets.options import Options, UnknownFormatError
from skcopula.datasets.plain import dates as date_cells
from skcopula.datasets.plain.headings import (
    Heading,
    date_role,
    read_headings,
    station_columns,
    with_groups,
)
from skcopula.datasets.plain.layout import Layout
from skcopula.datasets.plain.numbers import NumberReader, looks_like_number, shown_marks
from skcopula.datasets.plain.weather import in_our_units, without_units

NAME = "plain table"

_SUMMARY = re.compile(
    r"((grand|sub|monthly|annual|yearly|\d{4}) ?)?(totals?|totale"
    r"|sum|summe|gesamt|mean|average|avg)\b"
    r"|(max|min)(imum)?$"
)
_N_SAMPLED = 40  # rows that show the decimal mark


def read(layout: Layout, options: Options) -> pd.DataFrame:
    """Return the table's rows by date: rain and temperature first, in mm and °C."""
    assert layout.header is not None
    position, first = layout.header
    headings = _headings(layout, options)
    sample = [row for row in layout.top[first : first + _N_SAMPLED] if any(row)]
    parts = _date_columns(headings, sample)
    others = [heading for heading in headings if heading not in parts.values()]
    marks = shown_marks(cell for h in others for cell in _cells_of(h, sample))
    # Identifiers keep their leading zeros.
    names = [h for h in others if not h.is_variable and _has_leading_zeros(_cells_of(h, sample))]
    names += station_columns(others)
    as_text = [h.position for h in [*names, *map(parts.get, ("date", "time"))] if h is not None]
    width = max(len(headings), *map(len, layout.top[first:]))
    decimal = options.decimal or ("," if marks == {","} else ".")
    dtypes, dates = dict.fromkeys(as_text, "object"), None
    if lead := parts.get("date"):
        # As bytes, dates are read in a fraction of the time.
        size = max(map(len, _cells_of(lead, sample))) + 4
        rows = layout.body(first, width, dtypes | {lead.position: f"S{size}"}, decimal)
        if options.dayfirst is None and (order := re.search("dd.?mm|mm.?dd.?y", words(lead.label))):
            options = replace(options, dayfirst=order[0].startswith("d"))
        stamps = np.asarray(rows.pop(lead.position), f"S{size}")
        dates = pd.Series(date_cells.read_quickly(stamps, options), rows.index)
    if dates is None or dates.hasnans:
        rows = layout.body(first, width, dtypes, decimal)

    n_lines = len(rows)
    rows, dates, notes = _dated_rows(rows, dates, parts, others, options)
    _require_even_rows(layout, rows, headings, n_lines)
    numbers = NumberReader(marks, options)
    rows = _of_one_station(rows, others, dates, options)
    cells = {h.position: rows[h.position].rename(h.label) for h in others}
    columns = {
        h.position: cells[h.position].str.strip()
        if h in names
        else _read_column(cells[h.position], h, numbers)
        for h in others
    }
    index = pd.DatetimeIndex(dates if len(dates) == len(rows) else dates[rows.index], name="date")
    title = " ".join([*layout.lines[: max(position, 0)], *notes])
    others = [h for h in others if h.label or columns[h.position].notna().any()]
    if not any(h.is_variable or columns[h.position].dtype.kind == "f" for h in others):
        raise ValueError(
            "it has dates but no column of numbers. If its cells are not separated by "
            f"{layout.sep!r}, pass sep=."
        )
    in_our_units(columns, others, index, title, options)
    return _as_frame(columns, others, index)


def _read_column(cells: pd.Series, heading: Heading, numbers: NumberReader) -> pd.Series:
    if not heading.is_variable:
        return numbers.read(cells)
    return numbers.read(without_units(cells, heading), heading.name)


def _headings(layout: Layout, options: Options) -> list[Heading]:
    assert layout.header is not None
    position, first = layout.header
    if isinstance(options.columns, list | tuple):
        labels, width = list(map(str, options.columns)), len(layout.top[first])
        if len(labels) != width:
            raise ValueError(f"columns lists {len(labels)} names, and the table has {width}.")
        return read_headings(labels, [], [], options)
    if position < 0:
        raise ValueError(
            f"no row names its {len(layout.top[first])} columns. List them in their order, as in "
            "columns=['date', 'prcp', ...]."
        )
    labels = layout.top[position]
    above = layout.top[position - 2 : position] if position >= 2 else []
    if above and not any(labels[1:]) and all(len(row) == len(labels) > 1 for row in above):
        # pandas writes two levels of columns above a row that names the dates alone.
        return read_headings([labels[0], *above[0][1:]], [], above[1], options)
    row = layout.top[first]
    dates_first = date_cells.looks_like_date(row[0]) and read_variable(labels[0])
    if len(labels) == len(row) - 1 and (dates_first or layout.lines[first].startswith('"1"')):
        labels = ["", *labels]  # R leaves the column of row names out of the header
    if any(re.fullmatch(r"(PRCP|TEMP)_ATTRIBUTES|REPORT_TYPE", label) for label in labels):
        raise UnknownFormatError(
            "it is a NOAA product with units and codes of its own. Order the Daily Summaries."
        )
    below = [row for row in layout.top[position + 1 : first] if any(row)]
    if below and any(map(looks_like_number, below[0])):
        raise ValueError(f"the row below the header, {below[0]}, has no date. Fill it in.")
    if position and len(layout.top[position - 1]) > 1:
        labels = with_groups(labels, layout.top[position - 1], is_above=True)
    if below:
        labels = with_groups(labels, below[0], is_above=False)
    return read_headings(labels, below[0] if below else [], [], options)


def _cells_of(heading: Heading, sample: list[list[str]]) -> list[str]:
    return [row[heading.position] for row in sample if heading.position < len(row)]


def _has_leading_zeros(cells: list[str]) -> bool:
    return any(re.fullmatch(r"0\d{3,}", cell) for cell in cells)


def _date_columns(headings: list[Heading], sample: list[list[str]]) -> dict[str, Heading]:
    """Return the columns that give the dates, by their parts in them."""
    roles: dict[str, list[Heading]] = {}
    for heading in headings:
        if (role := date_role(heading.name)) and any(_cells_of(heading, sample)):
            roles.setdefault(role, []).append(heading)
    dated = [h for h in headings if any(map(date_cells.looks_like_date, _cells_of(h, sample[:3])))]
    named = [h for role in ("date", "time", "day", "month") for h in roles.get(role, [])]
    found = [h for h in named if h in dated]
    if not found and "year" not in roles:
        found = roles.get("date") or dated or roles.get("time", [])
    elif not found and not {"day", "doy"} & set(roles):
        # "Date" beside a year and a month is the day of the month.
        found = dated or ([] if "month" in roles else roles.get("date", []))
        roles |= {"day": roles["date"]} if "date" in roles else {}
    rivals = [h for h in found if date_role(h.name) == date_role(found[0].name)]
    chosen = [h for h in rivals if h.name == "date" != h.label] or rivals
    if len({tuple(_cells_of(h, sample)) for h in chosen}) > 1:
        raise ValueError(
            f"{' and '.join(repr(h.label) for h in chosen)} could each be the date. Choose one, as "
            f"in columns={{{chosen[0].label!r}: 'date'}}."
        )
    if chosen:
        parts = {"date": chosen[0]}
        clocks = [] if ":" in "".join(_cells_of(chosen[0], sample)) else ["time", "hour", "minute"]
    elif "year" in roles:
        parts = {r: roles[r][0] for r in ("year", "month", "day", "doy") if r in roles}
        clocks = ["time", "hour", "minute"]
    else:
        raise ValueError("no column holds dates. Name one, as in columns={'When': 'date'}.")
    # The hour at which a daily gauge was read is a column like any other.
    days = [
        tuple(row[h.position] for h in parts.values() if h.position < len(row)) for row in sample
    ]
    if len(set(days)) < len(days):
        clock = {r: roles[r][0] for r in clocks if r in roles and roles[r][0] not in dated}
        parts |= {"time": clock["time"]} if "time" in clock else clock
    return parts


def _dated_rows(
    rows: pd.DataFrame,
    dates: pd.Series | None,
    parts: dict[str, Heading],
    others: list[Heading],
    options: Options,
) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    """Return the rows of data, all their dates, and the notes that stood among them."""
    lead, notes = parts.get("date") or parts["year"], []
    if dates is None or dates.hasnans:
        cells = rows[lead.position]
        unread = cells if dates is None else cells[dates.isna()]
        undated = unread.isna().to_numpy()
        if unread.dtype.kind not in "fiu":
            undated = ~np.array([_begins_date(str(cell)) for cell in unread.tolist()])
        if len(odd := unread.index[undated]):
            notes = _notes(rows.loc[odd].dropna(how="all"), lead, others)
            rows, dates = rows.drop(odd), None if dates is None else dates.drop(odd)
    if "date" not in parts:
        rows, dates = _join_dates(rows, parts, others, options)
    elif dates is None or dates.hasnans:
        dates = date_cells.read_dates(rows[lead.position].rename(lead.label), options)
    if "time" in parts:
        clocks = rows[parts["time"].position].rename(parts["time"].label)
        dates = dates + date_cells.read_clocks(clocks, dates)
    for role, seconds, most in (("hour", 3600, 24), ("minute", 60, 59)):
        if role in parts:
            cells = rows[parts[role].position].rename(parts[role].label)
            if cells.astype(str).str.contains(":").any():
                dates = dates + date_cells.read_clocks(cells, dates)
                continue
            counts = pd.to_numeric(cells, errors="coerce")
            refuse(cells.astype(str), ~counts.between(0, most), f"is no {role} from 0 to {most}.")
            dates = dates + pd.to_timedelta(counts * seconds, unit="s")
    return rows, dates, notes


def _begins_date(cell: str) -> bool:
    if cell.lstrip()[:1].isdigit():
        return "total" not in cell.lower()
    return date_cells.looks_like_date(cell.strip())


def _notes(rows: pd.DataFrame, lead: Heading, others: list[Heading]) -> list[str]:
    """Return the rows without a date that are remarks, and refuse those that hold data."""
    notes = []
    for line, row in rows.iterrows():
        cells = row.dropna().astype(str).str.strip()
        cells = cells[cells != ""]
        text = " ".join(cells)
        is_summary = any(_SUMMARY.match(words(cell)) for cell in cells.iloc[:1]) or text[:1] == "#"
        if not is_summary and any(map(looks_like_number, cells)):
            raise ValueError(
                f"line {line}, {text[:80]!r}, has values but no date in {lead.label!r}. Fill the "
                "date in, or delete the row if it is not data."
            )
        if date_role(cells.get(lead.position, "")):
            if any(words(cells.get(h.position, "")) != words(h.label) for h in others):
                raise ValueError(f"line {line} begins another table. Give each a file of its own.")
        else:
            notes.append(text)
    return notes


def _join_dates(
    rows: pd.DataFrame, parts: dict[str, Heading], others: list[Heading], options: Options
) -> tuple[pd.DataFrame, pd.Series]:
    raw = {
        role: rows[parts[role].position]
        for role in ("year", "month", "day", "doy")
        if role in parts
    }
    numbers = {role: pd.to_numeric(cells, errors="coerce") for role, cells in raw.items()}
    year = numbers["year"]
    if year.max() < 100:
        year = date_cells.full_years(year, raw["year"].astype(str).rename("year"), options)
    if "month" in raw and ("day" in raw or "doy" not in raw):
        month, day = date_cells.month_numbers(raw["month"]), numbers.get("day", 1)
    else:
        month, day = 0, numbers.get("doy", numbers.get("day", 1))
    dates = pd.Series(join_parts(year, month, day), rows.index)
    if not (valid := dates.notna()).all():
        # A form with 31 rows for each month leaves 30 February empty.
        filled = rows[[h.position for h in others if h.is_variable] or slice(None)].notna()
        wrong = ~valid & filled.any(axis=1)
        if wrong.any():
            text = rows.loc[wrong, [cells.name for cells in raw.values()]].head(1).astype(str)
            cells = text.fillna("").agg("-".join, axis=1).rename("date")
            refuse(cells, cells.notna(), "is not a day of the calendar.")
        return rows[valid], dates[valid]
    return rows, dates


def _require_even_rows(
    layout: Layout, rows: pd.DataFrame, headings: list[Heading], n_lines: int
) -> None:
    """Refuse a row whose values may stand in the wrong columns."""
    assert layout.header is not None
    first, width = layout.header[1], len(headings)
    extra = [position for position in rows if position >= width]
    if extra and (beyond := rows[extra].notna().any(axis=1)).any():
        raise layout.ragged(layout.lengths(first)[rows.index[beyond]], width)
    kept = [h for h in headings if h.position in rows]
    numeric = [h.position for h in kept if h.is_variable or rows[h.position].dtype.kind == "f"]
    named = [position for position in numeric if headings[position].label]
    last = max(named if named and layout.sep != " " else [h.position for h in kept], default=None)
    if last is None or not rows[last].hasnans:
        return
    if not layout.is_even(first, n_lines, width + len(extra)):
        lengths = layout.lengths(first)[rows.index]
        if (short := (lengths <= last) & (lengths > 1)).any():
            raise layout.ragged(lengths[short], width)


def _of_one_station(
    rows: pd.DataFrame, others: list[Heading], dates: pd.Series, options: Options
) -> pd.DataFrame:
    found = station_columns(others)
    if not found and (options.station is not None or not pd.Index(dates).is_unique):
        found = station_columns(others, perhaps=True)
    if not found and options.station is not None:
        raise ValueError(
            "no column names its stations. Leave out station=, or name that column, as in "
            "columns={'Gauge': 'station'}."
        )
    if not found or (options.station is None and rows[found[0].position].nunique() < 2):
        return rows
    ids, names = (
        rows[h.position].fillna("").astype(str).str.strip().rename(h.label)
        for h in (found[0], found[-1])
    )
    return choose_station(rows, ids, options.station, names)


def _as_frame(
    columns: dict[int, pd.Series], headings: list[Heading], index: pd.DatetimeIndex
) -> pd.DataFrame:
    if headings[0].site is None:
        headings = sorted(headings, key=lambda h: VARIABLES.index(h.name) if h.is_variable else 9)
    record: dict[object, object] = {}
    for heading in headings:
        values = columns[heading.position]
        if not heading.name and np.array_equal(
            values, values.iloc[:1].sum() + np.arange(len(index))
        ):
            continue  # the row numbers that pandas and R write
        key = heading.key if heading.name else f"column {heading.position + 1}"
        record[f"{key} ({heading.position + 1})" if key in record else key] = values.to_numpy()
    return pd.DataFrame(record, index)  # a copy, since what pandas parsed is read-only
