"""The choice of one column's ARMA order, and its estimates in the column's units."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skcopula._typing import Array
from skcopula.filters._arma_fit import Fit, Likelihood, Series, values_needed
from skcopula.filters._process import Order, Process


@dataclass
class ColumnFit:
    """The chosen model, and a row of the results table for each order tried."""

    order: Order
    params: dict[str, float]
    std_errors: dict[str, float]
    loglik: float
    converged: bool
    tried: list[dict[str, Any]]


def fit_column(
    column: Array, name: str, order: Order | None, max_order: Order, criterion: str
) -> ColumnFit:
    """Fit the given order, or with None the best one up to `max_order`."""
    series = Series(column)
    least = order or (0, 0)
    if series.n_obs < values_needed(least):
        raise ValueError(
            f"Column {name!r} has {series.n_obs} values (samples), and order {least} needs at "
            f"least {values_needed(least)}. Use a longer record or a smaller order."
        )
    fits = {order: series.fit(order)} if order else series.fit_up_to(max_order)
    tried = [{"column": name, **_scores(series, *item)} for item in fits.items()]
    tried.sort(key=lambda row: row[criterion] + 2 * series.handicap(fits[row["p"], row["q"]]))
    order = tried[0]["p"], tried[0]["q"]
    fit = fits[order]
    if not fit.converged:
        warnings.warn(
            f"The ARMA{order} fit of column {name!r} did not converge to a stationary model. "
            "Remove any trend or cycle first, as SeasonalScaler does, or use a smaller order.",
            ConvergenceWarning,
            stacklevel=3,
        )
    params, std_errors = _estimates(series, order, fit)
    return ColumnFit(order, params, std_errors, series.loglik(fit), fit.converged, tried)


def _scores(series: Series, order: Order, fit: Fit) -> dict[str, Any]:
    loglik, n_params = series.loglik(fit), sum(order) + 2
    return {
        "p": order[0],
        "q": order[1],
        "loglik": loglik,
        "aic": 2 * n_params - 2 * loglik,
        "bic": float(np.log(series.n_obs)) * n_params - 2 * loglik,
        "converged": fit.converged,
    }


def _estimates(series: Series, order: Order, fit: Fit) -> tuple[dict[str, float], dict[str, float]]:
    p, q = order
    residuals = Process.from_vector(fit.params, order).run(series.values).values
    sigma2 = np.nanmean(residuals**2) * series.scale**2
    errors = Likelihood(series, order).std_errors(fit.params)
    names = ["mean", *(f"ar{i + 1}" for i in range(p)), *(f"ma{i + 1}" for i in range(q)), "sigma2"]
    columns = (
        [series.centre + series.scale * fit.params[0], *fit.params[1:], sigma2],
        [series.scale * errors[0], *errors[1:], sigma2 * np.sqrt(2 / series.n_obs)],
    )
    params, std_errors = (dict(zip(names, map(float, c), strict=True)) for c in columns)
    return params, std_errors
