"""Statistics along the last axis that step over gaps, and are silently NaN if too little is left.

NumPy's own ``nan*`` functions warn on empty slices, and their quantile is slow on many rows.
"""

import numpy as np

from skcopula._interface.types import Array


def ratio(numerator: Array, denominator: Array) -> Array:
    """Divide, with NaN where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def count(values: Array) -> Array:
    """Return the number of values that are not gaps."""
    return (~np.isnan(values)).sum(axis=-1)


def mean(values: Array) -> Array:
    """Return the mean."""
    known = ~np.isnan(values)
    return ratio(np.where(known, values, 0).sum(axis=-1), known.sum(axis=-1))


def centred(values: Array) -> Array:
    """Return the values less their mean."""
    return values - mean(values)[..., None]


def sd(values: Array) -> Array:
    """Return the sample standard deviation."""
    return np.sqrt(ratio(np.nansum(centred(values) ** 2, axis=-1), count(values) - 1))


def share(condition: Array, values: Array) -> Array:
    """Return the fraction of the known values for which a condition on them holds."""
    return ratio(condition.sum(axis=-1), count(values))


def quantile(values: Array, probability: float) -> Array:
    """Return the linearly interpolated quantile."""
    ordered = np.sort(values, axis=-1)
    position = np.maximum(count(values) - 1, 0)[..., None] * probability
    low = np.take_along_axis(ordered, np.floor(position).astype(int), -1)
    high = np.take_along_axis(ordered, np.ceil(position).astype(int), -1)
    return (low + (high - low) * (position % 1))[..., 0]


def correlations(left: Array, right: Array) -> Array:
    """Return the correlation of each row of `left` with each of `right`, where both are known."""
    if left is right:
        return _own_correlations(left)
    known_x, known_y = 1.0 - np.isnan(left), 1.0 - np.isnan(right)
    x, y = np.where(known_x, left, 0), np.where(known_y, right, 0)
    n, sum_x, sum_y = known_x @ known_y.T, x @ known_y.T, known_x @ y.T
    spread = (n * (x**2 @ known_y.T) - sum_x**2) * (n * (known_x @ (y**2).T) - sum_y**2)
    return ratio(n * (x @ y.T) - sum_x * sum_y, np.sqrt(np.maximum(spread, 0)) * (n > 2))


def _own_correlations(values: Array) -> Array:
    """Correlate the rows with each other. Without gaps that takes one product of matrices."""
    gaps = np.isnan(values)
    x = np.where(gaps, 0, values)
    # Steps that every row lacks, or none does, take nothing from any pair's sums.
    some = gaps.any(axis=0) & ~gaps.all(axis=0)
    uneven = gaps[:, some].any(axis=1)
    part, lacking = x[:, some], gaps[:, some][uneven].T * 1.0
    sums = []
    for total, terms in (
        (count(values), ~gaps[:, some]),
        (x.sum(axis=1), part),
        (np.einsum("ij,ij->i", x, x), part**2),
    ):
        shared = np.repeat(total[:, None] * 1.0, len(x), axis=1)
        shared[:, uneven] -= terms @ lacking
        sums.append(np.where(np.abs(shared) > 1e-12 * np.abs(total)[:, None], shared, 0))
    n, sum_x, squares = sums
    spread = np.maximum(n * squares - sum_x**2, 0)
    return ratio(n * (x @ x.T) - sum_x * sum_x.T, np.sqrt(spread * spread.T) * (n > 2))
