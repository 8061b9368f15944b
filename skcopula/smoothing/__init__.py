"""Terms, their bases, and the penalised-likelihood fitter that every regression here uses.

A GLM is ``fit_distribution(distribution, y, [Design(matrix), ...])`` with one design for each
parameter. With terms, fit each (``term.fit(term.read(frame))``) and build the design with
``make_design(terms, frame)``. ``to_values`` turns predictors into parameters.
"""

from skcopula.smoothing.arrow import invert
from skcopula.smoothing.covariance import BlockCovariance, row_covariances, square_root
from skcopula.smoothing.covariates import (
    find_column,
    find_dates,
    find_numbers,
    holds_levels,
)
from skcopula.smoothing.curves import Seasonal, Smooth
from skcopula.smoothing.designs import arrange, make_design, term_spans
from skcopula.smoothing.factors import Factor, RandomEffect
from skcopula.smoothing.fitter import PenalizedFit, Smoothing, fit_penalized, fixed_smoothing
from skcopula.smoothing.level_fitting import make_objective
from skcopula.smoothing.likelihood import (
    DistributionLikelihood,
    collapse,
    constant_start,
    fit_distribution,
    max_steps,
    to_values,
)
from skcopula.smoothing.objective import Design, Likelihood, Rows, spans
from skcopula.smoothing.prior import Prior, weak_prior
from skcopula.smoothing.sampler import Draws, draw_posterior
from skcopula.smoothing.tempering import allow_for_memory
from skcopula.smoothing.tensor import Tensor
from skcopula.smoothing.terms import Linear, Term
from skcopula.smoothing.varying import CurveByLevel, CurveByNumber

__all__ = [
    "BlockCovariance",
    "CurveByLevel",
    "CurveByNumber",
    "Design",
    "DistributionLikelihood",
    "Draws",
    "Factor",
    "Likelihood",
    "Linear",
    "PenalizedFit",
    "Prior",
    "RandomEffect",
    "Rows",
    "Seasonal",
    "Smooth",
    "Smoothing",
    "Tensor",
    "Term",
    "allow_for_memory",
    "arrange",
    "collapse",
    "constant_start",
    "draw_posterior",
    "find_column",
    "find_dates",
    "find_numbers",
    "fit_distribution",
    "fit_penalized",
    "fixed_smoothing",
    "holds_levels",
    "invert",
    "make_design",
    "make_objective",
    "max_steps",
    "row_covariances",
    "spans",
    "square_root",
    "term_spans",
    "to_values",
    "weak_prior",
]
