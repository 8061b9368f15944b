"""Generalised Pareto tails for a recorded column."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skcopula.margins.empirical_column import PARETO, SIDES, EmpiricalColumn

_FEWEST_IN_TAIL = 10


def fit_tails(
    body: EmpiricalColumn, zero_mass: bool, fraction: float | None, name: str
) -> dict[str, dict[str, float]]:
    """Fit each tail of a column by maximum likelihood, and join it to the body without a jump."""
    n = body.n - (body.counts[0] if zero_mass else 0)
    size = max(_FEWEST_IN_TAIL, n * (fraction or min(0.1, n ** (-1 / 3))))
    if 2 * size >= n:
        raise ValueError(
            f"Column {name!r} has {n} values, dry days aside, and tails='gpd' needs more than "
            f"{2 * _FEWEST_IN_TAIL}. Use tails=None, or ParametricCDF."
        )
    tails = {
        side: _fit_tail(body, side, size, name)
        for side in SIDES
        if side == "upper" or not zero_mass
    }
    return {side: tail for side, tail in tails.items() if tail}


def _fit_tail(body: EmpiricalColumn, side: str, size: float, name: str) -> dict[str, float]:
    sign = SIDES[side]
    inwards, counts = body.values[::-sign], body.counts[::-sign]
    n_distinct = int(np.searchsorted(np.cumsum(counts), size)) + 1
    if n_distinct < 3 or counts[0] > size / 2 or n_distinct >= len(inwards):
        return {}  # values pile up at a bound, such as a policy limit, and nothing lies beyond
    # Halfway between recorded values, so that rounding does not bias the excesses.
    threshold = inwards[n_distinct - 1 : n_distinct + 1].mean()
    fit = PARETO.fit(sign * (inwards[:n_distinct] - threshold), counts[:n_distinct].astype(float))
    if not fit.converged:
        warnings.warn(
            f"The {side} tail of column {name!r} did not converge. Raise tail_fraction.",
            ConvergenceWarning,
            stacklevel=2,
        )
    below = float(body.interval(np.array([threshold]))[0][0])
    scale, shape = fit.params
    probability = below if side == "lower" else 1 - below
    return {
        "threshold": float(threshold),
        "probability": probability,
        "scale": scale,
        "shape": shape,
    }
