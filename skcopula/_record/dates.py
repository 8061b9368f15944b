"""Dates as users hold them: in an index or a column, as timestamps, periods or text."""

import datetime
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula._record.years import DAY

HOW_TO_SET_DATES = (
    'Put the dates in the index, as in X.index = pd.to_datetime(X.pop("date"), format="%d/%m/%Y").'
)

_CF_UNITS = "seconds since 1970-01-01"
_CLOCK_CHANGE = 3 * 3600  # seconds, at most
# Python's time zones end with the year 9999, so a longer path keeps to standard time.
_LAST_CLOCK_CHANGE = np.datetime64("9999-12-30", "s").astype(np.int64)

_YEAR_FIRST = re.compile(r"\s*\d{4}([-/]\d\d?|([-/.]\d\d?){2}([ T].*)?)\s*")
_YEAR_LAST = re.compile(r"\s*\d\d?(?P<mark>[-/.])\d\d?[-/.]\d{2,4}(?P<time> .*)?\s*")
_NAMED_MONTH = re.compile(r"\s*(\d\d?[ -][A-Za-z]{3,9}|[A-Za-z]{3,9}( \d\d?,?)?)[ -]\d{4}\s*")


def holds_years(labels: pd.Index | pd.Series) -> bool:
    """Tell whether labels are an index of distinct years, as the indices' ``by_year`` gives.

    A column of that name is not: it may be a covariate.
    """
    named = isinstance(labels, pd.Index) and str(labels.name).lower() == "year"
    return named and labels.dtype.kind in "iu" and labels.is_unique and not labels.hasnans


def holds_dates(labels: pd.Index | pd.Series) -> bool:
    """Tell whether an index or a column is meant as dates."""
    kind = labels.dtype.kind
    if kind == "M" or isinstance(labels.dtype, pd.PeriodDtype):
        return True
    if len(labels) == 0:
        return False
    if holds_years(labels):
        return True
    first = labels.array[0] if kind == "O" and not isinstance(labels, pd.MultiIndex) else None
    if isinstance(first, str) and any(
        form.fullmatch(first) for form in (_YEAR_FIRST, _YEAR_LAST, _NAMED_MONTH)
    ):
        return True
    if kind in "iu" and str(labels.name).lower() == "date":
        return bool(labels.min() > 10_000_000)  # as in 19991231
    return isinstance(first, datetime.date) or hasattr(first, "calendar")


def parse_dates(labels: pd.Index | pd.Series) -> pd.Index:
    """Return the dates that `labels` hold, or say why they can be read in more than one way."""
    index = pd.Index(labels)
    if holds_years(labels):
        return pd.DatetimeIndex((index.to_numpy(np.int64) - 1970).astype("M8[Y]").astype("M8[s]"))
    if isinstance(index, pd.PeriodIndex) or system_of(index):
        return index
    if index.dtype.kind == "M" or isinstance(index[0], datetime.date):
        return pd.DatetimeIndex(index)
    text = index.astype(str).str.strip()
    readings: list[pd.DatetimeIndex] = []
    for form in _formats(text[0]):
        with suppress(ValueError):
            readings.append(pd.to_datetime(text, format=form))
    if readings and readings[0].equals(readings[-1]):
        return readings[0]
    fault = "could be day-first or month-first" if readings else "cannot all be read in one format"
    where = "the index" if index.name is None else repr(index.name)
    raise ValueError(f"The dates in {where}, such as {text[0]!r}, {fault}. {HOW_TO_SET_DATES}")


def _formats(example: str) -> list[str]:
    match = _YEAR_LAST.fullmatch(example)
    if match is None:
        return ["mixed" if _NAMED_MONTH.fullmatch(example) else "ISO8601"]
    time = ("", " %H:%M", " %H:%M:%S")[min(example.count(":"), 2)]
    return [match["mark"].join([*order, "%Y"]) + time for order in (["%d", "%m"], ["%m", "%d"])]


def read_dates(dates: Any) -> pd.Index:
    """Return a sequence of dates, read as an index would be."""
    index = pd.Index(dates)
    if not holds_dates(index):
        raise ValueError(
            f"dates must be a DatetimeIndex or a sequence of dates; got {index.dtype}."
        )
    return parse_dates(index)


def system_of(dates: pd.Index) -> str | None:
    """Return the name of the CF calendar that dates are in, or None for pandas' own."""
    return getattr(dates[0], "calendar", None) if dates.dtype == object and len(dates) else None


def zone_of(dates: pd.Index) -> tuple[Any, int | None]:
    """Return the time zone, by its name if it has one, and the seconds of its standard time."""
    zone = getattr(dates, "tz", None)
    if zone is None:
        return None, None
    first = dates.min()
    offset = first.utcoffset() - (first.dst() or datetime.timedelta())
    return getattr(zone, "key", getattr(zone, "zone", zone)), int(offset.total_seconds())


def as_seconds(dates: pd.Index, zone: Any = None, utc_offset: int | None = None) -> Array:
    """Return seconds since 1970: on the clocks of a `zone`, or at a fixed offset from UTC."""
    if system := system_of(dates):
        import cftime

        return np.rint(cftime.date2num(np.asarray(dates), _CF_UNITS, system)).astype(np.int64)
    if isinstance(dates, pd.PeriodIndex):
        dates = dates.to_timestamp()
    shift = 0
    if dates.tz is not None and utc_offset is not None:
        dates, shift = dates.tz_convert(None), utc_offset
    elif dates.tz is not None:
        dates = dates.tz_convert(zone or dates.tz).tz_localize(None)
    per_second = np.timedelta64(1, "s") // np.timedelta64(1, dates.unit)
    return (dates.asi8 + per_second // 2) // per_second + shift


def as_index(seconds: Array, system: str | None, zone: Any, utc_offset: int | None) -> pd.Index:
    """Undo `as_seconds`. The dates are kept in seconds, so that they outlast 2262."""
    if system:
        import cftime
        from xarray import CFTimeIndex

        return CFTimeIndex(cftime.num2date(seconds, _CF_UNITS, system), name="date")
    naive = seconds - utc_offset if utc_offset else seconds
    index = pd.DatetimeIndex(naive.view("M8[s]"), name="date", copy=False)
    if zone is None:
        return index
    if seconds.max(initial=0) > _LAST_CLOCK_CHANGE:
        standard = zone_of(pd.DatetimeIndex(["2020"], tz=zone))[1] or 0
        zone = datetime.timezone(datetime.timedelta(seconds=standard))
    if utc_offset is not None:
        return index.tz_localize("UTC").tz_convert(zone)
    return index.tz_localize(zone, np.ones(len(index), bool), nonexistent="shift_forward")


def day_shift(seconds: Array) -> int:
    """Return the seconds to add to daily readings, so that each falls in a day of its own.

    London's midnights are 00:00 and 23:00 in UTC, and a reading time may move during a day.
    """
    clock = seconds % DAY
    if (clock == clock[:1]).all():
        return 0
    clock = np.unique(clock)
    if ((clock + _CLOCK_CHANGE) % DAY < 2 * _CLOCK_CHANGE).all() and np.ptp(clock) > DAY // 2:
        return _CLOCK_CHANGE
    n_rows = len(np.unique(seconds))
    latest = int(clock[np.diff(clock).argmax() + 1])
    for shift in (0, DAY - latest):
        if len(np.unique((seconds + shift) // DAY)) == n_rows:
            return shift
    return 0


def as_timestamp(value: Any, name: str = "start") -> np.datetime64:
    """Return one date given as text, a date, a period or a year."""
    if isinstance(value, np.datetime64) and not np.isnat(value):
        return value.astype("M8[s]")
    if isinstance(value, int | np.integer):
        return np.datetime64(f"{value:04d}-01-01", "s")
    if isinstance(value, pd.Period):
        value = value.start_time
    if isinstance(value, str) and _YEAR_LAST.fullmatch(value):
        raise ValueError(f"{name}={value!r} is ambiguous. Write it year first: '2030-12-31'.")
    with suppress(TypeError, ValueError):
        if (date := pd.Timestamp(value)) is not pd.NaT:
            return date.tz_localize(None).as_unit("s").to_datetime64()
    raise ValueError(f"{name} must be a date such as '2030-12-31'; got {value!r}.")
