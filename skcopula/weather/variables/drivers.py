"""What a variable's mean depends on: the season, covariates, and the rain there and nearby."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.seasons import seasonal_mean
from skcopula.weather.sites import Sites
from skcopula.weather.span import Record, TimeSpan
from skcopula.weather.variables.layout import stacked
from skcopula.weather.variables.margin import fit_knots, margin
from skcopula.weather.variables.regression import Drivers

DAYS_AHEAD, DAYS_BEHIND = 2, 30  # how far the rain that bears on a variable reaches
NEARBY = "near_"  # begins the names of the drivers that come from other gauges
_WINDOWS = (7, DAYS_BEHIND)
_NEARBY_KM = 50.0  # the distance at which a gauge counts half
_ALIKE = 0.6  # correlation of a site's wet days with its neighbours'


def fit_rain_margin(record: Record, rain: Array) -> dict[str, Array]:
    """Return what `RainEffects` needs to know of each gauge's rain above the threshold."""
    fits = []
    for row in np.where(record.weights > 0, rain, np.nan):
        wet = row > 0
        roots = np.cbrt(np.where(wet, row, np.nan))
        usual = seasonal_mean(record.day, roots, 20.0)
        relative, weights = (roots / usual[record.day])[wet], record.weights[wet]
        fits.append(
            {
                "usual_wet": seasonal_mean(record.day, np.sign(row), 20.0),
                "usual_root": usual,
                "knots": np.average(relative, weights=weights) + fit_knots(relative, weights),
                "range": np.quantile(row[wet], [0.05, 1]),
            }
        )
    return stacked(fits)


def nearby_weights(sites: Sites | None, n_sites: int, gauges: Sites | Array) -> Array:
    """Return the weights, at each site, of the rain gauges elsewhere.

    Without `sites` all count alike, and `gauges` are the numbers of their sites.
    """
    if sites is None:
        weights = 1.0 * (np.arange(n_sites)[:, None] != gauges)
    else:
        assert isinstance(gauges, Sites)
        distances = sites.distances(gauges)
        weights = -np.expm1(-distances) / (1 + (distances / _NEARBY_KM) ** 2)
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-100)


@dataclass(frozen=True, eq=False)
class RainEffects:
    """Turns rain into the drivers of each site. The first rows of the rain are the gauges."""

    fitted: dict[str, Any]  # from `fit_rain_margin`, with a row for each row of the rain
    own: Array  # the row of each site's rain, or -1
    nearby: Array  # from `nearby_weights`
    places: Sites | None  # of the rows of the rain
    n_harmonics: int

    def drivers(self, span: TimeSpan, rain: Array) -> Drivers:
        """Return drivers with a row for each site, and ``rained``: the days known to be wet.

        `rain` begins `DAYS_BEHIND` before the span and ends `DAYS_AHEAD` after it. If the span is
        several paths end to end, `rain` has the shape (rows, paths, days).
        """
        drivers: Drivers = {"season": (np.ones(len(span)), self.n_harmonics)}
        drivers |= {f"covariate_{k}": (column, 0) for k, column in enumerate(span.covariates.T)}
        if not len(rain):
            return drivers
        around = np.arange(-DAYS_BEHIND, rain.shape[-1] - DAYS_BEHIND)
        day = span.day.reshape(*rain.shape[1:-1], -1).take(around, axis=-1, mode="clip")
        wet, size = self._signals(day.ravel(), rain.reshape(len(rain), -1))
        drivers["rained"] = lagged(rain[self.own], 0) > 0, 0
        return drivers | self._from_signals(wet.reshape(rain.shape), size.reshape(rain.shape))

    def usual_drivers(self, year: TimeSpan) -> Drivers:
        """Return the drivers of a year in which the rain is not known."""
        n_days = DAYS_BEHIND + len(year) + DAYS_AHEAD
        return self.drivers(year, np.full((len(self.fitted.get("knots", ())), n_days), np.nan))

    def _signals(self, day: Array, rain: Array) -> tuple[Array, Array]:
        """Return 1 on wet days, and the normal scores of their amounts; gaps get expectations."""
        wet, size, fitted = np.sign(rain), rain * 0.0, self.fitted
        rows, days = np.nonzero(rain > 0)
        # A generator gives drizzle that no gauge records, and whose score would be absurdly low.
        amounts = rain[rows, days].clip(*fitted["range"].T.take(rows, axis=1))
        relative = np.cbrt(amounts) / fitted["usual_root"][rows, day[days]]
        size[rows, days] = margin(fitted["knots"]).inverse(relative, rows)
        if (gaps := np.isnan(rain)).any():
            n_gauges, usual = self.nearby.shape[1], fitted["usual_wet"].take(day, axis=1)
            weights = np.ones((len(rain), n_gauges))
            if self.places is not None:
                weights /= self.places.distances(self.places[:n_gauges]) ** 2 + 1e-4
            total = np.maximum(weights @ ~gaps[:n_gauges], 1e-100)
            anomaly = weights @ np.nan_to_num((wet - usual)[:n_gauges]) / total
            wet = np.where(gaps, (usual + anomaly).clip(0, 1), wet)
            size = np.where(gaps, weights @ np.nan_to_num(size[:n_gauges]) / total, size)
        return wet, size

    def _from_signals(self, wet: Array, size: Array) -> Drivers:
        drivers = _lags(wet[self.own], size[self.own], self.n_harmonics)
        if self.nearby.any():
            n_gauges = self.nearby.shape[1]
            wet, size = (np.tensordot(self.nearby, x[:n_gauges], 1) for x in (wet, size))
            near = _lags(wet, size, self.n_harmonics)
            near["size_0"] = near["size_0"][0], min(self.n_harmonics, 1)
            drivers |= {NEARBY + name: driver for name, driver in near.items()}
        return drivers


def lagged(values: Array, lag: int) -> Array:
    """Return, for each day of a span, the value some days before; they are laid out like rain."""
    n_days = values.shape[-1] - DAYS_BEHIND - DAYS_AHEAD
    days = values[..., DAYS_BEHIND - lag :][..., :n_days]
    return days.reshape(len(days), math.prod(days.shape[1:]))


def _lags(wet: Array, size: Array, n_harmonics: int) -> Drivers:
    drivers = {
        f"wet_{lag}": (lagged(wet, lag), min(n_harmonics, 1 if lag else 2))
        for lag in range(-DAYS_AHEAD, DAYS_AHEAD + 1)
    }
    drivers |= {f"size_{lag}": (lagged(size, lag), 0) for lag in (0, 1)}
    counts = wet.cumsum(axis=-1) - wet  # of the days before
    for window in _WINDOWS:
        share = (lagged(counts, 0) - lagged(counts, window)) / window
        drivers[f"wet_{window}d"] = share, min(n_harmonics, 1)
    return drivers


def at_sites(drivers: Drivers, sites: Array | int) -> Drivers:
    """Return the drivers of some sites, or of one."""
    rows: Any = sites
    if isinstance(sites, np.ndarray) and (np.diff(sites) == 1).all():
        rows = slice(sites[0], sites[-1] + 1)  # which copies nothing
    return {name: (x[rows] if x.ndim == 2 else x, count) for name, (x, count) in drivers.items()}


def without(drivers: Drivers, own: bool, nearby: bool) -> Drivers:
    """Leave out the drivers that come from a site's own rain, from that nearby, or both.

    If both stay, only one gives the long windows, and the neighbours do if they share the site's
    weather. What a record shows of the difference is mostly noise, and would set its months apart.
    """
    prefixes = ("wet_", "size_", "rained") * own + (NEARBY,) * nearby
    if not prefixes:
        alike = np.corrcoef(drivers["wet_0"][0], drivers[f"{NEARBY}wet_0"][0])[0, 1] > _ALIKE
        prefixes = tuple(f"{'' if alike else NEARBY}wet_{window}d" for window in _WINDOWS)
    return {name: driver for name, driver in drivers.items() if not name.startswith(prefixes)}
