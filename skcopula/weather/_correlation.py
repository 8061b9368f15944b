"""Correlation matrices between sites."""

import numpy as np

from skcopula._typing import Array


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
    """Return the correlations of `pairwise_covariance`, NaN for a pair that never overlaps."""
    covariance = pairwise_covariance(values, weights)
    spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    return covariance / np.outer(spread, spread)


def nearest_correlation(matrix: Array) -> Array:
    """Return a valid correlation matrix near a symmetric one; unknown entries take the mean."""
    off_diagonal = ~np.eye(len(matrix), dtype=bool)
    known = matrix[off_diagonal & ~np.isnan(matrix)]
    matrix = np.nan_to_num(matrix, nan=known.mean() if known.size else 0.0).clip(-1, 1)
    for _ in range(20):
        values, vectors = np.linalg.eigh(np.where(off_diagonal, matrix, 1.0))
        matrix = (vectors * np.maximum(values, 1e-3)) @ vectors.T
        if values[0] > 1e-4:
            break
    spread = np.sqrt(matrix.diagonal())
    return matrix / np.outer(spread, spread)
