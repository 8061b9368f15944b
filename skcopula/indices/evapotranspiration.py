"""Reference evapotranspiration from temperatures alone."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._record.calendar import Calendar, Times
from skcopula._record.sun import top_of_atmosphere
from skcopula._record.years import DAY
from skcopula.indices.days import read_columns

_MM_PER_MJ = 0.408  # of water evaporated from a square metre
_HOTTEST = 60  # °C


def hargreaves(
    record: Data, latitude: float | Mapping[Any, float], *, tmin: Any = "tmin", tmax: Any = "tmax"
) -> pd.Series | pd.DataFrame:
    """Return the water that well-watered grass would use, by Hargreaves' equation.

    A day uses 0.0023 (T + 17.8) √(tmax − tmin) Ra millimetres, where T is the mean of the two
    temperatures and Ra is the sunshine at the top of the atmosphere, as the water that it could
    evaporate. These are equations 52 and 21 of the FAO's Irrigation and Drainage Paper 56.

    Parameters
    ----------
    record : DataFrame of shape (n_rows, n_columns)
        Dated daily temperatures in °C, or their means over longer steps such as months. The
        columns may be labelled (variable, site).
    latitude : float, or dict or Series of them by site
        In degrees, negative in the south.
    tmin, tmax : str, default="tmin", "tmax"
        The columns of the daily minimum and maximum.

    Returns
    -------
    Series of shape (n_rows,), or DataFrame of shape (n_rows, n_sites)
        Millimetres in each step. It is NaN where a temperature is missing or tmin is above tmax.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> record = load_fort_collins()
    >>> balance = record["prcp"] - hargreaves(record, latitude=40.6)
    """
    table, sites = read_columns(record, (tmin, tmax), "hargreaves")
    table.require_dates("hargreaves")
    calendar = table.calendar
    if calendar.kind == "steps" and not (calendar.unit != "s" and calendar.steps_per_year >= 12):
        raise ValueError(
            f"hargreaves needs steps from a day to a month, but this record has {calendar.spacing}."
        )
    times, latitude_of = table.times(calendar), latitudes(latitude, sites)
    if calendar.is_daily or calendar.kind == "events" or calendar.step_name == "1 business day":
        radiation = sunshine(times, latitude_of)
    else:
        firsts, ends = (calendar.start_of(times.steps + k) // DAY for k in (0, 1))
        days = Calendar(system=calendar.system).at(np.arange(firsts.min() - 1, ends.max()))
        so_far = sunshine(days, latitude_of).cumsum(axis=-1)
        radiation = so_far[:, ends - firsts.min()] - so_far[:, firsts - firsts.min()]
    low, high = np.split(table.values.T, 2)
    require_celsius(high, tmax)
    water = evapotranspiration(low, high, radiation)
    if sites is None:
        return pd.Series(water[0], table.index, name="pet")
    return pd.DataFrame(water.T, table.index, sites)


def latitudes(latitude: Any, sites: pd.Index | None) -> Array:
    """Return the checked latitude of each site, or the one that they share."""
    given = [latitude]
    if sites is not None and isinstance(latitude, Mapping | pd.Series):
        if absent := [site for site in sites if site not in latitude]:
            raise ValueError(f"latitude has no value for the site {absent[0]!r}.")
        given = [latitude[site] for site in sites]
    for value in given:
        if not isinstance(value, Real) or not -90 <= float(value) <= 90:
            raise ValueError(f"latitude must be in degrees, from -90 to 90; got {value!r}.")
    return np.array(given, dtype=float)


def require_celsius(tmax: Array, name: Any) -> None:
    """Raise an error if maximum temperatures are too high to be in °C."""
    if (hottest := np.fmax.reduce(tmax, axis=None)) > _HOTTEST:
        raise ValueError(
            f"Column {name!r} reaches {hottest:g}, but Hargreaves' equation needs °C. Convert "
            "the temperatures from °F or K first."
        )


def sunshine(times: Times, latitude: Array) -> Array:
    """Return the radiation at the top of the atmosphere in mm a day, as (..., time)."""
    return _MM_PER_MJ * top_of_atmosphere(times, latitude)


def evapotranspiration(tmin: Array, tmax: Array, radiation: Array) -> Array:
    """Return Hargreaves' evapotranspiration, in the unit of `radiation`. It is never negative."""
    spread = np.sqrt(np.where(tmax >= tmin, tmax - tmin, np.nan))
    return 0.0023 * np.maximum((tmin + tmax) / 2 + 17.8, 0) * spread * radiation
