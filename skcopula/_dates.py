"""Dates as users hold them: in an index or a column, as timestamps, periods or text."""

import datetime
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

HOW_TO_SET_DATES = (
    'Put the dates in the index, as in X.index = pd.to_datetime(X.pop("date"), format="%d/%m/%Y").'
)

_YEAR_FIRST = re.compile(r"\s*\d{4}([-/]\d\d?|([-/.]\d\d?){2}([ T].*)?)\s*")
_YEAR_LAST = re.compile(r"\s*\d\d?(?P<mark>[-/.])\d\d?[-/.]\d{2,4}(?P<time> .*)?\s*")
_NAMED_MONTH = re.compile(r"\s*(\d\d?[ -][A-Za-z]{3,9}|[A-Za-z]{3,9}( \d\d?,?)?)[ -]\d{4}\s*")


def holds_dates(labels: pd.Index | pd.Series) -> bool:
    """Tell whether an index or a column is meant as dates."""
    kind = labels.dtype.kind
    if kind == "M" or isinstance(labels.dtype, pd.PeriodDtype):
        return True
    if len(labels) == 0:
        return False
    first = labels.array[0] if kind == "O" and not isinstance(labels, pd.MultiIndex) else None
    if isinstance(first, str) and any(
        form.fullmatch(first) for form in (_YEAR_FIRST, _YEAR_LAST, _NAMED_MONTH)
    ):
        return True
    if kind in "iu" and str(labels.name).lower() == "date":
        return bool(labels.min() > 10_000_000)  # as in 19991231
    return isinstance(first, datetime.date)


def parse_dates(labels: pd.Index | pd.Series) -> pd.DatetimeIndex:
    """Return the dates that `labels` hold, or say why they can be read in more than one way."""
    index = pd.Index(labels)
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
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


def local_times(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Drop the time zone, so that neither days nor hours are uneven at a clock change."""
    if dates.tz is None or len(dates) == 0:
        return dates.tz_localize(None)
    clock = dates.tz_localize(None)
    if clock.normalize().is_unique:
        return clock
    return dates.tz_convert(None) + dates.min().utcoffset()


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
