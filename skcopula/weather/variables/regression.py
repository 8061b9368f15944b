"""Normal regressions whose coefficients change with the season."""

from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula._numerics.linalg import positive_power
from skcopula.distributions import get_distribution
from skcopula.smoothing import Design, PenalizedFit, Rows, fit_penalized, spans
from skcopula.weather.seasons import DAY_FRACTIONS, day_basis
from skcopula.weather.span import Record, TimeSpan

NORMAL = get_distribution("normal")
_ROWS_PER_COEFFICIENT = 4
# For the mean and the log sd. They shrink rain's effects in seasons with hardly any rain.
_MEAN_RIDGE, _SD_RIDGE = 1.0, 50.0

# A driver's values, and the number of harmonics over which its effect changes.
Drivers = dict[str, tuple[Array, int]]


def regress(y: Array, record: Record, mean: Drivers, sd: Drivers, name: str) -> dict[str, Any]:
    """Return each driver's coefficients in the mean and in the log sd, fitted to complete days.

    The mean is fitted by least squares, which leaves residuals uncorrelated with its drivers. So
    the contrast of wet with dry days is kept, and so are the correlations between sites.
    """
    complete = ~np.isnan(y + sum(values for values, _ in (mean | sd).values()))
    rows = np.flatnonzero(complete & (record.weights > 0))
    cell, examples = _cells(sd, record.day, rows)
    of_mean, ridge = _design(mean, record.day, rows, _MEAN_RIDGE)
    of_sd, sd_ridge = _design(sd, record.day, examples, _SD_RIDGE)
    needed = _ROWS_PER_COEFFICIENT * (len(of_mean) + len(of_sd))
    if len(rows) < needed:
        raise ValueError(
            f"Column {name!r} has {len(rows)} days on which it, the other columns and the days "
            f"before are all known; at least {needed} are needed. Use a longer record, fewer "
            "harmonics or a lower order."
        )
    y, weights = y[rows], record.weights[rows]
    coef = _least_squares(of_mean, y, weights, ridge)
    counts = np.bincount(cell, weights)
    variances = np.bincount(cell, weights * (y - coef @ of_mean) ** 2) / counts
    fit = _fit_log_sd(variances, counts, Design(of_sd.T, ridge=sd_ridge))
    result: dict[str, Any] = {"converged": fit.converged}
    for part, drivers, coefs in (("mean", mean, coef), ("sd", sd, fit.coef)):
        parts = spans([2 * count + 1 for _, count in drivers.values()])
        result[part] = {driver: coefs[at] for driver, at in zip(drivers, parts, strict=True)}
    return result


def _cells(drivers: Drivers, day: Array, rows: Array) -> tuple[Array, Array]:
    """Group the rows that share their day and drivers; return each row's group, and one of each."""
    cell = day[rows]
    for values, _ in drivers.values():
        cell = pd.factorize(cell + (cell.max(initial=0) + 1) * pd.factorize(values[rows])[0])[0]
    examples = np.empty(cell.max(initial=-1) + 1, int)
    examples[cell] = rows
    return cell, examples


def _fit_log_sd(variances: Array, counts: Array, design: Design) -> PenalizedFit:
    """Fit normal residuals of mean 0, given the mean square and the count of each group."""

    def likelihood(eta: Array, rows: Rows) -> tuple[Array, Array, Array]:
        ratios = variances[rows] * np.exp(-2 * eta)
        return -(eta + ratios / 2)[0], ratios - 1, -2 * ratios[None]

    start = np.zeros(design.matrix.shape[1])
    start[0] = np.log(max(np.average(variances, weights=counts), 1e-100)) / 2
    return fit_penalized(likelihood, [design], start, weights=counts, max_step=2.0)


def _least_squares(terms: Array, y: Array, weights: Array, ridge: Array) -> Array:
    """Return coefficients whose prior precisions are `ridge`; `terms` has a row for each."""
    weighted = terms * np.sqrt(weights)
    gram, moments = weighted @ weighted.T, terms @ (weights * y)
    residuals = y - positive_power(gram, -1) @ moments @ terms
    variance = np.average(residuals**2, weights=weights)
    return positive_power(gram + np.diag(variance * ridge), -1) @ moments


def predict(coefs: dict[str, Array], span: TimeSpan, drivers: Drivers) -> Array:
    """Return the linear predictor of the mean or of the log sd of a `regress`, or of a stack."""
    total = np.zeros((*next(iter(coefs.values())).shape[:-1], len(span)))
    for name, coef in coefs.items():
        if coef.shape[-1] == 1:
            total += drivers[name][0] * coef
        elif len(span) < len(DAY_FRACTIONS):
            total += drivers[name][0] * (coef @ day_basis(coef.shape[-1] // 2)[span.day].T)
        else:
            total += drivers[name][0] * curve(coef).take(span.day, axis=-1)
    return total


def curve(coef: Array) -> Array:
    """Return a driver's effect on each of `DAY_FRACTIONS`."""
    return coef @ day_basis(coef.shape[-1] // 2).T


def _design(drivers: Drivers, day: Array, rows: Array, ridge: float) -> tuple[Array, Array]:
    """Return a row for each coefficient, and its ridge."""
    waves = day_basis(max(count for _, count in drivers.values())).T.take(day[rows], axis=1)
    blocks, ridges = [], []
    for name, (values, count) in drivers.items():
        blocks.append(waves[: 2 * count + 1] * values[rows])
        ridges += [0.0] + [ridge * (name != "season")] * (2 * count)
    return np.vstack(blocks), np.array(ridges)
