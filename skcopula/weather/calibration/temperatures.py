"""Comparing recorded temperatures with simulations of the record's own days."""

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.calibration.pilot import FEWEST_YEARS
from skcopula.weather.correlation import nearest_correlation, pairwise_correlation
from skcopula.weather.seasons import seasonal_mean, split_years
from skcopula.weather.span import Record

MOST_SLOW_SHARE = 0.9
_ALLOWED_MISS = 0.06  # in a month's mean, as a share of the days' sd


def yearly_means(record: Record, series: Array) -> Array:
    """Return each row's mean in each calendar year; NaN with under 70% of the best year's days."""
    _, _, counts = split_years(record.times, 0)
    firsts = np.cumsum(counts) - counts
    known = np.add.reduceat(~np.isnan(series), firsts, axis=-1, dtype=float)
    totals = np.add.reduceat(np.nan_to_num(series), firsts, axis=-1)
    return totals / np.where(known > 0.7 * known.max(axis=-1, keepdims=True), known, np.nan)


def anomalies(record: Record, runs: Array) -> Array:
    """Return departures from the record's seasons, with its gaps; the last axes are its own."""
    normal = [
        seasonal_mean(record.day, values)[record.day] + 0 * values for values in record.values.T
    ]
    return runs - np.array(normal)


def anomaly_sd(record: Record, values: Array) -> float:
    """Return the standard deviation of a column about its seasons."""
    return float(np.nanstd(values - seasonal_mean(record.day, values)[record.day]))


def slow_share(record: Record, recorded: Array, without: Array, with_most: Array) -> float:
    """Return the share of the slow part that gives a temperature's years the record's variance.

    The anomalies have a row for each run: the record, simulations without a slow part, and those
    with `MOST_SLOW_SHARE`. The variance is linear in the share. Too few years give NaN.
    """
    weights = np.nan_to_num(yearly_means(record, record.weights))
    means = [yearly_means(record, runs) for runs in (recorded, without, with_most)]
    usable = ~np.isnan(means[0][0]) & (weights > 0)
    if usable.sum() < FEWEST_YEARS:
        return np.nan
    target, *ends = (
        np.cov(years[:, usable].ravel(), aweights=np.tile(weights[usable], len(years)))
        for years in means
    )
    return float(np.interp(target, ends, [0, MOST_SLOW_SHARE]))


def slow_correlation(
    record: Record, recorded: Array, without: Array, with_most: Array, shares: Array
) -> Array:
    """Return the correlation of the slow parts that gives yearly means the record's correlation.

    The arguments are `yearly_means` of anomalies, with a row for each column; the simulated ones
    have a first axis of runs. A pair with few years, or little slow part, keeps the correlation
    that its years have without one.
    """
    weights = np.nan_to_num(yearly_means(record, record.weights))
    low, high = np.hstack(list(without)), np.hstack(list(with_most))
    usual = nearest_correlation(pairwise_correlation(low.T, np.ones(low.shape[1])))
    of_slow = np.nanvar(high, axis=1) * shares / MOST_SLOW_SHARE
    part = of_slow / np.maximum(of_slow + np.nanvar(low, axis=1) * (1 - shares), 1e-300)
    slow, fast = np.sqrt(np.outer(part, part)), np.sqrt(np.outer(1 - part, 1 - part))
    miss = np.nan_to_num(pairwise_correlation(recorded.T, weights) - (slow + fast) * usual)
    known = ~np.isnan(recorded) * (weights > 0) * 1.0
    evidence = np.maximum(known @ known.T - 3, 0) * slow
    return nearest_correlation(usual + miss * evidence / (evidence * slow + 1))


def month_shifts(record: Record, misses: Array, sd: float) -> Array:
    """Return the part of each month's mean miss that is too large to leave."""
    means = _monthly_means(record, misses)
    return means - means.clip(-_ALLOWED_MISS * sd, _ALLOWED_MISS * sd)


def month_scales(
    record: Record, recorded: Array, without: Array, with_most: Array, share: float
) -> Array:
    """Return factors that give each month's days the record's variance, at a `slow_share`."""
    target, low, high = (
        _monthly_means(record, (runs**2).mean(axis=0))
        - _monthly_means(record, runs.mean(axis=0)) ** 2
        for runs in (recorded, without, with_most)
    )
    simulated = low + (high - low) * share / MOST_SLOW_SHARE
    return np.sqrt(
        np.divide(target, simulated, out=np.ones(12), where=simulated > 0).clip(0.7, 1.4)
    )


def _monthly_means(record: Record, values: Array) -> Array:
    weights = record.weights * ~np.isnan(values)
    totals, days = (np.bincount(record.month, weights * x, 12) for x in (np.nan_to_num(values), 1))
    return np.divide(totals, days, out=np.zeros(12), where=days > 0)


def wet_dry_contrast(record: Record, runs: Array, wet: Array) -> float:
    """Return the mean anomaly of wet days less that of dry days; `wet` is 1, 0 or NaN."""
    weights, known = record.weights * ~np.isnan(runs), np.nan_to_num(runs)
    if not all((weights * (wet == state)).any() for state in (1, 0)):
        return 0.0
    on_wet, on_dry = (np.average(known, weights=weights * (wet == state)) for state in (1, 0))
    return float(on_wet - on_dry)
