"""A weighted log-likelihood as a function of the coefficients of its linear predictors."""

from collections.abc import Callable, Sequence
from itertools import accumulate, combinations_with_replacement, pairwise
from typing import Any, NamedTuple

import numpy as np

from skcopula._interface.types import Array

Rows = slice | Array
Likelihood = Callable[[Array, Rows], tuple[Array, Array, Array]]

# Rows handled at once: temporaries stay in the cache, and memory does not grow with the data.
BLOCK_ROWS = 8192


class Design(NamedTuple):
    """The model matrix of one linear predictor, with its penalties.

    Attributes
    ----------
    matrix : ndarray or LevelMatrix of shape (n_rows, n_columns)
    penalties : sequence of ndarray of shape (n_columns,)
        Each is the diagonal ``d`` of a penalty ``λ Σ d β² / 2`` with a smoothing parameter λ of
        its own. Those of a tensor product share their columns.
    ridge : float or ndarray of shape (n_columns,)
        The diagonal of one more penalty, whose λ is always 1.
    constraints : sequence of ndarray of shape (n_columns,)
        Each is a vector ``c`` such that ``c @ coef`` may not be negative.
    sizes : sequence of int
        The number of columns of the intercept and of each term, where it was made of terms.
    """

    matrix: Any
    penalties: Sequence[Array] = ()
    ridge: float | Array = 0.0
    constraints: Sequence[Array] = ()
    sizes: Sequence[int] = ()


class Expansion(NamedTuple):
    """The log-likelihood at ``coef``, its gradient, minus its Hessian, and the rows' scores."""

    coef: Array
    loglik: float
    gradient: Array
    information: Any  # an array, or an Arrow
    scores: Array = np.empty((0, 0))
    bends: Array = np.empty((0, 0, 0))  # the rows' Hessians, kept only if there are levels


def spans(sizes: Sequence[int]) -> list[slice]:
    """Return the slices of consecutive parts with these sizes.

    Parameters
    ----------
    sizes : sequence of int

    Returns
    -------
    list of slice
    """
    return [slice(*ends) for ends in pairwise(accumulate(map(int, sizes), initial=0))]


class Objective:
    """Sums a likelihood over blocks of rows and carries its derivatives to the coefficients."""

    def __init__(self, likelihood: Likelihood, designs: Sequence[Design], weights: Array | None):
        self.likelihood = likelihood
        sizes = [design.matrix.shape[1] for design in designs]
        self.spans = spans(sizes)
        pairs = list(zip(designs, sizes, strict=True))
        self.penalties = self._side_by_side([design.penalties for design in designs])
        self.constraints = self._side_by_side([design.constraints for design in designs])
        self.ridge = np.concatenate([np.broadcast_to(d.ridge, size) for d, size in pairs])
        if weights is None:
            weights = np.ones(len(designs[0].matrix))
        self.mean_weight, self.n_rows = float(weights.mean()), len(weights)
        self.blocks = [
            (rows, weights[rows], [design.matrix[rows] for design in designs])
            for rows in _weighted_blocks(weights)
        ]

    def expand(self, coef: Array) -> Expansion:
        """Evaluate at ``coef``; the log-likelihood is -inf where anything is not finite."""
        loglik, gradient = 0.0, np.zeros(len(coef))
        information = np.zeros((len(coef), len(coef)))
        scores = np.zeros((len(self.spans), self.n_rows))
        pairs = list(combinations_with_replacement(enumerate(self.spans), 2))
        # A trial step may leave the region where the likelihood is defined; it is then refused.
        with np.errstate(all="ignore"):
            for rows, weights, matrices in self.blocks:
                values, first, second = self.likelihood(self._predict(matrices, coef), rows)
                loglik += float(weights @ values)
                scores[:, rows] = first
                for k, span in enumerate(self.spans):
                    gradient[span] += (weights * first[k]) @ matrices[k]
                for (j, left), (k, right) in pairs:
                    scaled = matrices[k].T * (weights * second[j, k])
                    information[right, left] -= scaled @ matrices[j]
            if not np.isfinite(loglik + gradient.sum() + information.sum()):
                loglik = -np.inf
        information = np.tril(information) + np.tril(information, -1).T
        return Expansion(coef, loglik, gradient, information, scores)

    def movement(self, step: Array) -> Array:
        """Return the root mean square by which a step in the coefficients moves each predictor."""
        squares = [np.mean(self._predict(m, step) ** 2, axis=1) for _, _, m in self.blocks]
        return np.sqrt(np.mean(squares, axis=0))

    def _side_by_side(self, groups: Sequence[Sequence[Array]]) -> Array:
        """Return each predictor's vectors as rows with a column for every coefficient."""
        rows = np.zeros((sum(map(len, groups)), self.spans[-1].stop))
        for group, own, span in zip(groups, spans(list(map(len, groups))), self.spans, strict=True):
            rows[own, span] = np.reshape(group, (-1, span.stop - span.start))
        return rows

    def _predict(self, matrices: Sequence[Any], coef: Array) -> Array:
        return np.array([m @ coef[span] for m, span in zip(matrices, self.spans, strict=True)])


def _weighted_blocks(weights: Array) -> Sequence[Rows]:
    """Split the rows that have any weight into blocks of about equal size."""
    kept = np.flatnonzero(weights)
    blocks = np.array_split(kept, -(-len(kept) // BLOCK_ROWS))
    if len(kept) < len(weights):
        return blocks
    return spans([len(block) for block in blocks])
