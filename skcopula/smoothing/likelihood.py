"""A distribution's likelihood in the predictors of its parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.parameters import Identity, Parameter
from skcopula.distributions import Distribution
from skcopula.smoothing.fitter import PenalizedFit, fit_penalized
from skcopula.smoothing.levels import LevelMatrix
from skcopula.smoothing.objective import Design, Rows

# On a logarithmic or logistic scale, a longer step can land where the likelihood is flat.
_LONGEST_LINKED_STEP = 2.0


def to_values(parameters: Sequence[Parameter], eta: Array | Sequence[Array]) -> list[Array]:
    """Return the value of each parameter from its predictor, strictly inside its bounds.

    Parameters
    ----------
    parameters : sequence of K Parameter
    eta : ndarray of shape (K, n_rows)
        The predictors.

    Returns
    -------
    list of K ndarray of shape (n_rows,)
    """
    with np.errstate(over="ignore"):
        return [
            np.clip(parameter.link.to_value(predictor), *_interior(parameter))
            for parameter, predictor in zip(parameters, eta, strict=True)
        ]


def _interior(parameter: Parameter) -> tuple[float, float]:
    lower, upper = max(parameter.lower, -1e100), min(parameter.upper, 1e100)
    return lower + max(1e-15 * abs(lower), 1e-100), upper - max(1e-15 * abs(upper), 1e-100)


def collapse(predictor: Array) -> Array:
    """Return a constant predictor as one number, so that special functions see it only once.

    Parameters
    ----------
    predictor : ndarray of shape (n_rows,)

    Returns
    -------
    float or ndarray of shape (n_rows,)
    """
    return predictor[0] if predictor.size and (predictor == predictor[0]).all() else predictor


def max_steps(parameters: Sequence[Parameter]) -> Array:
    """Return the ``max_step`` that suits each parameter's link.

    Parameters
    ----------
    parameters : sequence of K Parameter

    Returns
    -------
    ndarray of shape (K,)
    """
    free = [isinstance(parameter.link, Identity) for parameter in parameters]
    return np.where(free, np.inf, _LONGEST_LINKED_STEP)


def constant_start(
    parameters: Sequence[Parameter], values: Sequence[float], designs: Sequence[Design]
) -> Array:
    """Return coefficients that give each parameter one value in every row.

    Parameters
    ----------
    parameters : sequence of K Parameter
    values : sequence of K floats
    designs : sequence of K Design

    Returns
    -------
    ndarray of shape (n_coefficients,)
    """
    coefs = []
    for parameter, value, design in zip(parameters, values, designs, strict=True):
        level = parameter.link.to_predictor(np.clip(value, *_interior(parameter)))
        if isinstance(design.matrix, LevelMatrix) or (design.matrix[:, 0] == 1).all():
            coefs.append(level * np.eye(1, design.matrix.shape[1])[0])
        else:
            coefs.append(np.linalg.lstsq(design.matrix, np.full(len(design.matrix), level))[0])
    return np.concatenate(coefs)


class DistributionLikelihood:
    """The likelihood of ``y`` for :func:`fit_penalized`, with a predictor for each parameter.

    The last parameters may instead be ``known`` in each row, as a binomial's trials are.
    """

    def __init__(self, distribution: Distribution, y: Array, known: Sequence[Array] = ()):
        self.distribution = distribution
        self.y = y
        self.known = known

    def __call__(self, eta: Array, rows: Rows) -> tuple[Array, Array, Array]:
        """Return the log-densities of these rows, with their derivatives in the predictors."""
        size, known = len(eta), [column[rows] for column in self.known]
        parameters, y = self.distribution.parameters[:size], self.y[rows]
        values = to_values(parameters, [*eta[:1], *map(collapse, eta[1:])])
        natural_gradient, natural_hessian = self.distribution.derivatives(y, *values, *known)
        gradient = np.array(natural_gradient[:size])
        hessian = np.array(natural_hessian[:size, :size])
        for k, (parameter, value) in enumerate(zip(parameters, values, strict=True)):
            slope, bend = parameter.link.derivatives(value)
            hessian[k] *= slope
            hessian[:, k] *= slope
            hessian[k, k] += gradient[k] * bend
            gradient[k] *= slope
        return self.distribution.logpdf(y, *values, *known), gradient, hessian


def fit_distribution(
    distribution: Distribution,
    y: Array,
    designs: Sequence[Design],
    *,
    weights: Array | None = None,
    start: Array | None = None,
    **options: Any,
) -> PenalizedFit:
    """Fit a distribution with a design for each of its parameters.

    Parameters
    ----------
    distribution : Distribution
        With K parameters.
    y : ndarray of shape (n_rows,)
        Without gaps.
    designs : sequence of K Design
    weights : ndarray of shape (n_rows,), optional
    start : ndarray of shape (n_coefficients,), optional
        By default, the distribution's own constant estimates.
    **options : dict
        Passed to :func:`fit_penalized`.

    Returns
    -------
    PenalizedFit
    """
    parameters = distribution.parameters
    if start is None:
        start = constant_start(parameters, distribution.start(y, weights), designs)
    likelihood = DistributionLikelihood(distribution, y)
    return fit_penalized(
        likelihood, designs, start, weights=weights, max_step=max_steps(parameters), **options
    )
