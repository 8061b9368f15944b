"""What makes two days alike, and which recorded days may stand for each day of the year."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from skcopula._interface.types import Array
from skcopula._record.support import ordered_pairs
from skcopula.weather.requirements import absent_months
from skcopula.weather.seasons import DAY_DATES, DAY_MONTHS, day_basis
from skcopula.weather.span import Record

_MOST_TRAITS = 3  # with more, even the nearest neighbours are far away
_MONTH_STARTS = np.searchsorted(DAY_MONTHS[:365], np.arange(13))
_SEASON = day_basis(3)
_FORTNIGHT = 14


class Described(NamedTuple):
    """Each day's weather, as it bears on the next day."""

    traits: Array  # centred ranks, or their leading principal components
    is_wet: Array  # at half of the sites or more
    signal: Array  # its share of wet sites; without rain, its mean rank


class Pools(NamedTuple):
    """Candidate days, in runs for each date and for a dry or a wet yesterday."""

    bounds: Array
    n_neighbors: Array
    members: Array  # positions in the three arrays below
    day: Array
    wetness: Array  # of the weeks before
    traits: Array  # of the day before, and then the day's own covariates


class Analogues:
    """A record, arranged for finding the days that followed weather like some other day's."""

    def __init__(
        self, record: Record, is_rain: Array, window: int, memory: float, n_neighbors: int | None
    ) -> None:
        self.record, self.is_rain, self.memory = record, is_rain, memory
        complete = ~np.isnan(record.values).any(axis=1)
        self.usable = complete & (record.weights > 0) & self.follows_observed(record)
        self._require_every_month()
        season, others = _SEASON[record.day[self.usable]], record.values[self.usable][:, ~is_rain]
        self._cycle = np.zeros((len(_SEASON), len(is_rain)))
        self._cycle[:, ~is_rain] = _SEASON @ np.linalg.lstsq(season, others)[0]
        anomalies, _, group = self._grouped(record)
        self._references = [np.sort(anomalies[group == g], axis=0) for g in range(24)]
        self.described = self.describe(record)
        self.wetness = self.recent_wetness(record, self.described.signal)
        self.pools, self._pool_of_date = self._build_pools(window, n_neighbors)

    def follows_observed(self, record: Record) -> Array:
        """Tell which days come after one whose wetness is known."""
        values = record.values[:, self.is_rain] if self.is_rain.any() else record.values
        return np.r_[False, ~np.isnan(values[:-1]).all(axis=1)]

    def _require_every_month(self) -> None:
        if absent := absent_months(self.usable, self.record):
            gaps = np.isnan(self.record.values).sum(axis=0)
            worst = f", or leave out {self.record.names[gaps.argmax()]!r}, which has the most gaps"
            raise ValueError(
                "KNNWeather needs consecutive days with every column observed in each month, and "
                f"{absent[0]} has none. Use a longer record"
                f"{worst if gaps.any() and len(gaps) > 1 else ''}."
            )

    def _grouped(self, record: Record) -> tuple[Array, Array, Array]:
        """Return the anomalies, the share of wet sites, and a group for each month and wetness."""
        rain = record.values[:, self.is_rain]
        with np.errstate(invalid="ignore"):
            wet_share = (rain > 0).sum(axis=1) / (rain >= 0).sum(axis=1)
        group = 2 * record.month + (wet_share >= 0.5)
        return record.values - self._cycle[record.day], wet_share, group

    def _ranks(self, record: Record) -> tuple[Array, Array, Array]:
        """Return each value's centred rank in its group of the fitted record; 0 for a gap."""
        anomalies, wet_share, group = self._grouped(record)
        ranks = np.zeros(anomalies.shape)
        for g, references in enumerate(self._references):
            rows = np.flatnonzero(group == g)
            for j, reference in enumerate(references.T if rows.size else ()):
                known, values = reference[~np.isnan(reference)], anomalies[rows, j]
                twice = known.searchsorted(values) + known.searchsorted(values, "right")
                ranks[rows, j] = (twice - len(known)) / (2 * len(known) + 2)
        ranks[np.isnan(anomalies)] = 0
        return ranks, wet_share, group

    @cached_property
    def _axes(self) -> Array:
        """The leading principal axes of the ranks, scaled to the spread of as many columns."""
        ranks = self._ranks(self.record)[0][self.usable]
        axes = np.linalg.eigh(ranks.T @ ranks)[1][:, -_MOST_TRAITS:]
        return axes * np.sqrt(_MOST_TRAITS / len(axes))

    def describe(self, record: Record) -> Described:
        """Describe any record's days by their ranks among the fitted record's."""
        ranks, wet_share, group = self._ranks(record)
        traits = ranks @ self._axes if ranks.shape[1] > _MOST_TRAITS else ranks
        signal = wet_share if self.is_rain.any() else ranks.mean(axis=1)
        return Described(traits, group % 2 == 1, signal)

    def stand_ins(self, day: Record, n: int) -> Described:
        """Describe one day; if it has gaps, in `n` ways, filled from the most similar days."""
        known = ~np.isnan(day.values[0])
        if known.all():
            return self.describe(day)
        away = np.abs(DAY_DATES[self.record.day] - DAY_DATES[day.day[0]])
        away = np.where(self.usable, np.minimum(away, 365 - away), np.inf)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(away <= away.min() + _FORTNIGHT))
        values = self.record.values[rows]
        ranks = pd.DataFrame(np.vstack([day.values, values])[:, known]).rank().to_numpy()
        nearest = np.argsort(((ranks[1:] - ranks[0]) ** 2).sum(axis=1), kind="stable")[:n]
        filled = np.where(known, day.values, values[nearest])
        return self.describe(replace(day[np.zeros(len(filled), int)], values=filled))

    @cached_property
    def usual_signal(self) -> Array:
        """Each month's mean of `Described.signal`."""
        when, known = self.record.month[self.usable], self.described.signal[self.usable]
        return np.bincount(when, known, 12) / np.bincount(when, None, 12).clip(1)

    def recent_wetness(self, record: Record, signal: Array) -> Array:
        """Return the exponential mean of the signal up to each day; a gap counts as usual."""
        from scipy.signal import lfilter

        usual, keep = self.usual_signal[record.month], 1 - 1 / self.memory
        filled = np.where(np.isnan(signal), usual, signal)
        return lfilter([1 - keep], [1, -keep], filled, zi=[keep * usual[0]])[0]

    @cached_property
    def limits(self) -> tuple[Array, list[tuple[int, int]]]:
        """For the columns that are not rain: monthly sds, and pairs in a fixed order."""
        values = self.record.values[self.usable][:, ~self.is_rain]
        months = pd.DataFrame(values).groupby(self.record.month[self.usable])
        return months.std(ddof=0).reindex(range(12)).to_numpy(), ordered_pairs(values)

    def pool_of(self, day: Array) -> Array:
        """Return the pools of positions in `DAY_FRACTIONS`, after a dry and after a wet day."""
        return self._pool_of_date.take(DAY_DATES[day], axis=0)

    def _build_pools(self, window: int, n_neighbors: int | None) -> tuple[Pools, Array]:
        record, described, wetness = self.record, self.described, self.wetness
        days = _repeat_by_weight(np.flatnonzero(self.usable), record)
        days = days[np.argsort(wetness[days - 1], kind="stable")]
        # A month's candidates lie together in memory, which the search depends on for its speed.
        days = days[np.argsort(2 * record.month[days] + described.is_wet[days - 1], kind="stable")]
        members = []
        for month in range(12):
            first, end = _MONTH_STARTS[month : month + 2]
            own = np.flatnonzero(record.month[days] == month).astype(np.int32)
            wet, date = described.is_wet[days[own] - 1], DAY_DATES[record.day[days[own]]] - first
            for copies in _folded_window(end - first, window)[:, date]:
                copies = copies if copies.any() else np.ones_like(copies)
                members += [own.repeat(copies * ~wet), own.repeat(copies * wet)]
        sizes = np.array([len(pool) for pool in members])
        k = np.minimum(sizes, n_neighbors or np.ceil(np.sqrt(sizes))).astype(int)
        traits = np.hstack([described.traits[days - 1], outside_traits(record.covariates[days])])
        bounds = np.r_[0, sizes.cumsum()]
        pools = Pools(bounds, k, np.concatenate(members), days, wetness[days - 1], traits)
        # An empty pool after a wet day is replaced by that after a dry day, and the reverse.
        return pools, (np.arange(len(sizes)) ^ (sizes == 0)).reshape(-1, 2)


def outside_traits(covariates: Array) -> Array:
    """Put standardised covariates on the scale of ranks."""
    return np.ascontiguousarray(ndtr(covariates))


def _folded_window(length: int, window: int) -> Array:
    """Count how often each date of a month (columns) is in the window of each (rows).

    The window folds back at the month's ends, so that all dates are used equally often.
    """
    reached = (np.arange(length)[:, None] + np.arange(-window, window + 1)) % (2 * length)
    folded = np.minimum(reached, 2 * length - 1 - reached)
    return np.array([np.bincount(row, minlength=length) for row in folded])


def _repeat_by_weight(days: Array, record: Record) -> Array:
    """Repeat days in proportion to their weights, carrying the rounding over within each month."""
    copies = np.empty(len(days), dtype=int)
    for month in np.unique(record.month[days]):
        own = record.month[days] == month
        weights = record.weights[days[own]]
        copies[own] = np.diff(np.floor(np.cumsum(weights / weights.mean()) + 0.5), prepend=0)
    return days.repeat(copies)
