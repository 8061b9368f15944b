"""Where gauges and other points are: reading tables of sites, and distances between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._record.cubes import is_xarray, places_of
from skcopula._record.table import as_frame, is_frame
from skcopula.persistence import Saveable

EARTH_RADIUS = 6371.0  # km
SWAPPED_LEVELS = (
    "The record's columns are (site, variable), and must be (variable, site). Pass "
    "record.swaplevel(axis=1)."
)

_HEADINGS = {
    "lon": ("lon", "long", "lng", "longitude"),
    "lat": ("lat", "latitude"),
    "elevation": ("elevation", "elev", "altitude", "alt", "height"),
}
_NAME_HEADINGS = ("site", "station", "id", "name")
_LOWEST, _HIGHEST = -450.0, 8900.0  # m, of the land
# How far beyond its gauges even a small network may be carried.
_LEAST_REACH_KM, _LEAST_REACH_M = 50.0, 1000.0


@dataclass(frozen=True, eq=False, repr=False)
class Sites(Saveable):
    """Named points on the Earth, as a generator keeps them in ``sites_``.

    Parameters
    ----------
    names : list
        The label of each point.
    lon, lat : ndarray of shape (n_sites,)
        In degrees east and north.
    elevation : ndarray of shape (n_sites,), optional
        In metres.

    See Also
    --------
    site_grid : A table of the points of a grid.
    """

    names: list[Any]
    lon: Array
    lat: Array
    elevation: Array | None = None

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Sites\n{self.to_frame()}"

    def __getitem__(self, rows: Any) -> "Sites":
        rows = np.atleast_1d(np.arange(len(self))[rows])
        heights = None if self.elevation is None else self.elevation[rows]
        return Sites([self.names[row] for row in rows], self.lon[rows], self.lat[rows], heights)

    def distances(self, other: "Sites | None" = None) -> Array:
        """Return the distances along the Earth's surface.

        Parameters
        ----------
        other : Sites, optional
            By default these same points.

        Returns
        -------
        ndarray of shape (n_sites, n_other_sites)
            In km.
        """
        from scipy.spatial.distance import cdist

        chords = cdist(self._directions(), (self if other is None else other)._directions())
        return 2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1.0))

    def to_frame(self) -> pd.DataFrame:
        """Return the points as a table.

        Returns
        -------
        DataFrame
            A row for each site, with ``lon``, ``lat`` and, if it is known, ``elevation``.
        """
        columns = {key: getattr(self, key) for key in _HEADINGS if getattr(self, key) is not None}
        return pd.DataFrame(columns, pd.Index(self.names, name="site", tupleize_cols=False))

    def _joined(self, other: "Sites") -> "Sites":
        """Return these points followed by others."""
        heights = None
        if self.elevation is not None and other.elevation is not None:
            heights = np.append(self.elevation, other.elevation)
        lon, lat = np.append(self.lon, other.lon), np.append(self.lat, other.lat)
        return Sites([*self.names, *other.names], lon, lat, heights)

    def _directions(self) -> Array:
        """Return a unit vector from the Earth's centre for each point."""
        lon, lat = np.radians(self.lon % 360), np.radians(self.lat)
        return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def site_grid(lon: Data, lat: Data, elevation: Data = None) -> pd.DataFrame:
    """Return the points of a grid, as a table of sites for a generator's ``at``.

    Parameters
    ----------
    lon : array-like of shape (n_lon,)
        The grid's columns, in degrees east.
    lat : array-like of shape (n_lat,)
        Its rows, in degrees north.
    elevation : array-like of shape (n_lat, n_lon), optional
        In metres. Cells that are NaN or masked, such as the sea, are left out.

    Returns
    -------
    DataFrame
        The cells are numbered row by row, so a day of a whole grid reshapes to (n_lat, n_lon).

    Examples
    --------
    >>> from skcopula.weather import site_grid
    >>> site_grid(lon=[11.0, 11.1], lat=[46.0], elevation=[[200, 950]]).loc[1].tolist()
    [11.1, 46.0, 950.0]
    """
    lon, lat = (np.atleast_1d(np.asarray(axis, dtype=float)) for axis in (lon, lat))
    if lon.ndim > 1 or lat.ndim > 1:
        raise ValueError(
            f"lon and lat must each be one axis of the grid; got shapes {lon.shape} and "
            f"{lat.shape}. Give other points as a DataFrame with the columns lon and lat."
        )
    grid = pd.DataFrame({"lon": np.tile(lon, len(lat)), "lat": np.repeat(lat, len(lon))})
    if elevation is not None:
        heights: Array = np.ma.filled(np.ma.asarray(elevation, dtype=float), np.nan)
        if heights.shape != (len(lat), len(lon)):
            raise ValueError(
                f"elevation must have a row for each lat and a column for each lon, shape "
                f"{(len(lat), len(lon))}; got {heights.shape}."
            )
        grid = grid.assign(elevation=heights.ravel()).dropna(subset="elevation")
    return grid.rename_axis("site")


def read_sites(table: Any, names: Sequence[Any] | None = None) -> Sites:
    """Check a user's table of sites. With `names`, keep just those sites, in that order."""
    frame = _as_table(table)
    if names is not None:
        frame = _rows_named(frame, list(names))
    elif frame.index.name is None and isinstance(frame.index, pd.RangeIndex):
        headings = {str(label).lower(): label for label in frame.columns}
        if found := [headings[key] for key in _NAME_HEADINGS if key in headings]:
            frame = frame.set_index(found[0])
    if frame.empty:
        raise ValueError("The table of sites is empty.")
    _reject_repeated_names(frame.index)
    lon, lat, elevation = (_coordinate(frame, key) for key in _HEADINGS)
    if lon is None or lat is None:
        raise ValueError(
            "The table of sites needs the columns 'lon' and 'lat', in degrees, and may have "
            f"'elevation', in metres; got {list(frame.columns)}."
        )
    sites = Sites(frame.index.tolist(), lon, lat, elevation)
    _require_on_earth(sites)
    _reject_repeated_places(sites)
    return sites


def sites_of_columns(table: Any, labels: list[Any], may_be_variables: bool) -> Sites:
    """Return the sites of a record's columns, in the order in which they first appear."""
    frame = _as_table(table)
    if has_two_levels(labels):
        variables, names = (list(dict.fromkeys(level)) for level in zip(*labels, strict=True))
        if _with_index(frame, names) is None and _with_index(frame, variables) is not None:
            raise ValueError(SWAPPED_LEVELS)
        return read_sites(frame, names)
    if len(frame) == 1 and (may_be_variables or len(labels) == 1):
        return read_sites(frame)
    if may_be_variables and _with_index(frame, labels) is None:
        raise ValueError(
            f"The table has {len(frame)} sites, and the columns {_some(labels)} are not among "
            "them. Give the record the two levels of columns (variable, site)."
        )
    return read_sites(frame, labels)


def own_sites(record: Data) -> pd.DataFrame | None:
    """Return the sites of xarray data that has several, each at a known place of its own."""
    places = places_of(record) if is_xarray(record) else None
    if places is None or len(places) < 2 or places[["lon", "lat"]].isna().any(axis=None):
        return None
    if "elevation" in places and places["elevation"].hasnans:
        places = places.drop(columns="elevation")
    return None if places.duplicated(["lon", "lat"]).any() else places


def has_two_levels(labels: Sequence[Any]) -> bool:
    """Tell whether columns are labelled (variable, site)."""
    return all(isinstance(label, tuple) and len(label) == 2 for label in labels)


def require_within_reach(points: Sites, gauges: Sites) -> None:
    """Raise an error unless the gauges can tell something about the points."""
    if len(gauges) < 2:
        raise ValueError(
            "One gauge does not show how weather changes from place to place. Fit to two or more."
        )
    if points.elevation is None and gauges.elevation is not None:
        raise ValueError(
            "The gauges have an elevation and these points have none. Add the column 'elevation' "
            "to the points, or fit without it."
        )
    if points.elevation is not None and gauges.elevation is None:
        raise ValueError(
            "These points have an elevation and the gauges had none, so its effect is unknown. "
            "Add the column 'elevation' to the sites of the fit, or drop it from the points."
        )
    reach = max(gauges.distances().max(), _LEAST_REACH_KM)
    nearest = points.distances(gauges).min(axis=1)
    if nearest.max() > reach:
        far = nearest.argmax()
        swapped = replace(points, lon=points.lat, lat=points.lon).distances(gauges)[far].min()
        cause = "Its lon and lat seem to be swapped." if swapped <= reach else "Add nearer gauges."
        raise ValueError(
            f"Site {points.names[far]!r} is {nearest[far]:,.0f} km from the nearest gauge, and "
            f"this network tells nothing beyond {reach:,.0f} km. {cause}"
        )
    if points.elevation is not None and gauges.elevation is not None:
        low, high = gauges.elevation.min(), gauges.elevation.max()
        beyond = np.maximum(low - points.elevation, points.elevation - high)
        if beyond.max() > max(1.5 * (high - low), _LEAST_REACH_M):
            far = beyond.argmax()
            raise ValueError(
                f"Site {points.names[far]!r} is at {points.elevation[far]:,.0f} m, too far from "
                f"the gauges' {low:,.0f} to {high:,.0f} m. Check that both are in metres, or "
                "leave the point out."
            )


def _as_table(table: Any) -> pd.DataFrame:
    if isinstance(table, Sites):
        return table.to_frame()
    if isinstance(table, pd.Series):  # one row of a table
        return table.to_frame().T
    if is_xarray(table):
        if (places := places_of(table)) is None:
            raise ValueError("The dataset of sites needs the coordinates 'lon' and 'lat'.")
        return places.dropna()
    if is_frame(table):
        return table if isinstance(table, pd.DataFrame) else as_frame(table)
    if isinstance(table, Mapping):
        if all(isinstance(row, Mapping) for row in table.values()) and "lat" not in table:
            return pd.DataFrame.from_dict(dict(table), orient="index")
        return pd.DataFrame(dict(table), [0] if all(map(np.isscalar, table.values())) else None)
    raise ValueError(
        "sites must be a DataFrame with a row for each site and the columns lon, lat and "
        f"optionally elevation; got {type(table).__name__}."
    )


def _with_index(frame: pd.DataFrame, names: list[Any], share: float = 1.0) -> pd.DataFrame | None:
    """Return the table indexed, as text, by whatever holds that share of the names."""
    wanted = set(map(str, names))  # a CSV file's headings are text, and its station numbers are not
    for labels in (frame.index, *(column for _, column in frame.items())):
        text = pd.Index(list(map(str, labels)))
        if len(wanted & set(text)) >= max(share * len(wanted), 1):
            return frame.set_axis(text)
    return None


def _rows_named(frame: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    found = _with_index(frame, names)
    if found is None:
        partly = _with_index(frame, names, share=0.0)
        known = frame.index if partly is None else partly.index
        raise ValueError(
            f"The table of sites has no row for {_some([n for n in names if str(n) not in known])}"
            f"; it has {_some(known.tolist())}. Its index must hold the record's sites."
        )
    found = found.loc[list(map(str, names))]
    _reject_repeated_names(found.index)
    return found.set_axis(pd.Index(names, tupleize_cols=False))


def _coordinate(frame: pd.DataFrame, key: str) -> Array | None:
    """Return a column that is headed as `key` is, also with a suffix as in "elev_m"."""
    words = {label: str(label).strip().lower().replace(" ", "_") for label in frame.columns}
    found = [label for label, word in words.items() if word == key] or [
        label for label, word in words.items() if word.split("_")[0] in _HEADINGS[key]
    ]
    if len(found) > 1:
        raise ValueError(f"The columns {found} could each be the sites' {key}. Name one {key!r}.")
    if not found:
        return None
    column = frame[found[0]]
    if words[found[0]].strip(")]").endswith(("ft", "feet", "km")):
        raise ValueError(f"Column {found[0]!r} is in another unit. Give degrees and metres.")
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
    if not np.isfinite(numbers).all():
        row = int(np.isfinite(numbers).argmin())
        raise ValueError(
            f"Site {frame.index.tolist()[row]!r} has the {key} {column.tolist()[row]!r}. Every "
            "site needs a number there: decimal degrees for lon and lat, metres for elevation."
        )
    return numbers


def _require_on_earth(sites: Sites) -> None:
    wrong = (np.abs(sites.lat) > 90) | (sites.lon < -180) | (sites.lon > 360)
    if wrong.any():
        row = wrong.argmax()
        lon, lat = sites.lon[row], sites.lat[row]
        cause = (
            "They seem to be swapped."
            if abs(lon) <= 90 and abs(lat) <= 360
            else "They seem to be projected, or a code for a missing value. Give degrees."
        )
        raise ValueError(f"Site {sites.names[row]!r} has lon {lon:g} and lat {lat:g}. {cause}")
    if sites.elevation is not None:
        wrong = (sites.elevation < _LOWEST) | (sites.elevation > _HIGHEST)
        if wrong.any():
            raise ValueError(
                f"Site {sites.names[wrong.argmax()]!r} has the elevation "
                f"{sites.elevation[wrong][0]:g}, which no land has in metres. It may be in feet, "
                "or a code for a missing value."
            )


def _reject_repeated_names(names: pd.Index) -> None:
    if names.has_duplicates:
        twice = names[names.duplicated()].tolist()[0]
        raise ValueError(f"The table of sites has {twice!r} twice. Keep one row for each site.")


def _reject_repeated_places(sites: Sites) -> None:
    places = sites.to_frame()
    if (repeated := places.duplicated().to_numpy()).any():
        second = repeated.argmax()
        first = (places == places.iloc[second]).all(axis=1).to_numpy().argmax()
        raise ValueError(
            f"Sites {sites.names[first]!r} and {sites.names[second]!r} are at the same place. "
            "Give their coordinates more digits, or keep them as one site."
        )


def _some(labels: list[Any]) -> str:
    return str(labels) if len(labels) <= 6 else f"{labels[:5]} and {len(labels) - 5:,} more"
