"""NetCDF files in, and simulations back out as Datasets with CF names and units."""

import os
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._record.cubes import Cube, is_xarray
from skcopula._record.dates import holds_dates, parse_dates
from skcopula._record.table import as_frame
from skcopula._record.units import COLDEST, HOTTEST, VARIABLES, read_variable
from skcopula.datasets.choosing import choose_station, read_point
from skcopula.datasets.options import SYSTEMS, Options

_STARTS = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
_AIR = {"standard_name": "air_temperature", "units": "degC"}
_ATTRIBUTES = {
    "prcp": {
        "standard_name": "lwe_thickness_of_precipitation_amount",
        "units": "mm",
        "cell_methods": "time: sum",
    },
    "tmax": _AIR | {"cell_methods": "time: maximum"},
    "tmin": _AIR | {"cell_methods": "time: minimum"},
    "tavg": _AIR | {"cell_methods": "time: mean"},
    "lon": {"standard_name": "longitude", "units": "degrees_east"},
    "lat": {"standard_name": "latitude", "units": "degrees_north"},
    "elevation": {"standard_name": "surface_altitude", "units": "m"},
}
# What is said of the record's values does not hold for others.
_STILL_TRUE = ("standard_name", "long_name", "units", "cell_methods", "grid_mapping")


def read_netcdf(source: Any, variables: list[str] | str | None = None) -> Data:
    """Read a point, a set of sites or a grid from NetCDF, as the estimators read a Dataset.

    Rain and temperature are known by their CF or usual names, and converted from the units that
    they state. Other variables keep their names and units. It needs the extra ``xarray``.

    Parameters
    ----------
    source : str, path-like, Dataset or DataArray
        All of it is loaded. For a part, select it in xarray first.
    variables : str or list of str, optional
        Which to read, by the file's names or by ours. By default all.

    Returns
    -------
    DataFrame or Series
        ``prcp`` in mm for each step, and ``tmax``, ``tmin`` and ``tavg`` in °C. Sites add a second
        level of columns, (variable, site). The cells of a grid are numbered row by row, and empty
        ones are left out. A DataArray gives a Series, or a column for each site. A calendar such
        as ``360_day`` gives a ``CFTimeIndex``.

    See Also
    --------
    to_xarray : The way back.
    skcopula.fit_stations : A model for each cell of a grid that is larger than memory.
    """
    with opened(source) as data:
        cube = Cube(data)
        if variables is not None:
            cube = select(cube, [variables] if isinstance(variables, str) else variables)
        return _checked(cube).to_pandas()


@contextmanager
def opened(source: Any) -> Iterator[Any]:
    """Open a NetCDF file without loading its values. xarray's own objects pass as they are."""
    if is_xarray(source):
        yield source
        return
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"Expected a NetCDF file or xarray data; got {type(source).__name__}.")
    if not recognises(Path(source).expanduser()):
        raise ValueError(f"{source} is not a NetCDF file. read_station reads other formats.")
    xarray = _extra("xarray", "netCDF4")
    times = xarray.coders.CFDatetimeCoder(time_unit="us")  # nanoseconds end in 2262
    options = {"cache": False, "decode_times": times, "decode_timedelta": False}
    with xarray.open_dataset(source, engine="netcdf4", **options) as data:
        yield data


def _extra(*names: str) -> Any:
    try:
        modules = list(map(import_module, names))
    except ImportError as error:
        raise ImportError(
            f"NetCDF and xarray data need {error.name}: pip install 'skcopula[xarray]'."
        ) from error
    return modules[0]


def recognises(path: Path) -> bool:
    """Tell whether a file is NetCDF."""
    with path.open("rb") as file:
        return file.read(4).startswith(_STARTS)


def select(cube: Cube, names: list[Any]) -> Cube:
    """Keep some variables, which are called by the file's names or by ours."""
    known = {ours: name for name, (ours, _) in cube.ours.items()} | {n: n for n in cube.variables}
    if absent := [name for name in names if name not in known]:
        raise ValueError(f"The dataset has no variable {absent[0]!r}, only {cube.variables}.")
    kept = list(dict.fromkeys(known[name] for name in names))
    timeless = [n for n, values in cube.dataset.data_vars.items() if cube.rows not in values.dims]
    return cube if cube.is_array else Cube(cube.dataset[[*kept, *timeless]])


def _checked(cube: Cube) -> Cube:
    for name, (_, unit) in cube.ours.items():
        if name in VARIABLES and unit is None and "units" in cube.dataset[name].attrs:
            raise ValueError(
                f"{cube.dataset[name].attrs['units']!r} is no known unit of {name}. Open the file "
                "in xarray, and set the variable's attrs['units'] to one such as 'mm' or 'K'."
            )
    return cube


def read_one_station(path: Path, options: Options) -> pd.DataFrame:
    """Read the only site of a file, or the chosen one."""
    with opened(path) as data:
        if isinstance(options.columns, Mapping):
            data = data.rename(options.columns)
        for name, values in data.data_vars.items():
            ours = (read_variable(str(name)) or [None])[0]
            if isinstance(options.units, Mapping) and ours in options.units:
                values.attrs["units"] = options.units[ours]
            elif isinstance(options.units, str) and ours:
                values.attrs.setdefault("units", SYSTEMS[options.units][ours != "prcp"])
        cube = Cube(data)
        if cube.time is None:
            raise ValueError(f"it has no dates along {cube.rows!r}.")
        if cube.space or options.station is not None:
            position = np.unravel_index(_find_site(cube, options.station), cube.shape or (1,))
            cube = Cube(cube.dataset.isel(dict(zip(cube.space, position, strict=False))))
        record = _checked(cube).to_pandas()
    return record[
        [*(n for n in VARIABLES if n in record), *record.columns.drop(list(VARIABLES), "ignore")]
    ]


def _find_site(cube: Cube, station: str | None) -> int:
    places, point = cube.places(), read_point(station)
    if places is None or (point is None and len(cube.space) == 1):
        ids = pd.Series(cube.sites.astype(str))
        return int(choose_station(ids, ids, station).index[0])
    lat, lon = places["lat"].to_numpy(), places["lon"].to_numpy()
    example = f"station='{lat[0]:g},{lon[0]:g}'"
    if point is None:
        raise ValueError(
            f"it holds {len(places):,} cells. Choose one by its latitude and longitude, as in "
            f"{example}, or read them all with read_netcdf."
        )

    def degrees_from(north: float, east: float) -> Array:
        return np.hypot(lat - north, ((lon - east + 180) % 360 - 180) * np.cos(np.radians(north)))

    nearest = int(np.nanargmin(degrees_from(*point)))
    # A point belongs to a cell if it is no farther from it than the cell's neighbours are.
    neighbours = np.sort(degrees_from(lat[nearest], lon[nearest]))[:4]
    if degrees_from(*point)[nearest] > (neighbours[-1] if len(cube.space) > 1 else 0.01):
        raise ValueError(
            f"it has no cell at latitude {point[0]:g}, longitude {point[1]:g}. The nearest is "
            f"station='{lat[nearest]:g},{lon[nearest]:g}'."
        )
    return nearest


def to_xarray(
    weather: Data,
    like: Any = None,
    *,
    sites: Data = None,
    grid: bool = False,
    variable: str | None = None,
) -> Any:
    """Convert a simulation or a record to a Dataset, whose ``to_netcdf`` writes a CF file.

    Parameters
    ----------
    weather : DataFrame or Series
        Dated values: ``prcp`` in mm, and ``tmax``, ``tmin`` and ``tavg`` in °C. Its columns are
        variables, sites, or the two levels (variable, site). A forecast's paths become a dimension.
    like : Dataset, DataArray, str or path-like, optional
        The data or NetCDF file that the model was fitted to. The result takes its names, its
        units, and its sites or grid. Without it, the names and units are ours.
    sites : DataFrame, optional
        The ``lon``, ``lat`` and perhaps ``elevation`` of sites that are not those of `like`.
    grid : bool, default=False
        Lay `sites` out by latitude and longitude, as those of ``site_grid`` can be.
    variable : str, optional
        What the values are, such as ``"prcp"``, if the columns are sites and `like` does not say.

    Returns
    -------
    xarray.Dataset
        In the calendar of `weather`. Cells without a column are NaN.
    """
    xarray = _extra("xarray")
    if grid and sites is None:
        raise ValueError("grid=True needs sites=, a table of the cells' lon and lat.")
    if like is None:
        return _dataset(xarray, weather, None, sites, grid, variable)
    with opened(like) as data:
        return _dataset(xarray, weather, Cube(data), sites, grid, variable).load()


def _dataset(
    xarray: Any, weather: Data, like: Cube | None, sites: Data, grid: bool, variable: str | None
) -> Any:
    if sites is not None and not isinstance(sites, pd.DataFrame):
        sites = sites.to_frame()
    known = sites.index if sites is not None else like.sites if like and like.space else None
    theirs = {ours: name for name, (ours, _) in like.ours.items()} if like else {}
    frame = _by_variable(weather, known, variable, list(theirs))
    time, dates = like.rows if like else "time", _dates(frame.index)
    labels = frame.columns.unique(level=1) if frame.columns.nlevels > 1 else None
    if labels is not None and known is not None and not labels.isin(known).all():
        raise ValueError(
            f"The site {labels[~labels.isin(known)][0]!r} is not among those of "
            f"{'like' if sites is None else 'sites'}. Pass the table of these sites as sites=."
        )
    space = {} if labels is None else {"site": len(labels)}
    where_like_is = like is not None and sites is None and bool(like.space) == bool(space)
    if like and where_like_is and space:
        labels, space = like.sites, dict(zip(map(str, like.space), like.shape, strict=True))

    dataset = xarray.Dataset(coords={time: dates.rename(time)}, attrs={"Conventions": "CF-1.8"})
    for ours in frame.columns.unique(level=0):
        values = frame[[ours]] if labels is None else frame[ours].reindex(columns=labels)
        name = theirs.get(ours, ours)
        array, attrs = _in_units(values.to_numpy(), ours, name, like, dates)
        dataset[name] = (time, *space), array.reshape(-1, *space.values()), attrs
    if like and where_like_is:
        dataset = _with_places_of(dataset, like)
    elif labels is not None:
        dataset = _with_sites(dataset, labels, sites, grid)
    if frame.index.nlevels > 1:
        paths = frame.index.unique(level=0).rename(frame.index.names[0] or "path")
        parts = [dataset.isel({time: frame.index.get_loc(path)}) for path in paths]
        timed = [name for name, values in dataset.data_vars.items() if time in values.dims]
        dataset = xarray.concat(parts, paths, timed, "minimal", "override", join="outer")
    return _as_cf(dataset, time)


def _by_variable(
    weather: Data, sites: pd.Index | None, variable: str | None, candidates: list[Hashable]
) -> pd.DataFrame:
    """Return weather whose columns are variables, or the two levels (variable, site)."""
    frame = as_frame(weather)
    if frame.columns.nlevels > 1:
        return frame
    are_sites = sites is not None and frame.columns.isin(sites).all()
    if not (are_sites or variable or (isinstance(weather, pd.Series) and weather.name is None)):
        return frame
    if variable is None and len(candidates) != 1:
        raise ValueError("Say what the values are, as in variable='prcp'.")
    name = variable or candidates[0]
    if are_sites or frame.shape[1] > 1:
        return pd.concat({name: frame}, axis=1)
    return frame.set_axis([name], axis=1)


def _as_cf(dataset: Any, time: Hashable) -> Any:
    dataset[time].attrs = {"standard_name": "time", "axis": "T"}
    # CF 1.8 has no integers of 64 bits, and no gaps in coordinates.
    for name, values in dataset.coords.items():
        if name in dataset.dims and values.dtype.kind == "f":
            values.encoding["_FillValue"] = None
        elif values.dtype == np.int64 and np.abs(values.values).max() < 2**31:
            values.encoding["dtype"] = "int32"
    dataset[time].encoding = {"dtype": "float64", "_FillValue": None}
    return dataset


def _dates(index: pd.Index) -> pd.Index:
    dates = index.get_level_values(-1)
    if not holds_dates(dates):
        raise ValueError("to_xarray needs dates in the index of the weather.")
    dates = parse_dates(dates)
    if isinstance(dates, pd.PeriodIndex):
        return dates.to_timestamp()
    if getattr(dates, "tz", None) is None:
        return dates
    # NetCDF has no time zones. Days keep their dates, and hours are given in UTC.
    local = dates.tz_localize(None)
    return local if len(set(local.time)) == 1 else dates.tz_convert(None)


def _in_units(
    values: Array, ours: Hashable, name: Hashable, like: Cube | None, dates: pd.Index
) -> tuple[Array, dict[str, Any]]:
    """Return a variable's values and attributes: those of `like` if it has it, or else ours."""
    if ours in VARIABLES[1:] and (np.nanmin(values) > HOTTEST or np.nanmax(values) < COLDEST):
        raise ValueError(f"{ours!r} reaches {np.nanmax(values):g}. Convert it to °C first.")
    if like is None or name not in like.ours:
        return values, dict(_ATTRIBUTES.get(str(ours), {}))
    attrs = {key: value for key, value in like.dataset[name].attrs.items() if key in _STILL_TRUE}
    if (unit := like.ours[name][1]) is None or ours != like.ours[name][0]:
        return values, attrs
    distinct = dates.unique()
    factor = np.broadcast_to(like.factor(name, distinct), (len(distinct), 1))
    return values / factor[distinct.get_indexer(dates)] + unit.zero, attrs


def _with_places_of(dataset: Any, like: Cube) -> Any:
    """Add all that `like` holds about its sites or cells, and nothing about its times."""
    source = like.dataset
    fixed = source.drop_vars([n for n, v in source.variables.items() if like.rows in v.dims])
    fixed = fixed.squeeze([dim for dim, size in fixed.sizes.items() if size == 1])
    return dataset.merge(fixed, combine_attrs="override", compat="override", join="exact")


def _with_sites(dataset: Any, labels: pd.Index, sites: Data, grid: bool) -> Any:
    dataset = dataset.assign_coords(site=("site", np.array(labels.tolist())))
    if sites is not None:
        if not {"lon", "lat"} <= set(sites):
            raise ValueError(f"sites needs the columns 'lon' and 'lat'; got {list(sites)}.")
        places = sites.loc[labels].filter(["lon", "lat", "elevation"])
        dataset = dataset.assign_coords({k: ("site", v.to_numpy()) for k, v in places.items()})
        if grid:
            dataset = dataset.set_index(site=["lat", "lon"]).unstack("site").sortby(["lat", "lon"])
        for key in places:
            dataset[key].attrs = dict(_ATTRIBUTES[key])
    if not grid:
        dataset["site"].attrs["cf_role"], dataset.attrs["featureType"] = (
            "timeseries_id",
            "timeSeries",
        )
    return dataset
