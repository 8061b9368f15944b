"""Warm and cold years, and wet and dry ones, which resampling from day to day cannot supply.

A few hidden factors drift with a memory of a year. They tilt the choice among a day's neighbours,
so every simulated day is still a recorded one. One pilot shows how much the annual means vary
without tilts, and another how they respond to random ones; the tilts are sized to what is missing.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import ratio
from skcopula.indices.whole_years import LEAST_SHARE_OF_DAYS
from skcopula.weather.calibration.pilot import FEWEST_YEARS, Pilot
from skcopula.weather.correlation import pairwise_covariance
from skcopula.weather.knn.analogues import Analogues
from skcopula.weather.knn.anomalies import Climate
from skcopula.weather.knn.chain import KEEP, Chain, drift
from skcopula.weather.seasons import split_years
from skcopula.weather.span import Record, TimeSpan

_MOST_PATTERNS, _MOST_FACTORS = 40, 12
_PROBE, _WHOLE_PROBE = 0.1, 0.5  # the sd of the random tilts: of each pattern, and in all
_N_CORRECTIONS = 2
_REACH = 3.0  # in standard deviations; a more extreme day pulls no harder
_LEAST_MISSING = 0.03  # the variance of a factor, as a share of one column's between years
_WORTH_MENDING = 0.15  # the share that some column must lack; tilts slow the simulation
_RIDGE = 0.02  # keeps the tilts off patterns to which the annual means hardly respond
_LARGEST_SD = 2.0  # of the whole tilt


class Swings(NamedTuple):
    """Slow factors of variance 1. Save it as a dict."""

    patterns: Array  # (columns, factors): turn a day's anomalies into its pulls
    response: Array  # (pulls, factors): of the pulls' means
    noise: Array  # the covariance of the pulls' means without tilts, times their number of days

    def pulls(self, anomalies: Array) -> Array:
        """Return the log of the weight that each day gains from one unit of each factor."""
        return np.nan_to_num(anomalies).clip(-_REACH, _REACH) @ self.patterns

    def given(self, anomalies: Array) -> Callable[[np.random.Generator], Array]:
        """Return a function that draws the factors on a history's last day.

        They are regressed on a sum of the days' pulls in which recent days weigh most.
        """
        from scipy.signal import lfilter

        ties = KEEP ** np.arange(len(anomalies))[::-1]
        weights = ties**3 * ~np.isnan(anomalies).all(axis=1)
        overlap = 2 * weights @ lfilter([1], [1, -KEEP], weights) - weights @ weights
        spread = overlap * self.response @ self.response.T + weights @ weights * self.noise
        across = weights @ ties * self.response.T
        gain = across @ np.linalg.pinv(spread, hermitian=True)
        middle = gain @ (weights @ self.pulls(anomalies))
        root = np.linalg.cholesky(np.eye(len(middle)) - gain @ across.T)
        return lambda rng: middle + root @ rng.standard_normal(len(middle))


class _Years:
    """The calendar years of a record that are nearly whole."""

    def __init__(self, record: Record) -> None:
        lengths = split_years(record.times, 0)[2]
        self.of_day = np.repeat(np.arange(len(lengths)), lengths)
        self.observed = ~np.isnan(record.values).all(axis=1) & (record.weights > 0)
        self.n_days = np.bincount(self.of_day, self.observed)
        self.whole = self.n_days >= LEAST_SHARE_OF_DAYS * self.n_days.max()
        self.weights = (np.bincount(self.of_day, record.weights) / lengths)[self.whole]

    def means(self, table: Array, rows: Array | None = None) -> Array:
        """Return the annual means of a table's rows, one for each day, or of a choice of them."""
        rows = np.arange(len(table)) if rows is None else rows
        shares = self.observed / self.n_days.clip(1)[self.of_day]
        firsts = np.searchsorted(self.of_day, np.arange(len(self.whole) + 1))
        return (sparse.csr_array((shares, rows, firsts), (len(self.whole), len(table))) @ table)[
            self.whole
        ]

    def recorded(self, values: Array) -> Array:
        """Return the annual means of columns with gaps; NaN if too few days or years are left."""
        known = self.means(1.0 - np.isnan(values))
        enough = known >= LEAST_SHARE_OF_DAYS
        enough &= enough.sum(axis=0) >= FEWEST_YEARS
        return self.means(np.nan_to_num(values)) / np.where(enough, known, np.nan)

    def sd_of_a_factor(self) -> float:
        """Return the standard deviation of a slow factor's annual mean."""
        days = np.flatnonzero(self.observed[self.of_day == self.n_days.argmax()])
        return float(np.sqrt(np.mean(KEEP ** np.abs(days[:, None] - days))))


def size_swings(analogues: Analogues, climate: Climate, record: Record) -> Swings | None:
    """Return the factors that supply the missing variance between years, if any is missing.

    `record` has its own gaps, which the `analogues` may have filled.
    """
    years, plain = _Years(record), Climate.of(record, np.zeros_like(climate.rooted))
    recorded = years.recorded(plain.anomalies(record))
    covariance = np.nan_to_num(pairwise_covariance(recorded, years.weights))
    unit = np.sqrt(covariance.diagonal().clip(0))
    if not unit.any():
        return None
    scale = np.divide(1, unit, out=np.zeros_like(unit), where=unit > 0)
    covariance *= np.outer(scale, scale)
    anomalies = np.nan_to_num(climate.anomalies(analogues.record)).clip(-_REACH, _REACH)
    patterns = _whitened(np.linalg.eigh(covariance)[1][:, -_MOST_PATTERNS:], anomalies, analogues)
    pulls = anomalies @ patterns
    outcomes = np.hstack([np.nan_to_num(plain.anomalies(analogues.record)) * scale, pulls])
    n, n_patterns = patterns.shape
    pilot = partial(_response, Pilot(analogues.record), analogues, years, outcomes)
    simulated = pilot("tilts", pulls[:, :0].copy())[1]
    missing = covariance - simulated[:n, :n]
    wanted = _missing_part(missing) / years.sd_of_a_factor()
    if not wanted.size:
        return None
    size = min(_PROBE, _WHOLE_PROBE / np.sqrt(n_patterns))
    slopes = pilot("tilts" if n_patterns > 3 else "swings", size * pulls)[0] / size

    # Newton's method, on the slopes of small tilts. Larger ones have less effect than those say.
    gram = slopes[:n].T @ slopes[:n]
    ridge = _RIDGE * np.median(np.linalg.eigvalsh(gram)) * np.eye(n_patterns)
    inverse = np.linalg.lstsq(gram + ridge, slopes[:n].T)[0]
    tilts = _limited(inverse @ wanted)
    response = slopes @ tilts
    for _ in range(_N_CORRECTIONS if np.linalg.norm(tilts) > 2 * _PROBE else 0):
        response, left = pilot("swings", pulls @ tilts)
        # Strong tilts also add variance that is not linear in the factors.
        share = ratio((covariance - left[:n, :n]).diagonal(), missing.diagonal())
        miss = wanted * np.sqrt(np.nan_to_num(share).clip(0, 1))[:, None] - response[:n]
        efficiency = np.linalg.norm(response[:n]) / np.linalg.norm(slopes[:n] @ tilts)
        step = _limited(tilts + inverse @ miss / max(efficiency, 0.3)) - tilts
        tilts, response = tilts + step, response + efficiency * slopes @ step
    noise = tilts.T @ simulated[n:, n:] @ tilts * years.n_days.max()
    return Swings(patterns @ tilts, tilts.T @ response[n:], noise)


def _limited(tilts: Array) -> Array:
    return tilts * _LARGEST_SD / max(_LARGEST_SD, float(np.linalg.norm(tilts)))


def _whitened(patterns: Array, anomalies: Array, analogues: Analogues) -> Array:
    """Return mixtures of some patterns that are uncorrelated over the days, with variance 1."""
    scores = anomalies[analogues.usable] @ patterns
    variances, axes = np.linalg.eigh(scores.T @ scores / len(scores))
    kept = variances > 1e-6 * variances[-1]  # a column may repeat another
    return patterns @ axes[:, kept] / np.sqrt(variances[kept])


def _response(
    pilot: Pilot, analogues: Analogues, years: _Years, outcomes: Array, purpose: str, pulls: Array
) -> tuple[Array, Array]:
    """Return the slopes of annual outcomes on the slow factors, and the covariance that is left."""
    chain = Chain(analogues, np.ones(len(pulls)), pulls)

    def draw(span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        state = state or chain.start(span, rng)
        factors = drift(state.factors, len(span), rng)
        days, state = chain.follow(span, state, factors, rng)
        return np.hstack([years.means(factors), years.means(outcomes, days)]), state

    runs = np.concatenate(list(pilot.runs(purpose, draw)))
    factors, means = np.split(runs - runs.mean(axis=0), [pulls.shape[1]], axis=1)
    slopes = np.linalg.lstsq(factors, means)[0]
    left = means - factors @ slopes
    return slopes.T, left.T @ left / (len(left) - len(slopes) - 1)


def _missing_part(missing: Array) -> Array:
    """Return loadings (columns, factors) whose covariance is about that which is missing.

    No column gets more variance than it lacks.
    """
    variances, axes = (part[..., -_MOST_FACTORS:] for part in np.linalg.eigh(missing))
    loadings = (axes * np.sqrt(variances.clip(0)))[:, variances > _LEAST_MISSING]
    given = np.maximum((loadings**2).sum(axis=1), 1e-12)
    loadings *= np.sqrt((missing.diagonal() / given).clip(0, 1))[:, None]
    return loadings if (loadings**2).sum(axis=1).max() > _WORTH_MENDING else loadings[:, :0]
