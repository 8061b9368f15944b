"""Correlation matrices between sites."""

import numpy as np

from skcopula._interface.types import Array


def pairwise_covariance(values: Array, weights: Array) -> Array:
    """Return the weighted covariance of each pair of columns, over the rows that both have."""
    known = ~np.isnan(values)
    filled, weighted = np.where(known, values, 0.0), known.T * weights
    total, squares = weighted @ known, (weighted * weights) @ known
    with np.errstate(invalid="ignore", divide="ignore"):
        sums = weighted @ filled
        products = (filled.T * weights) @ filled - sums * sums.T / total
        return np.where(total**2 > 1.5 * squares, products / (total - squares / total), np.nan)


def pairwise_correlation(values: Array, weights: Array) -> Array:
    """Return each pair's correlation over the rows that both have, and NaN if there are none."""
    return correlation_of(pair_moments(values, weights))


def pair_moments(values: Array, weights: Array) -> Array:
    """Return weighted sums of 1, x, x² and xy over the rows that each pair of columns has.

    The shape is (4, columns, columns). Those of separate rows add up.
    """
    known = ~np.isnan(values)
    if known.all():
        own = np.array([weights @ known, weights @ values, weights @ values**2])
        products = (values.T * weights) @ values
        return np.array([*np.broadcast_to(own[:, None], (3, *products.shape)), products])
    filled, weighted = np.where(known, values, 0.0), known.T * weights
    return np.array(
        [*(weighted @ x for x in (known, filled, filled**2)), (filled.T * weights) @ filled]
    )


def correlation_of(moments: Array) -> Array:
    """Return the correlations of `pair_moments`, which may have more axes after their first."""
    total, sums, squares, products = moments
    with np.errstate(invalid="ignore", divide="ignore"):
        squares = squares - sums**2 / total
        spreads = squares * squares.swapaxes(-1, -2)
        products = products - sums * sums.swapaxes(-1, -2) / total
        return np.where(spreads > 0, products / np.sqrt(spreads), np.nan)


def nearest_correlation(matrix: Array, least: float = 1e-3) -> Array:
    """Return a correlation matrix near a symmetric one, with eigenvalues of about `least` or more.

    Unknown entries take the mean.
    """
    off_diagonal = ~np.eye(len(matrix), dtype=bool)
    known = matrix[off_diagonal & ~np.isnan(matrix)]
    matrix = np.nan_to_num(matrix, nan=known.mean() if known.size else 0.0).clip(-1, 1)
    for _ in range(20):
        values, vectors = np.linalg.eigh(np.where(off_diagonal, matrix, 1.0))
        matrix = (vectors * np.maximum(values, least)) @ vectors.T
        if values[0] > least / 10:
            break
    spread = np.sqrt(matrix.diagonal())
    return matrix / np.outer(spread, spread)
