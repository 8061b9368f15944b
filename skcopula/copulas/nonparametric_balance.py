"""Square tables scaled along both axes until their margins are those of a copula."""

from collections.abc import Iterator

import numpy as np

from skcopula._interface.types import Array


def balance(logs: Array, masses: Array, shifts: Array, tolerance: float) -> tuple[Array, Array]:
    """Scale a stack of tables exp(`logs`) so that the rows and the columns sum to `masses`.

    `shifts` is a guess at the logs of the columns' factors. Returns the tables, and the shifts
    that were found. Sinkhorn's alternate scaling is slow under strong dependence, so Newton's
    method takes over from it.
    """
    logs = logs + shifts[:, None, :]
    kernel = np.exp(np.maximum(logs - logs.max(axis=2, keepdims=True), -200)) * masses
    factors = np.ones(shifts.shape)
    for _ in range(100):
        for _ in range(2):
            factors = (
                masses / ((masses / (kernel @ factors[..., None])[..., 0])[:, None] @ kernel)[:, 0]
            )
        table = kernel * factors[:, None, :]
        table *= (masses / table.sum(axis=2))[:, :, None]
        excess = table.sum(axis=1) - masses
        if np.abs(excess / masses).max() < tolerance:
            break
        step = np.linalg.solve(_coupling(table, masses), excess[..., None])[..., 0]
        factors *= np.exp(-step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 2, 1))
        kernel *= factors[:, None, :]
        shifts, factors = shifts + np.log(factors), np.ones(shifts.shape)
    return table, shifts + np.log(factors)


def balanced_slopes(
    table: Array, masses: Array, first: Array, second: Array
) -> tuple[Iterator[Array], Array]:
    """Return how log(`table`) and its shifts respond to terms, while the margins stay as they are.

    Term k adds ``first[i, k] * second[j, k]`` to the log of cell (i, j). It is the last axis of
    both results. The tables' slopes come one at a time, so that each stays in the cache.
    """
    given_row = table / masses[:, None]
    row_means = first * (given_row @ second)
    by_column = table.swapaxes(1, 2)
    columns = np.linalg.solve(
        _coupling(table, masses), second * (by_column @ first) - by_column @ row_means
    )
    rows, products = row_means - given_row @ columns, first[:, None] * second

    def slopes(k: int) -> Array:
        terms = products - columns[k]
        terms -= rows[k, :, None]
        return terms

    return map(slopes, range(len(table))), -columns


def marginal_variance(table: Array, masses: Array, products: Array) -> float:
    """Return the variance of the part of a function that is a sum of one function of each axis.

    `products` holds the function's values times the probabilities in `table`.
    """
    products = products - products.sum() * table
    rows = products.sum(axis=1)
    columns = products.sum(axis=0) - (rows / masses) @ table
    return float(
        rows @ (rows / masses)
        + columns @ np.linalg.solve(_coupling(table[None], masses)[0], columns)
    )


def exact_density(table: Array, masses: Array, floor: float) -> Array:
    """Return a density with exact margins, by spreading about `floor` of nearly balanced tables."""
    table = table * np.minimum(masses / table.sum(axis=1), 1)[:, None, :] * (1 - floor)
    rows, columns = (1 - table.sum(axis=axis) / masses for axis in (2, 1))
    spread = rows[:, :, None] * (columns / (columns @ masses)[:, None])[:, None, :]
    return table / np.outer(masses, masses) + spread


def _coupling(table: Array, masses: Array) -> Array:
    """Return the slopes of the columns' sums in their shifts, while the rows are kept balanced."""
    matrix = masses[:, None] * masses - table.swapaxes(1, 2) @ (table / masses[:, None])
    return matrix + (table.sum(axis=1) + 1e-9 * masses)[:, None, :] * np.eye(len(masses))
