"""A Gaussian copula whose correlation changes with the season."""

from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.differences import finite_differences
from skcopula.families import Copula, Probability, get_family
from skcopula.smoothing import Design, Rows, fit_penalized
from skcopula.weather.seasons import day_basis
from skcopula.weather.variables.regression import curve

_RIDGE = 10.0


def fit_copula(
    first: Array, second: Array, day: Array, weights: Array, n_harmonics: int
) -> dict[str, Any]:
    """Return the correlation, on each of `DAY_FRACTIONS`, of two series of normal scores."""
    u, v = Probability.from_normal_score(first), Probability.from_normal_score(second)

    def likelihood(eta: Array, rows: Rows) -> tuple[Array, Array, Array]:
        pair = u[rows], v[rows]

        def logpdf(predictor: Array) -> Array:
            return gaussian(np.tanh(predictor)).logpdf(*pair)

        return logpdf(eta[0]), *finite_differences(logpdf, [eta[0]], [np.ones(1)])

    design = Design(day_basis(n_harmonics)[day], ridge=_RIDGE)
    start = np.zeros(2 * n_harmonics + 1)
    fit = fit_penalized(likelihood, [design], start, weights=weights, max_step=1.0)
    return {"rho": np.tanh(curve(fit.coef)), "converged": fit.converged}


def gaussian(rho: Array) -> Copula:
    """Return the Gaussian copula with a correlation for each row."""
    return Copula(get_family("gaussian"), 0, (rho,))
