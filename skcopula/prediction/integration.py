"""The distribution of each row's gaps given its other values, as weighted normal scores.

It comes from the copula's density alone, so any copula will do. A mean and a covariance for each
row place the points at which that density is worked out. A row whose result is not yet precise gets
more points, placed by what the earlier ones showed. No row depends on another, so a prediction is
the same in any batch.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import special, stats
from scipy.interpolate import CubicSpline

from skcopula._interface.types import Array
from skcopula._numerics.sobol import fixed_points
from skcopula.prediction.closed_form import has_closed_form, in_closed_form
from skcopula.prediction.outcomes import effective_points
from skcopula.prediction.rows import OpenRows

# Some rows, scores of shape (points, rows, gaps), and weights of shape (points, rows).
Weighted: TypeAlias = tuple[OpenRows, Array, Array]

_VALUES_AT_A_TIME = 2**20

# One gap: the log-density at a few knots is interpolated onto a grid of standard deviations.
_ANGLES = np.linspace(-2.1, 2.1, 257)
_GRID, _SPACING = 2 * np.sinh(_ANGLES), np.cosh(_ANGLES)
_KNOTS = (17, 33, 65, len(_GRID))
_KNOTS_IF_STEPPED = (33, len(_GRID))  # no curve follows steps
_DEEPEST = 300.0  # below the highest knot; a deeper fall would make the curve ring
_TOLERANCE = 0.05  # the probability that may move when every second knot is left out

# Several gaps: importance sampling on Sobol' points.
_POINTS = (128, 1024, 2048, 4096, 16384)
_DEGREES = 6  # of freedom of the points' Student distribution, beyond one for each gap
_ENOUGH = 400  # effective points


class Attempt(NamedTuple):
    """Scores of shape (points, rows, gaps), their weights, and which rows need no more points."""

    scores: Array
    weights: Array
    precise: Array


def integrate(rows: OpenRows, rng: np.random.Generator | None = None) -> Iterator[Weighted]:
    """Yield all the rows, some at a time, with their weighted scores.

    With `rng`, each row has random points of its own, for a draw to be picked from.
    """
    if rows.gaps.shape[1] == 1:
        for stepped, sizes in ((False, _KNOTS), (True, _KNOTS_IF_STEPPED)):
            alike = rows[rows.stepped[:, 0] == stepped]
            yield from _refine(alike, *alike.normal_guess(), sizes, rng)
    elif has_closed_form(rows):
        for part in _batches(rows, _POINTS[1]):
            yield from in_closed_form(rows[part], rng)
    else:
        yield from _refine(rows, *rows.normal_guess(), _POINTS, rng)


def _batches(rows: OpenRows, n_points: int) -> list[slice]:
    size = max(1, _VALUES_AT_A_TIME // (n_points * rows.values.shape[1]))
    return [slice(start, start + size) for start in range(0, len(rows), size)]


def _refine(
    rows: OpenRows,
    means: Array,
    covariances: Array,
    sizes: tuple[int, ...],
    rng: np.random.Generator | None,
) -> Iterator[Weighted]:
    """Try each number of points in turn, on the rows for which fewer were not enough."""
    attempt = _along_one_gap if rows.gaps.shape[1] == 1 else _across_gaps
    for part in _batches(rows, max(sizes[0], _POINTS[0])):
        own, covariance = rows[part], covariances[part]
        scores, weights, precise = attempt(own, means[part], covariance, sizes[0], rng)
        if (done := precise | (len(sizes) == 1)).all():
            yield own, scores, weights
        elif done.any():
            yield own[done], scores[:, done], weights[:, done]
        if (left := ~done).any():
            better = _moments(scores[:, left], weights[:, left], covariance[left])
            yield from _refine(own[left], *better, sizes[1:], rng)


def _moments(scores: Array, weights: Array, covariance: Array) -> tuple[Array, Array]:
    """Return the points' mean and covariance. Where few have weight, the old covariance counts."""
    mean = np.einsum("pr,prg->rg", weights, scores)
    deviations = ((scores - mean) * np.sqrt(weights)[..., None]).transpose(1, 0, 2)
    n_gaps = scores.shape[2]
    kept = (n_gaps / (n_gaps + effective_points(weights)))[:, None, None]
    if n_gaps == 1:  # a grid shows the spread however few of its points have weight
        kept = kept / 10
    return mean, kept * covariance + (1 - kept) * (deviations.mT @ deviations)


def _along_one_gap(
    rows: OpenRows, mean: Array, variance: Array, n_knots: int, rng: np.random.Generator | None
) -> Attempt:
    sd, step = np.sqrt(variance[:, 0]), _ANGLES[1] - _ANGLES[0]
    if rng is not None:
        mean = mean + sd * 2 * step * rng.uniform(-2, 2, mean.shape)
    scores = mean + sd * _GRID[:, None, None]
    at_knots = rows.log_density(scores[:: (len(_GRID) - 1) // (n_knots - 1)])
    at_knots = np.maximum(at_knots - at_knots.max(axis=0), -_DEEPEST)
    fine, moved = _grid_weights(at_knots), _grid_weights(at_knots[::2])
    moved -= fine
    precise = np.abs(moved, out=moved).sum(axis=0) / 2 < _TOLERANCE
    # The grid must also hold the whole distribution, and spread it over many points.
    precise &= (fine[0] + fine[-1] < 1e-6) & (effective_points(fine) > len(_GRID) / 8)
    return Attempt(scores, fine, precise & ~rows.stepped[:, 0])


def _grid_weights(at_knots: Array) -> Array:
    """Return the probabilities of the grid's points, from the log-density at some knots."""
    weights = _interpolation(len(at_knots)) @ at_knots
    weights -= weights.max(axis=0)
    np.exp(weights, out=weights)
    weights *= _SPACING[:, None]
    weights /= weights.sum(axis=0)
    return weights


@cache
def _interpolation(n_knots: int) -> Array:
    """Return the matrix that takes values at knots to a cubic spline's on the grid."""
    return CubicSpline(_GRID[:: (len(_GRID) - 1) // (n_knots - 1)], np.eye(n_knots))(_GRID)


def _across_gaps(
    rows: OpenRows, mean: Array, covariance: Array, n_points: int, rng: np.random.Generator | None
) -> Attempt:
    standard, log_density = _student_points(n_points, mean.shape[1])
    root = np.linalg.cholesky(covariance)
    if rng is not None:  # a random rotation keeps the points' density
        root = root @ stats.ortho_group.rvs(mean.shape[1], len(rows), rng).reshape(root.shape)
    scores = mean + (standard @ root.mT).transpose(1, 0, 2)
    weights = special.softmax(rows.log_density(scores) - log_density[:, None], axis=0)
    return Attempt(scores, weights, effective_points(weights) >= _ENOUGH)


@cache
def _student_points(n_points: int, n_gaps: int) -> tuple[Array, Array]:
    """Return evenly spread points of a Student distribution, and their log-density.

    They come in opposite pairs, which cancels most of the error in a mean.
    """
    uniform = fixed_points(n_gaps + 1, n_points // 2).T
    degrees = _DEGREES + n_gaps
    points = special.ndtri(uniform[:, 1:]) / np.sqrt(
        stats.chi2.ppf(uniform[:, :1], degrees) / degrees
    )
    points = np.vstack([points, -points])
    return points, -(degrees + n_gaps) / 2 * np.log1p((points * points).sum(axis=1) / degrees)
