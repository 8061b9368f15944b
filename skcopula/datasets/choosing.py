"""Choosing one station, or one point, among those of a file."""

import re

import pandas as pd

from skcopula.datasets.cells import distinct, refuse


def choose_station(
    cells: pd.DataFrame, ids: pd.Series, station: str | None, names: pd.Series | None = None
) -> pd.DataFrame:
    """Keep the rows of the station with this identifier or name, or of the only one."""
    refuse(ids, ids == "", "is an empty identifier. Delete the line if it holds no data.")
    last = ~ids.duplicated(keep="last")
    known = dict.fromkeys(distinct(ids), "") | dict(
        zip(ids[last], (ids if names is None else names)[last], strict=True)
    )
    chosen = [
        key
        for key, name in known.items()
        if station is None or _plain(station) in (_plain(key), _plain(name))
    ]
    if len(chosen) == 1:
        return cells if len(known) == 1 else cells[ids == chosen[0]]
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
