"""xarray's Datasets and DataArrays as tables: CF names, units, sites and grids.

Nothing here imports xarray, and values are loaded only when a frame is asked for.
"""

import math
import re
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._record.dates import system_of
from skcopula._record.units import COLDEST, HOTTEST, Unit, read_unit, read_variable
from skcopula._record.years import DAY
from skcopula._running.memory import check_size

_RAIN = re.compile(r"(lwe_)?(thickness_of_)?(precipitation|rainfall)_(flux|rate|amount)")
_EXTREMES = {"maximum": "tmax", "minimum": "tmin"}
_PLACES = {
    "lon": ("lon", "longitude"),
    "lat": ("lat", "latitude"),
    "elevation": ("elevation", "elev", "altitude", "alt", "orog", "surface_altitude"),
}
_SITE_NAMES = re.compile(r"(station|site)(_?(id|name))?|id|name", re.IGNORECASE)
_FILL = 1e19  # NetCDF's own fill value, which a file need not declare, is above it
_BLOCK = 2**23  # values that are loaded at a time
_WETTEST_YEARS = 20  # mm a day; next to no climate has it, but a sum of rates does
_WETTEST_DAYS = 1000  # mm; a quarter of the wet days never have so much


def is_xarray(X: Data) -> bool:
    """Tell whether data is a Dataset or a DataArray."""
    return type(X).__module__.startswith("xarray.") and hasattr(X, "coords")


def from_xarray(X: Data) -> Data:
    """Return a Dataset or DataArray as pandas data, and anything else as it is."""
    return Cube(X).to_pandas() if is_xarray(X) else X


def places_of(X: Data) -> pd.DataFrame | None:
    """Return the table of sites of xarray data, which may be a map of heights without times."""
    cube = Cube(X)
    if cube.time is None:
        cube = Cube(cube.dataset.expand_dims(time=pd.to_datetime(["2000-01-01"])))
    return cube.places()


class Cube:
    """A Dataset or DataArray, with its dimension of time and those of its sites or cells."""

    def __init__(self, data: Any) -> None:
        self.is_array = not hasattr(data, "data_vars")
        self.unnamed = self.is_array and data.name is None
        self.dataset = data.to_dataset(name=data.name or "x0") if self.is_array else data
        self.time = self._find_time()
        if self.time is not None and self.time not in self.dataset.dims:
            self.dataset = self.dataset.expand_dims(self.time)

    def _find_time(self) -> Hashable | None:
        dataset = self.dataset
        dated = [name for name, values in dataset.coords.items() if _holds_times(values)]
        along = [name for name in dated if dataset[name].ndim == 1]
        if not along:
            return next((name for name in dated if name in ("time", "valid_time", "date")), None)
        name = max(along, key=lambda name: (dataset[name].size > 1, name in dataset.dims))
        if name not in dataset.dims:
            self.dataset = dataset.swap_dims({dataset[name].dims[0]: name})
        return name

    @cached_property
    def rows(self) -> Hashable:
        """The dimension along which a table's rows run."""
        if self.time is not None:
            return self.time
        for name, values in self.dataset.coords.items():
            if " since " in str(values.attrs.get("units")):
                raise ValueError(
                    f"The dates in {name!r} are still numbers ({values.attrs['units']}). Decode "
                    "them with xarray.decode_cf."
                )
        dims = [dim for values in self.dataset.data_vars.values() for dim in values.dims]
        if not dims:
            raise ValueError("The dataset has no variable with a dimension.")
        return "time" if "time" in dims else dims[0]

    @cached_property
    def variables(self) -> list[Hashable]:
        """The variables that have rows, without the bounds of the times and the like."""
        bounds = {values.attrs.get("bounds") for values in self.dataset.coords.values()}
        found = [
            name
            for name, values in self.dataset.data_vars.items()
            if self.rows in values.dims
            and name not in bounds
            and "grid_mapping_name" not in values.attrs
            and not re.search(r"_(bnds|bounds)$", str(name))
            and not _holds_times(values)
        ]
        if not found:
            raise ValueError(f"The dataset has no variable along {self.rows!r}.")
        return found

    @cached_property
    def space(self) -> list[Hashable]:
        """The dimensions that tell sites or cells apart; that of latitude comes first."""
        dims = dict.fromkeys(dim for name in self.variables for dim in self.dataset[name].dims)
        wide = [dim for dim in dims if dim != self.rows and self.dataset.sizes[dim] > 1]
        return sorted(wide, key=lambda dim: str(dim).lower() in ("lon", "longitude", "rlon", "x"))

    @property
    def shape(self) -> tuple[int, ...]:
        """The sizes of `space`."""
        return tuple(self.dataset.sizes[dim] for dim in self.space)

    @cached_property
    def index(self) -> pd.Index:
        """The rows' labels."""
        index = self.dataset.get_index(self.rows)
        if isinstance(index, pd.DatetimeIndex):
            index = index.round("s").as_unit("s")  # times that are stored as fractions of a day
        return index if self.time is None else index.rename("date")

    @cached_property
    def ours(self) -> dict[Hashable, tuple[Hashable, Unit | None]]:
        """Our name for each variable, and its unit if it is rain or temperature."""
        claims = {name: _claim(str(name), self.dataset[name].attrs) for name in self.variables}
        found: dict[Hashable, tuple[Hashable, Unit | None]] = {n: (n, None) for n in claims}
        for name, claim in claims.items():
            if claim is not None:
                ours, strength, unit = claim
                rivals = [c for c in claims.values() if c and c[0] == ours and c[1] >= strength]
                is_free = len(rivals) == 1 and (name == ours or ours not in claims)
                found[name] = (ours if is_free else name, unit)
        return found

    @cached_property
    def sites(self) -> pd.Index:
        """A label for each site. The cells of a grid are numbered row by row."""
        if len(self.space) == 1:
            (dim,) = self.space
            along = {n: v for n, v in self.dataset.variables.items() if v.dims == (dim,)}
            names = [n for n, v in along.items() if v.attrs.get("cf_role") == "timeseries_id"]
            names += [dim] * (dim in along) + [n for n in along if _SITE_NAMES.fullmatch(str(n))]
            for name in names:
                values = along[name].values
                labels = pd.Index(np.char.decode(values) if values.dtype.kind == "S" else values)
                if labels.is_unique and not isinstance(labels[0], tuple):
                    return labels.rename("site")
        return pd.RangeIndex(math.prod(self.shape), name="site")

    def _place(self, key: str) -> Any:
        for name, values in self.dataset.variables.items():
            if {str(name).lower(), values.attrs.get("standard_name")} & set(_PLACES[key]):
                return None if values.sizes.get(self.time, 1) > 1 else values
        return None

    def places(self) -> pd.DataFrame | None:
        """Return each site's lon, lat and perhaps elevation, or None if the data lacks them."""
        found = {key: values for key in _PLACES if (values := self._place(key)) is not None}
        if "lon" not in found or "lat" not in found:
            return None
        return pd.DataFrame({k: self._spread(v).ravel() for k, v in found.items()}, self.sites)

    def _spread(self, values: Any, sizes: dict[Hashable, int] | None = None) -> Array:
        """Load a variable over all of some dimensions, by default those of `space`."""
        sizes = dict(zip(self.space, self.shape, strict=True)) if sizes is None else sizes
        values = values.isel({dim: 0 for dim in values.dims if dim not in sizes}).compute()
        return np.asarray(values.set_dims(sizes).transpose(*sizes).values)

    def load(self, name: Hashable, where: dict[Hashable, slice]) -> Array:
        """Return a variable on a part of `space` as (rows, sites), in mm or °C if it can be."""
        part = self.dataset[name].variable.isel(where, missing_dims="ignore")
        sizes = {
            dim: len(range(self.dataset.sizes[dim])[where.get(dim, slice(None))])
            for dim in (self.rows, *self.space)
        }
        values = self._spread(part, sizes).reshape(len(self.index), -1)
        if (unit := self.ours[name][1]) is None:
            return values
        values = values.astype(float)
        values[np.abs(values) > _FILL] = np.nan
        values -= unit.zero
        values *= self.factor(name, self.index)
        self._require_plausible(name, unit, values)
        return values

    def factor(self, name: Hashable, index: pd.Index) -> Array:
        """Return, as a column, what a variable is multiplied by on some dates."""
        unit, attrs = self.ours[name][1], self.dataset[name].attrs
        assert unit is not None
        dates = None if self.time is None else index
        try:
            if unit.per and re.search(r"time: *(max|min)", attrs.get("cell_methods", "")):
                raise ValueError("an extreme rate gives no amount. Delete the attribute units.")
            if attrs["units"] == "m" and _days_in_first_step(self.index) >= 28:
                raise ValueError(
                    "ERA5 writes that for a month's mean of a day. Give the unit as 'm/day' if "
                    "it is such a mean, or as 'm/month' if it is a total."
                )
            factor = unit.factor(dates)
        except ValueError as error:
            raise ValueError(f"{name!r} is in {attrs['units']}, and {error}") from None
        return np.reshape(factor, (-1, 1))

    def _require_plausible(self, name: Hashable, unit: Unit, values: Array) -> None:
        """Notice values that were converted or summed, which leaves their attributes behind."""
        variable, days = self.dataset[name], _days_in_first_step(self.index)
        seen = values[:: 1 + len(values) // 500]
        seen = seen[np.isfinite(seen)]
        if not seen.any():
            return
        if unit.is_rain:
            typical = np.quantile(seen[seen != 0], 0.75)
            wrong = typical > _WETTEST_DAYS * max(days, 1)
            if unit.per and days * len(values) >= 360 and "source" not in variable.encoding:
                wrong |= seen.mean() > _WETTEST_YEARS * days
            if self.time is not None and days < 1 and _are_running_totals(values[:500]):
                raise ValueError(
                    f"{name!r} hardly ever falls, so it holds running totals, as ERA5-Land does. "
                    "Take their differences, or keep each day's last."
                )
        else:
            typical = np.median(seen)
            wrong = not COLDEST < typical < HOTTEST
        if wrong:
            ours = "mm a step" if unit.is_rain else "°C"
            raise ValueError(
                f"{name!r} says that it is in {variable.attrs['units']}, which makes it about "
                f"{typical:,.0f} {ours}. If its values were converted or summed, or are anomalies, "
                "set its attrs['units'] to what they are in now, or delete that attribute."
            )

    def to_pandas(self) -> Data:
        """Return a column for each variable, for each site of a DataArray, or for each pair."""
        n_sites = math.prod(self.shape)
        check_size(
            2.0 * len(self.index) * n_sites * len(self.variables),
            f"A table of {n_sites:,} sites or cells",
            "Select a part with sel, or fit a model to each cell with fit_stations.",
        )
        values = {self.ours[name][0]: self.load(name, {}) for name in self.variables}
        if not self.space:
            frame = pd.DataFrame({name: x[:, 0] for name, x in values.items()}, self.index)
            if self.is_array:
                return frame.iloc[:, 0].rename(None if self.unnamed else frame.columns[0])
            return frame
        kept: Any = slice(None)
        if len(self.space) > 1:  # the sea
            kept = np.any([pd.notna(x).any(axis=0) for x in values.values()], axis=0)
        frames = {
            name: pd.DataFrame(x[:, kept], self.index, self.sites[kept], copy=False)
            for name, x in values.items()
        }
        if self.is_array:
            return next(iter(frames.values()))
        return pd.concat(frames, axis=1, names=["variable", "site"])

    def cells(self) -> tuple[pd.Index, Iterator[pd.DataFrame]]:
        """Return the coordinates of each site or cell, and its record, loaded a block at a time."""
        labels = self.sites.rename(self.space[0] if self.space else "station")
        if len(self.space) > 1:
            axes = [self.dataset.get_index(dim) for dim in self.space]
            labels = pd.MultiIndex.from_product(axes, names=self.space)

        def records() -> Iterator[pd.DataFrame]:
            for where in self._blocks():
                block = {self.ours[name][0]: self.load(name, where) for name in self.variables}
                for j in range(next(iter(block.values())).shape[1]):
                    yield pd.DataFrame({name: x[:, j] for name, x in block.items()}, self.index)
                del block

        return labels, records()

    def _blocks(self) -> Iterator[dict[Hashable, slice]]:
        """Cut `space` into boxes whose cells follow each other row by row."""
        room = max(_BLOCK // (len(self.index) * len(self.variables)), 1)
        lengths: list[int] = []
        for size in reversed(self.shape):
            lengths.insert(0, min(size, room))
            room = max(room // size, 1)
        for corner in np.ndindex(*(-(-n // k) for n, k in zip(self.shape, lengths, strict=True))):
            yield {
                dim: slice(i * k, (i + 1) * k)
                for dim, i, k in zip(self.space, corner, lengths, strict=True)
            }


def _holds_times(values: Any) -> bool:
    if values.dtype.kind != "O" or not values.size:
        return bool(values.dtype.kind == "M")
    return hasattr(values[(0,) * values.ndim].values.item(), "calendar")


def _are_running_totals(rain: Array) -> bool:
    steps = np.diff(rain, axis=0)
    n_rises = np.count_nonzero(steps > 0.01)
    return bool(n_rises > 30 and np.count_nonzero(steps < -0.01) < 0.35 * n_rises)


def _days_in_first_step(index: pd.Index) -> float:
    dated = isinstance(index, pd.DatetimeIndex) or system_of(index)
    return abs(index[1] - index[0]).total_seconds() / DAY if dated and len(index) > 1 else 0


def _claim(name: str, attrs: dict[str, Any]) -> tuple[str, int, Unit] | None:
    """Return which of our variables one is, how strong its claim to that name is, and its unit."""
    unit, standard = read_unit(str(attrs.get("units", ""))), str(attrs.get("standard_name", ""))
    found = read_variable(name)
    if standard == "air_temperature" and (found is None or found[0] == "tavg"):
        method = re.search(r"time: *(maximum|minimum)", attrs.get("cell_methods", ""))
        found = (_EXTREMES[method[1]], -1) if method else found or ("tavg", -1)
    elif found is None and _RAIN.fullmatch(standard):
        found = ("prcp", -1)
    elif re.match("sea_|soil_|surface_temp|dew_", standard):
        found = None
    if found is None or unit is None or unit.is_rain != (found[0] == "prcp"):
        return None
    return (*found, unit)
