"""The empirical copula, and the measures and plots of dependence that are read from ranks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.types import Array, Data
from skcopula._record.table import read_table
from skcopula.stats.ranks import complete_values, count_below, top_ranks

CORNERS = ("LL", "LU", "UL", "UU")


def empirical_copula(X: Data, points: Data) -> Array:
    """Evaluate the empirical copula of some data.

    Each value is spread evenly over the ranks that it shares with its ties. The result is
    therefore a true copula, with uniform margins, also for data with dry days. With three
    or more columns, ties are instead broken at random, with a fixed seed.

    Parameters
    ----------
    X : array or DataFrame of shape (n_samples, n_features)
        Two or more columns, in any units. Rows with gaps are left out.
    points : array or DataFrame of shape (n_points, n_features)
        Probabilities.

    Returns
    -------
    ndarray of shape (n_points,)

    Examples
    --------
    >>> empirical_copula([[1, 10], [2, 30], [3, 20], [4, 40]], [[0.5, 0.5], [0.5, 1.0]])
    array([0.25, 0.5 ])
    """
    values = complete_values(X, "empirical_copula", pair=False)
    at = read_table(np.atleast_2d(points) if np.ndim(points) == 1 else points).values
    if at.shape[1] != values.shape[1] or ((at < 0) | (at > 1)).any():
        raise ValueError(f"points must have {values.shape[1]} columns of probabilities in [0, 1].")
    evaluate = _checkerboard if values.shape[1] == 2 else _share_below
    return np.where(np.isnan(at).any(axis=1), np.nan, evaluate(values, np.nan_to_num(at)))


def _checkerboard(values: Array, points: Array) -> Array:
    ranks, n = top_ranks(values), len(values)
    edges = (np.append(0, np.flatnonzero(np.bincount(column))) for column in ranks.T)
    cells = [np.column_stack([edge[:-1], edge[1:]]) for edge in edges]
    return _interpolate(lambda at: count_below(ranks, at.astype(np.int64)), cells, n * points) / n


def _interpolate(cdf: Callable[[Array], Array], cells: list[Array], points: Array) -> Array:
    """Evaluate a bivariate function, made linear within each column's (lower, upper) cells."""
    sides = []
    for bounds, x in zip(cells, points.T, strict=True):
        beyond = np.vstack([bounds, [np.inf, np.inf]])
        low, high = beyond[np.searchsorted(beyond[:, 1], x)].T
        low, high = np.where(low <= x, [low, high], x)
        share = (x - low) / np.where(high > low, high - low, 1)
        sides.append([(low, 1 - share), (high, share)])
    corners = [(np.column_stack([x, y]), a * b) for x, a in sides[0] for y, b in sides[1]]
    places, shares = zip(*corners, strict=True)
    return (cdf(np.vstack(places)).reshape(4, -1) * shares).sum(axis=0)


def _share_below(values: Array, points: Array) -> Array:
    """Return the share of rows below each point: those in a cube whose top corner is the point."""
    from sklearn.neighbors import KDTree  # slow to import

    n = len(values)
    chance = np.random.default_rng(0).random(values.shape)
    ranks = np.lexsort((chance, values), axis=0).argsort(axis=0) + 0.5
    return KDTree(ranks, metric="chebyshev").query_radius(n * points - n, n, count_only=True) / n


def tail_concentration(X: Data, levels: Any = None) -> pd.DataFrame:
    """Return the chance that one column is extreme given that the other is, in each corner.

    Parameters
    ----------
    X : array or DataFrame of shape (n, 2), or a fitted bivariate copula
        Data may be in any units. Dry days are spread evenly over their probabilities, for a copula
        fitted to them too, so that the two can be compared. A seasonal copula is averaged over
        the year.
    levels : array-like, optional
        The shares q of each column that count as extreme; by default 0.01, 0.02, ..., 0.5.

    Returns
    -------
    DataFrame of shape (n_levels, 4)
        A row for each level, with the columns LL, LU, UL and UU; the first letter is the first
        column's tail. Independence gives q, and the limit at 0 is the tail dependence.
    """
    q = np.arange(1, 51) / 100 if levels is None else np.ravel(levels).astype(float)
    if not (q.size and np.all((q > 0) & (q < 1))):
        raise ValueError(f"A level must be a share of the rows, between 0 and 1; got {levels!r}.")
    points = np.vstack([np.column_stack([u, v]) for u in (q, 1 - q) for v in (q, 1 - q)])
    if isinstance(X, BaseEstimator):
        if not hasattr(X, "cdf") or hasattr(type(X), "order_"):
            raise ValueError(
                f"tail_concentration takes data or a bivariate copula; got {type(X).__name__}. "
                "Of a pipeline, pass the last step; of a vine, two columns of its draws."
            )
        check_is_fitted(X)
        cdf = X._mean_cdf if getattr(X, "seasonal", False) else X.cdf
        below = _interpolate(cdf, [masses[:, 1:] for masses in X.masses_], points)
    else:
        below = empirical_copula(_pair(X), points)
    low_low, low_high, high_low, high_high = np.reshape(below, (4, -1))
    masses = [low_low, q - low_high, q - high_low, 2 * q - 1 + high_high]
    return pd.DataFrame((masses / q).clip(0, 1).T, pd.Index(q, name="level"), CORNERS)


def _pair(X: Data) -> Array:
    return complete_values(X, "Tail dependence")


def empirical_tail_dependence(X: Data, level: float | None = None) -> Array:
    """Estimate the tail dependence in all four corners.

    Parameters
    ----------
    X : array or DataFrame of shape (n, 2)
        In any units.
    level : float, optional
        The share of each column that counts as extreme; by default 1 / sqrt(n). A smaller one has
        less bias and more noise.

    Returns
    -------
    ndarray of shape (2, 2)
        ``[[LL, LU], [UL, UU]]``, as in a copula's ``tail_dependence_``.
    """
    values = _pair(X)
    level = len(values) ** -0.5 if level is None else float(level)
    return np.array(tail_concentration(values, level)).reshape(2, 2)


def kendall_plot_points(X: Data) -> pd.DataFrame:
    """Return the points of Genest and Boies's Kendall plot.

    Parameters
    ----------
    X : array or DataFrame of shape (n, 2)
        In any units. Rows with gaps are left out.

    Returns
    -------
    DataFrame of shape (n, 2)
        ``observed`` holds, sorted, the share of the other rows that lie below each row in both
        columns. ``independent`` is its mean over shuffles of one column, which keep the ties.
    """
    ranks = top_ranks(complete_values(X, "A Kendall plot"))
    n, rng = len(ranks), np.random.default_rng(0)
    shuffled = [
        np.sort(count_below(rng.permuted(ranks, axis=0))) for _ in range(min(200, 1 + 200_000 // n))
    ]
    counts = {"independent": np.mean(shuffled, axis=0), "observed": np.sort(count_below(ranks))}
    return (pd.DataFrame(counts) - 1) / (n - 1)


def chi_plot_points(X: Data) -> pd.DataFrame:
    """Return the points of Fisher and Switzer's chi plot.

    Parameters
    ----------
    X : array or DataFrame of shape (n, 2)
        In any units. Rows with gaps are left out.

    Returns
    -------
    DataFrame of shape (n_inner, 3)
        For each row, ``chi`` is the correlation of the 2 × 2 table that splits the other rows at
        it, and ``lambda`` its signed distance from the medians. Rows at the very edge are left out.
        ``limit`` is the customary band, which holds over 90% of the chi under independence.
    """
    ranks = top_ranks(complete_values(X, "A chi plot"))
    others = len(ranks) - 1
    margins = (ranks - 1) / others
    inner = (np.abs(margins - 0.5) < 0.5 - 1.5 / others).all(axis=1)
    both, (first, second) = (count_below(ranks)[inner] - 1) / others, margins[inner].T
    chi = (both - first * second) / np.sqrt(first * (1 - first) * second * (1 - second))
    x, y = 2 * first - 1, 2 * second - 1
    distance = np.sign(x * y) * np.maximum(x**2, y**2)
    return pd.DataFrame({"lambda": distance, "chi": chi, "limit": 1.78 / np.sqrt(len(ranks))})
