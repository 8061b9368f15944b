"""The posterior that the sampler explores, and the normal distributions that guide it.

Coefficients here are measured from their prior mean, and a row of an array is a chain.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from skcopula._interface.types import Array
from skcopula._numerics.linalg import positive_power
from skcopula.smoothing.arrow import Arrow
from skcopula.smoothing.covariance import square_root
from skcopula.smoothing.objective import BLOCK_ROWS, Objective
from skcopula.smoothing.prior import Prior

_MOST_DENSE = 200  # coefficients, up to which a dense matrix is quicker than an arrow


class PosteriorTarget:
    """A weighted log-likelihood and a prior, evaluated for many chains in one call.

    A likelihood that has a method ``slopes(eta, rows)`` is asked for that instead: the first two
    of its three results, in which the gradient may be rough.
    """

    def __init__(self, objective: Objective, prior: Prior, run: Callable[..., Any] = map):
        self.objective, self.prior, self.run = objective, prior, run
        self.likelihood = getattr(objective.likelihood, "slopes", objective.likelihood)
        self.penalties, self.constraints = objective.penalties, objective.constraints
        self.ridge = objective.ridge + prior.precision
        numbers = np.arange(objective.n_rows)
        self.blocks = [(numbers[rows], *rest) for rows, *rest in objective.blocks]

    def precision(self, log_smoothing: Array) -> Array:
        """Return the prior precision of each coefficient."""
        return np.exp(log_smoothing) @ self.penalties + self.ridge

    def evaluate(self, coef: Array) -> tuple[Array, Array]:
        """Return each chain's log-likelihood and gradient; -inf and 0 where they are not finite."""
        together = max(1, BLOCK_ROWS // len(self.blocks[0][0]))
        groups = [coef[start : start + together] for start in range(0, len(coef), together)]
        loglik, gradient = map(np.concatenate, zip(*self.run(self._sum, groups), strict=True))
        lost = ~np.isfinite(loglik + gradient.sum(axis=1))
        loglik[lost], gradient[lost] = -np.inf, 0.0
        return loglik, gradient

    def allows(self, coef: Array) -> Array:
        """Tell which chains keep to the constraints."""
        return np.min(coef @ self.constraints.T, axis=1, initial=0) >= 0

    @np.errstate(all="ignore")
    def _sum(self, coef: Array) -> tuple[Array, Array]:
        coef, spans = coef + self.prior.mean, self.objective.spans
        loglik, gradient = np.zeros(len(coef)), np.zeros_like(coef)
        for rows, weights, matrices in self.blocks:
            pairs = list(zip(matrices, spans, strict=True))
            eta = np.array([(matrix @ coef[:, span].T).T.ravel() for matrix, span in pairs])
            values, slopes = self.likelihood(eta, np.tile(rows, len(coef)))[:2]
            loglik += values.reshape(len(coef), -1) @ weights
            for (matrix, span), slope in zip(pairs, slopes, strict=True):
                gradient[:, span] += (slope.reshape(len(coef), -1) * weights) @ matrix
        return loglik, gradient


class Guess(NamedTuple):
    """The normal posterior of the coefficients, given a `Guide` and one choice of smoothing."""

    mean: Array
    root: Any  # R, such that mean + R z has this distribution for a standard normal z
    precision: Array  # that of the prior
    log_weight: float  # the log-density of this smoothing, with the coefficients integrated out


class Guide:
    """The quadratic ``linear @ coef − coef @ information @ coef / 2``, near the log-likelihood."""

    def __init__(self, target: PosteriorTarget, points: Array, coef: Array, gradient: Array):
        """Average the curvature at some points, and match the mean gradient of some chains."""
        self.target = target
        expansions = (target.objective.expand(point + target.prior.mean) for point in points)
        self.information = _mean_information([e.information for e in expansions])
        self.linear = gradient.mean(axis=0) + self.information @ coef.mean(axis=0)

    def remainder(self, coef: Array, loglik: Array, gradient: Array) -> tuple[Array, Array]:
        """Return what the quadratic leaves of the log-likelihood and of its gradient."""
        pull = np.array([self.information @ each for each in coef])
        return loglik - np.sum(
            (self.linear - pull / 2) * coef, axis=1
        ), gradient - self.linear + pull

    def guess(self, log_smoothing: Array) -> list[Guess]:
        """Return the normal posterior at each chain's smoothing."""
        precisions = self.target.precision(log_smoothing)
        priors = self.target.prior.log_density(log_smoothing).sum(axis=1)
        priors += np.log(precisions).sum(axis=1) / 2
        guesses = []
        for precision, prior in zip(precisions, priors, strict=True):
            root, log_determinant = self._factorise(precision)
            pull = self.linear @ root
            guesses.append(
                Guess(root @ pull, root, precision, prior + (pull @ pull - log_determinant) / 2)
            )
        return guesses

    def standardise(self, coef: Array, guesses: Sequence[Guess]) -> Array:
        """Return the z that gives each chain's coefficients."""
        offsets = [(each - guess.mean, guess) for each, guess in zip(coef, guesses, strict=True)]
        return np.array([(self.information @ d + g.precision * d) @ g.root for d, g in offsets])

    def _factorise(self, precision: Array) -> tuple[Any, float]:
        if isinstance(self.information, Arrow):
            inverse, log_determinant = self.information.invert(precision)
            return square_root(inverse), log_determinant
        matrix = self.information.copy(order="F")
        matrix.flat[:: len(matrix) + 1] += precision
        factor, _ = lapack.dpotrf(matrix, overwrite_a=True)
        log_determinant = 2 * np.log(factor.diagonal()).sum()
        return lapack.dtrtri(factor, overwrite_c=True)[0], log_determinant


def place(z: Array, guesses: Sequence[Guess]) -> Array:
    """Return the coefficients that each chain's z stands for."""
    return np.array(
        [guess.mean + guess.root @ each for each, guess in zip(z, guesses, strict=True)]
    )


def _mean_information(matrices: list[Any]) -> Any:
    """Return the mean of the finite matrices, made positive definite."""
    matrices = [matrix for matrix in matrices if np.isfinite(matrix.sum())]
    if not isinstance(matrices[0], Arrow):
        return positive_power(np.mean(matrices, axis=0), 1)
    layouts, *parts = zip(*matrices, strict=True)
    mean = Arrow(layouts[0], *(np.mean(part, axis=0) for part in parts))
    if (size := mean.layout.size) <= _MOST_DENSE:
        return positive_power(np.array([mean @ column for column in np.eye(size)]), 1)
    return mean.made_positive(np.zeros(size))
