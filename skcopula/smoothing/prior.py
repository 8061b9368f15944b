"""Weak priors for the coefficients and the smoothing parameters of penalised predictors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula.smoothing.levels import LevelMatrix
from skcopula.smoothing.objective import Design

_WIDTH = 2.5  # the scale of the prior of any effect, in its predictor's units
_FREEDOM = 3  # of the half-t prior on the size of a penalised term


class Prior(NamedTuple):
    """Independent normal coefficients, whose precisions are the penalties plus ``precision``.

    Attributes
    ----------
    mean, precision : ndarray of shape (n_coefficients,)
        Both are 0 for a coefficient that has a penalty or a ridge.
    smoothing : ndarray of shape (n_penalties,)
        The root of this number over the smoothing parameter is the term's typical size, relative
        to the prior's scale. It has a half-t distribution with 3 degrees of freedom.
    """

    mean: Array
    precision: Array
    smoothing: Array

    def log_density(self, log_smoothing: Array) -> Array:
        """Return the log-density of each log λ, up to a constant.

        Parameters
        ----------
        log_smoothing : ndarray of shape (..., n_penalties)

        Returns
        -------
        ndarray of shape (..., n_penalties)
        """
        log_square = np.log(self.smoothing) - log_smoothing
        return (log_square - (_FREEDOM + 1) * np.logaddexp(log_square, np.log(_FREEDOM))) / 2


def weak_prior(
    designs: Sequence[Design], levels: Sequence[float] | Array, units: float | Array = 1.0
) -> Prior:
    """Return a prior that allows any plausible effect, whatever the scales of the covariates.

    Parameters
    ----------
    designs : sequence of K Design
        The first column of each is its intercept.
    levels : sequence of K floats
        Roughly where each predictor lies. Its intercept is centred there, and all else on 0.
    units : float or ndarray of shape (K,)
        A large change of each predictor: 1 on a logarithmic or logistic scale, and the response's
        standard deviation for a location.

    Returns
    -------
    Prior
    """
    means, precisions, smoothing = [], [], []
    widths = _WIDTH * np.broadcast_to(units, len(designs))
    for design, level, width in zip(designs, levels, widths, strict=True):
        squares, largest = _column_sizes(LevelMatrix.of(design.matrix))
        free = sum(design.penalties, design.ridge + 0 * squares) == 0
        # The second bound keeps the effect of a rare level from having a prior of enormous width.
        spread = np.maximum(squares, (largest / 4) ** 2)
        precisions.append(free * np.where(spread > 0, spread, 1.0) / width**2)
        means.append(free * level * np.eye(1, len(free))[0])
        smoothing += [np.sum(squares[d > 0] / d[d > 0]) / width**2 for d in design.penalties]
    return Prior(np.concatenate(means), np.concatenate(precisions), np.array(smoothing))


def _column_sizes(matrix: LevelMatrix) -> tuple[Array, Array]:
    """Return each column's mean square and its largest absolute value."""
    squares = matrix.levels.power(2).sum(axis=0) / len(matrix)
    largest = abs(matrix.levels).max(axis=0).toarray().ravel()
    squares[matrix.columns] += np.mean(matrix.dense**2, axis=0)
    largest[matrix.columns] += np.abs(matrix.dense).max(axis=0)
    return squares, largest
