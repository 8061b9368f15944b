"""Generalised Pareto tails for a recorded column."""

import warnings

import numpy as np
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

from skcopula._typing import Array
from skcopula.margins.empirical_column import PARETO, SIDES, EmpiricalColumn

_FEWEST_IN_TAIL = 10
# From a few values the likeliest shape is wild: the tail stops at the record, or has no mean. So
# the shape is drawn towards an exponential tail's 0, which weighs as much as this many values.
_WEIGHT_OF_EXPONENTIAL = 10


def fit_tails(
    body: EmpiricalColumn,
    zero_mass: bool,
    fraction: float | None,
    name: str,
    shape: float | None = None,
) -> dict[str, dict[str, float]]:
    """Fit each tail of a column, or only its scale, and join it to the body without a jump."""
    n = body.n - (body.counts[0] if zero_mass else 0)
    size = max(_FEWEST_IN_TAIL, n * (fraction or min(0.1, n ** (-1 / 3))))
    if 2 * size >= n:
        raise ValueError(
            f"Column {name!r} has {n} values, dry days aside, and tails='gpd' needs more than "
            f"{2 * _FEWEST_IN_TAIL}. Use tails=None, or ParametricCDF."
        )
    tails = {
        side: _fit_tail(body, side, size, name, shape)
        for side in SIDES
        if side == "upper" or not zero_mass
    }
    return {side: tail for side, tail in tails.items() if tail}


def _fit_tail(
    body: EmpiricalColumn, side: str, size: float, name: str, shape: float | None
) -> dict[str, float]:
    sign = SIDES[side]
    inwards, counts = body.values[::-sign], body.counts[::-sign]
    n_distinct = int(np.searchsorted(np.cumsum(counts), size)) + 1
    if n_distinct < 3 or counts[0] > size / 2 or n_distinct >= len(inwards):
        return {}  # values pile up at a bound, such as a policy limit, and nothing lies beyond
    # Halfway between recorded values, so that rounding does not bias the excesses.
    threshold = inwards[n_distinct - 1 : n_distinct + 1].mean()
    excesses, counts = sign * (inwards[:n_distinct] - threshold), counts[:n_distinct].astype(float)
    if shape is None:
        shape = _fit_shape(excesses, counts, f"The {side} tail of column {name!r}")
    scale = _fit_scale(excesses, counts, shape)
    if side == "lower" and body.values[0] > 0:
        scale, shape = _kept_positive(excesses, counts, threshold, scale, shape)
    below = float(body.interval(np.array([threshold]))[0][0])
    return {
        "threshold": float(threshold),
        "probability": below if side == "lower" else 1 - below,
        "scale": scale,
        "shape": shape,
    }


def _fit_shape(excesses: Array, counts: Array, what: str) -> float:
    fit, n = PARETO.fit(excesses, counts), counts.sum()
    if not fit.converged:
        message = f"{what} did not converge. Raise tail_fraction."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return float(fit.params[1] * n / (n + _WEIGHT_OF_EXPONENTIAL))


def _fit_scale(excesses: Array, counts: Array, shape: float) -> float:
    """Solve the likelihood equation of the scale, in units of the largest excess."""
    z, weights = excesses / excesses.max(), counts / counts.sum()

    def slope(scale: float) -> float:
        return (1 + shape) * (weights @ (z / (scale + shape * z))) - 1

    return float(excesses.max() * optimize.brentq(slope, max(-shape, 0) + 1e-14, 2, xtol=1e-15))


def _kept_positive(
    excesses: Array, counts: Array, threshold: float, scale: float, shape: float
) -> tuple[float, float]:
    """End a lower tail at zero, as amounts do, if it would pass zero and the values allow it."""
    if PARETO.sf(threshold, scale, shape) < 1e-6:
        return scale, shape
    end = threshold * (1 - 1e-12)  # so that rounding cannot pass zero either
    z = np.minimum(excesses, end * (1 - 1e-12))
    # Such a tail is a power law, whose likeliest shape has a closed form.
    power = float(np.average(np.log1p(-z / end), weights=counts))
    free, ending = (scale, shape), (float(-power * end), power)
    loss = counts @ (PARETO.logpdf(z, *free) - PARETO.logpdf(z, *ending))
    return free if loss > 2 else ending
