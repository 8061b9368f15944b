"""Read a station file: recognise its format, and put its values on a full calendar."""

import csv
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skcopula._record.years import DAY
from skcopula.datasets import netcdf
from skcopula.datasets.containers import read_texts
from skcopula.datasets.formats import FORMATS
from skcopula.datasets.options import Options, UnknownFormatError
from skcopula.datasets.plain import reader as plain
from skcopula.datasets.plain.layout import Layout, top_lines
from skcopula.datasets.values import drop_impossible

_MOST_ROWS_ADDED = 10  # for each row of a record of hours or minutes

_Reading = tuple[str, Callable[[], pd.DataFrame]]  # the format's name, and what reads it


def read_station(
    path: str | os.PathLike[str],
    units: str | Mapping[str, str] | None = None,
    station: str | int | None = None,
    *,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    sheet: str | int | None = None,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    century: int | None = None,
    decimal: str | None = None,
    missing: Any = (),
    sep: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a station's record from a table, a workbook or a weather service's file.

    The format is recognised from the content: a plain table of dates and values (CSV, TSV or a
    workbook, which covers Environment Canada, Open-Meteo and Meteostat), GHCN-Daily, NOAA Climate
    Data Online, Met Office historic station text, ECA&D, DWD, the Bureau of Meteorology, NASA
    POWER or NetCDF. The path alone is enough unless the file is ambiguous; then the error names
    the argument that settles it.

    Parameters
    ----------
    path : str or path-like
        The file. Any but NetCDF may be compressed with zip, gzip, bzip2 or xz, and may unpack to
        200 MB at most.
    units : {"metric", "standard", "tenths"} or dict, optional
        The units of a file that does not state them: mm and °C, inches and °F, or tenths of a mm
        and of a °C. Climate Data Online needs it. A plain table is taken as metric unless there
        is a sign that it is not. A dict such as ``{"prcp": "cm"}`` also overrides its header.
    station : str or int, optional
        Which station to read from a file of several: its identifier, or its name if the file
        gives names. A cell of a grid is ``"latitude,longitude"``.
    columns : dict or list, optional
        New names for a plain table's columns, as in ``{"Gauge 1": "prcp", "When": "date"}``. A
        list names them all in their order, in a file that has no header.
    sheet : str or int, optional
        Which sheet of a workbook or file of an archive, if several hold a record: its name, or
        its position from 0.
    dayfirst : bool, optional
        Whether 01/02/2001 is in February, where the other dates do not show it.
    date_format : str, optional
        The dates' format, as for ``strptime``; or ``"excel"`` or ``"excel1904"`` for a
        spreadsheet's numbers of days.
    century : int, optional
        For years of two digits, the century of the earliest: 1900 or 2000, say.
    decimal : {".", ","}, optional
        A plain table's decimal mark, where numbers such as 1,234 do not show it.
    missing : list, optional
        Further words or numbers that mark a gap in a plain table.
    sep : str, optional
        A plain table's separator; ``" "`` is any run of spaces.
    encoding : str, optional
        The encoding, if it is not UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    DataFrame
        Those of ``prcp`` (mm), ``tmax`` and ``tmin`` (°C) that the file holds. A weather
        service's file gives ``tavg`` if its only temperature is the mean. A plain table or NetCDF
        file gives ``tavg`` and its other columns too. There is a row for every day, or for the
        first of every month, from the file's first date to its last. Missing values, those that
        failed quality control and all the days of a reading that spans several are NaN. A trace
        is 0.

    Raises
    ------
    UnknownFormatError
        If the format is none of these.
    ValueError
        If the file is damaged or ambiguous.

    See Also
    --------
    read_netcdf : All the sites or cells of a NetCDF file.
    """
    chosen = None if station is None else str(station)
    names = columns if columns is None or isinstance(columns, Mapping | str) else list(columns)
    gaps = (missing,) if np.isscalar(missing) else tuple(missing or ())
    options = Options(units, chosen, names, sep, decimal, dayfirst, date_format, century, gaps)
    file, name = Path(path).expanduser(), ""
    try:
        if netcdf.recognises(file):
            name = " (NetCDF)"
            record = netcdf.read_one_station(file, options)
            return _on_calendar(record) if isinstance(record.index, pd.DatetimeIndex) else record
        kind, read = _choose(read_texts(file.read_bytes(), encoding), sheet, options)
        name = f" ({kind})"
        return _on_calendar(read())
    except (ValueError, csv.Error) as error:
        fault = UnknownFormatError if isinstance(error, UnknownFormatError) else ValueError
        raise fault(f"Cannot read {path}{name}: {error}") from None


def _choose(texts: dict[str, str], sheet: str | int | None, options: Options) -> _Reading:
    """Return how to read the chosen one of a file's texts, or the only one that is a record."""
    names = list(texts)
    if sheet is not None and names != [""]:
        names = [n for k, n in enumerate(names) if sheet in (k, n, n.rpartition("/")[2])]
        if not names:
            raise ValueError(f"it has no sheet {sheet!r}, only {', '.join(map(repr, texts))}.")
    found = {name: reading for name in names if (reading := _recognise(texts[name], options))}
    if len(found) > 1:
        listed = [f"sheet={k} for {name[:80]!r}" for k, name in enumerate(texts) if name in found]
        raise ValueError(f"it holds {len(found)} tables. Pass {', '.join(listed[:20])}.")
    if not found:
        raise UnknownFormatError(
            "it has no rows of dates and values, and is in none of the known formats: "
            f"{'; '.join(reader.NAME for reader in FORMATS)}; NetCDF. If it is a table, name its "
            "column of dates, as in columns={'When': 'date'}, or its separator with sep=."
        )
    return next(iter(found.values()))


def _recognise(text: str, options: Options) -> _Reading | None:
    if not text.startswith("sep=") and (reader := _publisher(top_lines(text))):
        return reader.NAME, lambda: _read_published(reader, text.split("\n"), options)
    layout = Layout(text, options)
    # A publisher's file that a spreadsheet has saved again still has the publisher's units.
    top = layout.top[: layout.header[1] + 3] if layout.header else layout.top
    for sep in ",;":
        if reader := _publisher([sep.join(row).replace(" 00:00:00", "") for row in top]):
            return reader.NAME, partial(_read_published, reader, layout.rewritten(sep), options)
    return (plain.NAME, lambda: plain.read(layout, options)) if layout.header else None


def _publisher(top: list[str]) -> Any:
    return next((reader for reader in FORMATS if reader.recognises(top)), None)


def _read_published(reader: Any, lines: list[str], options: Options) -> pd.DataFrame:
    rows = drop_impossible(reader.read(lines, options))
    extremes = rows.filter(["tmax", "tmin"])
    only_mean = "tavg" in rows and (
        extremes.shape[1] == 0 or (extremes.isna().all(axis=None) and rows["tavg"].notna().any())
    )
    return rows.filter(["prcp", *(["tavg"] if only_mean else extremes)])


def _on_calendar(rows: pd.DataFrame) -> pd.DataFrame:
    """Give every step between the first and the last one row, if the dates show their step."""
    index, unit = rows.index, None
    if isinstance(index, pd.PeriodIndex):
        unit = "D" if index.freqstr == "D" else "M"
        index = index.asi8.astype(f"M8[{unit}]")
    rows = rows.set_axis(pd.DatetimeIndex(np.asarray(index, "M8[s]"), name="date"))
    if not (np.diff(rows.index.asi8) > 0).all():
        rows = rows[~rows.reset_index(names="\0").duplicated().to_numpy()].sort_index()
        if rows.index.has_duplicates:
            date = str(rows.index[rows.index.duplicated()][0]).removesuffix(" 00:00:00")
            raise ValueError(
                f"{date} comes twice, with different values. Delete the wrong row; or if a column "
                "tells stations apart, name it, as in columns={'Gauge': 'station'}."
            )
    step = {"D": "D", "M": "MS"}[unit] if unit else _step(rows.index.to_numpy())
    if step is None:
        return rows
    dates = pd.date_range(rows.index[0], rows.index[-1], freq=step, unit="s", name="date")
    # The index gets no freq, with which pandas 2 loses rows when it joins dates in seconds.
    return rows if len(dates) == len(rows) else rows.reindex(pd.DatetimeIndex(dates, freq=None))


def _step(dates: np.ndarray) -> str | None:
    """Return the step of rising dates, or None for weeks, events and the like."""
    gaps = np.diff(dates).astype(np.int64)
    step = int(np.gcd.reduce(gaps[gaps != gaps[:1]], initial=gaps[:1].sum())) or DAY
    if step % DAY:
        even = step == gaps.min() and gaps.sum() < _MOST_ROWS_ADDED * step * len(dates)
        return f"{step}s" if even else None
    if not len(gaps) or gaps.min() < 5 * DAY:
        return "D"
    months = dates.astype("M8[M]")
    if (months == dates).all():
        if (dates.astype("M8[Y]") == dates).all():
            return "YS"
        return "MS" if len(dates) < 4 or np.diff(months).min().astype(int) == 1 else None
    return None
