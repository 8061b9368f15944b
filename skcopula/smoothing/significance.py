"""Tests that a term is zero everywhere.

Every test reads the uncertainty from the fit's ``covariance``, less the part owed to choosing the
smoothing. Whatever widens that covariance therefore reaches the p-values too.
"""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.sparse import diags_array
from scipy.sparse.linalg import LinearOperator, cg

from skcopula._interface.types import Array
from skcopula._numerics.linalg import positive_power
from skcopula.smoothing.covariance import overlaps, square_root
from skcopula.smoothing.fitter import PenalizedFit

_MOST_DENSE = 200  # coefficients of a term
_SMOOTHED_AWAY = 1e-9  # degrees of freedom for each coefficient, below which rounding rules


class Scatter(NamedTuple):
    """How the scatter around a predictor was estimated, which turns χ² tests into F tests."""

    divisor: float  # of the residual sum of squares
    freedom: float  # the rows, less the predictor's degrees of freedom


def p_value(
    fit: PenalizedFit, span: slice, scatter: Scatter | None = None, constraints: Array | None = None
) -> float:
    """Return the p-value for the hypothesis that some coefficients are all zero.

    Parameters
    ----------
    fit : PenalizedFit
    span : slice
        The coefficients of a term.
    scatter : Scatter, optional
        Without it, the scatter counts as known.
    constraints : ndarray of shape (n_constraints, n_coefficients), optional
        The term's constraints, which make the test one-sided.

    Returns
    -------
    float
    """
    coef, penalty = fit.unconstrained[span], fit.penalty[span]
    if len(coef) > _MOST_DENSE:
        result = _test_shrunk(*_sparse_moments(fit, span), len(coef), scatter)
    else:
        inverse = np.asarray(fit.inverse[span, span])
        covariance = np.asarray(fit.covariance[span, span]) - fit.doubt[span] @ fit.doubt[span].T
        # In these coordinates the inverse is the identity, and the information is diagonal.
        root = square_root(inverse)
        taken, rotation = np.linalg.eigh(root.T * penalty @ root)
        whiten = np.linalg.solve(root.T, rotation).T
        coef, covariance = whiten @ coef, whiten @ covariance @ whiten.T
        if penalty.all():
            null = covariance - np.diag(taken)
            moments = float(coef @ coef), np.trace(null), np.sum(null**2)
            result = _test_shrunk(*moments, len(coef), scatter)
        else:
            result = _test_smooth(coef, covariance, np.clip(1 - taken, 0, 1), scatter)
    if constraints is None or not len(constraints):
        return result
    agrees = np.sum(constraints @ fit.unconstrained[span]) > 0
    return result / 2 if agrees else 1 - result / 2


def _test_smooth(coef: Array, covariance: Array, edf: Array, scatter: Scatter | None) -> float:
    """Wald's test on the smoothest components, at a rank that may have a fraction.

    This is the test of Wood (2013, Biometrika 100, 221). Without a penalty it is Wald's own.
    """
    rank = max(float(edf @ (2 - edf)), 1.0)
    whole = int(rank + 1e-6)
    fraction, used = max(rank - whole, 0.0), slice(whole + 1)
    scores = np.r_[np.linalg.solve(square_root(covariance[used, used]), coef[used]), 0.0]
    plain = np.sum(scores[:whole] ** 2) + fraction * scores[whole] ** 2
    mixed = np.sqrt(2 * fraction * (1 - fraction)) * scores[whole - 1] * scores[whole]
    # The components' signs are arbitrary, so both count.
    ratios = np.array([plain + mixed, plain - mixed]) / rank
    if scatter is None:
        return float(special.chdtrc(rank, rank * ratios).mean())
    ratios *= scatter.freedom / scatter.divisor
    return float(special.fdtrc(rank, scatter.freedom, ratios).mean())


def _test_shrunk(
    statistic: float, mean: float, squares: float, size: int, scatter: Scatter | None
) -> float:
    """Test a term that can shrink to nothing, by the gain in penalised likelihood that it brings.

    Under the hypothesis, the gain is a weighted sum of χ² variables (as in Wood 2013, Biometrika
    100, 1005), whose weights have the sum ``mean`` and the sum of squares ``squares``. The test
    holds at a variance of zero too, and for a balanced random effect it is the F test of ANOVA.
    """
    if not (mean > _SMOOTHED_AWAY * size and squares > 0):
        return 1.0
    rank, ratio = mean**2 / squares, statistic / mean
    if scatter is None:
        return float(special.chdtrc(rank, rank * ratio))
    # What the term was not allowed to fit is still in the residuals.
    freedom = scatter.freedom + mean - rank
    within = scatter.divisor - (1 - mean / rank) ** 2 * rank * ratio
    if freedom < 1 or within <= 0:
        return np.nan
    return float(special.fdtrc(rank, freedom, ratio * freedom / within))


def _sparse_moments(fit: PenalizedFit, span: slice) -> tuple[float, float, float]:
    """Return the arguments of `_test_shrunk`, without factorising a matrix of the term's size."""
    coef, penalty, inverse = fit.unconstrained[span], fit.penalty[span], fit.inverse[span, span]
    variances = inverse.diagonal()
    if isinstance(inverse, np.ndarray):
        solved = positive_power(inverse, -1) @ coef
    else:
        local = inverse.blocks.diagonal()
        scale = diags_array(1 / np.where(local > 0, local, variances))
        operator = LinearOperator(inverse.shape, inverse.__matmul__, dtype=float)
        solved, _ = cg(operator, coef, rtol=1e-8, maxiter=1000, M=scale)
    once, twice = penalty @ variances, overlaps(inverse, penalty[None])[0, 0]
    given = fit.covariance[span, span].diagonal() - np.sum(fit.doubt[span] ** 2, axis=1)
    widening = np.mean(given / variances)
    if once > twice:
        widening = (penalty @ given - twice) / (once - twice)
    return coef @ solved / widening, len(coef) - once, len(coef) - 2 * once + twice
