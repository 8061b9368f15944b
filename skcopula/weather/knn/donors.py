"""Filling in gaps, so that a day that lacks some columns can still be drawn for the others."""

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import correlations
from skcopula._record.support import ordered_pairs
from skcopula.weather.correlation import nearest_correlation
from skcopula.weather.gauge import LONG_GAP, in_long_runs
from skcopula.weather.knn.anomalies import Climate
from skcopula.weather.span import Record

# The share of days that may be left out without changing the climate: in long gaps, and in all.
_MOST_IN_LONG_GAPS, _MOST_INCOMPLETE = 0.05, 0.2
_N_DONORS = 5
_N_CLOSEST, _N_COMPLETE = 5, 3  # predictors: the most correlated columns, and those without gaps
_RIDGE = 0.02


def with_gaps_filled(record: Record, is_rain: Array) -> Array:
    """Return the values with their gaps filled, unless few days would be lost to them.

    Columns are filled one by one, the fullest first, and each serves in filling the next. A day
    that lacks every column stays as it is.
    """
    values, gaps = record.values.copy(), np.isnan(record.values)
    observed: Array = gaps.sum(axis=1) < len(is_rain)
    in_long = np.any([in_long_runs(gap, LONG_GAP) for gap in gaps.T], axis=0)[observed].mean()
    if in_long <= _MOST_IN_LONG_GAPS and gaps[observed].any(axis=1).mean() <= _MOST_INCOMPLETE:
        return values
    if is_rain.any():  # other variables say too little about rain to stand in for all of it
        observed = (~gaps[:, is_rain]).sum(axis=1) > 0
    traits = Climate.of(record, is_rain).anomalies(record).T.copy()
    closeness = np.nan_to_num(np.abs(correlations(traits, traits)))
    done, rng = gaps[observed].sum(axis=0) == 0, np.random.default_rng(0)
    for j in np.argsort(gaps[observed].sum(axis=0), kind="stable")[done.sum() :]:
        others = np.argsort(-closeness[j], kind="stable")
        others = others[others != j]
        used = list(dict.fromkeys([*others[:_N_CLOSEST], *others[done[others]][:_N_COMPLETE]]))
        days, donors = _match(record, traits, j, used, observed, rng)
        values[days, j], traits[j, days], done[j] = values[donors, j], traits[j, donors], True
    measured = np.flatnonzero(~is_rain)
    for low, high in measured[np.array(ordered_pairs(record.values[:, measured]), int)]:
        crossed = values[:, low] > values[:, high]
        for own, other in ((low, high), (high, low)):
            values[crossed & gaps[:, own], own] = values[crossed & gaps[:, own], other]
    return values


def _match(
    record: Record,
    traits: Array,
    column: int,
    others: list[int],
    observed: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return a column's missing days, and for each a day of the same month to take the value from.

    This is predictive mean matching. The column is regressed on whichever the day has of some
    `others`, of its own yesterday, and of the closest other's yesterday.
    """
    from skcopula.weather.knn import kernels

    own = traits[column]
    yesterday = np.pad(traits[[column, others[0]], :-1], [(0, 0), (1, 0)], constant_values=np.nan)
    design = np.vstack([yesterday, traits[others]])
    donors = rng.permutation(np.flatnonzero(~np.isnan(own) & (record.weights > 0)))
    donors = donors[np.argsort(record.month[donors], kind="stable")]
    bounds = np.searchsorted(record.month[donors], np.arange(13))
    wanted = observed & np.isnan(own) & (np.diff(bounds)[record.month] > 0)
    days = np.flatnonzero(wanted)

    joined = np.vstack([own, design])[:, donors]
    matrix = correlations(joined, joined)
    usable = ~np.isnan(design.T[days])
    usable[:, 0] |= np.r_[False, wanted[:-1]][days]
    patterns, pattern = np.unique(usable & ~np.isnan(matrix[0, 1:]), axis=0, return_inverse=True)
    matrix = nearest_correlation(matrix)
    systems = matrix[1:, 1:] * patterns[:, None] * patterns[..., None]
    systems += _RIDGE * np.eye(len(design))
    weights = np.linalg.solve(systems, (matrix[0, 1:] * patterns)[..., None])[pattern.ravel(), :, 0]

    draws = rng.random((len(days), 2)) * [1, _N_DONORS]
    pool = donors, bounds, np.ascontiguousarray(design[:, donors])
    queries = days, record.month[days], np.ascontiguousarray(weights)
    return days, kernels.find_donors(np.ascontiguousarray(design.T), own, *queries, *pool, draws)
