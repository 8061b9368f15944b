"""Rain over a region as moving storms made of cells, in continuous space and time."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.summary import Summary
from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import ratio
from skcopula._record.calendar import Times
from skcopula._record.daily import step_seconds
from skcopula._record.years import DAY
from skcopula._running.memory import check_size
from skcopula.weather.sites import Sites
from skcopula.weather.span import Record
from skcopula.weather.spatial import carry
from skcopula.weather.storms.base import MONTH_INDEX, BaseStorms, read_hours
from skcopula.weather.storms.fit import gauge_effect
from skcopula.weather.storms.geometry import (
    MOST_GAUGES,
    Geometry,
    GeometrySearch,
    Pairs,
    on_plane,
    shared_storms,
)
from skcopula.weather.storms.history import states_like
from skcopula.weather.storms.moments import StormProcess
from skcopula.weather.storms.simulation import Sky, UnderWay, with_crossings

_POOLED_VALUES, _FEWEST_POOLED = 2**20, 8  # the sites that give the moments at a point
_CORRELATION_ERROR = 0.05  # of a month's correlation, for the score
_LEAST_FACTOR = 0.01  # on a site's rain, when its log is carried to other points


class SpaceTimeStorms(BaseStorms):
    """Moving storms with cells of rain, for a network of gauges or a grid.

    Storms arise at random in space and time. Each covers a disc, which it crosses at the month's
    velocity. Behind its front it starts cells, each a band of rain that crosses an ellipse at the
    same velocity. Every point sees exactly the process of `BartlettLewis`.

    That process is fitted to the sites' pooled moments. Sizes and velocity are then fitted to the
    correlations of pairs of sites, at several time scales and lags. Each site has its own share of
    the storms, which gives its dry days, and a factor that gives its mean in each month. A daily
    gauge also has its own time of reading.

    ``fit`` needs ``sites=``. The record may have any step up to a day. ``at(points)`` and
    ``sample(step="5min")`` simulate at other points and other steps.

    Parameters
    ----------
    scales : sequence of float, optional
        The time scales to match, in hours: multiples of the record's step. By default that step
        with 1, 6 and 24 hours; for daily data, 1, 2 and 4 days.
    resolution : float, optional
        The smallest amount that the gauges record; by default it is read from the record. Rain
        comes in whole multiples of it, as from a tipping bucket. With 0, any amount is wet.
    velocity : (float, float), optional
        The storms' km an hour towards the east and the north, such as the mean wind at 700 hPa on
        wet days. By default it is fitted, which daily gauges hardly allow.

    Attributes
    ----------
    coef_ : ndarray of shape (12, 9)
        Each month's process at a typical site; `params_` labels it, together with `geometry_`.
    geometry_ : ndarray of shape (12, 5)
        Each month's radius of storms and of cells in km, the cells' elongation along their path,
        the speed in km an hour, and the direction towards which storms move, in degrees clockwise
        from north.
    storm_shares_ : ndarray of shape (n_sites,)
        Each site's number of storms over a typical site's.
    rain_factors_ : ndarray of shape (n_sites, 12)
        Each site's mean rain over a typical site's.
    early_hours_ : ndarray of shape (n_sites,)
        For daily gauges, the hours by which each one's day seems to end before the others', as
        when it is read in the morning. Shorter steps, and other points, share one clock.
    correlation_error_ : float
        The root mean square by which the record's correlations are missed.
    scales_ : ndarray
    resolution_ : float
    sites_ : Sites
    converged_ : bool
    n_obs_ : int

    See Also
    --------
    BartlettLewis : The same process at one site.
    GLMRainfall : Daily rain at a network, with a model for each gauge.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import SpaceTimeStorms, site_grid
    >>> rain = load_fort_collins()["prcp"]["1990":]
    >>> record = pd.DataFrame({0: rain, 1: rain.where(rain.index.day % 4 > 0, 0)})
    >>> model = SpaceTimeStorms().fit(record, sites=site_grid([-105.1, -104.9], [40.6]))
    >>> grid = site_grid([-105.1, -105.0, -104.9], [40.5, 40.6])
    >>> model.at(grid).sample(1, start="2001", step="1h", random_state=0).shape
    (8760, 6)
    """

    _saved = "geometry_ storm_shares_ rain_factors_ early_hours_ correlation_error_"

    def __init__(
        self,
        scales: Sequence[float] | None = None,
        *,
        resolution: float | None = None,
        velocity: tuple[float, float] | None = None,
    ) -> None:
        self.scales = scales
        self.resolution = resolution
        self.velocity = velocity

    def _fit(self, record: Record, refit: bool = False) -> None:
        if len(record.names) < 2:
            raise ValueError(
                "SpaceTimeStorms needs two sites or more to see how far storms reach, and the "
                f"record has only {record.names[0]!r}. For one site, use BartlettLewis."
            )
        if self.sites_ is None or len(self.sites_) != len(record.names):
            raise ValueError(
                "SpaceTimeStorms needs the place of each column of rain. Fit it with sites=, a "
                "table with their lon and lat; site_grid makes one for a grid."
            )
        velocity = self._checked_velocity()
        self._drop_cached()
        self._read_settings(record)
        means = _monthly_means(record.values, record.month, record.weights)
        self.rain_factors_ = np.nan_to_num(ratio(means, means.mean(axis=0)), nan=1.0)
        self.storm_shares_ = _storm_shares(record)
        self._fit_point(self._pooled(record), refit)

        pairs = Pairs.of(record, self.sites_, self.scales_)
        if not pairs.weights.any():
            raise ValueError(
                "No two sites have rain recorded at the same times, so nothing shows how far "
                "storms reach. Add a site that overlaps another."
            )
        layout = self._of_pairs(pairs.first, pairs.second, pairs.hours)
        process, n_sites = StormProcess(*self.coef_.T[..., None, None]), len(record.names)
        n_clocks = n_sites * (self.calendar_.is_daily and n_sites <= MOST_GAUGES)
        search = GeometrySearch(pairs, process, *layout, velocity, n_clocks)
        self.geometry_, clocks, converged = search.run()
        self.early_hours_ = clocks if n_clocks else np.zeros(n_sites)
        self.geometry_[np.isnan(self.coef_[:, 0])] = np.nan
        self.correlation_error_ = self._correlation_error(pairs)
        self.converged_ &= converged
        if not converged:
            message = "The fit of the storms' sizes did not converge. Try giving their velocity."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _checked_velocity(self) -> Array | None:
        """Return the speed and the direction that the user gave."""
        if self.velocity is None:
            return None
        given = np.asarray(self.velocity)
        numbers = given.shape == (2,) and given.dtype.kind in "fiu"
        if not numbers or not 1 <= np.hypot(*given) < np.inf:
            raise ValueError(
                "velocity must be two numbers, the km an hour towards the east and the north, "
                f"with a speed of at least 1; got {self.velocity!r}."
            )
        return np.array([np.hypot(*given), np.degrees(np.arctan2(*given))])

    def _pooled(self, record: Record) -> Record:
        """Return enough of the sites for the moments at a point, each scaled to a typical one."""
        n_sites = len(record.names)
        n_kept = min(max(_POOLED_VALUES // len(record), _FEWEST_POOLED), n_sites)
        kept = np.isin(np.arange(n_sites), np.random.default_rng(0).permutation(n_sites)[:n_kept])
        record = record.columns(kept)
        factors = self.rain_factors_[kept].T[record.month]
        # A site whose month is always dry has no say, unless that holds for all that are kept.
        counts = (factors > 0) | ~factors.any(axis=1, keepdims=True)
        values = record.values / np.where(factors > 0, factors, 1.0)
        return replace(record, values=np.where(counts, values, np.nan))

    @property
    def _gauged(self) -> Self:
        return self if self.gauged_ is None else self.gauged_

    @property
    def _plane(self) -> Array:
        assert self.sites_ is not None and self._gauged.sites_ is not None
        return on_plane(self.sites_, self._gauged.sites_)

    def _of_pairs(self, first: Array, second: Array, hours: Array) -> tuple[Array, Array]:
        """Return how far apart pairs are, and factors (12, lengths, pairs) on their correlations.

        The factors are for the storms that only one site has, and for the gauges' own noise.
        """
        lengths, which = np.unique(hours, return_inverse=True)
        processes = map(StormProcess._make, self.coef_)
        noise = np.array([gauge_effect(each, lengths, self.resolution_)[0] for each in processes])
        shared = shared_storms(self.storm_shares_[first], self.storm_shares_[second])
        plane = self._plane
        return plane[:, second] - plane[:, first], np.exp(-2 * noise[:, which, None]) * shared

    def _correlations(self, first: Array, second: Array, hours: Array, lags: Array) -> Array:
        apart, factors = self._of_pairs(first, second, hours)
        process = StormProcess(*self.coef_.T[..., None, None])
        geometry = Geometry(*self.geometry_.T[..., None, None])
        early = self.early_hours_[first] - self.early_hours_[second]
        lags = lags[:, None] + (hours[:, None] >= 24) * early
        with np.errstate(invalid="ignore"):  # a month without rain has no correlation
            return factors * geometry.correlation(process, apart, hours[:, None], lags)

    def _correlation_error(self, pairs: Pairs) -> float:
        model = self._correlations(pairs.first, pairs.second, pairs.hours, pairs.lags)
        return float(np.sum(pairs.weights * (np.nan_to_num(model) - pairs.values) ** 2) ** 0.5)

    def correlations(self, hours: float | None = None, lag: float = 0.0) -> pd.DataFrame:
        """Return the correlation of each pair of sites in each month, in closed form.

        Parameters
        ----------
        hours : float, optional
            The length of the totals; by default the record's step.
        lag : float, default=0
            The hours by which the second site's total begins after the first's.

        Returns
        -------
        DataFrame of shape (n_pairs, 12)
            Indexed by the two sites, with a column for each month.
        """
        check_is_fitted(self)
        length = step_seconds(self.calendar_) / 3600 if hours is None else hours
        if len(lengths := read_hours("hours", length)) != 1 or not np.isfinite(lag):
            raise ValueError(f"hours and lag must each be one number; got {hours!r} and {lag!r}.")
        first, second = np.triu_indices(len(self.columns_), 1)
        check_size(120 * len(first), f"The correlations of {len(first):,} pairs")
        values = self._correlations(first, second, lengths, np.array([lag], float))[:, 0]
        names = self._columns.get_level_values(-1)
        index = pd.MultiIndex.from_arrays([names[first], names[second]], names=["first", "second"])
        return pd.DataFrame(values.T, index, MONTH_INDEX)

    def _score(self, record: Record) -> float:
        assert self.sites_ is not None
        error = self._correlation_error(Pairs.of(record, self.sites_, self._default_scales()))
        return super()._score(self._pooled(record)) - (error / _CORRELATION_ERROR) ** 2

    def _at(self, points: Sites) -> Self:
        assert self.sites_ is not None
        other = self._moved_to(points)
        known = np.column_stack([self.storm_shares_, self.rain_factors_])
        if len(self.sites_) > MOST_GAUGES:  # the nearest cell of a grid is as good
            carried = known[KDTree(self._plane.T).query(other._plane.T)[1]]
        else:
            logs = np.log(np.maximum(known, _LEAST_FACTOR))
            parts = (carry(x, self.sites_, points, together=True) for x in np.hsplit(logs, [1]))
            carried = np.exp(np.hstack(list(parts)))
        other.storm_shares_, other.rain_factors_ = carried[:, 0], carried[:, 1:]
        other.early_hours_ = np.zeros(len(points))
        return other

    @cached_property
    def _skies(self) -> dict[bool, Sky]:
        return {in_days: self._sky_over([self], in_days) for in_days in (False, True)}

    def _sky_for(self, times: Times) -> Sky:
        return self._skies[step_seconds(times.calendar) >= DAY]

    def _sky_over(self, parts: Sequence[Self], in_days: bool) -> Sky:
        """Lay out the sites of this generator, or those of its gauges and then its own."""
        months = self._stand_ins
        coef = with_crossings(self.coef_[months])
        geometry = Geometry(*self.geometry_[months].T[..., None])
        along, across = geometry.turned(*np.hstack([part._plane for part in parts]))
        shares = np.concatenate([part.storm_shares_ for part in parts])
        factors = np.vstack([part.rain_factors_ for part in parts]).T[months] / shares
        everyone = (self, self._gauged)
        front = geometry.turned(*np.hstack([part._plane for part in everyone]))[0].min(axis=1)
        most = max(part.storm_shares_.max() for part in everyone)
        coef[:, 0] *= most
        delays, columns = (along - front[:, None]) / geometry.speed, np.arange(len(shares))
        if in_days:  # a gauge that is read early has its rain at a later date
            early = np.concatenate([part.early_hours_ for part in parts])
            delays += early - min(self._gauged.early_hours_.min(), 0)
        places = np.stack(
            np.broadcast_arrays(along, across, shares / most, delays, factors, columns), axis=-1
        )
        places = np.take_along_axis(places, across.argsort(axis=1)[..., None], axis=1)
        return Sky(coef, np.hstack(geometry[:3]), places)

    def _states_like(self, record: Record) -> Callable[[np.random.Generator], UnderWay]:
        if self.gauged_ is None:
            return super()._states_like(record)
        # The history is that of the gauges, whose own cells are then dropped.
        n_gauges = record.values.shape[1]
        sky = self._sky_over([self.gauged_, self], self.calendar_.is_daily)
        states = states_like(sky, record, self.resolution_)

        def draw(rng: np.random.Generator) -> UnderWay:
            storms, pulses = states(rng)
            return UnderWay(storms, pulses[pulses[:, 3] >= n_gauges] - [0, 0, 0, n_gauges])

        return draw

    @property
    def params_(self) -> pd.DataFrame:
        """The parameters of each month, in hours, km, degrees and the record's unit of rain."""
        return super().params_.join(pd.DataFrame(self.geometry_, MONTH_INDEX, Geometry._fields))

    def summary(self) -> Summary:
        """Report the parameters, the fit to the record, and what the record cannot determine.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        check_is_fitted(self)
        sites = {"storm_share": self.storm_shares_, "rain_factor": self.rain_factors_.mean(axis=1)}
        table = pd.DataFrame(sites, self._columns)
        if self.early_hours_.any():
            table["early_hours"] = self.early_hours_.round(1)
        return Summary(
            "Space-time storms",
            *self._report(),
            *self._gauged._doubts(),
            f"Correlations between sites are missed by {self.correlation_error_:.3f} (root mean "
            "square over pairs, months, scales and lags, with the record's own noise).",
            ("Sites", table if len(table) <= 30 else table.describe()),
        )

    def _doubts(self) -> list[str]:
        """Say which of the sizes and the motion the record's step and spacing leave open."""
        plane, doubts = self._plane.T, []
        nearest = np.quantile(KDTree(plane).query(plane, 2)[0][:, 1], 0.25)
        width, hours = np.hypot(*np.ptp(plane, axis=0)), step_seconds(self.calendar_) / 3600
        typical = Geometry(*np.nanmedian(self.geometry_, axis=0))
        if self.velocity is None and (self.calendar_.is_daily or width < typical.speed * hours):
            doubts.append(
                f"The record does not determine speed and direction: storms cross these "
                f"{width:,.0f} km in about a step or less, and different reading times look like "
                "motion. Give velocity= if you know it."
            )
        if self.calendar_.is_daily:
            doubts.append(
                "Totals of days do not determine cell_radius and elongation: they show how "
                "correlation falls with distance, and not how much of it is due to single cells."
            )
        elif nearest > 2 * typical.cell_radius:
            doubts.append(
                f"The record does not determine cell_radius and elongation: its sites are "
                f"{nearest:,.0f} km apart or more, and seldom share a cell."
            )
        if typical.storm_radius > 5 * width:
            doubts.append("Storms cover the whole network, so storm_radius is only a lower bound.")
        return doubts


def _monthly_means(values: Array, month: Array, weights: Array) -> Array:
    """Return each column's weighted mean (columns, 12), or NaN for a month without a value."""
    means = []
    for number in range(12):
        rows = month == number
        own = values[rows]
        means.append(ratio(weights[rows] @ np.fmax(own, 0.0), weights[rows] @ ~np.isnan(own)))
    return np.transpose(means)


def _storm_shares(record: Record) -> Array:
    """Return each site's storms over the mean: their number is minus the log of its dry days."""
    width = max(DAY // step_seconds(record.times.calendar), 1)
    end = len(record) // width * width
    days = record.values[:end].reshape(-1, width, len(record.names)).sum(axis=1)
    dry = _monthly_means(1 - np.sign(days), record.month[:end:width], record.weights[:end:width])
    storms = -np.log(dry.clip(0.01, 1))
    known = ~np.isnan(storms)
    typical = ratio(np.nansum(storms, axis=0), known.sum(axis=0))
    shares = ratio(np.nansum(storms, axis=1), known @ np.nan_to_num(typical))
    return np.nan_to_num(shares, nan=1.0).clip(0.05, None)
