"""From days to hours, by the patterns of recorded days that are like them."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_count
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data, Seed
from skcopula._numerics.nan_statistics import mean, ratio
from skcopula._record.calendar import Calendar, Times
from skcopula._record.daily import reject_negative_rain, require_days, step_seconds
from skcopula._record.dates import system_of, zone_of
from skcopula._record.table import Table, is_frame, read_table
from skcopula._record.timeline import timeline
from skcopula._record.years import DAY
from skcopula._running.memory import check_size
from skcopula._running.seeds import as_generator
from skcopula.persistence import Saveable
from skcopula.weather.gauge import gauge_resolution, require_gauge_rain
from skcopula.weather.schedule import at_step
from skcopula.weather.span import Record

_FEWEST_WET_DAYS, _DAYS_AT_ONCE = 20, 10_000
_MOST_SIZE_RATIO = 10.0  # between the wet days of two records in the same unit
# These count alike: a total that is two thirds larger, six weeks of season, and half of the rain
# of two days moved to the other day.
_TOTAL_WEIGHT, _SEASON_WEIGHT, _NEIGHBOUR_WEIGHT = 2.0, 1.5, 2.0
_GOLDEN = (5**0.5 - 1) / 2  # its multiples fill the unit interval most evenly


class Disaggregator(Saveable, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Split daily rain into hours, or shorter steps, keeping each day's total.

    A day takes the pattern of a recorded day, drawn from those most like it in their total, their
    season and the rain on the days before and after. The pattern is scaled to the total, in whole
    multiples of the gauge's resolution, and the wettest step takes any remainder.

    With several sites, each draws its own amounts in that way. It puts them in the order of one
    recorded day that all sites share, so that rain falls at related times.

    Parameters
    ----------
    n_neighbors : int, optional
        The number of recorded days to draw from; by default 1.5 times the square root of the
        number of wet ones.
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    rain_ : ndarray of shape (n_steps, n_sites)
        The record at every step.
    resolution_ : float
        The smallest amount that it often has, or 0.
    calendar_ : Calendar

    See Also
    --------
    BartlettLewis : Simulates any step, also without an hourly record.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import BartlettLewis, Disaggregator
    >>> days = load_fort_collins()["prcp"]["1990":]
    >>> hourly = BartlettLewis().fit(days).sample(10, step="1h", random_state=0)
    >>> hours = Disaggregator(random_state=0).fit(hourly).transform(days)
    >>> len(hours) == 24 * len(days), bool(abs(hours.sum() - days.sum()) < 1e-9)
    (True, True)
    """

    _saved = "calendar_ rain_ resolution_"

    def __init__(self, n_neighbors: int | None = None, *, random_state: Seed = None) -> None:
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    def fit(self, X: Data, y: None = None) -> Self:
        """Learn the patterns of a record.

        Parameters
        ----------
        X : Series or DataFrame of shape (n_rows, n_sites)
            Dated rain, in steps that divide a day. A day with a gap lends no pattern.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        if self.n_neighbors is not None:
            check_count("n_neighbors", self.n_neighbors)
        table = read_table(X, self, reset=True)
        calendar = require_days(table.calendar, "Disaggregator", or_finer=True)
        if calendar.is_daily or DAY % step_seconds(calendar):
            raise ValueError(
                f"Disaggregator learns from steps that divide a day, such as hours, but the record "
                f"has {calendar.spacing}. Without such a record, use BartlettLewis."
            )
        line, is_rain = timeline(table), np.ones(len(table.names), bool)
        reject_negative_rain(table, is_rain)
        rain, no_covariates = line.spread(table.values), np.empty((len(line), 0))
        require_gauge_rain(
            Record(line.times, 0, no_covariates, rain, np.ones(len(line)), table.names), is_rain
        )
        self.calendar_, self.rain_, self.resolution_ = calendar, rain, gauge_resolution(rain)
        for name, n_wet in zip(table.names, self._n_wet_days(), strict=True):
            if n_wet < _FEWEST_WET_DAYS:
                raise ValueError(
                    f"Column {name!r} has {n_wet} wet days without a gap, and Disaggregator needs "
                    f"{_FEWEST_WET_DAYS}. If dry hours were left out, add them as 0."
                )
        return self

    def transform(self, X: Data) -> Data:
        """Return the steps of each day.

        Parameters
        ----------
        X : Series or DataFrame of shape (n_days, n_sites)
            Dated daily rain in the record's unit, or the paths of a forecast. A day begins at the
            time of its date. After a fit to several sites it has the same columns, and after a fit
            to one it may have any.

        Returns
        -------
        Series or DataFrame of shape (n_days * steps_in_a_day, n_sites)
            In time order, with each step dated at its start. A missing day gives missing steps.
        """
        check_is_fitted(self)
        rng = as_generator(self.random_state)
        if isinstance(X, pd.Series | pd.DataFrame) and X.index.names[:-1] == ["path"]:
            paths = {k: self._split(x.droplevel(0), rng) for k, x in X.groupby(level=0)}
            return pd.concat(paths, names=["path"])
        return self._split(X, rng)

    def fit_transform(self, X: Data, y: None = None, **params: Any) -> Data:
        """Fit a record, and split its own daily totals anew.

        Parameters
        ----------
        X : Series or DataFrame of shape (n_rows, n_sites)
            As in `fit`.
        y : None
        **params
            None are used.

        Returns
        -------
        DataFrame of shape (n_rows, n_sites)
            In whole days.
        """
        days, steps = self.fit(X, **params)._recorded_days(0)
        columns = read_table(X).columns
        return self.transform(pd.DataFrame(steps.sum(axis=-1).T, days.index, columns))

    def summary(self) -> Summary:
        """Report the record, and the days that it can lend.

        Returns
        -------
        Summary
        """
        check_is_fitted(self)
        totals = self._recorded_days(0)[1].sum(axis=-1)
        table = {"wet_days": self._n_wet_days(), "wettest_day": np.nanmax(totals, axis=1)}
        return Summary(
            "Disaggregator",
            f"Record: {self.calendar_}; resolution {self.resolution_:.3g}.",
            ("Days without a gap", pd.DataFrame(table, self.get_feature_names_out())),
        )

    def _n_wet_days(self) -> Array:
        return np.count_nonzero(self._recorded_days(0)[1].sum(axis=-1) > 0, axis=1)

    def _recorded_days(self, clock: int) -> tuple[Times, Array]:
        """Cut the record into days that begin at a time of day: (site, day, step)."""
        own, size = self.calendar_, step_seconds(self.calendar_)
        first, before = divmod(own.first - clock, DAY)
        before, n_steps = before // size, DAY // size
        after = -(before + len(self.rain_)) % n_steps
        steps = np.pad(self.rain_.T, [(0, 0), (before, after)], constant_values=np.nan)
        steps = steps.reshape(len(steps), -1, n_steps)
        return Calendar(system=own.system, zone=own.zone).at(
            first + np.arange(steps.shape[1])
        ), steps

    def _split(self, X: Data, rng: np.random.Generator) -> Data:
        if not is_frame(X):
            read_table(np.reshape(X, (len(X), -1))).require_dates("Disaggregator")
        table = read_table(X, self if self.n_features_in_ > 1 else None)
        reject_negative_rain(table, np.ones(len(table.names), bool))
        days, totals = _read_days(table)
        size = step_seconds(self.calendar_)
        check_size(totals.size * DAY // size * 2, f"Splitting {len(days):,} days")
        recorded, steps = self._recorded_days(int(days.seconds[0] - days.calendar.day_shift) % DAY)
        _require_same_unit(totals, steps.sum(axis=-1))

        # A clock change makes a day longer or shorter.
        fine = at_step(replace(days.calendar, day_shift=0), size, 0)
        fine = at_step(days.calendar, size, int(fine.times(days[:1].index).seconds[0]))
        firsts, ends = (fine.times(days.calendar.at(days.steps + k).index).steps for k in (0, 1))
        lengths = ends - firsts
        places = np.cumsum(lengths) - lengths
        result = np.repeat(0.0 * totals, lengths, axis=0)

        whole = steps + 0 * steps.sum(axis=-1, keepdims=True)
        network = mean(np.moveaxis(whole, 0, -1))
        area = self._draw_days(days, mean(totals), recorded, network, rng)
        for site, own in enumerate(totals.T):
            source, wet = site % len(steps), own > 0
            if len(totals.T) == 1:
                patterns = steps[0, area[wet]]
            else:
                donors = self._draw_days(days, own, recorded, steps[source], rng)
                amounts = steps[source, donors[wet]]
                patterns = _in_order_of(amounts, whole[source], network, area[wet])
            for length in np.unique(lengths[wet]):
                some = lengths[wet] == length
                amounts = _share(own[wet][some], patterns[some], length, self.resolution_, rng)
                result[places[wet][some, None] + np.arange(length), site] = amounts

        index = fine.at(np.repeat(firsts - places, lengths) + np.arange(len(result))).index
        if isinstance(X, pd.Series):
            return pd.Series(result[:, 0], index, name=X.name, copy=False)
        return pd.DataFrame(result, index, table.columns, copy=False)

    def _draw_days(
        self, days: Times, totals: Array, recorded: Times, steps: Array, rng: np.random.Generator
    ) -> Array:
        """Return for each wet day the number of a recorded day like it, among steps (day, step).

        Each of a day's neighbours has the same chance. The draws are balanced, so that the wettest
        days get their fair share of sharp and of flat patterns.
        """
        known, wet = steps.sum(axis=1), totals > 0
        drawn, candidates = np.zeros(len(days), int), np.flatnonzero(known > 0)
        n_near = min(self.n_neighbors or round(1.5 * len(candidates) ** 0.5), len(candidates))
        order = (steps[candidates].max(axis=1) / known[candidates]).argsort(kind="stable")
        tree, wanted = KDTree(_features(recorded, known)[order]), _features(days, totals)
        ranks = np.lexsort([rng.random(len(wanted)), totals[wet]]).argsort()
        choices = (n_near * ((rng.random() + _GOLDEN * ranks) % 1)).astype(int)
        for first in range(0, len(wanted), _DAYS_AT_ONCE):
            rows = slice(first, first + _DAYS_AT_ONCE)
            near = np.sort(tree.query(wanted[rows], np.arange(n_near) + 1)[1])
            choices[rows] = near[np.arange(len(near)), choices[rows]]
        drawn[wet] = candidates[order[choices]]
        return drawn

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _read_days(table: Table) -> tuple[Times, Array]:
    """Return some days in order, with their totals. They need not be consecutive."""
    table.require_dates("Disaggregator")
    dates = table.dates
    assert dates is not None
    # The dates of empty rows count here, since they are split too.
    found = replace(table, values=np.zeros((len(dates), 1))).calendar if len(dates) > 3 else None
    if found is not None and found.kind == "steps":
        require_days(replace(found, skipped={}), "Disaggregator.transform")
    calendar = Calendar(system=system_of(dates), zone=zone_of(dates)[0])
    times = calendar.times(dates)
    order = np.argsort(times.days, kind="stable")
    if (twice := np.diff(times.days[order]) == 0).any():
        raise ValueError(
            f"There is more than one row {table.where(order[twice.argmax()])} for "
            f"{', '.join(map(repr, table.names))}. Keep one total for each day."
        )
    clock = int(np.bincount(times.seconds % DAY).argmax())
    return replace(calendar, offset=clock).at(times.days[order]), table.values[order]


def _require_same_unit(totals: Array, known: Array) -> None:
    wet, usual = totals[totals > 0], known[known > 0].mean()
    if len(wet) >= 100 and not 1 / _MOST_SIZE_RATIO < wet.mean() / usual < _MOST_SIZE_RATIO:
        raise ValueError(
            f"These wet days have {wet.mean():.3g} on average, and those of the fitted record "
            f"{usual:.3g}. Give both in the same unit."
        )


def _features(days: Times, totals: Array) -> Array:
    """Return a row for each wet day. An unknown neighbour is taken to have a third as much."""
    wet, angle = totals > 0, 2 * np.pi * days.year_phase
    follows = np.diff(days.steps) == 1
    before = np.append(np.nan, np.where(follows, totals[:-1], np.nan))
    after = np.append(np.where(follows, totals[1:], np.nan), np.nan)
    shares = [np.nan_to_num(ratio(x, x + totals), nan=0.25) for x in (before, after)]
    columns = [_TOTAL_WEIGHT * np.log(np.where(wet, totals, 1.0))]
    columns += [_SEASON_WEIGHT * np.cos(angle), _SEASON_WEIGHT * np.sin(angle)]
    return np.column_stack([*columns, *(_NEIGHBOUR_WEIGHT * share for share in shares)])[wet]


def _in_order_of(patterns: Array, site: Array, network: Array, days: Array) -> Array:
    """Give each pattern the order of a site's steps on a recorded day.

    The order also heeds the network's rain and the steps nearby. That ranks the site's dry steps,
    and keeps a pattern's wet steps together.
    """
    used, days = np.unique(days, return_inverse=True)
    own, area = np.nan_to_num(site[used]), network[used]
    position = np.arange(site.shape[-1])
    nearness = (own + area / 10) @ (1.0 + np.abs(position[:, None] - position)) ** -3
    ranks = nearness.argsort(axis=1).argsort(axis=1)
    return np.take_along_axis(np.sort(patterns, axis=1), ranks[days], axis=1)


def _share(
    totals: Array, patterns: Array, length: int, resolution: float, rng: np.random.Generator
) -> Array:
    """Share each total among `length` steps, in proportion to a pattern."""
    n_steps, rows = patterns.shape[1], np.arange(len(totals))
    if length != n_steps:
        curves = np.pad(np.cumsum(patterns, axis=1), [(0, 0), (1, 0)])
        patterns = np.diff(curves[:, np.arange(length + 1) * n_steps // length])
    amounts = patterns * (totals / patterns.sum(axis=1))[:, None]
    wettest = amounts.argmax(axis=1)
    if resolution:
        # Every wet step has a tip if there are enough. The rest follow what is left of the pattern.
        tips, wet = np.floor(totals / resolution + 1e-6)[:, None], amounts > 0
        first = wet & (tips >= wet.sum(axis=1, keepdims=True))
        curves = np.cumsum(np.maximum(amounts / resolution - first, 1e-9 * wet), axis=1)
        curves *= (tips - first.sum(axis=1, keepdims=True)) / curves[:, -1:]
        later = np.diff(np.floor(curves + rng.uniform(0.001, 0.999, tips.shape)), prepend=0.0)
        amounts = (first + later) * resolution
        wettest = np.where(tips[:, 0] > 0, amounts.argmax(axis=1), wettest)
    amounts[rows, wettest] = 0
    amounts[rows, wettest] = totals - amounts.sum(axis=1)
    return amounts
