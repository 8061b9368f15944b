"""Daily weather written as the crop models DSSAT and APSIM read it."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Data
from skcopula._record.calendar import Times
from skcopula._record.daily import require_days
from skcopula._record.sun import top_of_atmosphere
from skcopula._record.table import as_frame, read_table
from skcopula._record.units import COLDEST, HOTTEST, read_variable, words

_RADIATION = re.compile(r"\b(s?rad|radn|rsds|ssrd|rs|ghi|solar|(ir)?radia\w+|sw dwn)\b")
_LIMITS = {
    "srad": (0, 50, "MJ/m² a day; multiply W/m² by 0.0864"),
    "tmax": (COLDEST, HOTTEST, "°C"),
    "tmin": (COLDEST, HOTTEST, "°C"),
    "prcp": (0, 2000, "mm"),
}
_INLAND = 0.16  # the coefficient of Hargreaves' radiation formula, equation 50 of FAO paper 56
_ESTIMATED = "! Radiation is estimated from the daily range of temperature (FAO-56, equation 50)."


def write_dssat(
    weather: Data,
    path: str | os.PathLike[str],
    latitude: float,
    longitude: float | None = None,
    elevation: float | None = None,
    *,
    code: str | None = None,
    radiation: str | None = None,
    stretch: bool = False,
) -> None:
    """Write daily weather as a DSSAT ``.WTH`` file, with years of four digits.

    Parameters
    ----------
    weather : DataFrame or Dataset
        One site's ``prcp`` (mm), ``tmax`` and ``tmin`` (°C), and perhaps radiation, without a gap.
        Other columns are not written.
    path : str or path-like
        DSSAT expects a name such as ``FTCO0130.WTH``: the station's code, the first year, and the
        number of years.
    latitude, longitude : float
        In degrees north and east. The longitude is optional.
    elevation : float, optional
        In metres.
    code : str, optional
        The station's four letters or digits. By default the first four of the file's name.
    radiation : str, optional
        The column of solar radiation, in MJ/m² a day. By default one with a usual name, such as
        ``srad``. Without one, or with ``"estimate"``, it is estimated from the range of
        temperature, and the file says so.
    stretch : bool, default=False
        Spread the years of a calendar such as ``360_day`` over real years, by repeating days.

    See Also
    --------
    write_apsim
    """
    days, notes = _crop_days(weather, latitude, radiation, stretch)
    longitude = _east(longitude)
    code = re.sub("[^A-Za-z0-9]", "", Path(path).stem)[:4].ljust(4, "X") if code is None else code
    if not re.fullmatch("[A-Za-z0-9]{4}", code):
        raise ValueError(f"code must be four letters or digits, such as 'FTCO'; got {code!r}.")
    place = [latitude, longitude, elevation, *(_mean_and_range(days) or (None, None)), None, None]
    forms = ["9.3f", "9.3f", "6.0f", *["6.1f"] * 4]
    station = "".join(
        format(-99 if value is None else value, form)
        for value, form in zip(place, forms, strict=True)
    )
    rows = [
        # DSSAT reads five places, and passes over the one before them.
        f"{year:04d}{day:03d}{srad:6.1f}{tmax:6.1f}{tmin:6.1f}{rain:6.{int(rain < 999.95)}f}"
        for year, day, srad, tmax, tmin, rain in _rows(days)
    ]
    header = [
        "@ INSI      LAT     LONG  ELEV   TAV   AMP REFHT WNDHT",
        f"  {code.upper()}{station}",
    ]
    columns = "@  DATE  SRAD  TMAX  TMIN  RAIN"
    _write(path, [f"$WEATHER DATA : {code.upper()}", *notes, "", *header, columns, *rows])


def write_apsim(
    weather: Data,
    path: str | os.PathLike[str],
    latitude: float,
    longitude: float | None = None,
    *,
    radiation: str | None = None,
    stretch: bool = False,
) -> None:
    """Write daily weather as an APSIM ``.met`` file.

    Parameters
    ----------
    weather : DataFrame or Dataset
        One site's ``prcp`` (mm), ``tmax`` and ``tmin`` (°C), and perhaps radiation, without a gap.
        Other columns are not written.
    path : str or path-like
        The file to write.
    latitude, longitude : float
        In degrees north and east. The longitude is optional.
    radiation, stretch
        As in `write_dssat`.

    See Also
    --------
    write_dssat
    """
    days, notes = _crop_days(weather, latitude, radiation, stretch)
    lines = ["[weather.met.weather]", *notes, f"latitude = {latitude:.4f} (DECIMAL DEGREES)"]
    if longitude is not None:
        lines.append(f"longitude = {_east(longitude):.4f} (DECIMAL DEGREES)")
    if climate := _mean_and_range(days):
        lines.append(f"tav = {climate[0]:.2f} (oC) ! annual average ambient temperature")
        lines.append(f"amp = {climate[1]:.2f} (oC) ! annual amplitude in mean monthly temperature")
    lines += [
        "",
        "year day     radn   maxt   mint    rain",
        "  ()  () (MJ/m^2)   (oC)   (oC)    (mm)",
    ]
    lines += [
        f"{year:4d} {day:3d} {srad:8.2f} {tmax:6.2f} {tmin:6.2f} {rain:7.2f}"
        for year, day, srad, tmax, tmin, rain in _rows(days)
    ]
    _write(path, lines)


def _crop_days(
    weather: Data, latitude: float, radiation: str | None, stretch: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Return checked srad, tmax, tmin and prcp for consecutive real days, and notes on them."""
    if not -90 <= latitude <= 90:
        raise ValueError(f"latitude must be in degrees, from -90 to 90; got {latitude!r}.")
    table = read_table(_columns(as_frame(weather), radiation))
    table.require_dates("A crop model")
    calendar = require_days(table.calendar, "A crop model", False)
    times = table.times(calendar)
    order = np.argsort(times.steps)
    times, days = times[order], pd.DataFrame(table.values[order], columns=table.columns)
    if (jumps := np.diff(times.steps) != 1).any() or days.isna().any(axis=None):
        row = int((days.isna().any(axis=1).to_numpy() | np.append(False, jumps)).argmax())
        raise ValueError(
            "A crop model needs each day once, with all its values, and the weather has a gap or "
            f"a repeat at or just before the row {table.where(order[row])}. Fill gaps first, as "
            "WeatherGenerator.impute does."
        )
    for name, values in days.items():
        low, high, unit = _LIMITS[name]
        if (wrong := ~values.between(low, high)).any():
            raise ValueError(
                f"{name} is {values[wrong.idxmax()]:g} {table.where(order[wrong.idxmax()])}. It "
                f"must be in {unit}."
            )
    if (crossed := days["tmin"] > days["tmax"]).any():
        raise ValueError(f"tmin is above tmax {table.where(order[crossed.idxmax()])}. Mend it.")
    notes = []
    if "srad" not in days:
        clearness = np.minimum(_INLAND * np.sqrt(days["tmax"] - days["tmin"]), 0.75)
        days["srad"], notes = clearness * top_of_atmosphere(times, np.array(latitude)), [_ESTIMATED]
    return _on_real_days(days, times, stretch), notes


def _columns(frame: pd.DataFrame, radiation: str | None) -> pd.DataFrame:
    if frame.columns.nlevels > 1 or frame.index.nlevels > 1:
        raise ValueError(
            "A weather file holds one site and one path. Select a site with "
            "weather.xs(site, axis=1, level=1), or a path with weather.loc[path]."
        )
    if absent := [name for name in ("prcp", "tmax", "tmin") if name not in frame]:
        like = {c: it[0] for c in frame if (it := read_variable(str(c))) and it[0] in absent}
        raise ValueError(
            f"A crop model needs prcp (mm), tmax and tmin (°C), and the weather has no "
            f"{absent[0]}, only {list(frame)}."
            + f" If they are in those units, rename {like}."
            * bool(like)
        )
    found = [name for name in frame if _RADIATION.search(words(str(name)))]
    if radiation is not None:
        found = [] if radiation == "estimate" else [radiation]
    if len(found) > 1 or (found and found[0] not in frame):
        raise ValueError(
            f"radiation must be 'estimate' or name one of the columns {list(frame)}; got "
            f"{radiation!r}."
        )
    return frame[["tmax", "tmin", "prcp", *found]].rename(columns=dict.fromkeys(found, "srad"))


def _on_real_days(days: pd.DataFrame, times: Times, stretch: bool) -> pd.DataFrame:
    """Index the days by dates of the Gregorian calendar."""
    dates, system = times.index, times.calendar.system
    assert dates is not None
    if system is None:
        local = dates.to_timestamp() if isinstance(dates, pd.PeriodIndex) else dates
        real = local.tz_localize(None).to_numpy("M8[s]") + times.calendar.day_shift
        return days.set_axis(pd.DatetimeIndex(real.astype("M8[D]").astype("M8[s]")))
    if not stretch and system not in ("standard", "proleptic_gregorian"):
        raise ValueError(
            f"Crop models need real years, and the weather has the calendar {system!r}. Pass "
            "stretch=True to spread each year over a real one, by repeating some days."
        )
    parts = []
    for year, part in days.set_axis([date.dayofyr for date in dates]).groupby(
        np.asarray(dates.year)
    ):
        real = np.arange(f"{year:04d}", f"{year + 1:04d}", dtype="M8[D]")
        first = dates[0].replace(year=year, month=1, day=1)
        length = (first.replace(year=year + 1) - first).days
        source = ((np.arange(len(real)) + 0.5) * length / len(real)).astype(int) + 1
        held = np.isin(source, part.index)
        parts.append(part.loc[source[held]].set_axis(pd.DatetimeIndex(real[held].astype("M8[s]"))))
    return pd.concat(parts)


def _mean_and_range(days: pd.DataFrame) -> tuple[float, float] | None:
    """Return the mean and the range of the twelve months' mean temperatures, if all are there."""
    months = ((days["tmax"] + days["tmin"]) / 2).groupby(days.index.month).mean()
    return (months.mean(), months.max() - months.min()) if len(months) == 12 else None


def _east(longitude: float | None) -> float | None:
    if longitude is not None and not -180 <= longitude <= 360:
        raise ValueError(f"longitude must be in degrees, from -180 to 360; got {longitude!r}.")
    return longitude - 360 if longitude is not None and longitude > 180 else longitude


def _rows(days: pd.DataFrame) -> Any:
    if days.index[-1].year > 9999:
        raise ValueError("Crop models' years end with 9999. Simulate fewer, or start earlier.")
    columns = [days.index.year, days.index.day_of_year, *(days[name] for name in _LIMITS)]
    return zip(*(column.tolist() for column in columns), strict=True)


def _write(path: str | os.PathLike[str], lines: list[str]) -> None:
    Path(path).expanduser().write_text("\n".join(lines) + "\n", encoding="ascii")
