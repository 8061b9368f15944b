"""Tests that a term is zero everywhere.

The statistic is Wald's, with each component of the term weighted by how little the penalty shrinks
it (Wood 2013, Biometrika 100, 221 and 1005). Its null distribution allows for the smoothing having
been chosen from the same data, so that p-values are uniform, also for a variance of zero.

Every test reads the uncertainty from the fit's ``covariance``, less the part owed to choosing the
smoothing. Whatever widens that covariance therefore reaches the p-values too.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special
from scipy.sparse import diags_array
from scipy.sparse.linalg import LinearOperator, cg

from skcopula._interface.types import Array
from skcopula.smoothing.covariance import given_one, overlaps, restrict, square_root
from skcopula.smoothing.fitter import PenalizedFit

_MOST_DENSE = 120  # coefficients of a term with levels
_SMOOTHED_AWAY = 1e-10  # the degrees of freedom of a component that is lost in rounding
_N_DRAWS = 5000
_TAIL = 0.02  # of the draws, beyond which their ratio to the nominal p-value is carried on


class Scatter(NamedTuple):
    """How the scatter around a predictor was estimated, which turns χ² tests into F tests."""

    divisor: float  # of the residual sum of squares
    freedom: float  # the rows, less the predictor's degrees of freedom
    position: int  # of the scatter's own intercept

    def without(self, squares: float, freedom: float) -> tuple[float, float]:
        """Return the variance, relative to the fit's, and its degrees of freedom, less a part."""
        if self.freedom - freedom < 1 or self.divisor <= squares:
            return self.divisor / self.freedom, self.freedom
        return (self.divisor - squares) / (self.freedom - freedom), self.freedom - freedom


class Evidence(NamedTuple):
    """What a fit knows against a term's being zero. The p-value is left until it is wanted."""

    scores: Array  # of the term's components: independent standard normals, if it is zero
    roughness: Array  # each one's penalty over its information
    freedom: float = np.inf  # of the scatter
    side: int = 0  # for a monotone term, 1 if the data lean its way and -1 if not

    def p_value(self) -> float:
        """Return the probability of evidence as strong, if the term is zero."""
        if not len(self.scores):
            return np.nan
        result = self._nominal(self.scores[None] ** 2, self.freedom)[0]
        if np.ptp(self.roughness) > 0:
            draws = np.random.default_rng(0).standard_normal((_N_DRAWS, len(self.scores)))
            ranks = np.linspace(_TAIL, 1, 50)
            nominal = np.quantile(self._nominal(draws**2, np.inf), ranks)
            result = np.interp(result, np.r_[0, nominal], np.r_[0, ranks])
        return float({0: result, 1: result / 2, -1: 1 - result / 2}[self.side])

    def _nominal(self, squares: Array, freedom: float) -> Array:
        """Choose each row's smoothing by REML, and return its p-value as if that had been given."""
        rough = self.roughness > 0
        ends = self.roughness[rough] if rough.any() else np.ones(1)
        smoothing = np.geomspace(0.01 / ends.max(), 1000 / ends.min(), 30)
        weights = 1 / (1 + smoothing[:, None] * self.roughness)
        statistics = squares @ weights.T
        best = np.argmax(statistics + np.log1p(-weights[:, rough]).sum(axis=1), axis=1)
        total = weights.sum(axis=1)
        rank = total**2 / np.sum(weights**2, axis=1)
        return _tail(statistics[np.arange(len(best)), best] / total[best], rank[best], freedom)


def _tail(ratio: Any, rank: Any, freedom: float) -> Any:
    if freedom == np.inf:
        return special.chdtrc(rank, rank * ratio)
    return special.fdtrc(rank, freedom, ratio)


def gather_evidence(
    fit: PenalizedFit, span: slice, term: Any, scatter: Scatter | None = None
) -> Evidence:
    """Return the evidence that a term is not zero.

    Parameters
    ----------
    fit : PenalizedFit
    span : slice
        The term's coefficients.
    term : Term
        Fitted.
    scatter : Scatter, optional
        Without it, the scatter counts as known.

    Returns
    -------
    Evidence
    """
    if scatter is not None and term.penalty_.any():
        # Shrinking leaves residuals that tie the term to the scatter. The F test allows for that.
        known, removed = given_one(fit.inverse, scatter.position)
        fit = fit._replace(inverse=known, doubt=np.column_stack([fit.doubt, removed]))
    if term.is_sparse and len(term.penalty_) > _MOST_DENSE:
        # Each penalty's columns have a test, which becomes one normal score.
        groups = [np.flatnonzero(each) for each in term.penalties or [term.penalty_ == 0]]
        tails = [_test_levels(fit, span.start + group, scatter) for group in groups]
        return Evidence(special.ndtri(np.divide(tails, 2)), np.zeros(len(tails)))
    inverse, doubt = np.asarray(fit.inverse[span, span]), fit.doubt[span]
    covariance = np.asarray(fit.covariance[span, span]) - doubt @ doubt.T
    if not term.penalty_.any():
        scores = np.linalg.solve(square_root(covariance), fit.unconstrained[span])
        variance, freedom = (1.0, np.inf) if scatter is None else scatter.without(0, 0)
        return Evidence(scores / np.sqrt(variance), term.penalty_, freedom)
    # Components whose penalty is `taken` and whose information is 1 − `taken`, both diagonal.
    root = square_root(inverse)
    taken, rotation = np.linalg.eigh(root.T * fit.penalty[span] @ root)
    kept = 1 - taken > _SMOOTHED_AWAY
    if not kept.any():
        return Evidence(np.empty(0), np.empty(0))
    taken, rotation = taken[kept], rotation[:, kept] / np.sqrt(1 - taken[kept])
    whiten = np.linalg.solve(root.T, rotation).T
    scores = whiten @ fit.unconstrained[span]
    variance, freedom = 1.0, np.inf
    if scatter is not None:
        # What the term was not allowed to fit is still in the residuals.
        variance, freedom = scatter.without(np.sum((taken * scores) ** 2), taken.sum())
    null = whiten @ covariance @ whiten.T - np.diag(taken / (1 - taken))
    unmix = np.linalg.inv(square_root(null))
    shapes = root @ rotation @ unmix.T
    roughness, rotation = np.linalg.eigh(shapes.T * term.penalty_ @ shapes)
    roughness[: np.count_nonzero(term.penalty_ == 0)] = 0
    side = int(np.sign(np.sum(term.constraints @ fit.unconstrained[span])))
    scores = rotation.T @ unmix @ scores / np.sqrt(variance)
    return Evidence(scores, np.abs(roughness), freedom, side)


def _test_levels(fit: PenalizedFit, columns: Array, scatter: Scatter | None) -> float:
    """Return the p-value of many levels, without factorising a matrix of their number.

    So many components have nearly the same weights, whatever the smoothing. For a balanced factor,
    random or not, this is the F test of the analysis of variance.
    """
    coef, penalty = fit.unconstrained[columns], fit.penalty[columns]
    inverse: Any = restrict(fit.inverse, columns)
    variances, local = inverse.diagonal(), inverse.own_variances
    scale = diags_array(1 / np.where(local > 0, local, variances))
    operator = LinearOperator(inverse.shape, inverse.__matmul__, dtype=float)
    statistic = coef @ cg(operator, coef, rtol=1e-8, maxiter=1000, M=scale)[0]
    # The sum of the weights, and of their squares.
    once, twice = penalty @ variances, overlaps(inverse, penalty[None])[0, 0]
    total, squares = len(coef) - once, len(coef) - 2 * once + twice
    if not (total > _SMOOTHED_AWAY * len(coef) and squares > 0):
        return np.nan
    given = fit.covariance.diagonal()[columns] - np.sum(fit.doubt[columns] ** 2, axis=1)
    widening = (penalty @ given - twice) / (once - twice) if once else np.mean(given / variances)
    rank, ratio = total**2 / squares, statistic / total
    variance, freedom = 1.0, np.inf
    if scatter is not None:
        variance, freedom = scatter.without((1 - total / rank) ** 2 * rank * ratio, rank - total)
    return float(_tail(ratio / (variance * widening), rank, freedom))
