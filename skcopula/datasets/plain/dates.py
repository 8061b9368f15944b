"""Dates in any usual spelling, in one column or in several."""

import calendar
import re
from itertools import product

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula.datasets.cells import refuse
from skcopula.datasets.digits import MONTHS, join_parts, read_digits
from skcopula.datasets.options import Options

_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+"
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*([ap]m)?\s*(?:z|utc|gmt|([-+]\d\d):?(\d\d)?)?"
_DATE = re.compile(
    rf"(?:{_WEEKDAY})?(?:\d{{1,4}}([-/.]) ?\d\d?\1 ?\d{{1,4}}\.?|\d{{4}}[-/]\d\d?|\d\d?/\d{{4}}"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*)?{_MONTH}"
    rf"[-/ ]*(?:\d\d?(?:st|nd|rd|th)?[-/, ]+)?\d{{2,4}}"
    rf"|(?:1[6-9]|2\d)\d\d[01]\d[0-3]\d|\d{{4}}年\d\d?月\d\d?日)(?:[t, ]+{_CLOCK})?",
    re.IGNORECASE,
)
_BEFORE_CLOCK = re.compile(r"[Tt, ]+(?=\d\d?:)")
_PACKED = {
    4: ["%Y"],
    6: ["%Y%m", "%y%m%d", "%d%m%y", "%m%d%y"],
    7: ["%Y%j"],
    8: ["%Y%m%d", "%d%m%Y", "%m%d%Y"],
    10: ["%Y%m%d%H"],
    12: ["%Y%m%d%H%M"],
}
_SERIAL_ZERO = {"excel": "1899-12-30", "excel1904": "1904-01-01"}
_N_TRIED = 60  # cells, on which wrong formats are ruled out cheaply


def looks_like_date(cell: str) -> bool:
    """Tell whether a cell is written as a date, and not as a mere number might be."""
    return _DATE.fullmatch(cell) is not None


def read_quickly(cells: Array, options: Options) -> Array:
    """Read byte strings in the one format that suits a sample of them. What is left is NaT.

    This is the short way for ordinary dates. `read_dates` reads the rest, or says what is wrong.
    """
    sample = cells[:: 1 + len(cells) // _N_TRIED].copy()
    text = [cell.decode(errors="replace") for cell in sample.tolist() if cell[:1].isalnum()]
    formats = []
    if text and not options.date_format:
        day, *clock = _BEFORE_CLOCK.split(text[0], 1)
        formats = _formats(day.lower(), options) if len(day) > 6 else []
        if clock:
            form = ":".join(["%H", "%M", "%S"][: clock[0].count(":") + 1])
            formats = [each + text[0][len(day) : -len(clock[0])] + form for each in formats]
    if len(formats) > 1 and text[0].isdecimal():  # 19991231, if its century is a likely one
        formats = ["%Y%m%d"] * all("17" <= cell[:2] <= "21" for cell in text) * (len(text) > 12)
    elif len(formats) > 1:
        n_read = {form: np.count_nonzero(~np.isnat(read_digits(sample, form))) for form in formats}
        formats = [form for form in formats if n_read[form] == max(n_read.values())]
    if len(formats) != 1:
        return np.full(len(cells), "NaT", "M8[s]")
    return read_digits(cells, formats[0])


def read_dates(cells: pd.Series, options: Options) -> pd.Series:
    """Read a column of dates, with or without a time of day. Its index is the line."""
    cells = cells.fillna("").map(str.strip)
    refuse(cells, cells == "", "is no date. Fill it in, or delete the row.")
    if options.date_format in _SERIAL_ZERO:
        days = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
        refuse(cells, ~days.between(1, 99_999), "is not a spreadsheet's number of a day.")
        seconds = (days * 86400).round().to_numpy("int64").astype("m8[s]")
        return pd.Series(np.datetime64(_SERIAL_ZERO[options.date_format]) + seconds, cells.index)
    if options.date_format:
        return _with_century(cells, cells, options.date_format, options)
    days, clocks = cells, None
    if re.fullmatch(r"\d+\.0", cells.iloc[0]):  # 19991231.0
        days = cells.str.removesuffix(".0")
    if ":" in "".join(cells.tolist()):
        pairs = [(*_BEFORE_CLOCK.split(cell, 1), "") for cell in cells.tolist()]
        days, clocks = (
            pd.Series([pair[k] for pair in pairs], cells.index, object, cells.name) for k in (0, 1)
        )
    dates = _read_days(cells, _with_plain_words(days), options)
    return dates if clocks is None else dates + read_clocks(clocks, dates)


def _with_plain_words(days: pd.Series) -> pd.Series:
    """Drop weekdays and the ends of "1st", and cut the names of months to three letters."""
    if not re.search("[A-Za-z]", days.iloc[0]):
        return days
    words = rf"\b{_WEEKDAY}|(?<=\d)(?:st|nd|rd|th)\b|({'|'.join(MONTHS)})[a-z]*\.?"
    return days.str.lower().str.replace(words, r"\1", regex=True)


def _formats(example: str, options: Options) -> list[str]:
    """Return the `strptime` formats that a date could be in."""
    if example.isdecimal():
        formats = _PACKED.get(len(example), [])
    else:
        pieces = re.split(r"(\d+|[a-z]{3})", example)
        codes = [
            ["%b"] if part.isalpha() else ["%Y"] if len(part) == 4 else ["%d", "%m", "%y"]
            for part in pieces[1::2]
        ]
        formats = []
        for chosen in product(*codes) if len(codes) in (2, 3) else []:
            order = "".join(chosen).lower().replace("%b", "%m").replace("%", "")
            # Dates with points never begin with the month, and 2001.5 is no month at all.
            orders = ("dmy", "ymd") if "." in example else ("dmy", "mdy", "ymd", "my", "ym")
            if order in orders and not (order[0] == "y" and "%y" in chosen and "%b" in chosen):
                pieces[1::2] = chosen
                formats.append("".join(pieces))
    if options.dayfirst is not None and any(f.startswith(("%d", "%m")) for f in formats):
        start = "%d" if options.dayfirst else "%m"
        return [f for f in formats if f.startswith(start) or "%b" in f or "%d" not in f] or formats
    return formats


def _read_days(cells: pd.Series, days: pd.Series, options: Options) -> pd.Series:
    example = days.iloc[0]
    formats, first = _formats(example, options), cells.index == cells.index[0]
    if re.fullmatch(r"\d{5}([.,]\d+)?", example):
        usual, old = (np.datetime64(zero) + int(example[:5]) for zero in _SERIAL_ZERO.values())
        refuse(
            cells,
            pd.Series(first, cells.index),
            f"may be a spreadsheet's number of a day. Pass date_format='excel' if it is {usual}, "
            f"date_format='excel1904' if it is {old}, or date_format='%y%j' for year and day.",
        )
    if example.isdecimal():  # strptime also takes 1946111, which could be 11 January or 1 November
        refuse(cells, days.map(len) != len(example), f"is not a date like {example}.")
    tried = days.iloc[:: 1 + len(days) // _N_TRIED]
    n_unread = {form: _parse(tried, form).isna().sum() for form in formats}
    likely = [form for form in formats if n_unread[form] == min(n_unread.values())]
    readings = {form: _parse(days, form) for form in likely}
    whole = {form: dates for form, dates in readings.items() if dates.notna().all()}
    if not whole:
        unread = min((dates.isna() for dates in readings.values()), key=sum, default=first)
        like = "that can be read" if np.asarray(unread)[0] else f"like {cells.iloc[0]!r}"
        refuse(
            cells,
            pd.Series(unread, cells.index),
            f"is not a date {like}. Mend it (a spreadsheet may have changed some dates), or give "
            "the format of them all, as in date_format='%d/%m/%Y'.",
        )
    form, *others = [form for form, dates in whole.items() if _fills_a_year(dates)] or whole
    if rivals := [other for other in others if not whole[other].equals(whole[form])]:
        differ = whole[form] != whole[rivals[0]]
        ways = [
            f"{_argument(each, [form, *rivals])} for {_spelled(whole[each][differ.idxmax()], each)}"
            for each in (form, *rivals)
        ]
        refuse(cells, differ, f"can be read in several ways. Pass {', or '.join(ways)}.")
    return whole[form] if "%y" not in form else _with_century(cells, days, form, options)


def _parse(days: pd.Series, form: str) -> pd.Series:
    dates = pd.to_datetime(days, format=form, errors="coerce", cache=False)
    packed = re.fullmatch("(%.)+", form)  # 01022001 is not in the year 102
    return dates.where(dates.dt.year.between(1600, 2999)) if packed else dates


def _fills_a_year(dates: pd.Series) -> bool:
    """Tell whether over twelve dates follow each other by days or by months, as chance does not."""
    days = np.unique(dates.to_numpy("M8[D]"))
    months = np.unique(days.astype("M8[M]"))
    steps = months if len(months) == len(days) else days
    return len(days) > 12 and np.ptp(steps.astype(int)) < 1.2 * len(steps)


def _argument(form: str, formats: list[str]) -> str:
    if form.startswith(("%d", "%m")) and "%b" not in form and len(set(map(len, formats))) == 1:
        return f"dayfirst={form.startswith('%d')}"
    return f"date_format={form!r}"


def _spelled(date: pd.Timestamp, form: str) -> str:
    year = f"'{date.year % 100:02d}" if "%y" in form else date.year
    return f"{date.day} {calendar.month_name[date.month]} {year}"


def _with_century(cells: pd.Series, days: pd.Series, form: str, options: Options) -> pd.Series:
    dates = pd.to_datetime(days, format=form, errors="coerce", utc="%z" in form)
    refuse(cells, dates.isna(), f"is not a date in the format {form!r}.")
    if "%y" not in form:
        return dates.dt.tz_localize(None)
    days = dates.dt.tz_localize(None).dt
    years = full_years(days.year % 100, cells, options)
    moved = pd.Series(join_parts(years, days.month, days.day), cells.index)
    refuse(cells, moved.isna(), "is not a day of the calendar in that century.")
    return moved + (dates - days.normalize())


def full_years(years: pd.Series, cells: pd.Series, options: Options) -> pd.Series:
    """Give years of two digits their century. Rows in time order may run on into the next."""
    refuse(
        cells,
        pd.Series(options.century is None, cells.index),
        "has a year of two digits. Give the century of the earliest date, as in century=1900 or "
        "century=2000.",
    )
    steps = years.diff().fillna(0)
    turns = (steps < -50).astype(int) - (steps > 50)
    if turns.any():
        onward = steps + 100 * turns
        refuse(
            cells,
            (turns != 0) & (onward > 0).any() & (onward < 0).any(),
            "may be in another century than the row above. Put the rows in time order.",
        )
    centuries = turns.cumsum()
    return years + options.century + 100 * (centuries - centuries.min())


def month_numbers(cells: pd.Series) -> pd.Series:
    """Read months that are numbers or English names; other cells are NaN."""
    if cells.dtype.kind in "fiu":
        return cells
    names = cells.astype(str).str.strip().str[:3].str.lower()
    numbers = names.map({name: number for number, name in enumerate(MONTHS, 1)})
    return pd.to_numeric(cells, errors="coerce").fillna(numbers)


def read_clocks(cells: pd.Series, days: pd.Series) -> pd.Series:
    """Read times of day. Where the offset from UTC changes, hours are kept in standard time."""
    places, distinct = pd.factorize(cells.fillna("").astype(str))
    seconds, offsets = np.zeros((2, len(distinct)), int)
    for k, text in enumerate(distinct):
        match = re.fullmatch(_CLOCK, text.strip().lower() or "0:00")
        if match is None or int(match[1]) > 24 or int(match[2]) > 59:
            refuse(cells, pd.Series(places == k, cells.index), "is not a time of day like 23:59.")
            continue
        hour, minute, second, half, zone, zone_minutes = match.groups("0")
        hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "pm")
        seconds[k] = 3600 * hours + 60 * int(minute) + int(second)
        offsets[k] = 3600 * int(zone) + 60 * int(zone_minutes) * (-1 if zone[0] == "-" else 1)
    if days.duplicated().any():
        seconds -= offsets - offsets.min()
    return pd.Series(seconds[places].astype("m8[s]"), cells.index)
