"""A random factor on each year's amounts, which supplies variance that a daily model lacks."""

import numpy as np

from skcopula._typing import Array
from skcopula.weather._correlation import nearest_correlation, pairwise_covariance
from skcopula.weather._glm_terms import seasonal_mean
from skcopula.weather._span import Record, Span

_LEAST_SHARE = 0.7  # of a normal year's rain that must fall on observed days for a year to count
_FEWEST_YEARS = 8


def missing_variance(record: Record, observed: Array, runs: Array) -> tuple[Array, Array]:
    """Return the sd of each site's log factor, and the factors' correlations.

    `runs` are simulations of the record's own days, of shape (runs, sites, days). They get its
    gaps, so that only what the model lacks is left in the difference of the two variances.
    """
    firsts = np.flatnonzero(np.diff(record.year, prepend=record.year[0] - 1))
    known = ~np.isnan(observed.T)
    climate = np.array([seasonal_mean(record.day, site) for site in runs.mean(axis=0)])
    normal = np.add.reduceat(climate[:, record.day] * known, firsts, axis=1)
    weights = np.add.reduceat(record.weights, firsts) / np.diff(firsts, append=len(record))
    usable = (normal > _LEAST_SHARE * climate[:, :365].sum(axis=1, keepdims=True)) & (weights > 0)
    usable &= usable.sum(axis=1, keepdims=True) >= _FEWEST_YEARS

    def covariance(series: Array) -> Array:
        totals = np.add.reduceat(np.where(known, series, 0.0), firsts, axis=-1)
        shares = np.swapaxes(totals / np.where(usable, normal, np.nan), 1, 2)
        return pairwise_covariance(np.concatenate(shares), np.tile(weights, len(series)))

    recorded, simulated = covariance(observed.T[None]), covariance(runs)
    lacking = np.log1p(np.maximum((recorded - simulated) / (1 + simulated), -0.5))
    spread = np.sqrt(np.fmax(lacking.diagonal(), 0.0))
    scale = np.outer(spread, spread)
    return spread, nearest_correlation(lacking / np.where(scale > 0, scale, np.nan))


def yearly_factors(
    span: Span,
    spread: Array,
    correlation: Array,
    current: tuple[int, Array] | None,
    rng: np.random.Generator,
) -> tuple[Array, tuple[int, Array]]:
    """Return factors of mean 1 for each site and day, and the last year with its factors."""
    years, counts = span.years
    scores = rng.standard_normal((len(years), len(spread))) @ np.linalg.cholesky(correlation).T
    factors = np.exp(spread * (scores - spread / 2))
    if current is not None and current[0] == years[0]:
        factors[0] = current[1]
    return np.repeat(factors.T, counts, axis=1), (years[-1], factors[-1])
