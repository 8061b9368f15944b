"""Factors on simulated amounts, that correct a daily model's totals of months and years."""

import warnings
from collections.abc import Iterable
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.calibration.pilot import FEWEST_YEARS, Pilot
from skcopula.weather.correlation import nearest_correlation, pairwise_covariance
from skcopula.weather.seasons import split_years
from skcopula.weather.span import Record, TimeSpan

_MOST_STRETCH = 0.6
# A year counts if its observed days normally bring this share of the best observed year's rain.
_LEAST_SHARE = 0.75


class Runs(NamedTuple):
    """What simulations bring in each piece of a record, of shape (runs, sites, pieces)."""

    rain: Array  # with its drizzle raised
    heavy: Array  # the part of each day's rain that lies above a level
    wet_days: Array
    wettest: Array


class Totals:
    """Sums of rain over the pieces into which months and years cut a record.

    Simulations of the record's own days are summed with its gaps and weights, so that any
    difference comes from the model. Arrays have the shape (..., sites, pieces).
    """

    def __init__(self, record: Record, rain: Array) -> None:
        self.known = ~np.isnan(rain.T.copy())
        self.firsts = np.flatnonzero(
            np.diff(record.month, prepend=-1) | np.diff(record.year, prepend=0)
        )
        self.month, year = record.month[self.firsts], record.year[self.firsts]
        self.in_month = np.eye(12)[self.month]
        calendar_year = np.repeat(*split_years(record.times, 0)[::2])[self.firsts]
        self.is_late = calendar_year > year
        self.year_firsts = [np.unique(x, return_index=True)[1] for x in (year, calendar_year)]
        self.month_firsts = np.flatnonzero(np.diff(self.month, prepend=-1))
        self.lengths = np.diff(self.firsts, append=len(record))
        self.weights = np.add.reduceat(record.weights, self.firsts) / self.lengths
        self.days = self.of(np.ones(len(record)))
        self.observed, self.wet_days = self.of(np.nan_to_num(rain.T)), self.of(rain.T > 0)

    def of(self, rain: Array) -> Array:
        """Return the totals of daily rain, of shape (sites, days)."""
        return np.add.reduceat(rain * self.known, self.firsts, axis=-1, dtype=float)

    def of_runs(self, rains: Iterable[Array], least: Array, heavy: Array) -> Runs:
        """Summarise runs of daily rain. `least` and `heavy` have a row for each site."""
        from skcopula.weather.calibration.kernels import sum_pieces

        ends, levels = self.firsts + self.lengths, np.column_stack([least, heavy])
        found = [sum_pieces(rain, self.known, ends, levels) for rain in rains]
        return Runs(*np.moveaxis(np.array(found), -1, 0))

    def variation(self) -> float:
        """Return the typical site's standard deviation of annual rain, over its mean."""
        normal = self._daily_means(self.observed)[:, self.month] * self.days
        rain, normal = (
            np.add.reduceat(x, self.year_firsts[0], axis=1) for x in (self.observed, normal)
        )
        return float(
            np.median(np.linalg.norm(rain - normal, axis=1) / np.linalg.norm(normal, axis=1))
        )

    def check_wet_days(self, runs: Array, names: list[str]) -> None:
        """Warn of a site whose share of wet days is far off, which no factor can mend."""
        recorded, simulated = (
            wet_days @ self.weights / (self.days @ self.weights)
            for wet_days in (self.wet_days, runs.mean(axis=0))
        )
        for j in np.flatnonzero(np.abs(simulated - recorded) > 0.01 + 0.1 * recorded):
            warnings.warn(
                f"Column {names[j]!r} is wet on {recorded[j]:.0%} of days, but its simulations on "
                f"{simulated[j]:.0%}. If gaps were filled with zeros, make them NaN; otherwise "
                "give a change of gauge or climate a covariate, or set windows=().",
                stacklevel=5,
            )

    def monthly_factors(self, runs: Array, n_errors: float) -> Array:
        """Return factors (sites, 12) that give simulations the record's mean.

        Only the part of a month's miss that lies beyond `n_errors` standard errors is corrected.
        """
        recorded, each_run = self._daily_means(self.observed), self._daily_means(runs)
        simulated = each_run.mean(axis=0)
        misses = self.weights**0.5 * (self.observed - recorded[:, self.month] * self.days)
        squares = np.add.reduceat(misses, self.month_firsts, axis=1) ** 2
        days = self._by_month(self.days)
        errors = np.sqrt(squares @ self.in_month[self.month_firsts]) / np.maximum(days, 1e-9)
        # Where it seldom rains the simulated mean is noisy, so aim further inside the band.
        noise = each_run.std(axis=0) / np.sqrt(len(runs)) / np.maximum(simulated, 1e-300)
        allowed = n_errors * errors * np.maximum(1 - 3 * noise, 0)
        allowed[days < 28 * FEWEST_YEARS] = np.inf
        wanted = simulated.clip(recorded - allowed, recorded + allowed)
        level = (recorded * days).sum(axis=1) / (wanted * days).sum(axis=1)
        # A month that was dry in every run keeps a factor of 1, unless the record's is dry too.
        rainy = 1.0 * ((recorded > 0) | (days == 0))
        factors = np.divide(wanted, simulated, out=rainy, where=simulated > 0)
        return factors * level[:, None]

    def tail_stretch(self, recorded: Array, runs: Runs, heavy: Array) -> Array:
        """Return by what share each site's rain above `heavy` must grow, as a column.

        The mean of a year's wettest day, relative to the mean rain, is brought up to one standard
        error below the record's, or down to two above it. The `recorded` rain has the shape
        (days, sites).
        """
        firsts = self.year_firsts[1]
        days = np.add.reduceat(self.days, firsts, axis=1)
        usable = days > _LEAST_SHARE * days.max(axis=1, keepdims=True)
        weights = usable * self.weights[firsts]

        def mean(years: Array) -> Array:
            return (years * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)

        n_years = np.count_nonzero(weights, axis=1)
        maxima = np.maximum.reduceat(np.nan_to_num(recorded), self.firsts[firsts]).T
        error = np.sqrt(mean((maxima - mean(maxima)[:, None]) ** 2) / np.maximum(n_years, 1))
        wettest = np.maximum.reduceat(runs.wettest, firsts, axis=-1)
        bounds = (mean(maxima) + np.outer([-1, 2], error)) / (self.observed @ self.weights)
        miss, gain = (
            mean(peaks.mean(axis=0)) - bounds * (totals.mean(axis=0) @ self.weights)
            for peaks, totals in (
                (wettest, runs.rain),
                (np.maximum(wettest - heavy, 0), runs.heavy),
            )
        )
        least, most = -miss / np.where((gain > 0) & (n_years >= FEWEST_YEARS), gain, np.inf)
        return (least.clip(0, _MOST_STRETCH) + most.clip(-_MOST_STRETCH, 0))[:, None]

    def missing_variance(self, runs: Array) -> tuple[Array, Array]:
        """Return the sd of each site's log yearly factor, and the factors' correlations.

        Rain is summed both from one dry season to the next and by calendar year. A record's two
        variances can differ by a third by chance, so the factor is sized to their mean.
        """
        climate = self._daily_means(runs.mean(axis=0))
        normal = climate[:, self.month] * self.days
        kinds = np.array([self._lacking(runs, normal, at) for at in self.year_firsts])
        # A calendar year averages the factors of two rain years, which lowers their variance.
        late = normal @ self.is_late / normal.sum(axis=1)
        reach = [np.ones_like(kinds[0]), np.outer(late, late) + np.outer(1 - late, 1 - late)]
        with np.errstate(invalid="ignore"):  # a site with too few years of both kinds
            lacking = np.nansum(kinds, axis=0) / (reach * ~np.isnan(kinds)).sum(axis=0)
        lacking = np.log1p(np.maximum(lacking, -0.5))
        spread = np.sqrt(np.fmax(lacking.diagonal(), 0.0))
        scale = np.outer(spread, spread)
        return spread, nearest_correlation(lacking / np.where(scale > 0, scale, np.nan))

    def _lacking(self, runs: Array, normal: Array, firsts: Array) -> Array:
        """Return the relative covariance that simulated years lack; they begin at `firsts`."""
        by_year = partial(np.add.reduceat, indices=firsts, axis=-1)
        normal, weights = by_year(normal), by_year(self.weights * self.lengths)
        weights /= by_year(self.lengths)
        usable = (normal > _LEAST_SHARE * normal.max(axis=1, keepdims=True)) & (weights > 0)
        usable &= usable.sum(axis=1, keepdims=True) >= FEWEST_YEARS

        def covariance(totals: Array) -> Array:
            shares = np.swapaxes(by_year(totals) / np.where(usable, normal, np.nan), 1, 2)
            return pairwise_covariance(np.concatenate(shares), np.tile(weights, len(totals)))

        recorded, simulated = covariance(self.observed[None]), covariance(runs)
        return (recorded - simulated) / (1 + simulated)

    def _by_month(self, totals: Array) -> Array:
        return (totals * self.weights) @ self.in_month

    def _daily_means(self, totals: Array) -> Array:
        return self._by_month(totals) / np.maximum(self._by_month(self.days), 1e-9)


class AmountFactorsMixin:
    """The factors by month and by year with which a generator scales its simulated amounts."""

    _saved: ClassVar[str] = "monthly_factors_ yearly_sd_ yearly_correlation_"

    def _reset_factors(self, n_sites: int) -> None:
        self.monthly_factors_ = np.ones((n_sites, 12))
        self.yearly_sd_, self.yearly_correlation_ = np.zeros(n_sites), np.eye(n_sites)

    def _size_factors(self, pilot: Pilot, totals: Totals, runs: Array, n_errors: float) -> None:
        """Size the factors from the `Totals` of a pilot's runs. A refit keeps the monthly ones."""
        if not pilot.refit:
            self.monthly_factors_ = totals.monthly_factors(runs, n_errors)
        scaled = runs * self.monthly_factors_[:, totals.month]
        self.yearly_sd_, self.yearly_correlation_ = totals.missing_variance(scaled)

    def _yearly_root(self) -> Array:
        """Return the weights of independent scores in each site's score for a year."""
        return np.linalg.cholesky(self.yearly_correlation_)

    def _yearly_factors(self, scores: Array) -> Array:
        return np.exp(self.yearly_sd_ * (scores - self.yearly_sd_ / 2))  # of mean 1

    def _apply_factors(
        self,
        rain: Array,
        span: TimeSpan,
        last: tuple[int, Array] | None,
        rng: np.random.Generator,
        levels: Array | None = None,
    ) -> tuple[int, Array]:
        """Scale rain of shape (sites, days) in place; return the last year with its factors.

        Passed back as `last`, they let the next span finish that year. `levels` are those of
        `kernels.adjust_amounts`.
        """
        from skcopula.weather.calibration.kernels import adjust_amounts

        years, root = span.years[0], self._yearly_root()
        factors = self._yearly_factors(rng.standard_normal((len(years), root.shape[1])) @ root.T)
        if last is not None and last[0] == years[0]:
            factors[0] = last[1]
        levels = np.zeros((len(rain), 3)) if levels is None else levels
        monthly = np.ascontiguousarray(self.monthly_factors_)
        adjust_amounts(rain, span.month, span.year - years[0], monthly, factors, levels)
        return years[-1], factors[-1]
